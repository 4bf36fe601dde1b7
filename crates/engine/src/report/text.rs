//! Users' text and numbers, for the eye.

use itertools::Itertools;
use maud::{Markup, html};

use crate::model::UnitCounts;
use crate::words::{Changed, Op, Word};

/// Whether the character is a control, or would reverse the direction of the text after it.
fn is_hostile(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether the character is invisible. That is fine in running text, but as the changed part of a value it would look
/// like no change.
fn is_unseen(c: char) -> bool {
    c.is_whitespace() && c != ' '
        || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe0f}' | '\u{feff}')
}

fn with_codes(text: &str, needs_code: impl Fn(char) -> bool) -> Markup {
    html! {
        @for part in text.split_inclusive(&needs_code) {
            @match part.chars().next_back().filter(|&last| needs_code(last)) {
                None => (part),
                Some(last) => {
                    (part[..part.len() - last.len_utf8()])
                    span.code {
                        @if matches!(last, '\n' | '\r' | '\t') { (last.escape_default()) }
                        @else { (format!("U+{:04X}", u32::from(last))) }
                    }
                    @if last == '\n' { "\n" }
                }
            }
        }
    }
}

pub fn text(text: &str) -> Markup {
    with_codes(text, is_hostile)
}

pub fn changed_text(text: &str) -> Markup {
    with_codes(text, |c| is_hostile(c) || is_unseen(c))
}

/// One line of at most `width` characters, for where there is no markup.
pub fn line(text: &str, width: usize) -> String {
    let is_cut = text.chars().nth(width).is_some();
    let shown = text.chars().take(if is_cut { width - 3 } else { width });
    let plain = shown.map(|c| if c.is_control() || is_hostile(c) { ' ' } else { c });
    plain.chain(if is_cut { "..." } else { "" }.chars()).collect()
}

/// A number with separators, such as `1,234`.
pub fn number(number: i64) -> String {
    number.to_string().as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// `1 unit`, `2 units`.
pub fn counted(count: i64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub fn row_noun(op: Op) -> &'static str {
    match op {
        Op::Insert => "new row",
        Op::Update => "changed row",
        Op::Delete => "deleted row",
    }
}

/// `2 new rows`, `1 deleted row`, each in its colour and with a blank after it.
pub fn row_counts(counts: UnitCounts) -> Markup {
    html! { @for (op, _) in operations(counts) { span.op.(op.word()) { (counted(counts[op as usize], row_noun(op))) } " " } }
}

/// `2 inserts`, `1 delete`.
pub fn operations(counts: UnitCounts) -> impl Iterator<Item = (Op, String)> {
    Op::ALL
        .iter()
        .zip(counts)
        .filter(|(_, count)| *count > 0)
        .map(|(&op, count)| (op, counted(count, op.word())))
}

pub fn who(changed: Changed) -> &'static str {
    match changed {
        Changed::There => "changed at the source",
        Changed::Here => "changed here",
        Changed::Both => "changed on both sides",
        Changed::Unknown => "unknown who changed it",
    }
}
