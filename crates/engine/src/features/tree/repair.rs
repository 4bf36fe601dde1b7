//! A repair: two neighbours compare sums of the rows that they share, and then the digests of those that may differ.
//!
//! For each table one of them is believed. It sends *probes* and the other *doubts*, and a probe that differs draws a
//! doubt. A doubt that differs draws the row, which then travels like any change.

use super::collect::Extra;
use super::model::{Due, Marks, Neighbour, Repair, Routed};
use super::route::Buckets;
use super::station::{Care, Scan, Station};
use super::store::outgoing::Outbox;
use super::store::{ledger, links, outgoing};
use super::{link_with, next_serial};
use crate::error::{Error, Result};
use crate::flow::{as_owner, bundles};
use crate::words::{Direction, Intent};
use crate::{catalog, session};

/// Starts a repair with a neighbour, and says whether a foreign server reaches it. A repair that is under way just goes
/// on.
pub fn start_repair(node: &str) -> Result<bool> {
    let ((tree, mut with), caller) = (link_with(node)?, session::current_role());
    catalog::require_member(tree.owner, "the tree")?;
    as_owner(tree.owner, || {
        let station = Station::open(tree, caller, Care::Exchange)?;
        with = station.neighbour(with.link_id).clone();
        if with.state.repair.is_some() {
            return Ok(());
        }
        station.scan_all()?;
        let epoch = next_serial(with.state.marks.serial.max(with.state.marks.epoch))?;
        let sums = |routed: &Routed| {
            let mut rows = 0;
            ledger::each_shared(routed.id(), with.link_id, |_, _| {
                rows += 1;
                Ok(())
            })?;
            Ok((routed.table().relation.name.clone(), sums(routed, &with, Buckets::for_rows(epoch, rows))?))
        };
        let sums = station.tables.iter().map(sums).collect::<Result<_>>()?;
        with.state.repair = Some(Repair::Ask { epoch, sums });
        links::save_state(&with)
    })?;
    if with.server.is_none() {
        let message = format!("the repair goes on with the next bundles to and from node \"{}\"", with.node);
        session::notice(Error::notice(message));
    }
    Ok(with.server.is_some())
}

fn sums(routed: &Routed, with: &Neighbour, buckets: Buckets) -> Result<Vec<u32>> {
    let mut sums = vec![0; buckets.count];
    ledger::each_shared(routed.id(), with.link_id, |key, digest| {
        buckets.add(&mut sums, key, digest);
        Ok(())
    })?;
    Ok(sums)
}

/// Whether this node's rows are believed in a repair. If only one end was restored and rows can go up, the other end is
/// believed. Otherwise it depends on where the rows come from.
fn is_believed(routed: &Routed, with: &Neighbour, [we_lost, they_lost]: [bool; 2]) -> bool {
    match routed.route.direction {
        Direction::Up | Direction::Both if we_lost != they_lost => they_lost,
        Direction::Up => with.is_parent,
        Direction::Down | Direction::Both => !with.is_parent,
    }
}

impl Station {
    /// Reads all routed tables, to find the writes that bypassed the triggers.
    fn scan_all(&self) -> Result<()> {
        let scans = self.tables.iter().map(|routed| (routed.id(), Scan::Doubt)).collect();
        self.collect(&Extra { scans, ..Extra::default() })
    }

    /// Takes up the neighbour's question, or its answer to ours. The link then counts its parcels anew.
    pub fn join_repair(&self, with: &mut Neighbour, theirs: &Marks, repair: &Repair) -> Result<()> {
        let (epoch, lost, differing) = match repair {
            Repair::Answer { asker_lost, answerer_lost, differing, .. } => {
                with.state.repair = None;
                (theirs.epoch, [*asker_lost, *answerer_lost], differing.clone())
            }
            Repair::Ask { epoch, sums: all } => {
                self.scan_all()?;
                let mut differing = Vec::new();
                for (table, theirs) in all {
                    let ours = sums(self.routed(with, table)?, with, buckets(*epoch, theirs.len())?)?;
                    differing.push((table.clone(), ours.iter().zip(theirs).map(|(a, b)| a != b).collect()));
                }
                let ours = &with.state.marks;
                let lost = [with.state.is_behind || ours.is_behind(theirs), theirs.is_behind(ours)];
                let [answerer_lost, asker_lost] = lost;
                let (received, told) = (ours.received, differing.clone());
                with.state.repair =
                    Some(Repair::Answer { received, asker_lost, answerer_lost, differing: told });
                (*epoch, lost, differing)
            }
        };
        with.state.marks.restart(epoch);
        with.state.doubt = None;
        (with.state.is_behind, with.state.has_all) = (with.state.is_behind || lost[0], false);
        outgoing::restart(with.link_id)?;
        let queue = Outbox::new()?;
        for (table, differs) in differing.iter().filter(|(_, differs)| differs.contains(&true)) {
            let (routed, buckets) = (self.routed(with, table)?, buckets(epoch, differs.len())?);
            let intent = if is_believed(routed, with, lost) { Intent::Probe } else { Intent::Doubt };
            ledger::each_shared(routed.id(), with.link_id, |key, old| match differs[buckets.of(key)] {
                true => queue.add(
                    routed.id(),
                    key,
                    Due { link: with.link_id, intent, old, cells: Vec::new(), is_ruling: false },
                ),
                false => Ok(()),
            })?;
        }
        queue.save()
    }
}

fn buckets(epoch: i64, count: usize) -> Result<Buckets> {
    Some(Buckets { epoch, count })
        .filter(|buckets| buckets.is_sound())
        .ok_or_else(|| bundles::malformed("Its repair has no buckets, or too many."))
}
