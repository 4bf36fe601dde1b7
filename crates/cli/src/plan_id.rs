//! The id of a plan: a digest of each written row's table and key, and of its old and new values.
//!
//! Each compare that is rolled back draws other ids for the new rows. So before the digest is taken, each such id is replaced by
//! a *stand-in*, which is made of its row's values and is the same in every compare.

use std::collections::{BTreeMap, HashMap};

use engine::error::Result;
use engine::model::FiledTable;
use engine::sql::Sql;
use itertools::Itertools;
use regex_lite::{Captures, Regex};
use serde_json::json;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::destination::Destination;
use crate::proposal::Proposal;
use crate::records::Record;

/// Through how many references between new rows a stand-in is worked out.
const ROUNDS: usize = 6;

/// A table's place and an id that was drawn for it.
type NewRow<'a> = (usize, &'a str);

struct StandIns<'a> {
    tables: &'a [FiledTable],
    known: HashMap<NewRow<'a>, String>,
    digits: Regex,
}

fn digest(value: &serde_json::Value) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..16])
}

pub fn has_the_form(id: &str) -> bool {
    id.len() == 32 && hex::decode(id).is_ok()
}

/// It runs in the transaction that is open.
pub fn of(proposal: &Proposal, destination: &Destination, tables: &[FiledTable]) -> Result<String> {
    let names = Sql::texts(tables.iter().map(|table| table.name.sql().as_str().to_owned()));
    let shown =
        destination.query(&[("name", "regclass")], &sql!("SELECT pg_catalog.unnest({names})", names))?;
    let places: HashMap<_, _> = shown.iter().map(|it| it.get("name")).zip(0..).collect();
    let table_of = |change: &[Record]| places.get(change[0].get("table_name")).copied();
    let inserts = proposal.changes().filter(|change| change[0].get("op") == "insert").filter_map(|insert| {
        let place: usize = table_of(insert)?;
        let id = &tables[place].columns[tables[place].local_id?].name;
        Some(((place, insert.iter().find(|line| line.get("column_name") == id)?.get("new_value")), insert))
    });
    let stand_ins = StandIns::of(tables, &inserts.collect_vec());
    let of_change = |change: &[Record]| {
        let (table, first) = (table_of(change), &change[0]);
        // A number keeps all of its digits as a raw value.
        let key: BTreeMap<String, &RawValue> = serde_json::from_str(first.get("key")).unwrap_or_default();
        let key =
            key.iter().map(|(column, value)| stand_ins.value(table, column, value.get().trim_matches('"')));
        let name = table.map_or(first.get("table_name"), |table| &tables[table].shown);
        digest(&json!([name, first.get("op"), key.collect_vec(), stand_ins.lines(table, change)]))
    };
    Ok(digest(&json!(proposal.changes().map(of_change).sorted().collect_vec())))
}

impl<'a> StandIns<'a> {
    /// New rows that are still alike after the last round are numbered in the order of their ids, so that no two share a
    /// stand-in. Ids are drawn in the order of the source's.
    fn of(tables: &'a [FiledTable], inserts: &[(NewRow<'a>, &[Record])]) -> Self {
        let known = inserts.iter().map(|(row, _)| (*row, String::new())).collect();
        let mut this = Self { tables, known, digits: Regex::new("[0-9]+").expect("the pattern is valid") };
        for _ in 0..ROUNDS {
            this.known =
                inserts.iter().map(|(row, lines)| (*row, digest(&this.lines(Some(row.0), lines)))).collect();
            if this.known.values().all_unique() {
                break;
            }
        }
        let mut counts = HashMap::<String, usize>::new();
        for (_, stand_in) in this.known.iter_mut().sorted_by_key(|((table, id), _)| (*table, id.len(), *id)) {
            let count = counts.entry(stand_in.clone()).or_default();
            *count += 1;
            *stand_in = format!("{stand_in} {count}");
        }
        this
    }

    fn lines(&self, table: Option<usize>, change: &[Record]) -> serde_json::Value {
        let line = |line: &Record| {
            let (column, new) = (line.get("column_name"), line.cell("new_value"));
            json!([column, line.cell("old_value"), new.map(|new| self.value(table, column, new))])
        };
        change.iter().map(line).collect()
    }

    fn value(&self, place: Option<usize>, name: &str, value: &str) -> String {
        let table = place.map(|place| &self.tables[place]);
        let Some((number, column)) =
            table.and_then(|table| table.columns.iter().find_position(|it| it.name == name))
        else {
            return value.to_owned();
        };
        let own = place.filter(|_| table.is_some_and(|table| table.local_id == Some(number)));
        let stand_in = |id: &str| {
            let mut id_tables =
                own.into_iter().chain(column.references).chain(column.mentions.iter().copied());
            id_tables.find_map(|table| self.known.get(&(table, id))).map(|stand_in| format!("\0{stand_in}"))
        };
        match stand_in(value) {
            Some(stand_in) => stand_in,
            // A file has left the column out, and its default is another at each call.
            None if column.default_varies && column.default.as_deref() == Some(value) => {
                "\0default".to_owned()
            }
            None if column.mentions.is_empty() => value.to_owned(),
            None => self
                .digits
                .replace_all(value, |id: &Captures| stand_in(&id[0]).unwrap_or_else(|| id[0].to_owned()))
                .into_owned(),
        }
    }
}
