//! Says why an apply refuses its choice.

use itertools::Itertools;

use super::load::StoredRun;
use super::stored_graph::StoredGraph;
use crate::error::{Code, Error, Result};
use crate::model::{Cause, Choice, Edge};
use crate::session::{Spool, as_keeper};
use crate::sql::Sql;
use crate::words::Kind;

/// The error for a choice that holds blocked changes. `fresh` has the blocking edges that have appeared since the
/// compare.
pub fn blocked_error(
    run: &StoredRun,
    stored: &StoredGraph,
    choice: &Choice,
    fresh: &Spool,
    is_undo: bool,
) -> Result<Error> {
    let graph = &stored.graph;
    let mut node = choice.blocked.iter().position(|&blocked| blocked).unwrap_or_default() as u32;
    let causes = graph.dependents(graph.blocks());
    let mut picked = node;
    while let Some(puller) = choice.pulled_by[picked as usize] {
        picked = puller;
    }
    while let Some(cause) = causes[node as usize].filter(|&cause| cause != node) {
        node = cause;
    }
    let (unit, cause) = (graph.node(picked).unit, graph.node(node));
    let is_unknown = |edge: &&Edge| edge.cause == Cause::Unknown && edge.kind == Kind::Blocks;
    let mut own_blocks = graph.edges.iter().filter(|edge| edge.from == node && edge.kind == Kind::Blocks);
    if own_blocks.clone().next().is_some() && own_blocks.clone().all(|edge| is_unknown(&edge)) {
        let held = graph.edges.iter().filter(is_unknown).filter(|edge| choice.blocked[edge.from as usize]);
        return Ok(unpicked_error(
            unit,
            &held.map(|edge| graph.node(edge.from).unit).sorted().dedup().collect_vec(),
        ));
    }
    let reason = sql!(
        "SELECT reason FROM {fresh} WHERE id = {id}
         UNION ALL (SELECT reason FROM syncunit.stored_dependency WHERE (run_id, unit_id, change_id, kind) = ({run}, {unit}, {id}, 'blocks')
                    ORDER BY local_edit, production, constraint_name COLLATE \"C\", reason COLLATE \"C\")",
        unit = cause.unit,
        fresh,
        id = cause.id,
        run = run.id
    );
    let reason = as_keeper(|| reason.first_text())?.unwrap_or_default();
    let subject =
        if cause.unit == unit { "It".to_owned() } else { format!("It requires unit {}, which", cause.unit) };
    let (done, see) = match is_undo {
        true => (
            "undone",
            "undo the later applies first. If a column was added since, give it a default".to_owned(),
        ),
        false if own_blocks.all(|edge| edge.cause == Cause::LocalEdit) => (
            "applied",
            format!(
                "say whose values stand with syncunit_settle('{{{}}}', 'here') or 'there', or pass on_stale => 'overwrite' for the source's",
                cause.unit
            ),
        ),
        false => ("applied", format!("see syncunit_plan('{{{unit}}}')")),
    };
    Ok(Error::new(Code::IntegrityConstraintViolation, format!("unit {unit} is blocked"))
        .detail(format!("{subject} cannot be {done} because {reason}."))
        .hint(format!("Leave it out with on_blocked => 'skip', or {see}.")))
}

fn unpicked_error(unit: i64, unknown: &[i64]) -> Error {
    const MAX_NAMED: usize = 100;
    let more =
        if unknown.len() > MAX_NAMED { ", and those that syncunit_plan then shows as blocked" } else { "" };
    Error::new(Code::IntegrityConstraintViolation, format!("unit {unit} is blocked"))
        .detail(format!(
            "It requires unit {}, whose rows have differed since before any base, and so may be this side's own work.",
            unknown[0]
        ))
        .hint(format!(
            "Review the units {{{}}} and pick them too{more}, or say who made the differences with syncunit_set_base.",
            unknown.iter().take(MAX_NAMED).join(",")
        ))
}

/// Blocks what is left of these units for good.
pub fn block_units(run: i64, units: &[i64], reason: &str) -> Result<()> {
    let block = sql!(
        "WITH units AS (UPDATE syncunit.stored_unit SET (status, reason, plain_reason, reason_tables, remarks) = ('blocked', {reason}, NULL, NULL, NULL)
                        WHERE unit_id = ANY ({units})),
              changes AS (UPDATE syncunit.stored_change SET (status, reason) = ('blocked', {reason}) WHERE {theirs})
         INSERT INTO syncunit.stored_dependency (run_id, change_id, kind, reason, unit_id, table_name, production, local_edit, cause)
         SELECT run_id, change_id, 'blocks', {reason}, unit_id, table_name, false, false, 'unfounded' FROM syncunit.each_change WHERE {theirs}",
        theirs = sql!("run_id = {run} AND unit_id = ANY ({units})", run, units = Sql::ints(units.iter().copied())),
        units = Sql::ints(units.iter().copied()),
        reason = Sql::text(reason)
    );
    as_keeper(|| block.run())
}
