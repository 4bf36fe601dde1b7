//! Works out which taps an owner's entities need, and what each side lacks for them.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::model::{Feed, SeenWrites, Tap, Tapping, Watch};
use super::record;
use super::record::{Plan, Recorder, Standing};
use super::store::watches;
use super::store::watches::Captured;
use super::watching::{HERE, THERE, own_tapping, require_trigger_right};
use crate::catalog::Depth;
use crate::error::{Error, Result};
use crate::flow::open;
use crate::model::{Entity, EntityConfig, Origin, Source, Table, digest};
use crate::seam::RoleOid;
use crate::session::Snapshot;
use crate::source::{Local, Sources, Use};
use crate::words::Via;
use crate::{catalog, session};

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Start(Option<Via>),
    Stop,
    /// The set-up has changed. What a source refuses is only a warning.
    Change,
    /// The set-up has changed by a call that has passed `local_edits`, which also mends the triggers here.
    LocalEdits,
}

pub struct Design {
    /// The kind of capture for each entity that the design is for.
    pub captures: HashMap<String, Option<Via>>,
    pub old: Captured,
    /// All of the owner's watches.
    pub watches: Vec<Watch>,
    /// The feeds that the design concerns, each with a plan for what its source lacks.
    pub feeds: Vec<(Feed, Plan)>,
    /// The taps that write this database's log.
    pub here: Vec<(Tap, Standing)>,
    pub notices: Vec<Error>,
}

/// The work on one design.
struct Draft<'a> {
    design: Design,
    sources: &'a Sources<'a>,
    occasion: Occasion,
    now: SeenWrites,
    /// The taps at the sources, each with the name of its feed.
    there: Vec<(String, Tap, Standing)>,
}

impl Design {
    pub fn new(owner: RoleOid, names: &[String], occasion: Occasion) -> Result<Self> {
        let catalog = open::look(names, Depth::Tables)?;
        let sources = crate::flow::sources(&catalog, &Origin::default(), Use::Trial)?;
        let design = Snapshot::pin(|| {
            let (old, config) = (watches::captured(owner)?, catalog::load(owner)?);
            let tables: HashSet<_> =
                config.tables.iter().map(|table| (&table.entity, table.table_id)).collect();
            let stays = |watch: &&Watch| {
                !names.contains(&watch.entity) && tables.contains(&(&watch.entity, watch.table_id))
            };
            let watches = old.watches.iter().filter(stays).cloned().collect();
            let (captures, feeds, here, notices) = Default::default();
            let design = Self { captures, old, watches, feeds, here, notices };
            let now = record::local_position()?;
            let mut draft = Draft { design, sources: &sources, occasion, now, there: Vec::new() };
            names.iter().filter_map(|name| catalog.entity(name)).try_for_each(|entity| draft.add(entity))?;
            draft.finish()
        })?;
        sources.finish()?;
        Ok(design)
    }

    /// Gives up changing a feed: its tables keep the taps that they had, and `error` becomes a warning. If the call has
    /// asked for capture, it fails with `error` instead.
    pub fn give_up(&mut self, feed: &str, error: Error, occasion: Occasion) -> Result<()> {
        if let Occasion::Start(_) = occasion {
            return Err(error);
        }
        for watch in self.watches.iter_mut().filter(|watch| watch.feed.as_deref() == Some(feed)) {
            let old = self
                .old
                .watches
                .iter()
                .find(|old| old.is_of(&watch.entity, watch.table_id) && old.feed == watch.feed);
            (watch.source_taps, watch.feed) =
                old.map(|old| (old.source_taps.clone(), old.feed.clone())).unwrap_or_default();
        }
        session::warning(error);
        Ok(())
    }

    /// Finds or makes the feed for a source. A new feed gets the same name at each call, so that its script can be run
    /// at the source beforehand.
    fn feed(&mut self, source: &str, via: Via, now: &SeenWrites) -> Result<Feed> {
        let known = self.feeds.iter().map(|known| &known.0).chain(&self.old.feeds);
        let feed = match known.into_iter().find(|feed| feed.source == source && feed.via == via) {
            Some(known) => known.clone(),
            None => {
                let database = sql!("SELECT oid::int8 FROM pg_database WHERE datname = current_database()")
                    .first_int()?;
                let name = digest(&(&now.system, database, session::current_role(), source, via));
                Feed {
                    feed: format!("syncunit_{name:016x}"),
                    source: source.to_owned(),
                    via,
                    position: None,
                    committed: None,
                    tables: Vec::new(),
                }
            }
        };
        if self.feeds.iter().all(|known| known.0.feed != feed.feed) {
            self.feeds.push((feed.clone(), Plan::default()));
        }
        Ok(feed)
    }
}

impl Draft<'_> {
    fn add(&mut self, entity: &Entity) -> Result<()> {
        let (name, mut config) = (&entity.config.entity, entity.config.clone());

        let failed = |error: Error| error.during(format!("could not capture entity \"{name}\""));
        config.capture = match self.occasion {
            Occasion::Stop => None,
            Occasion::Start(via) => Some(self.via(entity, via.or(config.capture)).map_err(failed)?),
            _ if config.capture == Some(Via::Condensed) && !entity.main().is_history() => config.capture,
            _ => config.capture.map(|via| self.via(entity, Some(via))).transpose().map_err(failed)?,
        };
        self.design.captures.insert(name.clone(), config.capture);
        let (here, watches) = (self.design.here.len(), self.design.watches.len());
        for table in entity.tables.iter().filter(|_| config.is_watched()) {
            let watch = self.watch(&config, table).map_err(failed)?;
            self.design.watches.extend(watch);
        }
        self.sources.release(entity)?;
        match (self.occasion, &config.source) {
            (Occasion::Start(_), _)
                if self.design.watches[watches..].iter().all(|watch| watch.source_taps.is_empty())
                    && entity.config.local_edits.is_none()
                    && entity.main().config.view.is_some() =>
            {
                // None of the view's source tables can be captured, so its triggers here would serve nothing.
                self.design.watches.truncate(watches);
                self.design.here.truncate(here);
                self.design.captures.insert(name.clone(), None);
            }
            // An earlier call that was rolled back may have left a feed at the source that this database does not know
            // of.
            (Occasion::Stop, Some(source)) => {
                [Via::Trigger, Via::Wal]
                    .into_iter()
                    .try_for_each(|via| self.design.feed(source, via, &self.now).map(drop))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Asks each source what it lacks.
    fn finish(self) -> Result<Design> {
        let Self { mut design, there, occasion, now, .. } = self;
        for feed in design.old.feeds.clone() {
            if feed.taps(&design.old.watches) != feed.taps(&design.watches) {
                design.feed(&feed.source, feed.via, &now)?;
            }
        }
        for place in 0..design.feeds.len() {
            design.feeds[place].0.add_tables(&design.watches);
            let feed = design.feeds[place].0.clone();
            let taps =
                there.iter().filter(|tap| tap.0 == feed.feed).map(|tap| (&tap.1, &tap.2)).collect_vec();
            if !taps.is_empty() {
                let additions = |source: &dyn Source| record::additions(&feed, source, &taps);
                match session::subtransaction(|| Sources::briefly(&feed.source, additions))? {
                    Ok(plan) => design.feeds[place].1 = plan,
                    Err(error) => {
                        let error =
                            error.during(format!("could not start capture at source \"{}\"", feed.source));
                        design.give_up(&feed.feed, error, occasion)?;
                    }
                }
            }
        }
        Ok(design)
    }

    fn watch(&mut self, entity: &EntityConfig, table: &Table) -> Result<Option<Watch>> {
        let (old, is_asked) =
            (self.design.old.watch(table).cloned(), matches!(self.occasion, Occasion::Start(_)));
        // Stopping must work even if the source is gone, so it is not opened.
        if self.occasion == Occasion::Stop {
            return Ok(old.map(|old| Watch { source_taps: Vec::new(), feed: None, ..old }));
        }
        let pair = match session::subtransaction(|| self.sources.pair(table))? {
            Err(error) if error.awaits_mapping && !is_asked => return Ok(old),
            pair => pair?,
        };
        let own = own_tapping(entity, &pair);
        if self.occasion != Occasion::Change || old.as_ref().is_none_or(|old| old.own_tap.id != own.tap.id) {
            self.add_here(&own, HERE)?;
        }
        let mut watch = Watch {
            entity: entity.entity.clone(),
            table_id: table.config.table_id,
            own_tap: own.tap,
            source_taps: Vec::new(),
            feed: None,
            is_history: table.is_history(),
            seen: self.now.clone(),
            basis: None,
        };
        let Some(via) = entity.capture else { return Ok(Some(watch)) };
        let theirs = match self.sources.tappings(&pair)? {
            Ok(theirs) => theirs,
            Err(why) => {
                let message = format!("table {} is always compared in full, since {why}", table.shown());
                self.design.notices.push(Error::notice(message));
                return Ok(Some(watch));
            }
        };
        let feed =
            entity.source.as_ref().map(|source| self.design.feed(source, via, &self.now)).transpose()?;
        watch.feed = feed.as_ref().map(|feed| feed.feed.clone());
        let set =
            old.filter(|old| old.feed == watch.feed && !is_asked).map_or(Vec::new(), |old| old.source_taps);
        for theirs in theirs {
            match &feed {
                _ if set.iter().any(|tap| tap.id == theirs.tap.id) => {}
                None => self.add_here(&theirs, THERE)?,
                Some(feed) => {
                    let standing = record::standing(
                        &*self.sources.source(table)?,
                        &theirs,
                        &theirs.tap,
                        Recorder::Of(feed),
                    )?;
                    standing.obstacle(THERE).map_or(Ok(()), Err)?;
                    self.there.push((feed.feed.clone(), theirs.tap.clone(), standing));
                }
            }
            watch.source_taps.push(theirs.tap);
        }
        Ok(Some(watch))
    }

    /// The kind of capture that was asked for, if it fits the entity, or else the kind that does.
    fn via(&self, entity: &Entity, asked: Option<Via>) -> Result<Via> {
        let (is_history, is_local) = (entity.main().is_history(), entity.config.source.is_none());
        let is_condensed = || {
            entity
                .tables
                .iter()
                .map(|table| self.sources.is_condensed(table))
                .process_results(|mut all| all.all(|is| is))
        };
        let (why, hint) = match asked {
            _ if is_history && is_local => {
                ("A history needs the WAL of a foreign server.", "Reach this database through one.")
            }
            None if is_history => return Ok(Via::Wal),
            None => return Ok(if is_condensed()? { Via::Condensed } else { Via::Trigger }),
            Some(Via::Trigger | Via::Condensed) if is_history => {
                ("Only the WAL has the commit order that a history needs.", "Capture it with via => 'wal'.")
            }
            Some(Via::Wal) if is_local => {
                ("Its source is a schema of this database.", "Capture it with via => 'trigger'.")
            }
            Some(Via::Condensed) if !is_condensed()? => (
                "Its source is not a server with condensed tables of the same keys.",
                "Capture it with via => 'trigger' or 'wal'.",
            ),
            Some(via) => return Ok(via),
        };
        Err(Error::unsupported(why).hint(hint))
    }

    fn add_here(&mut self, table: &Tapping, side: &str) -> Result<()> {
        if self.design.here.iter().any(|(known, _)| known.id == table.tap.id) {
            return Ok(());
        }
        let standing = record::standing(&Local::Schema, table, &table.tap, Recorder::Here)?;
        standing.obstacle(side).map_or(Ok(()), Err)?;
        require_trigger_right(table)?;
        self.design.here.push((table.tap.clone(), standing));
        Ok(())
    }
}
