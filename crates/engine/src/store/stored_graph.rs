//! Reads a stored run's graph back.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::load::StoredRun;
use crate::error::Result;
use crate::model::{Cause, Graph, Node};
use crate::session::{Spool, as_keeper};
use crate::sql::Sql;
use crate::words::Kind;

/// A part of a run's graph.
pub struct StoredGraph {
    pub graph: Graph,
    pub blocked: Vec<bool>,
    /// The `id` of the changes that were applied, and that a trigger changed on the way.
    pub rewritten: Spool,
    /// Which copy each change of a table without a key is.
    pub(super) copies: HashMap<i64, i64>,
}

/// A condition that holds for at least these ids, in a form that an index serves.
pub fn among(column: &'static str, ids: &[i64]) -> Sql {
    match (ids.iter().min(), ids.iter().max()) {
        (Some(low), Some(high)) if ids.len() > 1000 && high - low < 4 * ids.len() as i64 => {
            sql!("{column} BETWEEN {low} AND {high}", column, low, high)
        }
        _ => sql!("{column} = ANY ({ids})", column, ids = Sql::ints(ids.iter().copied())),
    }
}

impl StoredGraph {
    /// A graph that no run holds. `rewritten` has the `id` of the applied changes that a trigger changed.
    pub fn of(graph: Graph, rewritten: Spool) -> Self {
        Self { blocked: vec![false; graph.nodes.len()], graph, rewritten, copies: HashMap::new() }
    }

    /// Blocks the unknown changes outside these units: nobody has looked at them, so they are never pulled.
    pub fn hold_unknown(&mut self, picked: &[i64]) {
        let (Graph { nodes, edges, .. }, picked) = (&mut self.graph, picked.iter().collect::<HashSet<_>>());
        let held = edges
            .iter_mut()
            .filter(|edge| edge.cause == Cause::Unknown && !picked.contains(&nodes[edge.from as usize].unit));
        if held.map(|edge| edge.kind = Kind::Blocks).count() > 0 {
            self.spread_blocks();
        }
    }

    /// Works out what is blocked anew, after the edges have changed.
    pub fn spread_blocks(&mut self) {
        self.blocked = self.graph.dependents(self.graph.blocks()).iter().map(Option::is_some).collect();
    }
}

impl StoredRun {
    /// Loads a graph with at least the written changes of `units` and of all that they require. With `None`, it has
    /// those of the whole run.
    pub fn graph(&self, units: Option<&[i64]>) -> Result<StoredGraph> {
        self.part(&with_required(units)?, sql!("is_written"), |_| true)
    }

    /// Loads a graph with the written changes of just these units, which must be sorted.
    pub fn graph_within(&self, units: &[i64]) -> Result<StoredGraph> {
        self.part(&among("unit_id", units), sql!("is_written"), |unit| units.binary_search(&unit).is_ok())
    }

    /// Like `graph`, but with the changes that are not written too.
    pub fn whole_graph(&self, units: Option<&[i64]>) -> Result<StoredGraph> {
        self.part(&with_required(units)?, sql!("true"), |_| true)
    }

    /// Loads a graph with at least all changes of `units`. A change that is only blocked through another unit does not
    /// show as blocked.
    pub fn graph_of(&self, units: &[i64]) -> Result<StoredGraph> {
        self.part(&among("unit_id", units), sql!("true"), |_| true)
    }

    /// The changes of these units that were settled so that nothing is written. An apply only moves their base.
    pub fn choices(&self, units: &[i64]) -> Result<StoredGraph> {
        if self.tables.iter().all(|table| table.rows_kept == 0) {
            return Ok(StoredGraph::of(Graph::default(), Spool::of_ids([])?));
        }
        let exactly: HashSet<_> = units.iter().collect();
        self.part(&among("unit_id", units), sql!("NOT is_written AND status <> 'kept'"), |unit| {
            exactly.contains(&unit)
        })
    }

    fn part(&self, wanted: &Sql, kinds: Sql, has_unit: impl Fn(i64) -> bool) -> Result<StoredGraph> {
        let index: HashMap<_, _> =
            self.tables.iter().map(|table| (i64::from(table.pool), table.index as u32)).collect();
        as_keeper(|| {
            let (mut graph, mut copies) = (Graph::default(), HashMap::new());
            sql!(
                "SELECT change_id, unit_id, pool, op, nth, more FROM syncunit.stored_change
                 WHERE run_id = {run} AND {wanted} AND pool = ANY ({pools}) AND {kinds}",
                kinds,
                run = self.id,
                pools = Sql::ints(index.keys().copied()),
                wanted
            )
            .each(|row| {
                let (id, unit, pool, op, nth, more): (i64, _, i64, _, Option<i64>, i64) = row.read()?;
                let (table, ids) = (index[&pool], has_unit(unit).then_some(id..=id + more));
                graph.nodes.extend(ids.into_iter().flatten().map(|id| Node { id, unit, table, op }));
                copies.extend(nth.map(|nth| (id, nth)));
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
                "SELECT unnest(change_id || more_changes), unnest(needs_change_id || more_needs), kind, production::int + 2 * local_edit::int, 0::int8
                 FROM syncunit.stored_dependency WHERE run_id = {run} AND {wanted} AND kind <> 'warns'
                 UNION ALL SELECT change_id, NULL, 'warns', 3, 0 FROM (
                     SELECT change_id FROM syncunit.stored_dependency WHERE run_id = {run} AND {wanted} AND cause = 'unknown'
                     EXCEPT SELECT change_id FROM syncunit.last_applied WHERE run_id = {run} AND {wanted} AND NOT reverts) u
                 UNION ALL SELECT change_id, needs_change_id, 'orders', 0, timing FROM syncunit.ordering WHERE run_id = {run} AND {wanted}",
                run = self.id,
                wanted
            )
            .each(|row| {
                let (id, needs, kind, cause, timing): (_, _, _, usize, _) = row.read()?;
                let cause = [Cause::Other, Cause::Production, Cause::LocalEdit, Cause::Unknown][cause];
                graph.add_edge(id, needs, kind, timing, cause.code());
                Ok(())
            })?;
            let rewritten = sql!(
                "SELECT change_id AS id FROM syncunit.last_applied
                 WHERE run_id = {run} AND {wanted} AND rewritten AND NOT reverts
                   AND EXISTS (SELECT FROM syncunit.applied_change WHERE run_id = {run} AND {wanted} AND rewritten)",
                run = self.id,
                wanted
            );
            let mut stored = StoredGraph { copies, ..StoredGraph::of(graph, rewritten.to_spool()?) };
            stored.spread_blocks();
            Ok(stored)
        })
    }
}

fn with_required(units: Option<&[i64]>) -> Result<Sql> {
    units.map_or(Ok(sql!("true")), |units| required(units).map(|units| among("unit_id", &units)))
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
