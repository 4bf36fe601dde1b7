//! Tells the planner which spools are in the order of their first column. Most are, and their joins then
//! stream instead of sorting wide rows on disk. No other relation is affected.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, CString};

use pgrx::pg_sys::{PlannerInfo, RangeTblEntry};
use pgrx::{pg_guard, pg_sys};

use super::list::elements;

/// What is known of the order of a spool's first column, a `bigint`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Order {
    None,
    Sorted,
    Unique,
}

thread_local! {
    static ORDERS: RefCell<HashMap<CString, Order>> = RefCell::default();
}

static mut NEXT_PATHS: pg_sys::set_rel_pathlist_hook_type = None;
static mut NEXT_STATISTICS: pg_sys::get_relation_stats_hook_type = None;

pub(super) fn install() {
    // SAFETY: once, when the library is loaded.
    unsafe {
        (NEXT_PATHS, NEXT_STATISTICS) = (pg_sys::set_rel_pathlist_hook, pg_sys::get_relation_stats_hook);
        pg_sys::set_rel_pathlist_hook = Some(paths);
        pg_sys::get_relation_stats_hook = Some(statistics);
    }
}

/// Declares the order of the spool with this name. `Order::None` forgets it.
pub(super) fn declare(name: CString, order: Order) {
    ORDERS.with_borrow_mut(|orders| {
        if order == Order::None { orders.remove(&name) } else { orders.insert(name, order) }
    });
}

unsafe fn order(entry: *mut RangeTblEntry) -> Order {
    // SAFETY: the entry of a named tuplestore has a name.
    let name = unsafe {
        ((*entry).rtekind == pg_sys::RTEKind::RTE_NAMEDTUPLESTORE).then(|| CStr::from_ptr((*entry).enrname))
    };
    name.and_then(|name| ORDERS.with_borrow(|orders| orders.get(name).copied())).unwrap_or(Order::None)
}

#[pg_guard]
unsafe extern "C-unwind" fn paths(
    root: *mut PlannerInfo,
    relation: *mut pg_sys::RelOptInfo,
    index: pg_sys::Index,
    entry: *mut RangeTblEntry,
) {
    // SAFETY: as the planner itself does it for a function's WITH ORDINALITY. The list holds paths.
    unsafe {
        if order(entry) >= Order::Sorted && !(*relation).pathlist.is_null() {
            let first = pg_sys::makeVar(index as _, 1, pg_sys::INT8OID, -1, pg_sys::InvalidOid, 0);
            let keys = super::versions::ascending(root, relation, first.cast());
            for path in elements((*relation).pathlist) {
                (*path.cast::<pg_sys::Path>()).pathkeys = keys;
            }
        }
        if let Some(next) = NEXT_PATHS {
            pg_sys::ffi::pg_guard_ffi_boundary(|| next(root, relation, index, entry));
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn statistics(
    root: *mut PlannerInfo,
    entry: *mut RangeTblEntry,
    column: pg_sys::AttrNumber,
    found: *mut pg_sys::VariableStatData,
) -> bool {
    // SAFETY: the planner passes valid pointers.
    unsafe {
        if column == 1 && order(entry) == Order::Unique {
            (*found).isunique = true;
            return true;
        }
        let next = NEXT_STATISTICS;
        next.is_some_and(|next| pg_sys::ffi::pg_guard_ffi_boundary(|| next(root, entry, column, found)))
    }
}
