//! The text of a dump's files.

use std::collections::BTreeMap;

use engine::error::Result;
use engine::model::{FiledColumn, ValueKind};
use itertools::Itertools;

use super::arrange::Arrangement;
use crate::folder::emit;
use crate::folder::keys::{RowRef, leaves};
use crate::folder::names::{child_label, instance_stem, table_stem};
use crate::folder::rows::Datum;
use crate::folder::yaml::HEADING;

/// The first line of the file with this path in the folder.
pub fn heading(path: &str) -> String {
    format!("# {path}, {HEADING}")
}

/// The files for a table's rows that are nested in no other, by their paths.
///
/// Each instance has a file in the table's folder. One file beside that has the rows of a main table without a key, and the
/// child rows without a parent. It also says that a main table has no rows, since git keeps no empty folder.
pub fn files_of(all: &Arrangement, place: usize) -> Result<Vec<(String, String)>> {
    let (table, stem) = (&all.tables[place], table_stem(&all.tables[place], all.tables));
    let mut files = BTreeMap::<_, Vec<_>>::new();
    let has_own_files = table.parent.is_none() && !table.key.is_empty();
    for &row in all.nested[place].get(&None).into_iter().flatten() {
        let path = match has_own_files {
            true => format!("{stem}/{}.yaml", instance_stem(&leaves(&all.names.key((place, row))?))),
            false => format!("{stem}.yaml"),
        };
        files.entry(path).or_default().push(row);
    }
    if all.nested[place].is_empty()
        && table.parent.as_ref().is_none_or(|join| all.nested[join.table].is_empty())
    {
        files.insert(format!("{stem}.yaml"), Vec::new());
    }
    let file = |(path, rows): (String, Vec<usize>)| {
        let mut out = heading(&path) + "\n";
        match rows[..] {
            [] => out += "[]\n",
            [only] if has_own_files => all.row(&mut out, (place, only), 0, false)?,
            _ => all.list(&mut out, place, &rows, 0, false)?,
        }
        Ok((path, out + "...\n"))
    };
    files.into_iter().map(file).collect()
}

impl Arrangement<'_> {
    fn list(
        &self,
        out: &mut String,
        table: usize,
        rows: &[usize],
        indent: usize,
        is_nested: bool,
    ) -> Result<()> {
        rows.iter().try_for_each(|&row| {
            out.extend(std::iter::repeat_n(' ', indent).chain("- ".chars()));
            self.row(out, (table, row), indent + 2, is_nested)
        })
    }

    /// Writes a line for each column, and then the child rows. The first line is indented already.
    fn row(&self, out: &mut String, at: RowRef, indent: usize, is_nested: bool) -> Result<()> {
        let (table, mut is_first) = (&self.tables[at.0], true);
        let mut start = |out: &mut String, name: &str| {
            out.extend(std::iter::repeat_n(' ', if std::mem::take(&mut is_first) { 0 } else { indent }));
            emit::scalar(out, name, true, false);
            out.push(':');
        };
        let inherited = table
            .parent
            .as_ref()
            .filter(|join| is_nested && !join.is_link_table)
            .map_or(&[][..], |it| &it.columns);
        let others = (0..table.columns.len()).filter(|column| !table.key.contains(column));
        for place in table.key.iter().copied().chain(others).filter(|column| !inherited.contains(column)) {
            let column = &table.columns[place];
            let is_hidden =
                table.local_id == Some(place) && table.has_natural_key() && !self.writes_ids[at.0];
            let Some(value) = self.names.own_value(at, place)?.filter(|_| !is_hidden) else { continue };
            start(out, &column.name);
            out.push(' ');
            match &value {
                Datum::Text(text) if column.kind != ValueKind::Boolean => {
                    emit::value(out, text, is_text(column), indent)
                }
                _ => self.on_one_line(out, &value, column),
            }
            out.push('\n');
        }
        for child in self.tables.iter().positions(|it| it.is_child_of(at.0)) {
            start(out, &child_label(table, &self.tables[child]));
            let rows = self.nested[child].get(&Some(at.1)).map_or(&[][..], Vec::as_slice);
            out.push_str(if rows.is_empty() { " []\n" } else { "\n" });
            self.list(out, child, rows, indent + 2, true)?;
        }
        out.push_str(if is_first { "{}\n" } else { "" });
        Ok(())
    }

    fn on_one_line(&self, out: &mut String, value: &Datum, column: &FiledColumn) {
        match (value, column.references.map(|target| &self.tables[target])) {
            (Datum::Text(text), _) if column.kind == ValueKind::Boolean && !column.has_parts => {
                out.push_str(match &**text {
                    "t" => "true",
                    "f" => "false",
                    _ => return emit::scalar(out, text, false, true),
                })
            }
            (Datum::Text(text), _) => emit::scalar(out, text, is_text(column), true),
            (Datum::Key(parts), Some(target)) => {
                for ((part, &place), before) in
                    parts.iter().zip(&target.key).zip(["{"].into_iter().chain(std::iter::repeat(", ")))
                {
                    out.push_str(before);
                    emit::scalar(out, &target.columns[place].name, true, true);
                    out.push_str(": ");
                    self.on_one_line(out, part, &target.columns[place]);
                }
                out.push('}');
            }
            _ => out.push_str("null"),
        }
    }
}

fn is_text(column: &FiledColumn) -> bool {
    column.kind == ValueKind::Text
}
