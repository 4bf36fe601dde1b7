//! The host's side of a spool: rows that it holds for the length of a call, and that its statements can name.

use std::any::Any;
use std::rc::Rc;

use super::row::{Row, Value};
use crate::error::Result;
use crate::sql::Sql;

/// The host's store of rows. Its rows outlive a savepoint that fails, and any role may read them.
pub trait Store: Any {
    /// The store's name in a statement. `estimate` is a number of rows to tell the planner instead of the true one.
    /// With an estimate the result may be a subquery, and so needs an alias.
    fn relation(self: Rc<Self>, estimate: Option<usize>) -> Sql;

    fn rows(&self) -> usize;

    /// Whether the rows are in the order of their first column, a `bigint`.
    fn is_sorted(&self) -> bool;

    /// Whether a statement that copies its rows would keep the memory of the large ones.
    fn is_costly_to_copy(&self) -> bool;

    fn empty_copy(&self) -> Rc<dyn Store>;

    /// Adds a row that has a value for each column.
    fn push(&self, values: &[Value]) -> Result<()>;

    /// Adds `values` followed by as many columns of `row`, from `first` on, as there is room for.
    fn push_from(&self, values: &[Value], row: &Row, first: usize) -> Result<()>;

    /// Copies the next `count` rows to a new store. Each call goes on where the last one stopped.
    fn take(&self, count: usize) -> Rc<dyn Store>;

    /// Calls `each` for every row, and then frees what reading the row took.
    fn each(self: Rc<Self>, each: &mut dyn FnMut(&Row) -> Result<()>) -> Result<()>;

    /// A reader that stands on the first row. The store must not grow while it is read.
    fn reader(self: Rc<Self>) -> Box<dyn StoreReader>;

    /// The values of at least `least` bytes, in the order of their rows.
    fn large_values(self: Rc<Self>, least: usize) -> Vec<LargeValue>;
}

pub trait StoreReader: Any {
    fn advance(&mut self);

    /// `None` after the last row.
    fn row(&self) -> Option<&Row>;

    /// Whether both readers' rows have the same stored form in this column, as `record_image_eq` has it.
    fn same(&self, other: &dyn StoreReader, column: usize) -> bool;
}

#[derive(Clone, Copy)]
pub struct LargeValue {
    /// The first column of the value's row.
    pub id: i64,
    pub column: usize,
    /// The value's uncompressed size.
    pub bytes: usize,
}
