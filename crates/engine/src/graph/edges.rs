//! Collects the edges that each constraint gives.

use std::collections::HashSet;

use super::builder::{Builder, Checks};
use super::moves::Moves;
use super::{references, uniques};
use crate::error::Result;
use crate::model::{Catalog, Cause, ChangeSet, Graph, Node, Timing};
use crate::session;
use crate::session::{Spool, Value};
use crate::words::Kind;

pub struct Edges {
    /// A spool of `id, needs, kind, timing, cause, constraint_name, reason`, with a row for each edge.
    pub rows: Spool,
}

impl Edges {
    /// Builds the edges of the changes. `units` returns the `id, unit` of each change, and is seldom called.
    pub fn build(
        catalog: &Catalog,
        changes: &ChangeSet,
        units: impl FnOnce() -> Result<Spool>,
        checks: Checks,
    ) -> Result<Self> {
        let rows = Spool::of(columns!(
            id: INT8, needs: INT8, kind: TEXT, timing: INT8, cause: INT8,
            constraint_name: TEXT, reason: TEXT
        ))?;
        let builder =
            Builder { catalog, moves: Moves::new(changes), checks, between_units: rows.empty_copy(), rows };
        // One reference to each table goes ahead, so that the others find that table's moves worked out.
        let mut targets = HashSet::new();
        let (ahead, others): (Vec<_>, _) =
            (0..catalog.references.len()).partition(|&it| targets.insert(catalog.references[it].to.root));
        for some in [ahead, others] {
            session::side_by_side(some, |reference| references::add(&builder, reference))?;
        }
        session::side_by_side(0..catalog.uniques.len(), |unique| uniques::add(&builder, unique))?;
        for changes in changes.values() {
            builder.identities(changes)?;
            builder.copies(changes)?;
            builder.renames(changes)?;
        }

        if !builder.between_units.is_empty() {
            let between = sql!(
                "SELECT e.* FROM {edges} e JOIN {units} p ON p.id = e.id JOIN {units} q ON q.id = e.needs WHERE p.unit <> q.unit",
                edges = builder.between_units,
                units = units()?
            );
            session::joining_spools(|| builder.rows.extend(&between))?;
        }
        Ok(Self { rows: builder.rows })
    }

    /// Builds the edges of the changes, and loads them as a graph in memory. `nodes` must be sorted by id.
    pub fn with_graph(
        catalog: &Catalog,
        changes: &ChangeSet,
        nodes: Vec<Node>,
        checks: Checks,
    ) -> Result<(Self, Graph)> {
        let units = || {
            let units = Spool::of(columns!(id: INT8, unit: INT8))?;
            nodes
                .iter()
                .try_for_each(|node| units.push(&[Value::Int(node.id), Value::Int(node.unit)]))
                .map(|()| units)
        };
        let edges = Self::build(catalog, changes, units, checks)?;
        if checks != Checks::None {
            edges.check_rows(catalog, changes, None)?;
        }
        edges.graph(nodes).map(|graph| (edges, graph.of_entities(catalog)))
    }

    pub(super) fn graph(&self, nodes: Vec<Node>) -> Result<Graph> {
        let mut graph = Graph { nodes, ..Graph::default() };
        self.rows.each(|row| {
            let (id, needs, kind, timing, cause) = row.read()?;
            graph.add_edge(id, needs, kind, timing, cause);
            Ok(())
        })?;
        Ok(graph)
    }

    /// Blocks the changes in `reasons`, which has `id, reason`.
    pub fn refuse(&self, reasons: &Spool) -> Result<()> {
        if reasons.is_empty() {
            return Ok(());
        }
        self.rows.extend(&sql!(
            "SELECT id, NULL::int8, 'blocks', 0::int8, {cause}::int8, NULL::text, reason FROM {reasons}",
            cause = Cause::Unfounded.code(),
            reasons
        ))
    }

    /// Warns of the changes in `reasons`, which has `id, reason`, unless their `id` is among the `unwritten`.
    pub fn note_left_behind(&self, reasons: &Spool, unwritten: &Spool) -> Result<()> {
        let edges = sql!(
            "SELECT id, NULL::int8, 'warns', 0::int8, {cause}::int8, NULL::text, reason FROM {reasons} r
             WHERE NOT EXISTS (SELECT FROM {unwritten} u WHERE u.id = r.id)",
            cause = Cause::LeftBehind.code(),
            reasons,
            unwritten
        );
        if reasons.is_empty() { Ok(()) } else { session::joining_spools(|| self.rows.extend(&edges)) }
    }

    /// Adds a warning or a block for each change that needs someone's decision. `reasons` has `id, kind, cause,
    /// reason`, and its rows with a NULL `kind` are passed over.
    pub fn guard_edits(&self, reasons: &Spool) -> Result<()> {
        if reasons.is_empty() {
            return Ok(());
        }
        self.rows.extend(&sql!(
            "SELECT id, NULL::int8, kind, 0::int8, cause, NULL::text, reason FROM {reasons} WHERE kind IS NOT NULL",
            reasons
        ))
    }

    /// Makes each change that points a row to a contested row require that row's update.
    ///
    /// `contested` has the `id` of the updates whose old and new rows may be two different things. A reference from the
    /// source means the source's row, which is only here once the update is written.
    pub fn await_contested(&self, catalog: &Catalog, changes: &ChangeSet, contested: &Spool) -> Result<()> {
        let (rows, moves) = (self.rows.clone(), Moves::new(changes));
        let builder =
            Builder { catalog, moves, checks: Checks::Warnings, between_units: rows.empty_copy(), rows };
        let mut references = catalog.references.iter().filter(|_| !contested.is_empty());
        references.try_for_each(|reference| references::await_contested(&builder, reference, contested))
    }

    /// `id, reason` of the changes that reference a row which is not there.
    pub fn lost_targets(&self) -> Result<Spool> {
        sql!(
            "SELECT id, 'a row that it needs has gone: ' || reason AS reason FROM {rows} WHERE cause = {cause}",
            rows = self.rows,
            cause = Cause::NoTarget.code()
        )
        .join_if_any(&self.rows, columns!(id: INT8, reason: TEXT))
    }

    /// Blocks the changes at which the `stuck` edges start. No order of writes can satisfy those edges.
    pub fn block(&self, graph: &mut Graph, stuck: &[usize]) -> Result<()> {
        if stuck.is_empty() {
            return Ok(());
        }
        let pairs = Spool::of(columns!(id: INT8, needs: INT8))?;
        for &edge in stuck {
            let mut edge = graph.edges[edge];
            let id = |place: u32| graph.node(place).id;
            pairs.push(&[Value::Int(id(edge.from)), edge.to.map(id).into()])?;
            (edge.to, edge.kind) = (None, Kind::Blocks);
            graph.edges.push(edge);
        }
        let blocks = sql!(
            "SELECT DISTINCT id, NULL::int8, 'blocks', 0::int8, 0::int8, constraint_name,
                    reason || ', and no order of writes can do that' || CASE timing
                        WHEN {before} THEN ': make the constraint DEFERRABLE, or free a value by hand'
                        ELSE ': make its action NO ACTION' END
             FROM {rows} JOIN {pairs} USING (id, needs) WHERE timing >= {before}",
            before = Timing::Before as i64,
            rows = self.rows,
            pairs
        );
        self.rows.extend(&sql!("SELECT * FROM {blocks}", blocks = blocks.join_spools()?))
    }
}
