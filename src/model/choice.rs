//! What a DBA picks, and what that comes to.

use super::{OnBlocked, Pull};

#[derive(Clone)]
pub struct Pick {
    pub units: Vec<i64>,
    pub pull: Pull,
    pub on_blocked: OnBlocked,
    pub except_changes: Vec<i64>,
}

/// Each is indexed by a change's place in the graph.
pub struct Choice {
    /// What to write.
    pub written: Vec<bool>,
    /// The blocked changes that the picked units hold or require.
    pub blocked: Vec<bool>,
    /// For a change outside the picked units: the one that pulled it, or its unit, in.
    pub pulled_by: Vec<Option<u32>>,
}
