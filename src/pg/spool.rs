//! A spool's rows in a tuplestore, which a statement reads as a named relation.
//!
//! It spills to disk, writes no table and no WAL, and tells the planner its exact size.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use engine::error::Result;
use engine::seam;
use engine::seam::{CollationOid, NewColumn, StoreReader, Value};
use engine::sql::Sql;
use itertools::Itertools;
use pgrx::pg_sys;
use pgrx::pg_sys::Datum;

use super::guard::attempt;
use super::large::large_values;
use super::memory::Memory;
use super::planner;
use super::planner::Order;
use super::reader::TupleReader;
use super::row::{Slot, attributes, varlena};
use super::text::to_server;

/// The memory that one spool may use. A run has several spools for each table, so each stays well under `work_mem`.
const MEMORY_KB: i32 = 512;

unsafe extern "C-unwind" {
    fn tuplestore_end(store: *mut pg_sys::Tuplestorestate);
}

pub struct TupleStore {
    number: u64,
    store: *mut pg_sys::Tuplestorestate,
    description: pg_sys::TupleDesc,
    rows: Cell<usize>,
    order: Cell<Order>,
    /// The first column of the last row, as long as the rows are in order.
    last: Cell<i64>,
    is_costly_to_copy: Cell<bool>,
    /// Reused for each row.
    buffers: RefCell<(Vec<Datum>, Vec<bool>)>,
    /// The slot of `take`, made at its first use.
    slot: Cell<*mut pg_sys::TupleTableSlot>,
    scratch: Memory,
    memory: Memory,
}

/// A spool under another name, for which the planner is told another number of rows.
struct Few {
    store: Rc<TupleStore>,
    rows: usize,
}

impl TupleStore {
    fn name(&self) -> String {
        format!("syncunit_spool_{}", self.number)
    }
}

impl Few {
    fn name(&self) -> String {
        format!("{}_of_{}", self.store.name(), self.rows)
    }
}

impl TupleStore {
    /// The tuplestore behind a store that the engine holds.
    pub fn of(store: &dyn seam::Store) -> &Self {
        (store as &dyn Any).downcast_ref().expect("the store is this host's")
    }

    pub fn with_columns(columns: &[NewColumn]) -> Result<Rc<Self>> {
        // SAFETY: each of the description's columns is filled in, and `like` copies it.
        Memory::new().within(|| unsafe {
            let description = pg_sys::CreateTemplateTupleDesc(columns.len() as i32);
            for (number, NewColumn { name, ty, typmod, collation }) in (1..).zip(columns) {
                pg_sys::TupleDescInitEntry(
                    description,
                    number,
                    to_server(name)?.as_ptr(),
                    ty.0.into(),
                    *typmod,
                    0,
                );
                if *collation != CollationOid::NONE {
                    pg_sys::TupleDescInitEntryCollation(description, number, collation.0.into());
                }
            }
            Ok(Self::like(description))
        })
    }

    pub(super) fn like(description: pg_sys::TupleDesc) -> Rc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let memory = Memory::new();
        // SAFETY: the store's files belong to the transaction, so that no subtransaction closes
        // them behind `Drop`'s back.
        let (store, description) = memory.within(|| unsafe {
            let owner = pg_sys::CurrentResourceOwner;
            pg_sys::CurrentResourceOwner = pg_sys::TopTransactionResourceOwner;
            let store = pg_sys::tuplestore_begin_heap(false, false, MEMORY_KB);
            pg_sys::CurrentResourceOwner = owner;
            (store, pg_sys::CreateTupleDescCopy(description))
        });
        Rc::new(Self {
            number: NEXT.fetch_add(1, Ordering::Relaxed),
            store,
            description,
            rows: Cell::new(0),
            // SAFETY: the description is alive.
            order: Cell::new(match unsafe { attributes(description) }.first() {
                Some(first) if first.atttypid == pg_sys::INT8OID => Order::Unique,
                _ => Order::None,
            }),
            last: Cell::new(0),
            is_costly_to_copy: Cell::new(false),
            buffers: RefCell::default(),
            slot: Cell::new(std::ptr::null_mut()),
            scratch: Memory::new(),
            memory,
        })
    }

    pub(super) fn columns(&self) -> &[pg_sys::FormData_pg_attribute] {
        // SAFETY: the description lives as long as the spool.
        unsafe { attributes(self.description) }
    }

    pub(super) fn push_with(
        &self,
        values: &[Value],
        rest: impl IntoIterator<Item = Option<(pg_sys::Oid, Datum)>>,
    ) -> Result<()> {
        self.scratch.briefly(|| {
            let columns = self.columns();
            let (datums, nulls) = &mut *self.buffers.borrow_mut();
            datums.clear();
            nulls.clear();
            let all = values.iter().map(datum).chain(rest.into_iter().map(Ok));
            for (column, value) in columns.iter().zip(all) {
                let value = value?;
                assert!(value.is_none_or(|(ty, _)| ty == column.atttypid), "wrong type for spool");
                datums.push(value.map_or(Datum::null(), |(_, datum)| datum));
                nulls.push(value.is_none());
            }
            assert_eq!(datums.len(), columns.len(), "too few values for spool");
            self.ready_for(|column| (!nulls[column]).then(|| datums[column]));
            let TupleStore { store, description, .. } = self;
            // SAFETY: there is a value of the right type for each column.
            unsafe {
                pg_sys::tuplestore_putvalues(*store, *description, datums.as_mut_ptr(), nulls.as_mut_ptr());
            }
            self.count(datums.first().copied().filter(|_| !nulls[0]));
            Ok(())
        })
    }

    /// Adds a row, which must have the spool's columns and is of no use afterwards.
    pub(super) fn push_row(&self, row: &Slot) {
        // The row is counted first, since copying the tuple may empty the slot's values.
        self.count(self.columns().first().and_then(|_| row.datum(0)));
        self.ready_for(|column| row.datum(column));
        // SAFETY: the store copies the slot's tuple.
        unsafe { pg_sys::tuplestore_puttupleslot(self.store, row.0) };
    }

    /// Prepares the store for a large row. PostgreSQL 18 keeps the first block that a store frees, however large, so
    /// the store is first given a small block to keep.
    #[inline]
    fn ready_for(&self, value: impl Fn(usize) -> Option<Datum>) {
        const BLOCK: usize = 1 << 20;
        if !super::versions::STORES_KEEP_A_BLOCK {
            return;
        }
        let values = self.columns().iter().positions(|column| column.attlen == -1).filter_map(value);
        // SAFETY: these are varlenas.
        if values.map(|datum| unsafe { pgrx::varsize_any(datum.cast_mut_ptr()) }).sum::<usize>() > BLOCK {
            self.memory.free_a_block_below(BLOCK);
            self.is_costly_to_copy.set(true);
        }
    }

    fn count(&self, first: Option<Datum>) {
        let TupleStore { rows, order, last, .. } = self;
        match first.map(|first| first.value() as i64).map(|first| (first, last.replace(first))) {
            Some((first, last)) if first > last || rows.get() == 0 => {}
            Some((first, last)) if first == last && order.get() != Order::None => order.set(Order::Sorted),
            _ => order.set(Order::None),
        }
        rows.set(rows.get() + 1);
    }
}

impl seam::Store for TupleStore {
    fn relation(self: Rc<Self>, estimate: Option<usize>) -> Sql {
        match estimate.map(|rows| Few { store: self.clone(), rows }) {
            Some(few) => Sql::spool(few.name(), Rc::new(few)),
            None => Sql::spool(self.name(), self),
        }
    }

    fn rows(&self) -> usize {
        self.rows.get()
    }

    fn is_sorted(&self) -> bool {
        self.order.get() != Order::None
    }

    fn is_costly_to_copy(&self) -> bool {
        self.is_costly_to_copy.get()
    }

    fn empty_copy(&self) -> Rc<dyn seam::Store> {
        Self::like(self.description)
    }

    fn push(&self, values: &[Value]) -> Result<()> {
        self.push_with(values, [])
    }

    fn push_from(&self, values: &[Value], row: &seam::Row, first: usize) -> Result<()> {
        let row = Slot::of(row);
        // SAFETY: the description lives as long as the row.
        let columns = unsafe { attributes(row.description()) }.iter().enumerate().skip(first);
        self.push_with(values, columns.map(|(i, column)| row.datum(i).map(|d| (column.atttypid, d))))
    }

    fn take(&self, count: usize) -> Rc<dyn seam::Store> {
        let TupleStore { store, description, slot, memory, .. } = self;
        let part = Self::like(*description);
        // SAFETY: read pointer 0 is ours alone, since each scan by SQL allocates its own.
        memory.within(|| unsafe {
            if slot.get().is_null() {
                let kind = &raw const pg_sys::TTSOpsMinimalTuple;
                slot.set(pg_sys::MakeSingleTupleTableSlot(*description, kind));
            }
            pg_sys::tuplestore_select_read_pointer(*store, 0);
            while part.rows.get() < count && pg_sys::tuplestore_gettupleslot(*store, true, true, slot.get()) {
                super::guard::check_interrupts();
                part.push_row(&Slot::new(slot.get()));
            }
        });
        part
    }

    fn each(self: Rc<Self>, each: &mut dyn FnMut(&seam::Row) -> Result<()>) -> Result<()> {
        let (memory, mut reader) = (Memory::new(), TupleReader::new(self.store, self.description, self));
        while let Some(row) = reader.row() {
            memory.briefly(|| each(row))?;
            reader.advance();
        }
        Ok(())
    }

    fn reader(self: Rc<Self>) -> Box<dyn seam::StoreReader> {
        Box::new(TupleReader::new(self.store, self.description, self))
    }

    fn large_values(self: Rc<Self>, least: usize) -> Vec<seam::LargeValue> {
        let columns = self.columns().iter().positions(|column| column.attlen == -1).collect_vec();
        large_values(TupleReader::new(self.store, self.description, self), &columns, least)
    }
}

fn datum(value: &Value) -> Result<Option<(pg_sys::Oid, Datum)>> {
    Ok(match *value {
        Value::Null => None,
        Value::Int(value) => Some((pg_sys::INT8OID, Datum::from(value))),
        Value::Bytes(bytes) => Some((pg_sys::BYTEAOID, varlena(bytes)?)),
        // Every server encoding contains ASCII.
        Value::Text(text) if text.bytes().all(|byte| (1..128).contains(&byte)) => {
            Some((pg_sys::TEXTOID, varlena(text.as_bytes())?))
        }
        Value::Text(text) => {
            let text = to_server(text)?;
            // SAFETY: copies a C string.
            let text = unsafe { pg_sys::cstring_to_text(text.as_ptr()) };
            Some((pg_sys::TEXTOID, Datum::from(text)))
        }
    })
}

/// The statement's spools as PostgreSQL's named relations, made in the current context.
pub(super) fn relations(sql: &Sql) -> impl Iterator<Item = pg_sys::EphemeralNamedRelation> {
    let spools = sql.spools().iter().filter_map(|spool| match spool.downcast_ref::<TupleStore>() {
        Some(spool) => {
            planner::declare(CString::new(spool.name()).ok()?, spool.order.get());
            Some((spool.name(), spool, spool.rows.get()))
        }
        None => spool.downcast_ref::<Few>().map(|few| (few.name(), &*few.store, few.rows)),
    });
    spools.unique_by(|spool| spool.0.clone()).map(|(name, spool, rows)| {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: `sql` keeps the store alive.
        unsafe {
            let relation: pg_sys::EphemeralNamedRelation =
                pg_sys::palloc0(size_of::<pg_sys::EphemeralNamedRelationData>()).cast();
            (*relation).md.name = pg_sys::pstrdup(name.as_ptr());
            (*relation).md.tupdesc = spool.description;
            (*relation).md.enrtuples = rows as f64;
            (*relation).reldata = spool.store.cast();
            relation
        }
    })
}

impl Drop for TupleStore {
    fn drop(&mut self) {
        planner::declare(CString::new(self.name()).unwrap_or_default(), Order::None);

        // SAFETY: no statement that names the spool is running. Closing flushes the file, which
        // fails again after a full disk; that error is already on its way.
        drop(unsafe { attempt(|| tuplestore_end(self.store)) });
    }
}
