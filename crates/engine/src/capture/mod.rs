//! In: the taps that tables need. Out: the SQL that sets them, and the keys that they have recorded.
//!
//! Nothing here decides what a change is. Whatever is in doubt is a gap, which costs a full compare.

mod condensed;
mod decode;
mod edits;
mod log;
mod patience;
mod pgoutput;
mod publications;
mod reader;
mod script;
mod slot;
mod source_log;
mod standing;
mod trigger;
mod trust;

use std::collections::HashMap;

pub use edits::edits;
pub use edits::marks;
pub use log::LOCAL_LOG;
pub use log::local_position;
pub use log::writes;
pub use publications::published_here;
pub use publications::spare_subscribers;
pub use script::Plan;
pub use script::additions;
pub use script::removals;
pub use script::try_slot;
pub use slot::SafePoint;
pub use source_log::safeguard;
pub use standing::Recorder;
pub use standing::Standing;
pub use standing::standing;
pub use trigger::lock_here;
pub use trigger::remove_here;
pub use trigger::set_here;

use crate::error::Error;
use crate::error::Result;
use crate::model::Events;
use crate::model::Feed;
use crate::model::Position;
use crate::model::Seen;
use crate::model::Source;
use crate::model::Tap;
use crate::model::Writes;
use crate::words::Via;

/// What a feed has recorded since its position, as far as the source's snapshot has it.
#[derive(Default)]
pub struct Drained {
    /// By tap. One that has recorded nothing may be missing.
    pub writes: HashMap<i64, Writes>,
    /// By tap, of those that want them.
    pub events: HashMap<i64, Events>,
    /// Why all of them may have missed writes.
    pub gap: Option<Error>,
    /// `None` if it must stay where it is.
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
pub struct Wanted<'a> {
    pub tap: &'a Tap,
    pub leaves: &'a [u32],
    /// Past this many entries, it has a gap.
    pub most: usize,
    /// It wants each write as an event, and not its key.
    pub is_history: bool,
}

pub struct Reading<'a> {
    pub feed: &'a Feed,
    pub source: &'a dyn Source,
    pub wanted: Vec<Wanted<'a>>,
    /// Whether the new position will be stored. Otherwise the source is told nothing.
    pub moves: bool,
    pub safe_point: Option<SafePoint>,
}

/// Comes before the source's snapshot. With more WAL than `most_bytes`, it gets ready to skip it.
pub fn prepare(feed: &Feed, most_bytes: i64) -> Result<Option<SafePoint>> {
    (feed.via == Via::Wal).then(|| slot::prepare(feed, most_bytes)).transpose()
}

pub fn drain(reading: &Reading) -> Result<Drained> {
    match reading.feed.via {
        Via::Trigger => reader::drain(reading),
        Via::Wal => slot::drain(reading),
        Via::Condensed => condensed::drain(reading),
    }
}

/// How far a feed is behind, and what that costs its source. With whether a DBA should act.
pub fn lag(feed: &Feed, source: &dyn Source) -> Result<Option<(bool, Error)>> {
    match feed.via {
        Via::Trigger => reader::lag(feed, source).map(Some),
        Via::Wal => slot::lag(feed, source).map(Some),
        Via::Condensed => Ok(None),
    }
}

fn snapshot(source: &dyn Source) -> Result<Seen> {
    source.json(&Seen::query(&sql!("NULL")))?.parse()
}

fn standby() -> Error {
    Error::unready("the source is a standby")
        .hint("Point the foreign server at its primary, or compare without capture.")
}

fn is_standby(source: &dyn Source) -> Result<bool> {
    Ok(!source.texts(&sql!("SELECT '' WHERE pg_is_in_recovery()"))?.is_empty())
}

pub const FIRST_RUN: &str = "this is the first run under capture";
const RESTORED: &str = "the source was restored from a backup";

/// One that the full compare mends.
pub fn gap(why: impl Into<String>) -> Error {
    Error::notice(why)
}

/// One that lasts until a DBA acts.
pub fn fault(why: impl Into<String>) -> Error {
    Error::unready(why).hint("Call syncunit_capture again.")
}
