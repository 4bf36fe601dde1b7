//! What a DBA picks, and what that comes to.

mod pulls;

pub use pulls::{Pulls, Walker};

use crate::words::{OnBlocked, OnStale, Pull};

#[derive(Clone)]
pub struct Pick {
    pub units: Vec<i64>,
    pub pull: Pull,
    pub on_blocked: OnBlocked,
    pub on_stale: OnStale,
    pub except_changes: Vec<i64>,
    /// Units to leave out whole, together with all that require them.
    pub withheld: Vec<i64>,
    /// If it is set, only these units are looked at. It is sorted, and has all that the picked units require and that
    /// is not applied yet.
    pub within: Option<Vec<i64>>,
}

/// The changes that a pick comes to. The lists of flags are indexed by a change's place in the graph.
pub struct Choice {
    /// What to write.
    pub written: Vec<bool>,
    /// The blocked changes that the picked units hold or require, or because of which `skip` leaves out a picked unit.
    pub blocked: Vec<bool>,
    /// For each change outside the picked units: the change that pulled it in, or that pulled in its unit.
    pub pulled_by: Vec<Option<u32>>,
    /// The picked units that are left out for requiring a withheld unit, each with that withheld unit.
    pub held_back: Vec<(i64, i64)>,
    /// The picked units that `skip` leaves out, each with the blocked unit that it is or requires.
    pub skipped: Vec<(i64, i64)>,
}

impl Pick {
    pub fn new(units: Vec<i64>, on_blocked: OnBlocked, on_stale: OnStale) -> Self {
        Self {
            units,
            pull: Pull::Rows,
            on_blocked,
            on_stale,
            except_changes: Vec::new(),
            withheld: Vec::new(),
            within: None,
        }
    }
}
