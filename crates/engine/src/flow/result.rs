//! Builds the rows that a function returns.

use crate::error::Result;
use crate::seam::TableOid;
use crate::session;
use crate::sql::Sql;

/// A result with these rows, whose columns are cast as `types` says: `"text, regclass"`.
pub(crate) fn rows_of(
    types: &'static str,
    rows: impl IntoIterator<Item = Vec<Sql>>,
) -> Result<Vec<session::Spool>> {
    let row = |values: Vec<Sql>| {
        let values =
            values.into_iter().zip(types.split(", ")).map(|(value, ty)| sql!("{value}::{ty}", value, ty));
        sql!("({values})", values = Sql::list(values))
    };
    let rows: Vec<_> = rows.into_iter().map(row).collect();
    (!rows.is_empty())
        .then(|| sql!("VALUES {rows}", rows = Sql::list(&rows)).to_spool())
        .into_iter()
        .collect()
}

pub(crate) fn text_or_null(text: Option<&str>) -> Sql {
    sql!("{text}", text = text.map(Sql::text))
}

pub(crate) fn table_or_null(table: Option<TableOid>) -> Sql {
    sql!("{table}::oid", table)
}
