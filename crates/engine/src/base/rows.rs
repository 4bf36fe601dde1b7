//! Reads the digests of a table's rows, and of its changes, in the order of a base's keys.

use crate::error::Result;
use crate::model::{Changes, Keys, Layout, Side, Sighting, Table, digest_of, key_bytes, numbered};
use crate::session::{Row, Spool, SpoolColumns, Value};
use crate::sql::Sql;

/// A layout, fitted to its table.
pub struct Digests<'a> {
    pub table: &'a Table,
    pub layout: &'a Layout,
    /// The place in the table of each of the layout's columns.
    pub places: Vec<usize>,
}

fn ints(row: &Row, first: usize, count: usize) -> Vec<i64> {
    (first..first + count).map(|column| row.int(column).expect("a digest is never NULL")).collect()
}

/// The digests are stored as `key_bytes` writes them.
const SIGHTINGS: SpoolColumns = columns!(id: INT8, key: BYTEA, here: BYTEA, there: BYTEA, is_unfounded: INT8);

fn push(
    sightings: &Spool,
    id: i64,
    Sighting { key, here, there }: &Sighting,
    is_unfounded: bool,
) -> Result<()> {
    let [here, there] = [here, there].map(|cells| cells.as_deref().map(key_bytes));
    let [here, there] = [&here, &there].map(|cells| cells.as_deref().map_or(Value::Null, Value::Bytes));
    sightings.push(&[
        Value::Int(id),
        Value::Bytes(&key_bytes(key)),
        here,
        there,
        Value::Int(is_unfounded.into()),
    ])
}

/// Collects rows that start with `id, key`, and puts them in the order of their keys. Rows with integer keys come in
/// that order, and need no sort.
pub(super) struct ByKey {
    rows: Spool,
    earlier: Vec<i64>,
    is_sorted: bool,
}

impl ByKey {
    pub fn new(rows: Spool) -> Self {
        Self { rows, earlier: Vec::new(), is_sorted: true }
    }

    /// The spool to which the next row is to be added.
    pub fn for_key(&mut self, key: &[i64]) -> &Spool {
        self.is_sorted &= *self.earlier <= *key;
        key.clone_into(&mut self.earlier);
        &self.rows
    }

    pub fn sorted(self) -> Result<Spool> {
        if self.is_sorted {
            Ok(self.rows)
        } else {
            sql!("TABLE {rows} ORDER BY 2, 1", rows = self.rows).to_spool()
        }
    }
}

impl<'a> Digests<'a> {
    /// `None` if the table has lost one of the columns.
    pub fn new(table: &'a Table, layout: &'a Layout) -> Option<Self> {
        Some(Self { table, layout, places: layout.places(table)? })
    }

    /// The places in the table of the columns that make an entry's key.
    pub fn key(&self) -> Vec<usize> {
        match self.layout.key.is_empty() {
            true => self.places.clone(),
            false => self.layout.key.iter().map(|&column| self.places[column]).collect(),
        }
    }

    /// The places in the layout of these columns of the table, if it has them all.
    pub fn in_layout(&self, columns: &[usize]) -> Option<Vec<usize>> {
        columns.iter().map(|column| self.places.iter().position(|place| place == column)).collect()
    }

    fn of(&self, columns: &[usize], as_key: bool, value: impl Fn(usize) -> Sql) -> Vec<Sql> {
        let as_key = as_key && !self.layout.key.is_empty();
        columns.iter().map(|&place| digest_of(&self.table.columns()[place], &value(place), as_key)).collect()
    }

    /// Calls `each` with the key and the digests of the rows `t` here that meet the condition.
    pub fn each_here(
        &self,
        side: &Side,
        condition: &Sql,
        mut each: impl FnMut(Vec<i64>, Vec<i64>) -> Result<()>,
    ) -> Result<()> {
        let (key, value) = (self.key(), |place: usize| side.value(place).clone());
        let key_digests = self.of(&key, true, value);
        // An integer is its own digest, so the table's index has the rows in order.
        let order = key.iter().zip(&key_digests).map(|(&place, digest)| match &self.table.columns()[place] {
            column if column.ty.is_integer() && column.not_null => side.value(place),
            _ => digest,
        });
        let is_keyless = self.layout.key.is_empty();
        let cells = if is_keyless { Vec::new() } else { self.of(&self.places, false, value) };
        let query = sql!(
            "SELECT {key}{cells} FROM {from} t WHERE {condition} ORDER BY {order}",
            key = Sql::list(&key_digests),
            cells = Sql::more(&cells),
            from = side.from,
            condition,
            order = Sql::list(order)
        );
        let (mut earlier, mut copy) = (Vec::new(), 0);
        query.each(|row| {
            let key = ints(row, 0, key.len());
            if !is_keyless {
                let cells = ints(row, key.len(), cells.len());
                return each(key, cells);
            }
            copy = if key == earlier { copy + 1 } else { 1 };
            earlier.clone_from(&key);
            each([&key[..], &[copy]].concat(), key)
        })
    }

    /// Calls `each` for every change, in the order of their `id`. It gets that id, the change's digests, and the row of
    /// `more` that starts with the same id.
    pub fn each_change(
        &self,
        changes: &Changes,
        more: &Spool,
        mut each: impl FnMut(i64, Sighting, Option<&Row>) -> Result<()>,
    ) -> Result<()> {
        let (mut old, mut more) = (self.of_rows(&changes.old)?.reader(), more.sorted()?.reader());
        let mut add = |id: i64, sighting: Sighting| {
            let has_more = more.seek(id);
            each(id, sighting, more.row().filter(|_| has_more))
        };
        let mut up_to = |last: i64, new: Option<(Vec<i64>, Vec<i64>)>| {
            while let Some(id) = old.id().filter(|&id| id < last) {
                add(id, Self::sighting(old.row().expect("it has an id")))?;
                old.advance();
            }
            let Some((key, cells)) = new else { return Ok(()) };
            let old_row = old.row().filter(|row| row.id() == last).map(Self::sighting);
            old.seek(last + 1);
            add(
                last,
                Sighting {
                    there: Some(cells),
                    ..old_row.unwrap_or(Sighting { key, here: None, there: None })
                },
            )
        };
        self.each_row(&changes.new, |id, key, cells| up_to(id, Some((key, cells))))?;
        up_to(i64::MAX, None)
    }

    /// Calls `each` with the `id`, the key and the cells of the old or the new rows of some changes.
    fn each_row(
        &self,
        rows: &Spool,
        mut each: impl FnMut(i64, Vec<i64>, Vec<i64>) -> Result<()>,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let (value, is_keyless) = (|place: usize| sql!("s.c{n}", n = place + 1), self.layout.key.is_empty());
        let key =
            if is_keyless { vec![sql!("coalesce(s.nth, 0)")] } else { self.of(&self.key(), true, value) };
        let query = sql!(
            "SELECT id, {key}{cells} FROM {rows} s ORDER BY id",
            key = Sql::list(&key),
            cells = Sql::more(self.of(&self.places, false, value)),
            rows
        );
        query.each(|row| {
            let (key, cells) = (ints(row, 1, key.len()), ints(row, 1 + key.len(), self.places.len()));
            each(row.id(), if is_keyless { [&cells[..], &key].concat() } else { key }, cells)
        })
    }

    /// Returns a row for `sighting` of each of these rows, with its cells as this side's.
    pub fn of_rows(&self, rows: &Spool) -> Result<Spool> {
        let all = Spool::of(SIGHTINGS)?;
        self.each_row(rows, |id, key, cells| {
            push(&all, id, &Sighting { key, here: Some(cells), there: None }, false)
        })?;
        Ok(all)
    }

    /// Returns a row for `sighting` of each change, in the order of the keys. `unfounded` has the `id` of some changes.
    pub fn sightings(&self, changes: &Changes, unfounded: &Spool) -> Result<Spool> {
        let mut all = ByKey::new(Spool::of(SIGHTINGS)?);
        self.each_change(changes, unfounded, |id, sighting, more| {
            push(all.for_key(&sighting.key), id, &sighting, more.is_some())
        })?;
        all.sorted()
    }

    pub fn sighting(row: &Row) -> Sighting {
        let digests = |column| {
            let words = row.bytes(column)?.as_chunks().0.iter();
            Some(words.map(|&bytes| i64::from_be_bytes(bytes) ^ i64::MIN).collect())
        };
        Sighting { key: digests(1).unwrap_or_default(), here: digests(2), there: digests(3) }
    }

    /// Whether a row of `sightings` is that of an unfounded change.
    pub fn is_unfounded(row: &Row) -> bool {
        row.int(4) == Some(1)
    }

    /// The digests of keys that are given as text, for these columns of the table.
    pub fn of_keys(&self, columns: &[usize], keys: &Keys) -> Result<Vec<Vec<i64>>> {
        let typed = |place: usize| {
            let n = columns.iter().position(|&column| column == place).map(|n| n + 1);
            let column = &self.table.columns()[place];
            sql!("k.v{n}::{ty}", n, ty = column.ty.bare)
        };
        sql!(
            "SELECT {digests} FROM unnest({arrays}) k({names})",
            digests = Sql::list(self.of(columns, true, typed)),
            arrays = Sql::list(&keys.0),
            names = Sql::list(numbered("", "v", columns.len()))
        )
        .collect(|row| Ok(ints(row, 0, columns.len())))
    }

    /// Adds a key, or the start of some keys, to a spool of `key bytea`.
    pub fn push_key(keys: &Spool, key: &[i64]) -> Result<()> {
        keys.push(&[Value::Bytes(&key_bytes(key))])
    }
}
