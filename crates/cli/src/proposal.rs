//! All that a compare has found and that may be applied without someone picking it.

use std::collections::{HashMap, HashSet};

use engine::error::Result;
use engine::model::UNSETTLES;
use engine::sql::Sql;
use itertools::Itertools;
use serde_json::json;

use crate::destination::Destination;
use crate::keeping::Keeping;
use crate::records::Record;

pub struct Proposal {
    /// As a compare lists them.
    pub units: Vec<Record>,
    /// The ids of those that are to be applied.
    pub picked: Vec<i64>,
    pub left_out: HashSet<i64>,
    /// The lines of their diff that are written.
    pub written: Vec<Record>,
}

impl Proposal {
    /// Picks the units that a sync would. It runs in the transaction that is open.
    pub fn of_all(destination: &Destination, units: Vec<Record>) -> Result<Self> {
        let left_out = Self::left_out(destination, &units)?;
        let picked =
            units.iter().filter(|unit| unit.get("status") != "kept").map(|unit| unit.number("unit_id"));
        let picked = picked.filter(|unit| !left_out.contains(unit)).collect_vec();
        let mut written = Vec::new();
        for run in Self::by_run(&units, &picked) {
            written.extend(destination.run("diff", json!({ "units": run }))?);
        }
        let keeping = Keeping::among(destination, &written)?;
        written.retain(|line| !keeping.stays(line));
        Ok(Self { units, picked, left_out, written })
    }

    /// The units that are blocked, those that would or may revert an edit made here, and all that require one of them.
    fn left_out(destination: &Destination, units: &[Record]) -> Result<HashSet<i64>> {
        let with_status = |status| {
            units.iter().filter(move |unit| unit.get("status") == status).map(|unit| unit.number("unit_id"))
        };
        let reverts = sql!(
            "SELECT DISTINCT unit_id FROM syncunit.dependency
             WHERE run_id = ANY ({runs}) AND unit_id = ANY ({warned}) AND {UNSETTLES}",
            UNSETTLES,
            runs = Sql::ints(units.iter().map(|unit| unit.number("run_id")).dedup()),
            warned = Sql::ints(with_status("warning"))
        );
        let mut due = destination
            .query(&[("unit_id", "bigint")], &reverts)?
            .iter()
            .map(|it| it.number("unit_id"))
            .collect_vec();
        let needs = units.iter().flat_map(|unit| {
            let required =
                unit.get("requires").split(['{', ',', '}']).filter_map(|id| id.parse::<i64>().ok());
            required.map(|required| (required, unit.number("unit_id")))
        });
        let (mut users, mut all) = (needs.into_group_map(), with_status("blocked").collect::<HashSet<_>>());
        while let Some(unit) = due.pop() {
            all.insert(unit);
            due.extend(users.remove(&unit).into_iter().flatten());
        }
        Ok(all)
    }

    pub fn units_left_out(&self) -> impl Iterator<Item = &Record> {
        self.units.iter().filter(|unit| self.left_out.contains(&unit.number("unit_id")))
    }

    /// The picked units of each run. A call takes those of one.
    pub fn runs(&self) -> Vec<Vec<i64>> {
        Self::by_run(&self.units, &self.picked)
    }

    fn by_run(units: &[Record], picked: &[i64]) -> Vec<Vec<i64>> {
        let runs: HashMap<_, _> =
            units.iter().map(|unit| (unit.number("unit_id"), unit.number("run_id"))).collect();
        picked.chunk_by(|a, b| runs[a] == runs[b]).map(<[_]>::to_vec).collect()
    }

    /// The lines of each change.
    pub fn changes(&self) -> impl Iterator<Item = &[Record]> {
        self.written.chunk_by(|a, b| a.get("change_id") == b.get("change_id"))
    }

    /// How many rows are inserted, updated and deleted.
    pub fn counts(&self) -> [usize; 3] {
        let counts = self.changes().counts_by(|change| change[0].get("op"));
        ["insert", "update", "delete"].map(|op| counts.get(op).copied().unwrap_or(0))
    }
}

/// Names a unit for a reader.
pub fn unit_name(unit: &Record) -> String {
    let label = unit.cell("label").filter(|label| !label.is_empty());
    format!(
        "{} {}",
        unit.get("entity"),
        label.map_or(unit.get("key").to_owned(), |label| format!("{label:?}"))
    )
}
