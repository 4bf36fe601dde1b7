//! The hook for a log of writes, which lets a compare look only at the rows that were written since the last one.
//!
//! The log also says which rows were edited here, and when. Each default method is what happens without a log.

use crate::error::{Error, Result};
use crate::model::{Catalog, Changes, Entity, LogWords, Logged, Table, TablePair};
use crate::session::Spool;
use crate::source::Sources;
use crate::sql::Sql;
use crate::words::Method;

pub trait WriteLogs {
    /// Refuses the method `log` if none of these entities has a log, which is likely a mistake. If only some lack one,
    /// those are compared exactly.
    fn require_any(&self, _entities: &[&Entity]) -> Result<()> {
        Err(Error::unsupported("the method log needs the extension").hint("Use another method."))
    }

    fn words(&self) -> LogWords {
        LogWords::default()
    }

    /// The log as one compare uses it. It can only move on for the entities in `whole`, which are compared completely
    /// and with their own source.
    fn for_compare<'a>(
        &self,
        _catalog: &'a Catalog,
        _whole: &[&Entity],
        _method: Method,
    ) -> Box<dyn WriteLog + 'a> {
        Box::new(NoLog)
    }

    /// The edits made here that no compare has read yet, as `key, old` with each row's earlier values.
    fn unread_edits(&self, _table: &Table) -> Result<Spool> {
        Spool::of_ids([])
    }
}

/// A run calls these methods in their order. A verify stores nothing, and so leaves out `hold` and `save`.
pub trait WriteLog {
    /// Takes the right to move the log on. It comes before the run's snapshot, so that the snapshot holds all that an
    /// earlier run has stored.
    fn hold(&mut self) -> Result<()> {
        Ok(())
    }

    /// Reads where the log stands, in the run's snapshot.
    fn open(&mut self) -> Result<()> {
        Ok(())
    }

    /// What the log has of a table. It is called before the table is compared, and after its parent was.
    fn of_table(&self, _sources: &Sources, _pair: &TablePair) -> Result<Box<dyn TableLog + '_>> {
        Ok(Box::new(NoLog))
    }

    /// Tells the caller why tables could not be compared by their log.
    fn report_gaps(&self) {}

    /// Stores what the next run needs. `goes_on` says of a table's index whether its compare may be built upon.
    fn save(&self, _goes_on: &dyn Fn(usize) -> bool) -> Result<()> {
        Ok(())
    }
}

/// What the log has of one table.
pub trait TableLog {
    /// The only rows that can differ.
    fn logged(&self) -> Option<&Logged> {
        None
    }

    /// Queries for the written keys, with their times.
    fn written(&self) -> Option<&[Sql]> {
        None
    }

    /// The pair to compare instead, where the log itself is the table's source.
    fn own_pair(&self) -> Option<&TablePair> {
        None
    }

    /// Notes what the compare has found, and returns the marks of the changes whose rows were edited here.
    fn note(
        &self,
        _pair: &TablePair,
        _changes: &Changes,
        _method: Method,
        _times: Option<&Spool>,
    ) -> Result<Option<Spool>> {
        Ok(None)
    }
}

pub struct NoLog;

impl WriteLogs for NoLog {}
impl WriteLog for NoLog {}
impl TableLog for NoLog {}
