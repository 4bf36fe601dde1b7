//! In: the rows of routed tables, and what neighbours have sent. Out: who is to be told of which, and which of
//! theirs go in.
//!
//! Nothing here writes a table.

mod buckets;
pub mod large;
mod merge;
pub mod rows;
mod screen;
mod sort;
pub mod wire;

pub use buckets::Buckets;
pub use merge::{MergedUpdate, merge};
pub use screen::{BOTH_CHANGED, Case, Verdict, screen};
pub use sort::{Arrival, RoutedSighting, Sorter};
