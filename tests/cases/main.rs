//! Tests between two real servers, run as an ordinary role.

mod backups;
mod cascade;
mod concurrency;
mod faults;
mod forms;
mod interrupts;
mod keys;
mod links;
mod methods;
mod options;
mod progress;
mod random;
mod references;
mod retention;
mod rights;
mod schema_changes;
mod soak;
mod sources;
mod stale;
mod sync;
mod tables;
mod undo;
mod values;
