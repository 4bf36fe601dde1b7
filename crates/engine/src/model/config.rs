//! The configuration as it is stored: names and OIDs, not yet checked against the tables.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Embedding, FileMapping, Origin, Pattern, RelationName};
use crate::error::Result;
use crate::seam::{RoleOid, TableOid};
use crate::session::expression::StoredSettings;
use crate::words::{LocalEdits, OnCollision, Target, Via, Warnings};

/// What one role has registered.
#[derive(Clone, Default, PartialEq)]
pub struct Config {
    pub owner: RoleOid,
    pub entities: Vec<EntityConfig>,
    pub tables: Vec<TableConfig>,
    pub references: Vec<ReferenceConfig>,
    /// The name that each column number had at the last call, for each table.
    pub numbers: BTreeMap<TableOid, BTreeMap<String, i16>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct EntityConfig {
    pub entity: String,
    pub owner: RoleOid,
    pub main_table: TableOid,
    pub source: Option<String>,
    pub source_schema: Option<String>,
    pub label: Option<String>,
    pub warnings: Warnings,
    /// For the tables that join it later.
    pub ignore: Vec<String>,
    pub scope: EntityScope,
    pub capture: Option<Via>,
    /// `None` is the default, which `effective_local_edits` has.
    pub local_edits: Option<LocalEdits>,
    pub file_mappings: Vec<FileMapping>,
    /// Those of the session that registered it. An expression that was set under others has its own.
    pub settings: StoredSettings,
    pub label_settings: Option<StoredSettings>,
    /// The function that each apply calls, with its schema.
    pub after_apply: Option<String>,
    /// How many roles, other than the one that applies, must have approved each change.
    pub approvals: u32,
}

/// Columns of the main table, each with the value that it has in all of the entity's rows. Equal values
/// are spelled alike.
pub type EntityScope = BTreeMap<String, serde_json::Value>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct ColumnMapping {
    /// Over the source's columns. `None` is the one of the same name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dictionary: Option<String>,
    /// `None` is the entity's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<StoredSettings>,
}

/// Of a dictionary.
pub type Entries = BTreeMap<String, Option<String>>;

/// The type of each column, at the destination and at the source.
pub type Schemas = [BTreeMap<String, String>; 2];

/// One table of one entity: a row of `syncunit.entity_table`, with its row of `syncunit.known_table`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TableConfig {
    /// Zero until it is stored. Entities that share a table share its id and its `storage`.
    pub table_id: i32,
    pub entity: String,
    pub table_name: TableOid,
    pub parent: Option<TableOid>,
    /// The join columns, which reference the `parent_columns`.
    pub link: Vec<String>,
    pub parent_columns: Vec<String>,
    /// The query that stands in for a source table.
    pub view: Option<ViewConfig>,
    /// Whether the rows of inheriting tables may count as its own. They did not when 0.1.0 registered it.
    pub with_heirs: bool,
    /// Version 0.1.0 has registered it, and kept no base.
    pub predates_base: bool,
    /// A production table, which joins the configuration for one cascade and is never stored.
    #[serde(skip)]
    pub is_production: bool,
    /// The call's source is a folder that has no file for it, so it is not compared. That is never stored either.
    #[serde(skip)]
    pub is_unread: bool,
    #[serde(flatten)]
    pub options: TableOptions,
    #[serde(flatten)]
    pub findings: TableFindings,
    #[serde(flatten)]
    pub storage: TableStorage,
}

/// What a user has set for a table. Each field is a column of `syncunit.entity_table` and a key of an exported set-up.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct TableOptions {
    pub source_table: Option<String>,
    pub key: Vec<String>,
    pub local_id: Option<String>,
    pub ignore: Vec<String>,
    pub insert_only: Vec<String>,
    /// The columns that every write moves.
    pub stamps: Vec<String>,
    /// The expression that gives each of these columns its value in a new row.
    pub fill: BTreeMap<String, String>,
    pub filter: Option<String>,
    /// `None` stands for the entity's settings.
    pub filter_settings: Option<StoredSettings>,
    pub source_filter: Option<String>,
    /// `None` stands for the entity's settings.
    pub source_filter_settings: Option<StoredSettings>,
    pub inserts: bool,
    pub deletes: bool,
    pub sequences: bool,
    pub version_column: Option<String>,
    pub target: Target,
    pub mappings: BTreeMap<String, ColumnMapping>,
    /// The columns that point to files.
    pub files: BTreeMap<String, OnCollision>,
}

impl Default for TableOptions {
    fn default() -> Self {
        Self {
            source_table: None,
            key: Vec::new(),
            local_id: None,
            ignore: Vec::new(),
            insert_only: Vec::new(),
            stamps: Vec::new(),
            fill: BTreeMap::new(),
            filter: None,
            filter_settings: None,
            source_filter: None,
            source_filter_settings: None,
            inserts: true,
            deletes: true,
            sequences: true,
            version_column: None,
            target: Target::Copy,
            mappings: BTreeMap::new(),
            files: BTreeMap::new(),
        }
    }
}

/// What syncunit has seen of a table and its source. A later call that sees less refuses to go on, instead of silently
/// syncing less.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TableFindings {
    /// The columns that the entity writes, if it neither inserts nor deletes.
    pub owns: Vec<String>,
    /// The columns that have been seen to reference a local id.
    pub translated: Vec<String>,
    /// The columns of both sides, as the last set-up of a mapped table saw them.
    pub mapped_against: Option<Schemas>,
    /// The columns that the source has been seen to fill.
    pub compared: Vec<String>,
    /// Whether `compared` is not stored yet, and was taken from the table's last run.
    pub is_compared_inferred: bool,
}

/// Where runs store a table's rows, and how the table and its columns are followed through renames.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TableStorage {
    pub delta_table: TableOid,
    pub before_table: TableOid,
    /// The table's name at the last call.
    pub known_as: String,
    /// `table_name` as a bare number, which a restore does not translate.
    pub known_oid: u32,
    /// In the table's order, once the configuration has followed the table.
    pub columns: Vec<KnownColumn>,
    pub last_column_id: i32,
}

/// A query over a source's tables.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ViewConfig {
    /// Its tables are named with their schemas.
    pub query: String,
    /// The schemas in which it finds its functions, operators and types.
    pub path: Vec<String>,
    pub append: bool,
    pub columns: Vec<ViewColumn>,
    /// Each with the types of the columns that it reads.
    pub tables: Vec<(RelationName, BTreeMap<String, String>)>,
    /// Those of its functions that are aggregates, and those that depend on more than their arguments.
    pub aggregates: Vec<String>,
    pub unsteady: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ViewColumn {
    pub name: String,
    pub ty: String,
    /// The source has it in a type that this database lacks.
    pub is_foreign: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownColumn {
    pub id: i32,
    pub name: String,
    /// Its name in the delta tables, where `_op` and the like are taken.
    pub delta_name: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ReferenceConfig {
    pub owner: RoleOid,
    pub from_table: TableOid,
    pub from_columns: Vec<String>,
    pub to_table: TableOid,
    pub to_columns: Vec<String>,
    /// Which rows have it. Like the next two, it is empty if it is not set.
    pub condition: String,
    /// Where the ids stand in JSON.
    pub path: String,
    /// Where they stand in text.
    pub pattern: String,
    pub in_array: bool,
    /// It is not plain, and has been seen to lead to a local id. `TableFindings::translated` says that of the others.
    pub is_translated: bool,
}

impl ReferenceConfig {
    pub fn embedding(&self) -> Result<Embedding> {
        Ok(match () {
            () if self.in_array => Embedding::Array,
            () if !self.path.is_empty() => Embedding::Path(self.path.clone()),
            () if !self.pattern.is_empty() => Embedding::Pattern(Pattern::new(&self.pattern)?),
            () => Embedding::Whole,
        })
    }

    /// Whether it is like a foreign key: every row has it, in whole values.
    pub fn is_plain(&self) -> bool {
        !self.in_array && self.details() == [""; 3]
    }

    /// What tells two references between the same columns apart.
    pub fn details(&self) -> [&str; 3] {
        [&self.condition, &self.path, &self.pattern]
    }
}

impl EntityConfig {
    /// Those of this database.
    pub fn file_roots(&self) -> impl Iterator<Item = &String> {
        self.file_mappings.iter().filter_map(|mapping| mapping.root.as_ref())
    }

    /// A view of this database has a source without one.
    pub fn has_origin(&self) -> bool {
        self.source.is_some() || self.source_schema.is_some()
    }

    /// `local_edits`, or its default for an entity with these tables.
    pub fn effective_local_edits(&self, tables: &[&TableConfig]) -> LocalEdits {
        let any = |is_so: fn(&&TableConfig) -> bool| tables.iter().any(is_so);
        match self.local_edits {
            _ if any(|it| {
                it.options.target == Target::History || it.view.as_ref().is_some_and(|view| view.append)
            }) =>
            {
                LocalEdits::Ignore
            }
            // Its readers are told when the source's row changed, which a merged row could not say.
            Some(LocalEdits::Keep) if any(|it| it.options.target.keeps_change_times()) => LocalEdits::Block,
            Some(local_edits) => local_edits,
            None if any(|it| it.view.is_some() || it.options.target != Target::Copy) => LocalEdits::Ignore,
            None if !self.scope.is_empty() || any(|it| it.parent.is_none() && !it.owns_rows()) => {
                LocalEdits::Ignore
            }
            None => LocalEdits::Keep,
        }
    }

    /// Whether the writes to its tables here are recorded.
    pub fn is_watched(&self) -> bool {
        self.capture.is_some() || matches!(self.local_edits, Some(LocalEdits::Warn | LocalEdits::Block))
    }

    /// Whether that record says who made each edit.
    pub fn records_editors(&self) -> bool {
        self.local_edits != Some(LocalEdits::Ignore)
    }

    /// Whether their scopes give them no row in common.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let differs =
            |(column, value)| other.scope.get::<String>(column).is_some_and(|theirs| theirs != value);
        self.main_table == other.main_table && self.scope.iter().any(differs)
    }
}

impl TableConfig {
    pub fn new(entity: &EntityConfig, table: TableOid) -> Self {
        Self {
            entity: entity.entity.clone(),
            table_name: table,
            with_heirs: true,
            options: TableOptions { ignore: entity.ignore.clone(), ..TableOptions::default() },
            storage: TableStorage { known_as: "new.table".to_owned(), ..TableStorage::default() },
            ..Self::default()
        }
    }

    /// The columns that point to files.
    pub fn linked(&self) -> impl Iterator<Item = &KnownColumn> {
        self.storage.columns.iter().filter(|column| self.options.files.contains_key(&column.name))
    }

    pub fn owns_rows(&self) -> bool {
        self.options.inserts || self.options.deletes
    }

    /// Takes over what the entities of one table have in common.
    pub fn share(&mut self, other: &Self) {
        (self.table_id, self.storage) = (other.table_id, other.storage.clone());
    }
}

impl Config {
    /// Adds an entity that has only its main table yet.
    pub fn start_entity(&mut self, name: &str, main: TableOid, origin: &Origin, ignore: &[String]) {
        let entity = EntityConfig {
            entity: name.to_owned(),
            owner: self.owner,
            main_table: main,
            source: origin.server.clone(),
            source_schema: origin.schema.clone(),
            label: None,
            warnings: Warnings::Report,
            ignore: ignore.to_vec(),
            scope: EntityScope::new(),
            capture: None,
            local_edits: None,
            file_mappings: Vec::new(),
            settings: StoredSettings::of_caller(),
            label_settings: None,
            after_apply: None,
            approvals: 0,
        };
        self.tables.push(TableConfig::new(&entity, main));
        self.entities.push(entity);
    }

    pub fn entity(&self, name: &str) -> Option<&EntityConfig> {
        self.entities.iter().find(|entity| entity.entity == name)
    }

    pub fn entity_mut(&mut self, name: &str) -> Option<&mut EntityConfig> {
        self.entities.iter_mut().find(|entity| entity.entity == name)
    }

    /// Gives an entity its source. What another source had says nothing of this one.
    pub fn set_origin(&mut self, name: &str, origin: Origin) {
        let Some(entity) = self.entity_mut(name) else { return };
        if (&entity.source, &entity.source_schema) != (&origin.server, &origin.schema) {
            (entity.source, entity.source_schema) = (origin.server, origin.schema);
            self.tables
                .iter_mut()
                .filter(|table| table.entity == name)
                .for_each(|table| table.findings.compared.clear());
        }
    }

    /// The table in each entity that has it.
    pub fn all_of(&self, oid: TableOid) -> impl Iterator<Item = &TableConfig> {
        self.tables.iter().filter(move |table| table.table_name == oid)
    }

    /// The table in any entity.
    pub fn table(&self, oid: TableOid) -> Option<&TableConfig> {
        self.all_of(oid).next()
    }

    pub fn table_mut(&mut self, entity: &str, oid: TableOid) -> Option<&mut TableConfig> {
        self.tables.iter_mut().find(|table| table.table_name == oid && table.entity == entity)
    }

    /// The table in the other entities that may have the same rows of it.
    pub fn rivals<'a>(
        &'a self,
        entity: &'a EntityConfig,
        oid: TableOid,
    ) -> impl Iterator<Item = &'a TableConfig> {
        let near = self
            .entities
            .iter()
            .filter(|other| other.entity != entity.entity && !other.is_apart_from(entity));
        let near: HashSet<_> = near.map(|other| &other.entity).collect();
        self.all_of(oid).filter(move |table| near.contains(&table.entity))
    }

    /// The table and all below it in that entity, parents first.
    pub fn family(&self, entity: &str, oid: TableOid) -> Vec<TableOid> {
        let tables: Vec<_> = self.tables.iter().filter(|table| table.entity == entity).collect();
        let mut family = vec![oid];
        let mut next = 0;
        while let Some(&parent) = family.get(next) {
            family.extend(
                tables.iter().filter(|table| table.parent == Some(parent)).map(|table| table.table_name),
            );
            next += 1;
        }
        family
    }

    /// Takes the table and all below it out of the entity, and the entity too if it was the main table.
    pub fn remove_family(&mut self, entity: &str, oid: TableOid) -> Vec<TableConfig> {
        let family = self.family(entity, oid);
        self.entities.retain(|other| other.entity != entity || other.main_table != oid);
        self.tables
            .extract_if(.., |table| table.entity == entity && family.contains(&table.table_name))
            .collect()
    }
}

impl Origin {
    /// The entity's origin, with what is set here in its place.
    pub fn over(&self, entity: &EntityConfig) -> Self {
        let pick = |ours: &Option<String>, its: &Option<String>| {
            ours.clone().or(its.clone()).filter(|s| !s.is_empty())
        };
        Self::new(pick(&self.server, &entity.source), pick(&self.schema, &entity.source_schema))
    }
}
