//! The INSERT, UPDATE and DELETE of a user's table, for an apply and for a script alike.
//!
//! The two differ only in where the values come from: an apply joins a spool, and a script has literals. Which rows and
//! columns a statement names is decided here, so that they cannot disagree.

use itertools::Itertools;

use crate::model::{Treatment, Treatments};
use crate::sql::Sql;

/// In each statement the table's row is `t`.
pub struct Dml<'a> {
    pub treatments: &'a Treatments,
    /// The table's name. A reverse script has that of the source's table.
    pub name: Sql,
}

impl<'a> Dml<'a> {
    /// For the table in this database.
    pub fn of(treatments: &'a Treatments) -> Self {
        Self { treatments, name: treatments.table.relation.name.sql() }
    }

    /// The table as a query or a write must name it, to leave out heirs that are registered apart.
    pub fn own_rows(&self) -> Sql {
        self.treatments.table.relation.own_rows_of(&self.name)
    }

    /// The columns that an insert names. `with_fills` adds those that the table's `fill` gives a value.
    pub fn inserted_columns(&self, with_fills: bool) -> Vec<usize> {
        let copied = self.treatments.with(&[Treatment::Synced, Treatment::InsertOnly]);
        copied
            .into_iter()
            .chain(self.treatments.table.fills().into_iter().filter(|_| with_fills))
            .unique()
            .collect()
    }

    pub fn column_name(&self, column: usize) -> Sql {
        Sql::name(&self.treatments.column(column).name)
    }

    /// `rows` is a SELECT or a VALUES list with the `columns`.
    pub fn insert(&self, columns: &[usize], rows: Sql) -> Sql {
        let is_overriding = columns.iter().any(|&column| self.treatments.column(column).identity_always);
        sql!(
            "INSERT INTO {table} ({names}){overriding} {rows}",
            table = self.name,
            names = Sql::list(columns.iter().map(|&column| self.column_name(column))),
            overriding = if is_overriding { " OVERRIDING SYSTEM VALUE" } else { "" },
            rows
        )
    }

    /// `assignments` sets some or all of the `columns`. Each stamp that is not among those is moved on.
    pub fn update(&self, columns: &[usize], assignments: Sql, from: Option<&Sql>, condition: Sql) -> Sql {
        sql!(
            "UPDATE {rows} t SET {assignments}{stamps}{from} WHERE {condition}",
            rows = self.own_rows(),
            assignments,
            stamps = Sql::more(self.treatments.table.moved_stamps(columns)),
            from = from.map(|rows| sql!(" FROM {rows} s", rows)).unwrap_or_default(),
            condition
        )
    }

    pub fn delete(&self, using: Option<&Sql>, condition: Sql) -> Sql {
        sql!(
            "DELETE FROM {rows} t{using} WHERE {condition}",
            rows = self.own_rows(),
            using = using.map(|rows| sql!(" USING {rows} s", rows)).unwrap_or_default(),
            condition
        )
    }
}
