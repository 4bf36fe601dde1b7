//! In: the rows of routed tables, and what neighbours have sent. Out: which neighbour is to be told of which row, and
//! which of the neighbours' rows go in.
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
pub use screen::{BOTH_CHANGED, Case, Verdict, screen, who_changed};
pub use sort::{Arrival, RoutedSighting, Sorter};
