//! Says who has edited a row here, and when. Whether the row was edited at all is for the base to say.

use super::log::LOCAL_LOG;
use crate::error::Result;
use crate::features::capture::model::Watch;
use crate::model::{Changes, Treatments, key_text};
use crate::session;
use crate::session::Spool;
use crate::sql::Sql;

/// Returns `key, n, op, old, at, by` of each row that was edited since an apply last wrote it: what the first edit
/// found, and who made the last. `unread` picks the log's entries that the stored marks lack.
///
/// The key is empty if the trigger could not read it, or if the entries were deleted. In the second case the `op` is
/// "lost".
pub fn marks(watch: &Watch, unread: &Sql) -> Result<Spool> {
    let query = sql!(
        "WITH entry AS NOT MATERIALIZED (
             SELECT key, n, op, old, at, by FROM syncunit.pending WHERE (entity, table_id) = ({entity}, {table}) AND n IS NOT NULL
             UNION ALL
             SELECT coalesce(key::text, ''), n, op, old, at, by FROM {log} WHERE tap = {tap} AND {unread})
         SELECT DISTINCT ON (key COLLATE \"C\") key, n, first_value(op) OVER edits AS op, first_value(old) OVER edits AS old, at, by
         FROM entry e
         WHERE by IS NOT NULL AND NOT EXISTS (SELECT FROM entry a WHERE a.op = 'apply' AND a.key = e.key AND (a.at, a.n) > (e.at, e.n) AND e.key <> '')
         WINDOW edits AS (PARTITION BY key COLLATE \"C\" ORDER BY at, n)
         ORDER BY key COLLATE \"C\", at DESC, n DESC",
        entity = Sql::text(&watch.entity),
        table = watch.table_id,
        log = LOCAL_LOG,
        tap = watch.own_tap.id,
        unread
    );
    session::as_keeper(|| query.join_spools())
}

/// Respells the marks' keys in the key's present types, since a key's text may change with its type. Marks that cannot
/// be read that way belong to another key, and match no row.
fn respelled(treatments: &Treatments, marks: &Spool) -> Result<Spool> {
    let query = sql!(
        "SELECT CASE WHEN key = '' THEN key WHEN cardinality(key::text[]) = {width} THEN {now} ELSE key END AS key, n, op, old, at, by
         FROM {marks}",
        width = treatments.key().len(),
        now = treatments.respelled("key"),
        marks
    );
    Ok(session::subtransaction(|| query.to_spool())?.unwrap_or_else(|_| marks.clone()))
}

/// `id` and the mark, for each change whose row has one.
pub fn edits(changes: &Changes, marks: &Spool) -> Result<Spool> {
    let treatments = &changes.treatments;
    sql!(
        "SELECT s.id, m.* FROM {rows} s JOIN {marks} m ON m.key = {key} WHERE m.op <> 'lost'",
        rows = changes.rows(),
        marks = respelled(treatments, marks)?,
        key = key_text(treatments.of_row("s", &treatments.key()))
    )
    .join_spools()
}
