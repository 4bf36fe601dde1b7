//! Deletes runs, with all that was stored for them.

use itertools::Itertools;

use crate::error::{Error, Result};
use crate::seam::RoleOid;
use crate::session;
use crate::session::{Snapshot, as_keeper};
use crate::sql::Sql;

/// A limit that is `None` is taken from its setting.
pub struct Retention<'a> {
    pub keep_runs: Option<i32>,
    /// An interval, as text.
    pub keep_applied: Option<String>,
    /// Only runs of these entities are purged.
    pub entities: Option<&'a [String]>,
    /// A run that stays in any case.
    pub spare: Option<i64>,
}

/// Deletes the owner's old runs, and returns how many. It waits for nobody: a run in use stays.
pub fn purge(owner: RoleOid, retention: &Retention) -> Result<i64> {
    let old = sql!(
        include_str!("old_runs.sql"),
        owner,
        keep_runs = retention.keep_runs,
        keep_applied = retention.keep_applied.as_deref().map(Sql::text),
        entities = retention.entities.map(Sql::texts),
        spare = retention.spare
    );
    as_keeper(|| {
        let old_runs = || Snapshot::pin(|| old.to_spool());
        let found = old_runs()?;
        if found.is_empty() {
            return Ok(0);
        }
        let locked = sql!(
            "SELECT run_id FROM syncunit.run WHERE run_id IN (TABLE {found}) FOR UPDATE SKIP LOCKED",
            found
        )
        .to_spool()?;
        // An apply may have committed between the look and the lock.
        let runs =
            sql!("TABLE {locked} INTERSECT TABLE {still}", locked, still = old_runs()?).column_of_ints()?;
        delete_runs(&runs).map(|()| runs.len() as i64)
    })
}

/// Forgets the runs with changes of these tables, which can no longer be applied. Such a run stays only for the undo of
/// applies that wrote none of these tables.
pub(super) fn forget_tables(ids: &Sql) -> Result<()> {
    lose_undo(
        &sql!(
            "apply_id IN (SELECT apply_id FROM syncunit.applied_table WHERE (shape -> 'table_id')::int = ANY ({ids}))",
            ids
        ),
        "a table",
    )?;
    sql!("DELETE FROM syncunit.reserved_id WHERE table_id = ANY ({ids})", ids).run()?;
    let changed = sql!("table_id = ANY ({ids}) AND inserts + updates + deletes + rows_kept > 0", ids);
    delete_unless_undoable(&sql!("SELECT run_id FROM syncunit.run_table WHERE {changed}", changed))?;
    for table in ["stored_change", "stored_dependency"] {
        let gone = sql!("SELECT run_id, table_name FROM syncunit.run_table WHERE {changed}", changed);
        sql!("DELETE FROM syncunit.{table} WHERE (run_id, table_name) IN ({gone})", table, gone).run()?;
    }
    sql!("DELETE FROM syncunit.run_table WHERE table_id = ANY ({ids}) AND NOT ({changed})", ids, changed)
        .run()
}

fn lose_undo(applies: &Sql, written: &str) -> Result<()> {
    let lost = sql!(
        "UPDATE syncunit.apply SET can_undo = false WHERE can_undo AND {applies} RETURNING apply_id",
        applies
    );
    if let Some(newest) = lost.column_of_ints()?.into_iter().max() {
        let message = format!("applies that wrote {written} which is no longer registered cannot be undone");
        session::warning(
            Error::warning(message)
                .detail(format!("The newest is apply {newest}."))
                .hint("See can_undo in syncunit.apply."),
        );
    }
    Ok(())
}

/// Deletes what is stored for these entities. `sharing` are those of them whose tables stay with other entities.
pub(super) fn forget_entities(entities: &[&String], sharing: &[&String]) -> Result<()> {
    if entities.is_empty() {
        return Ok(());
    }
    let entities = Sql::texts(entities);
    lose_undo(&sql!("entities && {sharing}", sharing = Sql::texts(sharing)), "an entity")?;
    delete_unless_undoable(&sql!("SELECT run_id FROM syncunit.run WHERE entities && {entities}", entities))?;
    sql!(
        "WITH failures AS (DELETE FROM syncunit.failure WHERE entity = ANY ({entities})),
              ids AS (DELETE FROM syncunit.reserved_id WHERE entity = ANY ({entities}))
         DELETE FROM syncunit.stored_unit
         WHERE entity = ANY ({entities}) AND run_id IN (SELECT run_id FROM syncunit.run_table WHERE entity = ANY ({entities}))",
        entities
    )
    .run()
}

fn delete_unless_undoable(runs: &Sql) -> Result<()> {
    delete_runs(
        &sql!("{runs} EXCEPT SELECT run_id FROM syncunit.apply WHERE can_undo", runs).column_of_ints()?,
    )
}

fn delete_runs(runs: &[i64]) -> Result<()> {
    if runs.is_empty() {
        return Ok(());
    }
    let runs = Sql::ints(runs.iter().copied());
    // The runs go first, so that an apply under way ends before its rows are looked for.
    sql!("DELETE FROM syncunit.run WHERE run_id = ANY ({runs})", runs).run()?;
    delete_listings(&runs)?;
    for table in [
        "applied_file",
        "stored_file",
        "id_meaning",
        "applied_row",
        "applied_value",
        "applied_table",
        "applied_change",
        "shown_run",
        "stored_approval",
        "run_table",
    ] {
        sql!("DELETE FROM syncunit.{table} WHERE run_id = ANY ({runs})", table, runs).run()?;
    }
    sql!("UPDATE syncunit.apply SET can_undo = false WHERE run_id = ANY ({runs}) AND can_undo", runs).run()
}

/// Deletes the units, changes and edges of the runs in this array. The current role must be the keeper.
pub(super) fn delete_listings(runs: &Sql) -> Result<()> {
    let deltas = sql!(
        "SELECT DISTINCT e.owner::int8, unnest(ARRAY[t.delta_table, t.before_table])::int8
         FROM syncunit.run_table r JOIN syncunit.entity_table t USING (table_id)
         JOIN syncunit.entity e ON e.entity = t.entity
         WHERE r.run_id = ANY ({runs}) AND r.inserts + r.updates + r.deletes + r.rows_kept > 0",
        runs
    );
    let deltas: Vec<_> = deltas.tuples()?;
    for (owner, oids) in deltas.into_iter().into_group_map() {
        for delta in super::delta::reach(owner, oids)? {
            let delete = sql!("DELETE FROM {delta} WHERE _run_id = ANY ({runs})", delta, runs);
            session::as_delta_owner(owner, || delete.run())?;
        }
    }
    ["account", "unchanged_value", "ordering", "stored_dependency", "stored_change", "stored_unit"]
        .into_iter()
        .try_for_each(|table| {
            sql!("DELETE FROM syncunit.{table} WHERE run_id = ANY ({runs})", table, runs).run()
        })
}
