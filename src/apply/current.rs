//! Locks the rows that changes concern, and checks that they are still as the run saw them.

use super::updated_columns;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Changes, Graph, Role, Selection, Side, same_form};
use crate::pg::Spool;
use crate::sql::Sql;

/// The changes of one table that remain to be written.
pub struct Pending {
    /// Its old rows are the rows as they are now.
    pub changes: Changes,
    pub ids: Vec<i64>,
    /// `id, rel, tid` of the old rows.
    pub places: Spool,
}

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

/// Returns the locked rows' `rel, tid`. A row that gives up a referenced value is locked so that no
/// new reference to it can be made; the others let the application go on referencing them.
pub fn lock_rows(catalog: &Catalog, changes: &Changes) -> Result<Spool> {
    let (roles, table) = (&changes.roles, changes.table());
    let locked = Spool::of("rel oid, tid tid")?;
    if changes.old.is_empty() {
        return Ok(locked);
    }
    let updated = updated_columns(changes)?;
    let is_referenced = |column: usize| {
        let targets = catalog.references.iter().map(|reference| &reference.to);
        targets
            .filter(|to| to.table == Some(table.index))
            .any(|to| to.columns.contains(&roles.column(column).name))
    };
    let gives_up = updated.into_iter().chain(roles.with(&[Role::Generated])).any(is_referenced);
    let same_row = match roles.is_keyless() {
        true => {
            let values = roles.key().into_iter().map(|column| roles.column(column).value());
            sql!(
                "ROW({values})::text COLLATE \"C\" = {text}",
                values = Sql::list(values),
                text = roles.row_text("s")
            )
        }
        false => roles.has_key_of("s"),
    };
    for (op, strength) in
        [("delete", "UPDATE"), ("update", if gives_up { "UPDATE" } else { "NO KEY UPDATE" })]
    {
        let rows = sql!("SELECT * FROM {old} WHERE op = '{op}'", old = changes.old, op).to_spool()?;
        if !rows.is_empty() {
            locked.extend(&sql!(
                "SELECT t.tableoid, t.ctid FROM {from} t WHERE EXISTS (SELECT FROM {rows} s WHERE {same_row}) FOR {strength} OF t",
                from = table.relation.own_rows(),
                rows,
                same_row,
                strength
            ))?;
        }
    }
    Ok(locked)
}

/// Leaves out the changes that are in place already. A stale one is an error.
pub fn inspect(
    changes: &Changes,
    locked: Option<&Spool>,
    rewritten: &Spool,
    graph: &Graph,
) -> Result<Pending> {
    let roles = &changes.roles;
    let current = current_rows(changes)?;
    let compared = roles.with(&[Role::Synced]);
    let against = |rows: &Spool| {
        let same = same_form(roles.of_row("c", &compared), roles.of_row("s", &compared));
        sql!(
            "SELECT id, s.op, {same} AS same FROM {rows} s LEFT JOIN {current} c USING (id)",
            same,
            rows,
            current
        )
        .join_spools()
    };
    let unlocked = locked.map_or(sql!("SELECT NULL::int8 AS id LIMIT 0"), |locked| {
        sql!("SELECT id FROM {current} c WHERE NOT EXISTS (SELECT FROM {locked} l WHERE (l.rel, l.tid) = (c.rel, c.tid))", current, locked)
    });
    let states = sql!(
        include_str!("states.sql"),
        old = against(&changes.old)?,
        new = against(&changes.new)?,
        current,
        unlocked,
        rewritten
    )
    .join_spools()?;

    let stale = sql!(
        "SELECT id, state, {key} FROM {states} JOIN {rows} s USING (id) WHERE state NOT IN ('pending', 'in place') ORDER BY id LIMIT 1",
        key = roles.shown_key("s"),
        states,
        rows = changes.rows()
    );
    sql!("TABLE {first}", first = stale.join_spools()?).each(|row| {
        let (state, key) = (row.text(1)?.unwrap_or_default(), row.text(2)?.unwrap_or_default());
        Err(stale_error(graph, row.id(0), &format!("{} {key} {state}", roles.table.shown())))
    })?;

    let pending = sql!("SELECT id FROM {states} WHERE state = 'pending'", states).to_spool()?;
    let of_pending = |select: Sql, rows: &Spool| {
        sql!("SELECT {select} FROM {rows} s JOIN {pending} USING (id)", select, rows, pending).join_spools()
    };
    Ok(Pending {
        changes: Changes {
            roles: roles.clone(),
            old: of_pending(sql!("s.id, s.op, s.nth{row}", row = roles.whole_row("s")), &current)?,
            new: of_pending(sql!("s.*"), &changes.new)?,
        },
        places: of_pending(sql!("s.id, s.rel, s.tid"), &current)?,
        ids: sql!("TABLE {pending}", pending).column_of_ints()?,
    })
}

pub fn stale_error(graph: &Graph, change: i64, what: &str) -> Error {
    let unit = graph.place(change).map_or(0, |place| graph.node(place).unit);
    Error::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, format!("unit {unit} is stale"))
        .detail(format!("Since the compare, {what}."))
        .hint("Compare again, and review the new units.")
}
