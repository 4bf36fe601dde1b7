//! A row with the destination's column names, for a filter or a condition to read.

use crate::model::{Column, Table};
use crate::sql::Sql;

/// A row with these values under the names, types and collations of their columns.
pub fn row(table: &Table, values: impl Iterator<Item = (usize, Sql)>) -> Sql {
    sql!("(SELECT {values})", values = Sql::list(values.map(|(column, value)| named(table, column, &value))))
}

pub fn named(table: &Table, column: usize, value: &Sql) -> Sql {
    let column @ Column { name, ty, collate, .. } = &table.columns()[column];
    let value = column.as_declared(&sql!("({value})::{ty}{collate}", value, ty = ty.bare, collate));
    sql!("{value} AS {name}", value, name = Sql::name(name))
}
