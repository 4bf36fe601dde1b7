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
}

/// The lists of flags are indexed by a change's place in the graph.
pub struct Choice {
    /// What to write.
    pub written: Vec<bool>,
    /// The blocked changes that the picked units hold or require, or for which `skip` leaves one out.
    pub blocked: Vec<bool>,
    /// For a change outside the picked units: the one that pulled it, or its unit, in.
    pub pulled_by: Vec<Option<u32>>,
    /// The picked units that are left out for requiring a withheld one, each with that one.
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
        }
    }
}
