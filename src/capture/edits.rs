//! Marks the rows that were edited here, and finds the changes that would revert them.

use super::log::LOCAL_LOG;
use crate::error::Result;
use crate::model::{Changes, Roles, Watch, key_text, output};
use crate::pg::{self, Spool};
use crate::sql::Sql;
use crate::words::Op;

/// `key, n, op, old, at, by` of each row that was edited since an apply last wrote it: what the first edit found,
/// and who made the last. `unread` picks the log's entries that the stored marks lack. The key is empty if the
/// trigger could not read it, or if the entries were deleted, which is the `op` "lost".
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
    pg::as_keeper(|| query.join_spools())
}

/// A key's text may change with its type. Those that it cannot read are of another key, and match no row.
fn respelled(roles: &Roles, marks: &Spool) -> Result<Spool> {
    let query = sql!(
        "SELECT CASE WHEN key = '' THEN key WHEN cardinality(key::text[]) = {width} THEN {now} ELSE key END AS key, n, op, old, at, by
         FROM {marks}",
        width = roles.key().len(),
        now = roles.respelled("key"),
        marks
    );
    Ok(pg::subtransaction(|| query.to_spool())?.unwrap_or_else(|_| marks.clone()))
}

/// `id, reason` and the mark, for each change that would revert an edit. One that was taken back, or that the
/// source has too by now, is none.
pub fn reverts(changes: &Changes, marks: &Spool) -> Result<Spool> {
    let (roles, marks) = (&changes.roles, &respelled(&changes.roles, marks)?);
    // An old value that was not kept may have been any.
    let is_edited = |column: usize, is_overwritten: bool| {
        let [ours, theirs] = ["s", "n"].map(|row| output(&roles.of_row(row, &[column])[0]));
        let differs = if is_overwritten {
            sql!("{theirs} IS DISTINCT FROM {ours}", theirs, ours)
        } else {
            sql!("true")
        };
        let name = Sql::text(&roles.column(column).name);
        sql!(
            "(m.old ? {name} IS NOT TRUE OR m.old ->> {name} IS DISTINCT FROM {ours}) AND {differs}",
            name,
            ours,
            differs
        )
    };
    let any_edited = |is_overwritten| {
        let edited =
            Sql::any(roles.outside_key().into_iter().map(|column| is_edited(column, is_overwritten)));
        sql!("(m.op = 'insert' OR {edited})", edited)
    };
    let made = "CASE m.op WHEN 'insert' THEN 'inserted' ELSE 'changed' END";
    let lost = sql!(
        "{start} || m.by || ' at ' || date_trunc('second', m.at) || ', and this may revert one'",
        start =
            Sql::text(&format!("the record of the edits of {} was deleted here by ", roles.table.shown()))
    );
    let part = |op: Op, rows: Sql, done: &'static str, holds: Sql| {
        sql!(
            "SELECT s.id, CASE m.op WHEN 'lost' THEN {lost} ELSE {table} || {key} || ' was ' || {done} || ' here by ' || m.by
                    || ' at ' || date_trunc('second', m.at) || ', and this would revert that' END AS reason, m.*
             FROM {rows} JOIN {marks} m ON m.key = {text} WHERE s.op = {op} AND {holds}",
            table = Sql::text(&format!("{} ", roles.table.shown())),
            key = roles.shown_key("s"),
            lost,
            done,
            rows,
            marks,
            text = key_text(roles.of_row("s", &roles.key())),
            op,
            holds
        )
    };
    let (old, new) = (&changes.old, &changes.new);
    let parts = [
        part(Op::Insert, sql!("{new} s", new), "'deleted'", sql!("m.op <> 'insert'")),
        part(Op::Update, sql!("{old} s JOIN {new} n USING (id)", old, new), made, any_edited(true)),
        part(Op::Delete, sql!("{old} s", old), made, any_edited(false)),
        sql!(
            "SELECT s.id, {start} || m.by || ' at ' || date_trunc('second', m.at) || ', and this may revert that', m.*
             FROM {rows} s, {marks} m WHERE m.key = '' AND m.op <> 'lost'",
            start = Sql::text(&format!(
                "a row of {} whose key could not be recorded was edited here by ",
                roles.table.shown()
            )),
            rows = changes.rows(),
            marks
        ),
        // A lost edit can only be of a row that differs now, so each of those gets a mark of its own.
        sql!(
            "SELECT s.id, {lost}, {key}, m.n, m.op, m.old, m.at, m.by FROM {rows} s, {marks} m WHERE m.key = '' AND m.op = 'lost'",
            lost,
            key = key_text(roles.of_row("s", &roles.key())),
            rows = changes.rows(),
            marks
        ),
    ];
    Sql::join(" UNION ALL ", parts).join_spools()
}
