//! Turns a slot's messages into the keys that were written.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use itertools::Itertools;

use super::pgoutput::{DecodedField, Message, Tuple, parse};
use super::reading::WantedTap;
use crate::error::{Error, Result};
use crate::features::capture::model::{SeenWrites, Witness};
use crate::model::{Events, Writes};
use crate::seam::TableOid;
use crate::session;
use crate::session::Value;
use crate::sql::array_text;
use crate::words::{Op, Word};

/// A tap that wants a table's writes, and the places of its key's columns if the replica identity has them.
type Interest<'a> = (&'a WantedTap<'a>, Option<Vec<usize>>);

pub struct Decoder<'a> {
    wanted: &'a [WantedTap<'a>],
    /// The earlier and the current snapshot. The decoder takes the transactions that only the current one has, and so
    /// takes each transaction once.
    snapshots: [&'a SeenWrites; 2],
    /// The transactions to look out for, until they come.
    pub awaited: [Option<Witness>; 2],
    /// The commit position of the first transaction that the current snapshot lacks. The next run must start there.
    pub next: Option<i64>,
    pub writes: HashMap<i64, Writes>,
    pub events: HashMap<i64, Events>,
    tables: HashMap<TableOid, Vec<Interest<'a>>>,
    /// Where and when the current transaction committed, if it is taken.
    commit: Option<(i64, i64)>,
}

impl<'a> Decoder<'a> {
    pub fn new(
        wanted: &'a [WantedTap],
        snapshots: [&'a SeenWrites; 2],
        awaited: [Option<Witness>; 2],
    ) -> Self {
        let (writes, events, tables) = Default::default();
        Self { wanted, snapshots, awaited, next: None, writes, events, tables, commit: None }
    }

    pub fn take(&mut self, message: &[u8]) -> Result<()> {
        match parse(message).ok_or_else(|| Error::internal("the slot sent a malformed message"))? {
            Message::Begin { lsn, time, xid } => {
                let xmax = self.snapshots[1].xmax;
                let [was_seen, is_seen] = self
                    .snapshots
                    .map(|seen| seen.has(xmax + i64::from(xid.wrapping_sub(xmax as u32) as i32)));
                self.commit = (is_seen && !was_seen).then_some((lsn, time));
                self.next = self.next.or((!is_seen).then_some(lsn));
                for awaited in &mut self.awaited {
                    awaited.take_if(|witness| {
                        witness.xid == xid && (witness.after..=witness.before).contains(&time)
                    });
                }
            }
            Message::Relation { table, columns } => {
                let columns: Vec<_> = columns
                    .iter()
                    .map(|(name, is_key)| Ok::<_, Error>((session::from_server(name)?, *is_key)))
                    .try_collect()?;
                let place = |name: &String| columns.iter().position(|column| column.0 == *name && column.1);
                let wanted = self.wanted.iter().filter(|wanted| wanted.leaves.contains(&table));
                // A tap may be listed twice, since two of its readers may know different partitions.
                let wanted = wanted.unique_by(|wanted| (wanted.tap.id, wanted.is_history));
                let wanted = wanted.map(|wanted| (wanted, wanted.tap.key.iter().map(place).collect()));
                self.tables.insert(table, wanted.collect());
            }
            Message::Write { table, old, new } if let Some((lsn, at)) = self.commit => {
                for (wanted, places) in self.tables.get(&table).into_iter().flatten() {
                    let writes = match self.writes.entry(wanted.tap.id) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => new.insert(Writes::new()?),
                    };
                    let values = |row: &Tuple| {
                        places
                            .as_ref()
                            .and_then(|places| values(places, row, old.as_ref()).transpose())
                            .transpose()
                    };
                    if wanted.is_history {
                        let rows = [&old, &new].map(|row| row.as_ref().map(values));
                        if rows.iter().any(|row| matches!(row, Some(Ok(None)))) {
                            writes.miss("the WAL lacks the values of a row");
                            continue;
                        }
                        let events = match self.events.entry(wanted.tap.id) {
                            Entry::Occupied(known) => known.into_mut(),
                            Entry::Vacant(new) => new.insert(Events::new()?),
                        };
                        let [old, new] = rows.map(|row| row.transpose().map(Option::flatten));
                        add_event(events, &wanted.tap.key, (lsn, at), [old?, new?])?;
                        continue;
                    }
                    for row in old.iter().chain(&new) {
                        match values(row)? {
                            _ if writes.keys.len() >= wanted.most => writes.miss(Writes::TOO_MANY),
                            Some(key) => writes.add(&array(&key), Some(at))?,
                            None => writes.miss("the WAL lacks the key of a row"),
                        }
                    }
                }
            }
            Message::Write { .. } | Message::Other => {}
        }
        Ok(())
    }
}

type Values = Vec<Option<String>>;

/// The row's values at these places, taken from `old` where they are unchanged. `None` if one of them was not sent.
fn values(places: &[usize], row: &Tuple, old: Option<&Tuple>) -> Result<Option<Values>> {
    let value = |&place: &usize| match [Some(row), old]
        .into_iter()
        .flatten()
        .filter_map(|row| row.get(place))
        .find(|field| **field != DecodedField::Unchanged)?
    {
        DecodedField::Text(value) => Some(session::from_server(value).map(Some)),
        _ => Some(Ok(None)),
    };
    places.iter().map(value).collect::<Option<Result<_>>>().transpose()
}

/// The text of an array.
fn array(values: &Values) -> String {
    array_text(values.iter().map(Option::as_deref))
}

/// Adds a write to a history's events. An update that changed none of the recorded columns is left out.
fn add_event(
    events: &Events,
    names: &[String],
    (lsn, at): (i64, i64),
    rows: [Option<Values>; 2],
) -> Result<()> {
    let op = match &rows {
        [old, new] if old == new => return Ok(()),
        [None, _] => Op::Insert,
        [_, None] => Op::Delete,
        _ => Op::Update,
    };
    let rows = rows
        .map(|row| row.map(|row| serde_json::Value::from_iter(names.iter().cloned().zip(row)).to_string()));
    let [old, new] = rows.each_ref().map(|row| row.as_deref().map_or(Value::Null, Value::Text));
    events.add(op.word(), Some(lsn), at, [old, new, Value::Null])
}
