//! The method for a source with nothing installed: sums of row hashes by bucket, then the hashes in the
//! buckets that differ, then the keys of the rows that do.

use std::collections::BTreeSet;

use itertools::{EitherOrBoth, Itertools};

use super::finding::{Finding, TOO_MANY, TableSearch};
use super::hashes::{HashedValue, is_among, plain_hash};
use super::{hashes, keys};
use crate::error::Result;
use crate::model::{BucketRule, Selection, Side, Summed, TablePair};
use crate::session;
use crate::session::{Batch, Settings, SourceRows};
use crate::sql::Sql;

const ROWS_IN_A_BUCKET: i64 = 64;

/// The most buckets by hash. Rows reach them in no order, so more than the processor's cache holds slow the sum down.
const MOST_BY_HASH: i64 = 1 << 14;
const MOST_BY_RANGE: i64 = 1 << 17;

/// How many buckets are tried first, to see whether summing all is worth it.
const SAMPLE: i64 = 64;

/// The buckets must fit in memory, and sorting the table for them would cost more than all the rest.
pub(super) const SETTINGS: &Settings = &[(c"work_mem", c"32MB"), (c"enable_sort", c"off")];

/// Stands for the bucket of a NULL key, which a view at the source can have.
const NO_BUCKET: i64 = i64::MIN;

pub(super) struct Sums<'a> {
    search: &'a TableSearch<'a>,
    values: Vec<HashedValue<'a>>,
    buckets: BucketRule,
}

/// Whether summing is quicker than sending even over a fast connection. Measured: a value that must be copied or
/// printed costs about as much to hash as to send, and buckets by hash cost more than they save. Several
/// connections or shards that sum outrun the one that sends, though.
pub fn is_quick(pair: &TablePair) -> bool {
    let values = hashes::values(pair);
    session::jobs() > 1
        || pair.is_sharded
        || pair.lead.is_some() && values.iter().filter(|value| !value.is_plain()).count() * 2 <= values.len()
}

pub fn find(search: &TableSearch) -> Result<Finding> {
    let ahead = search.source.summed_ahead().filter(|all| !all.borrow().is_empty());
    let summed = match ahead.and_then(|all| all.borrow_mut().remove(&what_is_summed(search))) {
        Some(summed) => summed,
        None => match Sums::if_promising(search)? {
            Some(sums) => sums.sum(None)?,
            None => return Ok(TOO_MANY),
        },
    };
    let Summed { buckets, differing, all, rows, bytes } = summed;
    search.rows.set(rows);
    search.bytes.update(|earlier| earlier + bytes);
    let sums = Sums::new(search, buckets);
    if differing.is_empty() {
        return Ok(Finding::Equal);
    }
    if differing[0] == NO_BUCKET {
        return Ok(Finding::Unknown(keys::NO_KEYS));
    }
    // The sums have been computed by now, so opening is worthwhile for twice as many buckets.
    if !sums.is_worth(differing.len() / 2, all)? {
        return Ok(TOO_MANY);
    }
    let Some((hashes, buckets)) = sums.open(&differing, all)? else { return Ok(TOO_MANY) };
    let hash_differs = |side: &Side| is_among(&sums.hash(side), &hashes);
    if search.pair.treatments.is_keyless() {
        return Ok(search.copies(hash_differs));
    }
    keys::of_rows(search, |side| {
        sql!(
            "{rows} AND {differs}",
            rows = sums.rows(side, Some(&buckets), all),
            differs = hash_differs(side)
        )
    })
}

/// The rows and values that a table's sums are made of, on both sides.
pub(super) fn what_is_summed(search: &TableSearch) -> String {
    let values = hashes::values(search.pair);
    let of_side = |side: &Side| {
        sql!(
            "{hash} FROM {from} WHERE {inside}",
            hash = plain_hash(&values, side, 0),
            from = side.from,
            inside = side.condition(&Selection::All)
        )
    };
    Sql::list(search.pair.sides().map(of_side)).as_str().to_owned()
}

fn buckets(TableSearch { pair, seed, .. }: &TableSearch) -> Result<BucketRule> {
    let (table, wanted) = (pair.table(), pair.expected_rows() / ROWS_IN_A_BUCKET + 1);
    if let Some(lead) = pair.lead {
        let column = table.columns()[table.key[lead]].value();
        let ends = sql!(
            "SELECT unnest(ARRAY[min({column}), max({column})]::int8[]) FROM {from} t WHERE {scope}",
            column,
            scope = Sql::all(pair.destination.in_scope()),
            from = pair.destination.from
        );
        if let [low, high] = ends.column_of_ints()?[..] {
            let spread = high.abs_diff(low);
            let shift =
                (0..63).find(|shift| spread >> shift < wanted.min(MOST_BY_RANGE) as u64).unwrap_or(63);
            // A column with few values, such as a tenant's id, would give buckets too large to open.
            if spread >= wanted.min(MOST_BY_RANGE) as u64 / 16 {
                return Ok(BucketRule::Range { shift, first: low >> shift, last: high >> shift });
            }
        }
    }
    Ok(BucketRule::Hash {
        seed: !seed,
        mask: (wanted.min(MOST_BY_HASH) as u64).next_power_of_two() as i64 - 1,
    })
}

fn numbers(bytes: Option<&[u8]>) -> impl Iterator<Item = i64> {
    bytes.unwrap_or_default().as_chunks().0.iter().map(|&bytes| i64::from_be_bytes(bytes))
}

impl<'a> Sums<'a> {
    fn new(search: &'a TableSearch<'a>, buckets: BucketRule) -> Self {
        Self { search, values: hashes::values(search.pair), buckets }
    }

    /// `None` if a sample shows that too many buckets differ.
    pub fn if_promising(search: &'a TableSearch<'a>) -> Result<Option<Self>> {
        let sums = Self::new(search, buckets(search)?);
        if let BucketRule::Range { first, last, .. } = sums.buckets
            && search.is_auto
            && last - first > 16 * SAMPLE
        {
            let sample = (0..SAMPLE).map(|n| first + (last - first) * n / SAMPLE).collect_vec();
            let Summed { differing, all, bytes, .. } = sums.sum(Some(&sample))?;
            search.bytes.update(|earlier| earlier + bytes);
            return Ok(sums.is_worth(differing.len(), all)?.then_some(sums));
        }
        Ok(Some(sums))
    }

    fn is_worth(&self, differing: usize, of: usize) -> Result<bool> {
        Ok(!self.search.is_auto || differing * 3 <= of || self.search.source.is_slow()?)
    }

    fn hash(&self, side: &Side) -> Sql {
        plain_hash(&self.values, side, self.search.seed)
    }

    fn bucket(&self, side: &Side) -> Sql {
        let (key, lead) = (self.search.pair.table().key.len(), self.search.pair.lead.unwrap_or(0));
        match self.buckets {
            BucketRule::Range { shift: 0, .. } => self.values[lead].sides[side.number].clone(),
            BucketRule::Range { shift, .. } => {
                sql!("({value})::int8 >> {shift}", value = self.values[lead].sides[side.number], shift)
            }
            BucketRule::Hash { seed, mask } => {
                let key = if key == 0 { &self.values } else { &self.values[..key] };
                sql!("{hash} & {mask}", hash = plain_hash(key, side, seed), mask)
            }
        }
    }

    /// The text after FROM that selects the rows `t` in `buckets`, or every row for `None`. `all` is the total number
    /// of buckets. The text ends in a WHERE clause to which conditions can be added.
    fn rows(&self, side: &Side, buckets: Option<&[i64]>, all: usize) -> Sql {
        let (from, inside) = (&side.from, side.condition(&Selection::All));
        match (buckets, &self.buckets) {
            (Some(buckets), BucketRule::Range { shift, .. }) if buckets.len() * 2 <= all => sql!(
                "(SELECT t.* FROM unnest({starts}) r(start), LATERAL (
                     SELECT {columns} FROM {from} t WHERE {key} BETWEEN r.start AND r.start + {rest} AND {inside} OFFSET 0) t) t WHERE true",
                starts = Sql::ints(buckets.iter().map(|bucket| bucket << shift)),
                from,
                // The role may have been granted only the compared columns.
columns = match side.number == 1 && side.table.is_mapped() {
                    true => sql!("t.*"),
                    false => Sql::list(self.search.pair.readings.iter().map(|reading| Sql::name(&side.table.columns()[reading.column].name))),
                },
key = side.value(side.table.key[self.search.pair.lead.unwrap_or(0)]),
                rest = i64::MAX >> (63 - shift), inside = side.unestimated(&Selection::All)
            ),
            (Some(buckets), _) => sql!("{from} t WHERE {inside} AND {opened}", from, inside, opened = is_among(&self.bucket(side), buckets)),
            (None, _) => sql!("{from} t WHERE {inside}{counted}", from, inside, counted = if side.number == 0 && session::is_extension() { " AND syncunit.count_row()" } else { "" }),
        }
    }

    /// The query for the sums of the `rows`, as `rows` gives them. A sum, unlike an exclusive or, does not lose a row that
    /// comes twice.
    fn query(&self, side: &Side, rows: Sql) -> Sql {
        sql!(
            "SELECT string_agg(int8send(coalesce(bucket::int8, '{none}')) || int8send((sum % 9223372036854775807)::int8), ''), sum(count)::int8
             FROM (SELECT {bucket} AS bucket, sum({hash}), count(*) FROM {rows} GROUP BY 1) s",
            none = NO_BUCKET,
            bucket = self.bucket(side),
            hash = self.hash(side),
            rows
        )
    }

    fn sum(&self, sample: Option<&[i64]>) -> Result<Summed> {
        let before = self.search.bytes.get();
        let replies =
            self.search.both(SETTINGS, |side| self.query(side, self.rows(side, sample, usize::MAX)))?;
        // `Summed` counts these bytes.
        self.search.bytes.set(before);
        Ok(self.summed(&[replies]))
    }

    /// Splits the sums into about `count` shares of whole buckets. Each share has a query for the destination and one for the
    /// source. A share by hash must read the whole table, so there are no more of those than jobs.
    pub fn shares(&self, count: i64) -> Vec<[Sql; 2]> {
        let conditions = |side: &Side| match self.buckets {
            BucketRule::Range { shift, first, last } => {
                let count = count.min(last - first + 1);
                let starts = (1..count).map(|n| Some((first + (last - first + 1) * n / count) << shift));
                let value = &self.values[self.search.pair.lead.unwrap_or(0)].sides[side.number];
                let range = |ends| match ends {
                    (None, None) => sql!("true"),
                    (None, Some(end)) => sql!("(({value}) < {end} OR ({value}) IS NULL)", value, end),
                    (Some(start), None) => sql!("({value}) >= {start}", value, start),
                    (Some(start), Some(end)) => {
                        sql!("({value}) >= {start} AND ({value}) < {end}", value, start, end)
                    }
                };
                [None].into_iter().chain(starts).chain([None]).tuple_windows().map(range).collect_vec()
            }
            BucketRule::Hash { .. } => {
                let count = count.min(session::jobs() as i64);
                (0..count)
                    .map(|n| sql!("({bucket}) % {count} = {n}", bucket = self.bucket(side), count, n))
                    .collect()
            }
        };
        let [ours, theirs] = self.search.pair.sides().map(|side| {
            let query = |within| {
                self.query(side, sql!("{rows} AND {within}", rows = self.rows(side, None, 0), within))
            };
            conditions(side).into_iter().map(query).collect_vec()
        });
        ours.into_iter().zip(theirs).map(Into::into).collect()
    }

    /// What both sides' replies to the queries of all shares come to.
    pub fn summed(&self, replies: &[[Batch; 2]]) -> Summed {
        let [ours, theirs] = [0, 1].map(|side| {
            replies
                .iter()
                .flat_map(|reply| numbers(reply[side].only(0)).tuples())
                .collect::<BTreeSet<(_, _)>>()
        });
        Summed {
            buckets: self.buckets,
            differing: ours.symmetric_difference(&theirs).map(|sum| sum.0).dedup().collect(),
            all: ours.len().max(theirs.len()),
            rows: replies.iter().flat_map(|reply| numbers(reply[1].only(1))).sum(),
            bytes: replies.iter().map(|reply| reply[1].wire_size() as i64).sum(),
        }
    }

    /// Reads the row hashes in these buckets. Returns the hashes that one side has more often than the other, and their
    /// buckets, or `None` if they are too many.
    fn open(&self, buckets: &[i64], all: usize) -> Result<Option<(Vec<i64>, Vec<i64>)>> {
        let TableSearch { pair, source, ref at_least, .. } = *self.search;
        // A bucket comes in slices by the hash's first bits if it may be too large to hold.
        let slices = pair.expected_rows() / all as i64 > 10_000
            || matches!(self.buckets, BucketRule::Range { .. }) && all < 16;
        let query = |side: &Side| {
            sql!(
                "SELECT bucket::int8, {slice}, string_agg(int8send(hash), '')
                 FROM (SELECT {bucket} AS bucket, {hash} AS hash FROM {rows} OFFSET 0) r GROUP BY 1, 2 ORDER BY 1, 2",
                slice = if slices { "hash >> 52" } else { "0::int8" },
                bucket = self.bucket(side),
                hash = self.hash(side),
                rows = self.rows(side, Some(buckets), all)
            )
        };
        let theirs = source.read(query(&pair.source)).map_err(|error| self.search.failure(error))?;
        let mut sides = [query(&pair.destination).into_cursor(Batch::FIRST_FETCH)?, theirs].map(Slices::new);
        let (mut hashes, mut buckets) = (Vec::new(), Vec::new());
        let [ours, theirs] = &mut sides;
        for pair in ours.merge_join_by(theirs, |a: &Slice, b: &Slice| a.0.cmp(&b.0)) {
            let bucket = pair.as_ref().reduce(|a, _| a).0.0;
            let (a, b) = pair.map_any(|slice| slice.1, |slice| slice.1).or_default();
            let before = hashes.len();
            let unmatched = a.into_iter().merge_join_by(b, i64::cmp).filter(|hash| !hash.is_both());
            hashes.extend(
                unmatched
                    .inspect(|hash| at_least.update(|rows| rows + i64::from(hash.is_right())))
                    .map(EitherOrBoth::into_left)
                    .dedup(),
            );
            buckets.extend((hashes.len() > before && buckets.last() != Some(&bucket)).then_some(bucket));
            if hashes.len() > keys::MAX_FOUND {
                break;
            }
        }
        let [ours, theirs] = sides;
        self.search.bytes.set(self.search.bytes.get() + theirs.bytes);
        ours.close()?;
        theirs.close().map_err(|error| self.search.failure(error))?;
        Ok((hashes.len() <= keys::MAX_FOUND).then_some((hashes, buckets)))
    }
}

/// A bucket and a slice of it, with their hashes in order.
type Slice = ((i64, i64), Vec<i64>);

/// Iterates over the slices that the source sends. An error ends the iteration early, and `close` then returns it.
struct Slices<'a> {
    rows: Box<dyn SourceRows + 'a>,
    batch: Batch,
    next: usize,
    bytes: i64,
    outcome: Result<()>,
}

impl<'a> Slices<'a> {
    fn new(rows: Box<dyn SourceRows + 'a>) -> Self {
        Self { rows, batch: Batch::default(), next: 0, bytes: 0, outcome: Ok(()) }
    }

    fn close(self) -> Result<()> {
        self.outcome.and_then(|()| self.rows.close())
    }
}

impl Iterator for Slices<'_> {
    type Item = Slice;

    fn next(&mut self) -> Option<Slice> {
        session::check_interrupts();
        if self.next == self.batch.len() && self.outcome.is_ok() {
            self.outcome = self.rows.next(&mut self.batch);
            (self.next, self.bytes) = (0, self.bytes + self.batch.wire_size() as i64);
        }
        let row = (self.outcome.is_ok() && !self.batch.is_empty()).then(|| self.batch.row(self.next))?;
        self.next += 1;
        let number = |field| numbers(row.field(field)).next().unwrap_or(NO_BUCKET);
        Some(((number(0), number(1)), numbers(row.field(2)).sorted_unstable().collect()))
    }
}
