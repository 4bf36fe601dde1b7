//! What every way of reading a capture takes and returns.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::features::capture::model::{Feed, Position, SeenWrites, Tap};
use crate::model::{Events, Source, Writes};
use crate::seam::TableOid;

/// What a feed has recorded since its position, as far as the source's snapshot has it.
#[derive(Default)]
pub struct Drained {
    /// The writes of each tap, by its id. A tap that has recorded nothing may be missing.
    pub writes: HashMap<i64, Writes>,
    /// The events of each tap that a history reads, by its id.
    pub events: HashMap<i64, Events>,
    /// Why every tap of the feed may have missed writes.
    pub gap: Option<Error>,
    /// The feed's new position, or `None` if the feed must stay where it is.
    pub position: Option<Position>,
}

impl Drained {
    pub fn of(&self, tap: &Tap) -> Result<Writes> {
        let mut writes = self.writes.get(&tap.id).cloned().map_or_else(Writes::new, Ok)?;
        writes.gap = self.gap.as_ref().map(Error::summary).or(writes.gap);
        Ok(writes)
    }
}

/// What to read of one tap.
pub struct WantedTap<'a> {
    pub tap: &'a Tap,
    pub leaves: &'a [TableOid],
    /// With more entries than this, the tap counts as having a gap.
    pub most: usize,
    /// Whether the reader wants each write as an event, and not just its key.
    pub is_history: bool,
}

pub struct FeedReading<'a> {
    pub feed: &'a Feed,
    pub source: &'a dyn Source,
    pub wanted: Vec<WantedTap<'a>>,
    /// Whether the new position will be stored. Otherwise the source is told nothing.
    pub moves: bool,
    pub safe_point: Option<SafePoint>,
}

pub fn snapshot(source: &dyn Source) -> Result<SeenWrites> {
    source.json(&SeenWrites::query(&sql!("NULL")))?.parse()
}

pub fn standby() -> Error {
    Error::unready("the source is a standby")
        .hint("Point the foreign server at its primary, or compare without capture.")
}

pub fn is_standby(source: &dyn Source) -> Result<bool> {
    Ok(!source.texts(&sql!("SELECT '' WHERE pg_is_in_recovery()"))?.is_empty())
}

pub const FIRST_RUN: &str = "this is the first run under capture";

pub const RESTORED: &str = "the source was restored from a backup";

/// A gap in the capture, which the full compare makes up for.
pub fn gap(why: impl Into<String>) -> Error {
    Error::notice(why)
}

/// A fault of the capture, which lasts until a DBA acts.
pub fn fault(why: impl Into<String>) -> Error {
    Error::unready(why).hint("Call syncunit_capture again.")
}

/// All that committed before `lsn` is in a snapshot that has every transaction up to `txid`.
#[derive(Clone, Copy)]
pub struct SafePoint {
    pub lsn: i64,
    pub txid: i64,
    pub is_flood: bool,
}
