//! Reads the digests of a table's rows, and of its changes, in the order of a base's keys.

use crate::error::Result;
use crate::model::{
    Changes, Keys, Layout, Side, Sighting, Table, digest_of, joined_bytes, key_bytes, numbered,
};
use crate::session::{Row, Spool, Value};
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

    /// Returns the digests of each change as a row that `sighting` reads. The row starts with the change's `id`, and
    /// ends with the further columns of `more`. `more` has the `id` of some of the changes, and those further columns.
    pub fn of_changes(&self, changes: &Changes, more: &Spool) -> Result<Spool> {
        sql!(
            "SELECT id, coalesce(o.key, n.key) AS key, o.cells AS here, n.cells AS there, m.*
             FROM {old} o FULL JOIN {new} n USING (id) LEFT JOIN (SELECT id AS more_id, m.* FROM {more} m) m(more_id, same_id) ON more_id = id
             ORDER BY 2, 1",
            old = self.of_rows(&changes.old)?,
            new = self.of_rows(&changes.new)?,
            more
        )
        .join_spools()
    }

    /// Returns `id, key, cells` of the old or the new rows of some changes.
    pub fn of_rows(&self, rows: &Spool) -> Result<Spool> {
        let value = |place: usize| sql!("s.c{n}", n = place + 1);
        let mut key = self.of(&self.key(), true, value);
        key.extend(self.layout.key.is_empty().then(|| sql!("coalesce(s.nth, 0)")));

        sql!(
            "SELECT id, {key} AS key, {cells} AS cells FROM {rows} s",
            key = Self::packed(&key),
            cells = Self::packed(&self.of(&self.places, false, value)),
            rows
        )
        .to_spool()
    }

    /// Where the further columns of `more` start in a row of `of_changes`.
    pub const MORE: usize = 6;

    /// The digests as `key_bytes` would write them.
    fn packed(digests: &[Sql]) -> Sql {
        let bytes =
            digests.iter().map(|digest| sql!("int8send({digest} # '{sign}')", digest, sign = i64::MIN));
        joined_bytes(bytes)
    }

    pub fn unpacked(row: &Row, column: usize) -> Option<Vec<i64>> {
        let words = row.bytes(column)?.as_chunks().0.iter();
        Some(words.map(|&bytes| i64::from_be_bytes(bytes) ^ i64::MIN).collect())
    }

    pub fn sighting(row: &Row) -> Sighting {
        let digests = |column| Self::unpacked(row, column);
        Sighting { key: digests(1).unwrap_or_default(), here: digests(2), there: digests(3) }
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
