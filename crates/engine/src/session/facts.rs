//! What the destination says of itself and of this session.

use super::current::host;
use crate::error::Result;
use crate::seam::{RoleOid, TableOid};

pub fn database_name() -> Result<String> {
    Ok(sql!("SELECT current_database()::text").first_text()?.unwrap_or_default())
}

/// The table's name, qualified, and quoted where it must be.
pub fn table_name(table: TableOid) -> Result<String> {
    Ok(sql!("SELECT {table}::oid::regclass::text", table).first_text()?.unwrap_or_default())
}

/// The destination's version, as `server_version_num` has it.
pub fn version() -> i32 {
    host().version()
}

/// The OID of one of syncunit's own tables or sequences.
pub fn own_relation(name: &'static str) -> Result<TableOid> {
    host().own_relation(name)
}

pub fn current_role() -> RoleOid {
    host().current_role()
}

/// Whether the current role has the other's rights, or could take them with SET ROLE.
pub fn is_member(of: RoleOid) -> bool {
    host().is_member(of)
}

/// A random number. Unlike SQL's `random()`, it neither follows nor disturbs the session's `setseed`.
pub fn random() -> Result<i64> {
    host().random()
}

/// Tells this session from every other one, past or present.
pub fn session_id() -> String {
    host().session_id()
}

/// A sequence's `last_value` and `is_called`, with no check of rights.
pub fn sequence_state(sequence: TableOid) -> Result<(i64, bool)> {
    host().sequence_state(sequence)
}

/// Whether a row's `xmin` is this transaction's, or one of its subtransactions'.
pub fn is_this_transaction(xmin: i64) -> Result<bool> {
    host().is_this_transaction(xmin)
}

/// Whether triggers of the table wait for the end of the transaction.
pub fn has_pending_triggers(table: TableOid) -> Option<bool> {
    host().has_pending_triggers(table)
}

/// The directories under which linked files may lie, with commas between them.
pub fn file_roots() -> Result<String> {
    host().file_roots()
}

/// Whether the extension runs the call. Only then can a statement use its C functions, or run as a table's owner.
pub fn is_extension() -> bool {
    host().is_extension()
}

/// The names of the servers that can be a source.
pub fn servers() -> Result<Vec<String>> {
    host().servers()
}
