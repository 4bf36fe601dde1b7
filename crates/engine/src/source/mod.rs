//! In: entities and where their sources are. Out: a `TablePair` for each table, with an open `Source`.

mod convert;
mod drift;
mod filter;
mod filter_row;
mod frozen;
mod heirs;
mod history;
mod left_behind;
mod likeness;
mod local;
mod local_ids;
mod mapping;
mod misfits;
mod monitor;
mod on_path;
mod pair;
mod placement;
mod queue;
mod reading_settings;
mod remote;
mod server;
mod sources;
mod staging;
mod tap;
mod typed;
mod under_settings;
mod vanished;
mod view;

pub use frozen::thaw;
pub use frozen::unbounded;
pub use local::Local;
pub use local_ids::known::IdStore;
pub use sources::Sources;
pub use sources::Use;
pub use view::Definition;
pub use view::define;
