//! Holds the sequences behind unique keys to the range of one node of a tree, so that no two nodes draw the same key.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::model::KeyShare;
use super::model::KeyShare::{Numbered, Provisional};
use crate::apply::{Sequence, SequenceState, sequences_of};
use crate::error::{Code, Error, Result};
use crate::model::Table;
use crate::seam::TableOid;
use crate::session;
use crate::sql::Sql;

/// The root has more `integer` keys than the others, since it has used some before there was a tree.
const ROOT_INTEGERS: i64 = 100_000_000;
const INTEGERS: i64 = 2_000_000;
const BIGINTS: i64 = 1_000_000_000_000;
const PAST_INTEGERS: i64 = 1 << 31;
/// The provisional ranges lie above those of all numbers. Each starts somewhere among the first `SPREAD` keys there,
/// and they all end together.
const PROVISIONAL_INTEGERS: RangeInclusive<i64> = 2_100_000_001..=PAST_INTEGERS - 1;
const PROVISIONAL_BIGINTS: RangeInclusive<i64> = 9001 * BIGINTS + 1..=(1 << 53) - 1;
const INTEGER_SPREAD: u64 = 40_000_000;
const BIGINT_SPREAD: u64 = 5 * BIGINTS as u64;
/// A node that was restored skips at least `SKIPPED_BIGINTS` of its `bigint` keys, or one in `SKIPPED_PART` of its
/// `integer` keys.
const SKIPPED_BIGINTS: i64 = 100_000_000;
const SKIPPED_PART: i64 = 40;
const WARN_AT_PERCENT: i128 = 80;

const WIDEN: &str = "Make the column a bigint on every node; the next exchange gives it a wider range. Or pass sequences => false to syncunit_set_table, and keep the keys apart yourself.";

pub struct Range {
    /// The tables that draw from the sequence.
    pub tables: Vec<TableOid>,
    sequence: Sequence,
    /// The SQL for finding the highest key in use. It is only set if the column holds the sequence's bare numbers.
    highest: Option<(Sql, Sql)>,
    bytes: i16,
    share: KeyShare,
}

/// The ranges of these tables' sequences, for the node with this share. A sequence that serves several columns gets the
/// range of the narrowest.
pub fn ranges<'a>(tables: impl Iterator<Item = &'a Table>, share: KeyShare) -> Result<Vec<Range>> {
    let mut ranges = Vec::new();
    for table in tables.filter(|table| table.config.options.sequences) {
        for sequence in sequences_of(table.oid())? {
            let Some(place) = table.relation.position(&sequence.column) else { continue };
            let column = &table.columns()[place];
            if table.relation.keys.iter().flatten().contains(&column.name) && !table.ignores(&column.name) {
                let bytes = match column.ty.bare.as_str() {
                    "smallint" => 2,
                    "integer" => 4,
                    "bigint" => 8,
                    _ => sequence.bytes,
                };
                let highest =
                    (column.ty.category == 'N').then(|| (column.value(), table.relation.own_rows()));
                ranges.push(Range { tables: vec![table.oid()], sequence, highest, bytes, share });
            }
        }
    }
    ranges.sort_by(|a, b| (&a.sequence.name, a.bytes).cmp(&(&b.sequence.name, b.bytes)));
    ranges.dedup_by(|wider, narrowest| {
        let is_same = wider.sequence.name == narrowest.sequence.name;
        narrowest.tables.extend(wider.tables.iter().filter(|_| is_same));
        is_same
    });
    Ok(ranges)
}

/// Gives the sequences of the tables `freed` their open end back, except those that also serve the tables `staying`. Each
/// goes on from where it is. The current role must own them.
pub fn lift_ranges(freed: &[TableOid], staying: &[TableOid]) -> Result<()> {
    let of_all = |tables: &[TableOid]| -> Result<Vec<Sequence>> {
        tables.iter().copied().map(sequences_of).flatten_ok().collect()
    };
    let staying = of_all(staying)?;
    for sequence in of_all(freed)?.iter().unique_by(|sequence| &sequence.name) {
        let Sequence { name, min, max, .. } = sequence;
        let bounds = match max.checked_sub(*min) {
            _ if staying.iter().any(|other| other.name == *name) => continue,
            _ if [ROOT_INTEGERS, BIGINTS].contains(max) => "NO MAXVALUE",
            span if [Some(INTEGERS - 1), Some(BIGINTS - 1)].contains(&span) || is_provisional(sequence) => {
                "NO MINVALUE NO MAXVALUE START 1"
            }
            _ => continue,
        };
        let alter = sql!("ALTER SEQUENCE {name} {bounds}", name = Sql::from_server(name.clone()), bounds);
        if let Err(error) = session::subtransaction(|| alter.run())? {
            let hint = format!("Have its owner run: {};", alter.as_str());
            session::warning(error.during(format!("sequence {name} still ends at {max}")).hint(hint));
        }
    }
    Ok(())
}

fn is_provisional(Sequence { min, max, .. }: &Sequence) -> bool {
    [PROVISIONAL_INTEGERS, PROVISIONAL_BIGINTS].iter().any(|all| all.contains(min) && all.end() == max)
}

impl Range {
    pub fn serves(&self, table: TableOid) -> bool {
        self.tables.contains(&table)
    }

    /// The range that the sequence should have. `None` if the column is too narrow to share, or the sequence counts
    /// down.
    fn wanted(&self) -> Option<RangeInclusive<i64>> {
        let Sequence { max, increment, .. } = &self.sequence;
        let min = if is_provisional(&self.sequence) { 1 } else { self.sequence.min };
        let within = |all: RangeInclusive<i64>, start: u64| all.start() + start as i64..=*all.end();
        let range = match (self.bytes, self.share) {
            (4, Provisional(name)) => within(PROVISIONAL_INTEGERS, name % INTEGER_SPREAD),
            (8, Provisional(name)) => within(PROVISIONAL_BIGINTS, name % BIGINT_SPREAD),
            (4, Numbered(0)) => min.min(ROOT_INTEGERS)..=ROOT_INTEGERS,
            (4, Numbered(n)) => {
                ROOT_INTEGERS + (i64::from(n) - 1) * INTEGERS + 1..=ROOT_INTEGERS + i64::from(n) * INTEGERS
            }
            // The root's column has been widened from `integer`. The other nodes have keys above its old range, so it
            // goes on past all of those.
            (8, Numbered(0)) if *max == ROOT_INTEGERS => PAST_INTEGERS..=BIGINTS,
            (8, Numbered(0)) => min.min(BIGINTS)..=BIGINTS,
            (8, Numbered(n)) => i64::from(n) * BIGINTS + 1..=(i64::from(n) + 1) * BIGINTS,
            _ => return None,
        };
        (*increment > 0 && (self.bytes == 8 || *range.end() < PAST_INTEGERS)).then_some(range)
    }

    fn is_set(&self, wanted: &RangeInclusive<i64>) -> bool {
        (self.sequence.min..=self.sequence.max) == *wanted
    }

    fn unfit(&self, why: &str) -> Error {
        let Sequence { name, column, .. } = &self.sequence;
        Error::new(
            Code::SequenceGeneratorLimitExceeded,
            format!("sequence {name} of column \"{column}\" {why}"),
        )
        .hint(WIDEN)
    }

    pub fn set(&self) -> Result<()> {
        let Some(wanted) = self.wanted() else {
            session::warning(self.unfit("cannot be given a range of its own"));
            return Ok(());
        };
        if self.is_set(&wanted) {
            return Ok(());
        }
        let (min, max) = (*wanted.start(), *wanted.end());
        let SequenceState { last_value: last, is_called } = self.sequence.state()?;
        if self.share == Numbered(0) && last > max && !is_provisional(&self.sequence) {
            return Err(self.unfit(&format!("is past the root's range, which ends at {max}")));
        }
        let highest = self.highest.as_ref().map(|(value, rows)| {
            sql!(
                "SELECT max({value})::int8 FROM {rows} t WHERE {value} BETWEEN {min} AND {max}",
                value,
                rows,
                min,
                max
            )
            .first_int()
        });
        let next = highest.transpose()?.flatten().map_or(min, |highest| highest + 1);
        let is_right = wanted.contains(&last) && if is_called { last + 1 >= next } else { last >= next };
        let restart = (!is_right).then(|| sql!(" RESTART {next}", next = next.min(max)));
        let alter = sql!(
            "ALTER SEQUENCE {name} AS {ty} MINVALUE {min} MAXVALUE {max} START {min} NO CYCLE{restart}",
            name = Sql::from_server(self.sequence.name.clone()),
            ty = if self.bytes.max(self.sequence.bytes) == 8 { "bigint" } else { "integer" },
            restart = restart.unwrap_or_default(),
            min,
            max
        );
        alter.run().map_err(|error| {
            error
                .during(format!("could not give sequence {} this node's range of keys", self.sequence.name))
                .hint(format!("Have its owner run: {};", alter.as_str()))
        })
    }

    /// Moves the sequence past the keys that the node may have drawn after the backup that this database was made
    /// from. Nobody here knows how many those are, so it skips generously. The distance is random, since one backup may
    /// be restored twice.
    pub fn skip_ahead(&self) -> Result<()> {
        let Some(wanted) = self.wanted().filter(|wanted| self.is_set(wanted)) else { return Ok(()) };
        let (last, increment) = (self.sequence.state()?.last_value, self.sequence.increment);
        let least = match self.bytes {
            8 => SKIPPED_BIGINTS,
            _ => (wanted.end().saturating_sub(*wanted.start()) / SKIPPED_PART).max(1),
        };
        let skipped =
            (least + session::random()?.rem_euclid(least)).min(wanted.end().saturating_sub(last) / 2);
        let restart = sql!(
            "ALTER SEQUENCE {name} RESTART {next}",
            name = Sql::from_server(self.sequence.name.clone()),
            next = last + skipped / increment * increment
        );
        if skipped < increment { Ok(()) } else { restart.run() }
    }

    /// Why two nodes may draw the same key, or why this node will soon run out of keys.
    pub fn problem(&self) -> Result<Option<Error>> {
        let Some(wanted) = self.wanted() else {
            return Ok(Some(self.unfit("cannot be given a range of its own")));
        };
        let (min, max, last) = (*wanted.start(), *wanted.end(), self.sequence.state()?.last_value);
        if !self.is_set(&wanted) {
            let problem = self.unfit(&format!("is not held to this node's range, {min} to {max}"));
            return Ok(Some(problem.hint("Call syncunit_route again.")));
        }
        let used = (i128::from(last) - i128::from(min)) * 100 / (i128::from(max) - i128::from(min)).max(1);
        Ok((used >= WARN_AT_PERCENT).then(|| {
            self.unfit(&format!("has used {used}% of this node's range, and has {} keys left", max - last))
        }))
    }
}
