//! One column of a changed row: its old and new value, with the changed part marked.

use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::marks::{Piece, marked, unmarked};
use super::text::{changed_text, counted, text};
use crate::words::{Changed, Keep, Op};

/// A value of up to this many characters is never broken across lines.
const SHORT: usize = 20;
/// The characters that a longer value gets at least.
const NARROWEST: usize = 12;

/// All that is known of a column of a row, except its values.
#[derive(Serialize, Deserialize)]
pub struct ValueNote {
    pub column: String,
    /// Who has changed the value, if a base has told.
    pub changed: Option<Changed>,
    pub can_be_settled: bool,
    pub choice: Option<Keep>,
    /// This side's value is not overwritten.
    pub stays: bool,
}

/// One side's value. `None` is NULL.
#[derive(Serialize, Deserialize)]
pub struct ShownValue(Option<Vec<Piece>>);

/// The old and the new value for an update, or else the only one.
pub fn shown_values(op: Op, note: &ValueNote, [old, new]: [Option<&str>; 2]) -> Vec<ShownValue> {
    let values = match op {
        Op::Update if note.stays => vec![old.map(unmarked), new.map(unmarked)],
        Op::Update => {
            // Against NULL, all of a value is new.
            let [old_pieces, new_pieces] = marked(old.unwrap_or_default(), new.unwrap_or_default());
            vec![old.map(|_| old_pieces), new.map(|_| new_pieces)]
        }
        Op::Insert | Op::Delete => vec![new.or(old).map(unmarked)],
    };
    values.into_iter().map(ShownValue).collect()
}

impl ShownValue {
    fn length(&self) -> usize {
        let length = |piece: &Piece| match piece {
            Piece::Same(part) | Piece::Changed(part) => part.chars().count(),
            Piece::SameGap(_) | Piece::ChangedGap(_) | Piece::Rest(_) => SHORT,
        };
        self.0.as_ref().map_or("no value".len(), |pieces| pieces.iter().map(length).sum())
    }

    pub fn is_short(&self) -> bool {
        self.length() <= SHORT
    }

    /// The characters that its column must be wide.
    pub fn width(&self) -> usize {
        if self.is_short() { self.length() } else { NARROWEST }
    }

    pub fn markup(&self) -> Markup {
        let Some(pieces) = &self.0 else { return html! { i { "no value" } } };
        html! {
            @if self.length() == 0 { i { "empty" } }
            @for piece in pieces {
                @match piece {
                    Piece::Same(part) => (text(part)),
                    Piece::Changed(part) => mark { (changed_text(part)) },
                    Piece::SameGap(count) => i { " [" (counted(*count as i64, "equal character")) "] " },
                    Piece::ChangedGap(count) => mark { " [" (counted(*count as i64, "more character")) ", with further changes that are not shown] " },
                    Piece::Rest(count) => i { " [" (counted(*count as i64, "more character")) "] " },
                }
            }
        }
    }
}
