//! Names rows by their natural keys, so that a reference means the same row under any ids.
//!
//! A row's *name* is what a reference to it is written as: its natural key, in which each reference is again a name. A row
//! whose natural key is missing, all NULL or repeated has its id as its name.

use std::cell::OnceCell;
use std::collections::HashMap;

use engine::error::Result;
use engine::model::{FiledTable, MAX_KEY_LEVELS};
use itertools::Itertools;

use super::rows::{Datum, FiledRow, Rows};

/// A table and one of its rows, by their places.
pub type RowRef = (usize, usize);

pub struct RowNames<'a> {
    tables: &'a [FiledTable],
    rows: &'a Rows,
    by_id: Vec<HashMap<&'a str, usize>>,
    /// For each row of a table with a local id, whether its natural key is its name.
    goes_by_key: Vec<Vec<bool>>,
    /// The names that have been worked out, by table and row.
    known: Vec<Vec<OnceCell<Datum>>>,
}

impl<'a> RowNames<'a> {
    pub fn new(tables: &'a [FiledTable], rows: &'a Rows) -> Self {
        let of_table = |(table, rows): (&'a FiledTable, &'a Option<Vec<FiledRow>>)| {
            let rows = rows.as_deref().filter(|_| table.local_id.is_some()).unwrap_or_default();
            let by_id: HashMap<_, _> =
                rows.iter().zip(0..).filter_map(|(row, place)| Some((&**row.id(table)?, place))).collect();
            let is_keyed = table.has_natural_key();
            let inherits = table.key.iter().any(|&column| table.joins_by(column));
            let key = |row: &'a FiledRow| {
                (row.parent.filter(|_| inherits), table.key.iter().map(|&it| row.get(it)).collect_vec())
            };
            let counts = rows.iter().filter(|_| is_keyed && !by_id.is_empty()).map(key).counts();
            let goes_by_key = |row: &'a FiledRow| {
                let is_told_apart = || {
                    let key = key(row);
                    counts[&key] == 1 && key.1.iter().any(|value| *value != Some(&Datum::Null))
                };
                is_keyed && (row.id(table).is_none() || is_told_apart())
            };
            let goes_by_key = rows.iter().map(goes_by_key).collect_vec();
            (by_id, goes_by_key)
        };
        let (by_id, goes_by_key): (_, Vec<Vec<_>>) = tables.iter().zip(rows).map(of_table).unzip();
        let known = goes_by_key.iter().map(|rows| vec![OnceCell::new(); rows.len()]).collect();
        Self { tables, rows, by_id, goes_by_key, known }
    }

    pub fn row(&self, (table, row): RowRef) -> &'a FiledRow {
        &self.rows[table].as_ref().expect("the table has rows")[row]
    }

    pub fn with_id(&self, table: usize, id: &str) -> Option<usize> {
        self.by_id[table].get(id).copied()
    }

    pub fn has_ids(&self, table: usize) -> bool {
        !self.by_id[table].is_empty()
    }

    pub fn all_go_by_key(&self, table: usize) -> bool {
        !self.goes_by_key[table].contains(&false)
    }

    /// The parent row and its column, if the row takes this column's value from the row that it is nested in.
    pub fn inherited(&self, at: RowRef, column: usize) -> Option<(RowRef, usize)> {
        let join = self.tables[at.0].parent.as_ref().filter(|join| !join.is_link_table)?;
        let place = join.columns.iter().position(|&it| it == column)?;
        Some(((join.table, self.row(at).parent?), join.parent_columns[place]))
    }

    pub fn name(&self, at: RowRef) -> Result<Datum> {
        self.name_within(at, MAX_KEY_LEVELS)
    }

    /// What tells the row from the others of its table.
    pub fn key(&self, at: RowRef) -> Result<Datum> {
        let table = &self.tables[at.0];
        let columns =
            if table.key.is_empty() { (0..table.columns.len()).collect() } else { table.key.clone() };
        match table.local_id {
            Some(_) => self.name(at),
            None => columns.into_iter().map(|column| self.value(at, column)).try_collect().map(Datum::Key),
        }
    }

    /// The row's value in a column, with a name in place of each id.
    pub fn value(&self, at: RowRef, column: usize) -> Result<Datum> {
        self.value_within(at, column, MAX_KEY_LEVELS)
    }

    /// The value that the row itself gives for a column, with a name in place of each id.
    pub fn own_value(&self, at: RowRef, column: usize) -> Result<Option<Datum>> {
        let references = self.tables[at.0].columns[column].references;
        self.row(at).get(column).map(|value| self.with_names(value, references, MAX_KEY_LEVELS)).transpose()
    }

    fn name_within(&self, at: RowRef, levels: usize) -> Result<Datum> {
        let (table, row) = (&self.tables[at.0], self.row(at));
        if !self.goes_by_key[at.0][at.1] {
            return Ok(row.id(table).cloned().map_or(Datum::Null, Datum::Text));
        }
        if let Some(known) = self.known[at.0][at.1].get() {
            return Ok(known.clone());
        }
        let levels = levels.checked_sub(1).ok_or_else(|| {
            let error = row
                .place
                .error(format!("the row's key leads back to itself, or through over {MAX_KEY_LEVELS} rows"));
            error.hint(format!("Give table {} a key without that reference.", table.shown))
        })?;
        let name =
            Datum::Key(table.key.iter().map(|&column| self.value_within(at, column, levels)).try_collect()?);
        Ok(self.known[at.0][at.1].get_or_init(|| name).clone())
    }

    fn value_within(&self, at: RowRef, column: usize, levels: usize) -> Result<Datum> {
        let table = &self.tables[at.0];
        match (self.inherited(at, column), self.row(at).get(column)) {
            (Some((parent, column)), _) => self.value_within(parent, column, levels),
            _ if table.local_id == Some(column) => self.name_within(at, levels),
            (None, Some(value)) => self.with_names(value, table.columns[column].references, levels),
            (None, None) => {
                Ok(table.columns[column].default.as_deref().map_or(Datum::Null, |it| Datum::Text(it.into())))
            }
        }
    }

    fn with_names(&self, value: &Datum, references: Option<usize>, levels: usize) -> Result<Datum> {
        match (value, references) {
            (Datum::Text(id), Some(target)) if let Some(row) = self.with_id(target, id) => {
                self.name_within((target, row), levels)
            }
            (Datum::Key(parts), Some(target)) => {
                let table = &self.tables[target];
                let part = |(part, &column): (&Datum, &usize)| {
                    self.with_names(part, table.columns[column].references, levels)
                };
                parts.iter().zip(&table.key).map(part).try_collect().map(Datum::Key)
            }
            _ => Ok(value.clone()),
        }
    }
}

/// The texts in a value, for a message or a file's name.
pub fn leaves(value: &Datum) -> Vec<Option<&str>> {
    match value {
        Datum::Null => vec![None],
        Datum::Text(text) => vec![Some(text)],
        Datum::Key(parts) => parts.iter().flat_map(leaves).collect(),
    }
}
