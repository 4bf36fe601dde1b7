use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::Node;

fn graph(tables: &[u32], edges: &[(usize, usize, i64)]) -> Graph {
    let node = |(id, &table)| Node { id, unit: id, table, op: Op::Update };
    let mut graph = Graph { nodes: (0..).zip(tables).map(node).collect(), ..Graph::default() };
    for &(from, to, timing) in edges {
        let cause = if timing == Timing::Before as i64 { Cause::Unique(0) } else { Cause::Other };
        graph.add_edge(from as i64, Some(to as i64), Kind::Requires, timing, cause.code());
    }
    graph
}

fn order_all(graph: &Graph, parked: &[Parked]) -> Order {
    order(graph, &vec![true; graph.nodes.len()], parked)
}

#[test]
fn a_chain_of_a_million_is_one_step_with_parents_first() {
    let size = 1_000_000;
    let edges: Vec<_> = (1..size).map(|node| (node - 1, node, 0)).collect();
    let writes = order_all(&graph(&vec![0; size], &edges), &[]).writes;
    assert!(writes.iter().all(|write| write.step == 1));
    assert!(writes.iter().map(|write| write.node).eq((0..size as u32).rev()));
}

#[test]
fn a_swap_is_stuck_until_one_value_is_parked() {
    let graph = graph(&[0, 0], &[(0, 1, 1), (1, 0, 1)]);
    let plain = order_all(&graph, &[]);
    assert_eq!((plain.stuck, plain.worth_parking), (vec![0, 1], vec![(0, 0), (0, 1)]));
    let parked = order_all(&graph, &[Parked { node: 0, unique: 0, park: 0 }]);
    let writes: Vec<_> = parked.writes.iter().map(|write| (write.step, write.node, write.park)).collect();
    assert_eq!((parked.stuck, writes), (vec![], vec![(1, 0, Some(0)), (2, 1, None), (3, 0, None)]));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

    #[test]
    fn meets_every_edge_or_says_that_it_cannot(tables in vec(0..3_u32, 8), edges in vec((0..8_usize, 0..8_usize, 0..3_i64), 0..10)) {
        // The oracle: which nodes reach which, over all edges and over the row-by-row ones alone.
        let closure = |keep: &dyn Fn(i64) -> bool| {
            let mut reach = [[false; 8]; 8];
            (0..8).for_each(|node| reach[node][node] = true);
            for _ in 0..8 {
                for &(from, to, _) in edges.iter().filter(|edge| keep(edge.2)) {
                    reach[from] = std::array::from_fn(|node| reach[from][node] || reach[to][node]);
                }
            }
            reach
        };
        let (any, before) = (closure(&|_| true), closure(&|timing| timing == 1));
        let impossible = edges.iter().any(|&(from, to, timing)| (timing == 2 && any[to][from]) || (timing == 1 && before[to][from]));

        let order = order_all(&graph(&tables, &edges), &[]);
        prop_assert_eq!(!order.stuck.is_empty(), impossible);
        prop_assert_eq!(order.writes.len(), 8);
        let write = |node: usize| order.writes.iter().find(|write| write.node as usize == node).unwrap();
        for &(from, to, timing) in edges.iter().filter(|_| !impossible) {
            let (from, to) = (write(from), write(to));
            let met = [to.step <= from.step, (to.step, to.clause) < (from.step, from.clause), to.step < from.step];
            prop_assert!(met[timing as usize]);
        }
    }
}
