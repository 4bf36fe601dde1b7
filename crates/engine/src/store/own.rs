//! Finds syncunit's own tables.

use crate::error::Result;
use crate::session::as_keeper;

/// One of syncunit's own tables or sequences.
pub fn own(name: &'static str) -> Result<u32> {
    Ok(as_keeper(|| sql!("SELECT 'syncunit.{name}'::regclass::int8", name).first_int())?.unwrap_or_default()
        as u32)
}
