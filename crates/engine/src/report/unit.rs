//! One unit: as a line of a list, or with its rows.

use itertools::Itertools;
use maud::{Markup, html};

use super::content::ShownUnits;
use super::drawing::drawing;
use super::medium::Medium;
use super::reasons::sentences;
use super::text::{counted, operations, row_counts, text, who};
use crate::model::UnitHead;
use crate::words::{Op, Status, Word};

/// The unit's id, entity, label and key. With a `link`, the label leads there.
pub fn unit_name(unit: &UnitHead, link: Option<String>) -> Markup {
    let name = html! { bdi.name { (text(unit.name())) } };
    html! {
        span.id { "#" (unit.id) } " " span.entity { (text(&unit.entity)) } " "
        @if let Some(link) = link { a href=(link) { (name) } } @else { (name) }
        @if unit.name() != unit.key { " " span.key { (text(&unit.key)) } }
    }
}

fn heading(unit: &UnitHead, link: Option<String>) -> Markup {
    html! {
        (unit_name(unit, link)) " "
        @match unit.op.filter(|_| unit.status != Status::Kept && unit.counts != [0; 3]) {
            Some(Op::Insert) => span.op.insert { "new" },
            Some(Op::Delete) => span.op.delete { "removed" },
            _ => {}
        }
        span.counts {
            " " (row_counts(unit.counts))
            @if let Some(changed) = unit.changed { span.who { (who(changed)) } " " }
            span.status.(unit.status.word()) { (unit.status.word()) }
        }
        @for sentence in sentences(unit) { span.reason { (text(&sentence)) } }
    }
}

fn card(unit: &UnitHead, medium: &dyn Medium, content: Markup) -> Markup {
    html! {
        article id={ "unit-" (unit.id) } data-entity=(unit.entity) data-status=(unit.status.word()) data-changed=[unit.changed.map(Word::word)]
            data-ops=(operations(unit.counts).map(|(op, _)| op.word()).join(" "))
        {
            @if let Some(is_ticked) = medium.is_ticked(unit.id) {
                input type="checkbox" name="unit" value=(unit.id) checked[is_ticked] disabled[unit.status == Status::Kept && !is_ticked]
                    autocomplete="off" aria-label={ "Tick " (unit.entity) " " (unit.name()) };
            }
            (content)
        }
    }
}

/// The unit's heading, with a link to its rows.
pub fn listed_unit(unit: &UnitHead, medium: &dyn Medium) -> Markup {
    card(unit, medium, html! { div.heading { (heading(unit, medium.link(unit.id))) } })
}

/// The unit with its rows, which are folded away unless `is_open`.
pub fn unit(shown: &ShownUnits, unit: &UnitHead, medium: &dyn Medium, is_open: bool) -> Markup {
    let needs = shown.graph.needs_of(unit.id);
    let left_out = unit.counts.iter().sum::<i64>() - shown.rows.count_of(unit.id);
    let can_be_settled = unit.is_disputed
        || unit.is_unknown
        || unit.status == Status::Kept
        || shown.rows.has_a_choice(unit.id);
    let content = html! {
        details open[is_open] {
            summary.heading { (heading(unit, None)) }
            @if let Some(reason) = unit.reason.as_ref().filter(|_| unit.status != Status::Applied) {
                details.technical { summary { "Details for the administrator" } (text(reason)) }
            }
            @if can_be_settled && unit.status != Status::Applied { (medium.settle_unit(unit)) }
            @if !needs.is_empty() {
                p.needs-heading { b { "Needs rows of" } }
                (drawing(&shown.graph, unit, |id| medium.link(id)))
                ul.needed {
                    @for needed in needs.iter().filter_map(|need| shown.graph.units.get(&need.needs)) { li { (unit_name(needed, medium.link(needed.id))) } }
                    @if unit.requires > needs.len() { li { (counted((unit.requires - needs.len()) as i64, "more unit")) } }
                }
            }
            (shown.rows.of(unit.id, &shown.head, medium))
            @if left_out > 0 {
                p.left-out {
                    "Not shown, but applied with the rest: " (counted(left_out, "more change")) ". "
                    "Your administrator can list them with " code { @if shown.head.has_extension { "syncunit_diff('{" (unit.id) "}')" } @else { "syncunit diff " (unit.id) } } "."
                }
            }
        }
    };
    card(unit, medium, content)
}
