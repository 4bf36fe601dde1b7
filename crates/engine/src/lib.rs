//! syncunit's one flow: it compares a destination with a source, works out which changes depend on which, and
//! applies the part that someone picks.
//!
//! The engine writes SQL and leaves running it to a *host*, which implements `seam::Session`.
//! `docs/architecture.md` is the map.

#[macro_use]
pub mod sql;

pub mod api;
mod apply;
mod base;
pub mod catalog;
mod compare;
pub mod error;
pub mod features;
pub mod flow;
mod graph;
pub mod model;
mod plan;
pub mod report;
pub mod seam;
pub mod session;
pub mod sketch;
mod source;
mod sqlstate;
mod store;
mod survey;
pub mod template;
pub mod words;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
