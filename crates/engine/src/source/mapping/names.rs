//! A mapping's query, and the names of the columns that it adds.

use crate::model::{Column, Type};
use crate::session::expression::Formula;
use crate::sql::Sql;

/// Rows `t` with the names of the table's columns.
pub struct Mapped {
    pub from: Sql,
    /// For each column of the table: its description in these rows, or `None` if they lack it.
    pub columns: Vec<Option<Column>>,
    /// The columns whose values are looked up. Beside each is a column for its flaw, named by `flaw_name`.
    pub lookups: Vec<usize>,
}

pub fn flaw_name(column: usize) -> Sql {
    sql!("\"syncunit flaw {column}\"", column)
}

pub fn same_name(column: usize) -> Sql {
    sql!("\"syncunit {column}\"", column)
}

/// The name of the column that holds the source's id beside a translated column, in the form that the id map uses.
pub fn id_name(column: usize) -> Sql {
    sql!("\"syncunit id {column}\"", column)
}

/// A formula's result as the text of an id. A numeric loses its scale, so that 1.00 is the id 1.
pub fn id_text(formula: &Formula) -> Sql {
    let trim = if formula.ty == Type::NUMERIC { "trim_scale" } else { "" };
    sql!("{trim}({value})::text COLLATE \"C\"", trim, value = formula.sql)
}
