//! Gathers the events that a history is to get.

use super::{Look, Refresh};
use crate::error::{Error, Result};
use crate::features::capture::model::Watch;
use crate::features::capture::store::{events, pending};
use crate::features::capture::watching::assess;
use crate::model::{Events, TablePair, sync_column};
use crate::session;
use crate::session::Value;
use crate::source::Sources;

impl Refresh<'_> {
    /// Gathers the events for a history's table. If changes were lost, the history says so and starts again from the
    /// source's rows. It fails if the log cannot be read, and never goes on without it.
    pub fn history(&self, sources: &Sources, pair: &TablePair, watch: Option<&Watch>) -> Result<Look> {
        let (table, entity) = (pair.table(), self.catalog.entity_of(pair.table()));
        let fail = |error: Error| {
            Err(error.during(format!("history {} cannot be brought up to date", table.shown())))
        };
        let Some((watch, feed)) = watch.and_then(|watch| Some((watch, watch.feed.as_ref()?))) else {
            return fail(
                Error::unready("It is not captured.").hint("Call syncunit_capture with via => 'wal'."),
            );
        };
        if !self.whole.contains(&entity.place()) || !self.held.feeds.contains(feed) || !self.held.has(watch) {
            return fail(
                Error::unready("Only a whole run with its own source reads its log, and only one at a time.")
                    .hint("Compare or sync it when other runs of that source have ended."),
            );
        }
        let basis = match assess(&self.captured, sources, &entity.config, pair)? {
            Ok(basis) => basis.expect("it is captured"),
            Err(error) => return fail(error),
        };
        let (written, new) = (self.written(sources, table, Some(watch))?, Events::new()?);
        let all = self.drained.borrow();
        let drained = &all[feed].1;
        let why = match written {
            Err(error) if drained.position.is_none() || drained.gap.is_none() => return fail(error),
            Err(gap) => Some(gap.summary()),
            Ok(written) => {
                drained
                    .events
                    .get(&watch.source_taps[0].id)
                    .map_or(Ok(()), |events| new.0.append(&events.0))?;
                Self::breach(watch, &basis, &pending::waiting(watch)?.0, &written)
            }
        };
        let highest =
            sql!("SELECT max({seq}) FROM {table}", seq = sync_column::SEQ, table = table.relation.name.sql());
        let mut numbers = events::Numbers::after(table, highest.first_int()?)?;
        let earlier = events::waiting(table, &new, &mut numbers)?;
        let is_first = watch.basis.is_none()
            && earlier.0.is_empty()
            && !sql!("TABLE {table}", table = table.relation.name.sql()).exists()?;
        // An event that is already in the table is never looked at again.
        let lacking = sql!(
            "SELECT * FROM {events} e WHERE NOT EXISTS (SELECT FROM {table} t WHERE t.{seq} = e.seq) ORDER BY seq",
            events = earlier.0,
            table = table.relation.own_rows(),
            seq = sync_column::SEQ
        );
        let mut events = Events(lacking.to_spool()?);
        if let Some(why) = why {
            let (now, restart) = (crate::flow::now()?, Events::new()?);
            if !is_first {
                restart.add("gap", None, now, [Value::Null, Value::Null, Value::Text(&why)])?;
                let message = format!("history {} has a gap, and goes on from a new snapshot", table.shown());
                session::warning(Error::warning(message).detail(why));
            }
            sources.add_snapshot(table, &restart, now)?;
            events = sources.refit(table, events)?;
            events.0.append(&numbers.give(&restart)?.0)?;
        }
        Ok(Look {
            basis: Some(Some(basis)),
            history: Some((sources.history_pair(table, &events)?, events)),
            ..Look::default()
        })
    }
}
