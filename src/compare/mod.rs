//! In: a `TablePair`, a `Source` and a `Selection`. Out: the rows that differ, to a `ChangeSink`.
//! Nothing here writes a table.

mod collector;
mod finder;
mod merge;
mod reader;
mod scan;

pub use collector::{Collector, Counts};
pub use finder::{Finder, Instances, keys_of};
pub use scan::{check_key, compare, try_queries};
