//! Reads back what a run has stored of who changed its rows.

use std::collections::HashMap;

use itertools::Itertools;

use super::load::StoredRun;
use super::stored_graph::among;
use crate::error::Result;
use crate::model::{Graph, RunBase, UNSETTLES};
use crate::session::{Row, Spool, Value, as_keeper};
use crate::sql::Sql;
use crate::words::{Changed, Word};

/// The stored accounts of some changes of one table, in the order of their `id`.
pub struct StoredAccounts {
    /// `id, changed, account`.
    pub accounts: Spool,
    /// `id, account, theirs` of the changes that have an account of their own. Some may be of other tables.
    own: Spool,
}

impl StoredAccounts {
    /// `id, theirs`.
    pub fn theirs(&self) -> Result<Spool> {
        sql!(
            "SELECT id, theirs FROM {own} WHERE theirs IS NOT NULL AND id IN (SELECT id FROM {accounts}) ORDER BY id",
            own = self.own,
            accounts = self.accounts
        )
        .to_spool()
    }
}

impl StoredRun {
    /// The base by which the run has judged the table with this index. `None` for a mirror.
    pub fn base_of(&self, index: usize) -> Option<&RunBase> {
        self.tables.iter().find(|table| table.index == index)?.base.as_ref()
    }

    /// Loads the accounts of the table with this index, for at least the changes that are in the graph.
    pub fn accounts(&self, index: usize, graph: &Graph) -> Result<StoredAccounts> {
        let nodes = graph.nodes.iter().filter(|node| node.table as usize == index);
        let units = nodes.map(|node| node.unit).sorted_unstable().dedup().collect_vec();
        let concerned = sql!("run_id = {run} AND {units}", run = self.id, units = among("unit_id", &units));
        let stretches = sql!(
            "SELECT change_id, more, changed FROM syncunit.stored_change WHERE {concerned} AND pool = {pool} ORDER BY 1",
            concerned,
            pool = self.pool_of(index)
        );
        let own = sql!(
            "SELECT change_id AS id, account, theirs FROM syncunit.account WHERE {concerned} ORDER BY 1",
            concerned
        );
        let (accounts, own) =
            (Spool::of(columns!(id: INT8, changed: TEXT, account: TEXT))?, as_keeper(|| own.to_spool())?);
        let mut reader = own.reader();
        let add = |row: &Row| {
            let (first, more, changed): (i64, i64, Option<Changed>) = row.read()?;
            let changed = changed.map_or(Value::Null, |it| Value::Text(it.word()));
            (first..=first + more).try_for_each(|id| {
                let has_own = reader.seek(id);
                match reader.row().filter(|_| has_own) {
                    Some(own) => accounts.push_from(&[Value::Int(id), changed], own, 1),
                    None => accounts.push(&[Value::Int(id), changed, Value::Null]),
                }
            })
        };
        as_keeper(|| stretches.each(add))?;
        Ok(StoredAccounts { accounts, own })
    }
}

/// The units of a run that would revert an edit made here, or may. The flag is true if that is only possible and not
/// known. These units are only applied by someone who has seen them.
pub fn unsettled_units(run: i64) -> Result<HashMap<i64, bool>> {
    let query = sql!(
        "SELECT unit_id, (NOT bool_or(local_edit))::int FROM syncunit.stored_dependency
         WHERE run_id = {run} AND {UNSETTLES} GROUP BY unit_id",
        UNSETTLES,
        run
    );
    as_keeper(|| query.tuples())
}

/// `id, reason` of the run's changes that have an edge with this `cause`, with their ids less `first`.
pub fn changes_with_cause(run: i64, first: i64, cause: &str) -> Result<Spool> {
    let query = sql!(
        "SELECT change_id - {first} AS id, reason FROM syncunit.stored_dependency WHERE run_id = {run} AND cause = {cause}",
        cause = crate::sql::Sql::text(cause),
        run,
        first
    );
    as_keeper(|| query.to_spool())
}

/// `unit, entity, key, label` of the run's units, with their ids less `first`.
pub fn unit_names(run: i64, first: i64) -> Result<Spool> {
    let query = sql!(
        "SELECT unit_id - {first} AS unit, entity, key, label FROM syncunit.stored_unit WHERE run_id = {run} ORDER BY 1",
        run,
        first
    );
    as_keeper(|| query.to_spool())
}

/// These units, with the columns of `syncunit_compare`.
pub fn listed_units(units: &[i64]) -> Result<Spool> {
    sql!(
        "SELECT * FROM syncunit.unit WHERE unit_id = ANY ({units}) ORDER BY 1",
        units = Sql::ints(units.iter().copied())
    )
    .to_spool()
}
