//! Rows held for the length of a call, which SQL can read like a table.
//!
//! A spool carries rows from one step to the next. It needs no privileges, so it also carries them from one role's
//! statement to another's.

use std::rc::Rc;

use super::current::host;
use super::scopes::joining_spools;
use crate::error::Result;
use crate::seam::{LargeValue, NewColumn, Row, Store, StoreReader, TypeOid, Value};
use crate::sql::{Fragment, Sql};

/// From this many bytes on, a value is worth the work of not storing or printing it again.
pub const LARGE: usize = 64 * 1024;

/// The names and types of a spool's columns, as `columns!` makes them.
pub type SpoolColumns = &'static [(&'static str, TypeOid)];

#[derive(Clone)]
pub struct Spool(Rc<dyn Store>);

/// Reads a spool from Rust, so that several can be walked side by side by their `id`.
pub struct SpoolReader(Box<dyn StoreReader>);

impl Sql {
    pub fn to_spool(&self) -> Result<Spool> {
        host().store(self).map(Spool)
    }

    /// Like `join_spools`, for a query that has no rows unless `input` has some. If `input` is empty, no statement
    /// runs, and the result is an empty spool with `columns`.
    pub fn join_if_any(&self, input: &Spool, columns: SpoolColumns) -> Result<Spool> {
        if input.is_empty() { Spool::of(columns) } else { self.join_spools() }
    }

    /// Like `to_spool`, for a query that joins only spools.
    pub fn join_spools(&self) -> Result<Spool> {
        joining_spools(|| self.to_spool())
    }
}

impl Spool {
    /// An empty spool, as in `Spool::of(columns!(id: INT8, op: TEXT))`.
    pub fn of(columns: SpoolColumns) -> Result<Self> {
        Self::with_columns(
            &columns.iter().map(|&(name, ty)| NewColumn::built_in(name, ty)).collect::<Vec<_>>(),
        )
    }

    pub fn with_columns(columns: &[NewColumn]) -> Result<Self> {
        host().empty_store(columns).map(Self)
    }

    /// A spool with the one column `key`.
    pub fn of_keys<'a>(keys: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let spool = Self::of(columns!(key: TEXT))?;
        keys.into_iter().try_for_each(|key| spool.push(&[Value::Text(key)])).map(|()| spool)
    }

    /// A spool with the one column `id`.
    pub fn of_ids(ids: impl IntoIterator<Item = i64>) -> Result<Self> {
        let spool = Self::of(columns!(id: INT8))?;
        ids.into_iter().try_for_each(|id| spool.push(&[Value::Int(id)])).map(|()| spool)
    }

    /// The host's store that holds the spool's rows.
    pub fn store(&self) -> &dyn Store {
        &*self.0
    }

    pub fn empty_copy(&self) -> Self {
        Self(self.0.empty_copy())
    }

    pub fn len(&self) -> usize {
        self.0.rows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn push(&self, values: &[Value]) -> Result<()> {
        self.0.push(values)
    }

    /// Adds `values` followed by as many columns of `row`, from `first` on, as there is room for.
    pub fn push_from(&self, values: &[Value], row: &Row, first: usize) -> Result<()> {
        self.0.push_from(values, row, first)
    }

    /// Adds the rows of another spool with the same columns.
    pub fn append(&self, other: &Self) -> Result<()> {
        other.each(|row| self.push_from(&[], row, 0))
    }

    /// Adds the rows of a query with the same columns.
    pub fn extend(&self, query: &Sql) -> Result<()> {
        query.scan(|row| self.push_from(&[], row, 0).map(|()| true))
    }

    /// Whether a statement that copies its rows would keep the memory of the large ones.
    pub fn is_costly_to_copy(&self) -> bool {
        self.0.is_costly_to_copy()
    }

    /// Whether the rows are in the order of their first column, a `bigint`.
    pub fn is_sorted(&self) -> bool {
        self.0.is_sorted()
    }

    pub fn sorted(&self) -> Result<Self> {
        if self.is_sorted() {
            Ok(self.clone())
        } else {
            sql!("SELECT * FROM {rows} ORDER BY 1", rows = self).to_spool()
        }
    }

    /// The spool's name for a join that looks up `rows` of its rows in a table.
    ///
    /// The planner costs every look-up as a read from disk, but keys that come in order share their pages. So it is
    /// told of fewer rows, though still too many for a nested loop without an index.
    pub fn to_look_up(&self, rows: usize) -> Sql {
        self.0.clone().relation(Some((rows / 32).max(rows.min(500))))
    }

    /// Copies the next `count` rows to a new spool. Each call goes on where the last one stopped.
    pub fn take(&self, count: usize) -> Self {
        if count == self.len() { self.clone() } else { Self(self.0.take(count)) }
    }

    /// The values of at least `least` bytes, in the order of their rows. The values themselves are not read.
    pub fn large_values(&self, least: usize) -> Vec<LargeValue> {
        if self.is_empty() { Vec::new() } else { self.0.clone().large_values(least) }
    }

    /// Calls `each` for every row, without a statement. The spool must not grow meanwhile.
    pub fn each(&self, mut each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        if self.is_empty() { Ok(()) } else { self.0.clone().each(&mut each) }
    }

    /// What `item` makes of each row.
    pub fn collect<T, All: Default + Extend<T>>(
        &self,
        mut item: impl FnMut(&Row) -> Result<T>,
    ) -> Result<All> {
        let mut all = All::default();
        self.each(|row| item(row).map(|item| all.extend([item]))).map(|()| all)
    }

    /// A reader that stands on the first row. The spool must not grow while it is read.
    pub fn reader(&self) -> SpoolReader {
        SpoolReader(self.0.clone().reader())
    }

    /// A copy with the rows whose `id` is wanted. `is_wanted` is called in the order of the rows.
    pub fn only(&self, mut is_wanted: impl FnMut(i64) -> bool) -> Result<Self> {
        self.only_rows(|row| is_wanted(row.id()))
    }

    /// A copy with the rows that are wanted.
    pub fn only_rows(&self, mut is_wanted: impl FnMut(&Row) -> bool) -> Result<Self> {
        let part = self.empty_copy();
        self.each(|row| if is_wanted(row) { part.push_from(&[], row, 0) } else { Ok(()) }).map(|()| part)
    }
}

impl Fragment for Spool {
    fn add_to(&self, sql: &mut Sql) {
        self.0.clone().relation(None).add_to(sql);
    }
}

impl SpoolReader {
    pub fn advance(&mut self) {
        self.0.advance();
    }

    /// `None` after the last row.
    pub fn row(&self) -> Option<&Row> {
        self.0.row()
    }

    /// The current row's first column.
    pub fn id(&self) -> Option<i64> {
        self.row().map(|row| row.id())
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
        self.0.same(&*other.0, column)
    }
}
