//! Capture records the keys of written rows, at a source and here, so that a compare need not read whole tables.
//!
//! `set_up` starts and stops it, `record` has the triggers and the readers of logs and slots, and `refresh` is a run's use
//! of them.

mod check;
pub mod design;
mod hooks;
pub(crate) mod model;
pub(crate) mod record;
mod refresh;
pub mod set_up;
pub(crate) mod store;
mod tapping;
pub mod watching;

pub use hooks::Capture;
