//! Puts changes into statements so that every constraint holds after each of them.
//!
//! Changes that need each other form a group, which one statement writes. Groups of one table and
//! operation share a statement wherever their edges allow, so a long chain is one step.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use petgraph::graph::DiGraph;
use petgraph::visit::{Dfs, DfsPostOrder, Reversed, VisitMap};

use crate::model::{Cause, Graph, Timing, Write};
use crate::words::{Kind, Op};

/// The most `WITH` clauses that must run one after another in a statement.
const MAX_DEPTH: u32 = 64;
/// A longer chain of rows that take each other's unique value is cut by parking, if that is possible.
const MAX_CHAIN: u32 = 16;

/// A change that first gives up its value of a unique constraint, in a statement of its own.
pub struct Parked {
    pub node: u32,
    pub unique: u32,
    pub park: u32,
}

pub struct Order {
    pub writes: Vec<Write>,
    pub stuck: Vec<usize>,
    /// The unique constraints and updates where parking might help, since other changes wait for the update's old
    /// value. The list is sorted.
    pub worth_parking: Vec<(u32, u32)>,
}

#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub from: u32,
    pub to: u32,
    pub timing: Timing,
    pub edge: u32,
}

/// What one statement can hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WriteShape {
    Park(u32),
    Plain(u32, Op),
    Clauses,
}

pub fn order(graph: &Graph, active: &[bool], parked: &[Parked]) -> Order {
    let changes = graph.nodes.len();
    let size = changes + parked.len();
    let arcs = arcs(graph, active, parked);
    let group = groups(size, &arcs);
    let group_of = |node: u32| group[node as usize] as usize;
    let inside = |arc: &&Arc| group_of(arc.from) == group_of(arc.to);

    // Inside a statement, a change that must be written before another goes into an earlier `WITH` clause.
    let inner: Vec<_> =
        arcs.iter().filter(inside).filter(|arc| arc.timing == Timing::Before).copied().collect();
    let ring = groups(size, &inner);
    let depths = levels(&ring, &inner, |_| 1);
    let depth = |node: u32| depths[ring[node as usize] as usize];
    let is_stuck = |arc: &&Arc| match arc.timing {
        Timing::With => false,
        Timing::Before => ring[arc.from as usize] == ring[arc.to as usize] || depth(arc.from) > MAX_DEPTH,
        Timing::EarlierStatement => true,
    };
    let stuck: Vec<_> = arcs.iter().filter(inside).filter(is_stuck).collect();

    let park = |node: u32| (node as usize).checked_sub(changes).map(|i| &parked[i]);
    let own_shape = |node: u32| match park(node) {
        Some(parked) => WriteShape::Park(parked.park),
        None => WriteShape::Plain(graph.node(node).table, graph.node(node).op),
    };
    let mut shapes = vec![WriteShape::Clauses; size];
    (0..size as u32).for_each(|node| shapes[group_of(node)] = own_shape(node));
    for arc in arcs.iter().filter(inside) {
        if arc.timing != Timing::With || own_shape(arc.from) != own_shape(arc.to) {
            shapes[group_of(arc.from)] = WriteShape::Clauses;
        }
    }
    let shape = |node: u32| shapes[group_of(node)];
    let level = levels(&group, &arcs, |arc| {
        u32::from(arc.timing != Timing::With || shape(arc.from) != shape(arc.to))
    });

    let mut nodes: Vec<_> =
        (0..size as u32).filter(|&node| active.get(node as usize) != Some(&false)).collect();
    let statement = |node: u32| (level[group_of(node)], shape(node));
    let clause = |node: u32| (depth(node), own_shape(node));
    // Where no change needs another of its statement, the rows are written as they lie, which spares a sort of them.
    let tied = arcs.iter().filter(|arc| statement(arc.from) == statement(arc.to));
    let tied: BTreeSet<_> = tied.map(|arc| statement(arc.from)).collect();
    let turn = |node: u32| if tied.contains(&statement(node)) { group_of(node) } else { 0 };
    nodes.sort_by(|&a, &b| {
        (statement(a), clause(a)).cmp(&(statement(b), clause(b))).then_with(|| turn(a).cmp(&turn(b)))
    });
    let mut writes = Vec::with_capacity(nodes.len());
    for (step, nodes) in (1..).zip(nodes.chunk_by(|&a, &b| statement(a) == statement(b))) {
        for (clause, nodes) in (0..).zip(nodes.chunk_by(|&a, &b| clause(a) == clause(b))) {
            writes.extend(nodes.iter().map(|&node| Write {
                node: park(node).map_or(node, |parked| parked.node),
                step,
                clause,
                group: group[node as usize],
                park: park(node).map(|parked| parked.park),
            }));
        }
    }

    let chain = levels(&group, &arcs, |arc| u32::from(arc.timing == Timing::Before));
    let long = arcs.iter().filter(|arc| chain[group_of(arc.to)] >= MAX_CHAIN);
    let waits = stuck.iter().copied().chain(long).filter(|arc| arc.timing == Timing::Before);
    let mut worth_parking: Vec<_> = waits
        .filter_map(|arc| match graph.edges[arc.edge as usize].cause {
            Cause::Unique(unique) if graph.node(arc.to).op == Op::Update => Some((unique, arc.to)),
            _ => None,
        })
        .collect();
    worth_parking.sort_unstable();
    worth_parking.dedup();
    Order { writes, stuck: stuck.iter().map(|arc| arc.edge as usize).collect(), worth_parking }
}

/// The writes with the updates that nothing waits for moved to the end, child tables first. A trigger on a child row
/// often keeps a count in its parent, which must not be given its final value before that trigger has run. Returns
/// `None` if the order stays the same.
pub fn with_updates_last(graph: &Graph, writes: &[Write]) -> Option<Vec<Write>> {
    let mut is_needed = vec![false; graph.nodes.len()];
    let edges = graph.edges.iter().filter(|edge| matches!(edge.kind, Kind::Requires | Kind::Orders));
    edges.filter_map(|edge| edge.to).for_each(|to| is_needed[to as usize] = true);
    let (mut late, mut all): (Vec<Write>, Vec<_>) = writes.iter().partition(|write| {
        graph.node(write.node).op == Op::Update && write.park.is_none() && !is_needed[write.node as usize]
    });
    let table = |write: &Write| graph.node(write.node).table;
    late.sort_by_key(|write| Reverse(table(write)));
    let last = all.last().map_or(0, |write| write.step);
    for (step, late) in (last + 1..).zip(late.chunk_by(|a, b| table(a) == table(b))) {
        all.extend(late.iter().map(|write| Write { step, clause: 0, ..*write }));
    }
    all.iter().zip(writes).any(|(a, b)| a.node != b.node).then_some(all)
}

/// The edges between active changes. Parks are nodes after the changes, and need nothing.
fn arcs(graph: &Graph, active: &[bool], parked: &[Parked]) -> Vec<Arc> {
    let first = graph.nodes.len() as u32;
    let parks: std::collections::HashMap<_, _> =
        parked.iter().map(|p| (p.node, Cause::Unique(p.unique))).zip(first..).collect();
    let timing = Timing::EarlierStatement;
    let mut arcs: Vec<_> =
        parked.iter().zip(first..).map(|(p, to)| Arc { from: p.node, to, timing, edge: 0 }).collect();
    for (place, edge) in (0..).zip(&graph.edges) {
        let orders = matches!(edge.kind, Kind::Requires | Kind::Orders) && active[edge.from as usize];
        let Some(to) = edge.to.filter(|&to| orders && active[to as usize]) else { continue };
        arcs.push(match parks.get(&(to, edge.cause)) {
            Some(&to) => Arc { from: edge.from, to, timing, edge: place },
            None => Arc { from: edge.from, to, timing: edge.timing, edge: place },
        });
    }
    arcs
}

/// Numbers the strongly connected components, each after those that it needs. This is Kosaraju's algorithm, which needs
/// no recursion and no list for each component.
pub(super) fn groups(size: usize, arcs: &[Arc]) -> Vec<u32> {
    if arcs.is_empty() {
        return (0..size as u32).collect();
    }
    let mut network = DiGraph::<(), ()>::with_capacity(size, arcs.len());
    for _ in 0..size {
        network.add_node(());
    }
    network.extend_with_edges(arcs.iter().map(|arc| (arc.from, arc.to)));
    let mut finished = Vec::with_capacity(size);
    let mut backwards = DfsPostOrder::empty(&network);
    for root in network.node_indices().rev() {
        if !backwards.discovered.is_visited(&root) {
            backwards.move_to(root);
            finished.extend(std::iter::from_fn(|| backwards.next(Reversed(&network))));
        }
    }
    let mut group = vec![0; size];
    let (mut forwards, mut count) = (Dfs::empty(&network), 0);
    for root in finished.into_iter().rev() {
        if !forwards.discovered.is_visited(&root) {
            forwards.move_to(root);
            std::iter::from_fn(|| forwards.next(&network)).for_each(|node| group[node.index()] = count);
            count += 1;
        }
    }
    group
}

/// For each group, the cost of the costliest path that starts there.
fn levels(group: &[u32], arcs: &[Arc], cost: impl Fn(&Arc) -> u32) -> Vec<u32> {
    let ends = |arc: &Arc| (group[arc.from as usize], group[arc.to as usize], cost(arc));
    let mut between: Vec<_> = arcs.iter().map(ends).filter(|(from, to, _)| from != to).collect();
    between.sort_unstable();
    let mut level = vec![0; group.len()];
    for (from, to, cost) in between {
        level[from as usize] = level[from as usize].max(level[to as usize] + cost);
    }
    level
}

#[cfg(test)]
#[path = "order_tests.rs"]
mod tests;
