//! Draws what one unit requires, as SVG: the unit on the left, and a column for each step away from it.

use itertools::Itertools;
use maud::{Markup, html};

use super::text::line;
use crate::model::{UnitGraph, UnitHead};
use crate::words::{Op, Status, Word};

/// The most required units in a drawing, and the most steps that they may be away.
pub const DRAWN_UNITS: usize = 10;
pub const DRAWN_DEPTH: usize = 3;

const WIDTH: usize = 190;
const HEIGHT: usize = 42;
const ACROSS: usize = WIDTH + 60;
const DOWN: usize = HEIGHT + 16;
/// Edges that lead back run through this margin, and between the rows.
const MARGIN: usize = 8;

struct Positioned<'a> {
    unit: &'a UnitHead,
    x: usize,
    y: usize,
}

fn lay_out<'a>(graph: &'a UnitGraph, unit: &'a UnitHead) -> Vec<Positioned<'a>> {
    let (mut positioned, mut column) = (Vec::<Positioned>::new(), vec![unit]);
    for depth in 0..=DRAWN_DEPTH {
        positioned.extend(column.iter().enumerate().map(|(row, &unit)| Positioned {
            unit,
            x: 1 + depth * ACROSS,
            y: 1 + row * DOWN,
        }));
        let needed = column.iter().flat_map(|unit| graph.needs_of(unit.id)).map(|need| need.needs).unique();
        let fresh = needed.filter(|&id| positioned.iter().all(|known| known.unit.id != id));
        column =
            fresh.filter_map(|id| graph.units.get(&id)).take(DRAWN_UNITS + 1 - positioned.len()).collect();
    }
    positioned
}

fn edge(from: &Positioned, to: &Positioned) -> String {
    let (x, y, end_y) = (from.x + WIDTH, from.y + HEIGHT / 2, to.y + HEIGHT / 2);
    if to.x > from.x {
        return format!("M{x} {y}C{0} {y} {0} {end_y} {1} {end_y}", x.midpoint(to.x), to.x);
    }
    let (y, lane) = (y + MARGIN, to.y + HEIGHT + MARGIN + 4);
    format!("M{x} {y}h{MARGIN}V{lane}H{}V{}", to.x + WIDTH / 2, to.y + HEIGHT)
}

/// The word and the colour of a unit's box. An instance that goes must not look harmless.
fn state(unit: &UnitHead) -> &'static str {
    match (unit.status, unit.op) {
        (Status::Ready | Status::Warning, Some(Op::Delete)) => "removed",
        (status, _) => status.word(),
    }
}

/// `link` says where a unit can be seen.
pub fn drawing(graph: &UnitGraph, unit: &UnitHead, link: impl Fn(i64) -> Option<String>) -> Markup {
    let positioned = lay_out(graph, unit);
    let targets = |from: &Positioned| {
        let find = |id| positioned.iter().find(|to| to.unit.id == id);
        graph.needs_of(from.unit.id).iter().filter_map(|need| find(need.needs)).collect_vec()
    };
    let width = positioned.iter().map(|node| node.x).max().unwrap_or(0) + WIDTH + 2 * MARGIN;
    let height = positioned.iter().map(|node| node.y).max().unwrap_or(0) + DOWN;
    html! {
        svg.needs width=(width) viewBox={ "0 0 " (width) " " (height) } role="group" aria-label={ "What unit " (unit.id) " requires" } {
            marker id={ "arrow-" (unit.id) } viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto" { polygon points="0,0 8,4 0,8" {} }
            @for from in &positioned {
                @for to in targets(from) { path d=(edge(from, to)) marker-end={ "url(#arrow-" (unit.id) ")" } {} }
            }
            @for &Positioned { unit: node, x, y } in &positioned {
                a.(state(node)) href=[link(node.id).filter(|_| node.id != unit.id)] {
                    title { (line(node.name(), 300)) }
                    rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx="5" {}
                    text.name x=(x + 8) y=(y + 17) { (line(node.name(), 23)) }
                    text x=(x + 8) y=(y + 34) { (line(&format!("{} {}, {}", node.id, state(node), node.entity), 27)) }
                }
            }
        }
        @if positioned.iter().any(|node| targets(node).len() < node.unit.requires) {
            p.left-out { "It requires more than is drawn. Tick it to see all that comes along." }
        }
    }
}
