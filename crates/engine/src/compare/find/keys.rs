//! Keys as text, in which any server takes them.

use super::finding::{Finding, TableSearch};
use crate::error::Result;
use crate::model::{Keys, Selection, Side, TablePair, numbered, renamed};
use crate::session;
use crate::sql::Sql;

/// The most rows that a method hands to the merge by key or by hash. They are held in memory.
pub const MAX_FOUND: usize = 700_000;

pub(super) const NO_KEYS: &str = "the source cannot be asked for the rows by key";

/// Collects the distinct rows of a query with the columns `u1, u2, ...` as keys. Returns `None` if they are too many,
/// or if one has a NULL, which no key would match.
pub fn keys_of(rows: &Sql, width: usize, limit: usize) -> Result<Option<Keys>> {
    let arrays = text_arrays(rows, width, limit).column_of_texts()?;
    Ok((!arrays.is_empty()).then(|| Keys(arrays.iter().map(|array| Sql::text_array(array)).collect())))
}

/// A query for the keys in `rows` as text arrays, with one result row for each key column. It returns nothing if the
/// keys are too many or one has a NULL. Any server can run it.
pub fn text_arrays(rows: &Sql, width: usize, limit: usize) -> Sql {
    let names = || numbered("", "u", width);
    sql!(
        "SELECT unnest(arrays) FROM (
             SELECT ARRAY[{arrays}] AS arrays
             FROM (SELECT DISTINCT {texts}, {any_null} AS any_null FROM ({rows}) r LIMIT {limit} + 1) r
             HAVING count(*) <= {limit} AND bool_or(any_null) IS NOT TRUE) r",
        arrays = Sql::list(names().map(|name| sql!("coalesce(array_agg({name}), '{}')::text", name))),
        texts = Sql::list(names().map(|name| sql!("concat({name}) COLLATE \"C\" AS {name}", name))),
        any_null = Sql::any(names().map(|name| sql!("num_nulls({name}) = 1", name))),
        rows,
        limit
    )
}

/// Selects the rows with the keys of `rows`, which have the shape of `Changes`.
pub(super) fn of_changes(pair: &TablePair, rows: &Sql) -> Result<Finding> {
    let key = &pair.table().key;
    let rows = sql!("SELECT {key} FROM {rows} s", key = renamed(pair.treatments.of_row("s", key)), rows);
    let keys = pair.source.matches_exactly(key).then(|| keys_of(&rows, key.len(), MAX_FOUND)).transpose()?;
    Ok(keys.flatten().map_or(Finding::Unknown(NO_KEYS), |keys| Finding::Within(Selection::Rows(keys))))
}

/// Selects rows by the keys that either side has in `rows`, which gives the text after FROM. Selecting by key, and not
/// by `rows` itself, lets the merge see a key that the source has twice.
pub(super) fn of_rows(search: &TableSearch, rows: impl Fn(&Side) -> Sql) -> Result<Finding> {
    let key = &search.pair.table().key;
    if !search.pair.source.matches_exactly(key) {
        return Ok(Finding::Unknown(NO_KEYS));
    }
    let [ours, theirs] = search.both(&[], |side| {
        text_arrays(
            &sql!("SELECT {key} FROM {rows}", key = side.values(key, "u"), rows = rows(side)),
            key.len(),
            MAX_FOUND,
        )
    })?;
    if ours.is_empty() || theirs.is_empty() {
        return Ok(Finding::Unknown(NO_KEYS));
    }
    let both = session::texts(&ours)?.into_iter().zip(session::texts(&theirs)?);
    let arrays = both.map(|(ours, theirs)| {
        sql!("{ours} || {theirs}", ours = Sql::text_array(&ours), theirs = Sql::text_array(&theirs))
    });
    Ok(Finding::Within(Selection::Rows(Keys(arrays.collect()))))
}
