//! Counts, searches and samples the units of a run. The caller must have made sure that the run may be read.

use serde::Deserialize;

use super::stored_graph::among;
use crate::error::Result;
use crate::model::{Total, UnitFilter};
use crate::session::{as_keeper, joining_spools};
use crate::sql::Sql;
use crate::words::Word;

/// A subquery with the rows of `syncunit.stored_unit` that meet `wanted`, and their statuses of now.
///
/// Unlike `syncunit.unit` it counts the applied changes of all units in one pass, and a unit whose remaining rows are
/// blocked stays blocked. Going through `syncunit.last_applied` would take twice as long.
pub(super) fn with_statuses(run: i64, wanted: &Sql) -> Sql {
    sql!(
        "(SELECT unit_id, run_id, entity, key, label, change, inserts, updates, deletes, requires, changed, remarks, reason_tables,
                 CASE WHEN applied = inserts + updates + deletes + settled THEN 'applied'
                      WHEN applied IS NULL OR status = 'blocked' THEN status ELSE 'partial' END AS status
          FROM syncunit.stored_unit LEFT JOIN (
              SELECT unit_id, count(*) AS applied FROM (
                  SELECT DISTINCT ON (1, 2) unit_id, generate_series(change_id, change_id + more), reverts FROM syncunit.applied_change
                  WHERE run_id = {run} AND {wanted} AND change_id > 0 ORDER BY 1, 2, apply_id DESC) c
              WHERE NOT reverts GROUP BY 1) a USING (unit_id)
          WHERE run_id = {run} AND {wanted})",
        run,
        wanted
    )
}

/// A run that was just stored has no statistics, and would be taken for a few rows.
fn read<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    as_keeper(|| joining_spools(work))
}

/// A query for `unit_id, entity, status, rank` of all of the run's units. `rank` is NULL unless the unit passes the filter, and
/// is lower for a better match.
fn ranked(run: i64, filter: &UnitFilter) -> Sql {
    let UnitFilter { search, entity, status, op, changed } = filter;
    let conditions = [
        entity.as_deref().map(|entity| sql!("entity = {entity}", entity = Sql::text(entity))),
        status.map(|status| sql!("status = {status}", status)),
        op.map(|op| sql!("{op}s > 0", op = op.word())),
        changed.map(|changed| sql!("changed = {changed}", changed)),
    ];
    let words: Vec<_> = search.iter().flat_map(|search| search.split_whitespace()).collect();
    let rank = if words.is_empty() { sql!("0") } else { rank_by(&words) };
    sql!(
        "SELECT unit_id, entity, status, CASE WHEN {passes} THEN {rank} END AS rank FROM {units} u",
        passes = Sql::all(conditions.into_iter().flatten()),
        rank,
        units = with_statuses(run, &sql!("true"))
    )
}

/// A label that is the whole search comes first, and then one that holds it in one piece. Among equals the shorter name wins, so
/// that 45 comes before 145.
fn rank_by(words: &[&str]) -> Sql {
    let phrase = words.join(" ");
    // Folding the case of other letters than ASCII's is a third of the time of a search.
    let collation = if phrase.is_ascii() { r#"COLLATE "C""# } else { "" };
    let pattern = |word: &&str| {
        let escaped = word.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
        sql!("lower({pattern} {collation})", pattern = Sql::text(&format!("%{escaped}%")), collation)
    };
    sql!(
        "CASE WHEN lower(concat(label, ' ', entity, ' ', key) {collation}) LIKE ALL (ARRAY[{patterns}]) THEN
                  CASE WHEN strpos(lower(label {collation}), lower({phrase} {collation})) > 0 THEN 0 ELSE 1000000 END + length(coalesce(label, key::text))
              WHEN unit_id = {id}::int8 THEN 1000000 END",
        collation,
        patterns = Sql::list(words.iter().map(pattern)),
        phrase = Sql::text(&phrase),
        id = phrase.trim_start_matches('#').parse::<i64>().ok()
    )
}

/// The order of statuses in a list: first what needs a look.
const URGENCY: &str = "array_position('{blocked, warning, ready, partial, applied, kept}', status)";

#[derive(Deserialize)]
pub struct FoundUnits {
    /// The totals of the whole run, in the order of the entities.
    pub totals: Vec<Total>,
    /// How many units pass the filter.
    pub count: i64,
    /// Those that were asked for, the best first.
    pub ids: Vec<i64>,
}

pub fn find_units(run: i64, filter: &UnitFilter, skip: usize, limit: usize) -> Result<FoundUnits> {
    let query = sql!(
        "WITH u AS MATERIALIZED ({ranked}), t AS (SELECT entity, status, count(*) AS units, count(rank) AS passing FROM u GROUP BY 1, 2)
         SELECT ARRAY(SELECT to_json(t) FROM t ORDER BY entity) AS totals, (SELECT coalesce(sum(passing), 0)::int8 FROM t) AS count,
                ARRAY(SELECT unit_id FROM u WHERE rank IS NOT NULL ORDER BY rank, {URGENCY}, unit_id OFFSET {skip} LIMIT {limit}) AS ids",
        ranked = ranked(run, filter),
        URGENCY,
        skip,
        limit
    );
    Ok(read(|| query.rows())?.pop().expect("the query has one row"))
}

/// The units that pass the filter, and are neither blocked, kept nor applied.
pub fn unblocked_units(run: i64, filter: &UnitFilter) -> Result<Vec<i64>> {
    let query = sql!(
        "SELECT unit_id FROM ({ranked}) u WHERE rank IS NOT NULL AND status NOT IN ('blocked', 'kept', 'applied')",
        ranked = ranked(run, filter)
    );
    read(|| query.column_of_ints())
}

/// Those of the units that have something left to apply, the most urgent first. `units` must be sorted.
pub fn open_units(run: i64, units: &[i64]) -> Result<Vec<i64>> {
    let query = sql!(
        "SELECT unit_id FROM {units} u WHERE status NOT IN ('kept', 'applied') ORDER BY {URGENCY}, deletes = 0, unit_id",
        units = with_statuses(run, &among("unit_id", units)),
        URGENCY
    );
    let mut open = read(|| query.column_of_ints())?;
    open.retain(|unit| units.binary_search(unit).is_ok());
    Ok(open)
}

/// Up to `limit` units, from each entity, status and mix of operations in turn.
pub fn sample_units(run: i64, among: Option<&[i64]>, limit: usize) -> Result<Vec<i64>> {
    let wanted =
        among.map_or(sql!("true"), |ids| sql!("unit_id = ANY ({ids})", ids = Sql::ints(ids.iter().copied())));
    let query = sql!(
        "SELECT unit_id FROM (SELECT *, (inserts > 0)::int + 2 * (updates > 0)::int + 4 * (deletes > 0)::int AS ops FROM {units} u) u
         ORDER BY row_number() OVER (PARTITION BY entity, status, ops ORDER BY unit_id), status <> 'blocked', ops DESC, unit_id LIMIT {limit}",
        units = with_statuses(run, &wanted),
        limit
    );
    read(|| query.column_of_ints())
}

/// The units of which an apply has written a change or recorded a choice, in order.
pub fn applied_units(run: i64, apply: i64) -> Result<Vec<i64>> {
    let query = sql!(
        "SELECT DISTINCT unit_id FROM syncunit.applied_change WHERE (run_id, apply_id) = ({run}, {apply}) ORDER BY 1",
        run,
        apply
    );
    as_keeper(|| query.column_of_ints())
}
