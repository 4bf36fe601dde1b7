//! How far a capture has been read, and what must still hold for it to be trusted.

use serde::{Deserialize, Serialize};

use crate::seam::TableOid;
use crate::sql::Sql;

/// How far a feed has been read. Each kind of position holds a proof that the source still has all that it had then.
/// Restoring the source would take that proof away.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    Trigger { seen: SeenWrites, token: i64 },
    Wal { lsn: i64, witness: Witness, seen: SeenWrites },
    Condensed { seen: SeenWrites, started: String },
}

/// A transaction of ours in the source's WAL. The times are microseconds.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Witness {
    pub xid: u32,
    pub after: i64,
    pub before: i64,
}

/// A snapshot. Unlike a counter, it knows of the transactions that commit late.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SeenWrites {
    pub system: String,
    pub xmin: i64,
    pub xmax: i64,
    pub xip: Vec<i64>,
    /// The reader's own transaction, and the last entry that it can have written by then.
    pub own: Option<[i64; 2]>,
}

/// What an exact compare rested on. While it stays the same, only recorded writes make a difference.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub set_up: u64,
    pub here: Footing,
    /// The footing of each of the source's taps.
    pub there: Vec<Footing>,
    /// The number of rows in the source's tables.
    pub rows: i64,
    pub bytes: i64,
}

/// Digests of all that can change a table's rows with no record of it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Footing {
    pub system: String,
    pub columns: String,
    pub storage: String,
    pub recorder: String,
    /// A digest of the log that the table's trigger writes, and of the triggers that note that log's losses. Empty if
    /// version 0.1.0 stored the footing.
    #[serde(default)]
    pub log: String,
    /// The tables that hold the table's rows: itself, or its partitions and heirs.
    pub leaves: Vec<TableOid>,
}

impl SeenWrites {
    /// A query for one row of JSON, with the current snapshot. Any server can run it.
    pub fn query(own: &Sql) -> Sql {
        sql!(
            "SELECT json_build_object('system', system_identifier::text, 'xmin', txid_snapshot_xmin(s),
                 'xmax', txid_snapshot_xmax(s), 'xip', ARRAY(SELECT txid_snapshot_xip(s)), 'own', {own})::text
             FROM txid_current_snapshot() s, pg_control_system()",
            own
        )
    }

    pub fn has(&self, txid: i64) -> bool {
        txid < self.xmax && !self.xip.contains(&txid)
    }

    /// The condition that a log entry was written after this snapshot.
    pub fn lacks_entry(&self) -> Sql {
        let own = self.own.map(|[own, n]| sql!("WHEN txid = {own} THEN n > {n}", own, n));
        sql!(
            "txid >= {xmin} AND CASE {own} WHEN txid >= {xmax} THEN true ELSE txid = ANY ({xip}) END",
            xmin = self.xmin,
            own = own.unwrap_or_default(),
            xmax = self.xmax,
            xip = Sql::ints(self.xip.iter().copied())
        )
    }
}

impl Basis {
    /// Why the results of a compare on the `earlier` basis no longer hold. `None` if they do.
    pub fn breach(&self, earlier: &Self) -> Option<String> {
        let differs = |part: fn(&Footing) -> &String, what: &str| {
            let there = self.there.iter().zip(&earlier.there).any(|(now, then)| part(now) != part(then));
            (there || part(&self.here) != part(&earlier.here))
                .then(|| format!("{what} {}", if there { "at the source" } else { "here" }))
        };
        differs(|footing| &footing.system, "the database was restored or moved")
            .or_else(|| differs(|footing| &footing.columns, "its columns or rights have changed"))
            .or_else(|| differs(|footing| &footing.storage, "it was truncated, rewritten or repartitioned"))
            .or_else(|| (self.set_up != earlier.set_up).then(|| "the set-up has changed".to_owned()))
            .or_else(|| differs(|footing| &footing.recorder, "its capture was interrupted"))
            .or_else(|| earlier.here.log.is_empty().then(|| "syncunit was updated".to_owned()))
            .or_else(|| differs(|footing| &footing.log, "its log was emptied or altered"))
    }
}
