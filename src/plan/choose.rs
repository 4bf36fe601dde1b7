//! Follows the picked units to all that they require.

use std::collections::{HashMap, HashSet};

use crate::model::{Choice, Graph, Pick};
use crate::words::{OnBlocked, Pull};

/// `blocked` must already hold all that requires a blocked change.
pub fn choose(graph: &Graph, blocked: &[bool], pick: &Pick) -> Choice {
    let changes = graph.nodes.len();
    let excepted = graph.dependents(pick.except_changes.iter().filter_map(|&id| graph.place(id)));
    // Units join the graph as nodes, after the changes. A unit needs its changes.
    let mut units = HashMap::new();
    let unit_of: Vec<u32> = graph
        .nodes
        .iter()
        .map(|node| {
            let next = (changes + units.len()) as u32;
            *units.entry(node.unit).or_insert(next)
        })
        .collect();
    let size = changes + units.len();
    let needs = || {
        let members = (0..changes as u32).filter(|&change| excepted[change as usize].is_none());
        let whole_units = graph.requirements().filter(|_| pick.pull == Pull::Entities);
        let whole_units = whole_units.filter(|&(from, to)| unit_of[from as usize] != unit_of[to as usize]);
        members
            .map(|change| (unit_of[change as usize], change))
            .chain(whole_units.map(|(from, to)| (from, unit_of[to as usize])))
            .chain(graph.requirements())
    };
    let backwards = || needs().map(|(from, to)| (to, from));
    let withheld: HashSet<_> = pick.withheld.iter().collect();
    let withheld = (0..changes as u32).filter(|&change| withheld.contains(&graph.node(change).unit));
    let held_by = Graph::origins(Graph::reach(size, backwards(), withheld));
    let held_by = |unit: &i64| Some(graph.node(held_by[*units.get(unit)? as usize]?).unit);
    let picked = || {
        pick.units.iter().filter(|unit| held_by(unit).is_none()).filter_map(|unit| units.get(unit).copied())
    };
    let is_blocked = |node: u32| blocked.get(node as usize) == Some(&true);

    let wanted = Graph::reach(size, needs(), picked());
    let in_the_way =
        || (0..changes as u32).filter(|&change| is_blocked(change) && wanted[change as usize].is_some());
    let written = match pick.on_blocked {
        _ if in_the_way().next().is_none() => wanted.clone(),
        OnBlocked::Error | OnBlocked::Cascade => wanted.clone(),
        OnBlocked::Partial => Graph::reach(size, needs().filter(|&(_, to)| !is_blocked(to)), picked()),
        OnBlocked::Skip => {
            let spoiled = Graph::reach(size, backwards(), in_the_way());
            Graph::reach(size, needs(), picked().filter(|&unit| spoiled[unit as usize].is_none()))
        }
    };
    let pulled_by = |change: usize| {
        let reached = if written[change].is_some() { &written } else { &wanted };
        let mut from = reached[change]?;
        if from as usize >= changes {
            from = reached[from as usize]?;
        }
        ((from as usize) < changes).then_some(from)
    };
    Choice {
        written: (0..changes).map(|change| written[change].is_some() && !blocked[change]).collect(),
        blocked: (0..changes).map(|change| wanted[change].is_some() && blocked[change]).collect(),
        pulled_by: (0..changes).map(pulled_by).collect(),
        held_back: pick.units.iter().filter_map(|unit| Some((*unit, held_by(unit)?))).collect(),
    }
}
