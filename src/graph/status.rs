//! Spreads what is blocked.

use crate::model::{Graph, Kind, Status, Verdict};

/// A verdict for each change of the graph.
pub fn verdicts(graph: &Graph) -> Vec<Verdict> {
    let starts = |kind| graph.edges.iter().filter(move |edge| edge.kind == kind).map(|edge| edge.from);
    let mut verdicts = vec![Verdict { status: Status::Ready, blocked_by: None }; graph.nodes.len()];
    for node in starts(Kind::Warns) {
        verdicts[node as usize].status = Status::Warning;
    }
    for (node, cause) in graph.dependents(starts(Kind::Blocks)).into_iter().enumerate() {
        if let Some(cause) = cause {
            verdicts[node] =
                Verdict { status: Status::Blocked, blocked_by: (cause as usize != node).then_some(cause) };
        }
    }
    verdicts
}
