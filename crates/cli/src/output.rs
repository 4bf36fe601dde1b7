//! All that goes to standard output: tables, diffs and JSON.

use std::io::{IsTerminal, Write};
use std::sync::atomic::Ordering;

use anstyle::{AnsiColor, Style};
use comfy_table::{ContentArrangement, Table, TableComponent, presets};
use engine::error::{Code, Error, Result};
use itertools::Itertools;

use crate::keeping::Keeping;
use crate::records::Record;
use crate::terminal::{self, AS_JSON, for_the_command, harmless};

/// How many characters of one value a diff shows.
const SHOWN_VALUE: usize = 400;
const CONTEXT: usize = 40;

/// Writes text as it is, for a file or another program.
pub fn raw(bytes: &[u8]) -> Result<()> {
    written(terminal::printing(|| std::io::stdout().write_all(bytes)))
}

fn styled(text: &str) -> Result<()> {
    written(terminal::printing(|| anstream::stdout().write_all(text.as_bytes())))
}

/// A reader that has stopped reading, as `head` does, is no error.
fn written(result: std::io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::new(Code::IoError, format!("could not write the result: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn is_json() -> bool {
    AS_JSON.load(Ordering::Relaxed)
}

pub fn json(records: &[Record]) -> Result<()> {
    raw(format!("[{}]\n", records.iter().map(|record| &record.json).format(",\n ")).as_bytes())
}

/// Prints those of the columns in which any row has a value.
pub fn table(records: &[Record], columns: &[&str]) -> Result<()> {
    if is_json() {
        return json(records);
    }
    styled(&table_text(records, columns))
}

pub fn table_text(records: &[Record], columns: &[&str]) -> String {
    if records.is_empty() {
        return String::new();
    }
    let columns = columns
        .iter()
        .filter(|column| records.iter().any(|record| !["", "{}", "[]"].contains(&record.get(column))));
    let columns = columns.collect_vec();
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_style(TableComponent::HeaderLines, '-');
    if std::io::stdout().is_terminal() {
        table.set_content_arrangement(ContentArrangement::Dynamic);
    }
    table.set_header(columns.iter().map(|column| column.trim_end_matches("_id").trim_end_matches("_name")));
    let cell = |record: &Record, column: &str| match record.get(column) {
        advice
            if ["hint", "reason", "error"].contains(&column)
                && (advice.contains("syncunit_") || advice.contains(" => ")) =>
        {
            harmless(&for_the_command(advice))
        }
        text => harmless(text),
    };
    table.add_rows(
        records.iter().map(|record| columns.iter().map(|column| cell(record, column)).collect_vec()),
    );
    table.trim_fmt() + "\n"
}

/// The `old` or `new` value of a diff's line, on one line.
pub fn value(record: &Record, side: &str) -> String {
    let Some(value) = record.cell(&format!("{side}_value")) else { return "NULL".to_owned() };
    // Two long values are shown from just before where they differ.
    let (old, new) = (record.get("old_value"), record.get("new_value"));
    let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    let skipped = if same < SHOWN_VALUE - CONTEXT { 0 } else { same - CONTEXT };
    let shown = match () {
        () if skipped > 0 || value.chars().nth(SHOWN_VALUE).is_some() => {
            let part: String = value.chars().skip(skipped).take(SHOWN_VALUE).collect();
            format!("{}{part:?}... ({} bytes)", if skipped > 0 { "..." } else { "" }, value.len())
        }
        // Quotes tell a text from NULL, and show where it ends.
        () if value.is_empty() || value == "NULL" || value.trim() != value || value.contains('\n') => {
            format!("{value:?}")
        }
        () => value.to_owned(),
    };
    harmless(
        &record.cell(&format!("{side}_label")).map_or(shown.clone(), |label| format!("{shown} ({label})")),
    )
}

/// Prints each change with its old and new values.
pub fn diff(records: &[Record], keeping: &Keeping) -> Result<()> {
    if is_json() {
        return json(records);
    }
    let [red, green, yellow] = [AnsiColor::Red, AnsiColor::Green, AnsiColor::Yellow]
        .map(|color| Style::new().fg_color(Some(color.into())));
    let (bold, mut lines) = (Style::new().bold(), Vec::new());
    for change in records.chunk_by(|a, b| a.get("change_id") == b.get("change_id")) {
        let [unit, id, op, table, key] =
            ["unit_id", "change_id", "op", "table_name", "key"].map(|it| harmless(change[0].get(it)));
        lines.push(format!("{bold}{op} {table} {key}{bold:#}  (unit {unit}, change {id})"));
        for record in change {
            let (column, old, new) =
                (harmless(record.get("column_name")), value(record, "old"), value(record, "new"));
            // A reader takes the line with a plus for the result, and these columns are not written.
            if op == "update" && keeping.stays(record) {
                lines.push(format!("  {column}: {old}  {yellow}stays; the source has {new}{yellow:#}"));
                continue;
            }
            let remark = match (record.get("changed"), record.get("settle")) {
                (_, settle) if settle.starts_with("settled") => Some(settle.to_owned()),
                ("both", "") => None,
                ("both", _) => {
                    Some(format!("conflict: syncunit settle {unit} --keep here|there --column {column}"))
                }
                ("here", _) => Some("edited here".to_owned()),
                ("unknown", _) => Some("differed before any base".to_owned()),
                _ => None,
            };
            lines.extend((op != "insert").then(|| format!("{red}- {column}: {old}{red:#}")));
            lines.extend((op != "delete").then(|| format!("{green}+ {column}: {new}{green:#}")));
            lines.extend(remark.map(|remark| format!("{yellow}  {remark}{yellow:#}")));
        }
        lines.push(String::new());
    }
    styled(&lines.join("\n"))
}
