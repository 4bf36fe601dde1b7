//! What differs in the C interface between PostgreSQL's major versions.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use engine::seam::RoleOid;
use pgrx::pg_sys;
use pgrx::pg_sys::ScanDirection;

/// Whether a tuplestore holds on to the memory of a row that it has written to disk.
pub(super) const STORES_KEEP_A_BLOCK: bool = cfg!(feature = "pg18");

/// PostgreSQL's version, as `server_version_num` has it.
pub const VERSION: i32 = pg_sys::PG_VERSION_NUM as i32;

unsafe extern "C-unwind" {
    #[cfg(not(feature = "pg18"))]
    fn ExecutorRun(query: *mut pg_sys::QueryDesc, direction: ScanDirection::Type, count: u64, once: bool);
    #[cfg(feature = "pg18")]
    fn ExecutorRun(query: *mut pg_sys::QueryDesc, direction: ScanDirection::Type, count: u64);
}

/// # Safety
/// The query is started. An error jumps out, so call it inside `attempt`.
pub unsafe fn fetch(query: *mut pg_sys::QueryDesc, count: u64) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        ExecutorRun(
            query,
            ScanDirection::ForwardScanDirection,
            count,
            #[cfg(not(feature = "pg18"))]
            false,
        )
    }
}

/// # Safety
/// The description is alive.
#[inline]
pub unsafe fn first_attribute(row: pg_sys::TupleDesc) -> *const pg_sys::FormData_pg_attribute {
    // SAFETY: as `TupleDescAttr` finds it.
    unsafe {
        cfg_select! {
            feature = "pg18" => (&raw const (*row).compact_attrs).cast::<pg_sys::CompactAttribute>().add((*row).natts as usize).cast(),
            _ => (&raw const (*row).attrs).cast(),
        }
    }
}

/// # Safety
/// The statement was parsed from the text.
pub unsafe fn analyze(
    statement: *mut pg_sys::RawStmt,
    text: *const c_char,
    spools: *mut pg_sys::QueryEnvironment,
) -> *mut pg_sys::List {
    // SAFETY: guaranteed by the caller.
    unsafe {
        cfg_select! {
            feature = "pg14" => pg_sys::pg_analyze_and_rewrite(statement, text, null::<pg_sys::Oid>().cast_mut(), 0, spools),
            _ => pg_sys::pg_analyze_and_rewrite_fixedparams(statement, text, null(), 0, spools),
        }
    }
}

pub type Visitor = unsafe extern "C-unwind" fn(*mut pg_sys::Node, *mut c_void) -> bool;

/// Calls the visitor for each node just below this one.
///
/// # Safety
/// The node is part of a SELECT, INSERT, UPDATE or DELETE that is fresh from the parser.
pub unsafe fn walk_raw_tree(node: *mut pg_sys::Node, visitor: Visitor, context: *mut c_void) -> bool {
    unsafe extern "C-unwind" {
        #[cfg_attr(
            not(any(feature = "pg14", feature = "pg15")),
            link_name = "raw_expression_tree_walker_impl"
        )]
        fn raw_expression_tree_walker(
            node: *mut pg_sys::Node,
            visitor: Visitor,
            context: *mut c_void,
        ) -> bool;
    }
    // SAFETY: guaranteed by the caller. The guard turns an error into a panic, as for pgrx's own bindings.
    unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| raw_expression_tree_walker(node, visitor, context)) }
}

/// # Safety
/// The target's indexes are open, and the slot's row has just been inserted into it.
pub unsafe fn index_row(
    target: *mut pg_sys::ResultRelInfo,
    slot: *mut pg_sys::TupleTableSlot,
    state: *mut pg_sys::EState,
) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        pg_sys::ExecInsertIndexTuples(
            target,
            slot,
            state,
            false,
            false,
            null_mut(),
            null_mut(),
            #[cfg(not(any(feature = "pg14", feature = "pg15")))]
            false,
        );
    }
}

/// The ascending order of a `bigint`, if the query has a use for it.
///
/// # Safety
/// The planner is at work on the relation, whose column the value is.
pub unsafe fn ascending(
    root: *mut pg_sys::PlannerInfo,
    relation: *mut pg_sys::RelOptInfo,
    value: *mut pg_sys::Expr,
) -> *mut pg_sys::List {
    // SAFETY: guaranteed by the caller.
    unsafe {
        pg_sys::build_expression_pathkey(
            root,
            value,
            #[cfg(any(feature = "pg14", feature = "pg15"))]
            null_mut(),
            pg_sys::Int8LessOperator.into(),
            (*relation).relids,
            false,
        )
    }
}

pub fn reserve_settings(prefix: &CStr) {
    // SAFETY: it copies the prefix.
    unsafe {
        cfg_select! {
            feature = "pg14" => pg_sys::EmitWarningsOnPlaceholders(prefix.as_ptr()),
            _ => pg_sys::MarkGUCPrefixReserved(prefix.as_ptr()),
        }
    }
}

/// # Safety
/// The entries live until the statistics' snapshot is cleared.
pub unsafe fn backends<'a>() -> Vec<&'a pg_sys::PgBackendStatus> {
    let entry = cfg_select! {
        any(feature = "pg14", feature = "pg15") => pg_sys::pgstat_fetch_stat_local_beentry,
        _ => pg_sys::pgstat_get_local_beentry_by_index,
    };
    // SAFETY: these read this transaction's copy of the entries, which are numbered from 1.
    unsafe {
        (1..=pg_sys::pgstat_fetch_stat_numbackends())
            .filter_map(|n| Some(&entry(n).as_ref()?.backendStatus))
            .collect()
    }
}

pub fn local_transaction() -> u32 {
    // SAFETY: reads this backend's own entry.
    unsafe {
        cfg_select! {
            any(feature = "pg17", feature = "pg18") => (*pg_sys::MyProc).vxid.lxid,
            _ => (*pg_sys::MyProc).lxid,
        }
    }
}

/// Whether the current role has the other's rights, or could take them with SET ROLE.
pub fn is_member(of: RoleOid) -> bool {
    let can_become = cfg_select! {
        any(feature = "pg14", feature = "pg15") => pg_sys::is_member_of_role,
        _ => pg_sys::member_can_set_role,
    };
    // SAFETY: catalog look-ups, which take any OID.
    unsafe {
        pg_sys::has_privs_of_role(pg_sys::GetUserId(), of.0.into())
            || can_become(pg_sys::GetUserId(), of.0.into())
    }
}

/// # Safety
/// It is a `String` node.
pub unsafe fn string_of(node: *mut pg_sys::Node) -> *const c_char {
    // SAFETY: guaranteed by the caller.
    unsafe {
        cfg_select! {
            feature = "pg14" => (*node.cast::<pg_sys::Value>()).val.str_,
            _ => (*node.cast::<pg_sys::String>()).sval,
        }
    }
}
