//! The routes, and how their tables' writes are captured.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::by_index;
use crate::error::Result;
use crate::features::capture::model::Footing;
use crate::features::tree::model::Route;
use crate::model::KnownColumn;
use crate::seam::TableOid;
use crate::session;
use crate::session::{Spool, as_keeper};
use crate::sql::Sql;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RoutedTable {
    pub table_id: i32,
    pub entity: String,
    pub tap: i64,
    pub basis: LedgerBasis,
}

/// What a table's ledger rests on. While this stays the same, only captured writes can make the table differ from its
/// ledger.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LedgerBasis {
    pub key: Vec<KnownColumn>,
    pub columns: Vec<KnownColumn>,
    /// The columns that go into a row's digest, in the digest's order.
    pub shape: Vec<Digested>,
    /// The `labels` of the table's `Standing`.
    pub labels: BTreeSet<String>,
    /// A digest of all that decides who has a share in a row, and which keys are drawn.
    pub shares: u64,
    /// The table's footing. `None` while its trigger is off.
    pub footing: Option<Footing>,
    /// Whether a large value goes into a digest as its stand-in. In version 0.1.0 it went in whole.
    #[serde(default)]
    pub has_stand_ins: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Digested {
    pub id: i32,
    pub number: i16,
    pub name: String,
    pub ty: String,
    /// Identifies how the type prints. Types that give the same values the same text have the same spelling.
    pub spelling: String,
}

impl Digested {
    /// Whether both are the same column. The id outlasts a rename and a restore, and the number outlasts a change of
    /// type.
    pub fn is(&self, other: &Self) -> bool {
        self.id == other.id || (self.number, &self.name) == (other.number, &other.name)
    }

    /// Whether the same value has the same text in both.
    pub fn reads_as(&self, other: &Self) -> bool {
        self.is(other) && self.spelling == other.spelling
    }
}

/// The routes of the entities that are still registered.
pub fn load() -> Result<Vec<Route>> {
    as_keeper(|| {
        sql!("SELECT r.* FROM syncunit.route r JOIN syncunit.entity USING (entity) ORDER BY 1").rows()
    })
}

pub fn save(route: &Route) -> Result<()> {
    remove(Some(&route.entity))?;
    let insert = sql!(
        "INSERT INTO syncunit.route SELECT * FROM jsonb_populate_record(NULL::syncunit.route, {route})",
        route = Sql::json(route)
    );
    as_keeper(|| insert.run())
}

/// Removes an entity's route, and also the routes of entities that no longer exist.
pub fn remove(entity: Option<&str>) -> Result<()> {
    let delete = sql!(
        "DELETE FROM syncunit.route WHERE entity = {entity} OR entity NOT IN (SELECT entity FROM syncunit.entity)",
        entity = entity.map(Sql::text)
    );
    as_keeper(|| delete.run())
}

pub fn tables() -> Result<Vec<RoutedTable>> {
    as_keeper(|| sql!("TABLE syncunit.routed_table").rows())
}

/// The ids of the tables that are in a routed entity.
pub fn wanted_tables() -> Result<Vec<i64>> {
    as_keeper(|| {
        sql!("SELECT table_id::int8 FROM syncunit.entity_table JOIN syncunit.route USING (entity)")
            .column_of_ints()
    })
}

/// The OIDs of the tables whose sequences may be held to a range, each with whether they are to stay so.
pub fn ranged_tables() -> Result<Vec<(TableOid, bool)>> {
    let tables = sql!(
        "SELECT table_name::int8, (t.sequences AND r.entity IS NOT NULL)::int
         FROM syncunit.entity_table t LEFT JOIN syncunit.route r USING (entity)
         WHERE r.entity IS NOT NULL OR t.table_id IN (SELECT table_id FROM syncunit.routed_table)"
    );
    as_keeper(|| tables.tuples())
}

pub fn save_table(table: &RoutedTable) -> Result<()> {
    let save = sql!(
        "INSERT INTO syncunit.routed_table SELECT * FROM jsonb_populate_record(NULL::syncunit.routed_table, {table})
         ON CONFLICT (table_id) DO UPDATE SET (entity, tap, basis) = (excluded.entity, excluded.tap, excluded.basis)",
        table = Sql::json(table)
    );
    as_keeper(|| save.run())
}

/// Makes the next call take every table's shares and keys for changed.
pub fn forget_shares() -> Result<()> {
    as_keeper(|| {
        sql!("UPDATE syncunit.routed_table SET basis = jsonb_set(basis, ARRAY['shares'], '0')").run()
    })
}

/// Each `key` under which something is known of the table's rows.
pub fn known_keys(table_id: i32) -> Result<Spool> {
    let keys = ["routed_row", "outgoing", "incoming"]
        .map(|table| sql!("SELECT key FROM syncunit.{table} WHERE table_id = {table_id}", table, table_id));
    as_keeper(|| Sql::join(" UNION ALL ", keys).to_spool())
}

/// Forgets a routed table, with all that is known of its rows.
pub fn forget_table(table_id: i32) -> Result<()> {
    let forget = sql!(
        "DELETE FROM syncunit.routed_table WHERE table_id = {table_id}; DELETE FROM syncunit.routed_row WHERE table_id = {table_id};
         DELETE FROM syncunit.outgoing WHERE table_id = {table_id};
         WITH i AS (DELETE FROM syncunit.incoming WHERE table_id = {table_id} RETURNING conflict_id, is_held, is_aside)
         UPDATE syncunit.conflict SET outcome = 'here' WHERE conflict_id IN (SELECT conflict_id FROM i WHERE is_held AND NOT is_aside)",
        table_id
    );
    as_keeper(|| forget.run())
}

/// `entry, key` of what the tap has recorded. A NULL key stands for any row.
pub fn logged(tap: i64) -> Result<Spool> {
    by_index(|| {
        sql!("SELECT ctid AS entry, key::text COLLATE \"C\" FROM syncunit.log WHERE tap = {tap}", tap)
            .to_spool()
    })
}

/// Moves a tap's log entries to another tap, for a table that gets a new tap while writes are still in its log.
pub fn hand_over(old: i64, new: i64) -> Result<()> {
    prune(&sql!("UPDATE syncunit.log SET tap = {new} WHERE tap = {old}", old, new))
}

/// Deletes the log entries that were read, which is safe since the tap has no other reader. What commits later is in
/// the log the next time.
pub fn consume(logged: &Spool) -> Result<()> {
    let delete =
        sql!("DELETE FROM syncunit.log WHERE ctid = ANY (ARRAY(SELECT entry FROM {logged}))", logged);
    if logged.is_empty() { Ok(()) } else { prune(&delete) }
}

/// Runs a statement on the log, under a setting that tells the log's triggers that no entry is lost.
fn prune(statement: &Sql) -> Result<()> {
    by_index(|| session::with_settings(&[(c"syncunit_tap.is_pruning", c"on")], || statement.run()))
}
