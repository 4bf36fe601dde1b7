//! In: changed rows. Out: their units, the edges between them, what is blocked, and why.

mod builder;
mod cascade;
mod edges;
mod inquiries;
mod labels;
mod moves;
mod pulled;
mod rank;
mod reach;
mod references;
mod remarks;
mod row_checks;
mod sifting;
mod standing;
mod uniques;
mod units;
mod users;

pub use builder::Checks;
pub use cascade::rows_in_the_way;
pub use edges::Edges;
pub use inquiries::{Inquiry, inquiries};
pub use labels::{labelled, with_labels};
pub use moves::{Move, Moves};
pub use remarks::remarks;
pub use standing::as_they_will_stand;
pub use units::Units;
