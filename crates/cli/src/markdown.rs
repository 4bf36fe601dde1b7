//! A plan as a comment for a pull request.
//!
//! Every name and value stands in a fenced block, behind a sign of ours. There it is no markup, link or mention.

use std::collections::HashMap;

use itertools::Itertools;

use crate::output::value;
use crate::proposal::Proposal;
use crate::records::Record;
use crate::terminal::{for_the_command, harmless};

/// GitHub refuses a comment of over 65,536 characters. These are the most for the changes, and for each list of units.
const MOST_FOR_CHANGES: usize = 45_000;
const MOST_FOR_A_LIST: usize = 6_000;
const LONGEST_LINE: usize = 1_000;

fn one_line(text: &str) -> String {
    let line = harmless(text).replace('\n', "\\n").replace(['\u{2028}', '\u{2029}'], " ");
    line.char_indices().nth(LONGEST_LINE).map_or(line.clone(), |(end, _)| format!("{}...", &line[..end]))
}

/// A fenced block with as many of the items as fit. Each item is some lines, and each line a sign and a text.
fn block(title: &str, items: &[Vec<(char, String)>], most: usize) -> String {
    let (mut text, mut shown) = (String::new(), 0);
    for item in items {
        let lines = item.iter().map(|(sign, line)| format!("{sign} {}\n", one_line(line))).join("");
        if text.len() + lines.len() > most {
            break;
        }
        (text, shown) = (text + &lines, shown + 1);
    }
    let more = match items.len() - shown {
        0 => String::new(),
        more => format!("\n**{more} more are not shown here.** `syncunit plan` lists all.\n"),
    };
    if items.is_empty() { String::new() } else { format!("\n#### {title}\n\n```diff\n{text}```\n{more}") }
}

fn name(unit: &Record) -> String {
    format!(
        "{} {}",
        unit.get("entity"),
        unit.cell("label").map_or(unit.get("key").to_owned(), |label| format!("{label:?}"))
    )
}

fn change(lines: &[Record], unit: Option<&Record>) -> Vec<(char, String)> {
    let [op, table, key] = ["op", "table_name", "key"].map(|column| lines[0].get(column));
    let mut all = vec![(
        '#',
        format!("{op} {table} {key}{}", unit.map_or(String::new(), |it| format!(", in {}", name(it)))),
    )];
    for line in lines {
        let shown = |side| format!("{}: {}", line.get("column_name"), value(line, side));
        all.extend((op != "insert").then(|| ('-', shown("old"))));
        all.extend((op != "delete").then(|| ('+', shown("new"))));
    }
    all
}

/// `id` is what `syncunit apply --plan` takes. Its line comes last, so that a script finds it with `tail`.
pub fn comment(proposal: &Proposal, id: &str) -> String {
    let with_status = |status: &str| {
        let units = proposal.units.iter().filter(|unit| unit.get("status") == status);
        let item = |unit: &Record| {
            vec![(
                '!',
                format!(
                    "unit {}, {}: {}",
                    unit.get("unit_id"),
                    name(unit),
                    for_the_command(unit.get("reason"))
                ),
            )]
        };
        units.map(item).collect_vec()
    };
    let (blocked, warnings, kept) =
        (with_status("blocked"), with_status("warning"), with_status("kept").len());
    let units: HashMap<_, _> = proposal.units.iter().map(|unit| (unit.get("unit_id"), unit)).collect();
    // Deletes come first, so that they are shown even where not all changes fit.
    let changes = proposal.changes().sorted_by_key(|lines| lines[0].get("op") != "delete");
    let changes =
        changes.map(|lines| change(lines, units.get(lines[0].get("unit_id")).copied())).collect_vec();
    let headline = match proposal.counts() {
        [0, 0, 0] => "nothing to write".to_owned(),
        [inserts, updates, deletes] => {
            format!("{inserts} to insert, {updates} to update, {deletes} to delete")
        }
    };
    [
        format!("### syncunit plan: {headline}\n"),
        block(&format!("Blocked, and left out: {}", blocked.len()), &blocked, MOST_FOR_A_LIST),
        block(&format!("Applied despite a warning: {}", warnings.len()), &warnings, MOST_FOR_A_LIST),
        block("Changes", &changes, MOST_FOR_CHANGES),
        if kept > 0 {
            format!("\nEdited only at the destination, and kept: {kept}\n")
        } else {
            String::new()
        },
        format!("\nTo apply just this: `syncunit apply --plan {id}`\n"),
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::block;

    #[test]
    fn no_value_can_end_its_block_or_start_a_line() {
        let item = |text: &str| vec![('+', text.to_owned())];
        let items = [item("```\n```\r@all <img src=x>"), item("second"), item(&"x".repeat(100))];
        assert_eq!(
            block("Changes", &items, 100),
            "\n#### Changes\n\n```diff\n+ ```\\n```\\r@all <img src=x>\n+ second\n```\n\n**1 more are not shown here.** `syncunit plan` lists all.\n"
        );
    }
}
