//! Gathers as much of a run as a page or a drawing can hold.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::flow::apply::opened::OpenRun;
use crate::flow::as_owner;
use crate::model::{Along, Node, Pick, UnitFilter, UnitGraph};
use crate::report::{Page, ShownRows, ShownUnits, ValueNote};
use crate::store::{StoredGraph, StoredRun};
use crate::words::{Changed, Format, Keep, LocalEdits, OnBlocked, OnStale, Status, Word};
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
    require_units_of(run, units.unwrap_or_default())?;
    store::mark_shown(run)?;
    let ids = store::sample_units(run, units, MAX_UNITS)?;
    let (mut graph, mut rows, mut along) = (with_needs(run, &ids)?, ShownRows::default(), Vec::new());
    if !ids.is_empty() {
        let opened = open(run)?;
        (rows, along) = (rows_of(&opened, &ids, |_| true)?, brought_along(&opened.run, &ids, &mut graph)?);
    }
    let totals = store::find_units(run, &UnitFilter::default(), 0, 0)?.totals;
    Ok(report::page(&Page { units: ShownUnits { head, ids, graph, rows }, totals, along }))
}

pub(super) fn require_units_of(run: i64, units: &[i64]) -> Result<()> {
    match (!units.is_empty()).then(|| StoredRun::of_units(units, &[])).transpose()? {
        Some(other) if other.id != run => {
            Err(Error::invalid(format!("the units belong to run {}, and not to run {run}", other.id))
                .hint(format!("Pass run_id => {}.", other.id)))
        }
        _ => Ok(()),
    }
}

pub(super) fn open(run: i64) -> Result<OpenRun> {
    let run = StoredRun::load(run)?;
    as_owner(run.owner, || OpenRun::new(run))
}

/// The units, with as much of what they require as their drawings have.
pub(super) fn with_needs(run: i64, units: &[i64]) -> Result<UnitGraph> {
    let (mut graph, mut next) = (UnitGraph::default(), units.to_vec());
    store::add_units(&mut graph, run, &next)?;
    for _ in 0..report::DRAWN_DEPTH {
        store::add_needs(&mut graph, run, &next, report::DRAWN_UNITS)?;
        let needed = next.iter().flat_map(|&unit| graph.needs_of(unit)).map(|need| need.needs);
        next = needed.filter(|unit| !graph.units.contains_key(unit)).unique().take(MAX_DRAWN).collect();
        store::add_units(&mut graph, run, &next)?;
    }
    Ok(graph)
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
    store::add_units(known, run.id, &unknown)?;
    Ok(all)
}

/// The rows of as many of the units' changes as fit a page, among those that are `meant`.
pub(super) fn rows_of(
    opened @ OpenRun { run, tables, .. }: &OpenRun,
    units: &[i64],
    meant: impl Fn(&Node) -> bool,
) -> Result<ShownRows> {
    let stored = run.graph_of(units)?;
    let wanted = fair_share(&stored, units, meant);
    let mut heads = HashMap::new();
    for (table, changes) in stored.graph.picked(&wanted).into_group_map_by(|node| node.table as usize) {
        heads.extend(
            store::change_heads(run, &tables[&table], &changes)?.into_iter().map(|head| (head.id, head)),
        );
    }
    let values = super::review::differences(opened, &stored, &wanted, MAX_VALUE_MB)?;
    let table_of: HashMap<_, _> =
        stored.graph.picked(&wanted).map(|node| (node.id, node.table as usize)).collect();
    let booleans = tables.iter().flat_map(|(&table, treatments)| {
        treatments
            .table
            .columns()
            .iter()
            .filter(|column| column.ty.category == 'B')
            .map(move |column| (table, column.name.as_str()))
    });
    let booleans: HashSet<_> = booleans.collect();
    let mut rows = ShownRows::expecting(heads.len());
    let query = sql!(
        "SELECT change_id, column_name, old_value, new_value, changed, settle, old_label, new_label FROM {values}",
        values
    );
    query.each(|row| {
        let (id, column, old, new, changed, settle, old_label, new_label): (
            i64,
            String,
            _,
            _,
            _,
            String,
            _,
            _,
        ) = row.read()?;
        if let Some(head) = heads.remove(&id) {
            rows.start(head);
        }
        let table = table_of[&id];
        let choice = settle.strip_prefix("settled: ").map(|side| Keep::parse(Some(side))).transpose()?;
        let keeps_edits = run.base_of(table).is_some_and(|base| base.local_edits == LocalEdits::Keep);
        let stays = choice.map_or(keeps_edits && changed == Some(Changed::Here), |side| side == Keep::Here);
        let [old, new] = match booleans.contains(&(table, column.as_str())) {
            true => [old, new].map(yes_or_no),
            false => [named(old, old_label), named(new, new_label)],
        };
        rows.add(
            id,
            ValueNote { column, changed, can_be_settled: !settle.is_empty(), choice, stays },
            [old.as_deref(), new.as_deref()],
        );
        Ok(())
    })?;
    Ok(rows)
}

fn yes_or_no(value: Option<String>) -> Option<String> {
    value.map(|value| match value.as_str() {
        "t" => "yes".to_owned(),
        "f" => "no".to_owned(),
        _ => value,
    })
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
fn fair_share(
    StoredGraph { graph, blocked, .. }: &StoredGraph,
    units: &[i64],
    meant: impl Fn(&Node) -> bool,
) -> Vec<bool> {
    let mut members: BTreeMap<_, _> = units.iter().map(|&unit| (unit, Vec::new())).collect();
    let mut seen = HashMap::new();
    for (place, node) in graph.nodes.iter().enumerate() {
        if let Some(members) = members.get_mut(&node.unit).filter(|_| meant(node)) {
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
        store::add_units(&mut graph, run, &all)?;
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
