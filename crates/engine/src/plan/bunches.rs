//! Puts the units into an order in which they can be written one after another.

use std::collections::HashMap;

use itertools::Itertools;

use super::order::{Arc, groups};
use crate::model::{Bunches, Graph, Timing};
use crate::words::Kind;

pub fn bunches(graph: &Graph) -> Bunches {
    let units: HashMap<_, _> = graph.nodes.iter().map(|node| node.unit).unique().zip(0..).collect();
    let unit = |node: u32| units[&graph.node(node).unit];
    let needs = graph.edges.iter().filter(|edge| matches!(edge.kind, Kind::Requires | Kind::Orders));
    let arcs = needs
        .filter_map(|edge| {
            Some(Arc { from: unit(edge.from), to: unit(edge.to?), timing: Timing::With, edge: 0 })
        })
        .filter(|arc| arc.from != arc.to)
        .collect_vec();
    let bunch_of_unit = groups(units.len(), &arcs);
    let of_node = (0..graph.nodes.len() as u32).map(|node| bunch_of_unit[unit(node) as usize]).collect_vec();
    let required_by = graph
        .requirements()
        .map(|(from, to)| (of_node[to as usize], of_node[from as usize]))
        .filter(|(needed, needing)| needed != needing)
        .unique()
        .into_group_map();
    Bunches { of_node, required_by }
}
