//! Databases on the two servers of `scripts/with-servers`, for the tests and the benchmark.

mod database;
mod sides;

pub use database::{Database, Server};
pub use sides::Sides;
