//! A run's dealings with the capture: which rows to look at, which were edited here, and what to keep for the
//! next run.
//!
//! After an exact compare, a row can only differ if it did then or has been written since. So each such compare
//! stores the keys that differ, how far the logs were read, and the basis on which that holds.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::{Rc, Weak};

use itertools::Itertools;

use super::watching::assess;
use crate::capture::{self, Drained, FIRST_RUN, LOCAL_LOG, Reading, SafePoint, Wanted, gap};
use crate::compare::{self, MAX_FOUND};
use crate::error::{Code, Error, Result};
use crate::model::{
    Basis, Catalog, Changes, Entity, Feed, Kind, LocalEdits, Logged, Method, Seen, Source, Table, TablePair,
    Watch, Writes, key_text, listed, renamed,
};
use crate::pg::{self, Spool};
use crate::source::{Local, Sources};

use crate::store::watches::{self, Captured, Held, Settled};

/// Past this part of its rows, but not so few, a table is quicker to compare whole than by key.
const PART: i64 = 20;
const FEW_KEYS: usize = 10_000;
/// Less WAL than this is always decoded, and more if the captured tables are twice as large.
const LITTLE_WAL: i64 = 64 << 20;

/// Each feed is read once, and that holds for one snapshot of its source.
type DrainedAt = (Weak<dyn Source>, Drained);

pub struct Refresh<'a> {
    catalog: &'a Catalog,
    method: Method,
    /// The places of the watched entities that are compared whole, with their own source.
    whole: HashSet<usize>,
    held: Held,
    safe_points: HashMap<String, SafePoint>,
    captured: Captured,
    now: Option<Seen>,
    drained: RefCell<BTreeMap<String, DrainedAt>>,
    logged: RefCell<HashMap<usize, Logged>>,
    /// The tables that have a gap, by its reason.
    gaps: RefCell<BTreeMap<String, (Error, Vec<String>)>>,
}

/// What is known of a table before it is compared.
#[derive(Default)]
pub struct Look {
    pub logged: Option<Logged>,
    pub marks: Option<Spool>,
    /// Set if the compare will be one to go on from.
    basis: Option<Option<Basis>>,
}

impl<'a> Refresh<'a> {
    /// One that stores nothing. `whole` are the entities that are compared whole, with their own source.
    pub fn new(catalog: &'a Catalog, whole: &[&Entity], method: Method) -> Self {
        let whole =
            whole.iter().filter(|entity| entity.config.is_watched()).map(|entity| entity.place()).collect();
        let (held, safe_points, captured, drained, logged, gaps) = Default::default();
        Self { catalog, method, whole, held, safe_points, captured, now: None, drained, logged, gaps }
    }

    /// Lets it store. That comes before any snapshot.
    pub fn hold(&mut self) -> Result<()> {
        let names =
            self.whole.iter().map(|&place| self.catalog.entities[place].name().to_owned()).collect_vec();
        if names.is_empty() {
            return Ok(());
        }
        let Captured { watches, feeds } = pg::Snapshot::pin(|| watches::captured(pg::current_role()))?;
        let watches = watches.iter().into_group_map_by(|watch| watch.feed.as_ref());
        for feed in &feeds {
            let watches = watches.get(&Some(&feed.feed)).map_or(&[][..], Vec::as_slice);
            if watches.iter().any(|watch| names.contains(&watch.entity)) {
                let bytes: i64 = watches.iter().flat_map(|watch| &watch.basis).map(|basis| basis.bytes).sum();
                let most = if self.method == Method::Log { i64::MAX } else { LITTLE_WAL.max(bytes / 2) };
                // What is wrong with it shows when it is read.
                if let Ok(Some(point)) = pg::subtransaction(|| capture::prepare(feed, most))? {
                    self.safe_points.insert(feed.feed.clone(), point);
                }
            }
        }
        self.held = watches::hold(&names)?;
        Ok(())
    }

    /// In the run's snapshot.
    pub fn open(&mut self) -> Result<()> {
        if self.catalog.entities.iter().any(|entity| entity.config.is_watched()) {
            self.captured = watches::captured(pg::current_role())?;
            self.now = Some(capture::local_position()?);
        }
        Ok(())
    }

    fn most_keys(&self, rows: i64) -> usize {
        if self.method == Method::Log {
            MAX_FOUND
        } else {
            ((rows / PART) as usize).clamp(FEW_KEYS, MAX_FOUND)
        }
    }

    fn most_entries(&self, table: Option<&Table>) -> usize {
        match (self.method, table) {
            (Method::Log, _) => i32::MAX as usize,
            (_, Some(table)) => 2 * self.most_keys(table.relation.size.rows),
            (_, None) => 10 * FEW_KEYS,
        }
    }

    /// A table comes after its parent.
    pub fn look(&self, sources: &Sources, pair: &TablePair) -> Result<Look> {
        let (table, entity) = (pair.table(), self.catalog.entity_of(pair.table()));
        let (watch, mut look) = (self.captured.watch(table), Look::default());
        if let Some(watch) = watch.filter(|_| entity.config.local_edits() != LocalEdits::Ignore) {
            look.marks = Some(capture::marks(watch, &watch.unread(self.now.as_ref()))?)
                .filter(|marks| !marks.is_empty());
        }
        if !self.whole.contains(&entity.place()) {
            return Ok(look);
        }
        let feed = watch.and_then(|watch| self.captured.feed(watch));
        let written = match feed
            .zip(watch)
            .filter(|(feed, _)| !pair.is_staged && Some(&feed.source) == entity.config.source.as_ref())
        {
            Some((feed, watch)) => self.written(sources, pair, feed, watch)?,
            None => Ok(Writes::new()?),
        };
        let assessed = assess(&self.captured, sources, &entity.config, pair)?;
        look.basis = watch.map(|_| assessed.clone().ok().flatten());
        let wants_log = matches!(self.method, Method::Auto | Method::Log) && entity.config.capture.is_some();
        let logged = match (assessed, written, watch) {
            (Err(error), ..) | (_, Err(error), _) => Err(error),
            (Ok(Some(basis)), Ok(written), Some(watch)) if wants_log => {
                match sources
                    .attempt(entity, || self.logged(sources, pair, watch, &basis, written.clone()))?
                {
                    Ok(Logged::Gap(why)) => Err(gap(why)),
                    Err(error) => {
                        Err(gap(format!("its captured keys could not be read: {}", error.summary())))
                    }
                    logged => logged,
                }
            }
            _ => return Ok(look),
        };
        let logged = logged.unwrap_or_else(|error| {
            let why = error.summary();
            if wants_log || !error.is(Code::ERRCODE_SUCCESSFUL_COMPLETION) {
                self.gaps
                    .borrow_mut()
                    .entry(why.clone())
                    .or_insert((error, Vec::new()))
                    .1
                    .push(table.shown().to_owned());
            }
            Logged::Gap(why)
        });
        if entity.tables.iter().any(|child| child.config.parent == Some(table.oid())) {
            self.logged.borrow_mut().insert(table.index, logged.clone());
        }
        Ok(Look { logged: wants_log.then_some(logged), ..look })
    }

    /// What the feed has for the watch. The inner `Err` is a gap of the whole feed.
    fn written(
        &self,
        sources: &Sources,
        pair: &TablePair,
        feed: &Feed,
        watch: &Watch,
    ) -> Result<Result<Writes>> {
        let mut all = self.drained.borrow_mut();
        if !all.contains_key(&feed.feed) {
            let watches = self.captured.watches.iter().filter(|watch| feed.has(watch));
            let wanted = watches.filter_map(|watch| {
                let table = self.catalog.entity(&watch.entity).and_then(|entity| {
                    entity.tables.iter().find(|table| table.config.table_id == watch.table_id)
                });
                let leaves = &watch.basis.as_ref()?.footings[1].leaves;
                Some(Wanted {
                    tap: watch.source_tap.as_ref()?,
                    leaves,
                    most: self.most_entries(table.map(|table| &**table)),
                })
            });
            let reading = Reading {
                feed,
                source: &*pair.server,
                wanted: wanted.collect(),
                moves: self.held.feeds.contains(&feed.feed),
                safe_point: self.safe_points.get(&feed.feed).copied(),
            };
            let drained = sources
                .attempt(self.catalog.entity_of(pair.table()), || capture::drain(&reading))?
                .unwrap_or_else(|error| {
                    let error = if error.hint.is_some() {
                        error
                    } else {
                        error.during("its capture could not be read").hint("See syncunit_check.")
                    };
                    Drained { gap: Some(error), ..Drained::default() }
                });
            all.insert(feed.feed.clone(), (Rc::downgrade(&pair.server), drained));
        }
        let (source, drained) = &all[&feed.feed];
        if !source.ptr_eq(&Rc::downgrade(&pair.server)) {
            return Ok(Err(gap("the connection to the source was lost")));
        }
        drained.gap.clone().map_or_else(|| drained.of(watch).map(Ok), |gap| Ok(Err(gap)))
    }

    fn logged(
        &self,
        sources: &Sources,
        pair: &TablePair,
        watch: &Watch,
        basis: &Basis,
        written: Writes,
    ) -> Result<Logged> {
        let (table, [here, there]) = (pair.table(), watches::waiting(watch)?);
        let breach = match &watch.basis {
            Some(earlier) => basis.breach(earlier),
            None => Some(here.gap.clone().unwrap_or_else(|| FIRST_RUN.to_owned())),
        };
        if let Some(why) = breach.or(here.gap.clone()).or(written.gap.clone()) {
            return Ok(Logged::Gap(why));
        }
        let taps = watch.local_taps().map(|tap| (tap.id, self.most_entries(Some(table)))).collect_vec();
        let mut local = pg::as_keeper(|| {
            capture::writes(&Local::Schema, LOCAL_LOG, &watch.unread(self.now.as_ref()), &taps)
        })?;
        let ours = [Some(here), local.remove(&watch.own_tap.id)];
        let theirs = [Some(there), Some(written), local.into_values().next()];
        let mut parts = Vec::new();
        for (writes, is_ours) in
            ours.into_iter().map(|writes| (writes, true)).chain(theirs.map(|writes| (writes, false)))
        {
            match writes.filter(|writes| !writes.is_empty()) {
                None => {}
                Some(Writes { gap: Some(why), .. }) => return Ok(Logged::Gap(why)),
                Some(Writes { keys, .. }) if is_ours || table.key.is_empty() => {
                    let key = renamed((1..=table.key.len()).map(|n| sql!("key[{n}]", n)));
                    parts.push(sql!("SELECT {key} FROM (SELECT key::text[] FROM {keys}) w", key, keys));
                }
                Some(Writes { keys, .. }) => parts.push(sources.keys_here(table, &keys)?),
            }
        }
        let (all, unknown) = (self.logged.borrow(), Logged::Gap("its parent was not compared".to_owned()));
        let parent = table.link.as_ref().map(|link| all.get(&link.parent.index).unwrap_or(&unknown));
        compare::logged(pair, parts, parent, self.most_keys(pair.size().rows))
    }

    /// `id, kind, reason` of the changes that would revert an edit, and what the compare leaves for the next.
    pub fn judge(
        &self,
        look: Look,
        pair: &TablePair,
        changes: &Changes,
        method: Method,
    ) -> Result<(Option<Spool>, Option<Settled>)> {
        let (table, roles) = (pair.table(), &pair.roles);
        let marks = look.marks.map(|marks| capture::reverts(changes, &marks)).transpose()?;
        let entity = &self.catalog.entity_of(table).config;
        let kind = if entity.local_edits() == LocalEdits::Block { Kind::Blocks } else { Kind::Warns };
        let reverts = marks
            .as_ref()
            .map(|marks| sql!("SELECT id, {kind} AS kind, reason FROM {marks}", kind, marks).to_spool())
            .transpose()?;
        let Some(basis) = look.basis.filter(|_| method != Method::Version) else {
            return Ok((reverts, None));
        };
        let mut differing = Writes::new()?;
        if basis.is_none() {
            entity
                .capture
                .iter()
                .for_each(|_| differing.miss("its capture was not in order at the last run"));
        } else if changes.old.len().max(changes.new.len()) > self.most_keys(pair.size().rows) {
            differing.miss("the last run found too many changes to keep their keys");
        } else if !changes.is_empty() {
            differing.keys.extend(&sql!(
                "SELECT {key} FROM {rows} s WHERE {deletes} OR op <> 'delete'",
                key = key_text(roles.of_row("s", &table.key)),
                rows = changes.rows(),
                deletes = table.config.deletes
            ))?;
        }
        let (entity, table_id) = (table.config.entity.clone(), table.config.table_id);
        Ok((reverts, Some(Settled { entity, table_id, basis, differing, marks })))
    }

    /// Says why tables were not compared by their log.
    pub fn tell(&self) {
        for (why, (error, tables)) in self.gaps.take() {
            let tables = listed(tables.iter().map(String::as_str).unique());
            let mut report =
                Error::new(Code::ERRCODE_SUCCESSFUL_COMPLETION, format!("compared in full: {tables}"))
                    .detail(format!("The log cannot be used: {}.", why.trim_end_matches('.')));
            report.0.hint = error.hint.clone();
            if error.is(Code::ERRCODE_SUCCESSFUL_COMPLETION) {
                pg::notice(report);
            } else {
                report.0.state = Code::ERRCODE_WARNING as i32;
                pg::warning(report);
            }
        }
    }

    pub fn save(self, settled: &[Settled]) -> Result<()> {
        self.tell();
        if self.held.watches.is_empty() && self.held.feeds.is_empty() {
            return Ok(());
        }
        match pg::subtransaction(|| self.store(settled))? {
            // The next run reads the same again, which is no reason to lose this one.
            Err(error) if error.is_of_class(&["40"]) => Ok(()),
            stored => stored,
        }
    }

    fn store(&self, settled: &[Settled]) -> Result<()> {
        let (now, drained) = (self.now.as_ref().expect("what is held is watched"), self.drained.borrow());
        let settled: HashMap<_, _> =
            settled.iter().map(|table| ((&table.entity, table.table_id), table)).collect();
        let mut taps = Vec::new();
        for watch in &self.captured.watches {
            if watch.feed.as_ref().is_some_and(|feed| !self.held.feeds.contains(feed)) {
                continue;
            }
            let is_held = || self.held.watches.iter().any(|(entity, table)| watch.is_of(entity, *table));
            let moved = watch
                .feed
                .as_ref()
                .and_then(|feed| drained.get(feed))
                .filter(|feed| feed.1.position.is_some());
            match (settled.get(&(&watch.entity, watch.table_id)).filter(|_| is_held()), moved) {
                (Some(settled), _) => {
                    watches::settle(settled, now)?;
                    taps.extend(watch.local_taps().map(|tap| tap.id));
                }
                (None, Some((_, drained))) if watch.basis.is_some() => {
                    watches::put_by(watch, drained.of(watch)?)?
                }
                _ => {}
            }
        }
        for feed in self.captured.feeds.iter().filter(|feed| self.held.feeds.contains(&feed.feed)) {
            let position = drained.get(&feed.feed).and_then(|feed| feed.1.position.as_ref());
            position.map_or(Ok(()), |position| watches::move_feed(feed, position))?;
        }
        watches::prune_log(&taps, now)
    }
}

/// Entities without capture are compared exactly, but if none has one that is a slip.
pub fn require_capture<'a>(mut entities: impl Iterator<Item = &'a Entity>, method: Method) -> Result<()> {
    if method != Method::Log || entities.any(|entity| entity.config.capture.is_some()) {
        return Ok(());
    }
    Err(Error::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "none of the entities is captured")
        .hint("Call syncunit_capture, or use another method."))
}
