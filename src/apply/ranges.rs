//! Holds the sequences behind unique keys to the range of one node of a tree, so that no two nodes draw the same key.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::sequences::{Sequence, State, sequences_of};
use crate::error::{Code, Error, Result};
use crate::model::Table;
use crate::sql::Sql;

/// The root has more `integer` keys than the others, since it has used some before there was a tree.
const ROOT_INTEGERS: i64 = 100_000_000;
const INTEGERS: i64 = 2_000_000;
const BIGINTS: i64 = 1_000_000_000_000;
const PAST_INTEGERS: i64 = 1 << 31;
const WARN_AT_PERCENT: i128 = 80;

const WIDEN: &str = "Make the column a bigint on every node; the next exchange gives it a wider range. Or pass sequences => false to syncunit_set_table, and keep the keys apart yourself.";

pub struct Range {
    pub table: u32,
    sequence: Sequence,
    /// For the highest key that is there, if the column holds the bare numbers.
    highest: Option<(Sql, Sql)>,
    bytes: i16,
    number: i32,
}

/// Those of the node with this number. A sequence that serves several columns gets the range of the narrowest.
pub fn ranges<'a>(tables: impl Iterator<Item = &'a Table>, number: i32) -> Result<Vec<Range>> {
    let mut ranges = Vec::new();
    for table in tables.filter(|table| table.config.sequences) {
        for sequence in sequences_of(table)? {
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
                ranges.push(Range { table: table.oid(), sequence, highest, bytes, number });
            }
        }
    }
    ranges.sort_by_key(|range| range.bytes);
    Ok(ranges.into_iter().unique_by(|range| range.sequence.name.clone()).collect())
}

impl Range {
    /// `None` if the column is too narrow to share, or the sequence counts down.
    fn wanted(&self) -> Option<RangeInclusive<i64>> {
        let (Sequence { min, max, increment, .. }, n) = (&self.sequence, i64::from(self.number));
        let range = match (self.bytes, n) {
            (4, 0) => (*min).min(ROOT_INTEGERS)..=ROOT_INTEGERS,
            (4, _) => ROOT_INTEGERS + (n - 1) * INTEGERS + 1..=ROOT_INTEGERS + n * INTEGERS,
            // Once it was an integer, and the other nodes have keys above its old range.
            (8, 0) if *max == ROOT_INTEGERS => PAST_INTEGERS..=BIGINTS,
            (8, 0) => (*min).min(BIGINTS)..=BIGINTS,
            (8, _) => n * BIGINTS + 1..=(n + 1) * BIGINTS,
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
            Code::ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED,
            format!("sequence {name} of column \"{column}\" {why}"),
        )
        .hint(WIDEN)
    }

    pub fn set(&self) -> Result<()> {
        let Some(wanted) = self.wanted() else {
            crate::pg::warning(self.unfit("cannot be given a range of its own"));
            return Ok(());
        };
        if self.is_set(&wanted) {
            return Ok(());
        }
        let (min, max) = (*wanted.start(), *wanted.end());
        let State { last_value: last, is_called } = self.sequence.state()?;
        if self.number == 0 && last > max {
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

    /// Why two nodes may draw the same key, or this one soon none.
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
