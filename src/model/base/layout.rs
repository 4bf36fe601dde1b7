//! Which columns a base has, and their digests in SQL that any server runs.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::{Column, Table, to_text};
use crate::sql::Sql;

/// The digest of NULL. Integers are their own digests, so it is one that nobody would choose.
const NULL: &str = "7046029254386353131";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LayoutColumn {
    pub id: i32,
    /// It finds the column again after a new type has given it a new id.
    pub name: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The compared columns, by their ids.
    pub columns: Vec<LayoutColumn>,
    /// Places among `columns`. Empty if the whole row is the key.
    pub key: Vec<usize>,
    /// A column with a higher id was added since.
    pub last_id: i32,
}

impl Layout {
    /// `compared` are places in the table.
    pub fn of(table: &Table, compared: &[usize]) -> Self {
        let known = &table.config.columns;
        let places = compared.iter().chain(&table.key).copied().unique();
        let places = places.sorted_by_key(|&place| known[place].id).collect_vec();
        let column = |&place: &usize| LayoutColumn { id: known[place].id, name: known[place].name.clone() };
        Self {
            columns: places.iter().map(column).collect(),
            key: table.key.iter().filter_map(|key| places.iter().position(|place| place == key)).collect(),
            last_id: table.config.last_column_id,
        }
    }

    /// The place in the table of each of its columns. `None` if one has gone.
    pub fn places(&self, table: &Table) -> Option<Vec<usize>> {
        let place = |column: &LayoutColumn| table.config.columns.iter().position(|it| it.id == column.id);
        self.columns.iter().map(place).collect()
    }

    /// For each of its columns, the place of the same column in another layout of the table.
    pub fn places_in(&self, other: &Self) -> Vec<Option<usize>> {
        let place = |column: &LayoutColumn| {
            let is_retyped = |it: &LayoutColumn| {
                it.name == column.name && self.columns.iter().all(|ours| ours.id != it.id)
            };
            let by_id = other.columns.iter().position(|it| it.id == column.id);
            by_id.or_else(|| other.columns.iter().position(is_retyped))
        };
        self.columns.iter().map(place).collect()
    }

    /// Whether a row has the same key in both.
    pub fn has_key_of(&self, other: &Self) -> bool {
        let places = self.places_in(other);
        match self.key.is_empty() {
            true => other.key.is_empty() && places.into_iter().eq((0..other.columns.len()).map(Some)),
            false => self.key.iter().map(|&it| places[it]).eq(other.key.iter().copied().map(Some)),
        }
    }

    /// How many digests an entry's key has.
    pub fn key_width(&self) -> usize {
        if self.key.is_empty() { self.columns.len() + 1 } else { self.key.len() }
    }
}

/// An `int8` that is never NULL. It is the same after a dump and restore, and mostly after a change to a wider type.
/// The digest `as_key` is also the same for the spellings that the column takes for equal.
pub fn digest_of(column: &Column, value: &Sql, as_key: bool) -> Sql {
    let template = match (column.ty.bare.as_str(), column.ty.short_name.as_str()) {
        _ if column.ty.is_integer() => "({value})::int8",
        ("boolean", _) => "({value})::int4::int8",
        ("numeric", _) if as_key => "hashtextextended(trim_scale({value})::text COLLATE \"C\", 0)",
        (_, "citext") if as_key => {
            "hashtextextended(lower(({value})::text COLLATE \"default\") COLLATE \"C\", 0)"
        }
        ("text" | "character varying", _) if as_key && !column.deterministic => {
            "hashtextextended(({value})::text{collate}, 0)"
        }
        ("text" | "character varying" | "numeric", _) => "hashtextextended(({value})::text COLLATE \"C\", 0)",
        // An array would copy a large value.
        ("bytea", _) => {
            "CASE WHEN ({value}) IS NOT NULL THEN hash_array_extended(ARRAY[sha256({value})], 0) END"
        }
        ("timestamp with time zone" | "timestamp without time zone" | "uuid", _) => {
            "CASE WHEN ({value}) IS NOT NULL THEN hash_array_extended(ARRAY[{send}({value})], 0) END"
        }
        _ => "hashtextextended({text} COLLATE \"C\", 0)",
    };
    let digest = sql!(
        template,
        value,
        collate = column.collate,
        send = column.ty.send,
        text = to_text(value, &column.ty)
    );
    sql!("coalesce({digest}, {NULL})", digest, NULL)
}
