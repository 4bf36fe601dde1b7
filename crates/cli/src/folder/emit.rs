//! Writes a text as YAML, in the most readable form that reads back as the same text.

use std::fmt::Write;

use super::yaml::is_null;

/// Whether a letter could be lost or changed outside double quotes, by YAML, git or an editor.
fn is_fragile(letter: char) -> bool {
    letter.is_control()
        || (letter.is_whitespace() && letter != ' ')
        || matches!(letter, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn is_plain(text: &str, is_in_braces: bool) -> bool {
    let after_minus =
        text.strip_prefix('-').filter(|rest| rest.starts_with(char::is_alphanumeric)).unwrap_or(text);
    after_minus.starts_with(|first: char| first.is_alphanumeric() || "_/($\\".contains(first))
        && !(is_null(text) || text.ends_with([' ', ':']) || text.contains(": ") || text.contains(" #"))
        && !text.contains(|letter| is_fragile(letter) || (is_in_braces && ",[]{}:".contains(letter)))
}

/// Whether other programs would take a plain text for a boolean, a number or a date, and might rewrite it.
fn looks_typed(text: &str) -> bool {
    text.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit()) && !text.contains(' ')
        || ["y", "n", "yes", "no", "on", "off", "true", "false"]
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word))
}

/// Writes a text on one line. `is_text` says that its column holds texts, which then get quotes if they look like something else.
pub fn scalar(out: &mut String, text: &str, is_text: bool, is_in_braces: bool) {
    if is_plain(text, is_in_braces) && !(is_text && looks_typed(text)) {
        return out.push_str(text);
    }
    if !text.contains(is_fragile) {
        return out.extend(["'", &text.replace('\'', "''"), "'"]);
    }
    out.push('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => out.extend(['\\', letter]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if is_fragile(letter) => drop(write!(out, "\\u{:04x}", u32::from(letter))),
            _ => out.push(letter),
        }
    }
    out.push('"');
}

/// Writes a column's value. A text of several lines stays so, if an editor that trims spaces would not change it.
pub fn value(out: &mut String, text: &str, is_text: bool, indent: usize) {
    let body = text.strip_suffix('\n').unwrap_or(text);
    let is_safe = |line: &str| !line.ends_with(' ') && !line.contains(is_fragile) && line.trim() != "...";
    if !body.contains('\n')
        || body.starts_with([' ', '\n'])
        || body.ends_with('\n')
        || !body.split('\n').all(is_safe)
    {
        return scalar(out, text, is_text, false);
    }
    out.push_str(if body.len() < text.len() { "|" } else { "|-" });
    for line in body.split('\n') {
        out.push('\n');
        out.extend(
            std::iter::repeat_n(' ', if line.is_empty() { 0 } else { indent + 2 }).chain(line.chars()),
        );
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::super::node::{Content, Node};
    use super::super::place::FilePlace;
    use super::super::yaml::parse;

    #[test]
    fn every_short_text_of_awkward_pieces_reads_back() {
        let pieces = [
            "", "a", " ", "\n", "\r", "\t", ":", "#", "-", "'", "\"", "\\", ",", "]", "{", "|", "&", "~",
            "null", "...", "1", "é", "\u{85}", "\u{feff}",
        ];
        for text in std::iter::repeat_n(pieces, 3)
            .multi_cartesian_product()
            .map(|it| it.concat())
            .flat_map(|it| [format!("a\n{it}"), it])
        {
            let mut file = String::from("a: ");
            super::value(&mut file, &text, false, 0);
            file += "\nb: {";
            super::scalar(&mut file, &text, true, true);
            file += ": ";
            super::scalar(&mut file, &text, false, true);
            file += "}\n...\n";
            let documents = parse(&file, &FilePlace::default())
                .unwrap_or_else(|error| panic!("{file}{}", error.in_full()));
            let [Node { content: Content::Map(fields), .. }] = &documents[..] else { panic!("{file}") };
            let Content::Map(inner) = &fields[1].1.content else { panic!("{file}") };
            for read in [&fields[0].1, &inner[0].1] {
                assert!(
                    matches!(&read.content, Content::Plain(read) | Content::Quoted(read) if *read == text),
                    "{file}"
                );
            }
            assert_eq!(inner[0].0, text);
        }
    }
}
