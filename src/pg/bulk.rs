//! Writes a query's rows to one of syncunit's own tables a page at a time, as `COPY` does.
//!
//! It checks no privilege, so the query can run as an entity's owner and need not be spooled for the keeper. A
//! delta table's indexes are its owner's to change, so only that role may be the current one when it is written.

use engine::error::{Error, Result};
use engine::seam::TableOid;
use engine::session::progress;
use engine::sql::Sql;
use itertools::Itertools;
use pgrx::pg_sys;
use pgrx::pg_sys::TupleTableSlot;

use super::memory::Memory;
use super::row::{Slot, attributes};

const MOST_ROWS: usize = 500;
const MOST_BYTES: usize = 128 * 1024;

struct Writer {
    relation: pg_sys::Relation,
    state: *mut pg_sys::EState,
    target: *mut pg_sys::ResultRelInfo,
    /// The place in the table of each of the query's columns.
    places: Vec<usize>,
    not_null: Vec<usize>,
    slots: Vec<*mut TupleTableSlot>,
    rows: usize,
    bytes: usize,
    scratch: Memory,
}

/// The query's columns have the names and types of the table's. No default, constraint or trigger applies.
pub fn insert(query: &Sql, table: TableOid) -> Result<()> {
    let memory = Memory::new();
    // SAFETY: what is opened here is closed below, or by the rollback.
    unsafe {
        let mut writer = memory.within(|| Writer::open(table));
        super::query::scan(query, |row| memory.within(|| writer.add(row)).map(|()| true))?;
        memory.within(|| {
            writer.flush();
            writer.slots.iter().for_each(|&slot| pg_sys::ExecDropSingleTupleTableSlot(slot));
            pg_sys::ExecCloseIndices(writer.target);
            pg_sys::FreeExecutorState(writer.state);
            pg_sys::table_close(writer.relation, pg_sys::NoLock as pg_sys::LOCKMODE);
            pg_sys::CommandCounterIncrement();
        });
    }
    Ok(())
}

impl Writer {
    unsafe fn open(table: TableOid) -> Self {
        // SAFETY: as logical replication prepares for its writes.
        unsafe {
            pg_sys::PreventCommandIfReadOnly(c"INSERT".as_ptr());
            let relation = pg_sys::table_open(table.0.into(), pg_sys::RowExclusiveLock as pg_sys::LOCKMODE);
            let target = pg_sys::palloc0(size_of::<pg_sys::ResultRelInfo>()).cast();
            pg_sys::InitResultRelInfo(target, relation, 0, std::ptr::null_mut(), 0);
            pg_sys::ExecOpenIndices(target, false);
            let (places, slots) = Default::default();
            Self {
                relation,
                state: pg_sys::CreateExecutorState(),
                target,
                places,
                not_null: attributes((*relation).rd_att)
                    .iter()
                    .positions(|column| column.attnotnull)
                    .collect(),
                slots,
                rows: 0,
                bytes: 0,
                scratch: Memory::new(),
            }
        }
    }

    unsafe fn add(&mut self, row: &Slot) -> Result<()> {
        // SAFETY: each value goes to a column of its own type, and is copied before the row moves on.
        unsafe {
            let columns = attributes((*self.relation).rd_att);
            if self.places.is_empty() {
                let place = |given: &pg_sys::FormData_pg_attribute| {
                    let place = columns.iter().position(|column| {
                        column.attname.data == given.attname.data && column.atttypid == given.atttypid
                    });
                    place.filter(|_| !(*self.relation).rd_tableam.is_null()).ok_or_else(altered)
                };
                self.places = attributes(row.description()).iter().map(place).collect::<Result<_>>()?;
            }
            if self.rows == self.slots.len() {
                self.slots.push(pg_sys::table_slot_create(self.relation, std::ptr::null_mut()));
            }
            let slot = self.slots[self.rows];
            pg_sys::ExecClearTuple(slot);
            (*slot).tts_isnull.write_bytes(1, columns.len());
            for (column, &place) in self.places.iter().enumerate() {
                if let Some(datum) = row.datum(column) {
                    (*(*slot).tts_values.add(place), *(*slot).tts_isnull.add(place)) = (datum, false);
                }
            }
            // A delta table's owner can add NOT NULL, which PostgreSQL relies on when it reads a row.
            if self.not_null.iter().any(|&place| *(*slot).tts_isnull.add(place)) {
                return Err(altered());
            }
            pg_sys::ExecStoreVirtualTuple(slot);
            self.bytes += (*pg_sys::ExecFetchSlotHeapTuple(slot, true, std::ptr::null_mut())).t_len as usize;
            self.rows += 1;
            if self.rows == MOST_ROWS || self.bytes >= MOST_BYTES {
                self.flush();
            }
        }
        Ok(())
    }

    unsafe fn flush(&mut self) {
        let (slots, none) = (&mut self.slots[..self.rows], std::ptr::null_mut());
        // SAFETY: the slots are filled, and the table has an access method.
        self.scratch.briefly(|| unsafe {
            if let Some(insert) =
                (!slots.is_empty()).then(|| (*(*self.relation).rd_tableam).multi_insert).flatten()
            {
                let (command, start, count) =
                    (pg_sys::GetCurrentCommandId(true), slots.as_mut_ptr(), slots.len() as i32);
                pg_sys::ffi::pg_guard_ffi_boundary(|| insert(self.relation, start, count, command, 0, none));
            }
            for &slot in &*slots {
                super::versions::index_row(self.target, slot, self.state);
            }
            if let Some(context) = (*self.state).es_per_tuple_exprcontext.as_ref() {
                pg_sys::MemoryContextReset(context.ecxt_per_tuple_memory);
            }
        });
        progress::advance(self.rows as i64);
        (self.rows, self.bytes) = (0, 0);
    }
}

fn altered() -> Error {
    Error::unready("a stored table has other columns than expected")
        .hint("A type or a delta table was altered meanwhile. Try again.")
}
