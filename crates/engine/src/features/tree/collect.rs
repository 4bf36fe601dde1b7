//! Brings the ledger up to date with the tables, and queues each difference for the neighbours that it concerns.

use std::collections::HashMap;

use super::model::{Agreed, LARGE_BYTES, Routed};
use super::route::{Arrival, RoutedSighting, Sorter, rows};
use super::station::{Scan, Station};
use super::store::ledger::{Amendments, LedgerEntry};
use super::store::outgoing::Outbox;
use super::store::{ledger, routes};
use crate::error::Result;
use crate::session::{Snapshot, Spool, Value};

/// What to look at beside the captured keys, by the table's id.
#[derive(Default)]
pub struct Extra {
    pub scans: HashMap<i32, Scan>,
    /// Further keys to look at, each as a spool with the column `key`.
    pub keys: HashMap<i32, Spool>,
    /// The neighbours' versions that have arrived, by their key. Each of those keys is among `keys`.
    pub arrivals: HashMap<i32, HashMap<String, Arrival>>,
}

struct LedgerLook {
    logged: Spool,
    keys: Spool,
    is_whole: bool,
    /// `None` if there was nothing to look at.
    rows: Option<Spool>,
}

impl Station {
    /// Brings the ledger up to date, and queues entries for the neighbours. It does nothing until this node is in the
    /// tree, since an address means nothing before that.
    pub fn collect(&self, extra: &Extra) -> Result<()> {
        if self.tree.this().is_none() {
            return Ok(());
        }
        // In one snapshot, so that a row is never seen to be gone before its child rows are.
        let looks: Vec<_> =
            Snapshot::pin(|| self.tables.iter().map(|routed| self.look(routed, extra)).collect())?;
        let (sorter, writes) = (Sorter::new(&self.tree, &self.neighbours), Outbox::new()?);
        let (mut deletes, mut moved) = (Vec::new(), HashMap::<i32, Spool>::new());
        for (routed, mut look) in self.tables.iter().zip(looks) {
            if let Some(parents) = routed.parent_id().and_then(|id| moved.get(&id)).filter(|_| !look.is_whole)
            {
                look.add_children(routed, parents)?;
            }
            let Some(rows) = &look.rows else { continue };
            let (id, amendments, gone) =
                (routed.id(), Amendments::new(routed.id())?, deletes.push_mut(Outbox::new()?));
            let is_reshaped = |known: &Agreed| match extra.scans.get(&id) {
                Some(Scan::Reshaped) => true,
                Some(Scan::LargeReshaped) => known.size > LARGE_BYTES,
                Some(Scan::Doubt) | None => false,
            };
            let others = Spool::of(columns!(key: TEXT))?;
            ledger::each(
                routed,
                &look.keys,
                rows,
                look.is_whole,
                |LedgerEntry { key, is_logged, before, now, above }| {
                    let mut known = before.clone();
                    if let (Some(known), Some(now), false) = (&mut known, &now, is_logged)
                        && is_reshaped(known)
                    {
                        (known.digest, known.cells) = (now.digest, now.cells.clone());
                    }
                    let is_main = routed.parent_id().is_none();
                    let now = now.map(|Agreed { digest, cells, size, address, .. }| RoutedSighting {
                        cells,
                        digest,
                        size,
                        address,
                        is_main,
                        above,
                    });
                    let arrival = extra.arrivals.get(&id).and_then(|arrivals| arrivals.get(&key));
                    let (after, due) = sorter.sort(&routed.route, known.as_ref(), now, arrival);
                    for due in due {
                        let stays = after.as_ref().is_some_and(|row| row.holders.contains(&due.link));
                        (if stays { &writes } else { &*gone }).add(id, &key, due)?;
                    }
                    if after
                        .as_ref()
                        .is_some_and(|row| before.as_ref().is_none_or(|old| old.holders != row.holders))
                    {
                        others.push(&[Value::Text(&key)])?;
                    }
                    if after == before { Ok(()) } else { amendments.set(&key, after.as_ref()) }
                },
            )?;
            amendments.save()?;
            routes::consume(&look.logged)?;
            moved.extend((routed.route.node_column.is_some() && !others.is_empty()).then_some((id, others)));
        }
        // The entries are queued in an order in which they can be written, so that few have to wait if they take
        // several parcels.
        [writes].into_iter().chain(deletes.into_iter().rev()).try_for_each(Outbox::save)
    }

    fn look(&self, routed: &Routed, extra: &Extra) -> Result<LedgerLook> {
        let logged = routes::logged(self.taps[&routed.id()])?;
        let more = extra.keys.get(&routed.id()).unwrap_or(&logged);
        let keys = sql!("SELECT key FROM {logged} UNION SELECT key FROM {more}", logged, more);
        let is_whole = extra.scans.contains_key(&routed.id())
            || (!logged.is_empty() && sql!("SELECT FROM {logged} WHERE key IS NULL", logged).exists()?);
        let keys = sql!("SELECT key FROM ({keys}) k WHERE key IS NOT NULL", keys).to_spool()?;
        let rows = (is_whole || !keys.is_empty()).then(|| rows::look(routed, (!is_whole).then_some(&keys)));
        Ok(LedgerLook { logged, is_whole, rows: rows.transpose()?, keys })
    }
}

impl LedgerLook {
    /// Adds the child rows of `parents`, since child rows go where their parent goes.
    fn add_children(&mut self, routed: &Routed, parents: &Spool) -> Result<()> {
        Snapshot::pin(|| {
            let (children, known) = (rows::children(routed, parents)?, &self.keys);
            let keys = sql!("SELECT key FROM {children} EXCEPT TABLE {known}", children, known).to_spool()?;
            if keys.is_empty() {
                return Ok(());
            }
            let more = rows::look(routed, Some(&keys))?;
            let Some(rows) = &self.rows else {
                self.rows = Some(more);
                return Ok(());
            };
            let new = sql!(
                "SELECT * FROM {more} m WHERE NOT EXISTS (SELECT FROM {rows} r WHERE r.key = m.key)",
                more,
                rows
            );
            rows.append(&new.join_spools()?)
        })
    }
}
