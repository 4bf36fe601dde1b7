//! Expressions that users write, read and written back by PostgreSQL's own parser.
//!
//! A *normalized* expression is the form that is stored: it calls its table `t`, names every function and type in
//! full, and has literals that read the same under the fixed settings.

use std::collections::BTreeSet;

use super::current::host;
use crate::error::Result;
pub use crate::seam::{
    ExpressionKind, Filter, Formula, Input, Needs, OF_SETTINGS, Over, Portable, StoredSettings,
};
use crate::seam::{Outline, TableOid};
use crate::sql::Sql;

/// Reads what a user typed, under the user's settings, and returns it normalized.
pub fn normalize(over: Over, text: &str, purpose: ExpressionKind) -> Result<String> {
    host().normalize(over, text, purpose)
}

/// Reads a normalized expression against the columns as they are now.
pub fn formula(columns: &[Input], text: &str, purpose: ExpressionKind) -> Result<Formula> {
    host().formula(columns, text, purpose)
}

/// The tables that the subqueries of a normalized filter read.
pub fn tables_read(table: TableOid, filter: &str) -> Result<BTreeSet<TableOid>> {
    host().tables_read(table, filter)
}

/// The text that a normalized label gives the row `t`.
pub fn label(table: TableOid, text: &str, settings: &StoredSettings) -> Result<Sql> {
    let label = sql!("({label})::text", label = Sql::from_server(text.to_owned()));
    Ok(settings.around(&label, host().needs_of_label(table, &label)?))
}

/// Rewrites a normalized expression that was stored when the table's columns had `old_names`.
pub fn follow_renames(
    table: TableOid,
    text: &str,
    old_names: &[String],
    purpose: ExpressionKind,
) -> Result<String> {
    host().follow_renames(table, text, old_names, purpose)
}

/// A column's default or generation expression, if its value can be known before the write.
pub fn default_of(table: TableOid, number: i16) -> Result<Option<Sql>> {
    host().column_default(table, number, false)
}

/// A column's default, if it has another value each time.
pub fn generator_of(table: TableOid, number: i16) -> Result<Option<Sql>> {
    host().column_default(table, number, true)
}

/// Parses a SELECT without looking up any name.
pub fn outline(query: &str) -> Result<Outline> {
    host().outline(query)
}

/// The parts of a name like `Schema."table"` as SQL reads them, or `None` if the text is not a valid name.
pub fn split_name(name: &str) -> Result<Option<Vec<String>>> {
    host().split_name(name)
}

impl Formula {
    /// The formula as it is evaluated under these settings.
    pub fn under(self, settings: &StoredSettings) -> Self {
        let is_built_in = self.is_built_in && settings.hold_anywhere(self.needs);
        Self { sql: settings.around(&self.sql, self.needs), is_built_in, ..self }
    }
}

impl Filter {
    /// Prepares a normalized filter for this call.
    pub fn new(table: TableOid, text: &str, settings: &StoredSettings) -> Result<Self> {
        host().filter(table, text, settings)
    }
}
