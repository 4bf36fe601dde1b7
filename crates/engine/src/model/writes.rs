//! What a log of writes has recorded of a table.

use super::Keys;
use crate::error::Result;
use crate::session::{Settings, Spool, Value};

/// What a log has for one tap.
#[derive(Clone)]
pub struct Writes {
    /// A spool of `key`, as the text of an array, and `at` if it is known. Keys may repeat.
    pub keys: Spool,
    /// Why `keys` may be incomplete, if it may.
    pub gap: Option<String>,
}

/// What a history is to get, in order: `seq, op, lsn, at, old, new, note`. The rows are JSON objects of texts.
#[derive(Clone)]
pub struct Events(pub Spool);

/// The rows that can differ, according to the log.
#[derive(Clone)]
pub enum Logged {
    Nothing,
    Keys(Keys),
    /// Any row can differ, for the given reason.
    Gap(String),
}

/// How a compare tells users what part the log had in it. The feature that keeps the log chooses the words.
#[derive(Clone, Copy, Default)]
pub struct LogWords {
    /// Why a table is compared by its log.
    pub is_used: &'static str,
    /// Why it is not, if it has none.
    pub is_absent: &'static str,
    /// Why it is not, if it has large objects.
    pub lacks_large_objects: &'static str,
    /// Why a table whose source is the log is merged.
    pub is_the_source: &'static str,
    /// What a row needs to be looked at, as in "rows with no ...".
    pub entry: &'static str,
}

impl Writes {
    pub const TOO_MANY: &str = "too many rows were written";
    /// Tells the triggers on the tables of captured writes that syncunit itself is deleting rows, so that they record
    /// no loss.
    pub const PRUNING: &Settings<'static> = &[(c"syncunit_tap.is_pruning", c"on")];

    pub fn new() -> Result<Self> {
        Ok(Self { keys: Spool::of(columns!(key: TEXT, at: INT8))?, gap: None })
    }

    pub fn add(&self, key: &str, at: Option<i64>) -> Result<()> {
        self.keys.push(&[Value::Text(key), at.into()])
    }

    pub fn miss(&mut self, why: impl Into<String>) {
        self.gap.get_or_insert_with(|| why.into());
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.gap.is_none()
    }
}

impl Events {
    pub fn new() -> Result<Self> {
        Spool::of(columns!(
            seq: INT8, op: TEXT, lsn: INT8, at: INT8, old: TEXT,
            new: TEXT, note: TEXT
        ))
        .map(Self)
    }

    /// Adds an event. Its `seq` is filled in later.
    pub fn add(&self, op: &str, lsn: Option<i64>, at: i64, [old, new, note]: [Value; 3]) -> Result<()> {
        self.0.push(&[Value::Null, Value::Text(op), lsn.into(), Value::Int(at), old, new, note])
    }
}
