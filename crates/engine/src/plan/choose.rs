//! Follows the picked units to all that they require.

use crate::model::{Choice, Graph, Pick, Pulls};
use crate::words::{OnBlocked, Pull};

/// Which changes the pick would write if nothing were blocked: those of its units, and those that they pull.
pub fn with_pulled(graph: &Graph, pick: &Pick) -> Vec<bool> {
    choose(graph, &vec![false; graph.nodes.len()], pick).written
}

/// Works out which changes the pick comes to. `blocked` must already include every change that requires a blocked one.
pub fn choose(graph: &Graph, blocked: &[bool], pick: &Pick) -> Choice {
    let pulls = Pulls::new(graph, blocked, pick);
    let (changes, size) = (graph.nodes.len(), pulls.size());
    let withheld = Graph::origins(pulls.requiring(pick.withheld.iter().filter_map(|&unit| pulls.unit(unit))));
    let skipped = skipped(&pulls, blocked, pick);
    let all_picked = || pick.units.iter().filter_map(|&unit| pulls.unit(unit));
    let picked = || all_picked().filter(|&unit| withheld[unit as usize].is_none());
    let is_skipped = |unit: &u32| skipped[*unit as usize].is_some();

    let written =
        Graph::reach(size, followed(&pulls, blocked, pick), picked().filter(|unit| !is_skipped(unit)));
    // `wanted` also includes the blocked changes for which a picked unit is left out, in whole or in part.
    let wanted = match pick.on_blocked {
        OnBlocked::Skip if picked().any(|unit| is_skipped(&unit)) => {
            Graph::reach(size, pulls.edges(Pull::Entities), picked().filter(is_skipped))
        }
        OnBlocked::Partial if blocked.contains(&true) => Graph::reach(size, pulls.edges(pick.pull), picked()),
        _ => written.clone(),
    };
    let pulled_by = |change: usize| {
        let reached = if written[change].is_some() { &written } else { &wanted };
        let mut from = reached[change]?;
        if !pulls.is_change(from) {
            from = reached[from as usize]?;
        }
        pulls.is_change(from).then_some(from)
    };
    let with_cause = |causes: &[Option<u32>], unit: u32| {
        Some((pulls.unit_id(unit), pulls.unit_id(causes[unit as usize]?)))
    };
    Choice {
        written: (0..changes).map(|change| written[change].is_some() && !blocked[change]).collect(),
        blocked: (0..changes).map(|change| wanted[change].is_some() && blocked[change]).collect(),
        pulled_by: (0..changes).map(pulled_by).collect(),
        held_back: all_picked().filter_map(|unit| with_cause(&withheld, unit)).collect(),
        skipped: picked().filter_map(|unit| with_cause(&skipped, unit)).collect(),
    }
}

/// For each node of a unit that `on_blocked => 'skip'` leaves out: the cause, which is that unit if it is blocked, or
/// else a blocked unit that it requires.
pub(super) fn skipped(pulls: &Pulls, blocked: &[bool], pick: &Pick) -> Vec<Option<u32>> {
    match pick.on_blocked {
        OnBlocked::Skip => Graph::origins(pulls.requiring_blocked(blocked)),
        OnBlocked::Error | OnBlocked::Partial | OnBlocked::Cascade => vec![None; pulls.size()],
    }
}

/// The edges that lead from a unit which is not left out to the changes that are written with it.
pub(super) fn followed(pulls: &Pulls, blocked: &[bool], pick: &Pick) -> impl Iterator<Item = (u32, u32)> {
    let is_left =
        |node: u32| pick.on_blocked == OnBlocked::Partial && blocked.get(node as usize) == Some(&true);
    pulls.edges(pick.pull).filter(move |&(_, to)| !is_left(to))
}
