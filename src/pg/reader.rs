//! Reads a spool from Rust, so that several can be walked side by side by their `id`.

use pgrx::pg_sys;

use super::large::is_same_pointer;
use super::memory::Memory;
use super::row::{Row, attributes, payload};
use super::spool::Spool;
use crate::error::Result;

pub struct Reader {
    row: Option<Row>,
    slot: *mut pg_sys::TupleTableSlot,
    pointer: i32,
    scratch: Memory,
    memory: Memory,
    spool: Spool,
}

impl Spool {
    /// Stands on the first row. The spool must not grow while it is read.
    pub fn reader(&self) -> Reader {
        let (memory, (store, description)) = (Memory::new(), self.parts());
        // SAFETY: as a scan by SQL starts. The description is not reference-counted.
        let (slot, pointer) = memory.within(|| unsafe {
            let pointer = pg_sys::tuplestore_alloc_read_pointer(store, pg_sys::EXEC_FLAG_REWIND as i32);
            pg_sys::tuplestore_select_read_pointer(store, pointer);
            pg_sys::tuplestore_rescan(store);
            (pg_sys::MakeSingleTupleTableSlot(description, &raw const pg_sys::TTSOpsMinimalTuple), pointer)
        });
        let mut reader =
            Reader { row: None, slot, pointer, scratch: Memory::new(), memory, spool: self.clone() };
        reader.advance();
        reader
    }

    /// A copy with the rows whose `id` is wanted. They are asked for in order.
    pub fn only(&self, mut is_wanted: impl FnMut(i64) -> bool) -> Result<Self> {
        let (part, mut reader) = (self.empty_copy(), self.reader());
        while let Some(row) = reader.row() {
            if is_wanted(row.id(0)) {
                part.push_from(&[], row, 0)?;
            }
            reader.advance();
        }
        Ok(part)
    }

    /// Adds the rows of another spool with the same columns.
    pub fn append(&self, other: &Self) -> Result<()> {
        let mut reader = other.reader();
        while let Some(row) = reader.row() {
            self.push_from(&[], row, 0)?;
            reader.advance();
        }
        Ok(())
    }
}

impl Reader {
    pub fn advance(&mut self) {
        super::guard::check_interrupts();
        let store = self.spool.parts().0;
        // SAFETY: the slot gets a copy of the tuple, which it holds until the next call.
        self.row = self.memory.within(|| unsafe {
            pg_sys::tuplestore_select_read_pointer(store, self.pointer);
            pg_sys::tuplestore_gettupleslot(store, true, true, self.slot).then(|| Row::new(self.slot))
        });
    }

    pub fn row(&self) -> Option<&Row> {
        self.row.as_ref()
    }

    /// The first column.
    pub fn id(&self) -> Option<i64> {
        self.row().map(|row| row.id(0))
    }

    /// Moves on to the row with this id, and says whether there is one. The spool must be sorted.
    pub fn seek(&mut self, id: i64) -> bool {
        while self.id().is_some_and(|at| at < id) {
            self.advance();
        }
        self.id() == Some(id)
    }

    /// Whether both rows have the same stored form in this column, as `record_image_eq` has it.
    pub fn same(&self, other: &Self, column: usize) -> bool {
        let (ours, theirs) = self.row().zip(other.row()).expect("both stand on a row");
        // SAFETY: both values are of the type whose layout is used.
        unsafe {
            let [described, theirs_described] =
                [ours, theirs].map(|row| &attributes(row.description())[column]);
            assert_eq!(described.atttypid, theirs_described.atttypid, "the columns have different types");
            match (ours.datum(column), theirs.datum(column)) {
                (Some(a), Some(b)) if described.attbyval => a == b,
                (Some(a), Some(b)) if described.attlen == -1 => {
                    is_same_pointer(a, b) || self.scratch.briefly(|| payload(a) == payload(b))
                }
                (Some(a), Some(b)) => {
                    let bytes = |datum: pg_sys::Datum| {
                        std::slice::from_raw_parts(
                            datum.cast_mut_ptr::<u8>(),
                            described.attlen.try_into().expect("no column is a C string"),
                        )
                    };
                    bytes(a) == bytes(b)
                }
                (a, b) => a.is_none() && b.is_none(),
            }
        }
    }
}
