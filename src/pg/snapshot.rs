//! One snapshot for many statements.

use std::cell::Cell;

use pgrx::pg_sys;

use crate::error::Result;

thread_local! {
    static PINNED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, with its statements under the active snapshot or each under its own.
pub(super) fn with_pinned<T>(is_pinned: bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_pinned = PINNED.replace(is_pinned);
    let result = super::guard::catch(work);
    PINNED.set(was_pinned);
    result
}

pub(super) fn is_pinned() -> bool {
    PINNED.get()
}

pub struct Snapshot;

/// The database as it was when `Snapshot::remember` was called.
pub struct Earlier(());

impl Earlier {
    /// Runs `work`, which only reads, in that snapshot. It must not be called inside `Snapshot::pin`.
    pub fn look<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        with_pinned(true, work)
    }
}

impl Snapshot {
    /// Lets `work` write, and still look at the database as it is now.
    pub fn remember<T>(work: impl FnOnce(&Earlier) -> Result<T>) -> Result<T> {
        Self::pin(|| with_pinned(false, || work(&Earlier(()))))
    }

    /// For a repair of syncunit's own objects, which may be needed in the middle of reading.
    pub fn unpinned<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        with_pinned(false, work)
    }

    /// Runs `work`, which only reads, in one snapshot taken now. Under REPEATABLE READ that is
    /// newer than the transaction's, which predates our locks and so could miss a constraint, a
    /// referencing row, or all rows of a table that was truncated and reloaded.
    pub fn pin<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: push and pop are paired.
        unsafe {
            pg_sys::CommandCounterIncrement();
            pg_sys::PushActiveSnapshot(pg_sys::GetLatestSnapshot());
            let result = with_pinned(true, work)?;
            pg_sys::PopActiveSnapshot();
            Ok(result)
        }
    }
}
