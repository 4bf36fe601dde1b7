//! The rows that each neighbour is to be told of.
//!
//! An entry is *suspended* while that neighbour's own version of the row has not gone in. A parcel with the entry would
//! acknowledge that version, and so the entry would pass for a change made on top of it. An entry is also suspended
//! while a row that it references is held, since that key would mean another row there, and while its own row is too
//! large.
//!
//! An entry's `cells` are the base of a merge: those of the version that the neighbour has. `sent` has the number and
//! the cells of each later version that went out, and such a version becomes the base once it is acknowledged. An entry
//! that loses its number in another way loses its base too, and a version that crosses it is then a conflict.

use super::by_index;
use super::entries::{incoming_entry, outgoing_entry};
use super::ledger::row_of;
use crate::error::Result;
use crate::features::tree::model::{Due, MAX_PARCEL_ROWS, MAX_ROW_BYTES};
use crate::session::{Spool, Value};
use crate::sql::Sql;
use crate::words::{Intent, Word};

/// The condition that the entry `o` is suspended, because the neighbour's own version has not gone in, or a conflict
/// that it waits for is held.
const AWAITS_ANOTHER: &str = "((SELECT true FROM syncunit.incoming i
        WHERE (i.table_id, i.key, i.link_id) = (o.table_id, o.key, o.link_id)) IS NOT NULL
    OR o.conflict_id IS NOT NULL
       AND (SELECT outcome = 'held' FROM syncunit.conflict c WHERE c.conflict_id = o.conflict_id) IS TRUE)";

/// The condition that the row of the entry `o` is too large to send. `r` is its row in the ledger.
fn is_too_large() -> Sql {
    sql!(
        "(r.size > {most} AND o.link_id = ANY (r.holders) AND o.intent NOT IN ('mute', 'probe', 'doubt')) IS TRUE",
        most = MAX_ROW_BYTES
    )
}

/// Entries to add, in the order of sending. It holds a row once for each link.
pub struct Outbox(Spool);

/// What goes into one parcel.
pub struct Outgoing {
    /// `entry, table_id, key, intent, number`, and what the ledger says: `keepers, digest, digests, has_values`.
    pub entries: Spool,
    /// How many of the entries have the new number, and how many of those are not probes.
    pub new: usize,
    pub changes: usize,
    pub more: bool,
}

impl Outbox {
    pub fn new() -> Result<Self> {
        Spool::of(columns!(
            link_id: INT8, table_id: INT8, key: TEXT, intent: TEXT, old: INT8,
            cells: BYTEA, is_ruling: INT8
        ))
        .map(Self)
    }

    pub fn add(
        &self,
        table_id: i32,
        key: &str,
        Due { link, intent, old, cells, is_ruling }: Due,
    ) -> Result<()> {
        let [link, table_id] = [link, table_id].map(|id| Value::Int(id.into()));
        self.0.push(&[
            link,
            table_id,
            Value::Text(key),
            Value::Text(intent.word()),
            Value::Int(old),
            Value::Bytes(&cells),
            Value::Int(is_ruling.into()),
        ])
    }

    /// Stores the entries. Where a row has an entry already, the stronger intent stays. If that entry has been sent,
    /// the neighbour may have either version, so both digests are kept.
    pub fn save(self) -> Result<()> {
        let rank = |intent: &'static str| {
            sql!("array_position(ARRAY[{all}], {intent})", all = Sql::list(Intent::ALL), intent)
        };
        let save = sql!(
            "INSERT INTO syncunit.outgoing AS o
             SELECT link_id, table_id, key, nextval('syncunit.outgoing_turn'), intent, NULL, ARRAY[old], NULL, cells, NULL, is_ruling = 1
             FROM {rows}
             ON CONFLICT (link_id, table_id, key) DO UPDATE
             SET number = NULL, conflict_id = NULL, intent = CASE WHEN {new} > {old} THEN excluded.intent ELSE o.intent END,
                 digests = CASE WHEN o.intent IN ('probe', 'doubt') THEN excluded.digests
                                WHEN o.number IS NULL THEN o.digests ELSE o.digests || excluded.digests END,
                 cells = CASE WHEN o.intent IN ('probe', 'doubt') THEN excluded.cells ELSE o.cells END,
                 sent = CASE WHEN o.number IS NULL OR o.intent IN ('probe', 'doubt') THEN o.sent
                             ELSE array_append(o.sent, int8send(o.number) || excluded.cells) END,
                 is_ruling = o.is_ruling OR excluded.is_ruling
             WHERE excluded.intent NOT IN ('probe', 'doubt') OR {new} > {old}",
            rows = self.0,
            new = rank("excluded.intent"),
            old = rank("o.intent")
        );
        if self.0.is_empty() { Ok(()) } else { by_index(|| save.run()) }
    }
}

/// Deletes the entries that the neighbour has acknowledged, and returns how many rows they were.
pub fn acknowledge(link: i32, received: i64) -> Result<usize> {
    let delete = sql!(
        "WITH done AS (DELETE FROM syncunit.outgoing WHERE link_id = {link} AND intent <> 'mute' AND number <= {received} RETURNING intent)
         SELECT count(*) FROM done WHERE intent NOT IN ('probe', 'doubt')",
        link,
        received
    );
    Ok(by_index(|| delete.first_int())?.unwrap_or_default() as usize)
}

/// Resets a link's entries for a repair: they lose their numbers, and mute entries, probes and doubts are deleted. The
/// repair finds again the edits that do not travel.
pub fn restart(link: i32) -> Result<()> {
    let restart = sql!(
        "DELETE FROM syncunit.outgoing WHERE link_id = {link} AND intent IN ('mute', 'probe', 'doubt');
         UPDATE syncunit.outgoing SET number = NULL, cells = NULL, sent = NULL WHERE link_id = {link} AND (number IS NOT NULL OR sent IS NOT NULL)",
        link
    );
    by_index(|| restart.run())
}

/// Adapts a table's entries on a link to its changed route. Mute entries become changes if the way `is_open`, and
/// otherwise changes become mute.
pub fn redirect(table_id: i32, link: i32, is_open: bool) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.outgoing SET intent = {to}, number = NULL, cells = NULL, sent = NULL WHERE (link_id, table_id) = ({link}, {table_id}) AND intent = {from}",
        from = if is_open { Intent::Mute } else { Intent::Change },
        to = if is_open { Intent::Change } else { Intent::Mute },
        link,
        table_id
    );
    by_index(|| update.run())
}

/// Whether anything could be sent.
pub fn is_due(link: i32) -> Result<bool> {
    let due = sql!(
        "SELECT FROM syncunit.outgoing o {row} WHERE link_id = {link} AND intent <> 'mute' AND NOT ({awaits} OR {too_large})",
        row = row_of("r", "o.table_id", "o.key"),
        awaits = AWAITS_ANOTHER,
        too_large = is_too_large(),
        link
    );
    by_index(|| due.exists())
}

/// The table's id and the key of the first few rows that are too large to go over one of these links.
pub fn too_large(links: impl IntoIterator<Item = i32>) -> Result<Vec<(i32, String)>> {
    let rows = sql!(
        "SELECT DISTINCT o.table_id, array_to_string(o.key::text[], ', ') FROM syncunit.outgoing o {row}
         WHERE o.link_id = ANY ({links}) AND {too_large} ORDER BY 1, 2 LIMIT 10",
        row = row_of("r", "o.table_id", "o.key"),
        links = Sql::ints(links),
        too_large = is_too_large()
    );
    by_index(|| rows.tuples())
}

/// Deletes the entries `link_id, key` in `keys`.
pub fn withdraw(table_id: i32, keys: &Spool) -> Result<()> {
    let delete = sql!(
        "DELETE FROM syncunit.outgoing WHERE ctid = ANY (ARRAY(SELECT o.ctid FROM {keys} k {entry}))",
        entry = outgoing_entry("k.link_id::int", table_id, "k.key"),
        keys
    );
    if keys.is_empty() { Ok(()) } else { by_index(|| delete.run()) }
}

/// Makes the neighbour's version the base of each entry after a merge. `merged` has `link_id, key, cells`, and the
/// number that the link has `acknowledged`. Versions that are still under way lose their cells, since it is not known
/// what the neighbour makes of them.
pub fn rebase(table_id: i32, merged: &Spool) -> Result<()> {
    let update = sql!(
        "INSERT INTO syncunit.outgoing AS o SELECT link_id, {table_id}, key, acknowledged, '', NULL, '{}', NULL, cells FROM {merged}
         ON CONFLICT (link_id, table_id, key) DO UPDATE
         SET cells = excluded.cells, sent = (SELECT array_agg(substr(version, 1, 8)) FROM unnest(o.sent) version
                                             WHERE substr(version, 1, 8) > int8send(excluded.turn))",
        table_id,
        merged
    );
    if merged.is_empty() { Ok(()) } else { by_index(|| update.run()) }
}

/// Keeps the entries `link_id, key` from being acknowledged while the versions that have crossed them wait.
/// Without its entry, such a version would pass for a plain change and overwrite this node's edit. `cells` is the base
/// of a merge, which later acknowledgements must not move.
pub fn hold_back(table_id: i32, crossed: &Spool) -> Result<()> {
    let update = sql!(
        "INSERT INTO syncunit.outgoing SELECT link_id, {table_id}, key, 0, '', NULL, '{}', NULL, cells FROM {crossed}
         ON CONFLICT (link_id, table_id, key) DO UPDATE SET number = NULL, cells = excluded.cells, sent = NULL",
        table_id,
        crossed
    );
    if crossed.is_empty() { Ok(()) } else { by_index(|| update.run()) }
}

/// Selects the entries for a parcel: those that have a number, and then as many others as fit, which get `number`. An
/// entry that is left out loses its number, since an acknowledgement covers all numbers up to its own.
pub fn select(link: i32, number: i64, max_bytes: i64) -> Result<Outgoing> {
    let candidates = sql!(
        "SELECT o.number, (o.awaits OR {too_large})::int, CASE WHEN s.has_values THEN r.size ELSE 32 + octet_length(o.key)::int8 END,
                o.ctid AS entry, o.table_id, o.key, o.intent, coalesce(o.number, {number}) AS number,
                CASE WHEN s.has_values THEN r.keepers END AS keepers,
                CASE WHEN s.is_shared THEN r.digest END AS digest, o.digests, s.has_values, o.is_ruling
         FROM (SELECT ctid, *, {awaits} AS awaits FROM syncunit.outgoing o
               WHERE link_id = {link} AND intent <> 'mute' ORDER BY number, turn) o {row},
              LATERAL (SELECT is_shared, is_shared AND o.intent NOT IN ('probe', 'doubt') AS has_values
                       FROM (SELECT ({link} = ANY (r.holders)) IS TRUE AS is_shared) s) s",
        awaits = AWAITS_ANOTHER,
        too_large = is_too_large(),
        row = row_of("r", "o.table_id", "o.key"),
        link,
        number
    );
    let entries = Spool::of(columns!(
        entry: TID, table_id: INT4, key: TEXT, intent: TEXT, number: INT8,
        keepers: TEXT, digest: INT8, digests: INT8_ARRAY, has_values: BOOL, is_ruling: BOOL
    ))?;
    let (left_out, mut room, mut new, mut more) = (Spool::of(columns!(entry: TID))?, max_bytes, 0, false);
    by_index(|| {
        candidates.scan(|row| {
            let (number, is_suspended, size): (Option<i64>, bool, Option<i64>) = row.read()?;
            let (has_number, size) = (number.is_some(), size.unwrap_or_default());
            more |= !is_suspended && !entries.is_empty() && (size > room || entries.len() == MAX_PARCEL_ROWS);
            if !(more || is_suspended) {
                (room, new) = (room - size, new + usize::from(!has_number));
                entries.push_from(&[], row, 3)?;
            } else if has_number {
                left_out.push_from(&[], row, 3)?;
            }
            Ok(has_number || !more)
        })
    })?;
    let update = sql!(
        "UPDATE syncunit.outgoing SET number = NULL, cells = NULL, sent = NULL WHERE ctid = ANY (ARRAY(TABLE {left_out}));
         UPDATE syncunit.outgoing SET number = {number} WHERE ctid = ANY (ARRAY(SELECT entry FROM {entries} WHERE number = {number}))",
        left_out,
        entries,
        number
    );
    by_index(|| update.run())?;
    let changes = sql!(
        "SELECT count(*) FROM {entries} WHERE number = {number} AND intent NOT IN ('probe', 'doubt')",
        entries,
        number
    );
    Ok(Outgoing { changes: changes.first_int()?.unwrap_or_default() as usize, entries, new, more })
}

/// Takes the number from the entries with these `key`s.
pub fn postpone(link: i32, table_id: i32, keys: &Spool) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.outgoing SET number = NULL, cells = NULL, sent = NULL WHERE ctid = ANY (ARRAY(SELECT o.ctid FROM {keys} k {entry}))",
        entry = outgoing_entry(link, table_id, "k.key"),
        keys
    );
    if keys.is_empty() { Ok(()) } else { by_index(|| update.run()) }
}

/// Takes the number from the entries with these `key, conflict_id`, and suspends each until that conflict has ended.
pub fn suspend(link: i32, table_id: i32, keys: &Spool) -> Result<()> {
    let update = sql!(
        "INSERT INTO syncunit.outgoing SELECT {link}, {table_id}, key, 0, '', NULL, '{}', conflict_id FROM {keys}
         ON CONFLICT (link_id, table_id, key) DO UPDATE SET number = NULL, cells = NULL, sent = NULL, conflict_id = excluded.conflict_id",
        link,
        table_id,
        keys
    );
    if keys.is_empty() { Ok(()) } else { by_index(|| update.run()) }
}

/// Answers the probes among a parcel's entries whose row differs here, unless more is under way for that row.
pub fn answer_probes(link: i32, table_id: i32, entries: &Spool, can_mend: bool) -> Result<()> {
    let answers = sql!(
        "SELECT {link}::int8 AS link_id, {table_id}::int8 AS table_id, k.key,
                CASE k.intent WHEN 'probe' THEN 'doubt' ELSE 'mend' END AS intent, coalesce(r.digest, 0) AS old, ''::bytea AS cells,
                0::int8 AS is_ruling
         FROM {entries} k {row} {entry} {arrived}
         WHERE (k.intent = 'probe' OR k.intent = 'doubt' AND {can_mend}) AND i.key IS NULL
           AND coalesce(o.intent IN ('mute', 'probe', 'doubt'), true)
           AND k.digests[1] IS DISTINCT FROM CASE WHEN {link} = ANY (r.holders) THEN r.digest END",
        row = row_of("r", table_id, "k.key"),
        entry = outgoing_entry(link, table_id, "k.key"),
        arrived = incoming_entry(link, table_id, "k.key"),
        link,
        table_id,
        entries,
        can_mend
    );
    Outbox(by_index(|| answers.to_spool())?).save()
}
