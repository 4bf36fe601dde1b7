//! How a script holds a table's row `t` against a listed row `s`.
//!
//! Both are printed by the session that runs the script, and their texts are compared. That needs no `=`, tells `1.0`
//! from `1.00`, and does not depend on that session's settings.

use itertools::Itertools;

use super::block::ScriptField;
use super::subject::ScriptTable;
use crate::error::Result;
use crate::model::{Column, Selection, Side, Treatment};
use crate::sql::Sql;

/// A column with a value that takes more bytes is listed by its digest, so that it is not printed again and again.
const LONG: usize = 256;

#[derive(Clone)]
pub struct CheckedColumns<'a> {
    pub table: &'a ScriptTable<'a>,
    /// The columns that are listed.
    pub columns: Vec<usize>,
    /// Those of them that are listed by a digest.
    pub long: Vec<usize>,
}

/// Whether its text is the same under all settings, so that a digest of it is.
fn has_fixed_text(column: &Column) -> bool {
    column.ty.category == 'S' || matches!(column.ty.bare.as_str(), "bytea" | "json" | "jsonb" | "xml")
}

fn digest(column: &Column, value: &Sql) -> Sql {
    let template = match column.ty.bare.as_str() {
        "bytea" => "encode(sha256({value}), 'hex')",
        _ => "encode(sha256(convert_to(({value})::text, 'UTF8')), 'hex')",
    };
    sql!(template, value)
}

impl<'a> CheckedColumns<'a> {
    /// The compared columns, with those that identify a row.
    pub fn new(table: &'a ScriptTable<'a>) -> Result<Self> {
        let (changes, treatments) = (table.changes, &table.changes.treatments);
        let columns = treatments
            .with(&[Treatment::Synced])
            .into_iter()
            .chain(treatments.key())
            .chain(treatments.table.local_id);
        let candidates =
            treatments.outside_key().into_iter().filter(|&column| has_fixed_text(treatments.column(column)));
        let is_long = candidates.map(|column| {
            sql!("CASE WHEN pg_column_size(c{n}) > {LONG} THEN {column} END", n = column + 1, LONG, column)
        });
        let is_long = Sql::list(is_long);
        let long = [&changes.old, &changes.new]
            .map(|rows| sql!("SELECT unnest(ARRAY[{is_long}]::int8[]) FROM {rows}", is_long, rows));
        let long = Sql::join(" UNION ", long).column_of_ints()?.into_iter().map(|column| column as usize);
        Ok(Self { table, columns: columns.sorted().dedup().collect(), long: long.collect() })
    }

    fn column(&self, column: usize) -> &Column {
        self.table.changes.treatments.column(column)
    }

    /// The source may have another type. Its value is then cast to ours, unless it may lack ours or the cast would
    /// depend on a time zone. In those cases the literal is read as the source's type.
    fn has_source_type(&self, column: usize) -> bool {
        let ty = &self.column(column).ty;
        self.table.is_reverse && (!ty.portable || ty.category == 'D')
    }

    /// The value in the row `t`.
    pub fn here(&self, column: usize) -> Sql {
        let described = self.column(column);
        let name = Sql::name(&described.name);
        let value = match self.table.is_reverse {
            false => described.value_anywhere(),
            true if described.holds_large_objects() => described.value_anywhere(),
            true if self.has_source_type(column) => sql!("t.{name}", name),
            true => sql!("t.{name}::{ty}", name, ty = described.ty.name),
        };
        if self.long.contains(&column) { digest(described, &value) } else { value }
    }

    /// The column's value in the spooled row `alias`, in the form that `here` gives it for the table's row.
    pub fn field(&self, alias: &'static str, column: usize) -> ScriptField {
        let (described, value) = (self.column(column), sql!("{alias}.c{n}", alias, n = column + 1));
        if self.long.contains(&column) {
            return ScriptField::of_text(&digest(described, &value), &sql!("text"));
        }
        let mut field = ScriptField::new(&value, &described.ty);
        if self.has_source_type(column) {
            let (table, name) = (&self.table.name, Sql::name(&described.name));
            field.typed = (sql!("coalesce("), sql!(", (NULL::{table}).{name})", table, name));
        }
        field
    }

    pub fn fields(&self) -> impl Iterator<Item = ScriptField> {
        self.columns.iter().map(|&column| self.field("s", column))
    }

    /// The names of the list's columns.
    pub fn names(&self) -> Sql {
        Sql::list(self.columns.iter().map(|column| sql!("c{n}", n = column + 1)))
    }

    pub fn same(&self, columns: &[usize]) -> Sql {
        sql!(
            "ROW({here})::text = ROW({listed})::text",
            here = Sql::list(columns.iter().map(|&column| self.here(column))),
            listed = Sql::list(self.table.changes.treatments.of_row("s", columns))
        )
    }

    /// Whether `t` has the key of `s`, or without a key is one of its copies.
    pub fn same_row(&self) -> Sql {
        let treatments = &self.table.changes.treatments;
        if treatments.is_keyless() {
            return Sql::all([self.same(&self.columns)].into_iter().chain(self.inside()));
        }
        let key = treatments.key();
        treatments.equal(
            &key,
            &key.iter().map(|&column| self.here(column)).collect_vec(),
            &treatments.of_row("s", &key),
        )
    }

    /// Whether `t` is inside the filters, if there are any. A filter may name what the source lacks.
    pub fn inside(&self) -> Option<Sql> {
        let table = self.table.changes.table();
        (table.is_filtered() && !self.table.is_reverse).then(|| {
            // The subquery keeps the filter's bare names from meaning columns of the list.
            let inside = Side::destination(table).condition(&Selection::All);
            sql!("(SELECT {inside} IS TRUE FROM (SELECT t.*) t)", inside)
        })
    }
}
