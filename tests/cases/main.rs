//! Tests between two real servers, run as an ordinary role.

mod forms;
mod random;
