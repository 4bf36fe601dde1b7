//! Turns a slot's messages into the keys that were written.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use itertools::Itertools;

use super::Wanted;
use super::pgoutput::{Field, Message, Tuple, parse};
use crate::error::{Error, Result};
use crate::model::{Seen, Witness, Writes};
use crate::pg;

/// Who wants a table, and where its replica identity has their key, if it does.
type Interest<'a> = (&'a Wanted<'a>, Option<Vec<usize>>);

pub struct Decoder<'a> {
    wanted: &'a [Wanted<'a>],
    snapshot: &'a Seen,
    /// What committed before this has been read.
    from: i64,
    /// The transactions to look out for, until they come.
    pub awaited: [Option<Witness>; 2],
    /// Where the first transaction committed that the snapshot lacks. The next run must start there.
    pub next: Option<i64>,
    pub writes: HashMap<i64, Writes>,
    tables: HashMap<u32, Vec<Interest<'a>>>,
    is_wanted: bool,
}

impl<'a> Decoder<'a> {
    pub fn new(wanted: &'a [Wanted], snapshot: &'a Seen, from: i64, awaited: [Option<Witness>; 2]) -> Self {
        let (writes, tables) = Default::default();
        Self { wanted, snapshot, from, awaited, next: None, writes, tables, is_wanted: false }
    }

    pub fn take(&mut self, message: &[u8]) -> Result<()> {
        match parse(message).ok_or_else(|| Error::internal("the slot sent a malformed message"))? {
            Message::Begin { lsn, time, xid } => {
                let xmax = self.snapshot.xmax;
                let is_seen = self.snapshot.has(xmax + i64::from(xid.wrapping_sub(xmax as u32) as i32));
                self.is_wanted = is_seen && lsn >= self.from;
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
                    .map(|(name, is_key)| Ok::<_, Error>((pg::from_server(name)?, *is_key)))
                    .try_collect()?;
                let place = |name: &String| columns.iter().position(|column| column.0 == *name && column.1);
                let wanted = self.wanted.iter().filter(|wanted| wanted.leaves.contains(&table));
                let wanted = wanted.map(|wanted| (wanted, wanted.tap.key.iter().map(place).collect()));
                self.tables.insert(table, wanted.collect());
            }
            Message::Write { table, old, new } if self.is_wanted => {
                for (wanted, places) in self.tables.get(&table).into_iter().flatten() {
                    let writes = match self.writes.entry(wanted.tap.id) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => new.insert(Writes::new()?),
                    };
                    for row in old.iter().chain(&new) {
                        match places.as_ref().and_then(|places| key(places, row, old.as_ref())) {
                            _ if writes.keys.len() >= wanted.most => writes.miss(Writes::TOO_MANY),
                            Some(key) => writes.add(&pg::from_server(&key)?)?,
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

/// As the text of an array. In no server encoding is a quote or a backslash part of another character.
fn key(places: &[usize], row: &Tuple, old: Option<&Tuple>) -> Option<Vec<u8>> {
    let mut text = vec![b'{'];
    for &place in places {
        text.extend((text.len() > 1).then_some(b','));
        match [Some(row), old]
            .into_iter()
            .flatten()
            .filter_map(|row| row.get(place))
            .find(|field| **field != Field::Unchanged)?
        {
            Field::Text(value) => {
                let escaped = value.iter().flat_map(|&byte| {
                    matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte])
                });
                text.extend([b'"'].into_iter().chain(escaped).chain([b'"']));
            }
            _ => text.extend(b"NULL"),
        }
    }
    text.push(b'}');
    Some(text)
}
