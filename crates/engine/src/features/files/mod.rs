//! Linked files. A compare surveys them, and notes with each change those that it needs. Where only a file differs,
//! its rows become updates that write the values which they have. An apply ships the files of the chosen changes.

mod recovery;
mod hooks;
mod admit;
mod model;
pub mod set_up;
mod records;
pub mod disk;
mod purge;
mod ship;
mod stage;
mod survey;
mod surveyor;









pub use hooks::LinkedFiles;
