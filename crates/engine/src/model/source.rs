//! Where changes come from.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::CStr;

use crate::error::{Error, Result};
use crate::session;
use crate::session::{Batch, Connection, Json, Settings, SourceRows};
use crate::sql::Sql;

#[derive(Clone, Copy, PartialEq)]
pub enum Sketching {
    Ready,
    Missing,
    Denied,
    OtherVersion,
}

/// How a table's rows are sorted into buckets, whose checksums are compared.
#[derive(Clone, Copy)]
pub enum BucketRule {
    /// The key's leading integer, shifted right by `shift` bits. An index can find the rows of one bucket.
    Range { shift: u32, first: i64, last: i64 },
    /// The key's hash with this seed, under this mask.
    Hash { seed: i64, mask: i64 },
}

/// What the checksums of a table's buckets have shown.
pub struct Summed {
    pub buckets: BucketRule,
    /// The buckets whose sums differ, in order.
    pub differing: Vec<i64>,
    /// How many buckets have rows.
    pub all: usize,
    /// How many rows the source has.
    pub rows: i64,
    pub bytes: i64,
}

/// The tables that were summed ahead of their turn, by the SQL of what was summed.
pub type SummedAhead = RefCell<HashMap<String, Summed>>;

/// Work that `Source::attempt` runs. It returns why it gave up, if it did.
pub type Attempt<'a> = &'a mut dyn FnMut() -> Result<Option<&'static str>>;

/// One snapshot of one server.
pub trait Source {
    /// For messages: `source "design"`.
    fn shown(&self) -> String;

    /// The values of a small query with one column of text, without its NULLs.
    fn texts(&self, query: &Sql) -> Result<Vec<String>> {
        session::texts(&self.rows(&[], query)?)
    }

    /// The result of a query that returns a single JSON text.
    fn json(&self, query: &Sql) -> Result<Json> {
        self.json_under(&[], query)
    }

    fn json_under(&self, settings: &Settings, query: &Sql) -> Result<Json> {
        Ok(Json(session::texts(&self.rows(settings, query)?)?.concat()))
    }

    /// The binary rows of a query with a small result. It may get parallel workers.
    fn rows(&self, settings: &Settings, query: &Sql) -> Result<Batch> {
        self.beside(settings, query, &mut || Ok(()))
    }

    /// The binary rows of a query with a small result. On another server the query runs while `meanwhile` does.
    fn beside(
        &self,
        settings: &Settings,
        query: &Sql,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Batch>;

    /// Runs `work` so that both sides keep their snapshots if it fails. The outer `Err` is a cancel, or
    /// a failure that has cost the connection.
    fn attempt(&self, work: Attempt) -> Result<Result<Option<&'static str>>>;

    /// Whether the source has this database's encoding. Under two encodings, equal bytes are not equal text.
    fn has_our_encoding(&self) -> bool {
        true
    }

    fn sketching(&self) -> Result<Sketching> {
        Ok(Sketching::Ready)
    }

    /// Whether the connection, and not the servers, would set the pace of a merge. The first call measures it.
    fn is_slow(&self) -> Result<bool> {
        Ok(false)
    }

    /// `None` for a source that cannot have `workers`. The sums belong to this snapshot, and so end with it.
    fn summed_ahead(&self) -> Option<&SummedAhead> {
        None
    }

    /// Opens `session::jobs` further connections that have this snapshot and these settings. It must not be called in an
    /// `attempt`, where PostgreSQL shares no snapshot.
    fn workers(&self, _settings: &Settings) -> Result<Vec<Box<dyn Connection>>> {
        Ok(Vec::new())
    }

    /// Ends the snapshot. Just dropping a source does so too, but leaves a complaint in the server's log.
    fn finish(&self) {}

    /// Ends the snapshot after a last query, whose values it returns like `texts`, at no further round trip.
    fn finish_after(&self, query: &Sql) -> Result<Vec<String>> {
        self.texts(query)
    }

    /// The error for a table that could not be read.
    fn failed_on(&self, table: &str, error: Error) -> Error {
        error
            .during(format!("could not read table {table} from {}", self.shown()))
            .or_hint("Nothing was stored. syncunit_check tests the source and the set-up.")
    }

    /// The rows of a query, in binary form.
    fn read(&self, query: Sql) -> Result<Box<dyn SourceRows + '_>> {
        self.read_on(None, Batch::FIRST_FETCH, query)
    }

    /// The rows of a query in binary form, with its names looked up on another `search_path`. The first fetch has
    /// `first` rows.
    fn read_on(&self, path: Option<&CStr>, first: usize, query: Sql) -> Result<Box<dyn SourceRows + '_>>;
}
