//! Reads a stored run back.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde::Deserialize;

use super::columns::StoredColumns;
use super::delta;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Cause, ChangeSet, Changes, Graph, Node, Op, Phase, Roles, Word};
use crate::pg::{self, Row, Spool, Value, as_keeper, progress};
use crate::sql::Sql;

#[derive(Deserialize)]
pub struct StoredTable {
    pub oid: u32,
    pub source_table: String,
    entity: String,
    table_id: i32,
    columns: StoredColumns,
}

#[derive(Deserialize)]
pub struct StoredRun {
    pub id: i64,
    pub owner: u32,
    /// Those with changes, as are the tables.
    pub entities: Vec<String>,
    pub tables: Vec<StoredTable>,
}

/// A part of a run's graph.
pub struct StoredGraph {
    pub graph: Graph,
    pub blocked: Vec<bool>,
    /// The `id` of the changes that were applied, and that a trigger changed on the way.
    pub rewritten: Spool,
    /// Which copy each change of a table without a key is.
    copies: HashMap<i64, i64>,
}

/// Holds for at least these ids, in a form that an index serves.
pub(super) fn among(column: &'static str, ids: &[i64]) -> Sql {
    match (ids.iter().min(), ids.iter().max()) {
        (Some(low), Some(high)) if ids.len() > 1000 => {
            sql!("{column} BETWEEN {low} AND {high}", column, low, high)
        }
        _ => sql!("{column} = ANY ({ids})", column, ids = Sql::ints(ids.iter().copied())),
    }
}

impl StoredGraph {
    /// A graph that no run holds. `rewritten` is as in the struct.
    pub fn of(graph: Graph, rewritten: Spool) -> Self {
        Self { blocked: vec![false; graph.nodes.len()], graph, rewritten, copies: HashMap::new() }
    }

    /// Works out what is blocked anew, after the edges have changed.
    pub fn spread_blocks(&mut self) {
        self.blocked = self.graph.dependents(self.graph.blocks()).iter().map(Option::is_some).collect();
    }
}

impl StoredRun {
    /// The run of these units, of which there is at least one.
    pub fn of_units(units: &[i64], except_changes: &[i64]) -> Result<Self> {
        as_keeper(|| {
            let runs = sql!(
                "SELECT min(id), run_id FROM {ids} i LEFT JOIN syncunit.stored_unit ON unit_id = id GROUP BY run_id ORDER BY run_id NULLS FIRST",
                ids = Spool::of_ids(units.iter().copied())?
            );
            let mut found = Vec::new();
            runs.each(|row| {
                found.push((row.id(0), row.int(1)));
                Ok(())
            })?;
            let run = match found[..] {
                [(_, Some(run))] => run,
                [(a, Some(first)), (b, Some(second)), ..] => {
                    return Err(Error::invalid("the units belong to different runs")
                        .detail(format!("Unit {a} is of run {first}, and unit {b} of run {second}."))
                        .hint("Pass units of one syncunit_compare call."));
                }
                _ => {
                    return Err(Error::new(
                        Code::ERRCODE_UNDEFINED_OBJECT,
                        format!("unit {} does not exist", found[0].0),
                    )
                    .hint("Take unit ids from syncunit_compare or syncunit.unit. Old runs are purged unless syncunit_pin keeps them."));
                }
            };
            let stray = sql!(
                "SELECT min(id) FROM {ids} i WHERE NOT EXISTS (SELECT FROM syncunit.stored_change WHERE change_id = id AND run_id = {run} OFFSET 0)",
                ids = Spool::of_ids(except_changes.iter().copied())?,
                run
            );
            if let Some(change) = stray.first_int()? {
                return Err(Error::new(
                    Code::ERRCODE_UNDEFINED_OBJECT,
                    format!("run {run} has no change {change}"),
                )
                .hint("Take the ids for except_changes from syncunit_plan or syncunit_diff."));
            }
            Self::load(run)
        })
    }

    /// The run must have changes.
    pub fn load(run: i64) -> Result<Self> {
        let query = sql!(
            "SELECT run_id AS id, owner::int8, array_agg(DISTINCT entity) AS entities,
                    json_agg(json_build_object('oid', table_name::int8, 'source_table', source_table, 'entity', entity,
                                               'table_id', table_id, 'columns', columns) ORDER BY table_name) AS tables
             FROM syncunit.run JOIN syncunit.run_table USING (run_id)
             WHERE run_id = {run} AND inserts + updates + deletes > 0 GROUP BY run_id",
            run
        );
        as_keeper(|| query.rows())?.pop().ok_or_else(|| super::runs::no_such_run(run))
    }

    /// Leaves out the other tables, so that what became of them does not matter.
    pub(super) fn narrow(&mut self, is_wanted: impl Fn(u32) -> bool) {
        self.tables.retain(|table| is_wanted(table.oid));
        self.entities.retain(|entity| self.tables.iter().any(|table| table.entity == *entity));
    }

    pub fn require_readable(&self) -> Result<()> {
        require_readable(self.id, self.tables.iter().map(|table| table.oid))
    }

    /// Each table's roles, by the table's index.
    pub fn fit(&self, catalog: &Catalog) -> Result<BTreeMap<usize, Roles>> {
        let tables: HashMap<_, _> =
            catalog.tables.iter().map(|table| (table.config.table_id, table)).collect();
        let fit = |stored: &StoredTable| {
            let table = tables.get(&stored.table_id).filter(|table| table.oid() == stored.oid);
            let roles = table.and_then(|table| stored.columns.fit(table)).ok_or_else(|| {
                let detail = match table {
                    Some(table) => format!(
                        "A column of table {} was dropped or retyped, or its key changed.",
                        table.shown()
                    ),
                    None => "One of its tables was dropped, or is no longer registered.".to_owned(),
                };
                misfit(self.id, detail)
            })?;
            Ok((roles.table.index, roles))
        };
        self.tables.iter().map(fit).collect()
    }

    /// At least the changes of `units` and of all that they require; with `None`, the whole run.
    pub fn graph(&self, tables: &BTreeMap<usize, Roles>, units: Option<&[i64]>) -> Result<StoredGraph> {
        let wanted =
            units.map_or(Ok(sql!("true")), |units| required(units).map(|units| among("unit_id", &units)))?;
        self.part(tables, &wanted)
    }

    /// At least the changes of `units`. What other units block does not show as blocked.
    pub fn graph_of(&self, tables: &BTreeMap<usize, Roles>, units: &[i64]) -> Result<StoredGraph> {
        self.part(tables, &among("unit_id", units))
    }

    fn part(&self, tables: &BTreeMap<usize, Roles>, wanted: &Sql) -> Result<StoredGraph> {
        let index: HashMap<_, _> =
            tables.values().map(|roles| (i64::from(roles.table.oid()), roles.table.index as u32)).collect();
        as_keeper(|| {
            let (mut graph, mut copies) = (Graph::default(), HashMap::new());
            sql!(
                "SELECT change_id, unit_id, table_name::int8, op, nth FROM syncunit.stored_change
                 WHERE run_id = {run} AND {wanted} AND table_name::int8 = ANY ({tables}) ",
                run = self.id,
                tables = Sql::ints(index.keys().copied()),
                wanted
            )
            .each(|row| {
                graph.nodes.push(Node {
                    id: row.id(0),
                    unit: row.id(1),
                    table: index[&row.id(2)],
                    op: row.word(3)?,
                });
                copies.extend(row.int(4).map(|nth| (row.id(0), nth)));
                Ok(())
            })?;
            graph.nodes.sort_unstable_by_key(|node| node.id);
            sql!(
                "SELECT change_id, needs_change_id, kind, production::int, 0::int8 FROM syncunit.dependency WHERE run_id = {run} AND {wanted} AND kind <> 'warns'
                 UNION ALL SELECT change_id, needs_change_id, 'orders', 0, timing FROM syncunit.ordering WHERE run_id = {run} AND {wanted}",
                run = self.id,
                wanted
            )
            .each(|row| {
                let cause = if row.id(3) == 1 { Cause::Production } else { Cause::Other };
graph.add_edge(row.id(0), row.int(1), row.word(2)?, row.id(4), cause.code());
                Ok(())
            })?;
            let rewritten = sql!(
                "SELECT change_id AS id FROM syncunit.last_applied
                 WHERE run_id = {run} AND {wanted} AND rewritten AND NOT reverts",
                run = self.id,
                wanted
            );
            let mut stored = StoredGraph { copies, ..StoredGraph::of(graph, rewritten.to_spool()?) };
            stored.spread_blocks();
            Ok(stored)
        })
    }

    /// The stored rows of the `wanted` changes. A table without any has no entry.
    pub fn changes(
        &self,
        tables: &BTreeMap<usize, Roles>,
        stored: &StoredGraph,
        wanted: &[bool],
    ) -> Result<ChangeSet> {
        let mut members = BTreeMap::<_, (Vec<_>, [usize; 3])>::new();
        for (node, _) in stored.graph.nodes.iter().zip(wanted).filter(|(_, wanted)| **wanted) {
            let (units, counts) = members.entry(node.table as usize).or_default();
            counts[node.op as usize] += 1;
            units.extend((units.last() != Some(&node.unit)).then_some(node.unit));
        }
        let expected = |[inserts, updates, deletes]: [usize; 3]| inserts + 2 * updates + deletes;
        progress::start(
            Phase::Load,
            None,
            Some(members.values().map(|table| expected(table.1) as i64).sum()),
        );
        let load = |(table, (units, counts)): (usize, (Vec<i64>, [usize; 3]))| {
            let roles = tables[&table].clone();
            let config = &roles.table.config;
            progress::turn_to(roles.table.oid());
            let part = |delta: u32, ops: &[Op]| {
                let query = sql!(
                    "SELECT _change_id, _op{row} FROM {delta} WHERE _run_id = {run} AND {units} AND _op IN ({ops})",
                    row = Sql::more(config.columns.iter().map(|column| Sql::name(&column.delta_name))),
                    delta = delta::name(delta)?,
                    run = self.id,
                    units = among("_unit_id", &units),
                    ops = Sql::list(ops)
                );
                Ok(ops.iter().any(|&op| counts[op as usize] > 0).then_some(query))
            };
            let read = |parts: Vec<Result<Option<Sql>>>| {
                let (rows, parts) = (
                    roles.no_rows().to_spool()?,
                    parts.into_iter().flatten_ok().collect::<Result<Vec<_>>>()?,
                );
                if parts.is_empty() {
                    return Ok(rows);
                }
                let query = sql!("{parts} ORDER BY 1", parts = Sql::join(" UNION ALL ", parts));
                let add = |row: &Row| {
                    let (id, op) = (row.id(0), row.word::<Op>(1)?);
                    if !stored.graph.place(id).is_some_and(|place| wanted[place as usize]) {
                        return Ok(());
                    }
                    progress::advance(1);
                    let head =
                        [Value::Int(id), Value::Text(op.word()), stored.copies.get(&id).copied().into()];
                    rows.push_from(&head, row, 2)
                };
                as_keeper(|| query.each(add)).map(|()| rows.clone())
            };
            let old = read(vec![
                part(config.before_table, &[Op::Update]),
                part(config.delta_table, &[Op::Delete]),
            ])?;
            let new = read(vec![part(config.delta_table, &[Op::Insert, Op::Update])])?;
            if old.len() + new.len() != expected(counts) {
                let message = format!("run {} has lost rows of table {}", self.id, roles.table.shown());
                return Err(Error::new(Code::ERRCODE_DATA_CORRUPTED, message).hint("Compare again."));
            }
            Ok((table, Changes::new(roles, old, new)?))
        };
        members.into_iter().map(load).collect()
    }
}

/// These units, and all that they require in the end.
pub fn required(units: &[i64]) -> Result<Vec<i64>> {
    let query = sql!(
        "WITH RECURSIVE needed(id) AS (
             TABLE {ids}
             UNION SELECT unnest(requires) FROM needed, LATERAL (SELECT requires FROM syncunit.stored_unit WHERE unit_id = id OFFSET 0) u)
         TABLE needed",
        ids = Spool::of_ids(units.iter().copied())?
    );
    as_keeper(|| query.column_of_ints())
}

/// This session's newest run of one of the entities, else anyone's, among those that the caller can see.
pub fn last_run(entities: Option<&[String]>) -> Result<Option<i64>> {
    let query = sql!(
        "SELECT run_id FROM syncunit.run WHERE {wanted} ORDER BY session = {session} DESC, run_id DESC LIMIT 1",
        wanted = entities
            .map_or(sql!("true"), |entities| sql!("entities && {entities}", entities = Sql::texts(entities))),
        session = Sql::text(&pg::session_id())
    );
    pg::with_settings(&[(c"row_security", c"on")], || query.first_int())
}

/// Stored rows are shown only to those who could select their tables.
pub(super) fn require_readable(run: i64, tables: impl Iterator<Item = u32>) -> Result<()> {
    let tables = Sql::ints(tables);
    let hidden = sql!(
        "SELECT oid::regclass::text FROM pg_class WHERE oid = ANY ({tables}::oid[]) AND NOT syncunit.can_select(oid)",
        tables
    );
    hidden.first_text()?.map_or(Ok(()), |table| {
        Err(Error::new(Code::ERRCODE_INSUFFICIENT_PRIVILEGE, format!("permission denied for run {run}"))
            .detail(format!("It holds rows of table {table}."))
            .hint("It takes SELECT on every row of the run's tables."))
    })
}

pub(super) fn misfit(run: i64, detail: impl Into<String>) -> Error {
    Error::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, format!("run {run} no longer fits its tables"))
        .detail(detail)
        .hint("Compare again.")
}
