//! In: entities and where their sources are. Out: an open `Source` and a `TablePair` for each table.

mod convert;
mod local;
mod pair;
mod remote;
mod sources;

pub use sources::{Origin, Sources};
