//! Reads a run a few units at a time, for a bulk sync.
//!
//! The statistics know nothing of a new run, so the planner expects one row of it. No join here may be left a nested loop
//! without an index.

use std::ops::RangeInclusive;

use itertools::Itertools;
use serde::Deserialize;

use super::stored_graph::among;
use crate::error::Result;
use crate::model::UNSETTLES;
use crate::session::{Row, Spool, as_keeper, joining_spools};
use crate::sql::Sql;

/// A unit's changes: those that are written, and those that record a choice.
const SIZE: &str = "(u.inserts + u.updates + u.deletes + u.settled)";

/// What a run has of one entity.
#[derive(Deserialize)]
pub struct EntityTotals {
    pub entity: String,
    pub first_unit: i64,
    pub last_unit: i64,
    pub units: i64,
    pub rows: i64,
    /// Whether it updates or deletes any row.
    pub may_lose: bool,
    pub unsettled: usize,
    pub has_conflict: bool,
}

pub struct OpenUnit {
    pub id: i64,
    pub entity: String,
    pub rows: i64,
    pub is_blocked: bool,
    pub is_unsettled: bool,
}

pub fn entity_totals(run: i64) -> Result<Vec<EntityTotals>> {
    let query = sql!(
        "SELECT entity, min(unit_id) AS first_unit, max(unit_id) AS last_unit, count(*) AS units, sum({SIZE})::int8 AS rows,
                bool_or(updates + deletes > 0) AS may_lose, count(d.is_conflict) AS unsettled, count(*) FILTER (WHERE d.is_conflict) > 0 AS has_conflict
         FROM syncunit.stored_unit u LEFT JOIN (
             SELECT unit_id, bool_or(local_edit) AS is_conflict FROM syncunit.stored_dependency
             WHERE run_id = {run} AND {UNSETTLES} GROUP BY 1) d USING (unit_id)
         WHERE run_id = {run} AND {SIZE} > 0 GROUP BY 1",
        SIZE,
        UNSETTLES,
        run
    );
    as_keeper(|| joining_spools(|| query.rows()))
}

/// The run's units in this range that are not wholly applied, in the order of their ids.
pub fn open_units_in(run: i64, ids: RangeInclusive<i64>) -> Result<Vec<OpenUnit>> {
    open_units(run, &sql!("unit_id BETWEEN {first} AND {last}", first = *ids.start(), last = *ids.end()))
}

fn open_units(run: i64, wanted: &Sql) -> Result<Vec<OpenUnit>> {
    // `run_id + 0` keeps the planner from the index on `run_id`, by which each portion would read the whole run.
    let query = sql!(
        "SELECT unit_id, entity, {SIZE}, (status = 'blocked')::int, (status <> 'ready' AND EXISTS (
                    SELECT FROM syncunit.stored_dependency d
                    WHERE (d.run_id, d.unit_id) = (u.run_id, u.unit_id) AND {UNSETTLES} OFFSET 0))::int
         FROM syncunit.stored_unit u LEFT JOIN (
             SELECT unit_id, count(*) AS applied FROM syncunit.last_applied
             WHERE run_id = {run} AND {wanted} AND change_id > 0 AND NOT reverts GROUP BY 1) a USING (unit_id)
         WHERE {wanted} AND u.run_id + 0 = {run} AND {SIZE} > coalesce(applied, 0) ORDER BY 1",
        SIZE,
        UNSETTLES,
        run,
        wanted
    );
    let unit = |row: &Row| {
        let (id, entity, rows, is_blocked, is_unsettled) = row.read()?;
        Ok(OpenUnit { id, entity, rows, is_blocked, is_unsettled })
    };
    as_keeper(|| joining_spools(|| query.collect(unit)))
}

/// The other units that these require in the end, and that are not wholly applied. `units` must be sorted. It returns
/// `None` as soon as it has come across more than `most`.
///
/// The units of `entities` before these have had their turn, so what they require is not followed.
pub fn open_requirements(
    run: i64,
    units: &[i64],
    entities: &[String],
    most: Option<i64>,
) -> Result<Option<Vec<OpenUnit>>> {
    let query = sql!(
        "WITH RECURSIVE needed(id) AS (
             (SELECT unnest(requires) FROM {ids}, LATERAL (SELECT requires FROM syncunit.stored_unit WHERE unit_id = id OFFSET 0) u
              EXCEPT TABLE {ids})
             UNION SELECT unnest(requires) FROM needed, LATERAL (
                 SELECT requires FROM syncunit.stored_unit u
                 WHERE unit_id = id AND requires <> '{}' AND NOT (unit_id < {first} AND entity = ANY ({entities})) AND {SIZE} > (
                     SELECT count(*) FROM syncunit.last_applied a
                     WHERE (a.run_id, a.unit_id) = (u.run_id, u.unit_id) AND a.change_id > 0 AND NOT a.reverts)
                 OFFSET 0) u)
         TABLE needed LIMIT {limit}",
        ids = Spool::of_ids(units.iter().copied())?,
        SIZE,
        first = units.first(),
        entities = Sql::texts(entities),
        limit = most.map(|most| most.saturating_add(1))
    );
    let needed = as_keeper(|| query.column_of_ints())?;
    if most.is_some_and(|most| needed.len() as i64 > most) {
        return Ok(None);
    }
    let others = needed.into_iter().filter(|id| units.binary_search(id).is_err()).sorted().collect_vec();
    let mut open = if others.is_empty() { Vec::new() } else { open_units(run, &among("unit_id", &others))? };
    open.retain(|unit| others.binary_search(&unit.id).is_ok());
    Ok(Some(open))
}
