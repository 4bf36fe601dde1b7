//! What a page shows.

use super::ShownRows;
use crate::model::{Along, RunHead, Total, UnitGraph};
use crate::words::OnBlocked;

pub struct Page {
    pub head: RunHead,
    /// In the order of the entities.
    pub totals: Vec<Total>,
    /// The units that are listed.
    pub shown: Vec<i64>,
    pub graph: UnitGraph,
    pub rows: ShownRows,
    /// What ticks bring along. A way of dealing with blocked rows that is missing comes to the same as the first.
    pub along: Vec<(OnBlocked, Along)>,
}
