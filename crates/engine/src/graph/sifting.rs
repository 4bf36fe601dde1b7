//! Runs a table's own expressions over spooled rows, of which some may make them fail.

use crate::error::{Error, Result};
use crate::session;
use crate::session::{Row, Spool};
use crate::sql::Sql;

/// Runs the query in the time zone that the write will have. If the query fails, it is rolled back, and its error is
/// the inner one.
pub(super) fn evaluate(query: &Sql) -> Result<Result<Spool>> {
    session::with_caller_settings(
        |name| name == c"TimeZone",
        || session::with_users_functions(|| query.to_spool()),
    )
}

/// Adds what `query` returns for `rows` to `results`. If it fails, the halves of the rows are tried, and each row that
/// fails by itself goes to `failed`. The inner error is one that no row has caused.
pub(super) fn sift(
    rows: &Spool,
    query: &dyn Fn(&Spool) -> Sql,
    results: &Spool,
    failed: &dyn Fn(&Row, Error) -> Result<()>,
) -> Result<Result<()>> {
    let error = match evaluate(&query(rows))? {
        Ok(found) => return results.append(&found).map(Ok),
        Err(error) if !error.may_be_of_a_row() => return Err(error),
        Err(error) if error.is_of_a_name() => return Ok(Err(error)),
        Err(error) => error,
    };
    if rows.len() <= 1 {
        return rows.reader().row().map_or(Ok(()), |row| failed(row, error)).map(Ok);
    }
    for is_first in [true, false] {
        let mut places = 0..;
        let half = rows.only(|_| (places.next() < Some(rows.len() / 2)) == is_first)?;
        if let Err(error) = sift(&half, query, results, failed)? {
            return Ok(Err(error));
        }
    }
    Ok(Ok(()))
}
