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
pub mod reading;
mod script;
mod slot;
mod source_log;
mod standing;
mod trigger;
mod trust;

pub use edits::{edits, marks};
pub use log::{LOCAL_LOG, local_position, writes};
pub use publications::{published_here, spare_subscribers};
pub use reading::SafePoint;
use reading::{Drained, FeedReading};
pub use script::{Plan, additions, removals, try_slot};
pub use source_log::safeguard;
pub use standing::{Recorder, Standing, standing};
pub use trigger::{lock_here, remove_here, set_here};

use super::model::Feed;
use crate::error::{Error, Result};
use crate::model::Source;
use crate::words::Via;

/// Prepares a feed by the WAL for reading, and must be called before the source's snapshot is taken. If the slot holds
/// more WAL than `most_bytes`, it gets ready to skip that WAL.
pub fn prepare(feed: &Feed, most_bytes: i64) -> Result<Option<SafePoint>> {
    (feed.via == Via::Wal).then(|| slot::prepare(feed, most_bytes)).transpose()
}

pub fn drain(reading: &FeedReading) -> Result<Drained> {
    match reading.feed.via {
        Via::Trigger => reader::drain(reading),
        Via::Wal => slot::drain(reading),
        Via::Condensed => condensed::drain(reading),
    }
}

/// Reports how far a feed is behind, and what that costs its source. The flag says whether a DBA should act.
pub fn lag(feed: &Feed, source: &dyn Source) -> Result<Option<(bool, Error)>> {
    match feed.via {
        Via::Trigger => reader::lag(feed, source).map(Some),
        Via::Wal => slot::lag(feed, source).map(Some),
        Via::Condensed => Ok(None),
    }
}
