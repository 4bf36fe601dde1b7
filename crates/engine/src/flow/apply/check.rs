//! One look at the rows as they are now, after they were locked: steps 3 and 4 of `prepare.rs`.

use std::collections::BTreeMap;

use super::course::BaseMoves;
use super::purpose::Purpose;
use crate::apply::RowLocks;
use crate::error::Result;
use crate::flow::premise::{Inspection, Premise};
use crate::graph::{Checks, Edges};
use crate::model::{Catalog, ChangeSet, Graph, Node, Pending, Pick, Schedule};
use crate::session::{Spool, progress, side_by_side};
use crate::store::StoredGraph;
use crate::words::{OnBlocked, OnStale, Op, Phase, Word};
use crate::{apply, graph, plan};

/// What one round of `prepare` has chosen and locked.
pub struct Round<'a> {
    pub catalog: &'a Catalog,
    pub stored: &'a StoredGraph,
    pub wanted: &'a ChangeSet,
    /// The `id` of the changes that have an attachment to bring, even if their row needs no write.
    pub attached: Spool,
    pub premises: &'a [&'a dyn Premise],
    /// `None` if nothing is to be written.
    pub locks: Option<RowLocks>,
    pub pick: &'a Pick,
    pub purpose: Purpose,
}

/// What one look at the rows comes to.
pub enum CheckResult {
    /// Some checked rows are not locked, so the look proves nothing. It has the rows that a cascade has added.
    Unlocked(ChangeSet),
    /// The `id, reason` of the stale changes, and whether an overwrite would write them all.
    Stale(Spool, bool),
    Blocked(Edges, Graph),
    Ready(BTreeMap<usize, Pending>, Graph, Schedule, Box<BaseMoves>),
}

impl Round<'_> {
    /// Returns what is left to write of each table, and `id, reason, is_firm` of the stale changes.
    fn inspect(&self, base: &BaseMoves) -> Result<(BTreeMap<usize, Pending>, Spool)> {
        let Self { catalog, wanted, pick, .. } = *self;
        let (stale, is_undo) =
            (Spool::of(columns!(id: INT8, reason: TEXT, is_firm: INT8))?, self.purpose.undoes().is_some());
        progress::start(Phase::Check, None, Some(count(wanted, Op::ALL)));
        let pending = side_by_side(wanted, |(&index, changes)| {
            progress::turn_to(changes.table().oid());
            let locked = self.locks.as_ref().map_or(&[][..], |locks| locks.rows(index));
            let mut table = apply::inspect(
                changes,
                locked,
                pick.on_stale,
                is_undo,
                [&self.stored.rewritten, &self.attached],
                &stale,
            )?;
            table.changes = graph::as_they_will_stand(table.changes)?;
            Ok((index, table))
        });
        let pending = BTreeMap::from_iter(pending?);
        let found = Inspection {
            catalog,
            wanted,
            pending: &pending,
            overwrites: pick.on_stale == OnStale::Overwrite,
            is_undo,
        };
        self.premises.iter().try_for_each(|premise| premise.add_stale(&found, &stale))?;
        base.add_stale(&found, &stale)?;
        Ok((pending, stale))
    }

    /// It runs in a pinned snapshot that is newer than the locks.
    pub fn check(&self, base: BaseMoves) -> Result<CheckResult> {
        let (&Self { catalog, stored, pick, .. }, locks) = (self, self.locks.as_ref());
        let (mut pending, stale) = self.inspect(&base)?;
        if !stale.is_empty() {
            let firm = sql!("SELECT FROM {stale} WHERE is_firm = 1", stale).exists()?;
            return Ok(CheckResult::Stale(stale, !firm));
        }
        let mut cascaded = BTreeMap::new();
        if pick.on_blocked == OnBlocked::Cascade {
            cascaded = graph::rows_in_the_way(
                catalog,
                &pending,
                stored.graph.nodes.first().map_or(0, |node| node.id.min(0)),
            )?;
        }
        for table in pending.values().chain(cascaded.values()) {
            if !locks.map_or(Ok(true), |locks| locks.cover(table))? {
                return Ok(CheckResult::Unlocked(Pending::changes_of(&cascaded)));
            }
        }
        for (index, deletes) in cascaded {
            match pending.get_mut(&index) {
                Some(table) => table.add(&deletes)?,
                None => drop(pending.insert(index, deletes)),
            }
        }

        let changes = Pending::changes_of(&pending);
        progress::start(Phase::Graph, None, None);
        let (edges, mut graph) = Edges::with_graph(
            catalog,
            &changes,
            nodes_of(&changes, |id| unit_of(&stored.graph, id))?,
            Checks::Blocks,
        )?;
        let lost = edges.lost_targets()?;
        if !lost.is_empty() {
            return Ok(CheckResult::Stale(lost, false));
        }
        let schedule = plan::schedule(catalog, &changes, &graph, &vec![true; graph.nodes.len()])?;
        edges.block(&mut graph, &schedule.stuck)?;
        if graph.blocks().next().is_some() {
            return Ok(CheckResult::Blocked(edges, graph));
        }
        for (node, cause) in causes(&stored.graph, &graph).into_iter().enumerate() {
            graph.nodes[node].unit = graph.node(cause).unit;
        }
        Ok(CheckResult::Ready(pending, graph, schedule, Box::new(base)))
    }
}

pub fn count(all: &ChangeSet, ops: &[Op]) -> i64 {
    all.values().flat_map(|changes| ops.iter().map(|&op| changes.count(op) as i64)).sum()
}

fn unit_of(graph: &Graph, change: i64) -> i64 {
    graph.place(change).map_or(0, |place| graph.node(place).unit)
}

pub fn nodes_of(changes: &ChangeSet, unit_of: impl Fn(i64) -> i64) -> Result<Vec<Node>> {
    let mut nodes = Vec::new();
    for (&table, changes) in changes {
        for (rows, ops) in [(&changes.new, &[Op::Insert, Op::Update][..]), (&changes.old, &[Op::Delete])] {
            rows.each(|row| {
                let (id, op) = row.read()?;
                nodes.extend(ops.contains(&op).then(|| Node {
                    id,
                    unit: unit_of(id),
                    table: table as u32,
                    op,
                }));
                Ok(())
            })?;
        }
    }
    nodes.sort_unstable_by_key(|node| node.id);
    Ok(nodes)
}

/// For each change of `fresh`: itself, or for a row that the cascade added, the change that it is in the way of.
pub fn causes(stored: &Graph, fresh: &Graph) -> Vec<u32> {
    let all = || 0..fresh.nodes.len() as u32;
    if fresh.nodes.first().is_none_or(|node| !node.is_cascaded()) {
        return all().collect();
    }
    let known = all().filter(|&node| stored.place(fresh.node(node).id).is_some());
    let origins = Graph::origins(Graph::reach(fresh.nodes.len(), fresh.requirements(), known));
    origins
        .into_iter()
        .map(|origin| origin.expect("a row is cascaded only for a change that requires it"))
        .collect()
}
