//! Which way an apply moves the bases, and for which changes beside those that it writes.

use std::collections::HashSet;

use itertools::Itertools;

use super::opened::OpenRun;
use super::purpose::Purpose;
use crate::base::Force;
use crate::error::Result;
use crate::flow::base::moves;
use crate::flow::base::moves::PlannedMoves;
use crate::flow::premise::{Inspection, Premise};
use crate::model::{ChangeSet, Choice, Graph, Node, Pending, Pick};
use crate::session;
use crate::session::Spool;
use crate::sql::Sql;
use crate::store::StoredGraph;
use crate::words::OnStale;

pub struct Course {
    /// The changes of the picked units that write nothing, and record a choice.
    pub choices: StoredGraph,
    /// Whether the run's changes are taken back.
    pub reverts: bool,
    /// For an undo: the `id` of the changes that an earlier undo has taken back already.
    pub undone: Option<Spool>,
}

pub struct BaseMoves {
    pub moves: PlannedMoves,
    /// The course's choices, each with whether it is recorded now.
    pub choices: Vec<(Node, bool)>,
    /// The rows of those that are.
    pub settled: ChangeSet,
    /// From `Moves::prepare`.
    astray: Spool,
}

impl Course {
    pub fn unit_of(&self, graph: &Graph, change: i64) -> i64 {
        let unit_in = |graph: &Graph| graph.place(change).map(|place| graph.node(place).unit);
        unit_in(graph).or_else(|| unit_in(&self.choices.graph)).unwrap_or_default()
    }

    /// `wanted` has the rows of the chosen changes. It runs in a pinned snapshot.
    pub fn moves(
        &self,
        OpenRun { run, tables, .. }: &OpenRun,
        (stored, choice): (&StoredGraph, &Choice),
        wanted: &ChangeSet,
        pick: &Pick,
        purpose: Purpose,
    ) -> Result<BaseMoves> {
        let left_out = choice.held_back.iter().chain(&choice.skipped).map(|unit| &unit.0);
        let left_out: HashSet<_> = left_out.chain(&pick.withheld).collect();
        let is_taken =
            |node: &Node| !left_out.contains(&node.unit) && !pick.except_changes.contains(&node.id);
        let taken = self.choices.graph.nodes.iter().map(is_taken).collect_vec();
        let (settled, mut moves) = (run.changes(tables, &self.choices, &taken)?, PlannedMoves::default());
        if purpose != Purpose::Plan && run.tables.iter().any(|table| table.base.is_some()) {
            // An undo writes other rows than the run has stored.
            let of_run = matches!(purpose, Purpose::Undo(_)).then(|| {
                let all = run.graph(Some(&pick.units))?;
                let is_chosen = |node: &Node| {
                    stored.graph.place(node.id).is_some_and(|place| choice.written[place as usize])
                };
                let changes = run.changes(tables, &all, &all.graph.nodes.iter().map(is_chosen).collect_vec());
                changes.map(|changes| (all.graph, changes))
            });
            let of_run = of_run.transpose()?;
            let written =
                of_run.as_ref().map_or((&stored.graph, wanted), |(graph, changes)| (graph, changes));
            moves = PlannedMoves::of(run, &[written, (&self.choices.graph, &settled)], self.reverts)?;
        }
        let is_forced = pick.on_stale == OnStale::Overwrite;
        let astray = moves.prepare(if is_forced { Force::Yes } else { Force::No })?;
        Ok(BaseMoves {
            moves,
            choices: self.choices.graph.nodes.iter().copied().zip(taken).collect(),
            settled,
            astray,
        })
    }
}

impl Premise for Course {
    /// A change that was undone and is there again has been written by someone else, such as a later apply of the same
    /// values. Undoing it a second time would take that write back.
    fn add_stale(&self, found: &Inspection, stale: &Spool) -> Result<()> {
        let Some(undone) = self.undone.as_ref().filter(|undone| !undone.is_empty() && !found.overwrites)
        else {
            return Ok(());
        };
        found.pending.values().map(|table| &table.changes).filter(|changes| !changes.is_empty()).try_for_each(|changes| {
            let again = sql!(
                "SELECT id, {start} || {key} || ' has been written again', 0::int8 FROM {rows} s JOIN {undone} USING (id)",
                start = Sql::text(&format!("it was undone already, and {} ", changes.table().shown())),
                key = changes.treatments.shown_key("s"),
                rows = changes.rows(),
                undone
            );
            session::joining_spools(|| stale.extend(&again))
        })
    }
}

impl Premise for BaseMoves {
    /// A change is stale if its row's base has moved since the compare, unless the change is already done.
    fn add_stale(&self, found: &Inspection, stale: &Spool) -> Result<()> {
        let written = moves::stale(&self.astray, &Pending::changes_of(found.pending), true);
        let mut all = written.into_iter().chain(moves::stale(&self.astray, &self.settled, false));
        session::joining_spools(|| all.try_for_each(|found| stale.extend(&found)))
    }
}
