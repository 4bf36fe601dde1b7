//! What is agreed on each routed row.

use itertools::Itertools;

use super::{by_index, links_of, look_up, names_of};
use crate::error::Result;
use crate::features::tree::model::{Agreed, Routed};
use crate::session::{Spool, Value};
use crate::sql::Sql;

/// A row of a table, or of its ledger, or of both.
pub struct LedgerEntry {
    pub key: String,
    pub is_logged: bool,
    pub before: Option<Agreed>,
    /// The row as it is in the table now, without holders and retainers.
    pub now: Option<Agreed>,
    /// The holders of the row's parent row.
    pub above: Option<Vec<i32>>,
}

/// The changes to one table's ledger.
pub struct Amendments {
    table_id: i32,
    rows: Spool,
    gone: Spool,
}

pub(super) fn row_of(alias: &'static str, table_id: impl crate::sql::Fragment, key: &'static str) -> Sql {
    look_up(
        "routed_row",
        alias,
        sql!("({alias}.table_id, {alias}.key) = ({table_id}, {key})", alias, table_id, key),
    )
}

selected! {
    /// `k` is the row as it is now, `r` its row in the ledger, and `p` its parent there.
    struct EntryRow {
        key: String = "k.key",
        is_logged: bool = "k.is_logged",
        digest: Option<i64> = "k.digest",
        cells: Vec<u8> = "k.cells",
        size: Option<i64> = "k.size",
        address: Option<String> = "k.address",
        old_digest: Option<i64> = "r.digest",
        old_cells: Vec<u8> = "r.cells",
        old_size: Option<i64> = "r.size",
        old_address: Option<String> = "r.address",
        holders: Option<String> = "r.holders::text",
        retainers: Option<String> = "r.keepers",
        parent_holders: Option<String> = "p.holders::text",
    }
}

/// Calls `each` for the `logged` keys, which must be distinct, the rows of a `look`, and with `is_whole` all of the ledger.
pub fn each(
    routed: &Routed,
    logged: &Spool,
    look: &Spool,
    is_whole: bool,
    mut each: impl FnMut(LedgerEntry) -> Result<()>,
) -> Result<()> {
    let table_id = routed.id();
    let mut keys = sql!("SELECT key, true AS is_logged FROM {logged}", logged);
    if is_whole {
        let all = sql!("SELECT key FROM syncunit.routed_row WHERE table_id = {table_id}", table_id);
        keys = sql!(
            "SELECT key, bool_or(is_logged) AS is_logged FROM ({keys} UNION ALL SELECT key, false FROM {all}) k GROUP BY key",
            keys,
            all = by_index(|| all.to_spool())?
        );
    }
    let keys = sql!(
        "SELECT key, k.is_logged IS TRUE AS is_logged, digest, size, address, parent, cells
         FROM ({keys}) k FULL JOIN {look} USING (key) ORDER BY turn, key",
        keys,
        look
    );
    let entries = sql!(
        "SELECT {list} FROM {keys} k {before} {parent}",
        list = EntryRow::list(),
        keys = keys.join_spools()?,
        before = row_of("r", table_id, "k.key"),
        parent = row_of("p", routed.parent_id(), "k.parent")
    );
    by_index(|| {
        entries.each(|row| {
            let row = EntryRow::read(row)?;
            let before = row.old_digest.map(|digest| Agreed {
                digest,
                cells: row.old_cells,
                size: row.old_size.unwrap_or_default(),
                address: row.old_address,
                holders: row.holders.as_deref().map(links_of).unwrap_or_default(),
                retainers: names_of(row.retainers),
            });
            let now = row.digest.map(|digest| Agreed {
                digest,
                cells: row.cells,
                size: row.size.unwrap_or_default(),
                address: row.address,
                ..Agreed::default()
            });
            let above = row.parent_holders.as_deref().map(links_of);
            each(LedgerEntry { key: row.key, is_logged: row.is_logged, before, now, above })
        })
    })
}

/// Calls `each` with the key and the digest of each row that the link's other end has.
pub fn each_shared(table_id: i32, link: i32, mut each: impl FnMut(&str, i64) -> Result<()>) -> Result<()> {
    let shared = sql!(
        "SELECT key, digest FROM syncunit.routed_row WHERE table_id = {table_id} AND {link} = ANY (holders)",
        table_id,
        link
    );
    by_index(|| shared.each(|row| row.read().and_then(|(key, digest): (String, i64)| each(&key, digest))))
}

/// Whether the link's other end has at most `rows` of the table's rows.
pub fn shares_at_most(table_id: i32, link: i32, rows: i64) -> Result<bool> {
    let beyond = sql!(
        "SELECT FROM syncunit.routed_row WHERE table_id = {table_id} AND {link} = ANY (holders) OFFSET {rows}",
        table_id,
        link,
        rows
    );
    Ok(!by_index(|| beyond.exists())?)
}

/// The `key` of those of `rows` whose `digest` is not the agreed one.
pub fn differing(table_id: i32, rows: &Spool) -> Result<Spool> {
    let row = row_of("r", table_id, "k.key");
    by_index(|| sql!("SELECT k.key FROM {rows} k {row} WHERE r.digest <> k.digest", rows, row).to_spool())
}

/// The addresses that name no node, each with its number of rows.
pub fn strays(table_id: i32) -> Result<Vec<String>> {
    let strays = sql!(
        "SELECT format('%s to \"%s\"', count(*), left(address, 64)) FROM syncunit.routed_row
         WHERE table_id = {table_id} AND address NOT IN (SELECT node FROM syncunit.node) GROUP BY address ORDER BY address LIMIT 10",
        table_id
    );
    by_index(|| strays.column_of_texts())
}

/// Clears the agreed digests of the rows with these keys, so that the next look finds them changed. They were sent with
/// other values than were agreed.
pub fn unsettle(table_id: i32, keys: &Spool) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.routed_row SET digest = {absent}, cells = NULL WHERE ctid = ANY (ARRAY(SELECT r.ctid FROM {keys} k {row}))",
        absent = Agreed::ABSENT,
        row = row_of("r", table_id, "k.key"),
        keys
    );
    if keys.is_empty() { Ok(()) } else { by_index(|| update.run()) }
}

impl Amendments {
    pub fn new(table_id: i32) -> Result<Self> {
        let rows = Spool::of(columns!(
            key: TEXT, digest: INT8, size: INT8, address: TEXT, holders: TEXT,
            keepers: TEXT, cells: BYTEA
        ))?;
        Ok(Self { table_id, rows, gone: Spool::of(columns!(key: TEXT))? })
    }

    pub fn set(&self, key: &str, row: Option<&Agreed>) -> Result<()> {
        let Some(row) = row else { return self.gone.push(&[Value::Text(key)]) };
        let holders = format!("{{{}}}", row.holders.iter().join(","));
        let retainers = serde_json::json!(row.retainers).to_string();
        let address = row.address.as_deref().map_or(Value::Null, Value::Text);
        let (digest, size) = (Value::Int(row.digest), Value::Int(row.size));
        self.rows.push(&[
            Value::Text(key),
            digest,
            size,
            address,
            Value::Text(&holders),
            Value::Text(&retainers),
            Value::Bytes(&row.cells),
        ])
    }

    pub fn save(self) -> Result<()> {
        let Self { table_id, rows, gone } = self;
        let save = sql!(
            "INSERT INTO syncunit.routed_row SELECT {table_id}, key, digest, size, address, holders::int[], keepers, cells FROM {rows}
             ON CONFLICT (table_id, key) DO UPDATE
             SET (digest, size, address, holders, keepers, cells)
               = (excluded.digest, excluded.size, excluded.address, excluded.holders, excluded.keepers, excluded.cells);
             DELETE FROM syncunit.routed_row WHERE ctid = ANY (ARRAY(SELECT r.ctid FROM {gone} k {row}))",
            table_id,
            rows,
            row = row_of("r", table_id, "k.key"),
            gone
        );
        if rows.is_empty() && gone.is_empty() { Ok(()) } else { by_index(|| save.run()) }
    }
}
