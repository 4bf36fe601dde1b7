//! One snapshot for many statements.

use std::cell::Cell;

use engine::error::Result;
use pgrx::pg_sys;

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

pub(super) fn with_latest<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: push and pop are paired.
    unsafe {
        pg_sys::CommandCounterIncrement();
        pg_sys::PushActiveSnapshot(pg_sys::GetLatestSnapshot());
        let result = with_pinned(true, work)?;
        pg_sys::PopActiveSnapshot();
        Ok(result)
    }
}
