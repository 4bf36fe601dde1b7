//! In: the graph and what the DBA picked. Out: which changes to write, and in which order.

mod along;
mod bunches;
mod choose;
mod order;
mod park;

pub use along::along;
pub use bunches::bunches;
pub use choose::{choose, with_pulled};

use crate::error::Result;
use crate::model::{Catalog, ChangeSet, Graph, Schedule};

/// The step of each `active` change, as far as the edges alone can tell: no value is parked.
pub fn steps(graph: &Graph, active: &[bool]) -> Vec<Option<u32>> {
    let mut steps = vec![None; graph.nodes.len()];
    order::order(graph, active, &[])
        .writes
        .iter()
        .for_each(|write| steps[write.node as usize] = Some(write.step));
    steps
}

/// Orders the `active` changes, and parks values where that untangles them.
pub fn schedule(catalog: &Catalog, changes: &ChangeSet, graph: &Graph, active: &[bool]) -> Result<Schedule> {
    let mut order = order::order(graph, active, &[]);
    let (parks, parked) = park::find(catalog, changes, graph, &order.worth_parking)?;
    if !parked.is_empty() {
        order = order::order(graph, active, &parked);
    }
    let has_triggers =
        changes.values().any(|it| !it.is_empty() && catalog.triggers.contains_key(&it.table().oid()));
    let (writes, second_choice) =
        match has_triggers.then(|| order::with_updates_last(graph, &order.writes)).flatten() {
            Some(late) => (late, order.writes),
            None => (order.writes, Vec::new()),
        };
    Ok(Schedule { writes, second_choice, parks, stuck: order.stuck })
}
