//! The conflicts, each with both versions of its row.

use serde::Deserialize;

use super::by_index;
use super::incoming::entry_of;
use crate::error::Result;
use crate::model::{Keep, Routed};
use crate::pg::{Spool, as_keeper};
use crate::sql::Sql;

#[derive(Deserialize)]
pub struct Conflict {
    pub outcome: String,
    /// Its entry's link, table and key, while it is held.
    pub entry: Option<(i32, i32, String)>,
}

/// `found` has `link_id, key, outcome, reason`, and this node's version `here`. An entry that was in a conflict before
/// stays in that one. Returns how many are new.
pub fn record(routed: &Routed, found: &Spool) -> Result<i64> {
    let record = sql!(
        "WITH found AS MATERIALIZED (
             SELECT k.*, i.shown_key, i.version, i.conflict_id IS NULL AS is_new, coalesce(i.conflict_id, nextval('syncunit.conflict_id')) AS id
             FROM {found} k {entry}
         ), recorded AS (
             INSERT INTO syncunit.conflict AS c (conflict_id, entity, table_name, key, node, here, there, outcome, reason)
             SELECT id, {entity}, {table}::oid, shown_key, (SELECT node FROM syncunit.link WHERE link_id = f.link_id), here, version, outcome, reason
             FROM found f
             ON CONFLICT (conflict_id) DO UPDATE SET (here, there, outcome) = (excluded.here, excluded.there, excluded.outcome)
             WHERE (c.here, c.there, c.outcome) IS DISTINCT FROM (excluded.here, excluded.there, excluded.outcome)
         ), marked AS (
             INSERT INTO syncunit.incoming AS i (link_id, table_id, key, shown_key, intent, is_kept, is_held, conflict_id)
             SELECT link_id, {table_id}, key, shown_key, '', false, outcome = 'held', id FROM found
             ON CONFLICT (table_id, key, link_id) DO UPDATE SET (is_held, conflict_id) = (excluded.is_held, excluded.conflict_id)
             WHERE (i.is_held, i.conflict_id) IS DISTINCT FROM (excluded.is_held, excluded.conflict_id))
         SELECT count(*) FROM found WHERE is_new",
        entry = entry_of("k.link_id::int", routed.id(), "k.key"),
        entity = Sql::text(&routed.route.entity),
        table = routed.table().oid(),
        table_id = routed.id(),
        found
    );
    Ok(by_index(|| record.first_int())?.unwrap_or_default())
}

pub fn find(id: i64) -> Result<Option<Conflict>> {
    let query = sql!(
        "SELECT outcome, (SELECT json_build_array(link_id, table_id, key) FROM syncunit.incoming WHERE conflict_id = {id} AND is_held) AS entry
         FROM syncunit.conflict WHERE conflict_id = {id}",
        id
    );
    Ok(as_keeper(|| query.rows())?.pop())
}

/// The neighbour's version is dropped, or offered again with the DBA's word.
pub fn resolve(id: i64, keep: Keep, by: u32) -> Result<()> {
    let resolve = sql!(
        "UPDATE syncunit.conflict SET outcome = {keep}, resolved_at = clock_timestamp(), resolved_by = pg_get_userbyid({by}::oid)
         WHERE conflict_id = {id};
         DELETE FROM syncunit.incoming WHERE conflict_id = {id} AND {keep} = 'here';
         UPDATE syncunit.incoming SET intent = 'resolved', is_held = false, conflict_id = NULL WHERE conflict_id = {id}",
        keep,
        by,
        id
    );
    as_keeper(|| resolve.run())
}

pub fn held(table_id: i32) -> Result<i64> {
    let count =
        sql!("SELECT count(*) FROM syncunit.incoming WHERE table_id = {table_id} AND is_held", table_id);
    Ok(as_keeper(|| count.first_int())?.unwrap_or_default())
}

/// Deletes those that ended longer ago than applies are kept.
pub fn purge(keep: Option<&str>) -> Result<()> {
    let delete = sql!(
        "DELETE FROM syncunit.conflict WHERE outcome <> 'held' AND coalesce(resolved_at, detected_at)
             < clock_timestamp() - coalesce({keep}, current_setting('syncunit.keep_applied'))::interval",
        keep = keep.map(Sql::text)
    );
    as_keeper(|| delete.run())
}
