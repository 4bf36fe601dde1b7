//! The changed rows of a page: updates as old beside new, inserts and deletes as a grid.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};

use super::marks::{Piece, marked, unmarked};
use super::text::{changed_text, counted, text, who};
use crate::model::{ChangeHead, RunHead};
use crate::words::{Changed, Op, Status, Word};

/// The bytes of markup that a page spends on rows. If the rows need more, they are thinned out evenly. The first row of
/// each unit, and rows with a remark, may take the total to twice this.
const MAX_BYTES: usize = 2 << 20;
/// A row with more columns than this would not fit a sheet of paper, so its columns go one below the other.
const MAX_ACROSS: usize = 10;
/// What a cell costs the browser, counted as bytes.
const CELL_BYTES: usize = 50;

#[derive(Default)]
pub struct ShownRows {
    by_unit: BTreeMap<i64, Vec<ShownRow>>,
    /// The change whose values are being added, and its unit.
    open: Option<(i64, i64)>,
    bytes: usize,
    /// What each row adds to the `allowance`.
    share: usize,
    allowance: usize,
}

struct ShownRow {
    head: ChangeHead,
    /// Each column's name, who changed it unless the source alone did, and its cells: old and new for an update, or
    /// else a single cell.
    columns: Vec<(String, Option<&'static str>, Markup)>,
}

impl ShownRows {
    pub fn expecting(rows: usize) -> Self {
        Self { share: MAX_BYTES / rows.max(1), ..Self::default() }
    }

    pub fn start(&mut self, head: ChangeHead) {
        let rows = self.by_unit.entry(head.unit).or_default();
        // A unit's allowance is not reduced by what earlier units have overspent.
        self.allowance = self.allowance.max(if rows.is_empty() { self.bytes } else { 0 }) + self.share;
        let is_telling = rows.is_empty() || matches!(head.status, Status::Blocked | Status::Warning);
        if self.bytes < 2 * MAX_BYTES && (is_telling || self.bytes < self.allowance) {
            self.open = Some((head.id, head.unit));
            rows.push(ShownRow { head, columns: Vec::new() });
        }
    }

    /// Adds a column's values to the open row. `changed` is who has changed the value, if a base has told. A value that
    /// `stays` is not written.
    pub fn add(
        &mut self,
        change: i64,
        column: String,
        [old, new]: [Option<&str>; 2],
        (changed, stays): (Option<Changed>, bool),
    ) {
        let open = self.open.filter(|open| open.0 == change);
        let Some(row) = open.and_then(|(_, unit)| self.by_unit.get_mut(&unit)?.last_mut()) else { return };
        let cells = match (row.head.op, old, new) {
            (Op::Update, ..) if stays => {
                html! { td { (value(old.map(unmarked))) " " b { "stays" } } td.unwritten { (value(new.map(unmarked))) } }
            }
            (Op::Update, ..) => {
                // Against NULL, all of a value is new.
                let [old_pieces, new_pieces] = marked(old.unwrap_or_default(), new.unwrap_or_default());
                html! { td.old { (value(old.map(|_| old_pieces))) } td.new { (value(new.map(|_| new_pieces))) } }
            }
            _ => html! { td { (value(new.or(old).map(unmarked))) } },
        };
        let who = changed.filter(|&it| row.head.op == Op::Update && it != Changed::There).map(who);
        self.bytes += cells.0.len() + CELL_BYTES;
        row.columns.push((column, who, cells));
    }

    pub fn count(&self) -> i64 {
        self.by_unit.values().flatten().filter(|row| row.head.status != Status::Kept).count() as i64
    }

    pub(super) fn count_of(&self, unit: i64) -> i64 {
        self.by_unit.get(&unit).map_or(0, |rows| rows.len() as i64)
    }

    /// A table for each table and operation, in the order of the run's tables.
    pub(super) fn of(&self, unit: i64, run: &RunHead) -> Markup {
        let place = |row: &ShownRow| run.tables.iter().position(|table| table.oid == row.head.table);
        let lots = self
            .by_unit
            .get(&unit)
            .into_iter()
            .flatten()
            .into_group_map_by(|row| (row.head.status == Status::Kept, place(row), row.head.op));
        html! {
            @for ((is_kept, place, op), rows) in lots.into_iter().sorted_by_key(|lot| lot.0) {
                @let name = place.map_or("", |place| &run.tables[place].name);
                div.scroll {
                    @let is_grid = op != Op::Update && rows[0].columns.len() <= MAX_ACROSS;
                    table.rows.pairs[!is_grid] {
                        caption {
                            @match (is_kept, op) {
                                (true, Op::Insert) => "deleted here, and not brought back:",
                                (true, Op::Delete) => "only here, and stays:",
                                (true, Op::Update) => "stays:",
                                (false, _) => span.op.(op.word()) { (op.word()) },
                            }
                            " " b { (text(name)) }
                        }
                        @if is_grid { (grid(&rows)) } @else { (pairs(op, &rows)) }
                    }
                }
            }
        }
    }
}

fn value(pieces: Option<Vec<Piece>>) -> Markup {
    let Some(pieces) = pieces else { return html! { i { "NULL" } } };
    html! {
        @if pieces.iter().all(|piece| *piece == Piece::Same(String::new())) { i { "empty" } }
        @for piece in pieces {
            @match piece {
                Piece::Same(part) => (text(&part)),
                Piece::Changed(part) => mark { (changed_text(&part)) },
                Piece::SameGap(count) => i { " [" (counted(count as i64, "equal character")) "] " },
                Piece::ChangedGap(count) => mark { " [" (counted(count as i64, "more character")) ", with further changes: see syncunit_diff] " },
                Piece::Rest(count) => i { " [" (counted(count as i64, "more character")) "] " },
            }
        }
    }
}

fn pairs(op: Op, rows: &[&ShownRow]) -> Markup {
    let sides =
        [(Op::Insert, "Old (here)"), (Op::Delete, "New (source)")].into_iter().filter(|side| side.0 != op);
    html! {
        thead { tr { th { "Row" } th { "Column" } @for (_, name) in sides { th { (name) } } } }
        @for row in rows {
            tbody {
                @for (place, (column, who, cells)) in row.columns.iter().enumerate() {
                    tr {
                        @if place == 0 { th scope="rowgroup" rowspan=(row.columns.len()) { (text(&row.head.key)) } }
                        th scope="row" { (text(column)) @if let Some(who) = who { " " span.who { (who) } } }
                        (cells)
                    }
                }
                (remark(&row.head, if op == Op::Update { 4 } else { 3 }))
            }
        }
    }
}

fn grid(rows: &[&ShownRow]) -> Markup {
    // Only some rows may have a file.
    let columns = rows.iter().flat_map(|row| &row.columns).map(|(name, ..)| name).unique().collect_vec();
    html! {
        thead { tr { @for column in &columns { th { (text(column)) } } } }
        @for row in rows {
            tbody {
                tr {
                    @for column in &columns {
                        @match row.columns.iter().find(|(name, ..)| name == *column) { Some((.., cell)) => (cell), None => td {} }
                    }
                }
                (remark(&row.head, columns.len()))
            }
        }
    }
}

fn remark(change: &ChangeHead, width: usize) -> Markup {
    html! {
        @if change.status != Status::Ready || change.reason.is_some() {
            tr { td.remark colspan=(width) {
                span.status.(change.status.word()) { (change.status.word()) }
                " Change " (change.id)
                @if let Some(reason) = change.reason.as_ref().filter(|_| change.status != Status::Applied) { ": " (text(reason)) }
            } }
        }
    }
}
