//! Shows stored changes as a plan.

use itertools::Itertools;

use super::load::StoredRun;
use super::stored_graph::{StoredGraph, among};
use crate::error::Result;
use crate::model::{ChangeSet, Changes, Choice, Graph, Node, Schedule};
use crate::session::{Spool, Value, as_keeper};
use crate::sql::Sql;

fn shown(choice: &Choice) -> impl Iterator<Item = usize> {
    (0..choice.written.len()).filter(|&node| choice.written[node] || choice.blocked[node])
}

/// A condition that the stored rows about these changes meet.
pub(super) fn concerning<'a>(run: &StoredRun, changes: impl Iterator<Item = &'a Node>) -> Sql {
    let units = changes.map(|node| node.unit).sorted_unstable().dedup().collect_vec();
    sql!("run_id = {run} AND {units}", run = run.id, units = among("unit_id", &units))
}

/// `attachments` has `id, name, action`.
pub fn plan(
    run: &StoredRun,
    stored: &StoredGraph,
    choice: &Choice,
    steps: &[Option<u32>],
    attachments: &Spool,
) -> Result<Spool> {
    let (graph, members) = (
        &stored.graph,
        Spool::of(columns!(id: INT8, pulled_by: INT8, pulling_unit: INT8, step: INT8, is_blocked: INT8))?,
    );
    for node in shown(choice) {
        let cause = choice.pulled_by[node].map(|cause| graph.node(cause));
        members.push(&[
            Value::Int(graph.nodes[node].id),
            cause.map(|c| c.id).into(),
            cause.map(|c| c.unit).into(),
            steps.get(node).copied().flatten().map(i64::from).into(),
            Value::Int(choice.blocked[node].into()),
        ])?;
    }
    let concerned = concerning(run, shown(choice).map(|node| &graph.nodes[node]));
    as_keeper(|| sql!(include_str!("plan.sql"), members, attachments, concerned).join_spools())
}

/// The plan with the steps of a `schedule` that also deletes production rows. `blocked` has
/// `id, reason` of what even that leaves blocked.
pub fn cascading_plan(
    plan: &Spool,
    blocked: &Spool,
    all: &ChangeSet,
    graph: &Graph,
    schedule: &Schedule,
) -> Result<Spool> {
    let steps = Spool::of(columns!(id: INT8, unit: INT8, step: INT8))?;
    for write in schedule.writes.iter().filter(|write| write.park.is_none()) {
        let node = graph.node(write.node);
        steps.push(&[Value::Int(node.id), Value::Int(node.unit), Value::Int(write.step.into())])?;
    }
    let mut parts = vec![sql!(
        "SELECT s.step, unit_id, change_id, table_name, op, key,
                CASE WHEN b.id IS NOT NULL THEN 'blocked' WHEN status = 'blocked' THEN 'warning' ELSE status END AS status,
                CASE WHEN b.id IS NOT NULL THEN coalesce(b.reason, why)
                     WHEN status = 'blocked' THEN 'the cascade clears its way' ELSE why END AS why
         FROM {plan} LEFT JOIN {steps} s ON s.id = change_id LEFT JOIN {blocked} b ON b.id = change_id",
        plan, steps, blocked)];
    parts.extend(all.values().filter(|changes| changes.table().config.is_production).map(|Changes { treatments, old, .. }| sql!(
        "SELECT step, unit, NULL::int8, {table}::oid::regclass, op, {key}, 'warning', 'a production row in the way of the cascade'
         FROM {old} s JOIN {steps} USING (id)",
        table = treatments.table.oid(), key = treatments.json_key_of("s"), old, steps
    )));
    sql!("{parts} ORDER BY step, change_id, key", parts = Sql::join(" UNION ALL ", parts)).join_spools()
}
