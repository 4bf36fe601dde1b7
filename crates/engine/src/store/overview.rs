//! Reads what a report or a drawing says about a run.

use itertools::Itertools;

use super::load::{StoredRun, misfit, require_readable};
use super::runs::no_such_run;
use super::unit_list::with_statuses;
use crate::error::Result;
use crate::model::{ChangeHead, Graph, Need, Node, RunHead, TIME_FORMAT, Treatments, UnitGraph, UnitHead};
use crate::seam::TableOid;
use crate::session;
use crate::session::as_keeper;
use crate::sql::Sql;

/// Loads the head of a run. Totals and labels tell of every table that the run read, so the caller must be able to
/// select them all.
pub fn run_head(run: i64) -> Result<RunHead> {
    let query = sql!(
        "SELECT run_id AS id, current_database() AS database, entities, run_by,
                EXISTS (SELECT FROM pg_extension WHERE extname = 'syncunit') AS has_extension,
                coalesce(nullif(sources, '{}'), ARRAY(
                    SELECT DISTINCT 'schema ' || (parse_ident(source_table))[1] FROM syncunit.run_table WHERE run_id = {run})) AS sources,
                to_char(started_at, {time}) AS started_at, to_char(statement_timestamp(), {time}) AS now,
                ARRAY(SELECT json_build_object(
                          'oid', table_name::int8, 'name', regexp_replace(table_name::text, '^public[.]', ''), 'entity', entity,
                          'counts', ARRAY[inserts, updates, deletes], 'whole', whole, 'kept', kept, 'units_kept', units_kept, 'notes', notes,
                          'filter', filter, 'ignored', ignore || insert_only, 'is_dropped', NOT EXISTS (SELECT FROM pg_class WHERE oid = table_name))
                      FROM syncunit.run_table t WHERE t.run_id = r.run_id ORDER BY entity, table_id) AS tables
         FROM syncunit.run r WHERE run_id = {run}",
        time = TIME_FORMAT,
        run
    );
    let read = || session::with_caller_settings(|name| name == c"TimeZone", || query.rows());
    let mut head: RunHead = as_keeper(read)?.pop().ok_or_else(|| no_such_run(run))?;
    require_readable(run, head.tables.iter().map(|table| table.oid))?;
    // Nobody can select a dropped table, so the units of its entity would seem not to exist.
    let has_units =
        |entity: &str| head.tables.iter().any(|table| table.entity == entity && table.counts != [0; 3]);
    if head.tables.iter().any(|table| table.is_dropped && has_units(&table.entity)) {
        return Err(misfit(run, "One of its tables was dropped."));
    }
    head.tables.retain(|table| !table.is_dropped);
    Ok(head)
}

/// A key such as `form_id 7, group_id 1`, from the column `key`. A JSON object forgets the order of its fields, which
/// `names` gives.
fn shown_key(names: &Sql) -> Sql {
    sql!(
        "(SELECT left(string_agg(k.key || ' ' || left(coalesce(k.value, 'NULL'), 64), ', ' ORDER BY array_position({names}, k.key)), 300)
          FROM jsonb_each_text(key) k)",
        names
    )
}

/// Adds these units, but not what they require.
pub fn add_units(graph: &mut UnitGraph, run: i64, units: &[i64]) -> Result<()> {
    if units.is_empty() {
        return Ok(());
    }
    let wanted = sql!("unit_id = ANY ({units})", units = Sql::ints(units.iter().copied()));
    // How much of a reason the view shows depends on who asks.
    let reasons = sql!("SELECT unit_id, reason FROM syncunit.unit WHERE {wanted}", wanted).to_spool()?;
    let query = sql!(
        "SELECT unit_id AS id, entity, {key} AS key, label, nullif(change, 'children') AS op,
                ARRAY[inserts, updates, deletes] AS counts, status, r.reason, coalesce(remarks, '[]')::json AS remarks,
                coalesce(reason_tables::oid[]::int8[], '{}') AS reason_tables, cardinality(requires) AS requires, changed,
                EXISTS (SELECT {edges} AND cause = 'unknown' OFFSET 0) AND status <> 'applied' AS is_unknown,
                EXISTS (SELECT {edges} AND local_edit OFFSET 0) AND status <> 'applied' AS is_disputed
         FROM {units} u LEFT JOIN {reasons} r USING (unit_id)",
        reasons,
        edges = "FROM syncunit.stored_dependency d WHERE (d.run_id, d.unit_id) = (u.run_id, u.unit_id)",
        units = with_statuses(run, &wanted),
        key = shown_key(&sql!(
            "(SELECT t.key FROM syncunit.entity_table t WHERE t.entity = u.entity AND parent IS NULL LIMIT 1)"
        ))
    );
    let mut heads: Vec<UnitHead> = as_keeper(|| session::joining_spools(|| query.rows()))?;
    hide_counts(&mut heads)?;
    graph.units.extend(heads.into_iter().map(|unit| (unit.id, unit)));
    Ok(())
}

/// Takes the counts of rows out of the remarks where the caller could not count them.
fn hide_counts(units: &mut [UnitHead]) -> Result<()> {
    let tables = units.iter().flat_map(|unit| &unit.reason_tables).copied().unique().collect_vec();
    if tables.is_empty() {
        return Ok(());
    }
    let hidden: Vec<TableOid> = sql!(
        "SELECT t FROM unnest({tables}) t WHERE NOT syncunit.can_select(t::oid)",
        tables = Sql::ints(tables)
    )
    .column()?;
    let barred =
        units.iter_mut().filter(|unit| unit.reason_tables.iter().any(|table| hidden.contains(table)));
    barred
        .flat_map(|unit| &mut unit.remarks)
        .for_each(|remark| (remark.users, remark.has_more_users) = (None, false));
    Ok(())
}

/// Adds up to `limit` of the direct needs of each of these units.
pub fn add_needs(graph: &mut UnitGraph, run: i64, units: &[i64], limit: usize) -> Result<()> {
    let query = sql!(
        "SELECT n.* FROM unnest({units}) u(id), LATERAL (
             SELECT d.unit_id AS unit, c.unit_id AS needs,
                    coalesce(string_agg(DISTINCT d.constraint_name, ', '), '') AS constraints
             FROM syncunit.dependency d, LATERAL ({stretch}) c
             WHERE (d.run_id, d.unit_id, d.kind) = ({run}, u.id, 'requires') AND c.unit_id <> d.unit_id
             GROUP BY 1, 2 ORDER BY 2 LIMIT {limit}) n",
        units = Sql::ints(units.iter().copied()),
        stretch = super::stretches::holding(sql!("d.needs_change_id")),
        run,
        limit
    );
    let needs: Vec<Need> = as_keeper(|| query.rows())?;
    graph.needs.extend(needs.into_iter().into_group_map_by(|need| need.unit));
    Ok(())
}

/// For each change of the graph, whether it has been applied.
pub fn are_applied(run: i64, graph: &Graph) -> Result<Vec<bool>> {
    let mut applied = vec![false; graph.nodes.len()];
    let query = sql!("SELECT change_id FROM syncunit.last_applied WHERE run_id = {run} AND NOT reverts", run);
    for id in as_keeper(|| query.column_of_ints())? {
        graph.place(id).into_iter().for_each(|place| applied[place as usize] = true);
    }
    Ok(applied)
}

/// The heads of these changes of one table.
pub fn change_heads(run: &StoredRun, treatments: &Treatments, changes: &[&Node]) -> Result<Vec<ChangeHead>> {
    let query = sql!(
        "SELECT change_id AS id, unit_id AS unit, table_name::int8 AS table, op, {key} AS key, status, reason
         FROM syncunit.change WHERE {concerned} AND change_id = ANY ({changes})",
        concerned = super::review::concerning(run, changes.iter().copied()),
        key = shown_key(&Sql::texts(treatments.table.names(&treatments.shown()))),
        changes = Sql::ints(changes.iter().map(|node| node.id))
    );
    as_keeper(|| query.rows())
}
