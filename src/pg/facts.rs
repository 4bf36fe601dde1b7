//! What this server says of itself.

use pgrx::pg_sys;

use crate::error::{Error, Result};

pub fn database_name() -> Result<String> {
    Ok(sql!("SELECT current_database()::text").first_text()?.unwrap_or_default())
}

/// Qualified, and quoted where it must be.
pub fn table_name(table: u32) -> Result<String> {
    Ok(sql!("SELECT {table}::oid::regclass::text", table).first_text()?.unwrap_or_default())
}

/// Unlike `random()`, it neither follows nor disturbs the session's `setseed`.
pub fn random() -> Result<i64> {
    let mut value = 0_i64;
    // SAFETY: it fills the eight bytes.
    let filled = unsafe { pg_sys::pg_strong_random((&raw mut value).cast(), size_of::<i64>()) };
    filled.then_some(value).ok_or_else(|| Error::internal("could not generate a random seed"))
}

/// Tells this session from every other one, past or present.
pub fn session_id() -> String {
    // SAFETY: reads two globals.
    let (start, pid) = unsafe { (pg_sys::MyStartTimestamp, pg_sys::MyProcPid) };
    format!("{start:x}.{pid:x}")
}
