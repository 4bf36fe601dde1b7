//! The changed rows of a page: updates as old beside new, inserts and deletes as a grid.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::medium::Medium;
use super::text::{row_noun, text, who};
use super::values::{ShownValue, ValueNote, shown_values};
use crate::model::{ChangeHead, RunHead};
use crate::words::{Changed, Keep, Op, Status, Word};

/// The bytes of markup that a page spends on rows. If the rows need more, they are thinned out evenly. The first row of
/// each unit, and rows with a remark, may take the total to twice this.
const MAX_BYTES: usize = 2 << 20;
/// Rows that need more characters than this would not fit a sheet of paper, so their columns go one below the other.
const MAX_ACROSS: usize = 110;
/// The characters that the padding of a column takes.
const PADDING: usize = 3;
/// What a cell costs the browser, counted as bytes.
const CELL_BYTES: usize = 80;

const SIDES: [(Keep, &str); 2] = [(Keep::Here, "Old (here)"), (Keep::There, "New (source)")];

#[derive(Default, Serialize, Deserialize)]
pub struct ShownRows {
    by_unit: BTreeMap<i64, Vec<ShownRow>>,
    #[serde(skip)]
    budget: ByteBudget,
}

#[derive(Default)]
struct ByteBudget {
    /// The change whose values are being added, and its unit.
    open: Option<(i64, i64)>,
    spent: usize,
    /// What each row adds to the `allowance`.
    share: usize,
    allowance: usize,
}

#[derive(Serialize, Deserialize)]
struct ShownRow {
    head: ChangeHead,
    columns: Vec<(ValueNote, Vec<ShownValue>)>,
}

impl ShownRows {
    pub fn expecting(rows: usize) -> Self {
        Self {
            budget: ByteBudget { share: MAX_BYTES / rows.max(1), ..ByteBudget::default() },
            ..Self::default()
        }
    }

    pub fn start(&mut self, head: ChangeHead) {
        let (rows, budget) = (self.by_unit.entry(head.unit).or_default(), &mut self.budget);
        // A unit's allowance is not reduced by what earlier units have overspent.
        budget.allowance =
            budget.allowance.max(if rows.is_empty() { budget.spent } else { 0 }) + budget.share;
        let is_telling = rows.is_empty() || matches!(head.status, Status::Blocked | Status::Warning);
        if budget.spent < 2 * MAX_BYTES && (is_telling || budget.spent < budget.allowance) {
            budget.open = Some((head.id, head.unit));
            rows.push(ShownRow { head, columns: Vec::new() });
        }
    }

    /// Adds a column's old and new value to the open row.
    pub fn add(&mut self, change: i64, note: ValueNote, values: [Option<&str>; 2]) {
        let open = self.budget.open.filter(|open| open.0 == change);
        let Some(row) = open.and_then(|(_, unit)| self.by_unit.get_mut(&unit)?.last_mut()) else { return };
        let values = shown_values(row.head.op, &note, values);
        self.budget.spent += values.iter().map(|value| value.markup().0.len() + CELL_BYTES).sum::<usize>();
        row.columns.push((note, values));
    }

    fn of_unit(&self, unit: i64) -> &[ShownRow] {
        self.by_unit.get(&unit).map_or(&[], Vec::as_slice)
    }

    /// How many of the rows are written.
    pub(super) fn count(&self) -> i64 {
        self.by_unit.keys().map(|&unit| self.count_of(unit)).sum()
    }

    pub(super) fn count_of(&self, unit: i64) -> i64 {
        self.of_unit(unit).iter().filter(|row| row.head.status != Status::Kept).count() as i64
    }

    pub(super) fn has_a_choice(&self, unit: i64) -> bool {
        self.of_unit(unit).iter().flat_map(|row| &row.columns).any(|(note, _)| note.choice.is_some())
    }

    /// A table for each table and operation, in the order of the run's tables.
    pub(super) fn of(&self, unit: i64, run: &RunHead, medium: &dyn Medium) -> Markup {
        let place = |row: &ShownRow| run.tables.iter().position(|table| table.oid == row.head.table);
        let lots = self.of_unit(unit).iter().into_group_map_by(|row| (row.stays(), place(row), row.head.op));
        html! {
            @for ((stays, place, op), rows) in lots.into_iter().sorted_by_key(|lot| lot.0) {
                @let is_grid = op != Op::Update && width(&rows) <= MAX_ACROSS;
                table.rows.pairs[!is_grid] {
                    caption {
                        @match (stays, op) {
                            (true, Op::Insert) => "not brought here:",
                            (true, Op::Delete) => "only here, and stays:",
                            (true, Op::Update) => "stays:",
                            (false, _) => { span.op.(op.word()) { (row_noun(op)) @if rows.len() > 1 { "s" } } " in" },
                        }
                        " " b { (text(place.map_or("", |place| &run.tables[place].name))) }
                        @if !stays && rows.iter().any(|row| row.was_edited_here()) {
                            @match op {
                                Op::Insert => ", which brings back something that was deleted here",
                                Op::Delete => ", which takes away something that was added or changed here",
                                Op::Update => {},
                            }
                        }
                    }
                    @if is_grid { (grid(&rows)) } @else { (pairs(op, &rows, medium)) }
                }
            }
        }
    }
}

impl ShownRow {
    fn was_edited_here(&self) -> bool {
        self.columns.iter().any(|(note, _)| matches!(note.changed, Some(Changed::Here | Changed::Both)))
    }

    /// Whether nothing is written to it, since its edit is kept or was chosen.
    fn stays(&self) -> bool {
        self.head.status == Status::Kept
            || (!self.columns.is_empty() && self.columns.iter().all(|(note, _)| note.stays))
    }
}

/// The characters that the rows need side by side.
fn width(rows: &[&ShownRow]) -> usize {
    let cells = rows.iter().flat_map(|row| &row.columns);
    let widths =
        cells.map(|(note, values)| (&note.column, values[0].width().max(note.column.chars().count())));
    widths.into_grouping_map().max().values().map(|width| width + PADDING).sum()
}

/// On a narrow screen the cells stand one below the other, each under its `data-name`.
fn pairs(op: Op, rows: &[&ShownRow], medium: &dyn Medium) -> Markup {
    let sides = match op {
        Op::Insert => &SIDES[1..],
        Op::Update => &SIDES[..],
        Op::Delete => &SIDES[..1],
    };
    let cell = |row: &ShownRow, note: &ValueNote, value: &ShownValue, &(side, name): &(Keep, &str)| {
        let class = match (op == Op::Update, note.stays, side) {
            (true, false, Keep::Here) => Some("old"),
            (true, false, Keep::There) => Some("new"),
            (true, true, Keep::There) => Some("unwritten"),
            _ => None,
        };
        let is_open = op == Op::Update && note.can_be_settled && row.head.status != Status::Applied;
        html! {
            td class=[class] data-name=(name) {
                span { (value.markup()) }
                @if op == Op::Update && note.stays && side == Keep::Here { " " b { "stays" } }
                @if is_open { (medium.settle_value(&row.head, note, side)) }
            }
        }
    };
    html! {
        thead { tr { th { "Row" } th { "Column" } @for (_, name) in sides { th { (name) } } } }
        @for row in rows {
            tbody {
                @for (place, (note, values)) in row.columns.iter().enumerate() {
                    tr {
                        @if place == 0 { th scope="rowgroup" rowspan=(row.columns.len()) { (text(&row.head.key)) } }
                        th scope="row" {
                            (text(&note.column))
                            @if let Some(side) = note.changed.filter(|&it| op == Op::Update && it != Changed::There) { " " span.who { (who(side)) } }
                        }
                        @for (value, side) in values.iter().zip(sides) { (cell(row, note, value, side)) }
                    }
                }
                (remark(&row.head, 2 + sides.len()))
            }
        }
    }
}

fn grid(rows: &[&ShownRow]) -> Markup {
    // Only some rows may have a file.
    let columns =
        rows.iter().flat_map(|row| &row.columns).map(|(note, _)| &note.column).unique().collect_vec();
    html! {
        thead { tr { @for column in &columns { th { (text(column)) } } } }
        @for row in rows {
            tbody {
                tr {
                    @for column in &columns {
                        @match row.columns.iter().find(|(note, _)| note.column == **column) {
                            Some((_, values)) => td.long[!values[0].is_short()] data-name=(column) { (values[0].markup()) },
                            None => td {},
                        }
                    }
                }
                (remark(&row.head, columns.len()))
            }
        }
    }
}

fn remark(change: &ChangeHead, width: usize) -> Markup {
    let status = html! { span.status.(change.status.word()) { (change.status.word()) } };
    html! {
        @match (change.status, &change.reason) {
            (Status::Ready | Status::Kept, _) => {},
            (Status::Applied, _) | (_, None) => tr { td.remark colspan=(width) { (status) } },
            (_, Some(reason)) => tr { td.remark colspan=(width) {
                details.technical { summary { (status) " Details" } "Change " (change.id) ": " (text(reason)) }
            } },
        }
    }
}
