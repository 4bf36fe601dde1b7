//! A set-up as JSON, out and in. Servers and tables are only named, so it holds no password.

mod export;
mod import;

use std::collections::BTreeMap;

pub use export::export;
pub use import::import;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::{EntityScope, Entries, FileMapping, TableOptions};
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
    approvals: Option<i32>,
    ignore: Vec<String>,
    scope: EntityScope,
    file_mappings: Vec<FileMapping>,
    /// The main table first.
    tables: Vec<TableFile>,
}

/// `flatten` rules out `deny_unknown_fields`, so the import looks for unknown fields itself.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
struct TableFile {
    table_name: String,
    /// Their `ignore` has only the columns that the entity's lacks.
    #[serde(flatten)]
    options: TableOptions,
    translated: Vec<String>,
    /// The query of a view.
    query: Option<String>,
    search_path: Vec<String>,
    append: bool,
}

/// The tables of all entities, each with the path that names it in an error.
fn tables_in(file: &mut Value) -> impl Iterator<Item = (String, &mut Map<String, Value>)> {
    fn items<'a>(json: &'a mut Value, list: &str) -> impl Iterator<Item = (usize, &'a mut Value)> + use<'a> {
        json.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().enumerate()
    }
    items(file, "entities").flat_map(|(i, entity)| {
        items(entity, "tables").filter_map(move |(j, table)| {
            Some((format!("entities[{i}].tables[{j}]"), table.as_object_mut()?))
        })
    })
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
