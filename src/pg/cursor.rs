//! A query of this server, read in batches of bytes like a remote one.
//!
//! It drives the executor itself: a portal that reads spools ends with its SPI connection.

use std::ffi::c_int;
use std::ptr::null_mut;

use engine::error::Result;
use engine::seam::{Batch, SourceRows};
use engine::sql::Sql;
use pgrx::pg_sys;
use pgrx::pg_sys::QueryDesc;

use super::encoder::Encoder;
use super::guard::{attempt, catch};
use super::list::elements;
use super::memory::Memory;
use super::query::{hidden_types, statement_text};
use super::row::{Receiver, Slot, attributes};
use super::spool::relations;
use super::versions;

/// A running query. It ends with `close`, or with the rollback after an error.
pub struct Cursor {
    running: *mut QueryDesc,
    encoders: Vec<Encoder>,
    /// How many rows to fetch next, or 0 after the last one.
    fetch: usize,
    scratch: Memory,
    /// The executor points into `memory` and `_query`, so both must outlive it.
    memory: Memory,
    _query: Sql,
}

impl Cursor {
    /// Reads one SELECT in the pinned snapshot.
    pub fn open(query: Sql, first: usize) -> Result<Self> {
        let text = statement_text(&query)?;
        let memory = Memory::new();
        // SAFETY: a SELECT parses to one statement, and is rewritten to one query.
        let start = || unsafe {
            let only = |list: *mut pg_sys::List| elements(list)[0];
            let (text, spools) = (pg_sys::pstrdup(text.as_ptr()), pg_sys::create_queryEnv());
            relations(&query).for_each(|relation| pg_sys::register_ENR(spools, relation));
            let parsed = only(pg_sys::pg_parse_query(text)).cast();
            let analyzed = only(hidden_types::analyze(parsed, text, spools));
            let plan = pg_sys::pg_plan_query(
                analyzed.cast(),
                text,
                pg_sys::CURSOR_OPT_NO_SCROLL as c_int,
                null_mut(),
            );
            let (snapshot, nowhere) = (pg_sys::GetActiveSnapshot(), pg_sys::None_Receiver);
            let running =
                pg_sys::CreateQueryDesc(plan, text, snapshot, null_mut(), nowhere, null_mut(), spools, 0);
            pg_sys::ExecutorStart(running, 0);
            let columns = attributes((*running).tupDesc).iter();
            Ok((running, columns.map(|column| Encoder::new(column.atttypid, true)).collect()))
        };
        let (running, encoders) = memory.within(|| catch(start))?;
        Ok(Self { running, encoders, fetch: first, scratch: Memory::new(), memory, _query: query })
    }
}

impl SourceRows for Cursor {
    fn next(&mut self, batch: &mut Batch) -> Result<()> {
        batch.reset(self.encoders.len());
        if self.fetch == 0 {
            return Ok(());
        }
        let mut add = |row: &Slot| {
            // SAFETY: the encoders were made for this query.
            self.scratch.briefly(|| unsafe { Encoder::write_row(&self.encoders, row, batch) });
            Ok(!batch.is_full())
        };
        let mut start = |_| ();
        let mut receiver = Receiver::new(&mut start, &mut add);
        let (running, count) = (self.running, self.fetch as u64);
        // SAFETY: the query is started, its snapshot is the active one, and the receiver outlives the call.
        let fetched = unsafe {
            (*running).dest = receiver.as_ptr();
            attempt(|| versions::fetch(running, count))
        };
        receiver.finish()?;
        self.fetch = if batch.len() < self.fetch && !batch.is_full() { 0 } else { batch.next_fetch() };
        fetched
    }

    fn close(self: Box<Self>) -> Result<()> {
        // SAFETY: the query is started and not running.
        self.memory.within(|| unsafe {
            pg_sys::ExecutorFinish(self.running);
            pg_sys::ExecutorEnd(self.running);
            pg_sys::FreeQueryDesc(self.running);
        });
        Ok(())
    }
}
