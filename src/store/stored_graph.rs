//! Reads a stored run's graph and changed rows back.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::delta;
use super::load::StoredRun;
use crate::error::{Code, Error, Result};
use crate::model::{Cause, ChangeSet, Changes, Graph, Node, Roles};
use crate::pg::{Row, Spool, Value, as_keeper, progress};
use crate::sql::Sql;
use crate::words::{Op, Phase, Word};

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
    /// At least the changes of `units` and of all that they require; with `None`, the whole run.
    pub fn graph(&self, units: Option<&[i64]>) -> Result<StoredGraph> {
        let wanted =
            units.map_or(Ok(sql!("true")), |units| required(units).map(|units| among("unit_id", &units)))?;
        self.part(&wanted)
    }

    /// At least the changes of `units`. What other units block does not show as blocked.
    pub fn graph_of(&self, units: &[i64]) -> Result<StoredGraph> {
        self.part(&among("unit_id", units))
    }

    fn part(&self, wanted: &Sql) -> Result<StoredGraph> {
        let index: HashMap<_, _> =
            self.tables.iter().map(|table| (i64::from(table.pool), table.index as u32)).collect();
        as_keeper(|| {
            let (mut graph, mut copies) = (Graph::default(), HashMap::new());
            sql!(
                "SELECT change_id, unit_id, pool, op, nth FROM syncunit.stored_change
                 WHERE run_id = {run} AND {wanted} AND pool = ANY ({pools}) ",
                run = self.id,
                pools = Sql::ints(index.keys().copied()),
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
            // An entity's main table comes before its other tables.
            let mains = sql!(
                "SELECT min(pool)::int8 FROM syncunit.run_table WHERE run_id = {run} GROUP BY entity",
                run = self.id
            );
            graph.main_tables =
                mains.column_of_ints()?.iter().filter_map(|pool| index.get(pool).copied()).sorted().collect();
            sql!(
                "SELECT change_id, needs_change_id, kind, production::int + 2 * local_edit::int, 0::int8 FROM syncunit.dependency WHERE run_id = {run} AND {wanted} AND kind <> 'warns'
                 UNION ALL SELECT change_id, needs_change_id, 'orders', 0, timing FROM syncunit.ordering WHERE run_id = {run} AND {wanted}",
                run = self.id,
                wanted
            )
            .each(|row| {
                let cause = [Cause::Other, Cause::Production, Cause::LocalEdit][row.id(3) as usize];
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
        for node in stored.graph.picked(wanted) {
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
                    if !stored.graph.place(id).is_some_and(|place| {
                        wanted[place as usize] && stored.graph.node(place).table as usize == table
                    }) {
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
