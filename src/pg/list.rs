//! PostgreSQL's lists of nodes.

use pgrx::{PgList, pg_sys};

/// # Safety
/// It is a list of nodes, or null.
pub(super) unsafe fn elements(list: *mut pg_sys::List) -> Vec<*mut pg_sys::Node> {
    // SAFETY: guaranteed by the caller.
    unsafe { PgList::from_pg(list) }.iter_ptr().collect()
}
