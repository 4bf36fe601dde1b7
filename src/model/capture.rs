//! Change capture: what is recorded of a table's writes, and how far that has been read.

use serde::{Deserialize, Serialize};

use super::{Keys, Relation, Role, Size, Table, TablePair, stamp};
use crate::error::Result;
use crate::pg::{Spool, Value};
use crate::sql::Sql;
use crate::words::Via;

/// What one trigger, or one table of a publication, records. Readers that want the same share it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tap {
    pub id: i64,
    /// Quoted.
    pub table: String,
    pub key: Vec<String>,
    /// An update of these columns alone is not recorded.
    pub unread: Vec<String>,
    /// Over `OLD` and `NEW`. Other writes are not recorded.
    pub condition: Option<String>,
    /// Set if it records who made an edit: the columns whose old values it keeps.
    pub old: Option<Vec<String>>,
}

/// The tap that a table needs, as it is now.
pub struct Tapping {
    pub tap: Tap,
    pub oid: u32,
    /// Whether the rows of its partitions or heirs count as its own.
    pub with_heirs: bool,
    pub columns: Vec<String>,
    pub size: Size,
}

/// One table of an entity whose writes are followed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub entity: String,
    pub table_id: i32,
    pub own_tap: Tap,
    /// A view has one for each of its tables.
    pub source_taps: Vec<Tap>,
    /// Its writes are kept whole and in order.
    pub is_history: bool,
    /// `None` if the source's writes go to this database's log, or are not captured.
    pub feed: Option<String>,
    /// Of this database's log.
    pub seen: Seen,
    pub basis: Option<Basis>,
}

/// One owner's reading of one server's log or slot.
#[derive(Clone, Serialize, Deserialize)]
pub struct Feed {
    /// Also that of its slot and publication, or of its reader of the log.
    pub feed: String,
    pub source: String,
    pub via: Via,
    pub position: Option<Position>,
    /// The newest position that no rollback can take back.
    pub committed: Option<Position>,
}

/// Each holds a proof that the source still has all that it had then: a restore would take it away.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    Trigger { seen: Seen, token: i64 },
    Wal { lsn: i64, witness: Witness, seen: Seen },
    Condensed { seen: Seen, started: String },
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
pub struct Seen {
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
    /// For each of the source's taps.
    pub there: Vec<Footing>,
    /// Of the source's tables.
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
    /// The tables that hold its rows.
    pub leaves: Vec<u32>,
}

/// What a log has for one tap.
#[derive(Clone)]
pub struct Writes {
    /// `key`, as the text of an array, and `at` if it is known. They may repeat.
    pub keys: Spool,
    /// Why those are not all.
    pub gap: Option<String>,
}

/// What a history is to get, in order: `seq, op, lsn, at, old, new, note`. The rows are JSON objects of texts.
#[derive(Clone)]
pub struct Events(pub Spool);

/// The rows that can differ, by the capture.
#[derive(Clone)]
pub enum Logged {
    Nothing,
    Keys(Keys),
    /// Any of them, for this reason.
    Gap(String),
}

impl Tapping {
    /// `types` are those of the key. A session that has run a trigger cannot run it on others.
    pub fn new(mut tap: Tap, table: &Relation, with_heirs: bool, types: &[u32]) -> Self {
        tap.table = table.name.sql().as_str().to_owned();
        let (oid, size) = (table.oid, table.size);
        let Tap { key, unread, condition, old, .. } = &tap;
        // Short enough for a name.
        tap.id = (digest(&(oid, key, types, unread, condition, old)) >> 14) as i64;
        Self { tap, oid, with_heirs, columns: table.names().map(str::to_owned).collect(), size }
    }

    /// For the destination's own writes. Its filter screens nothing out: an edit can move a row past it.
    pub fn here(pair: &TablePair, keeps_edits: bool) -> Self {
        let (roles, table) = (&pair.roles, pair.table());
        let names = |columns: &[usize]| table.names(columns).into_iter().map(str::to_owned).collect();
        let mut unread = roles.with(&[Role::Kept, Role::InsertOnly]);
        // A virtual column changes with those that it is made of, and a trigger does not see it.
        let can_screen = roles.with(&[Role::Generated]).is_empty();
        unread.retain(|&column| {
            can_screen
                && !table.is_essential(column)
                && !table.is_in_filter(column)
                && table.stamp(stamp::OP) != Some(column)
        });
        let tap = Tap {
            key: names(&roles.key()),
            unread: names(&unread),
            old: keeps_edits.then(|| names(&roles.outside_key())),
            ..Tap::default()
        };
        let types: Vec<_> = roles.all().into_iter().map(|column| roles.column(column).ty.oid).collect();
        Self::new(tap, &table.relation, table.relation.kind == 'p', &types)
    }

    /// For a routed table. No watch shares it, so its one reader may delete what it has read.
    pub fn of_route(table: &Table) -> Self {
        let key = table.names(&table.key).into_iter().map(str::to_owned).collect();
        let types: Vec<_> =
            table.key.iter().map(|&column| table.columns()[column].ty.oid).chain([0]).collect();
        Self::new(Tap { key, ..Tap::default() }, &table.relation, table.relation.kind == 'p', &types)
    }

    /// Whether a tap that was set earlier records at least as much.
    pub fn is_met_by(&self, set: &Tap) -> bool {
        set.key == self.tap.key
            && set.unread.iter().all(|name| self.tap.unread.contains(name) || !self.columns.contains(name))
            && (set.condition.is_none() || set.condition == self.tap.condition)
            && (set.old.is_some() || self.tap.old.is_none())
    }
}

pub fn digest(value: &impl Serialize) -> u64 {
    xxhash_rust::xxh3::xxh3_64(serde_json::json!(value).to_string().as_bytes())
}

impl Feed {
    pub fn has(&self, watch: &Watch) -> bool {
        watch.feed.as_ref() == Some(&self.feed)
    }

    pub fn taps<'a>(&self, watches: &'a [Watch]) -> Vec<&'a Tap> {
        watches.iter().filter(|watch| self.has(watch)).flat_map(|watch| &watch.source_taps).collect()
    }
}

impl Watch {
    pub fn is_of(&self, entity: &str, table_id: i32) -> bool {
        (self.entity.as_str(), self.table_id) == (entity, table_id)
    }

    /// Otherwise writes may have passed unrecorded in between, even if it is changed back.
    pub fn records_as(&self, other: &Self) -> bool {
        (self.own_tap.id, &self.source_taps, &self.feed)
            == (other.own_tap.id, &other.source_taps, &other.feed)
    }

    /// Picks the entries of this database's log that it has not read. After a move to another server, that may be any.
    pub fn unread(&self, now: Option<&Seen>) -> Sql {
        Sql::all(now.filter(|now| now.system == self.seen.system).map(|_| self.seen.lacks_entry()))
    }

    /// Those that write to this database's log.
    pub fn local_taps(&self) -> impl Iterator<Item = &Tap> {
        self.source_taps.iter().filter(|_| self.feed.is_none()).chain([&self.own_tap])
    }
}

impl Seen {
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

    /// Whether a log's entry came later.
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
    /// Why what was found on the `earlier` one no longer holds.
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
    }
}

impl Writes {
    pub const TOO_MANY: &str = "too many rows were written";

    pub fn new() -> Result<Self> {
        Ok(Self { keys: Spool::of("key text, at int8")?, gap: None })
    }

    pub fn add(&self, key: &str, at: Option<i64>) -> Result<()> {
        self.keys.push(&[Value::Text(key), at.into()])
    }

    pub fn miss(&mut self, why: impl Into<String>) {
        self.gap.get_or_insert_with(|| why.into());
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.gap.is_none()
    }
}

impl Events {
    pub fn new() -> Result<Self> {
        Spool::of("seq int8, op text, lsn int8, at int8, old text, new text, note text").map(Self)
    }

    /// It gets its number later.
    pub fn add(&self, op: &str, lsn: Option<i64>, at: i64, [old, new, note]: [Value; 3]) -> Result<()> {
        self.0.push(&[Value::Null, Value::Text(op), lsn.into(), Value::Int(at), old, new, note])
    }
}

/// A time as a commit record has it: microseconds since 2000.
pub fn micros_of(time: &'static str) -> Sql {
    sql!("(extract(epoch FROM {time} - timestamptz '2000-01-01 00:00+00') * 1000000)::int8", time)
}

pub fn time_of(micros: &'static str) -> Sql {
    sql!("(timestamptz '2000-01-01 00:00+00' + {micros} * interval '1 microsecond')", micros)
}
