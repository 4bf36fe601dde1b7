//! In: a table's changes, and the pages of its base. Out: who changed what, the rows to write, and the base's new
//! pages. Nothing here reads or writes one of syncunit's tables.

mod editor;
mod instances;
mod judge;
mod merge;
mod moves;
mod reasons;
mod relayout;
mod rows;
mod written;

pub use editor::{Editor, Rewritten};
pub use instances::spread_conflicts;
pub use judge::{Coverage, Judge, Judged, Parents};
pub use merge::{Accounts, Merged, as_found, merge};
pub use moves::{Force, moves_of, moves_to_marks, moves_to_unknown, read_moves, rewrites_of, shift};
pub use reasons::reasons;
pub use relayout::{files, relayout};
pub use rows::Digests;
pub use written::{Written, horizon};
