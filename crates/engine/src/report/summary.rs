//! The top of the page: what the whole run comes to, and what it or the page leaves out.

use itertools::Itertools;
use maud::{Markup, html};

use super::text::{counted, line, number, row_counts, text};
use crate::model::{RunHead, TableHead, Total, UnitCounts};
use crate::words::{Op, Status, Word};

pub(super) fn counts(head: &RunHead) -> UnitCounts {
    std::array::from_fn(|op| head.tables.iter().map(|table| table.counts[op]).sum())
}

fn units<'a>(totals: impl IntoIterator<Item = &'a Total>, wanted: impl Fn(Status) -> bool) -> i64 {
    totals.into_iter().filter(|total| wanted(total.status)).map(|total| total.units).sum()
}

/// What a status means for whoever is to approve.
fn meaning(status: Status) -> &'static str {
    match status {
        Status::Ready => "Nothing speaks against it. It is safe to approve if its values are right.",
        Status::Warning => {
            "It can be applied, but read its warning first. That says when it is safe to approve."
        }
        Status::Blocked => "It cannot be applied as it is. Its note says what is in the way.",
        Status::Kept => "Only this side has edited it, and no apply touches it.",
        Status::Partial => "Some of its rows are written, and the others still can be.",
        Status::Applied => "It is written already.",
    }
}

/// The tables of totals and what was not compared are folded away unless `is_open`.
pub fn summary(head: &RunHead, totals: &[Total], is_open: bool) -> Markup {
    let kept = head.tables.iter().map(|table| table.units_kept).sum::<i64>();
    let (all, changes) = (units(totals, |status| status != Status::Kept), counts(head).iter().sum::<i64>());
    let caveats = caveats(head);
    let is_done = all > 0 && units(totals, |status| status == Status::Applied) == all;
    html! {
        header {
            h1 {
                "Run " (head.id) ": "
                @if changes > 0 { (counted(changes, "change")) " in " (counted(all, "unit")) @if is_done { ", all applied" } }
                @else if kept + all > 0 { "nothing to write, and " (counted(kept + all, "unit")) " edited here" }
                @else if caveats.is_empty() { "no differences" }
                @else { "no differences in what was compared" }
            }
            p.about {
                @if is_done { "What was changed in " } @else { "What would change in " } b { (text(&head.database)) } " to match " b { (text(&head.sources.join(", "))) } ", for " (text(&line(&head.entities.join(", "), 200))) "."
                br;
                "Compared by " (text(&head.run_by)) " at " (head.started_at) ". "
                "Statuses as of " (head.now) ". A unit is one thing with all its rows, such as a form with its questions."
            }
            p.tally { (row_counts(counts(head))) }
            dl.statuses {
                @for &status in Status::ALL {
                    @let count = units(totals, |other| other == status);
                    @if count > 0 { div { dt { span.status.(status.word()) { (status.word()) ": " (counted(count, "unit")) } } dd { (meaning(status)) } } }
                }
            }
            @if !caveats.is_empty() {
                details.notice #caveats open[is_open] { summary { b { "Not compared in full" } } ul { @for caveat in &caveats { li { (text(caveat)) } } } }
            }
            details open[is_open] {
                summary { "Totals" }
                div.totals { @if !totals.is_empty() { (by_entity(totals)) } (by_table(head)) }
            }
        }
    }
}

fn caveats(head: &RunHead) -> Vec<String> {
    let of_table = |table: &TableHead| {
        let some = (!table.whole && head.entities.contains(&table.entity))
            .then(|| format!("only some instances of entity \"{}\" were compared", table.entity));
        let filter = table
            .filter
            .as_ref()
            .map(|filter| format!("table {} was compared only where {}", table.name, line(filter, 300)));
        let spared = (table.spared > 0).then(|| {
            format!("table {} keeps {} that the source lacks", table.name, counted(table.spared, "row"))
        });
        [some, filter, spared].into_iter().flatten().chain(table.notes.clone())
    };
    // One column is often ignored in every table.
    let ignored = head
        .tables
        .iter()
        .flat_map(|table| table.ignored.iter().map(|column| (column, &table.name)))
        .into_group_map();
    let ignored = ignored.into_iter().sorted().map(|(column, tables)| {
        format!("column \"{column}\" was not compared in {}", line(&tables.into_iter().join(", "), 300))
    });
    head.tables.iter().flat_map(of_table).unique().chain(ignored).collect()
}

fn cell(count: i64, kind: &str) -> Markup {
    html! { td.(if count == 0 { "none" } else { kind }) { (number(count)) } }
}

fn by_entity(totals: &[Total]) -> Markup {
    let is_shown =
        |status: &&Status| **status <= Status::Blocked || totals.iter().any(|total| total.status == **status);
    let statuses = Status::ALL.iter().filter(is_shown).collect_vec();
    html! {
        table #by-entity {
            caption { "Units by entity" }
            thead { tr { th { "Entity" } @for status in &statuses { th { (status.word()) } } } }
            tbody {
                @for entity in totals.chunk_by(|a, b| a.entity == b.entity) {
                    tr {
                        th scope="row" { (text(&entity[0].entity)) }
                        @for &&status in &statuses { (cell(units(entity, |other| other == status), status.word())) }
                    }
                }
            }
        }
    }
}

fn by_table(head: &RunHead) -> Markup {
    let (changed, same): (Vec<_>, Vec<_>) = head.tables.iter().partition(|table| table.counts != [0; 3]);
    // Only the run's own entities are listed as equal. Other tables were only searched for rows that a change might
    // need.
    let same =
        same.iter().filter(|table| head.entities.contains(&table.entity)).map(|table| &table.name).join(", ");
    html! {
        table #by-table {
            caption { "Rows by table" }
            thead { tr { th { "Table" } @for name in ["new", "changed", "deleted"] { th { (name) } } } }
            tbody {
                @for table in changed {
                    tr { th scope="row" { (text(&table.name)) } @for (op, count) in Op::ALL.iter().zip(table.counts) { (cell(count, op.word())) } }
                }
                @if !same.is_empty() { tr { td.same colspan="4" { "No changes in " (text(&line(&same, 400))) } } }
            }
        }
    }
}
