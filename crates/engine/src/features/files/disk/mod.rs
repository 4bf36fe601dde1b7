//! In: paths below a root, here or at a source. Out: what lies there, and copies that are whole and on disk.
//!
//! Nothing here reads or writes a table.

mod protocol;
mod root;
mod store;

use std::io;
use std::io::ErrorKind;

pub use protocol::{chunk, fetch, stats, stats_here};
pub use root::Root;
pub use store::{FileStore, PartialFile};

use crate::error::{Code, Error};

/// The error for a failed operation on a file. `doing` follows "could not" in the message.
fn failed(doing: String, error: &io::Error) -> Error {
    let (code, hint) = match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            (Code::DiskFull, "Make room there, and try again.")
        }
        ErrorKind::PermissionDenied => {
            (Code::InsufficientPrivilege, "Give the user that PostgreSQL runs as access to it.")
        }
        ErrorKind::NotFound => (Code::UndefinedFile, "Create or mount it, on the database's host."),
        _ => (Code::IoError, "Remove the cause, and try again."),
    };
    Error::new(code, format!("could not {doing}: {error}")).hint(hint)
}
