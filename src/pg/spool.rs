//! Rows held for the length of a call, which SQL can read like a table.
//!
//! A spool spills to disk, writes no table and no WAL, and tells the planner its exact size. It
//! needs no privileges, so it also carries rows from one role's statement to another's.

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use itertools::Itertools;
use pgrx::pg_sys::{self, Datum};

use super::guard::attempt;
use super::memory::Memory;
use super::planner::{self, Order};
use super::row::{Row, attributes, varlena};
use super::text::to_server;
use crate::error::Result;
use crate::sql::{Fragment, Sql};

/// A run has several spools for each table, so each stays well under `work_mem`.
const MEMORY_KB: i32 = 512;

unsafe extern "C-unwind" {
    fn tuplestore_end(store: *mut pg_sys::Tuplestorestate);
}

#[derive(Clone)]
pub struct Spool(Rc<Store>);

struct Store {
    number: u64,
    store: *mut pg_sys::Tuplestorestate,
    description: pg_sys::TupleDesc,
    rows: Cell<usize>,
    order: Cell<Order>,
    /// The first column of the last row, while there is an order.
    last: Cell<i64>,
    is_costly_to_copy: Cell<bool>,
    /// Reused for each row.
    buffers: RefCell<(Vec<Datum>, Vec<bool>)>,
    /// The slot of `take`, made at its first use.
    slot: Cell<*mut pg_sys::TupleTableSlot>,
    scratch: Memory,
    memory: Memory,
}

/// A spool under another name, with another estimate.
struct Few {
    store: Rc<Store>,
    rows: usize,
}

impl Store {
    fn name(&self) -> String {
        format!("syncunit_spool_{}", self.number)
    }
}

impl Few {
    fn name(&self) -> String {
        format!("{}_of_{}", self.store.name(), self.rows)
    }
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl Spool {
    /// An empty spool with these columns: `"id int8, op text"`.
    pub fn of(columns: &'static str) -> Result<Self> {
        let columns = columns.split(", ").filter_map(|column| column.split_once(' '));
        let columns = Sql::list(columns.map(|(name, ty)| sql!("NULL::{ty} AS {name}", ty, name)));
        sql!("SELECT {columns} LIMIT 0", columns).to_spool()
    }

    /// With one column, `key`.
    pub fn of_keys<'a>(keys: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let spool = Self::of("key text")?;
        keys.into_iter().try_for_each(|key| spool.push(&[Value::Text(key)])).map(|()| spool)
    }

    pub fn of_ids(ids: impl IntoIterator<Item = i64>) -> Result<Self> {
        let spool = Self::of("id int8")?;
        ids.into_iter().try_for_each(|id| spool.push(&[Value::Int(id)]))?;
        Ok(spool)
    }

    pub(super) fn like(description: pg_sys::TupleDesc) -> Self {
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
        Self(Rc::new(Store {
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
        }))
    }

    pub fn empty_copy(&self) -> Self {
        Self::like(self.0.description)
    }

    pub fn len(&self) -> usize {
        self.0.rows.get()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn columns(&self) -> &[pg_sys::FormData_pg_attribute] {
        // SAFETY: the description lives as long as the spool.
        unsafe { attributes(self.0.description) }
    }

    pub fn push(&self, values: &[Value]) -> Result<()> {
        self.push_with(values, [])
    }

    /// Adds `values` followed by as many columns of `row`, from `first` on, as there is room for.
    pub fn push_from(&self, values: &[Value], row: &Row, first: usize) -> Result<()> {
        // SAFETY: the description lives as long as the row.
        let columns = unsafe { attributes(row.description()) }.iter().enumerate().skip(first);
        self.push_with(values, columns.map(|(i, column)| row.datum(i).map(|d| (column.atttypid, d))))
    }

    pub(super) fn push_with(
        &self,
        values: &[Value],
        rest: impl IntoIterator<Item = Option<(pg_sys::Oid, Datum)>>,
    ) -> Result<()> {
        self.0.scratch.briefly(|| {
            let columns = self.columns();
            let (datums, nulls) = &mut *self.0.buffers.borrow_mut();
            datums.clear();
            nulls.clear();
            let all = values.iter().map(Value::datum).chain(rest.into_iter().map(Ok));
            for (column, value) in columns.iter().zip(all) {
                let value = value?;
                assert!(value.is_none_or(|(ty, _)| ty == column.atttypid), "wrong type for spool");
                datums.push(value.map_or(Datum::null(), |(_, datum)| datum));
                nulls.push(value.is_none());
            }
            assert_eq!(datums.len(), columns.len(), "too few values for spool");
            self.ready_for(|column| (!nulls[column]).then(|| datums[column]));
            let Store { store, description, .. } = &*self.0;
            // SAFETY: there is a value of the right type for each column.
            unsafe {
                pg_sys::tuplestore_putvalues(*store, *description, datums.as_mut_ptr(), nulls.as_mut_ptr());
            }
            self.count(datums.first().copied().filter(|_| !nulls[0]));
            Ok(())
        })
    }

    /// The row must have the spool's columns, and is of no use afterwards.
    pub(super) fn push_row(&self, row: &Row) {
        // First, since copying the tuple may empty the slot's values.
        self.count(self.columns().first().and_then(|_| row.datum(0)));
        self.ready_for(|column| row.datum(column));
        // SAFETY: the store copies the slot's tuple.
        unsafe { pg_sys::tuplestore_puttupleslot(self.0.store, row.0) };
    }

    /// PostgreSQL 18 keeps the first block that a store frees, however large. So before a large row it is given a
    /// small one to keep.
    #[inline]
    fn ready_for(&self, value: impl Fn(usize) -> Option<Datum>) {
        const BLOCK: usize = 1 << 20;
        if !super::versions::STORES_KEEP_A_BLOCK {
            return;
        }
        let values = self.columns().iter().positions(|column| column.attlen == -1).filter_map(value);
        // SAFETY: these are varlenas.
        if values.map(|datum| unsafe { pgrx::varsize_any(datum.cast_mut_ptr()) }).sum::<usize>() > BLOCK {
            self.0.memory.free_a_block_below(BLOCK);
            self.0.is_costly_to_copy.set(true);
        }
    }

    /// Whether a store of the executor's would keep the memory of one of its large rows.
    pub fn is_costly_to_copy(&self) -> bool {
        self.0.is_costly_to_copy.get()
    }

    fn count(&self, first: Option<Datum>) {
        let Store { rows, order, last, .. } = &*self.0;
        match first.map(|first| first.value() as i64).map(|first| (first, last.replace(first))) {
            Some((first, last)) if first > last || rows.get() == 0 => {}
            Some((first, last)) if first == last && order.get() != Order::None => order.set(Order::Sorted),
            _ => order.set(Order::None),
        }
        rows.set(rows.get() + 1);
    }

    /// Whether it is in the order of its first column, a `bigint`.
    pub fn is_sorted(&self) -> bool {
        self.0.order.get() != Order::None
    }

    pub fn sorted(&self) -> Result<Self> {
        if self.is_sorted() {
            Ok(self.clone())
        } else {
            sql!("SELECT * FROM {rows} ORDER BY 1", rows = self).to_spool()
        }
    }

    /// For a join that looks `rows` of these up in a table. The planner takes every look-up for a read from
    /// disk, but keys that come in order share their pages, so it is told of fewer. They stay too many for a
    /// nested loop without an index.
    pub fn to_look_up(&self, rows: usize) -> Sql {
        let few = Few { store: self.0.clone(), rows: (rows / 32).max(rows.min(500)) };
        Sql::spool(few.name(), Rc::new(few))
    }

    pub(super) fn parts(&self) -> (*mut pg_sys::Tuplestorestate, pg_sys::TupleDesc) {
        (self.0.store, self.0.description)
    }

    /// Adds the rows of a query with the same columns.
    pub fn extend(&self, query: &Sql) -> Result<()> {
        query.scan(|row| self.push_from(&[], row, 0).map(|()| true))
    }

    /// Copies the next `count` rows to a new spool. Each call goes on where the last one stopped.
    pub fn take(&self, count: usize) -> Self {
        if count == self.len() {
            return self.clone();
        }
        let Store { store, description, slot, memory, .. } = &*self.0;
        let part = self.empty_copy();
        // SAFETY: read pointer 0 is ours alone, since each scan by SQL allocates its own.
        memory.within(|| unsafe {
            if slot.get().is_null() {
                let kind = &raw const pg_sys::TTSOpsMinimalTuple;
                slot.set(pg_sys::MakeSingleTupleTableSlot(*description, kind));
            }
            pg_sys::tuplestore_select_read_pointer(*store, 0);
            while part.len() < count && pg_sys::tuplestore_gettupleslot(*store, true, true, slot.get()) {
                super::guard::check_interrupts();
                part.push_row(&Row::new(slot.get()));
            }
        });
        part
    }
}

impl Value<'_> {
    fn datum(&self) -> Result<Option<(pg_sys::Oid, Datum)>> {
        Ok(match *self {
            Self::Null => None,
            Self::Int(value) => Some((pg_sys::INT8OID, Datum::from(value))),
            Self::Bytes(bytes) => Some((pg_sys::BYTEAOID, varlena(bytes)?)),
            // Every server encoding contains ASCII.
            Self::Text(text) if text.bytes().all(|byte| (1..128).contains(&byte)) => {
                Some((pg_sys::TEXTOID, varlena(text.as_bytes())?))
            }
            Self::Text(text) => {
                let text = to_server(text)?;
                // SAFETY: copies a C string.
                let text = unsafe { pg_sys::cstring_to_text(text.as_ptr()) };
                Some((pg_sys::TEXTOID, Datum::from(text)))
            }
        })
    }
}

impl From<Option<i64>> for Value<'_> {
    fn from(value: Option<i64>) -> Self {
        value.map_or(Self::Null, Self::Int)
    }
}

impl Fragment for Spool {
    fn add_to(&self, sql: &mut Sql) {
        Sql::spool(self.0.name(), self.0.clone()).add_to(sql);
    }
}

/// The statement's spools as PostgreSQL's named relations, made in the current context.
pub(super) fn relations(sql: &Sql) -> impl Iterator<Item = pg_sys::EphemeralNamedRelation> {
    let spools = sql.spools().iter().filter_map(|spool| match spool.downcast_ref::<Store>() {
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

impl Drop for Store {
    fn drop(&mut self) {
        planner::declare(CString::new(self.name()).unwrap_or_default(), Order::None);

        // SAFETY: no statement that names the spool is running. Closing flushes the file, which
        // fails again after a full disk; that error is already on its way.
        drop(unsafe { attempt(|| tuplestore_end(self.store)) });
    }
}
