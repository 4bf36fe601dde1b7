//! Looks runs up, and keeps them from a purge.

use std::collections::HashMap;

use crate::error::{Code, Error, Result};
use crate::model::Table;
use crate::seam::RoleOid;
use crate::session::as_keeper;
use crate::sql::Sql;

pub(super) fn no_such_run(run: i64) -> Error {
    Error::new(Code::UndefinedObject, format!("run {run} does not exist"))
        .hint("See syncunit.run. Old runs are purged unless syncunit_pin keeps them.")
}

/// The first column of a statement about one run, which must exist.
fn of_run(run: i64, statement: &Sql) -> Result<i64> {
    as_keeper(|| statement.first_int())?.ok_or_else(|| no_such_run(run))
}

pub fn owner_of_run(run: i64) -> Result<RoleOid> {
    Ok(RoleOid(of_run(run, &sql!("SELECT owner::int8 FROM syncunit.run WHERE run_id = {run}", run))? as u32))
}

pub fn owners_of_runs() -> Result<Vec<RoleOid>> {
    let owners = as_keeper(|| sql!("SELECT DISTINCT owner::int8 FROM syncunit.run").column_of_ints())?;
    Ok(owners.into_iter().map(|owner| RoleOid(owner as u32)).collect())
}

pub fn units_of<'a>(run: i64, entities: impl Iterator<Item = &'a String>) -> Result<Vec<i64>> {
    let mut entities = entities.peekable();
    if entities.peek().is_none() {
        return Ok(Vec::new());
    }
    let entities = Sql::texts(entities);
    let query = sql!(
        "SELECT unit_id FROM syncunit.stored_unit WHERE run_id = {run} AND entity = ANY ({entities})",
        run,
        entities
    );
    as_keeper(|| query.column_of_ints())
}

pub fn entities_of_units(units: impl Iterator<Item = i64>) -> Result<HashMap<i64, String>> {
    let query = sql!(
        "SELECT unit_id, entity FROM syncunit.stored_unit WHERE unit_id = ANY ({units})",
        units = Sql::ints(units)
    );
    as_keeper(|| query.tuples())
}

/// The entity of each unit that updates or deletes rows.
pub fn entities_that_lose(run: i64) -> Result<HashMap<i64, String>> {
    let query = sql!(
        "SELECT unit_id, entity FROM syncunit.stored_unit WHERE run_id = {run} AND updates + deletes > 0",
        run
    );
    as_keeper(|| query.tuples())
}

/// How many rows one side is likely to have and the other not, going by the runs that read the whole table. What the
/// last run found is still there, unless it was applied. If it was, the smaller count of the last two runs is used.
pub fn expected_differences(table: &Table) -> Result<i64> {
    let query = sql!(
        "SELECT CASE WHEN (SELECT NOT reverts FROM syncunit.apply a WHERE a.run_id = t.run_id ORDER BY apply_id DESC LIMIT 1)
                     THEN least(found, coalesce(lead(found) OVER (ORDER BY run_id DESC), 0)) ELSE found END + kept + 2 * rows_kept
         FROM (SELECT run_id, inserts + 2 * updates + deletes AS found, kept, rows_kept FROM syncunit.run_table
               WHERE (table_id, entity) = ({id}, {entity}) AND whole ORDER BY run_id DESC LIMIT 2) t
         ORDER BY run_id DESC",
        id = table.config.table_id, entity = Sql::text(&table.config.entity)
    );
    Ok(as_keeper(|| query.first_int())?.unwrap_or(0))
}

/// Keeps the run from being purged until the transaction ends.
pub fn hold_run(run: i64) -> Result<()> {
    of_run(run, &sql!("SELECT run_id FROM syncunit.run WHERE run_id = {run} FOR KEY SHARE", run)).map(drop)
}

/// Keeps a run from being purged with the routine ones, because its report or export goes to someone for review. A
/// standby or a read-only transaction cannot note that, and a run without changes needs no review.
pub fn mark_shown(run: i64) -> Result<()> {
    let is_worth_it = sql!(
        "SELECT FROM syncunit.stored_unit WHERE run_id = {run} AND NOT current_setting('transaction_read_only')::bool",
        run
    );
    let mark = sql!(
        "INSERT INTO syncunit.shown_run SELECT run_id, clock_timestamp() FROM syncunit.run WHERE run_id = {run} FOR KEY SHARE",
        run
    );
    as_keeper(|| if is_worth_it.exists()? { mark.run() } else { Ok(()) })
}

pub fn pin(run: i64, pinned: bool) -> Result<()> {
    of_run(
        run,
        &sql!("UPDATE syncunit.run SET pinned = {pinned} WHERE run_id = {run} RETURNING run_id", run, pinned),
    )
    .map(drop)
}
