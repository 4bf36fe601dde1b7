//! Linked files. A compare surveys them, and notes with each change those that it needs. Where only a file differs,
//! its rows become updates that write the values which they have. An apply ships the files of the chosen changes.

mod admit;
pub mod disk;
mod hooks;
mod model;
mod purge;
mod records;
mod recovery;
pub mod set_up;
mod ship;
mod stage;
mod survey;
mod surveyor;

pub use hooks::LinkedFiles;
