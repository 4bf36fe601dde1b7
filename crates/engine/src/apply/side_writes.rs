//! Tells which other tables an apply's triggers and rules have written, by PostgreSQL's counters for this transaction.

use std::collections::{BTreeMap, HashMap};

use crate::error::Result;
use crate::model::SideWrites;
use crate::seam::TableOid;
use crate::session::{Spool, Value};
use crate::sql::Sql;

/// The rows inserted, updated and deleted so far, for each table that has any.
pub(super) struct Counters(HashMap<i64, [i64; 3]>);

impl Counters {
    pub fn now() -> Result<Self> {
        sql!(
            "SELECT oid::int8, inserts, updates, deletes FROM pg_class, pg_stat_get_xact_tuples_inserted(oid) inserts,
                 pg_stat_get_xact_tuples_updated(oid) updates, pg_stat_get_xact_tuples_deleted(oid) deletes
             WHERE relkind = 'r' AND oid >= 16384 AND relpersistence <> 't' AND inserts + updates + deletes > 0"
        )
        .collect(|row| row.read().map(|(table, inserts, updates, deletes): (i64, i64, i64, i64)| (table, [inserts, updates, deletes])))
        .map(Self)
    }

    /// What was written since then. `grown` has the tables that the apply has written itself, each with its inserts less
    /// its deletes. Of those only further rows count.
    pub fn since(&self, grown: &BTreeMap<TableOid, i64>) -> Result<SideWrites> {
        let counts = Spool::of(columns!(relid: INT8, inserts: INT8, updates: INT8, deletes: INT8))?;
        for (table, now) in Self::now()?.0 {
            let before = self.0.get(&table).copied().unwrap_or_default();
            let [inserts, updates, deletes] = [0, 1, 2].map(|op| (now[op] - before[op]).max(0));
            if inserts + updates + deletes > 0 {
                counts.push(&[table, inserts, updates, deletes].map(Value::Int))?;
            }
        }
        let query = sql!(
            include_str!("side_writes.sql"),
            counts,
            written = Sql::ints(grown.keys().copied()),
            grown = Sql::ints(grown.values().copied())
        );
        query.rows().map(SideWrites)
    }
}
