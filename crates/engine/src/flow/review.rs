//! Shows what a stored run would do. Only a script and a cascade look at the destination's rows.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use crate::apply::{Direction, ReferenceMoves, Script};
use crate::error::{Code, Error, Result};
use crate::flow::apply::approval;
use crate::flow::apply::opened::{OpenRun, run_of};
use crate::flow::apply::prepare::Prepared;
use crate::flow::apply::purpose::Purpose;
use crate::flow::{as_owner, base, hooks};
use crate::graph::{Checks, Edges, Move, Moves};
use crate::model::{ChangeSet, Graph, Node, Pending, Pick, Table};
use crate::session::{Snapshot, Spool};
use crate::sql::Sql;
use crate::store::{StoredGraph, StoredRun};
use crate::words::{Kind, OnBlocked};
use crate::{apply, catalog, plan, store};

fn opened(pick: &Pick) -> Result<Option<OpenRun>> {
    run_of(pick)?.map(|run| as_owner(run.owner, || OpenRun::new(run))).transpose()
}

fn attachments(run: &StoredRun, stored: &StoredGraph) -> Result<Spool> {
    hooks::attachments().shown(run.id, &stored.graph.nodes)
}

pub fn plan(pick: &Pick) -> Result<Option<Spool>> {
    if pick.on_blocked == OnBlocked::Cascade {
        return preview(pick, |opened| {
            let prepared = opened.prepare(pick, Purpose::Plan)?;
            let plan = store::plan(
                &opened.run,
                &prepared.stored,
                &prepared.choice,
                &[],
                &attachments(&opened.run, &prepared.stored)?,
            )?;
            store::cascading_plan(
                &plan,
                &prepared.blocked()?,
                &prepared.changes(),
                &prepared.graph,
                &prepared.schedule,
            )
        });
    }
    let Some(OpenRun { run, .. }) = opened(pick)? else { return Ok(None) };
    let mut stored = run.graph(Some(&pick.units))?;
    stored.hold_unknown(&pick.units);
    let choice = plan::choose(&stored.graph, &stored.blocked, pick);
    store::plan(
        &run,
        &stored,
        &choice,
        &plan::steps(&stored.graph, &choice.written),
        &attachments(&run, &stored)?,
    )
    .map(Some)
}

pub fn diff(pick: &Pick) -> Result<Option<Spool>> {
    let Some(opened) = opened(pick)? else { return Ok(None) };
    let written = opened.run.graph(Some(&pick.units))?.graph;
    let pulled = plan::with_pulled(&written, pick);
    let (stored, picked) =
        (opened.run.whole_graph(Some(&pick.units))?, pick.units.iter().collect::<HashSet<_>>());
    let is_shown = |node: &Node| {
        picked.contains(&node.unit) || written.place(node.id).is_some_and(|place| pulled[place as usize])
    };
    differences(&opened, &stored, &stored.graph.nodes.iter().map(is_shown).collect_vec(), store::MAX_SHOWN_MB)
        .map(Some)
}

/// The rows of `syncunit_diff` for the `wanted` changes.
pub fn differences(
    opened @ OpenRun { run, tables, .. }: &OpenRun,
    stored: &StoredGraph,
    wanted: &[bool],
    most_mb: usize,
) -> Result<Spool> {
    let changes = base::as_found(run, &stored.graph, &run.changes(tables, stored, wanted)?)?;
    let (parts, labels) =
        (base::parts(run, &stored.graph, &changes)?, super::labels::of_values(opened, &changes)?);
    store::diff(run, &stored.graph, wanted, &changes, [&parts, &labels, &attachments(run, stored)?], most_mb)
}

/// Opens a run for a preview that looks at the destination's rows, which needs the rights of the run's owner.
fn preview(pick: &Pick, show: impl FnOnce(&OpenRun) -> Result<Spool>) -> Result<Option<Spool>> {
    let Some(run) = run_of(pick)? else { return Ok(None) };
    catalog::require_member(run.owner, &format!("run {}", run.id))?;
    as_owner(run.owner, || show(&OpenRun::for_writing(run, pick, &[])?).map(Some))
}

pub fn script(pick: &Pick, reverse: bool) -> Result<Option<Spool>> {
    let caller = crate::session::current_role();
    preview(pick, |opened| {
        if reverse {
            return reverse_script(opened, pick);
        }
        let prepared @ Prepared { graph, schedule, pending, base, .. } =
            &opened.prepare(pick, Purpose::Script)?;
        approval::require(opened, prepared, pick, caller)?;
        crate::apply::refuse_in_script(&opened.catalog, pending)?;
        let (catalog, changes) = (&opened.catalog, &Pending::changes_of(pending));
        let moves = Moves::new(changes);
        let direction = Direction::Forward {
            references: ReferenceMoves::all(
                catalog,
                |end| moves.of(Move::Brings, end),
                |end| moves.of(Move::GivesUp, end),
            )?,
            base_moves: base.moves.calls()?,
            sequence_moves: apply::sequence_moves(changes, &store::source_sequences(opened.run.id)?)?,
        };
        Script { catalog, changes, graph, schedule, direction }.statements()
    })
}

/// The script that takes the changes back to the source. The inverse changes have their own edges. What blocks a change
/// here says nothing about the source, whose own constraints will have the last word.
fn reverse_script(OpenRun { run, catalog, tables }: &OpenRun, pick: &Pick) -> Result<Spool> {
    let stored = run.whole_graph(None)?;
    let mut all = base::as_found(
        run,
        &stored.graph,
        &run.changes(tables, &stored, &vec![true; stored.blocked.len()])?,
    )?;
    for changes in all.values_mut() {
        *changes = changes.with_rows(changes.inverse())?;
    }
    let nodes = stored.graph.nodes.iter().map(|node| Node { op: node.op.inverse(), ..*node }).collect();
    Snapshot::pin(|| {
        let (Edges { rows }, graph) = Edges::with_graph(catalog, &all, nodes, Checks::None)?;
        let written = plan::with_pulled(&graph, &Pick { on_blocked: OnBlocked::Error, ..pick.clone() });
        let (mut changes, mut names) = (ChangeSet::new(), BTreeMap::new());
        let by_table = graph.picked(&written).into_group_map_by(|node| node.table as usize);
        for (index, nodes) in BTreeMap::from_iter(by_table) {
            let ids = Spool::of_ids(nodes.iter().map(|node| node.id))?;
            changes.insert(index, all[&index].with_rows(all[&index].among(&ids))?);
            names.insert(index, source_table(run, &tables[&index].table, nodes[0].unit)?);
        }
        let schedule = plan::schedule(catalog, &all, &graph, &written)?;
        let blocks =
            graph.edges.iter().filter(|edge| edge.kind == Kind::Blocks && written[edge.from as usize]);
        if let Some(edge) = schedule.stuck.iter().map(|&edge| &graph.edges[edge]).chain(blocks).next() {
            return Err(no_order(&graph, edge.from, &rows)?);
        }
        let direction = Direction::Reverse(names);
        Script { catalog, changes: &changes, graph: &graph, schedule: &schedule, direction }.statements()
    })
}

/// The name of the source's table that takes the inverse of a unit's changes.
fn source_table(run: &StoredRun, table: &Table, unit: i64) -> Result<Sql> {
    let read = run.tables.iter().filter(|read| read.oid == table.oid()).collect_vec();
    let refusal = |detail: String, hint: &str| {
        Error::unsupported(format!("unit {unit} cannot be written in reverse")).detail(detail).hint(hint)
    };
    if let Some(mapped) = read.iter().find(|read| read.is_mapped) {
        let source = &mapped.source_table;
        return Err(refusal(
            format!(
                "Its run read {source} through a mapping, conversion, view or kind of target, which has no inverse."
            ),
            "See syncunit_diff for the values here, and change the source by hand.",
        ));
    }
    let name = read.iter().map(|read| &read.source_table).all_equal_value().map_err(|_| {
        refusal(
            format!("Its run read several sources for table {}.", table.shown()),
            "Compare its entity alone.",
        )
    })?;
    Ok(Sql::from_server(name.clone()))
}

fn no_order(graph: &Graph, node: u32, edges: &Spool) -> Result<Error> {
    let node = graph.node(node);
    let reason = sql!(
        "SELECT reason FROM {edges} WHERE id = {id} ORDER BY kind = 'blocks' DESC, timing DESC",
        edges,
        id = node.id
    );
    Ok(Error::new(
        Code::IntegrityConstraintViolation,
        format!("unit {} cannot be written in reverse", node.unit),
    )
    .detail(format!("No order of writes works where {}.", reason.first_text()?.unwrap_or_default()))
    .hint(format!("Leave the row out with except_changes => '{{{}}}'.", node.id)))
}

pub fn last_run(entity: Option<&str>) -> Result<Option<i64>> {
    let named = entity.map(|_| catalog::matching(entity, |_| true)).transpose()?;
    let names = named.map(|named| named.into_iter().map(|named| named.entity).collect::<Vec<_>>());
    store::last_run(names.as_deref())
}
