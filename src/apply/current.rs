//! Checks that the rows that changes concern are still as the run saw them.

use crate::error::Result;
use crate::model::{Changes, OnStale, Pending, Role, Selection, Side, same_form};
use crate::pg::Spool;
use crate::sql::Sql;

/// The destination's row for each change that has one: a `Changes` row, then `rel, tid, inside`.
pub(super) fn current_rows(changes: &Changes) -> Result<Spool> {
    let roles = &changes.roles;
    let side = Side::destination(&roles.table);
    let inside = side.condition(&Selection::All);
    let query = if roles.is_keyless() {
        sql!(
            "SELECT s.id, s.op, s.nth{row}, t.rel, t.tid, true AS inside FROM {rows} s JOIN (
                 SELECT t.*, {theirs} AS text, row_number() OVER (PARTITION BY {theirs} ORDER BY t.rel, t.tid) AS nth
                 FROM (SELECT t.tableoid AS rel, t.ctid AS tid{columns} FROM {from} t WHERE {inside}) t
                 WHERE {theirs} IN (SELECT {ours} FROM {rows} s)) t ON t.text = {ours} AND t.nth = s.nth",
            row = roles.whole_row("t"),
            rows = changes.rows(),
            theirs = roles.row_text("t"),
            ours = roles.row_text("s"),
            columns = roles.table_row(),
            from = side.from,
            inside
        )
    } else {
        sql!(
            "SELECT s.id, s.op, s.nth{row}, t.rel, t.tid, t.inside FROM {rows} s
             JOIN (SELECT t.tableoid AS rel, t.ctid AS tid, {inside} IS TRUE AS inside{columns} FROM {from} t) t ON {same_key}",
            row = roles.whole_row("t"),
            rows = changes.rows(),
            inside,
            columns = roles.table_row(),
            from = side.from,
            same_key = roles.equal(&roles.table.key, &roles.of_row("t", &roles.table.key), &roles.of_row("s", &roles.table.key))
        )
    };
    query.to_spool()
}

/// Leaves out the changes that are in place already, and adds `id, reason` of the stale ones to `stale`.
/// An overwrite is an insert or an update, whichever its row now needs.
pub fn inspect(changes: &Changes, on_stale: OnStale, rewritten: &Spool, stale: &Spool) -> Result<Pending> {
    let roles = &changes.roles;
    let current = current_rows(changes)?;
    let same = |columns: &[usize]| same_form(roles.of_row("c", columns), roles.of_row("s", columns));
    let against = |rows: &Spool| {
        sql!(
            "SELECT id, s.op, {same} AS same, {rest} AS same_otherwise FROM {rows} s LEFT JOIN {current} c USING (id)",
            same = same(&roles.with(&[Role::Synced])),
            rest = same(&roles.with(&[Role::InsertOnly, Role::Kept])),
            rows,
            current
        )
        .join_spools()
    };
    let states = sql!(
        include_str!("states.sql"),
        old = against(&changes.old)?,
        new = against(&changes.new)?,
        current,
        overwrite = on_stale == OnStale::Overwrite,
        rewritten
    )
    .join_spools()?;
    let found = sql!(
        "SELECT id, {table} || ' ' || {key} || ' ' || state FROM {states} JOIN {rows} s USING (id)
         WHERE state NOT IN ('pending', 'in place')",
        table = Sql::text(roles.table.shown()),
        key = roles.shown_key("s"),
        states,
        rows = changes.rows()
    );
    stale.extend(&sql!("TABLE {found}", found = found.join_spools()?))?;

    let pending = sql!("SELECT id, op, foreseen FROM {states} WHERE state = 'pending'", states).to_spool()?;
    let of_pending = |select: Sql, rows: &Spool| {
        sql!("SELECT s.id{select} FROM {rows} s JOIN {pending} p USING (id)", select, rows, pending)
    };
    let row = || sql!(", p.op, s.nth{row}", row = roles.whole_row("s"));
    Ok(Pending {
        changes: changes.with_rows([of_pending(row(), &current), of_pending(row(), &changes.new)])?,
        places: of_pending(sql!(", s.rel, s.tid"), &current).join_spools()?,
        unforeseen: sql!("SELECT id FROM {pending} WHERE NOT foreseen", pending).to_spool()?,
    })
}
