//! Shows what a stored run would do. Only a script and a cascade look at the destination's rows.

use crate::error::{Code, Error, Result};
use crate::flow::apply::opened::{Opened, run_of};
use crate::flow::apply::prepare::Purpose;
use crate::flow::as_owner;
use crate::graph::{Checks, Edges};
use crate::model::{Graph, Node, Pick, Roles};
use crate::pg::{Snapshot, Spool};
use crate::sql::Sql;
use crate::words::{Kind, OnBlocked};
use crate::{apply, catalog, plan, store};

fn opened(pick: &Pick) -> Result<Option<Opened>> {
    run_of(pick)?.map(|run| as_owner(run.owner, || Opened::new(run))).transpose()
}

pub fn plan(pick: &Pick) -> Result<Option<Spool>> {
    if pick.on_blocked == OnBlocked::Cascade {
        return preview(pick, |opened| {
            let prepared = opened.prepare(pick, Purpose::Plan)?;
            let plan = store::plan(&opened.run, &prepared.stored, &prepared.choice, &[])?;
            store::cascading_plan(
                &plan,
                &prepared.blocked()?,
                &prepared.changes(),
                &prepared.graph,
                &prepared.schedule,
            )
        });
    }
    let Some(Opened { run, .. }) = opened(pick)? else { return Ok(None) };
    let stored = run.graph(Some(&pick.units))?;
    let choice = plan::choose(&stored.graph, &stored.blocked, pick);
    store::plan(&run, &stored, &choice, &plan::steps(&stored.graph, &choice.written)).map(Some)
}

pub fn diff(pick: &Pick) -> Result<Option<Spool>> {
    let Some(Opened { run, tables, .. }) = opened(pick)? else { return Ok(None) };
    let stored = run.graph(Some(&pick.units))?;
    let choice = plan::choose(&stored.graph, &vec![false; stored.blocked.len()], pick);
    store::diff(&run, &stored.graph, &choice.written, &run.changes(&tables, &stored, &choice.written)?)
        .map(Some)
}

/// For what looks at the destination's rows, which takes the owner's rights.
fn preview(pick: &Pick, show: impl FnOnce(&Opened) -> Result<Spool>) -> Result<Option<Spool>> {
    let Some(run) = run_of(pick)? else { return Ok(None) };
    catalog::require_member(run.owner, &format!("run {}", run.id))?;
    as_owner(run.owner, || show(&Opened::for_writing(run, pick, &[])?).map(Some))
}

pub fn script(pick: &Pick, reverse: bool) -> Result<Option<Spool>> {
    preview(pick, |opened| {
        if reverse {
            return reverse_script(opened, pick);
        }
        let prepared = opened.prepare(pick, Purpose::Script)?;
        apply::script(&prepared.changes(), &prepared.graph, &prepared.schedule, None)
    })
}

/// The inverse changes have their own edges. What blocks a change here says nothing about the
/// source, whose own constraints will have the last word.
fn reverse_script(Opened { run, catalog, tables }: &Opened, pick: &Pick) -> Result<Spool> {
    if let Some(mapped) = run.tables.iter().find(|table| table.is_mapped) {
        return Err(Error::unsupported(format!("run {} cannot be written in reverse", run.id))
            .detail(format!(
                "It read {} through a mapping, view or kind of target, which has no inverse.",
                mapped.source_table
            ))
            .hint("See syncunit_diff for the values here, and change the source by hand."));
    }
    let stored = run.graph(None)?;
    let mut all = run.changes(tables, &stored, &vec![true; stored.blocked.len()])?;
    for changes in all.values_mut() {
        *changes = changes.with_rows(changes.inverse())?;
    }
    let nodes = stored.graph.nodes.iter().map(|node| Node { op: node.op.inverse(), ..*node }).collect();
    Snapshot::pin(|| {
        let (Edges { rows }, graph) = Edges::with_graph(catalog, &all, nodes, Checks::None)?;
        let choice = plan::choose(
            &graph,
            &vec![false; graph.nodes.len()],
            &Pick { on_blocked: OnBlocked::Error, ..pick.clone() },
        );
        let schedule = plan::schedule(catalog, &all, &graph, &choice.written)?;
        let blocks =
            graph.edges.iter().filter(|edge| edge.kind == Kind::Blocks && choice.written[edge.from as usize]);
        if let Some(edge) = schedule.stuck.iter().map(|&edge| &graph.edges[edge]).chain(blocks).next() {
            return Err(no_order(&graph, edge.from, &rows)?);
        }
        let source_table = |roles: &Roles| {
            run.tables.iter().find(|table| table.oid == roles.table.oid()).map(|t| t.source_table.clone())
        };
        let targets =
            tables.iter().filter_map(|(&index, roles)| Some((index, Sql::from_server(source_table(roles)?))));
        apply::script(&all, &graph, &schedule, Some(&targets.collect()))
    })
}

fn no_order(graph: &Graph, node: u32, edges: &Spool) -> Result<Error> {
    let node = graph.node(node);
    let reason = sql!(
        "SELECT reason FROM {edges} WHERE id = {id} ORDER BY kind = 'blocks' DESC, timing DESC",
        edges,
        id = node.id
    );
    Ok(Error::new(
        Code::ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION,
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
