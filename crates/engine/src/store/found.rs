//! What a compare hands over to be stored.

use crate::model::{ChangeSet, Outcomes};
use crate::session::Spool;

/// What a run lists. Its changes and units are still numbered from 0.
#[derive(Clone, Copy)]
pub struct Listing<'a> {
    pub changes: &'a ChangeSet,
    /// `id, unit, table_index, op`.
    pub members: &'a Spool,
    pub unit_heads: &'a Spool,
    pub outcomes: &'a Outcomes,
    pub edges: &'a Spool,
    /// Why changes are not ready, from `graph::remarks`.
    pub remarks: &'a Spool,
    /// `unit, needs` of the units that require another.
    pub requirements: &'a Spool,
    /// The `id` of the changes that give up their unique value ahead of time, so that none waits for them.
    pub parked: &'a Spool,
}

/// The run's id, and what to add to its own numbers of units and changes to get their stored ids.
#[derive(Clone, Copy)]
pub struct RunIds {
    pub run: i64,
    pub unit: i64,
    pub change: i64,
}
