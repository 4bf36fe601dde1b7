//! Keeps each delta table with its entity's owner.
//!
//! A delta table has columns of the user's types, whose code runs as the table's owner when autovacuum analyzes
//! it. So the keeper makes the table and gives it away, and from then on its rows are touched only as that role.

use std::collections::HashMap;

use serde::Deserialize;

use crate::error::Result;
use crate::seam::{RoleOid, TableOid, TypeOid};
use crate::session::{Snapshot, as_keeper, is_extension};
use crate::sql::Sql;

/// A delta table as it is now.
#[derive(Deserialize)]
pub struct Actual {
    pub(super) oid: TableOid,
    pub(super) schema: String,
    pub(super) name: String,
    /// Whether the table is as `syncunit.hand_over` leaves it. A restore, `pg_upgrade`, `REASSIGN OWNED` and `GRANT`
    /// can each change that.
    pub(super) is_handed_over: bool,
    /// Each column's type and its modifier.
    pub(super) columns: HashMap<String, (TypeOid, i32)>,
}

impl Actual {
    /// The table's qualified name. Only the keeper can give a table a name in these schemas, so no user can make this
    /// name mean another table.
    pub(super) fn sql(&self) -> Sql {
        Sql::qualified(&self.schema, &self.name)
    }
}

/// Those of these delta tables of `owner` that are still there.
pub(super) fn find(
    owner: RoleOid,
    oids: impl IntoIterator<Item = TableOid>,
) -> Result<HashMap<TableOid, Actual>> {
    let query =
        sql!(include_str!("actual.sql"), owner, oids = Sql::ints(oids), is_extension = is_extension());
    let found: Vec<Actual> = as_keeper(|| query.catalog_rows())?;
    Ok(found.into_iter().map(|actual| (actual.oid, actual)).collect())
}

/// Without the extension, the keeper is the owner of every entity, and has nothing to hand over.
pub(super) fn hand_over(owner: RoleOid, table: &Sql) -> Result<()> {
    if !is_extension() {
        return Ok(());
    }
    let call =
        sql!("SELECT syncunit.hand_over({table}, {owner}::oid)", table = Sql::text(table.as_str()), owner);
    Snapshot::unpinned(|| as_keeper(|| call.run()))
}

/// The names of those of the delta tables that are still there, ready for `session::as_delta_owner`. It is for a call
/// that has not opened the entities. It returns none if the role has been dropped.
pub fn reach(owner: RoleOid, oids: impl IntoIterator<Item = TableOid>) -> Result<Vec<Sql>> {
    if !sql!("SELECT FROM pg_roles WHERE oid = {owner}::oid", owner).exists()? {
        return Ok(Vec::new());
    }
    let mut tables: Vec<_> = find(owner, oids)?.into_values().collect();
    tables.sort_unstable_by_key(|table| table.oid);
    tables
        .iter()
        .filter(|table| !table.is_handed_over)
        .try_for_each(|table| hand_over(owner, &table.sql()))?;
    Ok(tables.iter().map(Actual::sql).collect())
}

/// Revokes USAGE on the delta tables' schemas from an owner who has neither access to syncunit nor a delta table left.
/// An owner who has lost access keeps USAGE until its last table goes. Revoking it then lets the role be dropped.
pub(super) fn release(owner: RoleOid) -> Result<()> {
    let idle = sql!(
        "SELECT r.oid::regrole::text FROM pg_roles r
         WHERE r.oid = {owner}::oid AND NOT has_table_privilege(r.oid, 'syncunit.entity_table', 'SELECT')
           AND NOT EXISTS (SELECT FROM pg_class WHERE relowner = r.oid
                           AND relnamespace IN ('syncunit_delta'::regnamespace, 'syncunit_before'::regnamespace))",
        owner
    );
    idle.first_text()?.map_or(Ok(()), |role| {
        sql!(
            "REVOKE USAGE ON SCHEMA syncunit_delta, syncunit_before FROM {role}",
            role = Sql::from_server(role)
        )
        .run()
    })
}
