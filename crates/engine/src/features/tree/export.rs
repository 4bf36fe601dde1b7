//! Makes a neighbour's next parcel.

use itertools::Itertools;

use super::contested::Contested;
use super::large::Packed;
use super::model::{Load, Neighbour, Parcel, ParcelTable, Repair, Routed};
use super::route::wire;
use super::station::{Care, Station};
use super::store::links::LinkTraffic;
use super::store::{ledger, links, outgoing};
use super::{large, link_with, next_serial, require_courier};
use crate::error::{Error, Result};
use crate::flow::as_owner;
use crate::session;
use crate::session::{Snapshot, Spool};

/// The usual size of a parcel, in bytes of the rows' text before it is packed.
pub const USUAL_BYTES: i64 = 16 << 20;
pub const MAX_BYTES: i64 = 64 << 20;

pub fn export(node: &str, max_bytes: Option<i32>) -> Result<Vec<u8>> {
    let max_bytes = max_bytes.map_or(USUAL_BYTES, i64::from);
    if !(0..=MAX_BYTES).contains(&max_bytes) {
        return Err(Error::out_of_range(
            "max_bytes",
            max_bytes,
            format!("Use 1 to {MAX_BYTES}, or 0 for a bundle that only acknowledges."),
        ));
    }
    let ((tree, neighbour), caller) = (link_with(node)?, session::current_role());
    require_courier(&tree, &neighbour)?;
    let parcel = as_owner(tree.owner, || {
        let mut station = Station::open(tree, caller, Care::Exchange)?;
        let too_large = large::too_large(&station.tables, [neighbour.link_id])?;
        too_large.into_iter().for_each(|(_, problem)| session::warning(problem));
        station.parcel(neighbour.link_id, max_bytes)
    })?;
    parcel.into_bundle()
}

impl Station {
    /// Makes the next parcel for a link. If `max_bytes` leaves no room, the parcel only acknowledges.
    pub fn parcel(&mut self, link: i32, max_bytes: i64) -> Result<Parcel> {
        let (mut to, mut traffic) = (self.neighbour(link).clone(), LinkTraffic::default());
        to.state.marks.serial = next_serial(to.state.marks.serial)?;
        let has_load = max_bytes > 0 && !matches!(to.state.repair, Some(Repair::Ask { .. }));
        let (load, pieces) =
            has_load.then(|| self.load(&mut to, max_bytes, &mut traffic)).transpose()?.unzip();
        links::save_export(&to, &traffic)?;
        let lacks_nodes = !to.is_parent && to.state.nodes_seen != self.tree.nodes_digest();
        let parcel = Parcel {
            tree: self.tree.root().unwrap_or_default().to_owned(),
            from: self.tree.node.clone().unwrap_or_default(),
            to: to.node.clone(),
            marks: to.state.marks.clone(),
            nodes_seen: self.tree.nodes_seen,
            nodes: lacks_nodes.then(|| self.tree.nodes.clone()),
            repair: to.state.repair.clone(),
            load,
            pieces: pieces.unwrap_or_default(),
        };
        *self.neighbour_mut(link) = to;
        Ok(parcel)
    }

    /// The load of the next parcel, and the pieces of its large values.
    fn load(&self, to: &mut Neighbour, max_bytes: i64, traffic: &mut LinkTraffic) -> Result<(Load, Vec<u8>)> {
        let serial = to.state.marks.serial;
        let outgoing::Outgoing { entries, new, changes, more } =
            outgoing::select(to.link_id, serial, max_bytes)?;
        to.state.marks.unacknowledged.extend((new > 0).then_some(serial));
        to.state.left_there.take_if(|_| changes > 0);
        traffic.sent = changes;
        let ids = sql!("SELECT DISTINCT table_id FROM {entries}", entries).column_of_ints()?;
        let tables = self.tables.iter().filter(|routed| ids.contains(&routed.id().into())).collect_vec();
        let (contested, mut packed) = (Contested::load(self)?, Packed::default());
        let read = |routed: &&Routed| {
            let entries = sql!(
                "SELECT key, intent, number, keepers, digest, has_values,
                        CASE WHEN intent IN ('probe', 'doubt') THEN ARRAY[digest] WHEN intent = 'change' AND {is_behind} THEN digests
                             WHEN is_ruling THEN '{}'
                             WHEN intent = 'change' AND digests[1] = 0 THEN ARRAY[NULL::int8] END AS digests
                 FROM {entries} WHERE table_id = {id}",
                is_behind = to.state.is_behind,
                id = routed.id(),
                entries
            );
            let entries = wire::with_values(routed, &entries.to_spool()?)?;
            packed.add(routed, &entries).map(|()| entries)
        };
        let read: Vec<_> = Snapshot::pin(|| tables.iter().map(read).collect())?;
        let mut load = Load { more, tables: Vec::new(), large: packed.values };
        for (routed, mut entries) in tables.into_iter().zip(read) {
            let text = |column: &str| sql!("e.{name}", name = routed.text_name(column));
            if let Some(behind) =
                contested.behind(routed, &entries, sql!("{link}", link = to.link_id), text)?
            {
                outgoing::suspend(to.link_id, routed.id(), &behind)?;
                entries = sql!(
                    "SELECT * FROM {entries} e WHERE NOT EXISTS (SELECT FROM {behind} b WHERE b.key = e.key)",
                    entries,
                    behind
                )
                .join_spools()?;
            }
            let table = pack(routed, to.link_id, &entries, &mut load.more)?;
            load.tables.push(table);
        }
        Ok((load, packed.pieces))
    }
}

/// Packs one table's entries. The application may have written since the ledger was brought up to date.
///
/// A row that has gone since then waits for the next parcel, which has its child rows too. A row that has changed goes
/// now, so that a busy row is not put off for ever, and goes again later.
fn pack(routed: &Routed, link: i32, entries: &Spool, more: &mut bool) -> Result<ParcelTable> {
    let those = |condition: &'static str| {
        sql!("SELECT * FROM {entries} WHERE {condition}", entries, condition).to_spool()
    };
    let (gone, changed) =
        (those("has_values AND actual IS NULL")?, those("has_values AND actual <> digest")?);
    outgoing::postpone(link, routed.id(), &gone)?;
    ledger::unsettle(routed.id(), &changed)?;
    *more |= !gone.is_empty();
    wire::pack(
        routed,
        &if gone.is_empty() { entries.clone() } else { those("NOT has_values OR actual IS NOT NULL")? },
    )
}
