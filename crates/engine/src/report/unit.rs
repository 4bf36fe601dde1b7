//! One unit of the page.

use itertools::Itertools;
use maud::{Markup, html};

use super::Page;
use super::drawing::drawing;
use super::text::{counted, operations, text, who};
use crate::model::UnitHead;
use crate::words::{Changed, Keep, Op, Status, Word};

/// The markup of one unit. `entity` is the place of the unit's entity in the page's filter list.
pub fn unit(page: &Page, unit: &UnitHead, entity: usize, is_open: bool) -> Markup {
    let needs = page.graph.needs_of(unit.id);
    let is_listed = |id| page.shown.contains(&id);
    let left_out = unit.counts.iter().sum::<i64>() - page.rows.count_of(unit.id);
    let status = unit.status.word();
    html! {
        article id={ "unit-" (unit.id) } data-entity=(entity) data-status=(status)
            data-ops=(operations(unit.counts).map(|(op, _)| op.word()).join(" "))
        {
            input.scripted type="checkbox" disabled[unit.status == Status::Kept] value=(unit.id) autocomplete="off" aria-label={ "Tick unit " (unit.id) };
            details open[is_open] {
                summary {
                    span.id { "#" (unit.id) } " "
                    span.entity { (text(&unit.entity)) } " "
                    bdi.name { (text(unit.name())) } " "
                    @if unit.name() != unit.key { span.key { (text(&unit.key)) } " " }
                    @match unit.op.filter(|_| unit.status != Status::Kept) {
                        Some(Op::Insert) => span.op.insert { "new" },
                        Some(Op::Delete) => span.op.delete { "removed" },
                        _ => {}
                    }
                    span.counts {
                        @for (op, count) in operations(unit.counts) { " " span.op.(op.word()) { (count) } }
                        @if let Some(changed) = unit.changed.filter(|&it| it != Changed::There) { " " span.who { (who(changed)) } }
                        " " span.status.(status) { (status) }
                    }
                    @if let Some(reason) = unit.reason.as_ref().filter(|_| unit.status != Status::Applied) {
                        span.reason { b { (heading(unit.status)) } (text(reason)) }
                    }
                }
                @if unit.is_disputed || unit.is_unknown || unit.status == Status::Kept {
                    p.settle {
                        @if unit.status != Status::Kept { "To keep this side's values: " (settle(unit, Keep::Here)) br; }
                        "To take the source's: " (settle(unit, Keep::There))
                    }
                }
                @if !needs.is_empty() {
                    h3 { "Requires" }
                    (drawing(&page.graph, unit, is_listed))
                    ul.reasons {
                        @for need in needs {
                            li { a href=[is_listed(need.needs).then(|| format!("#unit-{}", need.needs))] { "Unit " (need.needs) } ": " (text(&need.reason)) }
                        }
                    }
                }
                (page.rows.of(unit.id, &page.head))
                @if left_out > 0 {
                    p.left-out { "Left out: " (counted(left_out, "more change")) ". " code { "syncunit_diff('{" (unit.id) "}')" } " has them all." }
                }
            }
        }
    }
}

fn heading(status: Status) -> &'static str {
    match status {
        Status::Blocked => "Blocked: ",
        Status::Kept => "Kept: ",
        Status::Ready => "",
        Status::Warning | Status::Partial | Status::Applied => "Warning: ",
    }
}

fn settle(unit: &UnitHead, keep: Keep) -> Markup {
    html! { code { "SELECT * FROM syncunit_settle('{" (unit.id) "}', '" (keep.word()) "');" } }
}
