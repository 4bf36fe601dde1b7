//! Units and their needs in the languages of Graphviz and Mermaid.

use itertools::Itertools;

use super::text::{line, operations};
use crate::model::{UnitGraph, UnitHead};
use crate::words::{Status, Word};

fn colour(status: Status) -> &'static str {
    match status {
        Status::Ready => "#e3f4e6",
        Status::Warning => "#fff1c2",
        Status::Blocked => "#ffdfdc",
        Status::Kept | Status::Partial | Status::Applied => "#e6eaee",
    }
}

fn lines(unit: &UnitHead) -> Vec<String> {
    let counts = operations(unit.counts).map(|(_, count)| count).join(", ");
    let reason = unit.reason.iter().filter(|_| matches!(unit.status, Status::Blocked | Status::Warning));
    let head = [
        format!("{}: {} {}", unit.id, unit.entity, unit.name()),
        format!("{counts}; {}", unit.status.word()),
    ];
    head.iter().chain(reason).map(|text| line(text, 120)).collect()
}

pub fn dot(graph: &UnitGraph) -> String {
    // Graphviz reads both backslash escapes and HTML entities in a label.
    let escape = |text: &String| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    let nodes = graph.units.values().map(|unit| {
        let label = lines(unit).iter().map(escape).join("\\n");
        format!("    u{} [label=\"{label}\", fillcolor=\"{}\"];\n", unit.id, colour(unit.status))
    });
    let edges = graph.needs.values().flatten().map(|need| {
        format!(
            "    u{} -> u{} [label=\"{}\"];\n",
            need.unit,
            need.needs,
            escape(&line(&need.constraints, 120))
        )
    });
    format!(
        "digraph syncunit {{\n    rankdir=LR;\n    node [shape=box, style=\"rounded,filled\"];\n{}}}",
        nodes.chain(edges).collect::<String>()
    )
}

pub fn mermaid(graph: &UnitGraph) -> String {
    // A label is read as HTML and Markdown, so every sign but the plainest goes by its number.
    let escape = |text: &String| -> String {
        let is_plain = |c: char| c.is_alphanumeric() || matches!(c, ' ' | ',' | '(' | ')');
        text.chars()
            .map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
            .collect()
    };
    let nodes = graph.units.values().map(|unit| {
        format!(
            "    u{}[\"{}\"]:::{}",
            unit.id,
            lines(unit).iter().map(escape).join("<br>"),
            unit.status.word()
        )
    });
    let edges =
        graph.needs.values().flatten().map(|need| match escape(&line(&need.constraints, 120)).trim() {
            "" => format!("    u{} --> u{}", need.unit, need.needs),
            label => format!("    u{} -->|\"{label}\"| u{}", need.unit, need.needs),
        });
    let statuses = graph.units.values().map(|unit| unit.status).sorted().dedup();
    let classes =
        statuses.map(|status| format!("    classDef {} fill:{},color:#000", status.word(), colour(status)));
    ["flowchart LR".to_owned()].into_iter().chain(nodes).chain(edges).chain(classes).join("\n")
}
