//! A plan as a comment for a pull request.
//!
//! Every name and value stands in a fenced block, behind a sign of ours. There it is no markup, link or mention.

use std::collections::HashMap;

use engine::words::shortened;
use itertools::Itertools;

use crate::output::value;
use crate::proposal::{Proposal, unit_name};
use crate::records::Record;
use crate::terminal::{for_the_command, harmless};

/// GitHub refuses a comment of over 65,536 characters. These are the most for the changes, and for each list of units.
const MOST_FOR_CHANGES: usize = 40_000;
const MOST_FOR_A_LIST: usize = 5_000;
const LONGEST_LINE: usize = 1_000;

const WHAT_TO_DO: &str = "
Where the destination is right, put its values into the source. Where the source is, run `syncunit compare` after the merge, \
and `syncunit settle` and `syncunit apply` with the units that it lists.
";

fn one_line(text: &str) -> String {
    let line = harmless(text).replace('\n', "\\n").replace(['\u{2028}', '\u{2029}'], " ");
    shortened(&line, LONGEST_LINE)
}

/// A fenced block with as many of the items as fit. Each item is some lines, and each line a sign and a text.
fn block(title: &str, items: &[Vec<(char, String)>], most: usize) -> String {
    let (mut text, mut hidden) = (String::new(), 0);
    for item in items {
        let lines = item.iter().map(|(sign, line)| format!("{sign} {}\n", one_line(line))).collect_vec();
        // One large item must leave room for the others.
        let sizes = lines.iter().scan(0, |size, line| Some(std::mem::replace(size, *size + line.len())));
        let count = sizes.take_while(|&before| before < most / 4).count();
        let rest = if count < lines.len() {
            format!("# and {} more lines\n", lines.len() - count)
        } else {
            String::new()
        };
        let shown = lines[..count].concat() + &rest;
        match text.len() + shown.len() <= most {
            true => text += &shown,
            false => hidden += 1,
        }
    }
    let more =
        if hidden == 0 { String::new() } else { format!("\n**{hidden} more do not fit in a comment.**\n") };
    if items.is_empty() { String::new() } else { format!("\n#### {title}\n\n```diff\n{text}```\n{more}") }
}

fn change(lines: &[Record], unit: Option<&Record>) -> Vec<(char, String)> {
    let [op, table, key] = ["op", "table_name", "key"].map(|column| lines[0].get(column));
    let mut all = vec![(
        '#',
        format!("{op} {table} {key}{}", unit.map_or(String::new(), |it| format!(", in {}", unit_name(it)))),
    )];
    for line in lines {
        let shown = |side| format!("{}: {}", line.get("column_name"), value(line, side));
        all.extend((op != "insert").then(|| ('-', shown("old"))));
        all.extend((op != "delete").then(|| ('+', shown("new"))));
    }
    all
}

/// `id` is what `syncunit apply --plan` takes. Its line comes last, so that a script finds it with `tail`.
///
/// `unfiled` are the tables that a folder has no file for.
pub fn comment(proposal: &Proposal, unfiled: &[&str], id: &str) -> String {
    let item = |unit: &Record| {
        let reason = for_the_command(unit.get("reason"));
        vec![('!', format!("unit {}, {}: {reason}", unit.get("unit_id"), unit_name(unit)))]
    };
    let with_status = |status: &str| {
        let is_meant = |unit: &&Record| {
            unit.get("status") == status && !proposal.left_out.contains(&unit.number("unit_id"))
        };
        proposal.units.iter().filter(is_meant).map(item).collect_vec()
    };
    let (left_out, unfiled) = (
        proposal.units_left_out().map(item).collect_vec(),
        unfiled.iter().map(|it| vec![('!', it.to_string())]),
    );
    let list = |title: &str, items: &[_]| block(&format!("{title}: {}", items.len()), items, MOST_FOR_A_LIST);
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
        list("Left out", &left_out),
        if left_out.is_empty() { String::new() } else { WHAT_TO_DO.to_owned() },
        list("Applied despite a warning", &with_status("warning")),
        block("Changes", &changes, MOST_FOR_CHANGES),
        list("Edited only at the destination, and kept", &with_status("kept")),
        list("Tables that have no file, and are not compared", &unfiled.collect_vec()),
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
        let items = [item("```\n```\r@all <img src=x>"), item(&"x".repeat(100)), item("second")];
        assert_eq!(
            block("Changes", &items, 100),
            "\n#### Changes\n\n```diff\n+ ```\\n```\\r@all <img src=x>\n+ second\n```\n\n**1 more do not fit in a comment.**\n"
        );
    }
}
