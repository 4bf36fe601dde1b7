//! The triggers that keep a copy of a node from drawing that node's keys.
//!
//! A statement's trigger does not fire for an insert straight into a partition, so each partition has its own.

use crate::error::Result;
use crate::seam::TableOid;
use crate::session::as_keeper;
use crate::sql::Sql;

const TRIGGER: &str = "syncunit_keys";

fn guarded() -> Sql {
    sql!(
        "SELECT tgrelid FROM pg_trigger WHERE tgname = '{trigger}' AND tgfoid = 'syncunit.guard_keys'::regproc",
        trigger = TRIGGER
    )
}

fn with_partitions(tables: &[TableOid]) -> Sql {
    sql!(
        "SELECT coalesce(p.relid::oid, t) FROM unnest({tables}::oid[]) t LEFT JOIN pg_partition_tree(t) p ON true",
        tables = Sql::ints(tables.iter().copied())
    )
}

/// The OIDs and names of the tables that `these` returns and `those` does not.
fn difference(these: Sql, those: Sql) -> Result<Vec<(TableOid, Sql)>> {
    let query = sql!(
        "SELECT t::int8, t::regclass::text FROM (({these}) EXCEPT ({those})) d(t) ORDER BY 1",
        these,
        those
    );
    as_keeper(|| query.collect(|row| row.read().map(|(table, name)| (table, Sql::from_server(name)))))
}

/// Puts the trigger on these tables and their partitions. It is dropped with the extension.
pub fn add_to(tables: &[TableOid]) -> Result<()> {
    for (_, table) in difference(with_partitions(tables), guarded())? {
        let create = sql!(
            "CREATE TRIGGER {trigger} BEFORE INSERT ON {table} EXECUTE FUNCTION syncunit.guard_keys();
             ALTER TRIGGER {trigger} ON {table} DEPENDS ON EXTENSION syncunit",
            trigger = TRIGGER,
            table
        );
        as_keeper(|| create.run())?;
    }
    Ok(())
}

/// The tables that have the trigger, and are neither among `staying` nor their partitions.
pub fn beside(staying: &[TableOid]) -> Result<Vec<TableOid>> {
    Ok(difference(guarded(), with_partitions(staying))?.into_iter().map(|(table, _)| table).collect())
}

pub fn remove_beside(staying: &[TableOid]) -> Result<()> {
    difference(guarded(), with_partitions(staying))?.into_iter().try_for_each(|(_, table)| {
        as_keeper(|| sql!("DROP TRIGGER {trigger} ON {table}", trigger = TRIGGER, table).run())
    })
}
