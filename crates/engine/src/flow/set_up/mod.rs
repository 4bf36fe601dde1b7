//! The calls that change the configuration. Each edits it, tries the result against its source, and has the capture follow.

mod ignored;
pub mod mapping;
mod members;
pub mod named;
pub mod options;
pub mod references;
pub mod register;
pub mod schema;
mod sharing;
pub mod suggest;
mod targets;
pub mod transfer;
pub mod upkeep;
pub(crate) mod validate;
