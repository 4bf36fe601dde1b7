//! Keeps what is captured, and how far each log has been read.

use serde::Deserialize;

use crate::error::Result;
use crate::features::capture::model::{Feed, Position, SeenWrites, Watch};
use crate::model::{Table, Writes};
use crate::seam::RoleOid;
use crate::session;
use crate::session::as_keeper;
use crate::sql::Sql;

/// SQL for the ids of a watch's taps that write this database's log.
const LOCAL_TAPS: &str = "ARRAY(SELECT (t -> 'id')::int8 FROM jsonb_array_elements(CASE WHEN feed IS NULL THEN source_taps ELSE '[]' END || own_tap) t)";

/// What one owner has captured.
#[derive(Default)]
pub struct Captured {
    pub watches: Vec<Watch>,
    pub feeds: Vec<Feed>,
}

pub(super) fn of(entity: &str, table_id: i32) -> Sql {
    sql!("(entity, table_id) = ({entity}, {table_id})", entity = Sql::text(entity), table_id)
}

/// Runs statements that delete captured writes, so that the deletes do not count as a loss.
pub(super) fn pruning<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    as_keeper(|| session::with_settings(Writes::PRUNING, work))
}

impl Captured {
    pub fn watch(&self, table: &Table) -> Option<&Watch> {
        self.watches.iter().find(|watch| watch.is_of(&table.config.entity, table.config.table_id))
    }

    pub fn feed(&self, watch: &Watch) -> Option<&Feed> {
        self.feeds.iter().find(|feed| feed.has(watch))
    }
}

pub fn captured(owner: RoleOid) -> Result<Captured> {
    let watches =
        sql!("SELECT * FROM syncunit.watch WHERE owner = {owner}::oid ORDER BY entity, table_id", owner);
    let feeds = sql!(
        "SELECT feed, source, via, position,
                CASE stored_by WHEN txid_current_if_assigned() THEN committed ELSE position END AS committed
         FROM syncunit.feed WHERE owner = {owner}::oid ORDER BY source, via",
        owner
    );
    let mut captured = as_keeper(|| Ok(Captured { watches: watches.rows()?, feeds: feeds.rows()? }))?;
    captured.feeds.iter_mut().for_each(|feed| feed.add_tables(&captured.watches));
    Ok(captured)
}

pub fn capturing_owners() -> Result<Vec<RoleOid>> {
    let owners = sql!("SELECT owner::int8 FROM syncunit.watch UNION SELECT owner::int8 FROM syncunit.feed");
    as_keeper(|| owners.column())
}

/// The feeds and the watched tables whose positions this run may move on.
#[derive(Default, Deserialize)]
pub struct Held {
    pub feeds: Vec<String>,
    pub watches: Vec<(String, i32)>,
}

impl Held {
    pub fn has(&self, watch: &Watch) -> bool {
        self.watches.iter().any(|(entity, table)| watch.is_of(entity, *table))
    }
}

/// Locks the entities' feeds and watches for this transaction. It waits for nobody: a run that finds them locked still
/// reads them, but stores nothing.
pub fn hold(entities: &[String]) -> Result<Held> {
    let query = sql!(
        "SELECT ARRAY(SELECT feed FROM syncunit.feed WHERE feed IN (SELECT feed FROM syncunit.watch WHERE entity = ANY ({entities}))
                      FOR UPDATE SKIP LOCKED) AS feeds,
                ARRAY(SELECT json_build_array(entity, table_id) FROM syncunit.watch WHERE entity = ANY ({entities})
                      FOR UPDATE SKIP LOCKED) AS watches",
        entities = Sql::texts(entities)
    );
    Ok(session::unless_raced(|| as_keeper(|| query.rows()))?
        .and_then(|mut held| held.pop())
        .unwrap_or_default())
}

/// Waits for the runs that could move a log past a watch which they do not know of yet.
pub fn hold_for_set_up(owner: RoleOid, taps: impl Iterator<Item = i64>) -> Result<()> {
    let lock = sql!(
        "SELECT FROM syncunit.feed WHERE owner = {owner}::oid FOR UPDATE;
         SELECT FROM syncunit.watch
         WHERE owner = {owner}::oid OR {local} && {taps} FOR UPDATE",
        owner,
        local = LOCAL_TAPS,
        taps = Sql::ints(taps)
    );
    as_keeper(|| lock.run())
}

/// Makes these the owner's only watches, and drops the feeds that are left without a watch. Returns the local taps that
/// no watch uses any more.
pub fn save_watches(owner: RoleOid, watches: &[Watch], feeds: &[Feed]) -> Result<Vec<i64>> {
    let taps = sql!("SELECT DISTINCT unnest({local}) FROM syncunit.watch", local = LOCAL_TAPS);
    let save = sql!(
        "DELETE FROM syncunit.watch w WHERE owner = {owner}::oid AND NOT EXISTS (
             SELECT FROM jsonb_array_elements({watches}) j WHERE j = to_jsonb(w) - 'owner');
         INSERT INTO syncunit.watch SELECT r.* FROM jsonb_array_elements({watches}) j,
             jsonb_populate_record(NULL::syncunit.watch, j || jsonb_build_object('owner', {owner})) r ON CONFLICT DO NOTHING;
         INSERT INTO syncunit.feed SELECT feed, {owner}::oid, source, via FROM jsonb_populate_recordset(NULL::syncunit.feed, {feeds})
             ON CONFLICT DO NOTHING;
         DELETE FROM syncunit.feed f WHERE owner = {owner}::oid AND NOT EXISTS (SELECT FROM syncunit.watch w WHERE w.feed = f.feed);
         DELETE FROM syncunit.pending p WHERE NOT EXISTS (
             SELECT FROM syncunit.watch w
             WHERE (w.entity, w.table_id) = (p.entity, p.table_id) AND (p.n IS NOT NULL OR w.source_taps <> '[]'));
         DELETE FROM syncunit.event WHERE (entity, table_id) NOT IN (SELECT entity, table_id FROM syncunit.entity_table);
         DELETE FROM syncunit.last_event WHERE table_id NOT IN (SELECT table_id FROM syncunit.entity_table)",
        owner,
        watches = Sql::json(&watches),
        feeds = Sql::json(&feeds)
    );
    pruning(|| {
        let mut unused = taps.column_of_ints()?;
        save.run()?;
        let used = taps.column_of_ints()?;
        unused.retain(|tap| !used.contains(tap));
        Ok(unused)
    })
}

pub fn move_feed(feed: &Feed, position: &Position) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.feed SET position = {position}, committed = {committed}, stored_by = txid_current() WHERE feed = {name}",
        position = Sql::json(position),
        committed = feed.committed.as_ref().map(Sql::json),
        name = Sql::text(&feed.feed)
    );
    as_keeper(|| update.run())
}

/// Deletes the entries of these local taps that all of their watches have read.
pub fn prune_log(taps: &[i64], now: &SeenWrites) -> Result<()> {
    // A restored dump brings the transaction ids of another server, some of which lie ahead.
    let prune = sql!(
        "WITH slowest AS MATERIALIZED (
             SELECT tap, min(CASE seen ->> 'system' WHEN {system} THEN (seen -> 'xmin')::int8 ELSE 0 END) AS horizon
             FROM syncunit.watch, unnest({local}) tap
             WHERE tap = ANY ({taps}) GROUP BY tap HAVING pg_try_advisory_xact_lock(tap)
         ), ahead AS (
             UPDATE syncunit.log l SET txid = txid_current() FROM slowest s
             WHERE l.tap = s.tap AND l.txid > greatest(txid_current(), txid_snapshot_xmax(txid_current_snapshot()) - 1))
         DELETE FROM syncunit.log l USING slowest s WHERE l.tap = s.tap AND l.txid < s.horizon",
        system = Sql::text(&now.system),
        local = LOCAL_TAPS,
        taps = Sql::ints(taps.iter().copied())
    );
    pruning(|| prune.run())
}
