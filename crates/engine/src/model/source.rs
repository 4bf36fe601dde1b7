//! Where changes come from.

use std::ffi::CStr;

use crate::error::{Error, Result};
use crate::session;
use crate::session::{Batch, Json, Settings, SourceRows};
use crate::sql::Sql;

#[derive(Clone, Copy, PartialEq)]
pub enum Sketching {
    Ready,
    Missing,
    Denied,
    OtherVersion,
}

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
