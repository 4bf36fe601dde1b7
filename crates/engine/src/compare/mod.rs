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
mod stamps;

pub use collector::Collector;
pub use collector::Counts;
pub use duplicates::check_key;
pub use find::MAX_FOUND;
pub use find::Wish;
pub use find::compare;
pub use find::keys_of;
pub use find::logged;
pub use find::taken_on_trust;
pub use find::text_arrays;
pub use find::unnested;
pub use flaws::taken_keys;
pub use flaws::unfounded;
pub use instances::Instances;
pub use instances::MAX_KEYS;
pub use left_out::LeftOut;
pub use left_out::without;
pub use scan::try_queries;
pub use stamps::stamped;
pub use stamps::times;
