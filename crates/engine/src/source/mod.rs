//! In: entities and where their sources are. Out: a `TablePair` for each table, with an open `Source`.

pub(crate) mod convert;
mod drift;
mod filter;
mod filter_row;
mod frozen;
mod heirs;
pub(crate) mod history;
mod left_behind;
mod likeness;
mod local;
mod local_ids;
pub(crate) mod mapping;
mod misfits;
mod monitor;
pub(crate) mod on_path;
mod pair;
mod pairing;
mod queue;
mod reading_settings;
mod remote;
pub(crate) mod server;
pub(crate) mod sources;
mod staging;
mod typed;
pub(crate) mod under_settings;
mod vanished;

pub use frozen::{thaw, unbounded};
pub use local::Local;
pub use local_ids::known::IdStore;
pub use sources::{Sources, Use};
