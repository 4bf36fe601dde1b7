//! A run's dealings with the capture: which rows to look at, which were edited here, and what to keep for the
//! next run.
//!
//! After an exact compare, a row can only differ if it did then or has been written since. So each such compare
//! stores the keys that differ, how far the logs were read, and the basis on which that holds.

mod history;
mod logged;
mod settle;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::{Rc, Weak};

use itertools::Itertools;

use super::model::{Basis, SeenWrites, Watch};
use super::record;
use super::record::SafePoint;
use super::record::reading::{Drained, FeedReading, WantedTap, gap};
use super::store::pending::Settled;
use super::store::watches;
use super::store::watches::{Captured, Held};
use super::watching::assess;
use crate::compare::MAX_FOUND;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Entity, Events, Logged, Source, Table, TablePair, Writes};
use crate::session;
use crate::session::Spool;
use crate::source::Sources;
use crate::sql::Sql;
use crate::words::{LocalEdits, Method, Via, listed};

/// A table is quicker to compare whole than by key once more than one row in `PART` is logged, unless the keys are
/// fewer than `FEW_KEYS`.
const PART: i64 = 20;
const FEW_KEYS: usize = 10_000;
/// WAL up to this size is always decoded. More is decoded if the captured tables are at least twice as large as the
/// WAL.
const LITTLE_WAL: i64 = 64 << 20;

/// What a feed has recorded, with the source that it was read for. Each feed is read once for each snapshot of its
/// source.
type DrainedAt = (Weak<dyn Source>, Drained);

pub struct Refresh<'a> {
    catalog: &'a Catalog,
    method: Method,
    /// The places of the watched entities that are compared whole, with their own source.
    whole: HashSet<usize>,
    held: Held,
    safe_points: HashMap<String, SafePoint>,
    captured: Captured,
    now: Option<SeenWrites>,
    drained: RefCell<BTreeMap<String, DrainedAt>>,
    logged: RefCell<HashMap<usize, Logged>>,
    /// What each compared table leaves for the next run, by its index.
    settled: RefCell<HashMap<usize, Settled>>,
    /// The tables that have a gap, grouped by the gap's reason.
    gaps: RefCell<BTreeMap<String, (Error, Vec<String>)>>,
}

/// What is known of a table before it is compared.
#[derive(Default)]
pub struct Look {
    pub logged: Option<Logged>,
    pub marks: Option<Spool>,
    /// Set if the next run can go on from this compare. The inner value is the basis to store, or `None` if the source
    /// is not captured or its capture cannot be trusted.
    basis: Option<Option<Basis>>,
    /// The parts of `logged`, with their times.
    pub written: Option<Vec<Sql>>,
    /// A history's pair, and its events.
    pub history: Option<(TablePair, Events)>,
}

impl<'a> Refresh<'a> {
    /// A refresh that stores nothing until `hold` is called. `whole` are the entities that are compared whole, with
    /// their own source.
    pub fn new(catalog: &'a Catalog, whole: &[&Entity], method: Method) -> Self {
        let whole =
            whole.iter().filter(|entity| entity.config.is_watched()).map(|entity| entity.place()).collect();
        let (held, safe_points, captured, drained, logged, settled, gaps) = Default::default();
        Self {
            catalog,
            method,
            whole,
            held,
            safe_points,
            captured,
            now: None,
            drained,
            logged,
            settled,
            gaps,
        }
    }

    /// Prepares the feeds, and locks them and their watches so that this run may store its new positions. It must be
    /// called before any snapshot is taken.
    pub fn hold(&mut self) -> Result<()> {
        let names =
            self.whole.iter().map(|&place| self.catalog.entities[place].name().to_owned()).collect_vec();
        if names.is_empty() {
            return Ok(());
        }
        let Captured { watches, feeds } =
            session::Snapshot::pin(|| watches::captured(session::current_role()))?;
        let watches = watches.iter().into_group_map_by(|watch| watch.feed.as_ref());
        for feed in &feeds {
            let watches = watches.get(&Some(&feed.feed)).map_or(&[][..], Vec::as_slice);
            if watches.iter().any(|watch| names.contains(&watch.entity)) {
                let bytes: i64 = watches.iter().flat_map(|watch| &watch.basis).map(|basis| basis.bytes).sum();
                let most = if self.method == Method::Log || watches.iter().any(|watch| watch.is_history) {
                    i64::MAX
                } else {
                    LITTLE_WAL.max(bytes / 2)
                };
                // An error is dropped here, since whatever is wrong with the log shows when the log is read.
                let is_in_doubt = |watch: &&Watch| names.contains(&watch.entity) && !watch.has_met_safe_log();
                if feed.via == Via::Trigger && watches.iter().any(is_in_doubt) {
                    drop(session::subtransaction(|| record::safeguard(feed))?);
                }
                if let Ok(Some(point)) = session::subtransaction(|| record::prepare(feed, most))? {
                    self.safe_points.insert(feed.feed.clone(), point);
                }
            }
        }
        self.held = watches::hold(&names)?;
        Ok(())
    }

    /// Loads the watches and the position of this database's log. It must be called in the run's snapshot.
    pub fn open(&mut self) -> Result<()> {
        if self.catalog.entities.iter().any(|entity| entity.config.is_watched()) {
            self.captured = watches::captured(session::current_role())?;
            self.now = Some(record::local_position()?);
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

    fn most_entries(&self, basis: &Basis) -> usize {
        if self.method == Method::Log { i32::MAX as usize } else { 2 * self.most_keys(basis.rows) }
    }

    /// What the capture knows of a table before its compare. It must be called for the table's parent first.
    pub fn look(&self, sources: &Sources, pair: &TablePair) -> Result<Look> {
        let (table, entity) = (pair.table(), self.catalog.entity_of(pair.table()));
        let (watch, mut look) = (self.captured.watch(table), Look::default());
        if let Some(watch) = watch.filter(|_| entity.local_edits() != LocalEdits::Ignore) {
            look.marks = Some(record::marks(watch, &watch.unread(self.now.as_ref()))?)
                .filter(|marks| !marks.is_empty());
        }
        if table.is_history() {
            return self.history(sources, pair, watch);
        }
        if !self.whole.contains(&entity.place()) {
            return Ok(look);
        }
        let written = self.written(sources, table, watch)?;
        let assessed = assess(&self.captured, sources, &entity.config, pair)?;
        look.basis = watch.map(|_| assessed.clone().ok().flatten());
        let wants_log = matches!(self.method, Method::Auto | Method::Log) && entity.config.capture.is_some();
        let logged = match (assessed, written, watch) {
            (Err(error), ..) | (_, Err(error), _) => Err(error),
            (Ok(Some(basis)), Ok(written), Some(watch))
                if wants_log || table.config.options.target.keeps_change_times() =>
            {
                match sources.attempt(entity, || self.logged(sources, pair, watch, &basis, &written))? {
                    Ok((Logged::Gap(why), _)) => Err(gap(why)),
                    Err(error) => {
                        Err(gap(format!("its captured keys could not be read: {}", error.summary())))
                    }
                    Ok((logged, parts)) => {
                        look.written = Some(parts);
                        Ok(logged)
                    }
                }
            }
            _ => return Ok(look),
        };
        let logged = logged.unwrap_or_else(|error| {
            let why = error.summary();
            if wants_log || !error.is_notice() {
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

    /// What the feed has for each of the watch's taps. The inner `Err` is a gap of the whole feed.
    fn written(
        &self,
        sources: &Sources,
        table: &Table,
        watch: Option<&Watch>,
    ) -> Result<Result<Vec<Writes>>> {
        let entity = self.catalog.entity_of(table);
        let feed = watch
            .and_then(|watch| self.captured.feed(watch))
            .filter(|feed| Some(&feed.source) == entity.config.source.as_ref());
        let Some((feed, watch)) = feed.zip(watch) else { return Ok(Ok(Vec::new())) };
        let (mut all, source) = (self.drained.borrow_mut(), sources.source(table)?);
        if !all.contains_key(&feed.feed) {
            let watches = self.captured.watches.iter().filter(|watch| feed.has(watch));
            let wanted = watches.filter_map(|watch| Some((watch, watch.basis.as_ref()?))).flat_map(
                |(watch, basis)| {
                    let taps = watch.source_taps.iter().zip(&basis.there);
                    taps.map(|(tap, footing)| WantedTap {
                        tap,
                        leaves: &footing.leaves,
                        most: self.most_entries(basis),
                        is_history: watch.is_history,
                    })
                },
            );
            let wanted = wanted.unique_by(|wanted| (wanted.tap.id, wanted.leaves, wanted.is_history));
            let reading = FeedReading {
                feed,
                source: &*source,
                wanted: wanted.collect(),
                moves: self.held.feeds.contains(&feed.feed),
                safe_point: self.safe_points.get(&feed.feed).copied(),
            };
            let drained = sources.attempt(entity, || record::drain(&reading))?.unwrap_or_else(|error| {
                let error = if error.hint.is_some() {
                    error
                } else {
                    error.during("its capture could not be read").hint("See syncunit_check.")
                };
                Drained { gap: Some(error), ..Drained::default() }
            });
            all.insert(feed.feed.clone(), (Rc::downgrade(&source), drained));
        }
        let (read_at, drained) = &all[&feed.feed];
        if !read_at.ptr_eq(&Rc::downgrade(&source)) {
            return Ok(Err(gap("the connection to the source was lost")));
        }
        match &drained.gap {
            Some(gap) => Ok(Err(gap.clone())),
            None => watch.source_taps.iter().map(|tap| drained.of(tap)).collect::<Result<_>>().map(Ok),
        }
    }

    /// Says why tables were not compared by their log.
    pub fn tell(&self) {
        for (why, (error, tables)) in self.gaps.take() {
            let tables = listed(tables.iter().map(String::as_str).unique());
            let mut report = Error::notice(format!("compared in full: {tables}"))
                .detail(format!("The log cannot be used: {}.", why.trim_end_matches('.')));
            report.0.hint = error.hint.clone();
            if error.is_notice() {
                session::notice(report);
            } else {
                report.0.state = Code::Warning as i32;
                session::warning(report);
            }
        }
    }
}
