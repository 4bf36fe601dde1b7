//! Gives the changes of a `point_in_time` or `condensed` table their times. In a `condensed` table it also turns
//! deletes into marks.

use crate::error::Result;
use crate::model::{Changes, Treatment, Treatments, key_text, micros_of, numbered, sync_column, time_of};
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::Target;

/// Returns `id, at` of each change. `written` has the log's queries for keys and times, as `logged` takes them, or
/// is `None` if the log may have missed something.
///
/// Where the log knows no time, the time of the run is the best bound. But a row that was only edited here keeps
/// the time that it has.
pub fn times(changes: &Changes, written: Option<&[Sql]>) -> Result<Spool> {
    let (treatments, table) = (&changes.treatments, changes.table());
    let names = || Sql::list(numbered("", "u", table.key.len()));
    let known = match written.filter(|parts| !parts.is_empty() && !table.key.is_empty()) {
        Some(parts) => sql!(
            "SELECT ARRAY[{names}]::text AS key, max(at) AS at FROM ({parts}) k({names}, at) GROUP BY 1",
            names = names(),
            parts = Sql::join(" UNION ALL ", parts.iter().map(|part| sql!("({part})", part)))
        ),
        None => sql!("SELECT '' AS key, NULL::int8 AS at LIMIT 0"),
    };
    sql!(
        "SELECT s.id, coalesce(k.at, CASE WHEN {is_whole} AND s.op = 'update' THEN {before} END, {now}) AS at
         FROM {rows} s LEFT JOIN ({known}) k ON k.key = {key} LEFT JOIN (SELECT id, c{n} AS time FROM {old}) o USING (id)",
        is_whole = written.is_some() && table.config.view.is_none(),
        before = micros_of("o.time"),
        now = micros_of("(SELECT clock_timestamp())"),
        rows = changes.rows(),
        known,
        key = key_text(treatments.of_row("s", &table.key)),
        n = table.sync_column(sync_column::TIME).unwrap_or_default() + 1,
        old = changes.old
    )
    .join_spools()
}

pub fn with_sync_columns(changes: &Changes, times: &Spool) -> Result<Changes> {
    let (table, Changes { treatments, old, new, .. }) = (changes.table(), changes);
    let (time, op) = (table.sync_column(sync_column::TIME), table.sync_column(sync_column::OP));
    let treatment = |column: usize| {
        if [time, op].contains(&Some(column)) { Treatment::Synced } else { treatments.of[column] }
    };
    let treatments =
        Treatments { table: table.clone(), of: treatments.all().into_iter().map(treatment).collect() };
    let (mut old, mut new) = (sql!("TABLE {old}", old), sql!("{new}", new));
    let mut written_as = sql!("s.op");
    if table.config.options.target == Target::Condensed {
        let marks = sql!(
            "SELECT s.id, s.op, s.nth{row} FROM {inserts} s JOIN {table} t ON {same_key} WHERE s.op = 'insert' AND NOT {is_live}",
            row = treatments.table_row(),
            inserts = changes.new,
            table = table.relation.own_rows(),
            same_key = treatments.has_key_of("s"),
            is_live = Target::is_live()
        )
        .to_spool()?;
        old = sql!(
            "SELECT id, 'update' AS op, nth{row} FROM ({old} UNION ALL TABLE {marks}) s",
            row = treatments.whole_row("s"),
            old,
            marks
        );
        new = changes.rows();
        written_as = sql!(
            "CASE WHEN s.op = 'delete' OR s.id IN (SELECT id FROM {marks}) THEN 'update' ELSE s.op END",
            marks
        );
    }
    let row = treatments.row_of(|column| match Some(column) {
        place if place == time => time_of("w.at"),
        place if place == op => treatments.column(column).cast(&sql!("s.op")),
        _ => sql!("s.c{n}", n = column + 1),
    });
    let new = sql!(
        "SELECT s.id, {written_as} AS op, s.nth{row} FROM {new} s JOIN {times} w USING (id)",
        written_as,
        row,
        new,
        times
    );
    Changes::new(treatments, old.join_spools()?, new.join_spools()?)
}
