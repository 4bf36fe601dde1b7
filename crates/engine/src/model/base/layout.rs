//! Which columns a base has, and their digests in SQL that any server runs.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::{Column, Table, to_text};
use crate::sql::Sql;

/// The digest of NULL. Integers are their own digests, so it is a number that nobody would choose.
const NULL: &str = "7046029254386353131";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LayoutColumn {
    pub id: i32,
    /// The column's name, by which it is found again after a change of type has given it a new id.
    pub name: String,
    /// The column's type, with its length or precision.
    pub ty: String,
    /// Equal values of two types have equal digests if the types are of one family.
    pub family: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The compared columns, by their ids.
    pub columns: Vec<LayoutColumn>,
    /// The places of the key's columns among `columns`. Empty if the whole row is the key.
    pub key: Vec<usize>,
    /// The highest column id when the layout was made. A column with a higher id was added since, here or at the
    /// source.
    pub last_id: i32,
    /// The columns up to `last_id` that the source did not have yet.
    pub awaited: Vec<i32>,
}

impl Layout {
    /// The layout for a table's `compared` columns, which are given as places in the table.
    pub fn of(table: &Table, compared: &[usize]) -> Self {
        let known = &table.config.storage.columns;
        let places = compared.iter().chain(&table.key).copied().unique();
        let places = places.sorted_by_key(|&place| known[place].id).collect_vec();
        let column = |&place: &usize| LayoutColumn {
            id: known[place].id,
            name: known[place].name.clone(),
            ty: table.columns()[place].ty.name.as_str().to_owned(),
            family: family(&table.columns()[place], table.key.contains(&place)),
        };
        let (seen, unseen): (Vec<_>, Vec<_>) = known
            .iter()
            .enumerate()
            .partition(|(place, it)| places.contains(place) || table.ignores(&it.name));
        let last_id = seen.iter().map(|(_, column)| column.id).max().unwrap_or_default();
        Self {
            columns: places.iter().map(column).collect(),
            key: table.key.iter().filter_map(|key| places.iter().position(|place| place == key)).collect(),
            last_id,
            awaited: unseen.iter().map(|(_, column)| column.id).filter(|&id| id < last_id).collect(),
        }
    }

    /// Whether one of the two sides did not have the column with this id when this layout was made.
    pub fn predates(&self, id: i32) -> bool {
        id > self.last_id || self.awaited.contains(&id)
    }

    /// The place in the table of each of the layout's columns. `None` if the table has lost one of them.
    pub fn places(&self, table: &Table) -> Option<Vec<usize>> {
        let place =
            |column: &LayoutColumn| table.config.storage.columns.iter().position(|it| it.id == column.id);
        self.columns.iter().map(place).collect()
    }

    /// Finds this layout's `column` in another layout of the table, even if it had another type there.
    pub fn place_in(&self, column: usize, other: &Self) -> Option<usize> {
        let column = &self.columns[column];
        let is_retyped = |it: &LayoutColumn| {
            it.name == column.name && it.ty != column.ty && self.columns.iter().all(|ours| ours.id != it.id)
        };
        let by_id = other.columns.iter().position(|it| it.id == column.id);
        by_id.or_else(|| other.columns.iter().position(is_retyped))
    }

    /// The place of each of this layout's columns in another layout of the table. It is `None` unless the column has
    /// the same digests in both.
    pub fn places_in(&self, other: &Self) -> Vec<Option<usize>> {
        let place = |(place, column): (usize, &LayoutColumn)| {
            self.place_in(place, other).filter(|&it| other.columns[it].family == column.family)
        };
        self.columns.iter().enumerate().map(place).collect()
    }

    /// Whether a row has the same key in both layouts.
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

fn family(column: &Column, is_key: bool) -> String {
    match column.ty.bare.as_str() {
        _ if is_key && !column.deterministic => column.collate.as_str().to_owned(),
        "smallint" | "integer" | "bigint" | "numeric" => "number".to_owned(),
        "text" | "character varying" => "text".to_owned(),
        _ => column.ty.short_name.clone(),
    }
}

/// The digest of a value, as an `int8` that is never NULL. It is the same after a dump and restore, and for all types
/// of a `family`. With `as_key`, it is also the same for the spellings that the column takes for equal.
pub fn digest_of(column: &Column, value: &Sql, as_key: bool) -> Sql {
    let template = match (column.ty.bare.as_str(), column.ty.short_name.as_str()) {
        _ if column.ty.is_integer() => "({value})::int8",
        ("boolean", _) => "({value})::int4::int8",
        ("numeric", _) => {
            "CASE WHEN {value} = trunc({value}) AND abs({value}) <= 9223372036854775807 THEN ({value})::int8
                  ELSE hashtextextended(trim_scale({value})::text COLLATE \"C\", 0) END"
        }
        (_, "citext") if as_key => {
            "hashtextextended(lower(({value})::text COLLATE \"default\") COLLATE \"C\", 0)"
        }
        ("text" | "character varying", _) | (_, "bpchar") if as_key && !column.deterministic => {
            "hashtextextended(({value})::text{collate}, 0)"
        }
        ("text" | "character varying", _) | (_, "bpchar") => {
            "hashtextextended(({value})::text COLLATE \"C\", 0)"
        }
        // The value is reduced by `sha256` first, since putting a large value into an array would copy it.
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
