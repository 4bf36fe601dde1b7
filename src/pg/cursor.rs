//! A query of this server, read in batches of bytes like a remote one.

use std::ffi::c_long;

use pgrx::pg_sys;

use super::encoder::Encoder;
use super::guard::attempt;
use super::memory::Memory;
use super::query::{statement_text, with_spi};
use super::row::{Receiver, Row, attributes};
use super::spool::register_spools;
use crate::error::Result;
use crate::model::{Batch, SourceRows};
use crate::sql::Sql;

unsafe extern "C-unwind" {
    fn SPI_cursor_parse_open(
        name: *const std::ffi::c_char,
        sql: *const std::ffi::c_char,
        options: *const pg_sys::SPIParseOpenOptions,
    ) -> pg_sys::Portal;
    fn PortalRunFetch(
        portal: pg_sys::Portal,
        direction: pg_sys::FetchDirection::Type,
        count: c_long,
        receiver: *mut pg_sys::DestReceiver,
    ) -> u64;
}

/// Ends with `close`, or with the rollback after an error.
pub struct Cursor {
    portal: pg_sys::Portal,
    encoders: Vec<Encoder>,
    fetch: usize,
    scratch: Memory,
    /// The portal points into both.
    _memory: Memory,
    _query: Sql,
}

impl Cursor {
    /// Reads in the pinned snapshot.
    pub fn open(query: Sql) -> Result<Self> {
        let text = statement_text(&query)?;
        let memory = Memory::new();
        let options = pg_sys::SPIParseOpenOptions {
            cursorOptions: pg_sys::CURSOR_OPT_NO_SCROLL as i32,
            read_only: true,
            ..Default::default()
        };
        let portal = with_spi(|| {
            memory.within(|| register_spools(&query));
            // SAFETY: the portal copies the text.
            unsafe { attempt(|| SPI_cursor_parse_open(std::ptr::null(), text.as_ptr(), &options)) }
        })?;
        // SAFETY: the portal of a SELECT has a description.
        let columns = unsafe { attributes((*portal).tupDesc) };
        let encoders = memory.within(|| columns.iter().map(|c| Encoder::new(c.atttypid, true)).collect());
        Ok(Self {
            portal,
            encoders,
            fetch: Batch::FIRST_FETCH,
            scratch: Memory::new(),
            _memory: memory,
            _query: query,
        })
    }
}

impl SourceRows for Cursor {
    fn next(&mut self, batch: &mut Batch) -> Result<()> {
        let rows = self.fetch;
        batch.reset(self.encoders.len());
        let mut add = |row: &Row| {
            self.scratch.briefly(|| {
                for (i, encoder) in self.encoders.iter().enumerate() {
                    match row.datum(i) {
                        // SAFETY: the encoder was made for this column's type.
                        Some(datum) => batch.write(|out| unsafe { encoder.encode(datum, out) }),
                        None => batch.write_null(),
                    }
                }
            });
            Ok(true)
        };
        let mut start = |_| ();
        let mut receiver = Receiver::new(&mut start, &mut add);
        let (portal, forward) = (self.portal, pg_sys::FetchDirection::FETCH_FORWARD);
        let destination = receiver.as_ptr();
        // SAFETY: the portal is open, and the receiver outlives the call.
        let fetched = unsafe { attempt(|| PortalRunFetch(portal, forward, rows as c_long, destination)) };
        receiver.finish()?;
        self.fetch = batch.next_fetch();
        fetched.map(drop)
    }

    fn close(self: Box<Self>) -> Result<()> {
        // SAFETY: the portal is open and not running.
        unsafe { pg_sys::SPI_cursor_close(self.portal) };
        Ok(())
    }
}
