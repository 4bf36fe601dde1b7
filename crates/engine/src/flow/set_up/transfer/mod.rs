//! A set-up as JSON, out and in. Servers and tables are only named, so it holds no password.

mod export;
mod import;

use std::collections::BTreeMap;

pub use export::export;
pub use import::import;
use serde::{Deserialize, Serialize};

use crate::model::{ColumnMapping, EntityScope, Entries, FileMapping};
use crate::session::expression::StoredSettings;

pub const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct File {
    version: u64,
    entities: Vec<EntityFile>,
    #[serde(default)]
    references: Vec<ReferenceFile>,
    #[serde(default)]
    dictionaries: BTreeMap<String, Entries>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
struct EntityFile {
    entity: String,
    source: Option<String>,
    source_schema: Option<String>,
    /// Those that its conversions and expressions run under, unless one has its own.
    settings: StoredSettings,
    label: Option<String>,
    label_settings: Option<StoredSettings>,
    warnings: Option<String>,
    local_edits: Option<String>,
    after_apply: Option<String>,
    ignore: Vec<String>,
    scope: EntityScope,
    file_mappings: Vec<FileMapping>,
    /// The main table first.
    tables: Vec<TableFile>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
struct TableFile {
    table_name: String,
    source_table: Option<String>,
    key: Vec<String>,
    local_id: Option<String>,
    translated: Vec<String>,
    /// Beyond the entity's.
    ignore: Vec<String>,
    insert_only: Vec<String>,
    stamps: Vec<String>,
    fill: BTreeMap<String, String>,
    filter: Option<String>,
    filter_settings: Option<StoredSettings>,
    source_filter: Option<String>,
    source_filter_settings: Option<StoredSettings>,
    inserts: Option<bool>,
    deletes: Option<bool>,
    sequences: Option<bool>,
    version_column: Option<String>,
    target: Option<String>,
    /// Of a view.
    query: Option<String>,
    search_path: Vec<String>,
    append: Option<bool>,
    mappings: BTreeMap<String, ColumnMapping>,
    /// Each linked column, with its `on_collision`.
    files: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct ReferenceFile {
    from_table: String,
    from_columns: Vec<String>,
    to_table: String,
    to_columns: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    condition: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    path: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pattern: String,
}
