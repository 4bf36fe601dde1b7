//! Text between Rust's UTF-8 and the database's encoding.

use std::ffi::CString;

use super::current::host;
use crate::error::Result;
use crate::seam::Batch;

pub fn to_server(text: &str) -> Result<CString> {
    host().to_server(text)
}

pub fn from_server(bytes: &[u8]) -> Result<String> {
    host().read_text(bytes)
}

/// Converts text for a message, which must come out even if a character cannot be converted.
pub fn from_server_lossy(bytes: &[u8]) -> String {
    let escaped = |&byte: &u8| if byte.is_ascii() { char::from(byte) } else { '?' };
    from_server(bytes).unwrap_or_else(|_| bytes.iter().map(escaped).collect())
}

/// From the encoding with this number to the database's. After an error, a rollback must follow.
pub fn recoded(text: &[u8], encoding: i64) -> Result<Vec<u8>> {
    host().recoded(text, encoding)
}

/// The first column of rows of text, without its NULLs.
pub fn texts(batch: &Batch) -> Result<Vec<String>> {
    (0..batch.len()).filter_map(|i| batch.row(i).field(0)).map(from_server).collect()
}
