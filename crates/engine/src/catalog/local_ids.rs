//! Which columns hold a local id of another row.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use serde::Deserialize;

use crate::error::Result;
use crate::model::{Config, Embedded, EntityConfig, ReferenceConfig, Relation, TableConfig};
use crate::seam::TableOid;
use crate::session::expression::{Filter, tables_read};
use crate::session::subtransaction;
use crate::sql::Sql;

/// A table and one of its columns.
type TableColumn = (TableOid, String);

#[derive(Deserialize)]
struct Pointer {
    from: TableColumn,
    to: TableColumn,
}

#[derive(Default)]
pub struct LocalIds {
    /// For each column that leads to a local id, over however many plain references: the table and column of that id.
    plain: HashMap<TableColumn, TableColumn>,
    /// The columns that lead to a local id by a reference with a condition, a path, a pattern or an array, each with
    /// that reference.
    embedded: Vec<(TableColumn, TableColumn, ReferenceConfig)>,
}

type TableWithId<'a> = (&'a EntityConfig, &'a TableConfig);

/// Finds the table in `catalog` that tells what the entity's source means by this id. Returns `None` if that source's
/// ids are copied as they are, and `Some(None)` if no table of that source has them.
fn id_table_for(
    entity: &EntityConfig,
    (table, id): &TableColumn,
    catalog: &[TableWithId],
) -> Option<Option<usize>> {
    let id_tables = catalog.iter().positions(|(other, theirs)| {
        theirs.table_name == *table
            && (&other.source, &other.source_schema) == (&entity.source, &entity.source_schema)
            && (other.scope.is_empty() || other.scope == entity.scope)
    });
    match id_tables.min_by_key(|&place| catalog[place].0.entity != entity.entity) {
        Some(place) if catalog[place].1.options.local_id.as_ref() != Some(id) => None,
        id_table => Some(id_table),
    }
}

/// A condition that the row `t` references a row that is not here. Only foreign keys on the `columns` that `condition`
/// reads count, and only those to a table that it reads too. `None` if there is no such foreign key.
fn lacks_a_row(table: TableOid, condition: &str, columns: &[i16]) -> Result<Option<Sql>> {
    let read = subtransaction(|| tables_read(table, condition))?.unwrap_or_default();
    if read.is_empty() {
        return Ok(None);
    }
    let query = sql!(
        "SELECT format('(num_nulls(%s) = 0 AND NOT EXISTS (SELECT FROM %s p WHERE (%s) = (%1$s)))',
                       string_agg(format('t.%I', a.attname), ', ' ORDER BY n), confrelid::regclass,
                       string_agg(format('p.%I', p.attname), ', ' ORDER BY n))
         FROM pg_constraint c, unnest(conkey, confkey) WITH ORDINALITY u(number, target, n), pg_attribute a, pg_attribute p
         WHERE (conrelid, contype) = ({table}::oid, 'f') AND confrelid = ANY ({read}::oid[]) AND conkey <@ {columns}::int2[]
           AND (a.attrelid, a.attnum, p.attrelid, p.attnum) = (conrelid, number, confrelid, target)
         GROUP BY c.oid, confrelid ORDER BY 1",
        table,
        read = Sql::ints(read),
        columns = Sql::ints(columns.iter().copied())
    );
    let each = query.column_of_texts()?;
    Ok((!each.is_empty()).then(|| Sql::any(each.into_iter().map(Sql::from_server))))
}

impl LocalIds {
    pub fn find(config: &Config) -> Result<Self> {
        let ids = config
            .tables
            .iter()
            .filter_map(|table| Some((table.table_name, table.options.local_id.clone()?)));
        let mut due = ids.unique().map(|id| (id.clone(), id)).collect_vec();
        let mut found = Self::default();
        if due.is_empty() && !config.references.iter().any(|it| it.is_translated) {
            return Ok(found);
        }
        let mut pointers: Vec<Pointer> = sql!(
            "SELECT json_build_array(coalesce(pg_partition_root(conrelid), conrelid)::int8, a.attname) AS from,
                    json_build_array(coalesce(pg_partition_root(confrelid), confrelid)::int8, p.attname) AS to
             FROM pg_constraint, unnest(conkey, confkey) u(number, target), pg_attribute a, pg_attribute p
             WHERE contype = 'f' AND conparentid = 0
               AND (a.attrelid, a.attnum, p.attrelid, p.attnum) = (conrelid, number, confrelid, target)"
        ).catalog_rows()?;
        let ids: HashSet<_> = due.iter().map(|it| it.0.clone()).collect();
        let (plain, others): (Vec<_>, Vec<_>) = config.references.iter().partition(|it| it.is_plain());
        for reference in plain {
            pointers.extend(reference.from_columns.iter().zip(&reference.to_columns).map(|(from, to)| {
                Pointer { from: (reference.from_table, from.clone()), to: (reference.to_table, to.clone()) }
            }));
        }
        let mut users = pointers.into_iter().map(|pointer| (pointer.to, pointer.from)).into_group_map();
        while let Some((column, id)) = due.pop() {
            for user in users.remove(&column).into_iter().flatten().filter(|user| *user != id) {
                found.plain.insert(user.clone(), id.clone());
                due.push((user, id.clone()));
            }
        }
        for reference in others {
            for (from, to) in reference.from_columns.iter().zip(&reference.to_columns) {
                let (from, to) = ((reference.from_table, from.clone()), (reference.to_table, to.clone()));
                // A translated reference still counts after its target has left the set-up. No id table is then found
                // for it, and the column is refused.
                let is_lost = reference.is_translated
                    && config.table(to.0).is_none()
                    && reference.from_columns.len() == 1;
                let id = ids.get(&to).or(found.plain.get(&to)).or(is_lost.then_some(&to));
                found.embedded.extend(id.map(|id| (from, id.clone(), reference.clone())));
            }
        }
        Ok(found)
    }

    /// Each column with a local id that it leads to.
    fn all(&self) -> impl Iterator<Item = (&TableColumn, &TableColumn)> {
        self.plain.iter().chain(self.embedded.iter().map(|(from, id, _)| (from, id)))
    }

    /// Notes in the set-up which columns are translated. If the reference or its target's entity is removed later, the
    /// source's ids must not be taken for ours.
    pub fn remember(config: &mut Config) -> Result<()> {
        let found = Self::find(config)?;
        let source = |table: &TableConfig| {
            config.entity(&table.entity).map(|entity| (entity.source.clone(), entity.source_schema.clone()))
        };
        let id_tables = config.tables.iter().filter(|table| table.options.local_id.is_some());
        let id_tables: HashSet<_> = id_tables.map(|table| (table.table_name, source(table))).collect();
        let ids = found.all().into_group_map();
        let is_held = |table: &TableConfig, name: &String| {
            let mut ids = ids.get(&(table.table_name, name.clone())).into_iter().flatten();
            ids.any(|id| id_tables.contains(&(id.0, source(table))))
        };
        let new = config.tables.iter().map(|table| {
            let names = table.storage.columns.iter().map(|column| &column.name);
            names
                .filter(|name| is_held(table, name) && !table.findings.translated.contains(name))
                .cloned()
                .collect_vec()
        });
        for (new, table) in new.collect_vec().into_iter().zip(&mut config.tables) {
            table.findings.translated.extend(new);
        }
        for reference in &mut config.references {
            reference.is_translated |= found.embedded.iter().any(|it| it.2 == *reference);
        }
        Ok(())
    }

    /// Clears the notes of `remember` for the columns that reference `target`, whose ids are to be copied from now on.
    pub fn forget(config: &mut Config, target: TableOid) -> Result<()> {
        let found = Self::find(config)?;
        let users: HashSet<_> = found.all().filter(|(_, id)| id.0 == target).map(|(user, _)| user).collect();
        for table in &mut config.tables {
            table.findings.translated.retain(|name| !users.contains(&(table.table_name, name.clone())));
        }
        for reference in &mut config.references {
            reference.is_translated &=
                !found.embedded.iter().any(|it| it.2 == *reference && it.1.0 == target);
        }
        Ok(())
    }

    /// Names an entity for each local id that the `tables` reference and that none of the `open` entities has.
    pub fn absent_id_entities(
        config: &Config,
        open: &HashSet<String>,
        tables: &[TableOid],
    ) -> Result<Vec<String>> {
        let found = if tables.is_empty() { Self::default() } else { Self::find(config)? };
        let ids = found.all().filter(|(user, _)| tables.contains(&user.0)).map(|(_, id)| id).unique();
        let id_table = |(table, id): &TableColumn| {
            let id_tables = config.all_of(*table).filter(|it| it.options.local_id.as_ref() == Some(id));
            id_tables.map(|it| it.entity.clone()).min_by_key(|entity| !open.contains(entity))
        };
        Ok(ids.filter_map(id_table).filter(|entity| !open.contains(entity)).collect())
    }

    /// Works out `Table::translated`. `catalog` has each table of the call, in the order of their places.
    pub fn of(
        &self,
        (entity, config): TableWithId,
        relation: &Relation,
        catalog: &[TableWithId],
    ) -> BTreeMap<usize, Option<usize>> {
        let translation = |name: &str| {
            let column = (relation.oid, name.to_owned());
            match self.plain.get(&column) {
                Some(id) => id_table_for(entity, id, catalog),
                None if self.embedded.iter().any(|it| it.0 == column) => None,
                None => config.findings.translated.contains(&column.1).then_some(None),
            }
        };
        relation.names().enumerate().filter_map(|(column, name)| Some((column, translation(name)?))).collect()
    }

    /// Works out `Table::embedded`. A reference that no longer fits its table is reported later, by name, where its
    /// constraint is read.
    pub fn embedded(
        &self,
        (entity, _): TableWithId,
        relation: &Relation,
        catalog: &[TableWithId],
    ) -> Result<Vec<Embedded>> {
        let mut all = Vec::new();
        for ((_, name), id, reference) in self.embedded.iter().filter(|it| it.0.0 == relation.oid) {
            let Some((column, id_table)) = relation.position(name).zip(id_table_for(entity, id, catalog))
            else {
                continue;
            };
            let condition = Some(reference.condition.clone()).filter(|text| !text.is_empty());
            let read = |text: &String| subtransaction(|| Filter::new(relation.oid, text, &entity.settings));
            let numbers = condition
                .as_ref()
                .map(read)
                .transpose()?
                .and_then(Result::ok)
                .map(|it| it.reads)
                .unwrap_or_default();
            let reads = relation
                .columns
                .iter()
                .positions(|it| numbers.contains(&it.number) || numbers.contains(&0))
                .collect();
            let is_premature = condition.as_ref().map(|text| lacks_a_row(relation.oid, text, &numbers));
            let (embedding, is_premature) = (reference.embedding()?, is_premature.transpose()?.flatten());
            all.push(Embedded { column, embedding, id_table, condition, reads, is_premature });
        }
        Ok(all)
    }

    /// Works out `Table::id_tables`.
    pub fn id_tables(
        &self,
        translated: &BTreeMap<usize, Option<usize>>,
        relation: &Relation,
        catalog: &[TableWithId],
    ) -> BTreeMap<usize, usize> {
        let any = |column: usize| {
            let (table, id) = self.plain.get(&(relation.oid, relation.columns[column].name.clone()))?;
            catalog
                .iter()
                .position(|(_, it)| it.table_name == *table && it.options.local_id.as_ref() == Some(id))
        };
        translated
            .iter()
            .filter_map(|(&column, id_table)| Some((column, id_table.or_else(|| any(column))?)))
            .collect()
    }
}
