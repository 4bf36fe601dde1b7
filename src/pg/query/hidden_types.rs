//! Lets our statements name column types that lie in a schema on which the role has no USAGE.
//!
//! The role can read and write such a column, but not name its type, which our statements must. So the type's name is
//! replaced by its OID, between the parser's two stages. A cast asks for no right on the type itself, so this lends the
//! role none.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use engine::error::Result;
use engine::seam::TypeOid;
use engine::sql::Sql;
use pgrx::pg_sys;
use pgrx::pg_sys::{Node, NodeTag};

use crate::pg::guard::{attempt, catch};
use crate::pg::list::elements;
use crate::pg::snapshot::is_pinned;
use crate::pg::spool::relations;
use crate::pg::versions;

thread_local! {
    /// The hidden types of the columns that this session has described.
    static HIDDEN: RefCell<HashSet<TypeOid>> = RefCell::default();
}

pub fn note_hidden_type(ty: TypeOid) {
    HIDDEN.with_borrow_mut(|hidden| hidden.insert(ty));
}

/// Runs the statement as SPI would if it names a hidden type, and says whether it did. SPI itself has no hook between
/// the parser's stages.
pub(super) fn execute(sql: &Sql, text: &CStr, receiver: *mut pg_sys::DestReceiver) -> Result<bool> {
    if HIDDEN.with_borrow(HashSet::is_empty) {
        return Ok(false);
    }
    // SAFETY: the steps are those of a portal, and an error leaves the snapshot and the executor to the rollback.
    catch(|| unsafe {
        let statements = elements(pg_sys::pg_parse_query(text.as_ptr()));
        let &[statement] = &statements[..] else { return Ok(false) };
        if !resolve(statement.cast()) {
            return Ok(false);
        }
        let spools = pg_sys::create_queryEnv();
        relations(sql).for_each(|relation| pg_sys::register_ENR(spools, relation));
        let is_fresh = !is_pinned();
        if is_fresh {
            pg_sys::CommandCounterIncrement();
            pg_sys::PushCopiedSnapshot(pg_sys::GetTransactionSnapshot());
        }
        for query in elements(versions::analyze(statement.cast(), text.as_ptr(), spools)) {
            let parallel = pg_sys::CURSOR_OPT_PARALLEL_OK as c_int;
            let plan = pg_sys::pg_plan_query(query.cast(), text.as_ptr(), parallel, null_mut());
            let receiver = if (*plan).canSetTag { receiver } else { pg_sys::None_Receiver };
            if is_fresh {
                pg_sys::UpdateActiveSnapshotCommandId();
            }
            let (snapshot, none) = (pg_sys::GetActiveSnapshot(), null_mut());
            let running =
                pg_sys::CreateQueryDesc(plan, text.as_ptr(), snapshot, none, receiver, null_mut(), spools, 0);
            pg_sys::ExecutorStart(running, 0);
            attempt(|| versions::fetch(running, 0))?;
            pg_sys::ExecutorFinish(running);
            pg_sys::ExecutorEnd(running);
            pg_sys::FreeQueryDesc(running);
            if is_fresh {
                pg_sys::CommandCounterIncrement();
            }
        }
        if is_fresh {
            pg_sys::PopActiveSnapshot();
        }
        Ok(true)
    })
}

/// Analyzes and rewrites a statement that may name a hidden type.
///
/// # Safety
///
/// The statement was parsed from the text just now.
pub unsafe fn analyze(
    statement: *mut pg_sys::RawStmt,
    text: *const std::ffi::c_char,
    spools: *mut pg_sys::QueryEnvironment,
) -> *mut pg_sys::List {
    // SAFETY: guaranteed by the caller.
    unsafe {
        resolve(statement);
        versions::analyze(statement, text, spools)
    }
}

/// Replaces the names of hidden types by their OIDs, and says whether it found any.
///
/// # Safety
///
/// The statement is fresh from the parser.
unsafe fn resolve(statement: *mut pg_sys::RawStmt) -> bool {
    use NodeTag::{T_DeleteStmt, T_InsertStmt, T_SelectStmt, T_UpdateStmt};
    let mut has_found = false;
    // SAFETY: the walker gets only the kinds of statements that it knows.
    unsafe {
        let node = (*statement).stmt;
        if !HIDDEN.with_borrow(HashSet::is_empty)
            && matches!((*node).type_, T_SelectStmt | T_InsertStmt | T_UpdateStmt | T_DeleteStmt)
        {
            visit(node, (&raw mut has_found).cast());
        }
    }
    has_found
}

#[pgrx::pg_guard]
unsafe extern "C-unwind" fn visit(node: *mut Node, context: *mut c_void) -> bool {
    // SAFETY: the node is of a raw tree, and is cast by its tag. The context is the flag of `resolve`.
    unsafe {
        if node.is_null() {
            return false;
        }
        if (*node).type_ != NodeTag::T_TypeName {
            return versions::walk_raw_tree(node, visit, context);
        }
        let name = &mut *node.cast::<pg_sys::TypeName>();
        if elements(name.names).len() != 2 || name.pct_type {
            return false;
        }
        let (mut schema, mut own) = (null_mut(), null_mut());
        pg_sys::DeconstructQualifiedName(name.names, &raw mut schema, &raw mut own);
        let named = pg_sys::GetSysCacheOid(
            pg_sys::SysCacheIdentifier::TYPENAMENSP as c_int,
            pg_sys::Anum_pg_type_oid as i16,
            own.into(),
            pg_sys::get_namespace_oid(schema, true).into(),
            0.into(),
            0.into(),
        );
        let ty = if name.arrayBounds.is_null() { named } else { pg_sys::get_array_type(named) };
        if ty != pg_sys::InvalidOid
            && HIDDEN.with_borrow(|all| [named, ty].iter().any(|it| all.contains(&TypeOid(it.to_u32()))))
        {
            (name.names, name.arrayBounds, name.typeOid) = (null_mut(), null_mut(), ty);
            context.cast::<bool>().write(true);
        }
        false
    }
}
