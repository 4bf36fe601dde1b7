//! What a page shows.

use serde::{Deserialize, Serialize};

use super::ShownRows;
use crate::model::{Along, RunHead, Total, UnitGraph, UnitHead};
use crate::words::OnBlocked;

/// Some units of a run.
#[derive(Serialize, Deserialize)]
pub struct ShownUnits {
    pub head: RunHead,
    /// The units that are listed. The graph may have others too, which those require.
    pub ids: Vec<i64>,
    pub graph: UnitGraph,
    pub rows: ShownRows,
}

impl ShownUnits {
    pub fn listed(&self) -> impl Iterator<Item = &UnitHead> + Clone {
        self.ids.iter().filter_map(|id| self.graph.units.get(id))
    }
}

/// The page that is saved and mailed.
pub struct Page {
    pub units: ShownUnits,
    /// The totals, in the order of the entities.
    pub totals: Vec<Total>,
    /// What ticked units bring along, for each value of `on_blocked`. A value that is missing gives the same as the
    /// first.
    pub along: Vec<(OnBlocked, Along)>,
}
