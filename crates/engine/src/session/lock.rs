//! Locks that SQL cannot take: without a privilege check, without a snapshot, or for a moment.

use super::current::host;
use super::scopes::within;
use crate::error::Result;
use crate::seam::{Lock, Scope, TableOid};

/// Keeps tables and their partitions from being altered or truncated. It blocks no writer.
pub fn for_reading(tables: &[TableOid]) -> Result<()> {
    host().lock(tables, Lock::AccessShare)
}

/// Keeps tables from being altered or truncated, and from getting a new foreign key. It blocks no writer.
pub fn for_writing(tables: &[TableOid]) -> Result<()> {
    host().lock(tables, Lock::RowExclusive)
}

/// Keeps all writers away until the transaction ends.
pub fn against_writers(table: TableOid) -> Result<()> {
    host().lock(&[table], Lock::ShareRowExclusive)
}

/// The lock that setting a trigger takes, or dropping one.
pub fn for_trigger(table: TableOid, drops: bool) -> Result<()> {
    host().lock(&[table], if drops { Lock::AccessExclusive } else { Lock::ShareRowExclusive })
}

/// Waits for the transactions that have written the table, and holds up nobody.
pub fn after_writers(table: TableOid) -> Result<()> {
    host().wait_for_writers(table)
}

/// Waits until no other transaction applies changes to the tables, and keeps the next one waiting.
/// The application's own writes never notice.
pub fn take_turns(tables: &[TableOid]) -> Result<()> {
    host().take_turns(tables).map_err(|error| {
        error
            .during("another apply or sync is at work on the same tables")
            .or_hint("Try again when it has ended.")
    })
}

/// Takes the table's turn if that needs no wait, and says whether it did.
pub fn try_turn(table: TableOid) -> Result<bool> {
    host().try_turn(table)
}

/// Runs `work` while no other session does so for the same relation.
pub fn briefly<T>(relation: TableOid, work: impl FnOnce() -> Result<T>) -> Result<T> {
    within(Scope::Alone(relation), work)
}
