//! Adds columns to a table without naming their types.
//!
//! A name can come to mean another type while a statement waits for a lock, and looking it up takes USAGE on its
//! schema, which a role that only reads and writes a table does not need.

use std::ptr::null_mut;

use engine::error::Result;
use engine::seam::NewColumn;
use pgrx::pg_sys;
use pgrx::pg_sys::NodeTag;

use super::guard::MARKER;
use super::memory::Memory;
use super::text::to_server;

/// `ALTER TABLE schema.table ADD ...` for each of the columns.
pub fn add_columns(schema: &str, table: &str, columns: &[NewColumn]) -> Result<()> {
    if columns.is_empty() {
        return Ok(());
    }
    let (schema, table, text) =
        (to_server(schema)?, to_server(table)?, to_server(&format!("{MARKER}ALTER TABLE"))?);
    // SAFETY: builds the statement as the parser would, from C strings that outlive its run.
    Memory::new().within(|| unsafe {
        let statement = node::<pg_sys::AlterTableStmt>(NodeTag::T_AlterTableStmt);
        statement.objtype = pg_sys::ObjectType::OBJECT_TABLE;
        statement.relation = pg_sys::makeRangeVar(schema.as_ptr().cast_mut(), table.as_ptr().cast_mut(), -1);
        for NewColumn { name, ty, typmod, collation } in columns {
            let command = node::<pg_sys::AlterTableCmd>(NodeTag::T_AlterTableCmd);
            command.subtype = pg_sys::AlterTableType::AT_AddColumn;
            command.def =
                pg_sys::makeColumnDef(to_server(name)?.as_ptr(), ty.0.into(), *typmod, collation.0.into())
                    .cast();
            statement.cmds = pg_sys::lappend(statement.cmds, std::ptr::from_mut(command).cast());
        }
        let planned = node::<pg_sys::PlannedStmt>(NodeTag::T_PlannedStmt);
        (planned.commandType, planned.stmt_location) = (pg_sys::CmdType::CMD_UTILITY, -1);
        planned.utilityStmt = std::ptr::from_mut(statement).cast();
        pg_sys::CommandCounterIncrement();
        pg_sys::PushActiveSnapshot(pg_sys::GetTransactionSnapshot());
        let context = pg_sys::ProcessUtilityContext::PROCESS_UTILITY_QUERY;
        let nowhere = pg_sys::None_Receiver;
        pg_sys::ProcessUtility(
            planned,
            text.as_ptr(),
            false,
            context,
            null_mut(),
            null_mut(),
            nowhere,
            null_mut(),
        );
        pg_sys::PopActiveSnapshot();
        pg_sys::CommandCounterIncrement();
        Ok(())
    })
}

/// `makeNode`.
///
/// # Safety
/// `T` is the node of this tag, and the current context outlives the reference.
unsafe fn node<'a, T>(tag: NodeTag) -> &'a mut T {
    // SAFETY: every node starts with its tag, and is valid with all else zero.
    unsafe {
        let node = pg_sys::palloc0(size_of::<T>());
        node.cast::<NodeTag>().write(tag);
        &mut *node.cast()
    }
}
