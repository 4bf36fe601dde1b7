//! Finds and describes tables of the destination.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::model::{Config, Description, Relation};
use crate::seam::TableOid;
use crate::session;
use crate::sql::Sql;

pub type Relations = HashMap<TableOid, Rc<Relation>>;

/// A table that no longer exists is left out.
pub fn describe(tables: impl IntoIterator<Item = TableOid>) -> Result<Relations> {
    let mut tables = tables.into_iter().peekable();
    if tables.peek().is_none() {
        return Ok(Relations::new());
    }
    let wanted = sql!("c.oid = ANY ({tables}::oid[])", tables = Sql::ints(tables));
    let relations =
        Description::complete(Description::query(&wanted, session::version()).catalog_rows()?, None)?;
    Ok(relations.into_iter().map(|relation| (relation.oid, Rc::new(relation))).collect())
}

/// The users' tables of a schema, without partitions.
pub fn in_schema(schema: &str) -> Result<Vec<TableOid>> {
    let name = Sql::text(schema);
    let tables = sql!(
        "SELECT c.oid::int8 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
         WHERE n.nspname::text = {name} AND c.relkind IN ('r', 'p') AND NOT c.relispartition
           AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e'))
         ORDER BY c.relname",
        name
    );
    tables.column()
}

/// `(from, to)` of every foreign key and declared reference, between whole tables. A table that inherits from a
/// registered table counts as a part of that table.
pub(super) fn table_references(config: &Config) -> Result<Vec<(TableOid, TableOid)>> {
    let declared = config.references.iter().map(|reference| (reference.from_table, reference.to_table));
    let foreign_keys: Vec<_> = sql!(
        "WITH RECURSIVE heir(oid, root) AS (
             SELECT oid, oid FROM pg_class WHERE oid = ANY ({registered}::oid[]) AND relkind = 'r' AND relhassubclass
             UNION SELECT inhrelid, root FROM heir JOIN pg_inherits ON inhparent = heir.oid WHERE inhrelid <> ALL ({registered}::oid[]))
         SELECT coalesce(f.root, pg_partition_root(conrelid), conrelid)::int8, coalesce(t.root, pg_partition_root(confrelid), confrelid)::int8
         FROM pg_constraint LEFT JOIN heir f ON f.oid = conrelid LEFT JOIN heir t ON t.oid = confrelid
         WHERE contype = 'f' AND conparentid = 0",
        registered = Sql::ints(config.tables.iter().map(|table| table.table_name).unique())
    )
    .tuples()?;
    Ok(declared.chain(foreign_keys).collect())
}

/// The production tables that reference one of `tables`, directly or through each other.
pub fn production_tables(config: &Config, tables: &[TableOid]) -> Result<Vec<TableOid>> {
    let users = table_references(config)?.into_iter().map(|(from, to)| (to, from)).into_group_map();
    let mut seen: HashSet<_> = config.tables.iter().map(|table| table.table_name).collect();
    let (mut due, mut found) = (tables.to_vec(), Vec::new());
    while let Some(table) = due.pop() {
        for &user in users.get(&table).into_iter().flatten().filter(|&&user| seen.insert(user)) {
            due.push(user);
            found.push(user);
        }
    }
    Ok(found)
}

pub fn describe_one(table: TableOid) -> Result<Rc<Relation>> {
    describe([table])?.remove(&table).ok_or_else(|| no_such_table(table))
}

pub fn no_such_table(oid: TableOid) -> Error {
    Error::new(Code::UndefinedTable, format!("table with OID {oid} does not exist"))
        .hint("Pass the table by name.")
}
