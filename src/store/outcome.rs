//! Records an apply, and says what became of each unit.

use super::load::{StoredGraph, StoredRun, among};
use crate::error::Result;
use crate::model::{Choice, Graph, Word};
use crate::pg::{Spool, Value, as_keeper};
use crate::sql::Sql;

pub struct Applied<'a> {
    pub by: u32,
    pub units: &'a [i64],
    pub choice: &'a Choice,
    /// The changes that were written. The rest of the choice was in place already.
    pub written: &'a Graph,
    /// The `id` of those that a trigger changed.
    pub rewritten: &'a Spool,
    /// `id, reason` of what blocks since the compare.
    pub fresh_blocks: &'a Spool,
}

pub fn record_apply(run: &StoredRun, stored: &StoredGraph, applied: &Applied) -> Result<Spool> {
    let choice = applied.choice;
    let mut units: Vec<_> = applied.units.to_vec();
    units.extend(
        stored
            .graph
            .nodes
            .iter()
            .zip(&choice.written)
            .filter(|(_, chosen)| **chosen)
            .map(|(node, _)| node.unit),
    );
    units.sort_unstable();
    units.dedup();

    let changes = Spool::of("id int8, unit int8, op text, fate text")?;
    for (place, node) in
        stored.graph.nodes.iter().enumerate().filter(|(_, node)| units.binary_search(&node.unit).is_ok())
    {
        let fate = match (choice.written[place], choice.blocked[place]) {
            (true, _) if applied.written.place(node.id).is_some() => "written",
            (true, _) => "in place",
            (false, true) => "blocked",
            (false, false) => "left out",
        };
        changes.push(&[
            Value::Int(node.id),
            Value::Int(node.unit),
            Value::Text(node.op.word()),
            Value::Text(fate),
        ])?;
    }
    let concerned = sql!("run_id = {run} AND {units}", run = run.id, units = among("unit_id", &units));
    as_keeper(|| {
        let apply = sql!(
            "INSERT INTO syncunit.apply
             VALUES (nextval('syncunit.apply_id'), {run}, pg_get_userbyid({by}::oid), statement_timestamp(), {units})
             RETURNING apply_id",
            run = run.id,
            by = applied.by,
            units = Sql::ints(applied.units.iter().copied())
        )
        .first_int()?;
        let outcomes =
            sql!(include_str!("outcome.sql"), apply, changes, concerned, fresh = applied.fresh_blocks)
                .join_spools()?;
        sql!(
            "INSERT INTO syncunit.applied_change
             SELECT {run}, unit, id, {apply}, r.id IS NOT NULL FROM {changes} LEFT JOIN {rewritten} r USING (id)
             WHERE fate IN ('written', 'in place')",
            run = run.id,
            apply,
            changes,
            rewritten = applied.rewritten
        ).run()?;
        Ok(outcomes)
    })
}
