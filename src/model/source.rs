//! Where changes come from.

use super::{Batch, CATALOG_SETTINGS, Settings};
use crate::error::Result;
use crate::pg;
use crate::sql::Sql;

#[derive(Clone, Copy, PartialEq)]
pub enum Sketching {
    Ready,
    Missing,
    Denied,
    OtherVersion,
}

/// What decides which methods are possible.
#[derive(Clone, Copy)]
pub struct Traits {
    pub sketching: Sketching,
    /// Under two encodings, equal bytes are not equal text.
    pub same_encoding: bool,
}

impl Traits {
    pub const OF_THIS_DATABASE: Self = Self { sketching: Sketching::Ready, same_encoding: true };
}

/// It returns why it gave up, if it did.
pub type Attempt<'a> = &'a mut dyn FnMut() -> Result<Option<&'static str>>;

/// One snapshot of one server.
pub trait Source {
    /// For messages: `source "design"`.
    fn shown(&self) -> String;

    /// Runs a statement that returns nothing. Its error may only come with the next call.
    fn run(&self, statement: &Sql) -> Result<()>;

    /// The values of a small query with one column of text, without its NULLs.
    fn texts(&self, query: &Sql) -> Result<Vec<String>> {
        pg::texts(&self.beside(&[], query, &mut || Ok(()))?)
    }

    /// The same for a query over the catalogs.
    fn catalog_texts(&self, query: &Sql) -> Result<Vec<String>> {
        pg::texts(&self.beside(&CATALOG_SETTINGS, query, &mut || Ok(()))?)
    }

    /// The binary rows of a query with a small result. It may get parallel workers, and on another server
    /// it runs while `meanwhile` does.
    fn beside(
        &self,
        settings: &Settings,
        query: &Sql,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Batch>;

    /// Runs `work` so that both sides keep their snapshots if it fails. The outer `Err` is a cancel, or
    /// a failure that has cost the connection.
    fn attempt(&self, work: Attempt) -> Result<Result<Option<&'static str>>>;

    fn traits(&self) -> Traits;

    /// Whether the link, and not the servers, would set the pace of a merge. The first call measures it.
    fn is_slow(&self) -> Result<bool>;

    /// Ends the snapshot. Just dropping a source does so too, but leaves a complaint in its log.
    fn finish(&self) {}

    /// The rows of a query, in binary form.
    fn read(&self, query: Sql) -> Result<Box<dyn SourceRows + '_>>;
}

pub trait SourceRows {
    /// Replaces the batch with the next rows. An empty one is the end.
    fn next(&mut self, batch: &mut Batch) -> Result<()>;

    /// Ends the read, at its end or before.
    fn close(self: Box<Self>) -> Result<()>;
}
