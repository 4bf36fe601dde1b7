//! The method for a source that has the extension. Both sides fold their rows into a sketch with room to
//! spare, and the source sends only as much of its own as the difference turns out to need.

use super::finding::{Finding, TOO_MANY, TableSearch};
use super::hashes::{HashedValue, is_among};
use super::{auto, hashes, keys};
use crate::compare::scan::codec::{MergeKey, codec};
use crate::error::Result;
use crate::model::{Reading, Selection, Side, Type};
use crate::session;
use crate::session::{Batch, Spool, progress};
use crate::sketch::{Shape, Sketch};
use crate::sql::Sql;
use crate::words::Phase;

/// The size of the first part of a sketch that the source sends. It is enough to decode a few dozen rows, or else to
/// estimate how many differ.
const FIRST_SIZE: usize = 32;

/// The room in a cell for a key column whose length varies. A longer key is found by a second scan.
const VARYING_BYTES: usize = 32;

/// How many values are passed to the sketch function directly. A function takes at most 100 arguments, so further
/// values are hashed in groups first.
const DIRECT_VALUES: usize = 50;
const VALUES_IN_A_HASH: usize = 99;

struct Sketches<'a> {
    search: &'a TableSearch<'a>,
    values: Vec<HashedValue<'a>>,
    /// The size of each key column in a cell, unless it varies. Empty if the cells carry no key.
    key: Vec<Option<usize>>,
    shape: Shape,
}

enum SketchDifference {
    Decoded(Decoded),
    /// Too many rows differ for the sketch to decode: about this many.
    TooLarge(usize),
    Foreign,
}

struct Decoded {
    /// Rows of `Changes` with their key alone.
    keys: Spool,
    hashes: Vec<i64>,
    has_all_keys: bool,
}

pub fn find(search: &TableSearch, room: usize) -> Result<Finding> {
    let values = hashes::values(search.pair);
    let mut key: Vec<_> = values[..search.pair.table().key.len()]
        .iter()
        .map(|value| value.ty.and_then(|ty: &Type| session::sent_width(ty.oid)))
        .collect();
    let words = |key: &[Option<usize>]| {
        key.iter().map(|width| width.unwrap_or(VARYING_BYTES)).sum::<usize>().div_ceil(8)
    };
    // A key that was cut or rounded on its way into a cell would find another row, or none.
    let is_lossy =
        |reading: &Reading| reading.loses.is_some() && search.pair.table().key.contains(&reading.column);
    if key.len() > DIRECT_VALUES || search.pair.readings.iter().any(is_lossy) {
        key.clear();
    }
    let mut sketches =
        Sketches { search, shape: Shape::new(room, words(&key).min(Shape::MAX_KEY_WORDS)), values, key };

    let decoded = loop {
        let estimate = match sketches.difference()? {
            SketchDifference::Decoded(decoded) => break decoded,
            SketchDifference::Foreign => {
                return Ok(Finding::Unknown("the source makes its sketches in another way"));
            }
            SketchDifference::TooLarge(estimate) => estimate,
        };
        // Another scan with a sketch of the right size still costs less than the merge.
        let larger = Shape::new(estimate * 3 / 2, sketches.shape.key_words);
        let fits =
            larger.size > sketches.shape.size * 5 / 4 && estimate <= larger.capacity().min(keys::MAX_FOUND);
        if !fits || !auto::are_few(estimate as i64, auto::SKETCH_PART, search.pair)? {
            return Ok(TOO_MANY);
        }
        sketches.shape = larger;
    };
    let hash_differs = |side: &Side| is_among(&sketches.call("row_hash", &sql!(""), side), &decoded.hashes);
    if decoded.hashes.is_empty() {
        Ok(Finding::Equal)
    } else if search.pair.treatments.is_keyless() {
        Ok(search.copies(hash_differs))
    } else if decoded.has_all_keys {
        keys::of_changes(search.pair, &sql!("{keys}", keys = decoded.keys))
    } else {
        keys::of_rows(search, |side| {
            sql!("{rows} AND {differs}", rows = all_rows(side), differs = hash_differs(side))
        })
    }
}

fn all_rows(side: &Side) -> Sql {
    sql!("{from} t WHERE {inside}", from = side.from, inside = side.condition(&Selection::All))
}

impl Sketches<'_> {
    fn call(&self, function: &'static str, more: &Sql, side: &Side) -> Sql {
        let seed = self.search.seed;
        let list = |values: &[HashedValue]| Sql::list(values.iter().map(|value| &value.sides[side.number]));
        let (direct, rest) = self.values.split_at(self.values.len().min(DIRECT_VALUES));
        // Each group is hashed with two seeds, to get 128 bits.
        let rest = rest.chunks(VALUES_IN_A_HASH).flat_map(|values| {
            [seed, !seed]
                .map(|seed| sql!("syncunit.row_hash('{seed}', {values})", seed, values = list(values)))
        });
        sql!(
            "syncunit.{function}('{seed}'{more}, {direct}{rest})",
            function,
            seed,
            more,
            direct = list(direct),
            rest = Sql::more(rest)
        )
    }

    /// Reads the sketch in a reply. A side without rows sends none, and counts as an empty sketch. Returns `None` if
    /// the server makes its sketches in another way.
    fn parse(&self, reply: &Batch, size: usize) -> Option<Sketch> {
        reply.only(0).map_or_else(|| Some(Sketch::new(self.shape).fold(size)), Sketch::from_bytes)
    }

    fn difference(&self) -> Result<SketchDifference> {
        let TableSearch { source, pair, .. } = *self.search;
        let Shape { size: full, key_words } = self.shape;
        progress::start(Phase::Find, Some(pair.table().oid()), Some(pair.size().rows));
        let shape = sql!(", {full}, {columns}, {key_words}", full, columns = self.key.len(), key_words);
        let [ours, mut reply] = self.search.both(&[], |side| {
            let template = if side.number == 0 {
                "SELECT {sketch} FROM {rows}"
            } else {
                // In the same select list as the aggregate, `keep_sketch` would keep the aggregate from running in
                // parallel.
                "SELECT syncunit.keep_sketch(sketch, {first}) FROM (SELECT {sketch} AS sketch FROM {rows}) s"
            };
            sql!(
                template,
                sketch = self.call("sketch", &shape, side),
                first = FIRST_SIZE,
                rows = all_rows(side)
            )
        })?;
        let (Some(ours), mut size) = (self.parse(&{ ours }, full), FIRST_SIZE) else {
            return Ok(SketchDifference::Foreign);
        };
        let codec = codec(pair, MergeKey::Own)?;
        loop {
            let Some(mut difference) = self.parse(&{ reply }, size) else {
                return Ok(SketchDifference::Foreign);
            };
            self.search.rows.set(difference.rows());
            if !difference.combine(&ours.fold(size), -1) {
                return Ok(SketchDifference::Foreign);
            }
            let estimate = difference.estimate();
            let mut decoded =
                Decoded { keys: pair.treatments.no_rows()?, hashes: Vec::new(), has_all_keys: true };
            let (mut row, mut at_source) = (Batch::default(), 0);
            let is_complete = difference.decode(|entry| {
                session::check_interrupts();
                decoded.hashes.push(entry.hash as i64);
                at_source += i64::from(entry.is_surplus);
                decoded.has_all_keys &= entry.key.is_some_and(|key| self.read_key(key, &mut row));
                if decoded.has_all_keys {
                    codec.store(&decoded.keys, &[session::Value::Null; 2], row.row(0))
                } else {
                    Ok(())
                }
            })?;
            if is_complete {
                self.search.at_least.set(at_source);
                return Ok(SketchDifference::Decoded(decoded));
            }
            // The first estimate may be a third too high.
            if size == full || estimate * 3 / 4 > self.shape.capacity() {
                return Ok(SketchDifference::TooLarge(estimate));
            }
            size = Shape::size_for(estimate * if size == FIRST_SIZE { 12 } else { 11 } / 10)
                .max(size * 4 / 3)
                .min(full);
            let fetch = sql!("SELECT syncunit.kept_sketch({size})", size);
            reply = self.search.received(source.rows(&[], &fetch))?;
        }
    }

    /// Decodes a cell's key into a row as the source would send it, with NULL for all other columns. Returns false if
    /// the key is malformed.
    fn read_key(&self, mut bytes: &[u8], row: &mut Batch) -> bool {
        let TableSearch { pair, .. } = self.search;
        let mut next = |width: &Option<usize>| {
            let length = width.or_else(|| bytes.split_off_first().map(|&length| length.into()))?;
            bytes.split_off(..length)
        };
        let Some(key) = self.key.iter().map(&mut next).collect::<Option<Vec<_>>>() else { return false };
        row.reset(pair.readings.len());
        for reading in &pair.readings {
            match pair.table().key.iter().position(|&column| column == reading.column) {
                Some(place) => row.write(|out| out.extend(key[place])),
                None => row.write_null(),
            }
        }
        true
    }
}
