//! The pages on which units are ticked: the list of a run's units, and one unit with its rows.

use engine::error::Result;
use engine::flow::screen::{PickSummary, ScreenQuestion, UnitList};
use engine::model::UnitFilter;
use engine::report::{
    ShownUnits, counted, filter_lists, line, listed_unit, row_counts, summary, unit, unit_name,
};
use engine::words::{Op, Status};
use itertools::Itertools;
use maud::{Markup, html};

use super::client::Client;
use super::medium::{Screen, Settling, pager};
use crate::screen::links::{self, Units};
use crate::screen::task::Answer;

/// `back` is the address of the page itself. `units` has its boxes.
fn ticking(
    run: i64,
    shown: &ShownUnits,
    ticks: &Units,
    back: &str,
    filter: &UnitFilter,
    units: Markup,
) -> Markup {
    html! {
        form #ticks method="post" action={ (links::run(run)) "/ticks?" (links::query(filter)) } {
            // Enter in a box presses the form's first button.
            button hidden name="then" value="review" {}
            input type="hidden" name="listed" value=(links::spell(&shown.ids));
            input type="hidden" name="back" value=(back);
            (units)
            footer {
                div #ticked role="status" data-count=(ticks.len()) { (how_many(ticks)) }
                p.buttons {
                    button.primary #review name="then" value="review" { "Review the ticked units" }
                    button name="then" value="none" { "Untick all" }
                    noscript { button { "Save the ticks" } }
                }
            }
        }
    }
}

fn how_many(ticks: &Units) -> Markup {
    html! { p { @if ticks.is_empty() { "Tick the units that you want to apply." } @else { (counted(ticks.len() as i64, "unit")) " ticked." } } }
}

pub fn page(client: &Client, run: i64, filter: UnitFilter, page: u32, ticks: &Units) -> Result<Answer> {
    let UnitList { totals, count, units } =
        client.ask(run, &ScreenQuestion::List { filter: filter.clone(), page })?;
    let screen = Screen { run, ticks: Some(ticks), settling: Settling::OnTheUnitsPage };
    let all = totals.iter().map(|total| total.units).sum::<i64>();
    let list = html! {
        p.buttons {
            span #filtered {
                @if count == all { (counted(all, "unit")) @if totals.iter().any(|total| total.status == Status::Kept) { ", with the kept ones" } "." } @else { (counted(count, "unit")) " of " (engine::report::number(all)) " found." }
                @if count == 0 && filter.search.is_some() { " The search looks at names and keys, and not at other values." }
            }
            @if count > 0 { button name="then" value="all" { "Tick all of them that are not blocked" } }
        }
        @for head in units.listed() { (listed_unit(head, &screen)) }
        (pager("units", count as usize, page, |page| links::list(run, &filter, page)))
    };
    let body = html! {
        (summary(&units.head, &totals, false))
        main {
            @if all > 0 {
                h2 { "Units" }
                form #filters role="search" action=(links::run(run)) autocomplete="off" {
                    input #search type="search" name="search" value=[&filter.search] maxlength="500" aria-label="Search" placeholder="Search names and keys ( / )";
                    a.skip href="#review" { "Skip to the review of the ticked units" }
                    (filter_lists(totals.iter().map(|total| total.entity.as_str()).dedup(), &filter))
                    button { "Search" }
                }
                (ticking(run, &units, ticks, &links::list(run, &filter, page), &filter, list))
            }
        }
    };
    Ok(Answer::Page { title: format!("Run {run}"), body: body.0 })
}

pub fn unit_page(client: &Client, run: i64, id: i64, ticks: &Units) -> Result<Answer> {
    let shown: ShownUnits = client.ask(run, &ScreenQuestion::Unit(id))?;
    let settling = if client.may("settle")? { Settling::Here } else { Settling::NotAllowed };
    let (screen, head, link) =
        (Screen { run, ticks: Some(ticks), settling }, &shown.graph.units[&id], links::unit(run, id));
    let title = line(&format!("{} {}", head.entity, head.name()), 100);
    let body = html! {
        main {
            p { a href=(links::run(run)) { "All units of run " (run) } }
            h1 { (title) }
            form #settle method="post" action=(link) {}
            (ticking(run, &shown, ticks, &link, &UnitFilter::default(), unit(&shown, head, &screen, true)))
        }
    };
    Ok(Answer::Page { title, body: body.0 })
}

pub fn along(client: &Client, run: i64, ticks: &Units) -> Result<Answer> {
    let question = ScreenQuestion::Pick { units: ticks.iter().copied().collect(), pages: None };
    let pick: Option<PickSummary> = (!ticks.is_empty()).then(|| client.ask(run, &question)).transpose()?;
    let fragment = html! {
        div #ticked {
            (how_many(ticks))
            @if let Some(pick) = pick.filter(|pick| pick.along > 0) {
                p.deletes[pick.along_counts[Op::Delete as usize] > 0] { "Rows of " (counted(pick.along as i64, "other unit")) " come along: " (row_counts(pick.along_counts)) }
                ul #along tabindex="0" aria-label="What the ticked units bring along" {
                    @for unit in pick.shown_along.iter().map(|id| &pick.units.graph.units[id]) {
                        li { (row_counts(unit.counts)) (unit_name(unit, Some(links::unit(run, unit.id)))) }
                    }
                    @if pick.along > pick.shown_along.len() { li { "The review names all the others." } }
                }
            }
        }
    };
    Ok(Answer::Fragment(fragment.0))
}
