//! Tests between two real servers, run as an ordinary role.

mod faults;
mod forms;
mod keys;
mod options;
mod random;
mod references;
mod rights;
mod schema_changes;
mod sources;
mod tables;
mod values;
