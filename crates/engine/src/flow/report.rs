//! Gathers as much of a run as a page or a drawing can hold.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::flow::apply::opened::OpenRun;
use crate::flow::as_owner;
use crate::model::{Along, Pick, UnitGraph};
use crate::report::{Page, ShownRows};
use crate::store::{Statuses, StoredGraph, StoredRun};
use crate::words::{Format, OnBlocked, OnStale, Status};
use crate::{plan, report, store};

/// The most that a page holds, so that it still opens at once.
const MAX_UNITS: usize = 500;
const MAX_CHANGES: usize = 3000;
/// A larger value is not read, since a page shows only a few lines of it.
const MAX_VALUE_MB: usize = 16;
/// The most units in an exported graph. Graphviz takes minutes to lay out more.
const MAX_DRAWN: usize = 5000;

pub fn report(run: i64, units: Option<&[i64]>) -> Result<String> {
    let head = store::run_head(run)?;
    if let Some(units) = units.filter(|units| !units.is_empty()) {
        let other = StoredRun::of_units(units, &[])?.id;
        if other != run {
            return Err(Error::invalid(format!("the units belong to run {other}, and not to run {run}"))
                .hint(format!("Pass run_id => {other}.")));
        }
    }
    store::mark_shown(run)?;
    let statuses = Statuses::of(run)?;
    let shown = statuses.sample(units, MAX_UNITS)?;
    let mut graph = UnitGraph::default();
    let mut next = shown.clone();
    store::add_units(&mut graph, &next)?;
    for _ in 0..report::DRAWN_DEPTH {
        store::add_needs(&mut graph, run, &next, report::DRAWN_UNITS)?;
        let needed = next.iter().flat_map(|&unit| graph.needs_of(unit)).map(|need| need.needs);
        next = needed.filter(|unit| !graph.units.contains_key(unit)).unique().take(MAX_DRAWN).collect();
        store::add_units(&mut graph, &next)?;
    }
    let (mut rows, mut along) = Default::default();
    if !shown.is_empty() {
        let run = StoredRun::load(run)?;
        let opened = as_owner(run.owner, || OpenRun::new(run))?;
        (rows, along) = (rows_of(&opened, &shown)?, brought_along(&opened.run, &shown, &mut graph)?);
    }
    Ok(report::page(&Page { head, totals: statuses.totals()?, shown, graph, rows, along }))
}

/// What ticks among `units` bring along, for each way of dealing with blocked rows that makes a difference. The units
/// that it names are added to `known`.
fn brought_along(run: &StoredRun, units: &[i64], known: &mut UnitGraph) -> Result<Vec<(OnBlocked, Along)>> {
    let has_a_say =
        |unit: &i64| known.units.get(unit).is_some_and(|it| it.requires > 0 || it.status != Status::Ready);
    let StoredGraph { graph, blocked, .. } =
        run.graph(Some(&units.iter().copied().filter(has_a_say).collect_vec()))?;
    let applied = store::are_applied(run.id, &graph)?;
    let ways = [OnBlocked::Error, OnBlocked::Skip, OnBlocked::Partial];
    let ways = ways.into_iter().take(if blocked.contains(&true) { ways.len() } else { 1 });
    let along =
        |way| plan::along(&graph, &blocked, &applied, &Pick::new(units.to_vec(), way, OnStale::Error));
    let all = ways.map(|way| (way, along(way))).collect_vec();
    let named = all.iter().flat_map(|(_, along)| &along.pulled).flatten().filter_map(|pulled| pulled.unit);
    let unknown = named.filter(|unit| !known.units.contains_key(unit)).unique().collect_vec();
    store::add_units(known, &unknown)?;
    Ok(all)
}

fn rows_of(opened @ OpenRun { run, tables, .. }: &OpenRun, units: &[i64]) -> Result<ShownRows> {
    let stored = run.graph_of(units)?;
    let wanted = fair_share(&stored, units);
    let mut heads = HashMap::new();
    for (table, changes) in stored.graph.picked(&wanted).into_group_map_by(|node| node.table as usize) {
        heads.extend(
            store::change_heads(run, &tables[&table], &changes)?.into_iter().map(|head| (head.id, head)),
        );
    }
    let values = super::review::differences(opened, &stored, &wanted, MAX_VALUE_MB)?;
    let keeps = |node: &&crate::model::Node| {
        run.base_of(node.table as usize)
            .is_some_and(|base| base.local_edits == crate::words::LocalEdits::Keep)
    };
    let keeps: std::collections::HashSet<_> =
        stored.graph.picked(&wanted).filter(keeps).map(|node| node.id).collect();
    let mut rows = ShownRows::expecting(heads.len());
    let query = sql!(
        "SELECT change_id, column_name, old_value, new_value, changed, settle, old_label, new_label FROM {values}",
        values
    );
    query.each(|row| {
        let (id, column, old, new, changed, settle, old_label, new_label): (i64, _, _, _, _, String, _, _) =
            row.read()?;
        if let Some(head) = heads.remove(&id) {
            rows.start(head);
        }
        let is_kept =
            changed == Some(crate::words::Changed::Here) && settle != "settled: there" && keeps.contains(&id);
        let changed = (changed, is_kept || settle == "settled: here");
        let (old, new) = (named(old, old_label), named(new, new_label));
        rows.add(id, column, [old.as_deref(), new.as_deref()], changed);
        Ok(())
    })?;
    Ok(rows)
}

/// `Poetry (8)` for an id, and a longer value with the labels of the rows that it mentions after it.
fn named(value: Option<String>, label: Option<String>) -> Option<String> {
    const MAX_ID: usize = 40;
    Some(match (value?, label) {
        (value, None) => value,
        (value, Some(label)) if value.len() <= MAX_ID => format!("{label} ({value})"),
        (value, Some(label)) => format!("{value} (references {label})"),
    })
}

/// Picks the changes that a page shows. Small units are shown whole, and the large ones share what is left. Within a
/// unit, the tables and operations take turns, and blocked changes take turns of their own.
fn fair_share(StoredGraph { graph, blocked, .. }: &StoredGraph, units: &[i64]) -> Vec<bool> {
    let mut members: BTreeMap<_, _> = units.iter().map(|&unit| (unit, Vec::new())).collect();
    let mut seen = HashMap::new();
    for (place, node) in graph.nodes.iter().enumerate() {
        if let Some(members) = members.get_mut(&node.unit) {
            let turn = seen.entry((node.unit, node.table, node.op, blocked[place])).or_insert(0);
            *turn += 1;
            members.extend((*turn <= MAX_CHANGES).then_some((*turn, !blocked[place], place)));
        }
    }
    let (mut wanted, mut room) = (vec![false; graph.nodes.len()], MAX_CHANGES);
    for (done, members) in members.into_values().sorted_by_key(Vec::len).enumerate() {
        let share = members.len().min(room / (units.len() - done));
        members.into_iter().k_smallest(share).for_each(|(.., place)| wanted[place] = true);
        room -= share;
    }
    wanted
}

pub fn graph(units: &[i64], format: Format) -> Result<String> {
    let mut graph = UnitGraph::default();
    if !units.is_empty() {
        let run = store::run_head(StoredRun::of_units(units, &[])?.id)?.id;
        let too_many = |what: &str| {
            Error::new(Code::ProgramLimitExceeded, format!("too many {what} to draw"))
                .detail(format!("A drawing holds at most {MAX_DRAWN} units and {} edges.", 4 * MAX_DRAWN))
                .hint("Pass fewer units, or query syncunit.dependency.")
        };
        let all = store::required(units)?;
        if all.len() > MAX_DRAWN {
            return Err(too_many("units"));
        }
        store::add_units(&mut graph, &all)?;
        if graph.units.values().map(|unit| unit.requires).sum::<usize>() > 4 * MAX_DRAWN {
            return Err(too_many("edges"));
        }
        store::add_needs(&mut graph, run, &all, MAX_DRAWN)?;
    }
    Ok(match format {
        Format::Dot => report::dot(&graph),
        Format::Mermaid => report::mermaid(&graph),
    })
}
