//! The rows that have arrived, until they are in their tables or have lost a conflict.

use super::entries::{incoming_entry, outgoing_entry};
use super::ledger::row_of;
use super::{by_index, links_of, look_up, names_of};
use crate::error::Result;
use crate::session::{Spool, as_keeper};
use crate::sql::Sql;
use crate::words::Intent;

/// The condition that the entry `k` is an insert. An insert has no old values: its first digest is NULL, or that of an
/// absent row if a restored node has made it.
const IS_NEW: &str = "(k.digests IS NOT NULL AND coalesce(k.digests[1], 0) = 0)";

/// An entry, with all that is known of its row here.
#[derive(Clone)]
pub struct Offer {
    pub link: i32,
    pub key: String,
    pub shown_key: String,
    pub intent: Intent,
    pub digest: Option<i64>,
    pub address: Option<String>,
    pub retainers: Vec<String>,
    pub is_held: bool,
    /// Whether the entry says which old values it changed, as only a restored node's entries do.
    pub is_from_restored: bool,
    /// Whether the old values that the entry names differ from this node's.
    pub is_outdated: bool,
    /// The sender has inserted the row, and has had no acknowledgement of that.
    pub is_new: bool,
    /// This node has inserted its row, and has had no acknowledgement of that.
    pub is_ours_new: bool,
    /// This node's row is new, and the neighbour cannot have had an earlier version of it.
    pub is_ours_untouched: bool,
    pub ours: Option<i64>,
    pub is_shared: bool,
    pub unacknowledged: Option<Intent>,
    /// The key of its parent row, if that is here and the neighbour has no share in it.
    pub foreign_parent: Option<String>,
    /// The links whose other end has the row or its parent row.
    pub holders: Vec<i32>,
    /// Whether an earlier import could not write the entry.
    pub has_waited: bool,
    /// Whether the entry had to wait because of its own values, and not for another row that it needs.
    pub was_refused: bool,
    /// The sender has found a conflict, and this version comes out of that conflict.
    pub is_ruling: bool,
    /// What this node has yet to get through to the sender comes out of a conflict that this node has found.
    pub is_ours_ruling: bool,
    /// The cells of the neighbour's version and of ours, as `Routed::cells` gives them.
    pub cells: Vec<u8>,
    pub our_cells: Vec<u8>,
    /// The `cells` and the `sent` of this node's entry for the neighbour.
    pub bases: (Vec<u8>, Vec<u8>),
    /// Set if this node's edits have been put into the version.
    pub merged: Option<MergedEntry>,
}

#[derive(Clone)]
pub struct MergedEntry {
    pub has_conflict: bool,
    /// The cells of the version as it came, before the merge.
    pub their_cells: Vec<u8>,
}

impl Offer {
    /// The cells of the newest version of this node's that the neighbour has had. Empty if that is not known.
    pub fn base(&self, acknowledged: i64) -> &[u8] {
        let (mut base, mut rest) = (&self.bases.0[..], &self.bases.1[..]);
        // Each version is its length, its number and its cells.
        while let Some((length, more)) = rest.split_first_chunk::<4>() {
            let (version, more) = more.split_at(i32::from_be_bytes(*length) as usize);
            let arrived = version
                .split_first_chunk::<8>()
                .filter(|(number, _)| i64::from_be_bytes(**number) <= acknowledged);
            (base, rest) = (arrived.map_or(base, |(_, cells)| cells), more);
        }
        base
    }
}

/// The condition for the entries that `keys` has as `link_id, key`.
pub(super) fn among(table_id: i32, keys: &Spool) -> Sql {
    let entry = incoming_entry("k.link_id::int", table_id, "k.key");
    sql!("ctid = ANY (ARRAY(SELECT i.ctid FROM {keys} k {entry}))", keys, entry)
}

/// Stores the entries that have arrived, and returns how many they were. `entries` has `key, shown_key, intent,
/// version, keepers, digests`.
///
/// An entry replaces an earlier one for the same row. It inherits that entry's stronger intent and old digests, and is
/// judged anew by the guard. An entry that takes the key of a held delete counts as a second insert under that key.
pub fn add(link: i32, table_id: i32, entries: &Spool) -> Result<usize> {
    let add = sql!(
        "WITH added AS (
             INSERT INTO syncunit.incoming AS i (link_id, table_id, key, shown_key, intent, version, keepers, digests, is_ruling)
             SELECT {link}, {table_id}, key, shown_key, intent, version, keepers, nullif(digests, '{}'), (digests = '{}') IS TRUE FROM {entries}
             WHERE intent NOT IN ('probe', 'doubt')
             ON CONFLICT (table_id, key, link_id) DO UPDATE
             SET intent = CASE WHEN excluded.intent = 'change' AND i.intent IN ('mend', 'correction') THEN i.intent ELSE excluded.intent END,
                 version = excluded.version, keepers = excluded.keepers, reason = NULL, is_ruling = i.is_ruling OR excluded.is_ruling,
                 digests = CASE WHEN i.is_held AND i.is_aside AND i.version IS NULL AND excluded.version IS NOT NULL THEN '{0}'
                                WHEN i.digests IS NOT NULL THEN i.digests || excluded.digests END,
                 is_aside = false, is_held = i.is_held AND NOT i.is_aside,
                 conflict_id = CASE WHEN i.is_held AND NOT i.is_aside THEN i.conflict_id END
             RETURNING 1)
         SELECT count(*) FROM added",
        link,
        table_id,
        entries
    );
    Ok(by_index(|| add.first_int())?.unwrap_or_default() as usize)
}

/// The ids of the tables that have entries.
pub fn tables() -> Result<Vec<i64>> {
    let tables = sql!(
        "SELECT table_id::int8 FROM syncunit.routed_table t WHERE (SELECT true FROM syncunit.incoming WHERE table_id = t.table_id LIMIT 1)"
    );
    by_index(|| tables.column_of_ints())
}

/// Which of a table's entries to load.
#[derive(Clone, Copy)]
pub enum IncomingPart {
    All,
    /// All but those that the guard has set aside.
    Open,
    /// The open entries that the end of a conflict can set free, and the held deletes that keep their child rows.
    Unheld,
}

/// Loads a table's entries, as `link_id, key, version` and further columns.
pub fn load(table_id: i32, scope: IncomingPart) -> Result<Spool> {
    let wanted = match scope {
        IncomingPart::All => "true",
        IncomingPart::Open => "NOT is_aside",
        IncomingPart::Unheld => "NOT is_aside AND (NOT is_held OR version IS NULL)",
    };
    let entries = sql!(
        "SELECT link_id::int8, key, version, shown_key, intent, keepers, is_held, digests, arrived_at, reason, is_ruling
         FROM syncunit.incoming WHERE table_id = {table_id} AND {wanted}",
        table_id,
        wanted
    );
    by_index(|| entries.to_spool())
}

selected! {
    /// `k` is the offered version, `r` its row in the ledger, `p` its parent there, and `o` our entry for the same link.
    struct OfferRow {
        link: i32 = "k.link_id",
        key: String = "k.key",
        shown_key: String = "k.shown_key::text",
        intent: Intent = "k.intent",
        digest: Option<i64> = "k.digest",
        cells: Vec<u8> = "k.cells",
        address: Option<String> = "k.address",
        retainers: Option<String> = "k.keepers",
        is_held: bool = "k.is_held",
        has_waited: bool = "k.reason IS NOT NULL",
        was_refused: bool = "k.reason !~ ' references |its parent row'",
        is_from_restored: bool = "k.digests[1] IS NOT NULL",
        is_outdated: bool = "coalesce(r.digest, 0) <> ALL (k.digests)",
        is_new: bool = IS_NEW,
        is_ruling: bool = "k.is_ruling",
        ours: Option<i64> = "r.digest",
        our_cells: Vec<u8> = "r.cells",
        is_shared: bool = "k.link_id = ANY (r.holders)",
        unacknowledged: Option<Intent> = "o.intent",
        is_ours_new: bool = "o.intent IN ('change', 'mute') AND o.digests[1] = 0",
        has_one_version: bool = "cardinality(o.digests) = 1",
        is_ours_ruling: bool = "o.is_ruling",
        base_cells: Vec<u8> = "o.cells",
        sent_versions: Vec<u8> = "SELECT string_agg(int4send(length(version)) || version, '') FROM unnest(o.sent) version",
        foreign_parent: Option<String> = "CASE WHEN k.link_id <> ALL (p.holders) THEN p.key END",
        holders: String = "(r.holders || p.holders)::text",
    }
}

/// Makes an `Offer` of each entry, the newest first. `offered` is what `load` returned, with each version's `digest,
/// address, parent`.
pub fn offers(table_id: i32, parent_id: Option<i32>, offered: &Spool) -> Result<Vec<Offer>> {
    let query = sql!(
        "SELECT {list} FROM (SELECT * FROM {offered} ORDER BY arrived_at DESC) k {row} {parent} {entry}",
        row = row_of("r", table_id, "k.key"),
        parent = row_of("p", parent_id, "k.parent"),
        entry = outgoing_entry("k.link_id::int", table_id, "k.key"),
        list = OfferRow::list(),
        offered
    );
    by_index(|| {
        query.collect(|row| {
            let row = OfferRow::read(row)?;
            Ok(Offer {
                link: row.link,
                key: row.key,
                shown_key: row.shown_key,
                intent: row.intent,
                digest: row.digest,
                cells: row.cells,
                address: row.address,
                retainers: names_of(row.retainers),
                is_held: row.is_held,
                has_waited: row.has_waited,
                was_refused: row.was_refused,
                is_from_restored: row.is_from_restored,
                is_outdated: row.is_outdated,
                is_new: row.is_new,
                is_ruling: row.is_ruling,
                ours: row.ours,
                our_cells: row.our_cells,
                is_shared: row.is_shared,
                unacknowledged: row.unacknowledged,
                is_ours_new: row.is_ours_new,
                is_ours_untouched: row.is_ours_new && row.has_one_version,
                is_ours_ruling: row.is_ours_ruling,
                bases: (row.base_cells, row.sent_versions),
                foreign_parent: row.foreign_parent,
                holders: links_of(&row.holders),
                merged: None,
            })
        })
    })
}

/// `table_id, link_id, conflict_id, key` of the inserts that are held since this node has another row under their key.
pub fn contested() -> Result<Spool> {
    let held = sql!(
        "SELECT table_id, link_id::int8, conflict_id, key FROM syncunit.incoming k
         WHERE conflict_id IS NOT NULL AND is_held AND NOT is_aside AND {is_new}",
        is_new = IS_NEW
    );
    by_index(|| held.to_spool())
}

/// Those of `rows` whose `key` has no entry of any link.
pub fn without_entry(table_id: i32, rows: &Spool) -> Result<Spool> {
    let entry = look_up("incoming", "i", sql!("(i.table_id, i.key) = ({table_id}, k.key)", table_id));
    by_index(|| sql!("SELECT k.* FROM {rows} k {entry} WHERE i.key IS NULL", rows, entry).to_spool())
}

/// Removes the entries `link_id, key` in `keys`. A conflict that one of them was held in ends with both sides equal.
pub fn remove(table_id: i32, keys: &Spool) -> Result<()> {
    let delete = sql!(
        "WITH done AS (DELETE FROM syncunit.incoming WHERE {among} RETURNING conflict_id, is_held)
         UPDATE syncunit.conflict SET outcome = 'equal', resolved_at = clock_timestamp()
         WHERE conflict_id = ANY (ARRAY(SELECT conflict_id FROM done WHERE is_held))",
        among = among(table_id, keys)
    );
    if keys.is_empty() { Ok(()) } else { by_index(|| delete.run()) }
}

/// Notes why entries wait. `reasons` has `link_id, key, reason`.
pub fn explain(table_id: i32, reasons: &Spool) -> Result<()> {
    let update = sql!(
        "INSERT INTO syncunit.incoming AS i (link_id, table_id, key, shown_key, intent, reason)
         SELECT link_id, {table_id}, key, 'null', '', reason FROM {reasons}
         ON CONFLICT (table_id, key, link_id) DO UPDATE SET reason = excluded.reason WHERE i.reason IS DISTINCT FROM excluded.reason",
        table_id,
        reasons
    );
    if reasons.is_empty() { Ok(()) } else { by_index(|| update.run()) }
}

fn counts(condition: Sql) -> Result<[i64; 2]> {
    let counts = sql!(
        "SELECT unnest(ARRAY[count(*) FILTER (WHERE NOT is_held), count(*) FILTER (WHERE is_held)]) FROM syncunit.incoming WHERE {condition}",
        condition
    );
    let counts = as_keeper(|| counts.column_of_ints())?;
    Ok([counts[0], counts[1]])
}

/// How many rows wait for others, and how many are held.
pub fn counts_of_link(link: i32) -> Result<[i64; 2]> {
    counts(sql!("link_id = {link}", link))
}

pub fn counts_of_table(table_id: i32) -> Result<[i64; 2]> {
    counts(sql!("table_id = {table_id}", table_id))
}

/// Renames the columns in the stored versions, after they were renamed in the table.
pub fn rename(table_id: i32, names: &serde_json::Map<String, serde_json::Value>) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.incoming SET version = (SELECT jsonb_object_agg(coalesce({names} ->> key, key), value) FROM jsonb_each(version))
         WHERE table_id = {table_id}",
        names = Sql::json(names),
        table_id
    );
    if names.is_empty() { Ok(()) } else { by_index(|| update.run()) }
}

/// Gives each version the columns that it lacks: from `rows`, which has `key, version`, or else from `blank`.
pub fn complete(table_id: i32, rows: &Spool, blank: &Spool) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.incoming i SET version = coalesce(r.version, (TABLE {blank})) || i.version
         FROM (SELECT key FROM syncunit.incoming WHERE table_id = {table_id}) k LEFT JOIN {rows} r USING (key)
         WHERE (i.table_id, i.key) = ({table_id}, k.key)",
        table_id,
        rows,
        blank
    );
    as_keeper(|| crate::session::joining_spools(|| update.run()))
}
