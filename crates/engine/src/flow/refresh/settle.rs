//! What a compare leaves for the next run.

use std::collections::HashMap;

use crate::flow::refresh::Look;
use crate::flow::refresh::Refresh;
use crate::capture;
use crate::capture::reading::Drained;
use crate::compare;
use crate::error::Result;
use crate::model::Changes;
use crate::model::TablePair;
use crate::model::Watch;
use crate::model::Writes;
use crate::model::key_text;
use crate::session;
use crate::session::Spool;
use crate::store::events;
use crate::store::pending;
use crate::store::pending::Settled;
use crate::store::watches;
use crate::words::Method;

/// What the capture makes of a table's changes.
#[derive(Default)]
pub struct Verdict {
    /// From `capture::edits`.
    pub marks: Option<Spool>,
    /// `id, at`, if its target keeps times.
    pub times: Option<Spool>,
    pub settled: Option<Settled>,
}

impl Refresh<'_> {
    pub fn judge(&self, look: &Look, pair: &TablePair, changes: &Changes, method: Method) -> Result<Verdict> {
        let (table, roles) = (pair.table(), &pair.roles);
        let entity = &self.catalog.entity_of(table).config;
        let marks = look.marks.as_ref().map(|marks| capture::edits(changes, marks)).transpose()?;
        let times = table
            .config
            .target
            .is_stamped()
            .then(|| compare::times(changes, look.written.as_deref()))
            .transpose()?;
        let Some(basis) = look.basis.clone().filter(|_| method != Method::Version) else {
            return Ok(Verdict { marks, times, settled: None });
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
                key = key_text(roles.of_row("s", &table.key)),
                rows = changes.rows(),
                times = times.clone().map_or_else(|| Spool::of("id int8, at int8"), Ok)?,
                deletes = table.config.deletes
            );
            session::joining_spools(|| differing.keys.extend(&keys))?;
        }
        let (entity, table_id) = (table.config.entity.clone(), table.config.table_id);
        Ok(Verdict {
            marks: marks.clone(),
            times,
            settled: Some(Settled { entity, table_id, basis, differing, marks, events }),
        })
    }

    pub fn save(self, settled: &[Settled]) -> Result<()> {
        self.tell();
        if self.held.watches.is_empty() && self.held.feeds.is_empty() {
            return Ok(());
        }
        // After a race the next run reads the same again, which is no reason to lose this one.
        session::unless_raced(|| self.store(settled)).map(drop)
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
