//! A destination table with its source, resolved for one run.

use std::rc::Rc;

use super::{Roles, Side, Table};
use crate::error::Error;
use crate::sql::Sql;

/// Nothing else builds SQL from a source table's name.
pub struct TablePair {
    pub roles: Roles,
    pub destination: Rc<Side>,
    pub source: Rc<Side>,
    /// The source table's name, quoted.
    pub source_table: String,
    pub source_columns: Vec<String>,
    /// The values that the source sends, in the order of their columns.
    pub readings: Vec<Reading>,
    /// What the comparison leaves out.
    pub notes: Vec<Error>,
}

/// How one column's value comes from the source's row `t`.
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
    pub fn table(&self) -> &Rc<Table> {
        &self.roles.table
    }
}
