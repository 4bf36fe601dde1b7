//! The arrived rows that the guard has set aside: until their sender has sent all, or until someone decides on them.

use super::by_index;
use super::incoming::among;
use crate::error::Result;
use crate::features::tree::model::Routed;
use crate::session::Spool;
use crate::sql::Sql;

/// Sets aside the entries `link_id, key` in `keys`.
pub fn set_aside(table_id: i32, keys: &Spool) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.incoming
         SET is_aside = true, reason = 'it takes a row or a value away, and is judged once its sender has sent all'
         WHERE {among}",
        among = among(table_id, keys)
    );
    if keys.is_empty() { Ok(()) } else { by_index(|| update.run()) }
}

/// Turns the entries that are set aside on these links into new entries again, unless they are held.
pub fn bring_back(links: impl IntoIterator<Item = i32>) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.incoming SET is_aside = false, reason = NULL
         WHERE is_aside AND NOT is_held AND link_id = ANY ({links})",
        links = Sql::ints(links)
    );
    by_index(|| update.run())
}

/// Holds the link's entries that are set aside in one entity's `tables`, as one conflict of the table `at_fault`.
/// Returns how many conflicts that makes.
pub fn hold(link: i32, tables: &[i32], at_fault: &Routed, reason: &str) -> Result<i64> {
    let hold = sql!(
        "WITH id AS MATERIALIZED (SELECT nextval('syncunit.conflict_id') AS id), held AS (
             UPDATE syncunit.incoming SET is_held = true, conflict_id = (TABLE id), reason = NULL
             WHERE is_aside AND NOT is_held AND link_id = {link} AND table_id = ANY ({tables}) RETURNING 1)
         INSERT INTO syncunit.conflict (conflict_id, entity, table_name, key, node, outcome, reason)
         SELECT id, {entity}, {table}::oid, '{}', node, 'held', {reason} FROM id, syncunit.link
         WHERE link_id = {link} AND EXISTS (TABLE held) RETURNING 1",
        tables = Sql::ints(tables.iter().copied()),
        entity = Sql::text(&at_fault.route.entity),
        table = at_fault.table().oid(),
        reason = Sql::text(reason),
        link
    );
    Ok(by_index(|| hold.first_int())?.unwrap_or_default())
}

/// Ends the held losses of which nothing is left, as when their sender has loaded its table again.
pub fn end_empty() -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.conflict c SET outcome = 'equal', resolved_at = clock_timestamp()
         WHERE outcome = 'held' AND key = '{}'
           AND (SELECT true FROM syncunit.incoming WHERE conflict_id = c.conflict_id LIMIT 1) IS NULL"
    );
    by_index(|| update.run())
}
