//! Tells which lines of a diff are not written, because an edit made at the destination is kept.

use std::collections::HashSet;

use engine::error::Result;
use engine::sql::Sql;
use itertools::Itertools;

use crate::destination::Destination;
use crate::records::Record;

/// The units in which an edit made here is kept.
pub struct Keeping(HashSet<i64>);

impl Keeping {
    /// Looks at the units of a diff, in the transaction that is open.
    pub fn among(destination: &Destination, diff: &[Record]) -> Result<Self> {
        let keeping = sql!(
            "SELECT DISTINCT unit_id FROM syncunit.unit JOIN syncunit.run_table USING (run_id, entity)
             WHERE unit_id = ANY ({units}) AND base ->> 'local_edits' = 'keep'",
            units = Sql::ints(diff.iter().map(|it| it.number("unit_id")).dedup())
        );
        Ok(Self(
            destination
                .query(&[("unit_id", "bigint")], &keeping)?
                .iter()
                .map(|it| it.number("unit_id"))
                .collect(),
        ))
    }

    /// Whether the destination's value stays in this line of the diff.
    pub fn stays(&self, line: &Record) -> bool {
        match line.get("settle") {
            "settled: here" => true,
            "settled: there" => false,
            _ => line.get("changed") == "here" && self.0.contains(&line.number("unit_id")),
        }
    }
}
