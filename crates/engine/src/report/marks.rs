//! Finds the changed part of a value, and cuts a long one down to that.

use std::time::{Duration, Instant};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// In bytes: how much of a value is shown, how much of an equal stretch on each side of a change, and how far
/// from the first change others are looked for.
const MAX_SHOWN: usize = 1000;
const CONTEXT: usize = 60;
const MAX_COMPARED: usize = 16_000;
/// How long a diff may take. After that, what is left of two very different values is marked whole.
const PATIENCE: Duration = Duration::from_millis(50);
/// A longer run of letters and digits is no word, and is compared letter by letter.
const MAX_WORD: usize = 40;

/// A piece of a shown value. A gap holds the number of characters that are left out.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    Same(String),
    Changed(String),
    SameGap(usize),
    ChangedGap(usize),
    /// How many characters are cut from the end of a value that is shown without another to compare with.
    Rest(usize),
}

pub fn unmarked(value: &str) -> Vec<Piece> {
    let (shown, rest) = value.split_at(value.floor_char_boundary(MAX_SHOWN));
    [Piece::Same(shown.to_owned())]
        .into_iter()
        .chain((!rest.is_empty()).then(|| Piece::Rest(rest.chars().count())))
        .collect()
}

pub fn marked(old: &str, new: &str) -> [Vec<Piece>; 2] {
    // The common start and end are shortened by a word, so that the word which changes is seen whole.
    let prefix = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let suffix = old
        .bytes()
        .skip(prefix)
        .rev()
        .zip(new.bytes().skip(prefix).rev())
        .take_while(|(a, b)| a == b)
        .count();
    let start = old.floor_char_boundary(prefix.saturating_sub(2 * MAX_WORD));
    let end = old.len() - old.ceil_char_boundary(old.len() - suffix.saturating_sub(2 * MAX_WORD));
    let middles = [old, new].map(|value| &value[start..value.len() - end]);

    let words = middles.map(|middle| words(&middle[..middle.floor_char_boundary(MAX_COMPARED)]));
    let mut flags = words.each_ref().map(|words| vec![false; words.len()]);
    for op in
        capture_diff_slices_deadline(Algorithm::Myers, &words[0], &words[1], Some(Instant::now() + PATIENCE))
    {
        let (tag, old_range, new_range) = op.as_tag_tuple();
        // A lone blank or sign between two changes reads better as part of them.
        let is_between = old_range.start > 0 && old_range.end < words[0].len();
        let is_changed = tag != DiffTag::Equal
            || is_between
                && matches!(words[0][old_range.clone()], [sign] if !sign.chars().any(char::is_alphanumeric));
        flags[0][old_range].fill(is_changed);
        flags[1][new_range].fill(is_changed);
    }
    [(0, old), (1, new)].map(|(side, value)| {
        let compared = words[side].iter().map(|word| word.len()).zip(flags[side].iter().copied());
        let beyond = middles[side].len() - middles[side].floor_char_boundary(MAX_COMPARED);
        pieces(value, [(start, false)].into_iter().chain(compared).chain([(beyond, true), (end, false)]))
    })
}

/// Cuts a value into pieces. `stretches` cover the value, and give each stretch's length and whether it is changed.
fn pieces(mut value: &str, stretches: impl Iterator<Item = (usize, bool)>) -> Vec<Piece> {
    let joined = stretches
        .filter(|stretch| stretch.0 > 0)
        .coalesce(|a, b| if a.1 == b.1 { Ok((a.0 + b.0, a.1)) } else { Err((a, b)) });
    let (mut pieces, mut room) = (Vec::new(), MAX_SHOWN);
    for (length, is_changed) in joined {
        let (text, rest) = value.split_at(length);
        if is_changed {
            let (shown, hidden) = value.split_at(text.floor_char_boundary(room));
            pieces.extend((!shown.is_empty()).then(|| Piece::Changed(shown.to_owned())));
            if shown.len() < length {
                pieces.push(Piece::ChangedGap(hidden.chars().count()));
                break;
            }
            room -= length;
        } else if length <= 4 * CONTEXT {
            pieces.push(Piece::Same(text.to_owned()));
            room = room.saturating_sub(length);
        } else {
            let from = if pieces.is_empty() { 0 } else { text.floor_char_boundary(CONTEXT) };
            let to = if rest.is_empty() { length } else { text.ceil_char_boundary(length - CONTEXT) };
            let [before, after] = [&text[..from], &text[to..]].map(|part| Piece::Same(part.to_owned()));
            pieces.extend([before, Piece::SameGap(text[from..to].chars().count()), after]);
            room = room.saturating_sub(2 * CONTEXT);
        }
        value = rest;
    }
    pieces
}

fn words(text: &str) -> Vec<&str> {
    // The scripts from U+2E80 on put no blanks between words, and accents that follow their letter belong to it.
    let is_letter = |c: char| c.is_alphanumeric() && c < '\u{2e80}' || matches!(c, '\u{300}'..='\u{36f}');
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let (run, after) =
            rest.split_at(rest.find(|c| !is_letter(c)).unwrap_or(rest.len()).max(first.len_utf8()));
        if run.len() > MAX_WORD {
            words.extend(run.split_inclusive(|_| true))
        } else {
            words.push(run)
        }
        rest = after;
    }
    words
}

#[cfg(test)]
#[path = "marks_tests.rs"]
mod tests;
