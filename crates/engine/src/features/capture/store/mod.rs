//! Keeps what is captured, how far each log has been read, and what waits for the next run.

pub mod events;
pub mod pending;
pub mod watches;
