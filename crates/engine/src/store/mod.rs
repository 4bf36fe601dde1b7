//! In: what a run found. Out: the stored tables, and their rows again for review and apply.
//!
//! Everything here that touches those tables runs as the keeper. Whatever needs a user's types to
//! be cast or printed happens before or after, in a spool.

mod accounts;
mod approvals;
pub mod base;
mod blocked;
mod changes;
mod columns;
pub mod delta;
mod diff;
mod edges;
mod failures;
mod found;
pub mod ids;
mod listing;
mod load;
pub mod meanings;
mod outcome;
mod overview;
mod portion;
mod purge;
mod released;
mod reserved;
mod review;
mod runs;
mod save;
mod sequences;
mod shape;
mod stored_graph;
mod stored_rows;
mod stretches;
mod unchanged;
mod undo;
mod unit_list;

pub use accounts::*;
pub use approvals::{add_approval, approvals_of, approvers, guarding_entity, version_of_run};
pub use blocked::*;
pub use changes::*;
pub use diff::*;
pub use failures::*;
pub use found::*;
pub use listing::*;
pub use load::*;
pub use outcome::*;
pub use overview::*;
pub use portion::*;
pub use purge::*;
pub use released::*;
pub use reserved::*;
pub use review::*;
pub use runs::*;
pub use save::*;
pub use sequences::*;
pub use stored_graph::*;
pub use undo::*;
pub use unit_list::*;
