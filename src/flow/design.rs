//! Works out which taps an owner's entities need, and what each side lacks for them.

use std::collections::HashSet;

use itertools::Itertools;

use super::open;
use super::watching::{HERE, THERE, own_tapping};
use crate::capture::{self, Plan, Recorder, Standing};
use crate::catalog::{self, Depth};
use crate::error::{Code, Error, Result};
use crate::model::{
    Catalog, EntityConfig, Feed, Seen, Source, Table, Tap, Tapping, Via, Watch, Word, digest,
};
use crate::pg::{self, Snapshot};
use crate::source::{Local, Origin, Sources, Use};
use crate::store::watches::{self, Captured};

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Start(Option<Via>),
    Stop,
    /// The set-up has changed. What a source refuses is only a warning.
    Change,
    /// The same where `local_edits` was passed, which also mends the triggers here.
    LocalEdits,
}

pub struct Design {
    pub names: Vec<String>,
    pub old: Captured,
    /// All of the owner's.
    pub watches: Vec<Watch>,
    /// Those that it concerns, each with what its source lacks.
    pub feeds: Vec<(Feed, Plan)>,
    /// The taps that write this database's log.
    pub here: Vec<(Tap, Standing)>,
    pub notices: Vec<Error>,
}

impl Occasion {
    pub fn edit(self, entity: &mut EntityConfig) {
        match self {
            Self::Start(via) => entity.capture = via.or(entity.capture).or(Some(Via::Trigger)),
            Self::Stop => entity.capture = None,
            Self::Change | Self::LocalEdits => {}
        }
    }
}

/// The work on one design.
struct Draft<'a> {
    design: Design,
    sources: &'a Sources<'a>,
    occasion: Occasion,
    now: Seen,
    /// By the name of their feed.
    there: Vec<(String, Tap, Standing)>,
}

impl Design {
    pub fn new(owner: u32, names: &[String], occasion: Occasion) -> Result<Self> {
        let catalog = open::look(names, Depth::Tables)?;
        let sources = super::sources(&catalog, &Origin::default(), Use::Trial)?;
        let design = Snapshot::pin(|| {
            let (old, config) = (watches::captured(owner)?, catalog::load(owner)?);
            let tables: HashSet<_> =
                config.tables.iter().map(|table| (&table.entity, table.table_id)).collect();
            let stays = |watch: &&Watch| {
                !names.contains(&watch.entity) && tables.contains(&(&watch.entity, watch.table_id))
            };
            let watches = old.watches.iter().filter(stays).cloned().collect();
            let (feeds, here, notices) = Default::default();
            let design = Self { names: names.to_vec(), old, watches, feeds, here, notices };
            let now = capture::local_position()?;
            Draft { design, sources: &sources, occasion, now, there: Vec::new() }.finish(&catalog)
        })?;
        sources.finish();
        Ok(design)
    }

    /// Leaves a feed's tables with the taps that they had. That is an error where capture was asked for.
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
            (watch.source_tap, watch.feed) =
                old.map(|old| (old.source_tap.clone(), old.feed.clone())).unwrap_or_default();
        }
        pg::warning(error);
        Ok(())
    }

    /// A new one's name is the same at each call, so that a script can be run before it.
    fn feed(&mut self, source: &str, via: Via, now: &Seen) -> Result<Feed> {
        let known = self.feeds.iter().map(|known| &known.0).chain(&self.old.feeds);
        let feed = match known.into_iter().find(|feed| feed.source == source && feed.via == via) {
            Some(known) => known.clone(),
            None => {
                let database = sql!("SELECT oid::int8 FROM pg_database WHERE datname = current_database()")
                    .first_int()?;
                let name = digest(&(&now.system, database, pg::current_role(), source, via));
                Feed {
                    feed: format!("syncunit_{name:016x}"),
                    source: source.to_owned(),
                    via,
                    position: None,
                    committed: None,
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
    fn finish(mut self, catalog: &Catalog) -> Result<Design> {
        for name in self.design.names.clone() {
            let Some(entity) = catalog.entity(&name) else { continue };
            let mut config = entity.config.clone();
            self.occasion.edit(&mut config);
            let failed = |error: Error| error.during(format!("could not capture entity \"{name}\""));
            if config.capture == Some(Via::Wal) && config.source.is_none() {
                let error = Error::new(
                    Code::ERRCODE_FEATURE_NOT_SUPPORTED,
                    "Its source is a schema of this database.",
                );
                return Err(failed(error.hint("Capture it with via => 'trigger'.")));
            }
            let (notices, watches) = (self.design.notices.len(), self.design.watches.len());
            for table in entity.tables.iter().filter(|_| config.is_watched()) {
                let watch = self.watch(&config, table).map_err(failed)?;
                self.design.watches.extend(watch);
            }
            self.sources.release(entity);
            match (self.occasion, &config.source) {
                (Occasion::Start(_), _)
                    if self.design.watches[watches..].iter().all(|watch| watch.source_tap.is_none()) =>
                {
                    let error = Error::new(
                        Code::ERRCODE_FEATURE_NOT_SUPPORTED,
                        self.design.notices[notices].summary(),
                    );
                    return Err(failed(
                        error.hint("Compare it without capture. local_edits works all the same."),
                    ));
                }
                // A call that was rolled back has left its part at the source.
                (Occasion::Stop, Some(source)) => {
                    Via::ALL
                        .iter()
                        .try_for_each(|&via| self.design.feed(source, via, &self.now).map(drop))?;
                }
                _ => {}
            }
        }
        let Self { mut design, there, occasion, now, .. } = self;
        for feed in design.old.feeds.clone() {
            if feed.taps(&design.old.watches) != feed.taps(&design.watches) {
                design.feed(&feed.source, feed.via, &now)?;
            }
        }
        for place in 0..design.feeds.len() {
            let feed = design.feeds[place].0.clone();
            let taps =
                there.iter().filter(|tap| tap.0 == feed.feed).map(|tap| (&tap.1, &tap.2)).collect_vec();
            if !taps.is_empty() {
                let additions = |source: &dyn Source| capture::additions(&feed, source, &taps);
                match pg::subtransaction(|| Sources::briefly(&feed.source, additions))? {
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
        // It must work with the source gone.
        if self.occasion == Occasion::Stop {
            return Ok(old.map(|old| Watch { source_tap: None, feed: None, ..old }));
        }
        let pair = match pg::subtransaction(|| self.sources.pair(table))? {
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
            source_tap: None,
            feed: None,
            seen: self.now.clone(),
            basis: None,
        };
        let Some(via) = entity.capture else { return Ok(Some(watch)) };
        let theirs = match self.sources.tapping(&pair)? {
            Ok(theirs) => theirs,
            Err(why) => {
                let message = format!("table {} is always compared in full, since {why}", table.shown());
                self.design.notices.push(Error::new(Code::ERRCODE_SUCCESSFUL_COMPLETION, message));
                return Ok(Some(watch));
            }
        };
        let feed =
            entity.source.as_ref().map(|source| self.design.feed(source, via, &self.now)).transpose()?;
        watch.feed = feed.as_ref().map(|feed| feed.feed.clone());
        let is_set = old.is_some_and(|old| {
            old.feed == watch.feed && old.source_tap.is_some_and(|tap| tap.id == theirs.tap.id)
        });
        match feed {
            _ if is_set && !is_asked => {}
            None => self.add_here(&theirs, THERE)?,
            Some(feed) => {
                let standing = capture::standing(&*pair.server, &theirs, &theirs.tap, Recorder::Of(&feed))?;
                standing.obstacle(THERE).map_or(Ok(()), Err)?;
                self.there.push((feed.feed, theirs.tap.clone(), standing));
            }
        }
        Ok(Some(Watch { source_tap: Some(theirs.tap), ..watch }))
    }

    /// The keeper sets the trigger, for an owner who could have set one.
    fn add_here(&mut self, table: &Tapping, side: &str) -> Result<()> {
        if self.design.here.iter().any(|(known, _)| known.id == table.tap.id) {
            return Ok(());
        }
        let standing = capture::standing(&Local::Schema, table, &table.tap, Recorder::Here)?;
        standing.obstacle(side).map_or(Ok(()), Err)?;
        if !sql!("SELECT WHERE has_table_privilege({table}::oid, 'TRIGGER')", table = table.oid).exists()? {
            let (name, role) = (&table.tap.table, catalog::role_name(pg::current_role())?);
            return Err(Error::new(
                Code::ERRCODE_INSUFFICIENT_PRIVILEGE,
                format!("permission denied to set a trigger on {name}"),
            )
            .hint(format!("GRANT TRIGGER ON {name} TO {role};")));
        }
        self.design.here.push((table.tap.clone(), standing));
        Ok(())
    }
}
