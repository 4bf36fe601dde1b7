//! Finds the changed part of a value, and cuts a long one down to that.

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// In bytes: how much of a value is shown, and how much of what a long one has in common with the other.
const MAX_SHOWN: usize = 1000;
const CONTEXT: usize = 60;
/// A longer run of letters and digits is no word, and is compared letter by letter.
const MAX_WORD: usize = 40;

#[derive(Debug, PartialEq)]
pub enum Piece {
    Same(String),
    Changed(String),
    /// So many characters are left out, which are the same on both sides.
    SameGap(usize),
    /// So many more follow, about which nothing is said.
    Rest(usize),
}

/// A value that has no other to differ from.
pub fn unmarked(value: &str) -> Vec<Piece> {
    let (shown, rest) = cut(value);
    [Piece::Same(shown.to_owned())].into_iter().chain(rest).collect()
}

fn cut(value: &str) -> (&str, Option<Piece>) {
    let (shown, rest) = value.split_at(value.floor_char_boundary(MAX_SHOWN));
    (shown, (!rest.is_empty()).then(|| Piece::Rest(rest.chars().count())))
}

pub fn marked(old: &str, new: &str) -> [Vec<Piece>; 2] {
    let hidden = |common: usize| if common > 3 * CONTEXT { common - CONTEXT } else { 0 };
    let prefix = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let suffix = old
        .bytes()
        .skip(prefix)
        .rev()
        .zip(new.bytes().skip(prefix).rev())
        .take_while(|(a, b)| a == b)
        .count();
    let start = old.floor_char_boundary(hidden(prefix));
    let end = old.len() - old.ceil_char_boundary(old.len() - hidden(suffix));
    let gap = |text: &str| (!text.is_empty()).then(|| Piece::SameGap(text.chars().count()));

    let [(old_part, old_rest), (new_part, new_rest)] =
        [old, new].map(|value| cut(&value[start..value.len() - end]));
    let words = [words(old_part), words(new_part)];
    let mut flags = words.each_ref().map(|words| vec![false; words.len()]);
    for op in capture_diff_slices(Algorithm::Myers, &words[0], &words[1]) {
        let (tag, old_range, new_range) = op.as_tag_tuple();
        // A lone blank or sign between two changes reads better as part of them.
        let is_between = old_range.start > 0 && old_range.end < words[0].len();
        let is_changed = tag != DiffTag::Equal
            || is_between
                && matches!(words[0][old_range.clone()], [sign] if !sign.chars().any(char::is_alphanumeric));
        flags[0][old_range].fill(is_changed);
        flags[1][new_range].fill(is_changed);
    }
    [(0, old_rest), (1, new_rest)].map(|(side, rest)| {
        let mut pieces = Vec::from_iter(gap(&old[..start]));
        for (&word, &is_changed) in words[side].iter().zip(&flags[side]) {
            match (pieces.last_mut(), is_changed) {
                (Some(Piece::Changed(text)), true) | (Some(Piece::Same(text)), false) => text.push_str(word),
                (_, true) => pieces.push(Piece::Changed(word.to_owned())),
                (_, false) => pieces.push(Piece::Same(word.to_owned())),
            }
        }
        pieces.extend(rest.into_iter().chain(gap(&old[old.len() - end..])));
        pieces
    })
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
