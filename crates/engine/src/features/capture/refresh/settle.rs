//! What a compare leaves for the next run.

use std::collections::HashMap;

use super::{Look, Refresh};
use crate::error::Result;
use crate::features::capture::model::Watch;
use crate::features::capture::record;
use crate::features::capture::record::reading::Drained;
use crate::features::capture::store::pending::Settled;
use crate::features::capture::store::{events, pending, watches};
use crate::model::{Changes, TablePair, Writes, key_text};
use crate::session;
use crate::session::Spool;
use crate::words::Method;

impl Refresh<'_> {
    /// Returns the marks of the changes whose rows were edited here.
    pub fn note(
        &self,
        look: &Look,
        pair: &TablePair,
        changes: &Changes,
        method: Method,
        times: Option<&Spool>,
    ) -> Result<Option<Spool>> {
        let (table, treatments) = (pair.table(), &pair.treatments);
        let entity = &self.catalog.entity_of(table).config;
        let marks = look.marks.as_ref().map(|marks| record::edits(changes, marks)).transpose()?;
        let Some(basis) = look.basis.clone().filter(|_| method != Method::Version) else {
            return Ok(marks);
        };
        let (mut differing, mut events) = (Writes::new()?, None);
        if let Some((_, all)) = &look.history {
            events = Some(all.clone());
        } else if basis.is_none() {
            entity
                .capture
                .iter()
                .for_each(|_| differing.miss("its capture was not in order at the last run"));
        } else if changes.old.len().max(changes.new.len()) > self.most_keys(pair.size().rows) {
            differing.miss("the last run found too many changes to keep their keys");
        } else if !changes.is_empty() {
            let keys = sql!(
                "SELECT {key}, at FROM {rows} s LEFT JOIN {times} USING (id) WHERE {deletes} OR op <> 'delete'",
                key = key_text(treatments.of_row("s", &table.key)),
                rows = changes.rows(),
                times = times.cloned().map_or_else(|| Spool::of(columns!(id: INT8, at: INT8)), Ok)?,
                deletes = table.config.options.deletes
            );
            session::joining_spools(|| differing.keys.extend(&keys))?;
        }
        let (entity, table_id) = (table.config.entity.clone(), table.config.table_id);
        let settled = Settled { entity, table_id, basis, differing, marks: marks.clone(), events };
        self.settled.borrow_mut().insert(table.index, settled);
        Ok(marks)
    }

    pub fn keep(&self, goes_on: &dyn Fn(usize) -> bool) -> Result<()> {
        let settled = self.settled.take().into_iter().filter(|(index, _)| goes_on(*index));
        let settled: Vec<_> = settled.map(|(_, settled)| settled).collect();
        if self.held.watches.is_empty() && self.held.feeds.is_empty() {
            return Ok(());
        }
        // If storing loses a race, the next run just reads the same writes again. That is no reason to fail this run.
        session::unless_raced(|| self.store(&settled)).map(drop)
    }

    fn store(&self, settled: &[Settled]) -> Result<()> {
        let (now, drained) = (self.now.as_ref().expect("what is held is watched"), self.drained.borrow());
        let settled: HashMap<_, _> =
            settled.iter().map(|table| ((&table.entity, table.table_id), table)).collect();
        let mut taps = Vec::new();
        for watch in &self.captured.watches {
            if watch.feed.as_ref().is_some_and(|feed| !self.held.feeds.contains(feed)) {
                continue;
            }

            let moved = watch
                .feed
                .as_ref()
                .and_then(|feed| drained.get(feed))
                .filter(|feed| feed.1.position.is_some());
            match (settled.get(&(&watch.entity, watch.table_id)).filter(|_| self.held.has(watch)), moved) {
                (Some(settled), _) => {
                    pending::settle(settled, now)?;
                    taps.extend(watch.local_taps().map(|tap| tap.id));
                }
                (None, Some((_, drained))) if watch.basis.is_some() => put_by(watch, drained)?,
                _ => {}
            }
        }
        for feed in self.captured.feeds.iter().filter(|feed| self.held.feeds.contains(&feed.feed)) {
            let position = drained.get(&feed.feed).and_then(|feed| feed.1.position.as_ref());
            position.map_or(Ok(()), |position| watches::move_feed(feed, position))?;
        }
        watches::prune_log(&taps, now)
    }
}

/// Keeps what a feed had for a table that the run did not compare.
fn put_by(watch: &Watch, drained: &Drained) -> Result<()> {
    for tap in &watch.source_taps {
        let mut writes = drained.of(tap)?;
        if watch.is_history {
            let events = drained.events.get(&tap.id).filter(|_| drained.gap.is_none());
            events.map_or(Ok(()), |events| events::put_by(&watch.entity, watch.table_id, events))?;
            writes.keys = writes.keys.empty_copy();
        }
        pending::put_by(watch, tap.id, writes)?;
    }
    Ok(())
}
