//! Runs `Sql` in this backend: under the pinned snapshot if there is one, else as any statement.

pub(super) mod hidden_types;

use std::ffi::{CString, c_char, c_int};

use pgrx::pg_sys;
use serde::de::DeserializeOwned;

use super::encoder::Encoder;
use super::guard::attempt;
use super::memory::Memory;
use super::row::{Callback, Receiver, Row, attributes};
use super::session::with_settings;
use super::snapshot::is_pinned;
use super::spool::{Spool, relations};
use super::text::to_server;
use super::{Batch, CATALOG_SETTINGS};
use crate::error::{Error, Result};
use crate::sql::Sql;

/// Starts each of our statements, in logs and in error contexts.
pub(super) const MARKER: &str = "/* syncunit */ ";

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

impl Sql {
    fn execute(&self, start: &mut dyn FnMut(pg_sys::TupleDesc), each: Callback) -> Result<()> {
        let text = statement_text(self)?;
        with_spi(|| {
            for relation in relations(self) {
                // SAFETY: SPI is connected.
                unsafe { pg_sys::SPI_register_relation(relation) };
            }
            let mut receiver = Receiver::new(start, each);
            let options = pg_sys::SPIExecuteOptions {
                read_only: is_pinned(),
                dest: receiver.as_ptr(),
                ..Default::default()
            };
            let status = match hidden_types::execute(self, &text, options.dest) {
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

    pub fn run(&self) -> Result<()> {
        self.scan(|_| Ok(true))
    }

    /// Calls `each` for every row until it returns false. `each` must free what it pallocs.
    pub fn scan(&self, mut each: impl FnMut(&Row) -> Result<bool>) -> Result<()> {
        self.execute(&mut |_| (), &mut each)
    }

    pub fn each(&self, mut each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let memory = Memory::new();
        self.scan(|row| memory.briefly(|| each(row)).map(|()| true))
    }

    /// What `item` makes of each row.
    pub fn collect<T, All: Default + Extend<T>>(
        &self,
        mut item: impl FnMut(&Row) -> Result<T>,
    ) -> Result<All> {
        let mut all = All::default();
        self.each(|row| item(row).map(|item| all.extend([item]))).map(|()| all)
    }

    /// The rows as structs with the columns' names. For small results.
    pub fn rows<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let query =
            sql!("WITH result AS ({query}\n) SELECT to_json(result.*)::text FROM result", query = self);
        query.collect(|row| {
            serde_json::from_str(&row.string(0)?)
                .map_err(|error| Error::internal(format!("unexpected row: {error}")))
        })
    }

    /// `rows` for a query over PostgreSQL's catalogs.
    pub fn catalog_rows<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        with_settings(&CATALOG_SETTINGS, || self.rows())
    }

    /// The first column, of integers, without its NULLs.
    pub fn column_of_ints(&self) -> Result<Vec<i64>> {
        let mut values = Vec::new();
        self.each(|row| {
            values.extend(row.int(0));
            Ok(())
        })?;
        Ok(values)
    }

    /// The first column, of text, without its NULLs.
    pub fn column_of_texts(&self) -> Result<Vec<String>> {
        let mut values = Vec::new();
        self.each(|row| {
            values.extend(row.text(0)?);
            Ok(())
        })?;
        Ok(values)
    }

    pub fn first_int(&self) -> Result<Option<i64>> {
        Ok(self.column_of_ints()?.into_iter().next())
    }

    pub fn first_text(&self) -> Result<Option<String>> {
        Ok(self.column_of_texts()?.into_iter().next())
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(sql!("SELECT 1 WHERE EXISTS ({query})", query = self).first_int()?.is_some())
    }

    /// The rows in binary form, as a source would send them. For small results.
    pub fn to_batch(&self) -> Result<Batch> {
        let (mut batch, mut encoders, memory) = (Batch::default(), Vec::new(), Memory::new());
        self.each(|row| {
            if batch.is_empty() {
                // SAFETY: the description lives as long as the row.
                let columns = unsafe { attributes(row.description()) };
                encoders = memory
                    .within(|| columns.iter().map(|column| Encoder::new(column.atttypid, true)).collect());
                batch.reset(columns.len());
            }
            // SAFETY: the encoders were made for this query.
            unsafe { Encoder::write_row(&encoders, row, &mut batch) };
            Ok(())
        })?;
        Ok(batch)
    }

    pub fn to_spool(&self) -> Result<Spool> {
        let spool = std::cell::OnceCell::new();
        self.execute(&mut |description| drop(spool.set(Spool::like(description))), &mut |row| {
            spool.get().inspect(|spool| spool.push_row(row));
            Ok(true)
        })?;
        spool.into_inner().ok_or_else(|| Error::internal("the statement returns no rows"))
    }

    /// `to_spool` for joins of spools alone.
    pub fn join_spools(&self) -> Result<Spool> {
        joining_spools(|| self.to_spool())
    }
}

/// Spools have no index and next to no statistics, so a nested loop over them is only ever a misestimate.
pub fn joining_spools<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    with_settings(&[(c"enable_nestloop", c"off")], work)
}
