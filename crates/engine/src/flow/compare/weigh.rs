//! Works out what a run's changes require, what blocks them, and what is to be said of them.

use crate::error::Result;
use crate::flow::base::Edits;
use crate::graph::{Checks, Edges, Units};
use crate::model::{Catalog, ChangeSet};
use crate::session::Spool;
use crate::{graph, plan};

pub struct Weighed {
    pub edges: Edges,
    pub requirements: Spool,
    pub remarks: Spool,
    /// The `id` of the changes that give up their unique value ahead of time.
    pub parked: Spool,
}

/// Builds the edges, blocks and remarks of a run's changes. It runs in a pinned snapshot.
///
/// `unfounded` has `id, reason` of the changes that cannot be trusted, and `left_behind` has the same for the changes
/// that have more at the source. `applied` has the `id` of the changes that are in their tables already.
pub fn weigh(
    catalog: &Catalog,
    edits: &Edits,
    units: &Units,
    [unfounded, left_behind]: [&Spool; 2],
    applied: &Spool,
) -> Result<Weighed> {
    let changes: ChangeSet = edits
        .written
        .iter()
        .map(|(&index, changes)| Ok((index, changes.without(applied)?)))
        .collect::<Result<_>>()?;
    let (members, parked) = (&units.members, Spool::of_ids([])?);
    let edges = Edges::build(catalog, &changes, || Ok(members.clone()), Checks::Warnings)?;
    edges.refuse(unfounded)?;
    edges.note_left_behind(left_behind, &edits.outcomes.unwritten)?;
    edges.check_rows(catalog, &changes, Some(unfounded))?;
    edges.guard_edits(&edits.outcomes.reasons)?;
    edges.await_contested(catalog, &changes, &edits.contested()?)?;
    let mut blocked = edges.blocked()?;
    if let Some(mut graph) = edges.tangled(members, &blocked)? {
        let schedule = plan::schedule(catalog, &changes, &graph, &vec![true; graph.nodes.len()])?;
        schedule
            .parks
            .iter()
            .try_for_each(|park| parked.extend(&sql!("SELECT id FROM {rows}", rows = park.rows)))?;
        edges.block(&mut graph, &schedule.stuck)?;
        blocked = edges.blocked()?;
    }
    let requirements = edges.requirements(members)?;
    let written = units.without(&edits.outcomes.unwritten)?;
    let remarks = graph::remarks(catalog, &changes, &written, &edges, &requirements, &blocked)?;
    Ok(Weighed { edges, requirements, remarks, parked })
}
