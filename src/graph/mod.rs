//! In: changed rows. Out: their units, the edges between them, and what is blocked.

mod cascade;
mod edges;
mod moves;
mod probes;
mod reach;
mod references;
mod standing;

mod uniques;
mod units;

pub use cascade::rows_in_the_way;
pub use edges::{Checks, Edges};
pub use probes::{Probe, probes};
pub use standing::as_they_will_stand;
pub use units::Units;
