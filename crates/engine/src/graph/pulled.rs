//! Finds the units that do more than their own changes show: they pull a delete, or depend on a unit that is blocked
//! or unknown.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::json;

use super::Units;
use super::edges::Edges;
use super::rank::Rank;
use super::reach::reach;
use crate::error::Result;
use crate::model::{Catalog, Cause, ChangeSet, Graph, Node, Pick, Pulls, Walker};
use crate::session;
use crate::session::{Spool, Value};
use crate::sql::Sql;
use crate::words::{Gist, OnBlocked, OnStale, Op, Pull};

/// The most units that a reason names as losing rows.
const MAX_NAMED: usize = 5;
/// The steps that all units share for counting what they pull, besides a few more for each node. Each unit of a long
/// chain pulls all the rest, so an exact count would take quadratic time. A unit that uses up its share gets a lower
/// bound.
const SHARED_STEPS: usize = 1_000_000;
const STEPS_FOR_EACH_NODE: usize = 8;

/// Returns `id, unit, rank, reason, units, names, tables, gist`, as `remarks::remarks` describes them, or `None` if it is
/// certain that there is nothing to remark.
pub(super) fn remarks(
    catalog: &Catalog,
    changes: &ChangeSet,
    units: &Units,
    edges: &Edges,
    requirements: &Spool,
    blocked: &Spool,
) -> Result<Option<Spool>> {
    let has_deletes = changes.values().any(|changes| changes.count(Op::Delete) > 0);
    let unknown = sql!(
        "SELECT id FROM {edges} WHERE cause = {cause}",
        edges = edges.rows,
        cause = Cause::Unknown.code()
    );
    if requirements.is_empty() || (blocked.is_empty() && !has_deletes && !unknown.exists()?) {
        return Ok(None);
    }
    let Some(graph) = concerned(
        catalog,
        units,
        edges,
        requirements,
        &sql!("(SELECT id FROM {blocked} UNION ALL {unknown})", blocked, unknown),
    )?
    else {
        return Ok(None);
    };
    let blocked: Vec<_> = graph.dependents(graph.blocks()).iter().map(Option::is_some).collect();
    let pulls = Pulls::new(&graph, &blocked, &Pick::new(Vec::new(), OnBlocked::Error, OnStale::Error));
    let found = UnitRemarks {
        pulls: &pulls,
        rows: Spool::of(columns!(id: INT8, unit: INT8, rank: INT8, reason: TEXT, units: TEXT, gist: TEXT))?,
    };
    found.add_blocked_units(&blocked)?;
    found.add_unknown_units()?;
    found.add_deletes(catalog)?;

    // A label can come from any table of its entity.
    let entities = catalog.entities.iter().map(|entity| {
        let tables = Sql::ints(entity.tables.iter().map(|table| table.oid()));
        sql!("({name}::text, {tables})", name = Sql::text(entity.name()), tables)
    });
    let query = sql!(
        "WITH named AS (
             SELECT n.id, n.place, h.entity, ' (' || coalesce('\"' || h.label || '\", ', '') || left(h.key::text, 100) || ')' AS name
             FROM (SELECT id, unnest(units::int8[]) AS unit, generate_subscripts(units::int8[], 1) AS place
                   FROM {found} WHERE rank = {deletes}) n
             JOIN {heads} h USING (unit))
         SELECT f.id, f.unit, f.rank, f.reason, f.units::int8[] AS units, n.names, t.tables, f.gist
         FROM {found} f
         LEFT JOIN (SELECT id, array_agg(name ORDER BY place) AS names FROM named GROUP BY id) n
           ON n.id = f.id AND f.rank = {deletes}
         LEFT JOIN (SELECT id, array_agg(DISTINCT e.oid) AS tables
                    FROM named JOIN (SELECT entity, unnest(tables) AS oid FROM (VALUES {entities}) e(entity, tables)) e USING (entity)
                    GROUP BY id) t ON t.id = f.id AND f.rank = {deletes}",
        found = found.rows,
        deletes = Rank::PullsDelete,
        heads = units.heads,
        entities = Sql::list(entities)
    );
    query.join_spools().map(Some)
}

/// Loads the graph of the required units that delete rows or have a change `in_doubt`, and of all units that lead to
/// those. Usually there are none, and nothing is loaded.
fn concerned(
    catalog: &Catalog,
    units: &Units,
    edges: &Edges,
    requirements: &Spool,
    in_doubt: &Sql,
) -> Result<Option<Graph>> {
    let starts = sql!(
        "SELECT DISTINCT needs FROM {requirements} WHERE needs IN (
             SELECT unit FROM {heads} WHERE deletes > 0 UNION ALL SELECT unit FROM {members} JOIN {in_doubt} d USING (id))",
        requirements,
        heads = units.heads,
        members = units.members,
        in_doubt
    );
    let ids = Spool::of_ids([])?;
    reach(
        &sql!("SELECT needs, unit FROM {requirements}", requirements),
        session::joining_spools(|| starts.column_of_ints())?,
        |unit, _| ids.push(&[Value::Int(unit)]),
    )?;
    if ids.is_empty() {
        return Ok(None);
    }
    let members =
        sql!("SELECT * FROM {members} WHERE unit IN (TABLE {ids}) ORDER BY id", members = units.members, ids);
    let nodes = members.join_spools()?.collect(|row| {
        let (id, unit, table, op) = row.read()?;
        Ok(Node { id, unit, table, op })
    })?;
    Ok(Some(edges.graph(nodes)?.of_entities(catalog)))
}

struct UnitRemarks<'a> {
    pulls: &'a Pulls<'a>,
    rows: Spool,
}

impl UnitRemarks<'_> {
    /// Adds a remark on a change. `change` and `units` are nodes of the graph, not ids.
    fn add(
        &self,
        change: u32,
        rank: Rank,
        gist: serde_json::Value,
        reason: &str,
        units: &[u32],
    ) -> Result<()> {
        let Node { id, unit, .. } = *self.pulls.graph.node(change);
        let units = format!("{{{}}}", units.iter().map(|&unit| self.pulls.unit_id(unit)).join(","));
        let [id, unit, rank] = [id, unit, rank as i64].map(Value::Int);
        self.rows.push(&[
            id,
            unit,
            rank,
            Value::Text(reason),
            Value::Text(&units),
            Value::Text(&gist.to_string()),
        ])
    }

    /// For each node that pulls one of these changes, the next node on its way there.
    fn leading_to(&self, changes: impl Iterator<Item = u32>) -> Vec<Option<u32>> {
        Graph::reach(self.pulls.size(), self.pulls.edges(Pull::Rows).map(|(from, to)| (to, from)), changes)
    }

    /// Remarks on the units that depend on a blocked unit. A unit that pulls a blocked unit whole is blocked too. A
    /// unit that requires only the unblocked rows of a blocked unit can be applied, except by a call that leaves
    /// blocked units out.
    fn add_blocked_units(&self, blocked: &[bool]) -> Result<()> {
        let pulls = self.pulls;
        let next = self.leading_to(pulls.changes().filter(|&change| blocked[change as usize]));
        let is_blocked = |node: u32| next[node as usize].is_some();
        // A change that requires a blocked change directly gets a different remark, and is passed over here.
        let takes_blocked = |to: u32| {
            let unit = pulls.unit_of(to);
            !blocked[to as usize] && (is_blocked(to) || (pulls.is_indivisible(unit) && is_blocked(unit)))
        };
        for (from, to) in pulls.crossings().filter(|&(_, to)| takes_blocked(to)).unique_by(|edge| edge.0) {
            self.add(
                from,
                Rank::TakesBlockedUnit,
                json!({ "gist": Gist::NeedsBlocked }),
                "it can only be applied together with blocked ",
                &[to],
            )?;
        }
        let mut required = pulls
            .requiring((0..pulls.size() as u32).filter(|&node| !pulls.is_change(node) && is_blocked(node)));
        let causes = Graph::origins(required.clone());
        for (from, to) in pulls.crossings() {
            let unit = pulls.unit_of(from) as usize;
            if required[unit].take_if(|&mut other| other == pulls.unit_of(to)).is_some() {
                let reason = "skip and a sync leave it out, since it depends on blocked ";
                self.add(
                    from,
                    Rank::RequiresBlockedUnit,
                    json!({ "gist": Gist::DependsOnBlocked }),
                    reason,
                    causes[unit].as_slice(),
                )?;
            }
        }
        Ok(())
    }

    /// Remarks on the units that require an unknown change. An unknown change is never pulled, so they can only be
    /// applied together with the unit that has it.
    fn add_unknown_units(&self) -> Result<()> {
        let pulls = self.pulls;
        let unknown =
            pulls.graph.edges.iter().filter(|edge| edge.cause == Cause::Unknown).map(|edge| edge.from);
        let nearest = Graph::origins(self.leading_to(unknown));
        let exits = pulls.edges(Pull::Rows).filter_map(|(from, to)| {
            let (unit, needed) = (pulls.unit_of(from), pulls.unit_of(nearest[to as usize]?));
            (unit != pulls.unit_of(to) && unit != needed).then_some((from, needed))
        });
        for (from, units) in exits.into_group_map().into_iter().sorted() {
            let named = units.into_iter().unique().take(MAX_NAMED).collect_vec();
            self.add(
                from,
                Rank::RequiresUnknown,
                json!({ "gist": Gist::NeedsUnknown }),
                "it must be picked together with the unknown difference in ",
                &named,
            )?;
        }
        Ok(())
    }

    fn add_deletes(&self, catalog: &Catalog) -> Result<()> {
        let (pulls, graph) = (self.pulls, self.pulls.graph);
        let is_delete = |node: u32| pulls.is_change(node) && graph.node(node).op == Op::Delete;
        let nearest = Graph::origins(self.leading_to(pulls.changes().filter(|&change| is_delete(change))));
        // For each unit that may pull a delete: the change that leads out of the unit, and a delete in another unit if
        // one is known. Units that require each other may find only their own deletes.
        let mut exits = BTreeMap::<u32, (u32, Option<u32>)>::new();
        for (from, to) in
            pulls.edges(Pull::Rows).filter(|&(from, to)| pulls.unit_of(from) != pulls.unit_of(to))
        {
            let (unit, Some(delete)) = (pulls.unit_of(from), nearest[to as usize]) else { continue };
            let exit = exits.entry(unit).or_insert((from, None));
            if exit.1.is_none() && pulls.unit_of(delete) != unit {
                *exit = (from, Some(delete));
            }
        }
        let edges = pulls.edges(Pull::Rows).filter(|&(_, to)| nearest[to as usize].is_some());
        let mut walker = Walker::new(pulls.size(), edges);
        let share = (SHARED_STEPS + STEPS_FOR_EACH_NODE * pulls.size()) / exits.len().max(1);
        for (unit, (exit, known)) in exits {
            session::check_interrupts();
            let mut others = walker.walk(unit).filter(|&node| pulls.unit_of(node) != unit);
            let mut deletes = others.by_ref().take(share).filter(|&node| is_delete(node)).collect_vec();
            let mut others = others.peekable();
            if deletes.is_empty() {
                deletes.extend(known.or_else(|| others.find(|&node| is_delete(node))));
            }
            if !deletes.is_empty() {
                self.add_delete_remark(catalog, exit, &deletes, others.peek().is_some())?;
            }
        }
        Ok(())
    }

    fn add_delete_remark(&self, catalog: &Catalog, exit: u32, deletes: &[u32], has_more: bool) -> Result<()> {
        let pulls = self.pulls;
        let tables = deletes.iter().map(|&delete| pulls.graph.node(delete).table as usize).sorted_unstable();
        let rows = tables.dedup_with_count().map(|(count, table)| {
            format!(
                "{count} {} of {}",
                if count == 1 { "row" } else { "rows" },
                catalog.tables[table].shown()
            )
        });
        let units = deletes.iter().map(|&delete| pulls.unit_of(delete)).unique().collect_vec();
        let (lead_in, named) = match units.len() {
            _ if has_more => ("first in".to_owned(), 1),
            count @ ..=MAX_NAMED => ("in".to_owned(), count),
            count => (format!("in {count} units such as"), MAX_NAMED),
        };
        let at_least = if has_more { "at least " } else { "" };
        let deleted = format!("{at_least}{}", rows.format(" and "));
        let reason = format!("it also deletes {deleted}, {lead_in} ");
        self.add(
            exit,
            Rank::PullsDelete,
            json!({ "gist": Gist::PullsDelete, "deleted": deleted }),
            &reason,
            &units[..named],
        )
    }
}
