//! What is stored of a table's local ids, and what a call has worked out.

use std::rc::Rc;

use crate::error::Result;
use crate::model::{IdMap, IdMemory, Table};

/// Reads what earlier runs have stored of a table's ids, for one origin.
#[derive(Clone, Copy)]
pub struct IdStore {
    pub memory: fn(&Table, &str) -> Result<Option<IdMemory>>,
    /// The highest id that the table's base knows the source to have had. The outer `None` means that the base cannot
    /// tell. The last argument says whether the origin is a release.
    pub highest_in_base: fn(&Table, &str, bool) -> Result<HighestId>,
    /// The ids that were drawn for a natural key, and that a row with another key has got since.
    pub usurped: fn(&Table) -> Result<Vec<i64>>,
}

/// One table's ids in one snapshot of its source.
pub struct Ids {
    pub map: Rc<IdMap>,
    /// The epoch of the remembered map. `None` if the table's ids are not remembered.
    pub epoch: Option<i64>,
    /// The digest of the natural key of each row that was read at the source, with the row's id here. The rows that
    /// were not read have the same natural key on both sides.
    pub keys: Vec<(u128, i64)>,
}

pub type HighestId = Option<Option<i64>>;
