//! Keeps what is captured, how far each log has been read, and which rows are still to be looked at.

use serde::Deserialize;

use crate::error::Result;
use crate::model::{Basis, Events, Feed, Position, Seen, Table, Watch, Writes, micros_of, time_of};
use crate::pg::{self, Spool, as_keeper};
use crate::sql::Sql;

/// Of the source's keys that wait for an entity which is not compared.
const MAX_WAITING: usize = 200_000;

/// Of a watch.
const LOCAL_TAPS: &str = "ARRAY(SELECT (t -> 'id')::int8 FROM jsonb_array_elements(CASE WHEN feed IS NULL THEN source_taps ELSE '[]' END || own_tap) t)";

/// What one owner has captured.
#[derive(Default)]
pub struct Captured {
    pub watches: Vec<Watch>,
    pub feeds: Vec<Feed>,
}

/// What an exact compare of a whole table leaves for the next.
pub struct Settled {
    pub entity: String,
    pub table_id: i32,
    pub basis: Option<Basis>,
    /// The keys that differ.
    pub differing: Writes,
    /// `key, n, op, old, at, by`.
    pub marks: Option<Spool>,
    /// Those that a history lacked.
    pub events: Option<Events>,
}

pub(super) fn of(entity: &str, table_id: i32) -> Sql {
    sql!("(entity, table_id) = ({entity}, {table_id})", entity = Sql::text(entity), table_id)
}

impl Captured {
    pub fn watch(&self, table: &Table) -> Option<&Watch> {
        self.watches.iter().find(|watch| watch.is_of(&table.config.entity, table.config.table_id))
    }

    pub fn feed(&self, watch: &Watch) -> Option<&Feed> {
        self.feeds.iter().find(|feed| feed.has(watch))
    }
}

pub fn captured(owner: u32) -> Result<Captured> {
    let watches =
        sql!("SELECT * FROM syncunit.watch WHERE owner = {owner}::oid ORDER BY entity, table_id", owner);
    let feeds = sql!(
        "SELECT feed, source, via, position,
                CASE stored_by WHEN txid_current_if_assigned() THEN committed ELSE position END AS committed
         FROM syncunit.feed WHERE owner = {owner}::oid ORDER BY source, via",
        owner
    );
    as_keeper(|| Ok(Captured { watches: watches.rows()?, feeds: feeds.rows()? }))
}

pub fn capturing_owners() -> Result<Vec<u32>> {
    let owners = sql!("SELECT owner::int8 FROM syncunit.watch UNION SELECT owner::int8 FROM syncunit.feed");
    Ok(as_keeper(|| owners.column_of_ints())?.into_iter().map(|owner| owner as u32).collect())
}

/// What a run may move on: the feeds, and the entities' tables.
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

/// Locks them for this transaction. It waits for nobody: who finds them taken reads them, and stores nothing.
pub fn hold(entities: &[String]) -> Result<Held> {
    let query = sql!(
        "SELECT ARRAY(SELECT feed FROM syncunit.feed WHERE feed IN (SELECT feed FROM syncunit.watch WHERE entity = ANY ({entities}))
                      FOR UPDATE SKIP LOCKED) AS feeds,
                ARRAY(SELECT json_build_array(entity, table_id) FROM syncunit.watch WHERE entity = ANY ({entities})
                      FOR UPDATE SKIP LOCKED) AS watches",
        entities = Sql::texts(entities)
    );
    match pg::subtransaction(|| as_keeper(|| query.rows()))? {
        Err(error) if error.is_of_class(&["40"]) => Ok(Held::default()),
        held => Ok(held?.pop().unwrap_or_default()),
    }
}

/// Waits for the runs that could move a log past a watch which they do not know of yet.
pub fn hold_for_set_up(owner: u32, taps: impl Iterator<Item = i64>) -> Result<()> {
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

/// Makes these the owner's only watches, drops the feeds that are left without one, and returns the
/// local taps that are.
pub fn save_watches(owner: u32, watches: &[Watch], feeds: &[Feed]) -> Result<Vec<i64>> {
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
         DELETE FROM syncunit.event WHERE (entity, table_id) NOT IN (SELECT entity, table_id FROM syncunit.entity_table)",
        owner,
        watches = Sql::json(&watches),
        feeds = Sql::json(&feeds)
    );
    as_keeper(|| {
        let mut unused = taps.column_of_ints()?;
        save.run()?;
        let used = taps.column_of_ints()?;
        unused.retain(|tap| !used.contains(tap));
        Ok(unused)
    })
}

/// What earlier runs have left to look at: keys here, and what each of the source's taps recorded.
pub fn waiting(watch: &Watch) -> Result<(Writes, Vec<Writes>)> {
    let (mut here, there) =
        (Writes::new()?, watch.source_taps.iter().map(|_| Writes::new()).collect::<Result<Vec<_>>>()?);
    let query = sql!(
        "SELECT op, key, tap, CASE WHEN n IS NULL THEN {at} END FROM syncunit.pending WHERE {ours}",
        at = micros_of("at"),
        ours = of(&watch.entity, watch.table_id)
    );
    as_keeper(|| {
        query.each(|row| {
            let (key, tap) = (row.text(1)?.unwrap_or_default(), row.int(2));
            match watch.source_taps.iter().position(|known| Some(known.id) == tap) {
                _ if row.text(0)?.as_deref() == Some("gap") => here.miss(key),
                Some(place) => there[place].add(&key, row.int(3))?,
                None if tap.is_some() => here.miss("the set-up has changed"),
                None => here.add(&key, row.int(3))?,
            }
            Ok(())
        })
    })?;
    Ok((here, there))
}

/// Without a `tap`, they are keys of this database.
fn add_waiting(entity: &str, table_id: i32, tap: Option<i64>, writes: &Writes) -> Result<()> {
    let rows = match &writes.gap {
        Some(why) => sql!("SELECT 'gap', {why}, NULL::timestamptz", why = Sql::text(why)),
        None => sql!(
            "SELECT 'look', key COLLATE \"C\", {at} FROM {keys} GROUP BY 2",
            at = time_of("max(at)"),
            keys = writes.keys
        ),
    };
    sql!("INSERT INTO syncunit.pending (entity, table_id, tap, op, key, at) SELECT {entity}, {table_id}, {tap}, * FROM ({rows}) r", entity = Sql::text(entity), table_id, tap, rows).run()
}

/// Keeps what a feed had for a table that the run did not compare.
pub fn put_by(watch: &Watch, tap: i64, mut writes: Writes) -> Result<()> {
    let ours =
        sql!("FROM syncunit.pending WHERE {ours} AND n IS NULL", ours = of(&watch.entity, watch.table_id));
    as_keeper(|| {
        if writes.is_empty() || sql!("SELECT {ours} AND op = 'gap'", ours).exists()? {
            return Ok(());
        }
        if sql!("SELECT {ours} OFFSET {most}", ours, most = MAX_WAITING).exists()? {
            writes.miss(Writes::TOO_MANY);
        }
        writes.gap.as_ref().map_or(Ok(()), |_| sql!("DELETE {ours}", ours).run())?;
        add_waiting(&watch.entity, watch.table_id, Some(tap), &writes)
    })
}

/// Replaces all that waits for the table.
pub fn settle(
    Settled { entity, table_id, basis, differing, marks, events }: &Settled,
    seen: &Seen,
) -> Result<()> {
    let ours = of(entity, *table_id);
    as_keeper(|| {
        sql!(
            "UPDATE syncunit.watch SET seen = {seen}, basis = {basis} WHERE {ours}; DELETE FROM syncunit.pending WHERE {ours}",
            seen = Sql::json(seen),
            basis = basis.as_ref().map(Sql::json),
            ours
        )
        .run()?;
        if !differing.is_empty() {
            add_waiting(entity, *table_id, None, differing)?;
        }
        if let Some(events) = events {
            sql!("DELETE FROM syncunit.event WHERE {ours}", ours).run()?;
            super::events::add(entity, *table_id, events)?;
        }
        marks.iter().try_for_each(|marks| {
            sql!(
                "INSERT INTO syncunit.pending SELECT DISTINCT {entity}, {table_id}, op, key, n, old, at, by FROM {marks}",
                entity = Sql::text(entity),
                table_id,
                marks
            )
            .run()
        })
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
pub fn prune_log(taps: &[i64], now: &Seen) -> Result<()> {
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
    as_keeper(|| prune.run())
}
