//! In: what a run found. Out: the stored tables, and their rows again for review and apply.
//!
//! Everything here that touches those tables runs as the keeper. Whatever needs a user's types to
//! be cast or printed happens before or after, in a spool.

mod columns;
pub mod delta;
mod load;
mod outcome;
mod review;
mod save;

pub use load::{StoredGraph, StoredRun, last_run};
pub use outcome::{Applied, record_apply};
pub use review::{blocked_error, diff, plan};
pub use save::{Found, TableRun, save_run};
