//! Records an apply, and says what became of each unit.

use std::collections::HashSet;

use itertools::Itertools;

use super::load::StoredRun;
use super::stored_graph::{StoredGraph, among};
use super::stretches::Joiner;
use super::undo::StoredApply;
use crate::error::Result;
use crate::model::{Catalog, Choice, Graph, Node, Pick, Refusal, SideWrites};
use crate::seam::RoleOid;
use crate::session::{Spool, Value, as_keeper, own_relation};
use crate::sql::Sql;
use crate::words::{Op, Word};

pub struct Applied<'a> {
    pub by: RoleOid,
    pub comment: Option<&'a str>,
    pub pick: &'a Pick,
    pub undoes: Option<&'a StoredApply>,
    pub keep_undo: bool,
    pub catalog: &'a Catalog,
    pub choice: &'a Choice,
    /// The changes that were written. The rest of the choice was already done.
    pub written: &'a Graph,
    /// The changes that write nothing and only record a settled choice, each with whether this apply records it.
    pub choices: &'a [(Node, bool)],
    /// The `id` of the changes whose rows a trigger changed.
    pub rewritten: &'a Spool,
    /// `id, reason` of the changes that turned out to be blocked or stale.
    pub setbacks: &'a Spool,
    pub side_writes: &'a SideWrites,
}

pub struct Recorded {
    pub apply: i64,
    /// The result of `syncunit_apply`.
    pub outcomes: Spool,
    /// Why units were left out of an apply that nobody attended.
    pub refusals: Vec<Refusal>,
}

pub fn record_apply(run: &StoredRun, stored: &StoredGraph, applied: &Applied) -> Result<Recorded> {
    let Applied { pick, choice, .. } = *applied;
    let chosen = stored.graph.picked(&choice.written);
    let units = pick
        .units
        .iter()
        .copied()
        .chain(chosen.map(|node| node.unit))
        .sorted_unstable()
        .dedup()
        .collect_vec();

    let changes = fates(stored, applied, &units)?;
    let reverts = applied.undoes.is_some_and(|undone| !undone.reverts);
    let concerned = sql!("run_id = {run} AND {units}", run = run.id, units = among("unit_id", &units));
    let notes = notes(applied)?;
    as_keeper(|| {
        let apply = audit(run, applied, reverts)?;
        let outcomes = sql!(
            include_str!("outcome.sql"),
            apply,
            changes,
            concerned,
            reverts,
            setbacks = applied.setbacks,
            picked = Spool::of_ids(pick.units.iter().copied())?,
            notes
        )
        .join_spools()?;
        sql!(
            "SELECT {run}::int8 AS run_id, unit AS unit_id, id AS change_id, {apply}::int8 AS apply_id,
                    fate = 'written' AS written, is_rewritten = 1 AS rewritten, {reverts} AS reverts, more::int AS more
             FROM {changes} WHERE fate IN ('written', 'already done', 'settled')",
            run = run.id,
            apply,
            reverts,
            changes
        )
        .insert_into(own_relation("applied_change")?)?;
        Ok(Recorded { apply, outcomes, refusals: Vec::new() })
    })
}

/// `id, more, unit, op, fate, is_rewritten` of the changes of these units. Those that were taken come in stretches, and the
/// others one by one, since each may have a reason of its own.
fn fates(stored: &StoredGraph, applied: &Applied, units: &[i64]) -> Result<Spool> {
    let Applied { choice, written, .. } = *applied;
    let ids = |rows: &Spool| rows.collect::<_, HashSet<_>>(|row| Ok(row.id()));
    let (rewritten, rewritten_earlier) = (ids(applied.rewritten)?, ids(&stored.rewritten)?);
    let changes =
        Spool::of(columns!(id: INT8, more: INT8, unit: INT8, op: TEXT, fate: TEXT, is_rewritten: INT8))?;
    let mut joiner = Joiner::new(|id, more, (unit, op, fate, is_rewritten): (i64, Op, &str, bool)| {
        let [id, more, unit, is_rewritten] = [id, more, unit, is_rewritten.into()].map(Value::Int);
        changes.push(&[id, more, unit, Value::Text(op.word()), Value::Text(fate), is_rewritten])
    });
    let mut add = |node: &Node, fate| {
        let is_rewritten =
            rewritten.contains(&node.id) || (fate == "already done" && rewritten_earlier.contains(&node.id));
        joiner.add(node.id, (node.unit, node.op, fate, is_rewritten))?;
        if matches!(fate, "blocked" | "left out") { joiner.close() } else { Ok(()) }
    };
    let is_stored = |node: &&Node| stored.graph.place(node.id).is_some();
    written.nodes.iter().take_while(|node| !is_stored(node)).try_for_each(|node| add(node, "written"))?;
    for (place, node) in stored.graph.nodes.iter().enumerate() {
        match (choice.written[place], choice.blocked[place]) {
            _ if let Some(place) = written.place(node.id) => add(written.node(place), "written")?,
            _ if units.binary_search(&node.unit).is_err() => {}
            (true, _) => add(node, "already done")?,
            (false, true) => add(node, "blocked")?,
            (false, false) => add(node, "left out")?,
        }
    }
    for (node, is_taken) in applied.choices {
        add(node, if *is_taken { "settled" } else { "left out" })?;
    }
    joiner.close()?;
    Ok(changes)
}

/// `unit, note`: what a unit did to production rows, or which other unit held it back.
fn notes(applied: &Applied) -> Result<Spool> {
    let notes = Spool::of(columns!(unit: INT8, note: TEXT))?;
    let cascaded = applied
        .written
        .nodes
        .iter()
        .filter(|node| node.is_cascaded())
        .map(|node| (node.unit, node.table, node.op));
    for ((unit, table, op), count) in cascaded.counts() {
        let done = if op == Op::Delete { "deleted" } else { "restored" };
        let rows = if count == 1 { "row" } else { "rows" };
        let note = format!("{done} {count} {rows} of {}", applied.catalog.tables[table as usize].shown());
        notes.push(&[Value::Int(unit), Value::Text(&note)])?;
    }
    if let Some(left) = applied.undoes.and_then(|undone| undone.side_writes.left_by_undo()) {
        let mut units = applied.written.nodes.iter().map(|node| node.unit).unique();
        units.try_for_each(|unit| notes.push(&[Value::Int(unit), Value::Text(&left)]))?;
    }
    // The caller withholds units for its own reasons, and the check adds those that are stale.
    let withheld: HashSet<_> = applied.pick.withheld.iter().collect();
    let state = |cause| if withheld.contains(cause) { "left out" } else { "stale" };
    let held_back = applied.choice.held_back.iter().map(|(unit, cause)| (unit, cause, state(cause)));
    let skipped = applied.choice.skipped.iter().map(|(unit, cause)| (unit, cause, "blocked"));
    for (unit, cause, state) in held_back.chain(skipped).filter(|(unit, cause, _)| unit != cause) {
        notes.push(&[
            Value::Int(*unit),
            Value::Text(&format!("it requires unit {cause}, which is {state}")),
        ])?;
    }
    Ok(notes)
}

fn audit(run: &StoredRun, applied: &Applied, reverts: bool) -> Result<i64> {
    let (cascaded, own): (Vec<&Node>, Vec<_>) =
        applied.written.nodes.iter().partition(|node| node.is_cascaded());
    // A pool's changes are of several entities, and only their units tell which.
    let settled = applied.choices.iter().filter(|choice| choice.1).map(|choice| &choice.0).collect_vec();
    let units = Spool::of_ids(own.iter().chain(&settled).map(|node| node.unit).sorted_unstable().dedup())?;
    let entities = sql!(
        "ARRAY(SELECT DISTINCT entity COLLATE \"C\" FROM {units} JOIN syncunit.stored_unit ON unit_id = id ORDER BY 1)",
        units
    );
    let apply = sql!(
        "INSERT INTO syncunit.apply
         VALUES (nextval('syncunit.apply_id'), {run}, pg_get_userbyid({by}::oid), clock_timestamp(), {units}, {undoes},
                 {entities}, {owner}::oid, {on_blocked}, {on_stale}, {counts}, {cascaded}, {can_undo}, {reverts}, {side_writes},
                 {comment}, {approvals})
         RETURNING apply_id",
        run = run.id,
        by = applied.by,
        units = sql!("ARRAY(TABLE {picked})", picked = Spool::of_ids(applied.pick.units.iter().copied())?),
        undoes = applied.undoes.map(|undone| undone.id),
        entities,
        owner = run.owner,
        on_blocked = applied.pick.on_blocked,
        on_stale = applied.pick.on_stale,
        counts = Sql::list(Op::ALL.iter().map(|&op| own.iter().filter(|node| node.op == op).count())),
        cascaded = cascaded.len(),
        side_writes = Sql::json(applied.side_writes),
        comment = applied.comment.map(Sql::text),
        approvals = if reverts { sql!("'[]'") } else { super::approvals::for_the_audit(run.id, applied.by, &units) },
        can_undo = applied.keep_undo && !(applied.written.nodes.is_empty() && settled.is_empty()),
        reverts
    );
    Ok(apply.first_int()?.unwrap_or_default())
}
