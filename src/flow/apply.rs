//! An apply: chooses, locks, checks everything again, writes and reads back.

use std::collections::BTreeMap;

use super::as_owner;
use super::review::{Opened, run_of};
use crate::apply::{self, Pending};
use crate::catalog::Depth;
use crate::error::{Error, Result};
use crate::graph::{self, Checks, Edges};
use crate::model::{ChangeSet, Choice, Graph, Kind, OnBlocked, Pick, Schedule};
use crate::pg::{self, Snapshot, Spool, lock};
use crate::store::{self, Applied, StoredGraph};
use crate::{catalog, plan};

pub fn apply(pick: &Pick) -> Result<Option<Spool>> {
    let Some(run) = run_of(pick)? else { return Ok(None) };
    catalog::require_member(run.owner, &format!("run {}", run.id))?;
    let caller = pg::current_role();
    as_owner(run.owner, || {
        // Before the constraints are read, so that none can be added behind our back.
        run.tables.iter().try_for_each(|table| lock::for_writing(table.oid))?;
        let opened = Opened::new(run, Depth::Constraints)?;
        let prepared = prepare(&opened, pick, true)?;
        let Prepared { stored, choice, fresh_blocks, pending, graph, schedule } = &prepared;
        apply::write(pending, graph, schedule)?;
        let rewritten = Spool::of_ids([])?;
        Snapshot::pin(|| {
            pending
                .values()
                .try_for_each(|table| apply::read_back(&opened.catalog, &table.changes, graph, &rewritten))
        })?;
        let applied = Applied {
            by: caller,
            units: &pick.units,
            choice,
            written: graph,
            rewritten: &rewritten,
            fresh_blocks,
        };
        let outcomes = store::record_apply(&opened.run, stored, &applied)?;
        pending.values().try_for_each(|table| apply::advance_sequences(&table.changes))?;
        Ok(Some(outcomes))
    })
}

/// What is to be written, checked against the rows as they are now.
pub(super) struct Prepared {
    stored: StoredGraph,
    choice: Choice,
    /// `id, reason` of what blocks since the compare.
    fresh_blocks: Spool,
    pending: BTreeMap<usize, Pending>,
    pub graph: Graph,
    pub schedule: Schedule,
}

impl Prepared {
    pub fn changes(&self) -> ChangeSet {
        changes_of(&self.pending)
    }
}

fn changes_of(pending: &BTreeMap<usize, Pending>) -> ChangeSet {
    pending.iter().map(|(&table, pending)| (table, pending.changes.clone())).collect()
}

/// Chooses again for as long as the check finds changes that have become blocked.
pub(super) fn prepare(opened: &Opened, pick: &Pick, with_locks: bool) -> Result<Prepared> {
    let Opened { run, catalog, tables } = opened;
    let mut stored = run.graph(tables, Some(&pick.units))?;
    let fresh_blocks = Spool::of("id int8, reason text")?;
    loop {
        let choice = plan::choose(&stored.graph, &stored.blocked, pick);
        if pick.on_blocked == OnBlocked::Error && choice.blocked.contains(&true) {
            return Err(store::blocked_error(run, &stored, &choice, &fresh_blocks)?);
        }
        let wanted = run.changes(tables, &stored, &choice.written)?;
        let mut locked = BTreeMap::new();
        for (table, changes) in wanted.iter().filter(|_| with_locks) {
            let denied = |error: Error| {
                error.during(format!("could not lock rows of table {}", changes.table().shown()))
            };
            locked.insert(table, apply::lock_rows(catalog, changes).map_err(denied)?);
        }
        // The snapshot is newer than the locks, so it holds every row that references a locked one.
        let (pending, edges, schedule) = Snapshot::pin(|| {
            let (mut pending, mut nodes) = (BTreeMap::new(), Vec::new());
            for (index, changes) in &wanted {
                let mut table = apply::inspect(changes, locked.get(index), &stored.rewritten, &stored.graph)?;
                table.changes = graph::as_they_will_stand(table.changes)?;
                nodes.extend(
                    table
                        .ids
                        .drain(..)
                        .filter_map(|id| stored.graph.place(id))
                        .map(|place| *stored.graph.node(place)),
                );
                pending.insert(*index, table);
            }
            nodes.sort_unstable_by_key(|node| node.id);
            let changes = changes_of(&pending);
            let mut edges = Edges::build(catalog, &changes, nodes, Checks::Blocks)?;
            let schedule =
                plan::schedule(catalog, &changes, &edges.graph, &vec![true; edges.graph.nodes.len()])?;
            edges.block(&schedule.stuck)?;
            Ok((pending, edges, schedule))
        })?;
        if edges.graph.edges.iter().all(|edge| edge.kind != Kind::Blocks) {
            return Ok(Prepared { stored, choice, fresh_blocks, pending, graph: edges.graph, schedule });
        }
        if let Some((change, reason)) = edges.lost_target()? {
            return Err(apply::stale_error(
                &stored.graph,
                change,
                &format!("a row that it needs has gone: {reason}"),
            ));
        }
        fresh_blocks
            .extend(&sql!("SELECT id, reason FROM {edges} WHERE kind = 'blocks'", edges = edges.rows))?;
        for edge in edges.graph.edges.iter().filter(|edge| edge.kind == Kind::Blocks) {
            stored.graph.add_edge(edges.graph.node(edge.from).id, None, Kind::Blocks, 0, 0);
        }
        let blocks = stored.graph.edges.iter().filter(|edge| edge.kind == Kind::Blocks).map(|edge| edge.from);
        let spread = stored.graph.dependents(blocks);
        stored.blocked.iter_mut().zip(spread).for_each(|(blocked, cause)| *blocked |= cause.is_some());
    }
}
