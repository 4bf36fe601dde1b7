//! Where changes come from.

use super::Batch;
use crate::error::Result;
use crate::sql::Sql;

/// One snapshot of one server.
pub trait Source {
    /// For messages: `source "design"`.
    fn shown(&self) -> String;

    /// Runs a statement that returns nothing. Its error may only come with the next call.
    fn run(&self, statement: &Sql) -> Result<()>;

    /// The values of a small query with one column of text, without its NULLs.
    fn texts(&self, query: &Sql) -> Result<Vec<String>>;

    /// The same for a query over the catalogs.
    fn catalog_texts(&self, query: &Sql) -> Result<Vec<String>>;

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
