//! The rows that `syncunit_check` returns.

use crate::error::Error;
use crate::flow::table_or_null;
use crate::flow::text_or_null;
use crate::model::Table;
use crate::sql::Sql;

#[derive(Default)]
pub struct Problems(pub Vec<Vec<Sql>>);

impl Problems {
    pub fn add(&mut self, entity: &str, table: Option<u32>, severity: &str, problem: &Error) {
        let hint = text_or_null(problem.hint.as_deref());
        self.0.push(vec![
            Sql::text(entity),
            table_or_null(table),
            Sql::text(severity),
            Sql::text(&problem.summary()),
            hint,
        ]);
    }

    pub fn about(&mut self, table: &Table, severity: &str, problem: String, hint: impl Into<String>) {
        self.add(&table.config.entity, Some(table.oid()), severity, &Error::warning(problem).hint(hint));
    }
}
