//! In: what a run found. Out: the stored tables, and their rows again for review and apply.
//!
//! Everything here that touches those tables runs as the keeper. Whatever needs a user's types to
//! be cast or printed happens before or after, in a spool.

mod approved;
mod blocked;
mod changes;
mod columns;
pub mod delta;
pub mod events;
mod failures;
pub mod files;
mod load;
pub mod meanings;
mod outcome;
mod overview;
pub mod pending;
mod purge;
mod reserved;
mod review;
mod runs;
mod save;
mod shape;
mod stored_graph;
pub mod tree;
mod undo;
pub mod watches;

pub use approved::{Approved, approved, earlier_links, given_columns};
pub use blocked::blocked_error;
pub use changes::{ChangeOfRun, applied_changes, changes_of};
pub use failures::record_failures;
pub use load::{StoredRun, last_run};
pub use outcome::{Applied, Recorded, record_apply};
pub use overview::{Statuses, add_needs, add_units, change_heads, run_head};
pub use purge::{Retention, purge};
pub use reserved::Reservations;
pub use review::{cascading_plan, diff, plan};
pub use runs::{
    entities_that_delete, expected_differences, hold_run, owner_of_run, owners_of_runs, pin, units_of,
};
pub use save::{Found, Saved, TableRun, save_run};
pub use stored_graph::{StoredGraph, required};
pub use undo::{StoredApply, keep_rows};
