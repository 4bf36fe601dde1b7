//! The rows of a result, as text and as JSON.

use engine::error::Result;
use engine::session::{Spool, with_caller_settings};
use engine::sql::Sql;

use crate::functions::Typed;

pub struct Record {
    /// An object with all columns. The destination has written it, so that no number loses a digit.
    pub json: String,
    cells: Vec<(&'static str, Option<String>)>,
}

impl Record {
    /// The text in a column. NULL reads as empty.
    pub fn get(&self, column: &str) -> &str {
        self.cell(column).unwrap_or_default()
    }

    pub fn cell(&self, column: &str) -> Option<&str> {
        self.cells.iter().find(|cell| cell.0 == column).expect("the result has the column").1.as_deref()
    }

    pub fn number(&self, column: &str) -> i64 {
        self.get(column).parse().unwrap_or_default()
    }
}

/// Reads rows that have these columns, under whatever names. A table is named as the user's `search_path` finds it.
pub fn read(columns: &[Typed], rows: &Spool) -> Result<Vec<Record>> {
    let names = || columns.iter().map(|column| Sql::name(column.0));
    let typed = columns.iter().map(|&(name, ty)| sql!("{name}::{ty} AS {name}", name = Sql::name(name), ty));
    let query = sql!(
        "SELECT pg_catalog.to_json(r.*)::pg_catalog.text, {texts} FROM (SELECT {typed} FROM {rows} s({names})) r",
        texts = Sql::list(names().map(|name| sql!("{name}::pg_catalog.text", name))),
        typed = Sql::list(typed),
        rows,
        names = Sql::list(names())
    );
    let record = |row: &engine::seam::Row| {
        let cells = columns.iter().zip(1..).map(|(column, place)| Ok((column.0, row.text(place)?)));
        Ok(Record { json: row.field(0)?, cells: cells.collect::<Result<_>>()? })
    };
    with_caller_settings(|name| name == c"search_path" || name == c"TimeZone", || query.collect(record))
}
