//! The conditions under which statements run: settings, role, snapshot and locks.

use std::ffi::{CStr, CString};

use super::oids::{RoleOid, TableOid};
use crate::error::Result;

/// What runs inside a scope. The host calls it once.
pub type Work<'a> = &'a mut dyn FnMut() -> Result<()>;

pub type Settings<'a> = [(&'a CStr, &'a CStr)];

/// Set on both sides, so that a value has one text form and no query waits for a compiler.
pub const FIXED_SETTINGS: [(&CStr, &CStr); 11] = [
    (c"TimeZone", c"UTC"),
    (c"DateStyle", c"ISO, MDY"),
    (c"IntervalStyle", c"postgres"),
    (c"extra_float_digits", c"3"),
    (c"bytea_output", c"hex"),
    (c"lc_monetary", c"C"),
    (c"standard_conforming_strings", c"on"),
    (c"array_nulls", c"on"),
    (c"quote_all_identifiers", c"off"),
    (c"jit", c"off"),
    (c"timezone_abbreviations", c"Default"),
];

/// The settings that a call sets beyond `FIXED_SETTINGS`, at the destination alone.
pub const LOCAL_SETTINGS: [(&CStr, &CStr); 4] = [
    SEARCH_PATH,
    (c"xmloption", c"content"),
    (c"transform_null_equals", c"off"),
    // A user's table is read whole or not at all.
    (c"row_security", c"off"),
];

pub const SEARCH_PATH: (&CStr, &CStr) = (c"search_path", c"pg_catalog, pg_temp");

/// The settings that a call resets to what a new session would have. No value's text depends on them, but some
/// functions do.
pub const DEFAULT_SETTINGS: [&CStr; 3] = [c"lc_numeric", c"lc_time", c"default_text_search_config"];

/// A scope that a host can open. For each, the function in `session` that opens it says what it is for.
pub enum Scope<'a> {
    Settings(&'a Settings<'a>),
    /// Those of the caller's own settings whose names the function picks.
    CallerSettings(&'a dyn Fn(&CStr) -> bool),
    /// The given values stand in for the caller's own settings.
    AsIfCallerHad(Vec<(&'static CStr, CString)>),
    /// Binary values are in the database's encoding, whatever the client's is.
    ServerEncoding,
    Role(RoleOid),
    Keeper,
    DeltaOwner(RoleOid),
    ForeignKeyCheck(RoleOid),
    Triggers,
    /// All statements read in one snapshot, which is taken now.
    NewSnapshot,
    /// A `NewSnapshot` whose work is long, and need not be in one transaction with what comes before and after it.
    LastingSnapshot,
    /// Statements read in the snapshot of the enclosing `NewSnapshot` again.
    EarlierSnapshot,
    /// Each statement takes its own snapshot, and may write.
    OwnSnapshots,
    /// No other session is in this scope for the same relation. A host may roll the work back, so it must only move sequences.
    Alone(TableOid),
}

/// A lock on a table and its partitions, until the transaction ends. A host without the extension passes over a table that
/// its role can neither lock nor use, and fails if the role can use some of its columns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lock {
    AccessShare,
    RowExclusive,
    ShareRowExclusive,
    AccessExclusive,
}
