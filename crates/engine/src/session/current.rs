//! The host of the current thread.
//!
//! A call has one session from start to end, so it is kept here and not passed through every function.

use std::cell::Cell;

use crate::seam::Session;

thread_local! {
    static HOST: Cell<Option<&'static dyn Session>> = const { Cell::new(None) };
}

/// A host calls this before any other function of the engine.
pub fn set_host(host: &'static dyn Session) {
    HOST.set(Some(host));
}

#[inline]
pub(super) fn host() -> &'static dyn Session {
    HOST.get().expect("the thread has a host")
}
