//! Puts the page together. It is complete without its script, which only filters and ticks.

use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::along::along;
use super::content::{Page, ShownUnits};
use super::filters::filter_lists;
use super::medium::Medium;
use super::summary::{counts, summary};
use super::text::{counted, line, number};
use super::unit::unit;
use super::values::ValueNote;
use crate::model::{ChangeHead, RunHead, UnitFilter, UnitHead};
use crate::words::{Keep, Status, Word};

pub const STYLE: &str = include_str!("page.css");

/// Up to this many changes, every unit starts open.
const FEW_CHANGES: i64 = 200;

impl Medium for Page {
    fn link(&self, unit: i64) -> Option<String> {
        self.units.ids.contains(&unit).then(|| format!("#unit-{unit}"))
    }

    fn is_ticked(&self, _: i64) -> Option<bool> {
        Some(false)
    }

    fn settle_unit(&self, unit: &UnitHead) -> Markup {
        let call = |keep: Keep| match self.units.head.has_extension {
            true => {
                html! { code { "SELECT * FROM syncunit_settle('{" (unit.id) "}', '" (keep.word()) "');" } }
            }
            false => html! { code { "syncunit settle " (unit.id) " --keep " (keep.word()) } },
        };
        html! {
            p.settle {
                "Tell your administrator whose values should stand." br;
                @if unit.status != Status::Kept { "To keep this side's: " (call(Keep::Here)) br; }
                "To take the source's: " (call(Keep::There))
            }
        }
    }

    fn settle_value(&self, _: &ChangeHead, _: &ValueNote, _: Keep) -> Markup {
        Markup::default()
    }
}

pub fn page(page: &Page) -> String {
    let shown @ ShownUnits { head, ids, rows, .. } = &page.units;
    let units = shown
        .listed()
        .sorted_by_key(|unit| (unit.status != Status::Blocked, unit.status != Status::Warning, unit.id));
    let entities = units.clone().map(|unit| unit.entity.as_str()).sorted().dedup();
    let (kept, others): (Vec<_>, Vec<_>) = units.partition(|unit| unit.status == Status::Kept);
    let all = page.totals.iter().map(|total| total.units).sum::<i64>();
    let (units_left_out, changes_left_out) =
        (all - ids.len() as i64, counts(head).iter().sum::<i64>() - rows.count());
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Run " (head.id) " of " (line(&head.database, 64)) " - syncunit" }
                style { (PreEscaped(STYLE)) }
            }
            body.mailed data-extension[head.has_extension] data-units=(number(all)) data-left-out=(units_left_out) data-run={ (head.database) " " (head.id) " " (head.started_at) } {
                (summary(head, &page.totals, true))
                main {
                    @if changes_left_out > 0 { (left_out(head, units_left_out, changes_left_out)) }
                    @if !ids.is_empty() { (filters(entities)) }
                    div.units { @for head in others { (unit(shown, head, page, rows.count() <= FEW_CHANGES)) } }
                    @if !kept.is_empty() {
                        details #kept {
                            summary { (counted(kept.len() as i64, "unit")) " that only this side has edited, which no apply touches" }
                            div.units { @for head in kept { (unit(shown, head, page, false)) } }
                        }
                    }
                }
                @if !ids.is_empty() {
                    (calls(page))
                    script type="module" { (PreEscaped(include_str!("page.js"))) }
                }
            }
        }
    };
    in_ascii(&markup.0)
}

fn left_out(head: &RunHead, units: i64, changes: i64) -> Markup {
    html! {
        section.notice #left-out {
            h2 { "This page leaves out " (counted(units, "unit")) " and " (counted(changes, "change")) }
            p {
                "The totals count everything, and a ticked unit is applied whole. Filters and ticks reach only what is listed. "
                "Your administrator can show all units with " code { "syncunit serve" }
                @if head.has_extension { ", or others with " code { "syncunit_report(" (head.id) ", units => ...)" } }
                "."
            }
        }
    }
}

/// Escapes all characters beyond ASCII, so that the file reads the same whatever the encodings of the database and the
/// client.
fn in_ascii(markup: &str) -> String {
    let mut ascii = String::with_capacity(markup.len());
    for c in markup.chars() {
        if c.is_ascii() { ascii.push(c) } else { ascii.push_str(&format!("&#{};", u32::from(c))) }
    }
    ascii
}

fn filters<'a>(entities: impl Iterator<Item = &'a str>) -> Markup {
    html! {
        h2 { "Units" }
        form #filters .scripted role="search" autocomplete="off" {
            input #search type="search" aria-label="Search" placeholder="Search names and values ( / )";
            button #skip .skip type="button" { "Skip to the calls for the ticked units" }
            (filter_lists(entities, &UnitFilter::default()))
            button #open type="button" { "Open all" }
            button #close type="button" { "Close all" }
            button #tick type="button" title="Ticks the units in view that are not blocked, kept or applied" { "Tick unblocked" }
        }
        p #filtered role="status" {}
    }
}

fn calls(page: &Page) -> Markup {
    html! {
        footer #calls .scripted tabindex="-1" {
            p {
                span #ticked role="status" {} " "
                label #blocked {
                    "Blocked rows: "
                    select #on-blocked autocomplete="off" {
                        option value="" { "stop the apply" }
                        option value="skip" { "leave their units out" }
                        option value="partial" { "leave only them out" }
                    }
                }
                " " button #untick type="button" { "Untick all" }
            }
            (along(page))
            @for call in ["plan", "apply"] {
                p.call { button type="button" id={ "copy-" (call) } { "Copy " (call) } code id=(call) tabindex="0" {} }
            }
        }
    }
}
