//! What a run does with each column of a table, and the SQL for a row of those columns.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Column, Fit, Table, key_text, shown};
use crate::error::Result;
use crate::seam::{CollationOid, oids};
use crate::session::{NewColumn, Spool};
use crate::sql::Sql;
use crate::words::Op;
use itertools::Itertools;

/// A function takes at most 100 arguments.
const PAIRS_IN_A_CALL: usize = 50;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Treatment {
    Synced,
    InsertOnly,
    /// Ignored, or at the destination only.
    #[serde(rename = "kept")]
    Untouched,
    Generated,
}

/// What a run does with each column of a table.
#[derive(Clone)]
pub struct Treatments {
    pub table: Rc<Table>,
    pub of: Rc<[Treatment]>,
}

impl Treatments {
    /// The treatments for stored rows, given the treatment of the stored column at each place. A column that was added
    /// since is untouched, and one that is generated now is left to the table.
    pub fn fitted(table: &Rc<Table>, fit: &Fit, stored: impl Fn(usize) -> Treatment) -> Self {
        let treatment = |(column, place): (&Column, &Option<usize>)| match column.generated {
            true => Treatment::Generated,
            false => place.map_or(Treatment::Untouched, &stored),
        };
        Self { table: table.clone(), of: table.columns().iter().zip(fit.places()).map(treatment).collect() }
    }

    /// Treatments under which every column that can be written is compared.
    pub fn whole(table: &Rc<Table>) -> Self {
        let treatment =
            |column: &Column| if column.generated { Treatment::Generated } else { Treatment::Synced };
        Self { table: table.clone(), of: table.columns().iter().map(treatment).collect() }
    }

    pub fn with(&self, treatments: &[Treatment]) -> Vec<usize> {
        (0..self.of.len()).filter(|&column| treatments.contains(&self.of[column])).collect()
    }

    pub fn all(&self) -> Vec<usize> {
        (0..self.of.len()).collect()
    }

    pub fn column(&self, column: usize) -> &Column {
        &self.table.columns()[column]
    }

    pub fn is_keyless(&self) -> bool {
        self.table.key.is_empty()
    }

    /// The columns that identify a row.
    pub fn key(&self) -> Vec<usize> {
        if self.is_keyless() { self.with(&[Treatment::Synced]) } else { self.table.key.clone() }
    }

    /// The columns by which users know a row.
    pub fn shown(&self) -> Vec<usize> {
        if self.is_keyless() { self.key() } else { self.table.shown_key().to_vec() }
    }

    /// The compared columns that an update can change.
    pub fn outside_key(&self) -> Vec<usize> {
        let key = self.key();
        self.with(&[Treatment::Synced]).into_iter().filter(|column| !key.contains(column)).collect()
    }

    /// The columns that an update can put right, after a trigger has changed a row that this operation wrote.
    pub fn settable(&self, op: Op) -> Vec<usize> {
        let mut columns = self.outside_key();
        columns.extend(
            self.with(&[Treatment::InsertOnly])
                .into_iter()
                .filter(|_| op == Op::Insert && !self.is_keyless()),
        );
        columns.retain(|&column| !self.column(column).identity_always && self.table.fill(column).is_none());
        columns
    }

    /// These columns of the spooled row `alias`.
    pub fn of_row(&self, alias: &'static str, columns: &[usize]) -> Vec<Sql> {
        columns.iter().map(|column| sql!("{alias}.c{n}", alias, n = column + 1)).collect()
    }

    /// Every column of the spooled row `alias`, to continue a select list.
    pub fn whole_row(&self, alias: &'static str) -> Sql {
        Sql::more(self.of_row(alias, &self.all()))
    }

    /// `value(column) AS c1, ...`, to continue a select list.
    pub fn row_of(&self, value: impl Fn(usize) -> Sql) -> Sql {
        Sql::more(
            (0..self.of.len()).map(|column| sql!("{value} AS c{n}", value = value(column), n = column + 1)),
        )
    }

    /// Every column of the destination's row `t`, to continue a select list.
    pub fn table_row(&self) -> Sql {
        self.row_of(|column| self.column(column).value())
    }

    /// An empty spool with the columns of `Changes`.
    pub fn no_rows(&self) -> Result<Spool> {
        let head = [("id", oids::INT8), ("op", oids::TEXT), ("nth", oids::INT8)]
            .map(|(name, ty)| NewColumn::built_in(name, ty));
        let columns = (1..).zip((0..self.of.len()).map(|column| self.column(column))).map(
            |(n, Column { ty, collation, collate, .. })| NewColumn {
                name: format!("c{n}"),
                ty: ty.oid,
                typmod: ty.typmod,
                collation: if collate.as_str().is_empty() { CollationOid::NONE } else { *collation },
            },
        );
        Spool::with_columns(&head.into_iter().chain(columns).collect::<Vec<_>>())
    }

    /// The spooled row `alias` under the table's own column names, for the table's expressions.
    pub fn as_table(&self, alias: &'static str) -> Sql {
        let columns = self.of_row(alias, &self.all()).into_iter().zip(self.table.columns());
        let columns = columns.map(|(value, column)| {
            sql!("{value} AS {name}", value = column.as_declared(&value), name = Sql::name(&column.name))
        });
        sql!("(SELECT {columns})", columns = Sql::list(columns))
    }

    /// What stands for the key in a table without one.
    pub fn row_text(&self, alias: &'static str) -> Sql {
        sql!("(ROW({columns})::text COLLATE \"C\")", columns = Sql::list(self.of_row(alias, &self.key())))
    }

    /// The text of a key under the columns' present types. `text` is a key that was written down when they may have had
    /// other types.
    pub fn respelled(&self, text: &'static str) -> Sql {
        let value =
            |(column, n): (usize, usize)| self.column(column).cast(&sql!("({text}::text[])[{n}]", text, n));
        key_text(self.key().into_iter().zip(1..).map(value))
    }

    pub fn shown_key(&self, alias: &'static str) -> Sql {
        shown(self.of_row(alias, &self.shown()))
    }

    /// The shown key of the spooled row `alias`, as an object.
    pub fn json_key_of(&self, alias: &'static str) -> Sql {
        self.json_key(self.of_row(alias, &self.shown()))
    }

    /// `json_key_of` as `json`, which is quicker to make.
    pub fn plain_json_key_of(&self, alias: &'static str) -> Sql {
        let shown = self.shown();
        if shown.len() > PAIRS_IN_A_CALL {
            return sql!("{key}::json", key = self.json_key_of(alias));
        }
        let pairs =
            self.table.names(&shown).into_iter().map(Sql::text).interleave(self.of_row(alias, &shown));
        sql!("json_build_object({pairs})", pairs = Sql::list(pairs))
    }

    /// The shown key as an object, given its values.
    pub fn json_key(&self, values: impl IntoIterator<Item = Sql>) -> Sql {
        let names = self.table.names(&self.shown()).into_iter().map(Sql::text);
        let pairs: Vec<_> =
            names.zip(values).map(|(name, value)| sql!("{name}, {value}", name, value)).collect();
        let objects = pairs
            .chunks(PAIRS_IN_A_CALL)
            .map(|pairs| sql!("jsonb_build_object({pairs})", pairs = Sql::list(pairs)));
        sql!("({objects})", objects = Sql::join(" || ", objects))
    }

    /// Whether two lists of values for `columns` are equal as keys. It reads the same under any
    /// `search_path`.
    pub fn equal(&self, columns: &[usize], a: &[Sql], b: &[Sql]) -> Sql {
        Sql::all(columns.iter().zip(a.iter().zip(b)).map(|(&place, (a, b))| {
            let column = self.column(place);
            let template = if column.is_never_null || self.table.scope_value(place).is_some() {
                "{a} {equals} {b}{collate}"
            } else {
                // Arrays treat NULLs as equal, and unlike IS NOT DISTINCT FROM they can be hashed.
                "ARRAY[{a}] OPERATOR(pg_catalog.=) ARRAY[{b}{collate}]
                 AND pg_catalog.num_nulls({a}) OPERATOR(pg_catalog.=) pg_catalog.num_nulls({b})"
            };
            sql!(template, a, b, equals = column.ty.equals, collate = column.collate)
        }))
    }

    /// Whether the destination's row `t` has the key of the spooled row `alias`.
    pub fn has_key_of(&self, alias: &'static str) -> Sql {
        let key = &self.table.key;
        let ours: Vec<_> = key.iter().map(|&column| self.column(column).value()).collect();
        self.equal(key, &ours, &self.of_row(alias, key))
    }
}

impl Table {
    /// The names of the columns that the table's source fills under these treatments.
    pub fn filled_columns(&self, treatments: &Treatments) -> Vec<String> {
        self.names(&treatments.with(&[Treatment::Synced, Treatment::InsertOnly]))
            .into_iter()
            .map(str::to_owned)
            .collect()
    }
}
