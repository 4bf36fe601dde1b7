//! The tables of a set-up as the command must know them, to write their rows to files and read them back.

use serde::{Deserialize, Serialize};

use super::RelationName;

/// Other tables are known by their place in the same list, and columns by their place in their table.
#[derive(Serialize, Deserialize)]
pub struct FiledTable {
    pub entity: String,
    /// Whether the call has named its entity, and does not just need it for a reference.
    pub is_asked: bool,
    pub name: RelationName,
    pub shown: String,
    /// The names that it may have at its source, the likeliest first.
    pub source_names: Vec<RelationName>,
    pub heirs_apart: bool,
    /// Why its rows cannot be files.
    pub refusal: Option<String>,
    /// Whether its source has its rows in another form than this database.
    pub is_mapped: bool,
    /// The condition on the row `t` that it is in the entity, if any server can evaluate that.
    pub filter: Option<String>,
    /// Whether it or a table above it has a filter.
    pub is_filtered: bool,
    pub parent: Option<FiledParent>,
    /// The key by which users know a row.
    pub key: Vec<usize>,
    pub local_id: Option<usize>,
    pub columns: Vec<FiledColumn>,
}

#[derive(Serialize, Deserialize)]
pub struct FiledParent {
    pub table: usize,
    pub columns: Vec<usize>,
    pub parent_columns: Vec<usize>,
    /// Whether the parent is a link table, whose rows reference these and not the other way round.
    pub is_link_table: bool,
}

#[derive(Serialize, Deserialize)]
pub struct FiledColumn {
    pub name: String,
    /// Its type as a bundle names it.
    pub ty: String,
    /// Its type as SQL names it, without length or precision.
    pub bare_type: String,
    pub kind: ValueKind,
    /// Whether it is an array, a range or a composite. `kind` is then that of an array's elements or a range's bounds.
    pub has_parts: bool,
    pub is_array: bool,
    pub not_null: bool,
    pub holds_large_objects: bool,
    /// Whether a source gives its value. An ignored or generated column is left to the destination.
    pub is_given: bool,
    pub is_stamp: bool,
    /// The table whose local id it holds.
    pub references: Option<usize>,
    /// The tables whose local ids stand inside its values, or in some rows only.
    pub mentions: Vec<usize>,
    /// Whether a row of a file may leave it out. It then has the value `default`.
    pub is_optional: bool,
    pub default: Option<String>,
    /// Whether that value is another at each call, as the time is.
    pub default_varies: bool,
}

/// The kinds of types whose values people spell in several ways.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ValueKind {
    Text,
    Integer,
    Number,
    Boolean,
    Date,
    /// A date and a time of day, without a time zone.
    Timestamp,
    /// A `timestamptz`.
    Instant,
    Json,
    Other,
}

impl FiledTable {
    pub fn is_child_of(&self, table: usize) -> bool {
        self.parent.as_ref().is_some_and(|join| join.table == table)
    }

    /// Whether the column is one of those that join the table to its parent.
    pub fn joins_by(&self, column: usize) -> bool {
        self.parent.as_ref().is_some_and(|join| join.columns.contains(&column))
    }

    /// Whether rows can be told by other columns than their local id.
    pub fn has_natural_key(&self) -> bool {
        self.local_id.is_some_and(|id| !self.key.contains(&id))
    }
}
