//! A destination table with its source, resolved for one run.

use std::rc::Rc;

use super::{Roles, Side, Size, Table};
use crate::error::Error;
use crate::sql::Sql;

/// Nothing else builds SQL from a source table's name.
#[derive(Clone)]
pub struct TablePair {
    pub roles: Roles,
    pub destination: Rc<Side>,
    pub source: Rc<Side>,
    /// The source table's name, quoted.
    pub source_table: String,
    /// `None` for a view or a foreign table.
    pub source_size: Option<Size>,
    /// The first column of each of the source's keys, if it is an integer.
    pub source_leads: Vec<String>,
    /// The values that the source sends, in the order of their columns.
    pub readings: Vec<Reading>,
    /// What the comparison leaves out.
    pub notes: Vec<Error>,
}

/// How one column's value comes from the source's row `t`.
#[derive(Clone)]
pub struct Reading {
    pub column: usize,
    pub sent: Sql,
    /// What the source sorts by, if the column is in the key.
    pub order: Sql,
    /// Sent in the destination type's binary form. Otherwise it is text.
    pub binary: bool,
    /// Text of a type of the same name, which must read back unchanged.
    pub verbatim: bool,
    /// The source's type, if the source converts it.
    pub converted_from: Option<Sql>,
    /// Whether the conversion cuts or rounds the value.
    pub loses: Option<Sql>,
}

impl TablePair {
    pub fn sides(&self) -> [&Side; 2] {
        [&self.destination, &self.source]
    }

    /// About how many rows the source has.
    pub fn expected_rows(&self) -> i64 {
        self.source_size.unwrap_or(self.table().relation.size).rows
    }

    /// Whether an index on each side finds a range of the key's first column, and that is an integer.
    pub fn leads_with_indexed_integer(&self) -> bool {
        let table = self.table();
        table.key.first().map(|&column| &table.columns()[column]).is_some_and(|first| {
            first.ty.is_integer()
                && table.relation.keys.iter().any(|key| key[0] == first.name)
                && self.source_leads.contains(&first.name)
        })
    }

    pub fn table(&self) -> &Rc<Table> {
        &self.roles.table
    }
}
