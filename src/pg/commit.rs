//! Work that must wait until the transaction has committed.

use std::cell::RefCell;
use std::ffi::c_void;

use engine::error::{Error, Report, Result};
use pgrx::pg_sys::{TransactionId, XactEvent};
use pgrx::{pg_guard, pg_sys};

use super::guard::{catch, warning};

type Work = Box<dyn FnOnce() -> Result<()>>;

thread_local! {
    /// The work that waits for the commit, each with the subtransaction that asked for it.
    static WAITING: RefCell<Vec<(TransactionId, Work)>> = RefCell::default();
}

pub(super) fn install() {
    // SAFETY: the function is static, and takes no argument of ours.
    unsafe { pg_sys::RegisterXactCallback(Some(at_end), std::ptr::null_mut()) }
}

pub fn after_commit(work: Work) {
    // SAFETY: a transaction is under way.
    let transaction = unsafe {
        pg_sys::ForceSyncCommit();
        pg_sys::GetCurrentTransactionId()
    };
    WAITING.with_borrow_mut(|waiting| waiting.push((transaction, work)));
}

#[pg_guard]
unsafe extern "C-unwind" fn at_end(event: XactEvent::Type, _argument: *mut c_void) {
    if ![XactEvent::XACT_EVENT_COMMIT, XactEvent::XACT_EVENT_ABORT, XactEvent::XACT_EVENT_PREPARE]
        .contains(&event)
    {
        return;
    }
    for (transaction, work) in WAITING.take().into_iter().filter(|_| event == XactEvent::XACT_EVENT_COMMIT) {
        // SAFETY: the commit is recorded by now, with those of the subtransactions that were not rolled back.
        if unsafe { pg_sys::TransactionIdDidCommit(transaction) } {
            catch(work).unwrap_or_else(|error| warning(in_ascii(error)));
        }
    }
}

/// Reduces an error to ASCII. A character that the database's or the client's encoding lacks would raise an error, and
/// after the commit that is a PANIC.
fn in_ascii(mut error: Error) -> Error {
    let Report { message, detail, hint, .. } = &mut *error.0;
    for text in [message].into_iter().chain(detail).chain(hint) {
        *text = text
            .chars()
            .map(|c| if c.is_ascii() { c.into() } else { c.escape_unicode().to_string() })
            .collect();
    }
    error
}
