//! A mapping's query, and the names of the columns that it adds.

use crate::model::{Column, Type};
use crate::session::expression::Formula;
use crate::sql::Sql;

/// Rows `t` with the names of the table's columns.
pub struct Mapped {
    pub from: Sql,
    /// For each column of the table, if they have it.
    pub columns: Vec<Option<Column>>,
    /// The columns whose values are looked up. Each has another beside it, called `flaw_name`.
    pub lookups: Vec<usize>,
}

pub fn flaw_name(column: usize) -> Sql {
    sql!("\"syncunit flaw {column}\"", column)
}

pub fn same_name(column: usize) -> Sql {
    sql!("\"syncunit {column}\"", column)
}

/// The column beside a translated one, which has the source's id as its map knows it.
pub fn id_name(column: usize) -> Sql {
    sql!("\"syncunit id {column}\"", column)
}

/// 1.00 is the id 1.
pub fn id_text(formula: &Formula) -> Sql {
    let trim = if formula.ty == Type::NUMERIC { "trim_scale" } else { "" };
    sql!("{trim}({value})::text COLLATE \"C\"", trim, value = formula.sql)
}
