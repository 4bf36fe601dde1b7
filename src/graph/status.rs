//! Spreads what is blocked.

use crate::model::{Graph, Kind, Status, Verdict};

/// A verdict for each change of the graph.
pub fn verdicts(graph: &Graph) -> Vec<Verdict> {
    let mut verdicts = vec![Verdict { status: Status::Ready, blocked_by: None }; graph.nodes.len()];
    for edge in graph.edges.iter().filter(|edge| edge.kind == Kind::Warns) {
        verdicts[edge.from as usize].status = Status::Warning;
    }
    for (node, cause) in graph.dependents(graph.blocks()).into_iter().enumerate() {
        if let Some(cause) = cause {
            verdicts[node] =
                Verdict { status: Status::Blocked, blocked_by: (cause as usize != node).then_some(cause) };
        }
    }
    verdicts
}
