//! Runs `Sql` in this backend: under the pinned snapshot if there is one, else as any statement.

pub(super) mod hidden_types;

use std::ffi::{CString, c_char, c_int};
use std::rc::Rc;

use engine::error::{Error, Result};
use engine::seam::Batch;
use engine::sql::Sql;
use pgrx::pg_sys;

use super::encoder::Encoder;
use super::guard::{MARKER, attempt};
use super::memory::Memory;
use super::row::{Callback, Receiver, Slot, attributes};
use super::snapshot::is_pinned;
use super::spool::{TupleStore, relations};
use super::text::to_server;

unsafe extern "C-unwind" {
    fn SPI_execute_extended(sql: *const c_char, options: *const pg_sys::SPIExecuteOptions) -> c_int;
}

pub(super) fn statement_text(sql: &Sql) -> Result<CString> {
    to_server(&[MARKER, sql.as_str()].concat())
}

/// Runs `work` inside an SPI connection. After an error, the rollback closes it.
fn with_spi<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: connect and finish are paired, and the context is restored on both paths.
    unsafe {
        let memory = pg_sys::CurrentMemoryContext;
        pg_sys::SPI_connect();
        let result = work();
        if result.is_ok() {
            pg_sys::SPI_finish();
        }
        pg_sys::CurrentMemoryContext = memory;
        result
    }
}

fn execute(statement: &Sql, start: &mut dyn FnMut(pg_sys::TupleDesc), each: Callback) -> Result<()> {
    let text = statement_text(statement)?;
    with_spi(|| {
        for relation in relations(statement) {
            // SAFETY: SPI is connected.
            unsafe { pg_sys::SPI_register_relation(relation) };
        }
        let mut receiver = Receiver::new(start, each);
        let options = pg_sys::SPIExecuteOptions {
            read_only: is_pinned(),
            dest: receiver.as_ptr(),
            ..Default::default()
        };
        let status = match hidden_types::execute(statement, &text, options.dest) {
            // SAFETY: the text, the receiver and the spools outlive the call.
            Ok(false) => unsafe { attempt(|| SPI_execute_extended(text.as_ptr(), &options)) },
            done => done.map(|_| 0),
        };
        receiver.finish()?;
        match status? {
            0.. => Ok(()),
            code => Err(Error::internal(format!("SPI failed with code {code}"))),
        }
    })
}

/// Calls `each` for every row until it returns false. `each` must free what it pallocs.
pub fn scan(statement: &Sql, mut each: impl FnMut(&Slot) -> Result<bool>) -> Result<()> {
    execute(statement, &mut |_| (), &mut each)
}

pub fn each(statement: &Sql, mut each: impl FnMut(&Slot) -> Result<()>) -> Result<()> {
    let memory = Memory::new();
    scan(statement, |row| memory.briefly(|| each(row)).map(|()| true))
}

pub fn to_batch(statement: &Sql) -> Result<Batch> {
    let (mut batch, mut encoders, memory) = (Batch::default(), Vec::new(), Memory::new());
    each(statement, |row| {
        if batch.is_empty() {
            // SAFETY: the description lives as long as the row.
            let columns = unsafe { attributes(row.description()) };
            encoders =
                memory.within(|| columns.iter().map(|column| Encoder::new(column.atttypid, true)).collect());
            batch.reset(columns.len());
        }
        // SAFETY: the encoders were made for this query.
        unsafe { Encoder::write_row(&encoders, row, &mut batch) };
        Ok(())
    })?;
    Ok(batch)
}

pub fn to_store(statement: &Sql) -> Result<Rc<TupleStore>> {
    let spool = std::cell::OnceCell::new();
    execute(statement, &mut |description| drop(spool.set(TupleStore::like(description))), &mut |row| {
        spool.get().inspect(|spool| spool.push_row(row));
        Ok(true)
    })?;
    spool.into_inner().ok_or_else(|| Error::internal("the statement returns no rows"))
}
