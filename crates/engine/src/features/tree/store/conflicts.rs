//! The conflicts, each with both versions of its row.

use super::by_index;
use super::entries::incoming_entry;
use crate::error::Result;
use crate::features::tree::model::Routed;
use crate::seam::RoleOid;
use crate::session::{Spool, as_keeper};
use crate::sql::Sql;
use crate::words::{Intent, Keep};

/// Records conflicts, and returns how many are new. `found` has `link_id, key, outcome, reason`, and this node's
/// version `here`. An entry that was in a conflict before stays in that conflict.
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
             INSERT INTO syncunit.incoming AS i (link_id, table_id, key, shown_key, intent, is_held, conflict_id)
             SELECT link_id, {table_id}, key, shown_key, '', outcome = 'held', id FROM found
             ON CONFLICT (table_id, key, link_id) DO UPDATE SET (is_held, conflict_id) = (excluded.is_held, excluded.conflict_id)
             WHERE (i.is_held, i.conflict_id) IS DISTINCT FROM (excluded.is_held, excluded.conflict_id))
         SELECT count(*) FROM found WHERE is_new",
        entry = incoming_entry("k.link_id::int", routed.id(), "k.key"),
        entity = Sql::text(&routed.route.entity),
        table = routed.table().oid(),
        table_id = routed.id(),
        found
    );
    Ok(by_index(|| record.first_int())?.unwrap_or_default())
}

pub fn outcome(id: i64) -> Result<Option<String>> {
    as_keeper(|| sql!("SELECT outcome FROM syncunit.conflict WHERE conflict_id = {id}", id).first_text())
}

/// Records the DBA's decision on a conflict, and offers the neighbour's version again with it. The entry of a single row
/// stays in its conflict, which thus gets the row that is replaced in the end.
///
/// A mass loss that is let through keeps its intent, since each of its rows may still meet a change made here. Its
/// reason tells the guard that it was judged already.
pub fn resolve(id: i64, keep: Keep, by: RoleOid) -> Result<()> {
    let resolve = sql!(
        "UPDATE syncunit.conflict SET outcome = {keep}, resolved_at = clock_timestamp(), resolved_by = pg_get_userbyid({by}::oid)
         WHERE conflict_id = {id};
         UPDATE syncunit.incoming
         SET intent = CASE WHEN is_aside AND {keep} = 'there' THEN intent ELSE {intent} END,
             reason = CASE WHEN is_aside THEN 'it was let through' END, is_held = false, is_aside = false,
             conflict_id = CASE WHEN NOT is_aside THEN conflict_id END
         WHERE conflict_id = {id}",
        intent = if keep == Keep::Here { Intent::Overruled } else { Intent::Resolved },
        keep,
        by,
        id
    );
    as_keeper(|| resolve.run())
}

/// Deletes the conflicts that ended longer ago than applies are kept.
pub fn purge(keep: Option<&str>) -> Result<()> {
    let delete = sql!(
        "DELETE FROM syncunit.conflict WHERE outcome <> 'held' AND coalesce(resolved_at, detected_at)
             < clock_timestamp() - coalesce({keep}, current_setting('syncunit.keep_applied'))::interval",
        keep = keep.map(Sql::text)
    );
    as_keeper(|| delete.run())
}
