//! All that a compare can apply, with an id by which a later call can tell that it would write just the same.

use std::collections::HashMap;

use engine::error::Result;
use engine::model::FiledTable;
use engine::sql::Sql;
use itertools::Itertools;
use regex_lite::{Captures, Regex};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::destination::Destination;
use crate::keeping::Keeping;
use crate::records::Record;

pub struct Proposal {
    /// As a compare lists them.
    pub units: Vec<Record>,
    /// The ids of those that are to be applied.
    pub picked: Vec<i64>,
    /// The lines of their diff that are written.
    pub written: Vec<Record>,
}

impl Proposal {
    /// Picks all units that can be applied. Like the next, it runs in the transaction that is open.
    pub fn of_all(destination: &Destination, units: Vec<Record>) -> Result<Self> {
        let picked =
            units.iter().filter(|unit| !["blocked", "kept", "applied"].contains(&unit.get("status")));
        let picked = picked.map(|unit| unit.number("unit_id")).collect_vec();
        let mut written = Vec::new();
        for run in Self::by_run(&units, &picked) {
            written.extend(destination.run("diff", json!({ "units": run }))?);
        }
        let keeping = Keeping::among(destination, &written)?;
        written.retain(|line| !keeping.stays(line));
        Ok(Self { units, picked, written })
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

    /// A digest of each written row's table and key, and of its old and new values.
    ///
    /// Each compare that is rolled back draws other ids for the new rows. So such an id counts as the other values of its row.
    pub fn id(&self, destination: &Destination, tables: &[FiledTable]) -> Result<String> {
        let names = Sql::texts(tables.iter().map(|table| table.name.sql().as_str().to_owned()));
        let shown =
            destination.query(&[("name", "regclass")], &sql!("SELECT pg_catalog.unnest({names})", names))?;
        let places: HashMap<_, _> = shown.iter().map(|it| it.get("name")).zip(0..).collect();
        let mut steady = SteadyValues {
            tables,
            new_rows: HashMap::new(),
            digits: Regex::new("[0-9]+").expect("it is valid"),
        };
        let with_table = |change: &[Record]| places.get(change[0].get("table_name")).copied();
        for change in self.changes().filter(|change| change[0].get("op") == "insert") {
            with_table(change).into_iter().for_each(|table| steady.note_new_row(table, change));
        }
        let of_change = |change: &[Record]| {
            let (table, first) = (with_table(change), &change[0]);
            // A number keeps all of its digits as a raw value.
            let key: std::collections::BTreeMap<&str, &serde_json::value::RawValue> =
                serde_json::from_str(first.get("key")).unwrap_or_default();
            let key = key
                .iter()
                .map(|(column, value)| steady.value(table, column, Some(value.get().trim_matches('"'))))
                .collect_vec();
            let values = change.iter().map(|line| {
                let column = line.get("column_name");
                json!([column, line.cell("old_value"), steady.value(table, column, line.cell("new_value"))])
            });
            let table = table.map_or(first.get("table_name"), |table| &tables[table].shown);
            Sha256::digest(json!([table, first.get("op"), key, values.collect_vec()]).to_string())
        };
        let digest =
            self.changes().map(of_change).sorted().fold(Sha256::new(), Digest::chain_update).finalize();
        Ok(hex::encode(&digest[..16]))
    }
}

/// Gives values in a form that does not depend on when they were planned.
struct SteadyValues<'a> {
    tables: &'a [FiledTable],
    /// What stands for each new id, by the table's place and that id.
    new_rows: HashMap<(usize, String), String>,
    digits: Regex,
}

impl SteadyValues<'_> {
    fn note_new_row(&mut self, place: usize, insert: &[Record]) {
        let table = &self.tables[place];
        let Some(id) = table.local_id.map(|id| &table.columns[id].name) else { return };
        let is_steady = |line: &&Record| {
            let column = table.columns.iter().find(|it| it.name == line.get("column_name"));
            column.is_some_and(|it| {
                it.name != *id
                    && it.references.is_none()
                    && it.mentions.is_empty()
                    && !it.default_varies
                    && !it.is_stamp
            })
        };
        let values = json!(insert.iter().filter(is_steady).map(|line| line.cell("new_value")).collect_vec());
        let drawn = insert
            .iter()
            .find(|line| line.get("column_name") == id)
            .map(|line| line.get("new_value").to_owned());
        self.new_rows.extend(drawn.map(|drawn| ((place, drawn), format!("new {values}"))));
    }

    fn value(&self, place: Option<usize>, name: &str, value: Option<&str>) -> Option<String> {
        let (value, table) = (value?, place.map(|place| &self.tables[place]));
        let Some((number, column)) =
            table.and_then(|table| table.columns.iter().find_position(|it| it.name == name))
        else {
            return Some(value.to_owned());
        };
        let own = place.filter(|_| table.is_some_and(|table| table.local_id == Some(number)));
        let new_row = |id: &str| {
            let mut id_tables =
                own.into_iter().chain(column.references).chain(column.mentions.iter().copied());
            id_tables.find_map(|table| self.new_rows.get(&(table, id.to_owned())).cloned())
        };
        Some(match new_row(value) {
            _ if column.is_stamp || column.default_varies => String::new(),
            Some(row) => row,
            None if column.mentions.is_empty() => value.to_owned(),
            None => self
                .digits
                .replace_all(value, |id: &Captures| new_row(&id[0]).unwrap_or_else(|| id[0].to_owned()))
                .into_owned(),
        })
    }
}
