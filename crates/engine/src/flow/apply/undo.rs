//! An undo: an apply of the inverse changes, in the same units.

use itertools::Itertools;

use super::check::nodes_of;
use super::course::Course;
use super::opened::OpenRun;
use super::prepare::prepare;
use super::purpose::Purpose;
use super::{Manner, approval, finish};
use crate::apply::after_equal_rows;
use crate::error::{Code, Error, Result};
use crate::flow::{as_owner, hooks};
use crate::graph::{Checks, Edges};
use crate::model::{ChangeSet, Changes, Pick};
use crate::session::{Snapshot, Spool};
use crate::store::{StoredApply, StoredGraph};
use crate::words::{Kind, OnBlocked, OnStale};
use crate::{catalog, session};

/// `None` if the apply wrote nothing.
pub fn undo(apply: i64, on_blocked: OnBlocked, on_stale: OnStale) -> Result<Option<Spool>> {
    let apply = StoredApply::load(apply)?;
    catalog::require_member(apply.owner, &format!("apply {}", apply.id))?;
    let Some(run) = apply.run()? else { return Ok(None) };
    let manner = Manner { undoes: Some(&apply), ..Manner::by_hand() };
    as_owner(apply.owner, || {
        let mut pick = Pick::new(Vec::new(), on_blocked, on_stale);
        let opened =
            OpenRun::locked(run, &pick, &apply.tables().collect_vec()).map_err(|error| {
                match error.is(Code::ObjectNotInPrerequisiteState) {
                    true => error.during(format!("apply {} cannot be undone", apply.id)).hint(
                        "Its earlier rows are still in syncunit_before, and for deletes in syncunit_delta. Those of a cascade are in syncunit.applied_row, which the extension's owner can read.",
                    ),
                    false => error,
                }
            })?;
        let (units, undone) = (apply.units()?, apply.undone()?);
        let mut all = apply.changes(&opened.run, &opened.catalog, &opened.tables, &units)?;
        let histories = all
            .extract_if(.., |_, changes| changes.table().is_history())
            .filter(|(_, changes)| !changes.is_empty());
        for (_, changes) in histories.collect_vec() {
            let stays = Error::unsupported(format!(
                "the rows of history {} cannot be taken back",
                changes.table().shown()
            ))
            .detail("It would lack them with no gap to say so.")
            .hint("Correct the rows at the source, and sync again.");
            if all.values().all(Changes::is_empty) {
                return Err(stays);
            }
            session::warning(Error::warning(&stays.message));
        }
        session::side_by_side(all.values_mut(), |changes| {
            *changes = changes.with_rows(changes.inverse())?;
            if changes.table().config.is_production
                && changes.treatments.is_keyless()
                && !changes.new.is_empty()
            {
                *changes = Snapshot::pin(|| after_equal_rows(changes, &undone))?;
            }
            Ok(())
        })?;
        let nodes = nodes_of(&all, |change| units[&change])?;
        let course =
            Course { choices: apply.choices(&opened.run)?, reverts: !apply.reverts, undone: Some(undone) };
        pick.units =
            nodes.iter().chain(&course.choices.graph.nodes).map(|node| node.unit).sorted().dedup().collect();
        // Only what requires what. Whether anything blocks is for the rows as they are to say.
        let mut graph = Snapshot::pin(|| Edges::with_graph(&opened.catalog, &all, nodes, Checks::None))?.1;
        graph.edges.retain(|edge| edge.kind == Kind::Requires);

        let stored = StoredGraph::of(graph, apply.rewritten_by_undo()?);
        let shipment = hooks::attachments().for_undo(apply.id)?;
        let prepared =
            prepare(&opened, stored, &pick, Purpose::Undo(apply.id), shipment, &course, |stored, chosen| {
                only(&all, stored, chosen)
            })?;
        // One person may take a release back, but the undo of an undo releases it again.
        match course.reverts {
            true => approval::refuse_options(&opened, &prepared, &pick).map(drop)?,
            false => approval::require(&opened, &prepared, &pick, manner.caller)?,
        }
        let recorded = finish(&opened, &prepared, &pick, manner, Vec::new())?;
        if let Some(left) = apply.side_writes.left_by_undo().filter(|_| !prepared.graph.nodes.is_empty()) {
            let hint = "Check those tables. syncunit.apply has the same in side_writes.";
            session::warning(Error::warning(left).hint(hint));
        }
        Ok(Some(recorded.outcomes))
    })
}

fn only(all: &ChangeSet, stored: &StoredGraph, chosen: &[bool]) -> Result<ChangeSet> {
    let ids = stored.graph.picked(chosen).map(|node| (node.table as usize, node.id)).into_group_map();
    session::side_by_side(ids, |(table, ids)| {
        Ok((table, all[&table].with_rows(all[&table].among(&Spool::of_ids(ids)?))?))
    })
    .map(ChangeSet::from_iter)
}
