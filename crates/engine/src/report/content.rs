//! What a page shows.

use super::ShownRows;
use crate::model::{Along, RunHead, Total, UnitGraph};
use crate::words::OnBlocked;

pub struct Page {
    pub head: RunHead,
    /// The totals, in the order of the entities.
    pub totals: Vec<Total>,
    /// The units that are listed.
    pub shown: Vec<i64>,
    pub graph: UnitGraph,
    pub rows: ShownRows,
    /// What ticked units bring along, for each value of `on_blocked`. A value that is missing gives the same as the
    /// first.
    pub along: Vec<(OnBlocked, Along)>,
}
