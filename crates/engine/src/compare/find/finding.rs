//! What every method is given, and what it returns.

use std::cell::Cell;

use crate::error::Result;
use crate::model::{LogWords, Logged, Selection, Source, TablePair};
use crate::words::Method;

/// A method's result: which rows of the table must be merged.
pub enum Finding {
    Equal,
    Within(Selection),
    /// The whole table must be merged after all, for the given reason.
    Unknown(&'static str),
}

pub const TOO_MANY: Finding = Finding::Unknown("too many rows differ");

/// One table's search.
pub struct TableSearch<'a> {
    pub pair: &'a TablePair,
    pub source: &'a dyn Source,
    /// The seed of the row hashes. It is fresh for each search, so that two rows which collide once do not collide
    /// again.
    pub seed: i64,
    /// Whether the method may give up as soon as the merge would be quicker.
    pub is_auto: bool,
    pub rows: Cell<i64>,
    pub bytes: Cell<i64>,
    /// How many of the source's rows are known to differ. A selection that brings fewer has missed one.
    pub at_least: Cell<i64>,
}

impl<'a> TableSearch<'a> {
    pub fn new(pair: &'a TablePair, is_auto: bool) -> Result<Self> {
        let [rows, bytes, at_least] = Default::default();
        Ok(Self {
            pair,
            source: &*pair.server,
            seed: crate::session::random()?,
            is_auto,
            rows,
            bytes,
            at_least,
        })
    }
}

pub struct Wish<'a> {
    pub method: Method,
    /// Rules out the methods that take their input on trust, unless `method` names one.
    pub exact: bool,
    /// What the log knows, if the table has one.
    pub logged: Option<&'a Logged>,
    pub log_words: LogWords,
    /// How many rows the earlier runs suggest that one side has and the other has not.
    pub expected: &'a dyn Fn() -> Result<i64>,
}
