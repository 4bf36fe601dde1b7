//! The configuration as it is stored: names and OIDs, not yet checked against the tables.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Warnings;

/// What one role has registered.
#[derive(Clone, Default, PartialEq)]
pub struct Config {
    pub owner: u32,
    pub entities: Vec<EntityConfig>,
    pub tables: Vec<TableConfig>,
    pub references: Vec<ReferenceConfig>,
    /// The name that each column number had at the last call, for each table.
    pub numbers: BTreeMap<u32, BTreeMap<String, i16>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct EntityConfig {
    pub entity: String,
    pub owner: u32,
    pub main_table: u32,
    pub source: Option<String>,
    pub source_schema: Option<String>,
    pub label: Option<String>,
    pub warnings: Warnings,
    /// For the tables that join it later.
    pub ignore: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TableConfig {
    /// Zero until it is stored.
    pub table_id: i32,
    pub entity: String,
    pub table_name: u32,
    pub parent: Option<u32>,
    pub link: Vec<String>,
    pub parent_columns: Vec<String>,
    pub key: Vec<String>,
    pub ignore: Vec<String>,
    pub insert_only: Vec<String>,
    pub filter: Option<String>,
    pub deletes: bool,
    pub sequences: bool,
    pub source_table: Option<String>,
    pub version_column: Option<String>,
    pub delta_table: u32,
    pub before_table: u32,
    pub known_as: String,
    /// `table_name` as a bare number, which a restore does not translate.
    pub known_oid: u32,
    /// A production table, which joins the configuration for one cascade and is never stored.
    #[serde(skip)]
    pub is_production: bool,
    /// In the table's order, once the configuration has followed the table.
    pub columns: Vec<KnownColumn>,
    pub last_column_id: i32,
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
    pub owner: u32,
    pub from_table: u32,
    pub from_columns: Vec<String>,
    pub to_table: u32,
    pub to_columns: Vec<String>,
}

impl Config {
    pub fn entity_mut(&mut self, name: &str) -> Option<&mut EntityConfig> {
        self.entities.iter_mut().find(|entity| entity.entity == name)
    }

    pub fn table(&self, oid: u32) -> Option<&TableConfig> {
        self.tables.iter().find(|table| table.table_name == oid)
    }

    pub fn table_mut(&mut self, oid: u32) -> Option<&mut TableConfig> {
        self.tables.iter_mut().find(|table| table.table_name == oid)
    }

    /// The table and all below it, parents first.
    pub fn family(&self, oid: u32) -> Vec<u32> {
        let mut family = vec![oid];
        let mut next = 0;
        while let Some(&parent) = family.get(next) {
            let children = self.tables.iter().filter(|table| table.parent == Some(parent));
            family.extend(children.map(|table| table.table_name));
            next += 1;
        }
        family
    }

    /// Takes out the table and all below it, and the entity if it was the main table.
    pub fn remove_family(&mut self, oid: u32) -> Vec<TableConfig> {
        let family = self.family(oid);
        self.entities.retain(|entity| entity.main_table != oid);
        self.tables.extract_if(.., |table| family.contains(&table.table_name)).collect()
    }
}
