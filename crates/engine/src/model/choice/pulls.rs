//! What picking a unit leads to. A compare, a plan, an apply and the page all follow the same edges.

use std::collections::HashMap;

use super::Pick;
use crate::model::Graph;
use crate::words::{OnBlocked, Op, Pull};

/// A graph with its units as further nodes. A change is known by its place, and the units come after the changes.
pub struct Pulls<'a> {
    pub graph: &'a Graph,
    /// The node of each change's unit.
    unit_of: Vec<u32>,
    /// The id of each unit, in the order of their nodes.
    ids: Vec<i64>,
    nodes: HashMap<i64, u32>,
    excepted: Vec<bool>,
    /// Whether each unit is only ever pulled whole, in the order of `ids`.
    is_indivisible: Vec<bool>,
}

impl<'a> Pulls<'a> {
    /// Adds the units to the graph. `blocked` must already include every change that requires a blocked one. The result
    /// does not depend on which units `pick` names.
    pub fn new(graph: &'a Graph, blocked: &[bool], pick: &Pick) -> Self {
        let (changes, mut nodes, mut ids) = (graph.nodes.len(), HashMap::new(), Vec::new());
        let mut node_of = |unit: i64| {
            *nodes.entry(unit).or_insert_with(|| {
                ids.push(unit);
                (changes + ids.len() - 1) as u32
            })
        };
        let unit_of: Vec<u32> = graph.nodes.iter().map(|node| node_of(node.unit)).collect();
        let excepted = graph.dependents(pick.except_changes.iter().filter_map(|&id| graph.place(id)));
        let excepted: Vec<bool> = excepted.iter().map(Option::is_some).collect();
        let mut is_indivisible = vec![false; ids.len()];
        for (place, node) in graph.nodes.iter().enumerate() {
            // If the caller leaves the main row's change out, the unit is split anyway, and only its required rows are
            // pulled.
            let is_left = excepted[place] || (blocked[place] && pick.on_blocked == OnBlocked::Partial);
            is_indivisible[unit_of[place] as usize - changes] |=
                node.op != Op::Update && !is_left && graph.main_tables.binary_search(&node.table).is_ok();
        }
        Self { graph, unit_of, ids, nodes, excepted, is_indivisible }
    }

    /// How many nodes there are.
    pub fn size(&self) -> usize {
        self.unit_of.len() + self.ids.len()
    }

    pub fn is_change(&self, node: u32) -> bool {
        (node as usize) < self.unit_of.len()
    }

    /// The node of the unit with this id.
    pub fn unit(&self, id: i64) -> Option<u32> {
        self.nodes.get(&id).copied()
    }

    /// The node of a change's unit. Given a unit's node, it returns that node.
    pub fn unit_of(&self, node: u32) -> u32 {
        self.unit_of.get(node as usize).copied().unwrap_or(node)
    }

    /// The id of a node's unit.
    pub fn unit_id(&self, node: u32) -> i64 {
        self.ids[self.unit_of(node) as usize - self.unit_of.len()]
    }

    /// Whether the unit with this node inserts or deletes its instance, and so is only ever pulled whole.
    pub fn is_indivisible(&self, unit: u32) -> bool {
        self.is_indivisible[unit as usize - self.unit_of.len()]
    }

    /// The changes that are not excepted.
    pub fn changes(&self) -> impl Iterator<Item = u32> {
        (0..self.unit_of.len() as u32).filter(|&change| !self.excepted[change as usize])
    }

    /// The requirements that lead from one unit to another.
    pub fn crossings(&self) -> impl Iterator<Item = (u32, u32)> {
        let crosses = |&(from, to): &(u32, u32)| self.unit_of(from) != self.unit_of(to);
        self.graph.requirements().filter(crosses).filter(|&(from, _)| !self.excepted[from as usize])
    }

    /// The edges along which a pick spreads: from a unit to its changes, and from a change to the changes that it
    /// requires and to the units that it takes whole.
    pub fn edges(&self, pull: Pull) -> impl Iterator<Item = (u32, u32)> {
        let is_whole = move |unit: u32| pull == Pull::Entities || self.is_indivisible(unit);
        let wholes = self.crossings().map(|(from, to)| (from, self.unit_of(to)));
        self.changes()
            .map(|change| (self.unit_of(change), change))
            .chain(wholes.filter(move |&(_, unit)| is_whole(unit)))
            .chain(self.graph.requirements())
    }

    /// What `Graph::reach` returns for these units and all units that require them. To leave a unit out whole, every
    /// unit that requires it must be left out too.
    pub fn requiring(&self, units: impl IntoIterator<Item = u32>) -> Vec<Option<u32>> {
        let mut units = units.into_iter().peekable();
        if units.peek().is_none() {
            return vec![None; self.size()];
        }
        let backwards = self.crossings().map(|(from, to)| (self.unit_of(to), self.unit_of(from)));
        Graph::reach(self.size(), backwards, units)
    }

    /// The units that have a blocked change, and all that require them.
    pub fn requiring_blocked(&self, blocked: &[bool]) -> Vec<Option<u32>> {
        let blocked = self.changes().filter(|&change| blocked[change as usize]);
        self.requiring(blocked.map(|change| self.unit_of(change)))
    }
}

/// Follows the same edges from many starts in turn. Each walk costs only as much as it reaches.
pub struct Walker {
    /// The edges as `(from, to)`, sorted.
    edges: Vec<(u32, u32)>,
    /// The last walk that reached each node.
    seen_in: Vec<u32>,
    walks: u32,
}

impl Walker {
    pub fn new(size: usize, edges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let mut edges: Vec<_> = edges.into_iter().collect();
        edges.sort_unstable();
        edges.dedup();
        Self { edges, seen_in: vec![0; size], walks: 0 }
    }

    /// The nodes that `start` leads to, each once and the nearest first.
    pub fn walk(&mut self, start: u32) -> impl Iterator<Item = u32> {
        self.walks += 1;
        let Self { edges, seen_in, walks } = self;
        seen_in[start as usize] = *walks;
        let first_edge = |edges: &[(u32, u32)], node: u32| edges.partition_point(|edge| edge.0 < node);
        let (mut queue, mut from, mut next) =
            (std::collections::VecDeque::new(), start, first_edge(edges, start));
        std::iter::from_fn(move || {
            loop {
                let Some(&(_, to)) = edges.get(next).filter(|edge| edge.0 == from) else {
                    from = queue.pop_front()?;
                    next = first_edge(edges, from);
                    continue;
                };
                next += 1;
                if std::mem::replace(&mut seen_in[to as usize], *walks) != *walks {
                    queue.push_back(to);
                    return Some(to);
                }
            }
        })
    }
}
