//! `syncunit_screen`: answers what the command's screen asks about a run. Questions and answers are JSON, so that they are the
//! same under both hosts.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::apply::approval;
use super::report::{open, require_units_of, rows_of, with_needs};
use crate::error::{Error, Result};
use crate::model::{Cause, GivenApproval, Node, Pick, RunHead, Total, UnitCounts, UnitFilter, UnitGraph};
use crate::report::{ShownRows, ShownUnits};
use crate::words::{OnBlocked, OnStale, Op};
use crate::{plan, session, store};

/// How many units one page of a list has.
pub const PAGE_UNITS: usize = 50;

/// Pages are counted from 0.
#[derive(Serialize, Deserialize)]
pub enum ScreenQuestion {
    /// A `UnitList`.
    List { filter: UnitFilter, page: u32 },
    /// The ids of all units that pass the filter, and are neither blocked, kept nor applied.
    Unblocked(UnitFilter),
    /// The `ShownUnits` of this one.
    Unit(i64),
    /// A `PickSummary`. With `pages`, of the picked units and of those that come along, it has those units with their rows.
    /// Without, it has the names of the first that come along.
    Pick { units: Vec<i64>, pages: Option<[u32; 2]> },
    /// The `NamedUnits` of these units, as far as they are the run's.
    Names(Vec<i64>),
    /// The `NamedUnits` of the units that this apply has written, with those that came along.
    Applied(i64),
    /// The `version` of a `PickSummary`, as it is now.
    Version,
}

#[derive(Serialize, Deserialize)]
pub struct UnitList {
    pub totals: Vec<Total>,
    /// How many units pass the filter.
    pub count: i64,
    /// One page of them, without rows.
    pub units: ShownUnits,
}

#[derive(Serialize, Deserialize)]
pub struct NamedUnits {
    pub count: usize,
    /// The first page of them.
    pub graph: UnitGraph,
}

/// What an apply of some units would do.
#[derive(Serialize, Deserialize)]
pub struct PickSummary {
    /// How many of the picked units have something left to apply.
    pub open: usize,
    /// The rows to write, with those that come along.
    pub counts: UnitCounts,
    /// How many other units have rows that come along, and how many rows those are.
    pub along: usize,
    pub along_counts: UnitCounts,
    /// The picked units that are blocked or depend on a blocked unit. Empty if the apply can go ahead.
    pub held_back: Vec<i64>,
    /// The units with an unknown difference that the picked ones require. They are never pulled, and must be picked too.
    pub unknown: Vec<i64>,
    /// The most approvals that any change needs, and how many units lack some for an apply by the caller.
    pub approvals_needed: u32,
    pub unapproved: usize,
    pub approvals: Vec<GivenApproval>,
    /// As long as this text stays the same, these units write nothing but what is shown.
    pub version: String,
    /// The `ids` are a page of the picked units. The graph and the rows also have the units of `shown_along`, each with only
    /// the changes that come along.
    pub units: ShownUnits,
    pub shown_along: Vec<i64>,
}

pub fn answer(run: i64, question: &str) -> Result<String> {
    let question = serde_json::from_str(question).map_err(|error| {
        Error::invalid(format!("the screen's question is not understood: {error}"))
            .hint("Use the command of the same version as the extension.")
    })?;
    let head = store::run_head(run)?;
    let json = match question {
        ScreenQuestion::List { filter, page } => serde_json::to_string(&list(head, &filter, page)?),
        ScreenQuestion::Unblocked(filter) => serde_json::to_string(&store::unblocked_units(run, &filter)?),
        ScreenQuestion::Unit(unit) => {
            require_units_of(run, &[unit])?;
            let (graph, rows) = (with_needs(run, &[unit])?, rows_of(&open(run)?, &[unit], |_| true)?);
            serde_json::to_string(&ShownUnits { head, ids: vec![unit], graph, rows })
        }
        ScreenQuestion::Pick { units, pages } => serde_json::to_string(&summary(head, units, pages)?),
        ScreenQuestion::Names(units) => serde_json::to_string(&named(run, &units)?),
        ScreenQuestion::Applied(apply) => {
            serde_json::to_string(&named(run, &store::applied_units(run, apply)?)?)
        }
        ScreenQuestion::Version => serde_json::to_string(&store::version_of_run(run)?),
    };
    Ok(json.expect("an answer has only plain fields"))
}

fn list(head: RunHead, filter: &UnitFilter, page: u32) -> Result<UnitList> {
    let found = store::find_units(head.id, filter, page as usize * PAGE_UNITS, PAGE_UNITS)?;
    let mut graph = UnitGraph::default();
    store::add_units(&mut graph, head.id, &found.ids)?;
    let units = ShownUnits { head, ids: found.ids, graph, rows: ShownRows::default() };
    Ok(UnitList { totals: found.totals, count: found.count, units })
}

fn named(run: i64, units: &[i64]) -> Result<NamedUnits> {
    let mut graph = UnitGraph::default();
    store::add_units(&mut graph, run, &page_of(units, 0))?;
    Ok(NamedUnits { count: units.len(), graph })
}

fn page_of(units: &[i64], page: u32) -> Vec<i64> {
    units.chunks(PAGE_UNITS).nth(page as usize).unwrap_or_default().to_vec()
}

fn counts<'a>(changes: impl IntoIterator<Item = &'a Node>) -> UnitCounts {
    let mut counts = [0; 3];
    changes.into_iter().for_each(|node| counts[node.op as usize] += 1);
    counts
}

fn summary(head: RunHead, units: Vec<i64>, pages: Option<[u32; 2]>) -> Result<PickSummary> {
    let (run, units) = (head.id, units.into_iter().sorted_unstable().dedup().collect_vec());
    require_units_of(run, &units)?;
    // It is read before the units. A choice that is made in between then fails the apply, and is not applied unseen.
    let version = store::version_of_run(run)?;
    let (opened, open) = (open(run)?, store::open_units(run, &units)?);
    let mut stored = opened.run.graph(Some(&units))?;
    stored.hold_unknown(&units);
    let (graph, applied) = (&stored.graph, store::are_applied(run, &stored.graph)?);
    let choose = |on_blocked| {
        plan::choose(graph, &stored.blocked, &Pick::new(open.clone(), on_blocked, OnStale::Error))
    };
    let choice = choose(OnBlocked::Error);
    let is_picked = |unit: i64| units.binary_search(&unit).is_ok();

    let (mut held_back, mut unknown) = (Vec::new(), Vec::new());
    if choice.blocked.contains(&true) {
        held_back = choose(OnBlocked::Skip).skipped.into_iter().map(|(unit, _)| unit).collect();
        let edges = graph
            .edges
            .iter()
            .filter(|edge| edge.cause == Cause::Unknown && choice.blocked[edge.from as usize]);
        unknown =
            edges.map(|edge| graph.node(edge.from).unit).filter(|&unit| !is_picked(unit)).unique().collect();
    }
    let is_wanted = |place: &usize| (choice.written[*place] || choice.blocked[*place]) && !applied[*place];
    let wanted = (0..graph.nodes.len()).filter(is_wanted).map(|place| &graph.nodes[place]).collect_vec();
    let pulled = BTreeMap::from_iter(
        wanted.iter().copied().filter(|node| !is_picked(node.unit)).into_group_map_by(|node| node.unit),
    );
    let along = pulled
        .keys()
        .copied()
        .sorted_by_key(|unit| pulled[unit].iter().all(|node| node.op != Op::Delete))
        .collect_vec();

    let [page, page_along] = pages.unwrap_or_default();
    let (ids, shown_along) =
        (if pages.is_some() { page_of(&open, page) } else { Vec::new() }, page_of(&along, page_along));
    let shown = [&ids[..], &shown_along].concat();
    let (mut named, mut rows, mut approvals) = (UnitGraph::default(), ShownRows::default(), Vec::new());
    store::add_units(&mut named, run, &shown)?;
    for (id, unit) in named.units.iter_mut().filter(|(id, _)| !is_picked(**id)) {
        unit.counts = counts(pulled[id].iter().copied());
    }
    if pages.is_some() && !shown.is_empty() {
        // A link to this page goes to someone for approval.
        store::mark_shown(run)?;
        let comes_along: HashSet<_> =
            shown_along.iter().flat_map(|unit| &pulled[unit]).map(|node| node.id).collect();
        rows = rows_of(&opened, &shown, |node| is_picked(node.unit) || comes_along.contains(&node.id))?;
        approvals = store::approvals_of(run, &[&open[..], &along].concat())?;
    }
    let settled = opened.run.choices(&open)?.graph.nodes;
    let decided = || wanted.iter().copied().chain(&settled);
    Ok(PickSummary {
        open: open.len(),
        counts: counts(wanted.iter().copied()),
        along: along.len(),
        along_counts: counts(pulled.values().flatten().copied()),
        held_back,
        unknown,
        approvals_needed: approval::needed(&opened.catalog, decided()),
        unapproved: approval::lacking(&opened, decided(), session::current_role())?.len(),
        approvals,
        version,
        units: ShownUnits { head, ids, graph: named, rows },
        shown_along,
    })
}
