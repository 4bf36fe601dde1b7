//! In: a `TablePair` and a `Selection`. Out: the rows that differ, to a `ChangeSink`.
//! Nothing here writes a table.

mod collector;
mod duplicates;
mod find;
mod flaws;
mod given_keys;
mod instances;
mod left_out;
mod merge;
mod reader;
mod scan;
mod sync_columns;

pub use collector::{Collector, Counts};
pub use duplicates::check_key;
pub use find::{
    Compared, MAX_FOUND, Wish, compare, keys_of, logged, sum_ahead, taken_on_trust, text_arrays, unnested,
};
pub use flaws::{taken_keys, unfounded};
pub use instances::{Instances, MAX_KEYS};
pub use left_out::{LeftOut, without};
pub use scan::try_queries;
pub use sync_columns::{times, with_sync_columns};
