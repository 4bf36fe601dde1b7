//! Lists a run's changes, for a caller that picks by row.

use std::collections::HashMap;

use crate::error::Result;
use crate::seam::TableOid;
use crate::session::as_keeper;
use crate::words::Op;

pub struct ChangeOfRun {
    pub id: i64,
    pub unit: i64,
    pub table: TableOid,
    pub op: Op,
    /// The row's key, as JSON.
    pub key: String,
    /// Why it is blocked.
    pub block: Option<String>,
}

pub fn changes_of(run: i64) -> Result<Vec<ChangeOfRun>> {
    let query = sql!(
        "SELECT change_id, unit_id, table_name::int8, op, key::text, CASE status WHEN 'blocked' THEN concat(reason) END
         FROM syncunit.each_change WHERE run_id = {run}",
        run
    );
    as_keeper(|| {
        query.collect(|row| {
            let (id, unit, table, op, key, block) = row.read()?;
            Ok(ChangeOfRun { id, unit, table, op, key, block })
        })
    })
}

/// For each change that an apply has taken: whether it was written, or already done.
pub fn applied_changes(run: i64) -> Result<HashMap<i64, bool>> {
    let query = sql!("SELECT change_id, written::int FROM syncunit.last_applied WHERE run_id = {run}", run);
    as_keeper(|| query.tuples())
}
