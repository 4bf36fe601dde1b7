//! Puts the page together. It is complete without its script, which only filters and ticks.

use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::along::along;
use super::content::Page;
use super::summary::summary;
use super::text::{counted, line, number};
use super::unit::unit;
use crate::model::UnitHead;
use crate::words::{Op, Status, Word};

/// Up to this many changes, every unit starts open.
const FEW_CHANGES: i64 = 200;

pub fn page(page: &Page) -> String {
    let units = page.shown.iter().filter_map(|id| page.graph.units.get(id));
    let units =
        units.sorted_by_key(|unit| (unit.status != Status::Blocked, unit.status != Status::Warning, unit.id));
    let entities = units.clone().map(|unit| unit.entity.as_str()).sorted().dedup().collect_vec();
    let (kept, others): (Vec<_>, Vec<_>) = units.partition(|unit| unit.status == Status::Kept);
    let listed = |head: &UnitHead, is_open| {
        unit(page, head, entities.partition_point(|name| *name < head.entity.as_str()), is_open)
    };
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Run " (page.head.id) " of " (line(&page.head.database, 64)) " - syncunit" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body data-units=(number(page.totals.iter().map(|total| total.units).sum())) {
                (summary(page))
                @if !page.shown.is_empty() {
                    main {
                        (filters(&entities))
                        @for head in others { (listed(head, page.rows.count() <= FEW_CHANGES)) }
                        @if !kept.is_empty() {
                            details #kept {
                                summary { (counted(kept.len() as i64, "unit")) " that only this side has edited, which no apply touches" }
                                @for head in kept { (listed(head, false)) }
                            }
                        }
                    }
                    (calls(page))
                    svg width="0" height="0" aria-hidden="true" {
                        marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto" { path d="M0 0L8 4L0 8z" {} }
                    }
                    script type="module" { (PreEscaped(include_str!("page.js"))) }
                }
            }
        }
    };
    in_ascii(&markup.0)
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

fn filters(entities: &[&str]) -> Markup {
    html! {
        h2 { "Units" }
        form #filters .scripted role="search" autocomplete="off" {
            input #search type="search" aria-label="Search" placeholder="Search names and values ( / )";
            select #entity aria-label="Entity" {
                option value="" { "Any entity" }
                @for (place, entity) in entities.iter().enumerate() { option value=(place) { (line(entity, 40)) } }
            }
            select #status aria-label="Status" {
                option value="" { "Any status" }
                @for status in Status::ALL { option { (status.word()) } }
            }
            select #op aria-label="Operation" {
                option value="" { "Any operation" }
                @for op in Op::ALL { option value=(op.word()) { "with " (op.word()) "s" } }
            }
            button #open type="button" { "Open all" }
            button #close type="button" { "Close all" }
            button #tick type="button" title="Ticks the units in view that are not blocked, kept or applied" { "Tick unblocked" }
        }
        p #filtered role="status" {}
    }
}

fn calls(page: &Page) -> Markup {
    html! {
        footer #calls .scripted {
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
                p.call { button type="button" id={ "copy-" (call) } { "Copy " (call) } code id=(call) {} }
            }
        }
    }
}
