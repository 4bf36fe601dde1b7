//! Judges what a compare has found against the base. The rows that differ get an account, and the equal rows move the
//! base.

use std::collections::HashSet;

use super::{Accounts, Digests, Editor, Rewritten};
use crate::error::Result;
use crate::model::{Account, Changes, Entry, Missing, Pages, Side, Sighting, Was, key_order};
use crate::session::{Spool, SpoolReader, Value, progress};
use crate::sql::Sql;
use crate::words::{Changed, Word};

/// The keys of which the compare has seen every row that either side has.
pub enum Coverage {
    All,
    /// The keys that start with one of these prefixes, which all have the same length.
    Starts(HashSet<Vec<i64>>),
    Nothing,
}

/// The rows of a parent table that have been compared before, by the digests that child rows find them by. Their child
/// rows were compared with them, so a child row that the base lacks is new.
pub struct Parents {
    /// The join columns, as places in the layout of the parent or the child, whichever is judged.
    pub columns: Vec<usize>,
    pub known: HashSet<Vec<i64>>,
}

pub struct Judge<'a> {
    pub digests: &'a Digests<'a>,
    pub side: &'a Side,
    /// The result of `Digests::sightings`. An unfounded change rests on a value that could not be mapped.
    pub sightings: &'a Spool,
    pub missing: Missing,
    pub above: Option<&'a Parents>,
    /// Whether the source has only some instances, as a release does.
    pub is_partial: bool,
    /// Whether even an ordinary change gets an account.
    pub accounts_for_all: bool,
}

pub struct Judged {
    pub accounts: Accounts,
    /// The `id` of the changes that need no write, since their rows are as the last apply left them.
    pub idle: Spool,
    pub rewritten: Rewritten,
    /// How many open entries have been visited.
    pub open_seen: i64,
}

struct Walk<'a> {
    judge: &'a Judge<'a>,
    editor: Editor<'a>,
    sightings: SpoolReader,
    /// The key that was looked at last.
    key: Option<Vec<i64>>,
    accounts: Accounts,
    idle: Spool,
    open_seen: i64,
    below: &'a mut [Parents],
}

fn picked(row: &[i64], columns: &[usize]) -> Vec<i64> {
    columns.iter().map(|&column| row[column]).collect()
}

impl Judge<'_> {
    /// Judges the table's changes, and moves the base for its equal rows.
    ///
    /// The rows `t` here that meet `equal_rows` are equal to the source's, unless they are among the changes. `pages`
    /// must include the pages of all those rows and of the `coverage`. `below` has an item for each child table, and is
    /// filled with the known parent rows.
    pub fn run(
        &self,
        pages: &Pages,
        equal_rows: Option<&Sql>,
        coverage: &Coverage,
        below: &mut [Parents],
    ) -> Result<Judged> {
        let width = if let Coverage::Starts(starts) = coverage {
            starts.iter().next().map_or(0, Vec::len)
        } else {
            0
        };
        let is_gone =
            |key: &[i64]| !matches!(coverage, Coverage::Starts(starts) if !starts.contains(&key[..width]));
        let is_gone = (!matches!(coverage, Coverage::Nothing)).then_some(&is_gone as _);
        let mut walk = Walk {
            judge: self,
            editor: Editor::new(self.digests.layout, pages, is_gone)?,
            sightings: self.sightings.reader(),
            key: None,
            accounts: Accounts::new()?,
            idle: Spool::of_ids([])?,
            open_seen: 0,
            below,
        };
        if let Some(condition) = equal_rows {
            self.digests.each_here(self.side, condition, |key, row| {
                progress::advance(1);
                walk.changes_up_to(Some(&key)).and_then(|()| walk.equal_row(key, &row))
            })?;
        }
        walk.changes_up_to(None)?;
        let Walk { editor, accounts, idle, open_seen, .. } = walk;
        Ok(Judged { accounts: accounts.sorted()?, idle, rewritten: editor.finish()?, open_seen })
    }

    /// Whether the row was moved here from another instance. A partial source does not lack that row: it has it in the
    /// other instance.
    fn has_moved_in(&self, sighting: &Sighting, was: &Was) -> bool {
        let join =
            self.digests.table.parent_join.as_ref().filter(|_| self.is_partial && sighting.there.is_none());
        let columns = join.and_then(|join| self.digests.in_layout(&join.columns)).unwrap_or_default();
        let mut cells = columns
            .into_iter()
            .filter_map(|it| Some(((*was.cells().get(it)?)?, sighting.here.as_ref()?[it])));
        cells.any(|(cell, here)| cell.here != here)
    }

    /// What it means that the base lacks a row which differs.
    fn missing_for(&self, sighting: &Sighting) -> Missing {
        let has_known_parent = |above: &Parents| {
            [&sighting.here, &sighting.there]
                .into_iter()
                .flatten()
                .any(|row| above.known.contains(&picked(row, &above.columns)))
        };
        if self.above.is_some_and(has_known_parent) { Missing::Absent } else { self.missing }
    }
}

impl Walk<'_> {
    fn equal_row(&mut self, key: Vec<i64>, row: &[i64]) -> Result<()> {
        if self.key.as_ref() == Some(&key) {
            return Ok(());
        }
        let Self { editor, open_seen, below, .. } = self;
        editor.update(&key, |entry| {
            *open_seen += i64::from(entry.is_some_and(|entry| entry.is_open));
            note_parent(below, entry, row);
            Ok(Some(Entry { key: key.clone(), was: Was::of(Some(row)), is_here: true, is_open: false }))
        })?;
        self.key = Some(key);
        Ok(())
    }

    fn changes_up_to(&mut self, key: Option<&[i64]>) -> Result<()> {
        while let Some(row) = self.sightings.row() {
            if key.is_some_and(|key| key_order(key, row.bytes(1).unwrap_or_default()).is_lt()) {
                break;
            }
            let (id, is_unfounded) = (row.id(), Digests::is_unfounded(row));
            self.change(id, Digests::sighting(row), is_unfounded)?;
            self.sightings.advance();
        }
        Ok(())
    }

    fn change(&mut self, id: i64, sighting: Sighting, is_unfounded: bool) -> Result<()> {
        let Self { judge, editor, open_seen, below, .. } = self;
        // Keys that could not be mapped may repeat. Only the first change with a key is held against the base.
        let mut was = Was::Unknown;
        if self.key.as_ref() != Some(&sighting.key) {
            editor.update(&sighting.key, |entry| {
                *open_seen += i64::from(entry.is_some_and(|entry| entry.is_open));
                [&sighting.here, &sighting.there]
                    .into_iter()
                    .flatten()
                    .for_each(|row| note_parent(below, entry, row));
                let stored = entry.map(|entry| &entry.was);
                was = match stored {
                    // A value that could not be mapped may look equal when it is not, so the stored base stays.
                    Some(stored) if is_unfounded => stored.clone(),
                    _ => sighting.base(stored, judge.missing_for(&sighting)),
                };
                Ok(sighting.entry(was.clone()))
            })?;
        }
        let is_ordinary = was == Was::of(sighting.here.as_deref());
        let is_first_insert = was == Was::Unknown && sighting.here.is_none();
        let account = if judge.has_moved_in(&sighting, &was) { None } else { sighting.judge(was) };
        self.key = Some(sighting.key);
        match account {
            _ if is_unfounded => self.accounts.add_plain(id, Changed::There),
            None => self.idle.push(&[Value::Int(id)]),
            Some(account) if (is_ordinary || is_first_insert) && !judge.accounts_for_all => {
                self.accounts.add_plain(id, account.changed())
            }
            Some(account) => self.accounts.add(id, &account),
        }
    }
}

fn note_parent(below: &mut [Parents], entry: Option<&Entry>, row: &[i64]) {
    for parents in below.iter_mut().filter(|_| entry.is_some()) {
        parents.known.insert(picked(row, &parents.columns));
    }
}

impl Accounts {
    fn add_plain(&self, id: i64, changed: Changed) -> Result<()> {
        self.0.push(&[Value::Int(id), Value::Text(changed.word()), Value::Null])
    }

    /// Returns these accounts, plus one for each unknown insert so that it can be settled. A compare stores no account
    /// for an unknown insert, since a first load consists of nothing else.
    pub fn with_unknown_inserts(&self, digests: &Digests, inserts: &Changes) -> Result<Self> {
        let more = Self::new()?;
        digests.each_change(inserts, &self.0, |id, sighting, row| {
            let is_plain = matches!(Self::read(row)?, (Changed::Unknown, None));
            let account = is_plain.then(|| sighting.judge(Was::Unknown)).flatten();
            account.map_or(Ok(()), |account| more.add(id, &account))
        })?;
        sql!("TABLE {more} UNION ALL SELECT * FROM {all} a WHERE NOT EXISTS (SELECT FROM {more} m WHERE m.id = a.id) ORDER BY 1", more = more.0, all = self.0)
            .join_spools()
            .map(Self)
    }

    pub fn add(&self, id: i64, account: &Account) -> Result<()> {
        self.0.push(&[Value::Int(id), Value::Text(account.changed().word()), Value::Text(&account.to_json())])
    }
}
