//! Entities and their tables, resolved against the catalog for one call.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::{Column, Embedded, EntityConfig, Relation, TableConfig, TableOptions};
use crate::error::Result;
use crate::seam::TableOid;
use crate::session::expression;
use crate::session::expression::{Filter, StoredSettings};
use crate::sql::Sql;
use crate::words::{LocalEdits, OnCollision, Target};

pub struct Entity {
    pub config: EntityConfig,
    /// The main table first, and each parent before its children.
    pub tables: Vec<Rc<Table>>,
}

pub struct Table {
    /// The table's place in `Catalog::tables`.
    pub index: usize,
    /// The place of the table's entity in `Catalog::entities`.
    pub entity: usize,
    pub config: TableConfig,
    pub relation: Rc<Relation>,
    /// The entity's stored settings, under which the table's source is read and its values are converted.
    pub settings: StoredSettings,
    /// The filter, prepared for this call. `None` if the table has no filter, or the filter no longer fits it.
    pub prepared_filter: Option<Filter>,
    pub parent_join: Option<ParentJoin>,
    /// The places of the key's columns. Empty if the whole row is the key.
    pub key: Vec<usize>,
    /// For a table with a local id: the columns that say which rows of the two sides are the same. Empty if the pairs
    /// of ids are only remembered.
    pub natural_key: Vec<usize>,
    /// Whether an index keeps the key unique.
    pub key_enforced: bool,
    /// The inheriting tables that are registered themselves, each with its `source_table`.
    pub registered_heirs: HashMap<TableOid, Option<String>>,
    /// The scope's columns that the table has itself, each with its value as an untyped literal.
    pub scope: Vec<(usize, Sql)>,
    /// Whether the table lacks some of the scope's columns. Its rows are then in the scope if their parent rows are.
    pub follows_scope: bool,
    pub local_id: Option<usize>,
    /// The serial id of a table that several sources fill. It is ignored unless the set-up says otherwise.
    pub own_id: Option<usize>,
    /// The columns that reference a local id, each with the place of its id table in `Catalog::tables`. The place is
    /// `None` if the id table is filled from another source.
    pub translated: BTreeMap<usize, Option<usize>>,
    /// For each column that holds a local id, the index of the table that has that id here, whichever source fills it.
    pub id_tables: BTreeMap<usize, usize>,
    /// The references to a local id that only some rows have, or that are a part of a value.
    pub embedded: Vec<Embedded>,
    /// For messages: the name of each table whose ids it holds, by its place in `Catalog::tables`.
    pub id_table_names: BTreeMap<usize, String>,
    /// The columns that other entities write in this table's rows, each with the name of that entity.
    pub taken: BTreeMap<usize, String>,
}

/// How a child row finds its parent.
pub struct ParentJoin {
    pub parent: Rc<Table>,
    pub columns: Vec<usize>,
    pub parent_columns: Vec<usize>,
}

impl Entity {
    pub fn name(&self) -> &str {
        &self.config.entity
    }

    pub fn has_source(&self) -> bool {
        self.config.has_origin() || self.main().config.view.is_some()
    }

    /// The name under which things are stored for the entity's own source. It is empty if the entity has no source.
    pub fn origin_name(&self) -> String {
        let origin = (&self.config.source, &self.config.source_schema);
        if self.has_source() { serde_json::json!(origin).to_string() } else { String::new() }
    }

    pub fn main(&self) -> &Rc<Table> {
        &self.tables[0]
    }

    /// What becomes of an edit made here. `Ignore` makes a mirror, which has no base.
    pub fn local_edits(&self) -> LocalEdits {
        self.config.effective_local_edits(&self.tables.iter().map(|table| &table.config).collect::<Vec<_>>())
    }

    /// The text that names the instance of the main table's row `t`.
    pub fn label(&self) -> Result<Option<Sql>> {
        let label = |text: &String| expression::label(self.main().oid(), text, self.label_settings());
        self.config.label.as_ref().map(label).transpose()
    }

    fn label_settings(&self) -> &StoredSettings {
        self.config.label_settings.as_ref().unwrap_or(&self.config.settings)
    }

    /// Whether the two entities can share a pool: their scopes are in every key, and they differ in nothing else that
    /// counts after the compare.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_like = |(a, b): (&Rc<Table>, &Rc<Table>)| {
            let options = |TableConfig { table_name, link, options, .. }: &TableConfig| {
                let TableOptions { deletes, sequences, ignore, stamps, .. } = options;
                (*table_name, link.clone(), *deletes, *sequences, ignore.clone(), stamps.clone())
            };
            [a, b].iter().all(|table| {
                !table.scope.is_empty()
                    && !table.is_filtered()
                    && !table.key.is_empty()
                    && table.config.options.target == Target::Copy
                    && table.config.view.is_none()
                    && table.config.options.files.is_empty()
            }) && (&a.key, a.local_id, a.own_id, options(&a.config))
                == (&b.key, b.local_id, b.own_id, options(&b.config))
                && a.translated.keys().eq(b.translated.keys())
                && (&a.natural_key, &a.config.options.fill) == (&b.natural_key, &b.config.options.fill)
        };
        (&self.config.label, self.config.warnings, self.tables.len())
            == (&other.config.label, other.config.warnings, other.tables.len())
            && (&self.config.after_apply, self.config.approvals)
                == (&other.config.after_apply, other.config.approvals)
            && (self.config.label.is_none() || self.label_settings() == other.label_settings())
            && [self, other].iter().all(|entity| entity.local_edits() == LocalEdits::Ignore)
            && self.tables.iter().zip(&other.tables).all(is_like)
    }

    /// The entity's place in `Catalog::entities`.
    pub fn place(&self) -> usize {
        self.main().entity
    }
}

impl Table {
    pub fn ignores(&self, column: &str) -> bool {
        self.config.options.ignore.iter().any(|name| name == column)
            || self.own_id.is_some_and(|id| self.columns()[id].name == column)
            || (self.config.options.target.keeps_change_times() && self.config.options.target.has(column))
    }

    /// Whether the source's value is written on insert, and not compared.
    pub fn is_insert_only(&self, column: usize) -> bool {
        let mut listed = self.config.options.insert_only.iter().chain(&self.config.options.stamps);
        let is_listed = listed.any(|name| *name == self.columns()[column].name);
        (is_listed || self.local_id == Some(column) || self.fill(column).is_some())
            && !self.key.contains(&column)
            && !self.natural_key.contains(&column)
    }

    /// The expression over the new row `t` that gives the column its value in an insert. A local id is drawn earlier.
    pub fn fill(&self, column: usize) -> Option<Sql> {
        let text = self
            .config
            .options
            .fill
            .get(&self.columns()[column].name)
            .filter(|_| self.local_id != Some(column));
        text.cloned().map(Sql::from_server)
    }

    pub fn fills(&self) -> Vec<usize> {
        (0..self.columns().len()).filter(|&column| self.fill(column).is_some()).collect()
    }

    /// Whether its rows are compared by their local id, after the source's ids have been translated.
    pub fn is_keyed_by_id(&self) -> bool {
        self.local_id.is_some_and(|id| self.key.contains(&id))
    }

    /// Whether new rows get the numbers after the highest, since nothing here hands out its local id.
    pub fn guesses_ids(&self) -> bool {
        self.local_id.map(|id| &self.columns()[id]).is_some_and(|id| {
            id.ty.category == 'N'
                && !id.has_default
                && !id.is_identity
                && !self.config.options.fill.contains_key(&id.name)
        })
    }

    /// The key by which users know a row.
    pub fn shown_key(&self) -> &[usize] {
        if self.natural_key.is_empty() { &self.key } else { &self.natural_key }
    }

    /// Whether users know its rows by another key than the one that they are compared by.
    pub fn has_two_keys(&self) -> bool {
        self.shown_key() != self.key
    }

    /// `stamp = a later value` for each stamp of the row `t`, except the columns in `set`. It reads the same under any
    /// `search_path`.
    pub fn moved_stamps(&self, set: &[usize]) -> impl Iterator<Item = Sql> {
        let places = self.config.options.stamps.iter().filter_map(|name| self.relation.position(name));
        places.filter(move |place| !set.contains(place) && !self.key.contains(place)).filter_map(|place| {
            let column = &self.columns()[place];
            Some(sql!("{name} = {later}", name = Sql::name(&column.name), later = column.later_stamp()?))
        })
    }

    /// Whether an index finds a row by its key. Across inheriting tables it does so without keeping the key unique.
    pub fn has_key_index(&self) -> bool {
        let key = self.names(&self.key);
        self.relation.keys.iter().any(|index| index.iter().all(|name| key.contains(&name.as_str())))
    }

    pub fn scope_value(&self, column: usize) -> Option<&Sql> {
        self.scope.iter().find(|part| part.0 == column).map(|part| &part.1)
    }

    /// Whether rows cannot be matched without the column.
    pub fn is_essential(&self, column: usize) -> bool {
        self.key.contains(&column)
            || self.natural_key.contains(&column)
            || self.upward().contains(&column)
            || self.local_id == Some(column)
            || self.scope_value(column).is_some()
    }

    /// Whether the column is its local id, or references one.
    pub fn holds_ids(&self, column: usize) -> bool {
        self.local_id == Some(column)
            || self.translated.contains_key(&column)
            || self.embedded.iter().any(|it| it.column == column)
    }

    /// Whether the column is copied from the source, except that ids are translated in parts of its value or in some
    /// rows.
    pub fn mentions_ids(&self, column: usize) -> bool {
        self.embedded.iter().any(|it| it.column == column)
            && !self.translated.contains_key(&column)
            && !self.config.options.mappings.contains_key(&self.columns()[column].name)
    }

    pub fn is_scoped(&self) -> bool {
        self.follows_scope || !self.scope.is_empty()
    }

    /// Whether the source's rows go through a mapping before they are compared.
    pub fn is_mapped(&self) -> bool {
        !self.config.options.mappings.is_empty()
            || self.config.options.source_filter.is_some()
            || self.config.view.is_some()
            || self.is_history()
            || !self.config.options.files.is_empty()
            || !self.scope.is_empty()
            || self.local_id.is_some()
            || !self.translated.is_empty()
            || !self.embedded.is_empty()
    }

    /// The places of the columns that point to files.
    pub fn linked_columns(&self) -> impl Iterator<Item = (usize, OnCollision)> {
        self.config
            .options
            .files
            .iter()
            .filter_map(|(name, option)| Some((self.relation.position(name)?, *option)))
    }

    /// The table and its ancestors.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |table| table.parent_join.as_ref().map(|join| &*join.parent))
    }

    pub fn oid(&self) -> TableOid {
        self.relation.oid
    }

    pub fn shown(&self) -> &str {
        &self.relation.shown
    }

    pub fn columns(&self) -> &[Column] {
        &self.relation.columns
    }

    pub fn names(&self, columns: &[usize]) -> Vec<&str> {
        columns.iter().map(|&column| self.columns()[column].name.as_str()).collect()
    }

    /// The table's filter, for this server and this call. A filter that no longer fits the table is returned as stored,
    /// so that the query which uses it fails and names the cause.
    pub fn filter(&self) -> Option<Sql> {
        let prepared = self.prepared_filter.as_ref().map(|filter| filter.sql.clone());
        prepared.or_else(|| self.config.options.filter.clone().map(Sql::from_server))
    }

    pub fn is_in_filter(&self, column: usize) -> bool {
        let mut reads = self.prepared_filter.iter().flat_map(|filter| &filter.reads);
        reads.any(|&number| number == 0 || number == self.columns()[column].number)
    }

    /// Whether the column is read by the table's filter, or by the condition of a reference that is to be translated.
    pub fn is_read_by_a_condition(&self, column: usize) -> bool {
        self.is_in_filter(column) || self.embedded.iter().any(|it| it.reads.contains(&column))
    }

    pub fn source_filter_settings(&self) -> &StoredSettings {
        self.config.options.source_filter_settings.as_ref().unwrap_or(&self.settings)
    }

    pub fn mapping_settings(&self, column: usize) -> &StoredSettings {
        let mapping = self.config.options.mappings.get(&self.columns()[column].name);
        mapping.and_then(|mapping| mapping.settings.as_ref()).unwrap_or(&self.settings)
    }

    /// Whether a row can have the key of one of this entity's rows, and still be outside the entity. A scope that the
    /// table has itself does not count, since it is part of the key.
    pub fn is_filtered(&self) -> bool {
        self.lineage().any(|table| table.config.options.filter.is_some() || table.follows_scope)
    }

    /// Whether a `source_filter` leaves out some of its source's rows, or their ancestors.
    pub fn is_picked(&self) -> bool {
        self.lineage().any(|table| table.config.options.source_filter.is_some())
    }

    /// Whether the table's parent is a link table, of which several rows may lead to the same row of this table.
    pub fn has_link_table(&self) -> bool {
        let is_unique = |table: &Table, columns: &[usize]| {
            let names = table.names(columns);
            table.key.iter().all(|it| columns.contains(it))
                || table.relation.keys.iter().any(|key| key.iter().all(|it| names.contains(&it.as_str())))
        };
        self.parent_join.as_ref().is_some_and(|join| {
            !self.key.is_empty()
                && is_unique(self, &join.columns)
                && !is_unique(&join.parent, &join.parent_columns)
        })
    }

    /// The columns that lead to the instance: the join columns, or the main table's key.
    pub fn upward(&self) -> &[usize] {
        self.parent_join.as_ref().map_or(&self.key, |join| &join.columns)
    }

    /// The columns that hold the instance's key, if the row itself has them.
    pub fn instance_columns(&self) -> Option<Vec<usize>> {
        let Some(join) = &self.parent_join else { return Some(self.key.clone()) };
        let in_parent = join.parent.instance_columns()?;
        Some(join.places(&in_parent)?.into_iter().map(|place| join.columns[place]).collect())
    }
}

impl ParentJoin {
    /// Where among the join columns each of these columns of the parent is, if all are.
    pub fn places(&self, parent_columns: &[usize]) -> Option<Vec<usize>> {
        parent_columns.iter().map(|column| self.parent_columns.iter().position(|c| c == column)).collect()
    }
}
