//! Reads a tuplestore from Rust, row by row.

use std::any::Any;
use std::rc::Rc;

use engine::seam;
use engine::seam::StoreReader;
use pgrx::pg_sys;

use super::large::is_same_pointer;
use super::memory::Memory;
use super::row::{Slot, attributes, payload};

pub struct TupleReader {
    row: Option<Slot>,
    slot: *mut pg_sys::TupleTableSlot,
    store: *mut pg_sys::Tuplestorestate,
    pointer: i32,
    scratch: Memory,
    memory: Memory,
    _owner: Rc<dyn Any>,
}

impl TupleReader {
    /// Makes a reader that stands on the first row. `owner` keeps the store and its description alive.
    pub(super) fn new(
        store: *mut pg_sys::Tuplestorestate,
        description: pg_sys::TupleDesc,
        owner: Rc<dyn Any>,
    ) -> Self {
        let memory = Memory::new();
        // SAFETY: as a scan by SQL starts. The description is not reference-counted.
        let (slot, pointer) = memory.within(|| unsafe {
            let pointer = pg_sys::tuplestore_alloc_read_pointer(store, pg_sys::EXEC_FLAG_REWIND as i32);
            pg_sys::tuplestore_select_read_pointer(store, pointer);
            pg_sys::tuplestore_rescan(store);
            (pg_sys::MakeSingleTupleTableSlot(description, &raw const pg_sys::TTSOpsMinimalTuple), pointer)
        });
        let mut reader =
            Self { row: None, slot, store, pointer, scratch: Memory::new(), memory, _owner: owner };
        reader.advance();
        reader
    }
}

impl StoreReader for TupleReader {
    fn advance(&mut self) {
        super::guard::check_interrupts();
        // SAFETY: the slot gets a copy of the tuple, which it holds until the next call.
        self.row = self.memory.within(|| unsafe {
            pg_sys::tuplestore_select_read_pointer(self.store, self.pointer);
            pg_sys::tuplestore_gettupleslot(self.store, true, true, self.slot).then(|| Slot::new(self.slot))
        });
    }

    fn row(&self) -> Option<&seam::Row> {
        self.row.as_ref().map(|row| row as _)
    }

    fn same(&self, other: &dyn StoreReader, column: usize) -> bool {
        let other: &Self = (other as &dyn Any).downcast_ref().expect("the reader is this host's");
        let (ours, theirs) = self.row.as_ref().zip(other.row.as_ref()).expect("both stand on a row");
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
