//! In: a table's changes, and the pages of its base. Out: who changed what, the rows to write, and the pages that
//! are to replace those. Nothing here reads or writes one of syncunit's tables.

mod editor;
mod instances;
mod judge;
mod merge;
mod moves;
mod reasons;
mod relayout;
mod rows;
mod written;

pub use editor::Editor;
pub use editor::Rewritten;
pub use instances::spread_conflicts;
pub use judge::Coverage;
pub use judge::Judge;
pub use judge::Judged;
pub use judge::Parents;
pub use merge::Accounts;
pub use merge::Merged;
pub use merge::as_found;
pub use merge::merge;
pub use moves::Force;
pub use moves::moves_of;
pub use moves::moves_to_marks;
pub use moves::moves_to_unknown;
pub use moves::read_moves;
pub use moves::rewrites_of;
pub use moves::shift;
pub use reasons::reasons;
pub use relayout::files;
pub use relayout::relayout;
pub use rows::Digests;
pub use written::Written;
pub use written::horizon;
