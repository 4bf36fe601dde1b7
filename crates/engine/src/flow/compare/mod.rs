//! A run: compares, follows the changes into other entities, judges them and stores them.

pub mod search;
pub mod verify;
pub mod weigh;

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use crate::flow::compare::search::Failures;
use crate::flow::compare::search::state::Bound;
use crate::flow::compare::search::state::Search;
use crate::flow::compare::search::state::Wanted;
use crate::flow::compare::weigh::Weighed;
use crate::flow::compare::weigh::weigh;

use crate::catalog;
use crate::catalog::Depth;
use crate::compare::Instances;
use crate::error::Error;
use crate::error::Result;
use crate::flow::as_owner;
use crate::flow::base::Bases;
use crate::flow::base::Edits;
use crate::flow::base::take_over::take_over;
use crate::flow::combinations;
use crate::flow::hooks;
use crate::flow::open;
use crate::flow::refresh::Refresh;
use crate::flow::refresh::require_capture;
use crate::flow::retention;
use crate::graph::Units;
use crate::model::Catalog;
use crate::model::Changes;
use crate::model::Entity;
use crate::model::Origin;
use crate::model::Table;
use crate::model::TakenIds;
use crate::session;
use crate::session::Snapshot;
use crate::session::Spool;
use crate::session::progress;
use crate::source::Sources;
use crate::source::Use;
use crate::store;
use crate::store::Found;
use crate::store::Listing;
use crate::store::Reservations;
use crate::store::Saved;
use crate::words::Method;
use crate::words::Phase;

/// Past this many of an entity, kept units are only counted.
pub const MAX_KEPT: usize = 1000;

pub fn compare(
    entity: Option<&str>,
    keys: Option<&str>,
    origin: &Origin,
    method: Method,
) -> Result<Vec<Spool>> {
    let runs = crate::flow::runs(catalog::with_source(entity, !origin.is_none())?)?;
    if keys.is_some() && runs.iter().flat_map(|run| &run.1).count() != 1 {
        return Err(Error::invalid("keys can only be passed for one entity").hint("Name that entity alone."));
    }
    let caller = session::current_role();
    let compare = |(owner, entities): &(u32, Vec<String>)| {
        as_owner(*owner, || run(entities, keys, origin, method, caller, None))
    };
    runs.iter().map(|run| Ok(compare(run)?.units)).collect()
}

/// The current role is the entities' owner. `failures` makes it a sync's run, which lists no kept unit: an entity with a scope that cannot be compared goes
/// there, and the run is made without it.
pub fn run(
    names: &[String],
    keys: Option<&str>,
    origin: &Origin,
    method: Method,
    caller: u32,
    failures: Option<&mut Failures>,
) -> Result<Saved> {
    progress::start(Phase::Wait, None, None);
    let catalog = open::open(names, Depth::Constraints)?;
    hooks::features().try_for_each(|feature| feature.before_compare(&catalog))?;
    let reservations = Reservations::default();
    let new_ids = |table: &Table, keys: &Spool, taken: &TakenIds| reservations.ids(table, keys, taken);
    let sources = crate::flow::sources(&catalog, origin, Use::Run(&new_ids))?;
    let asked: Vec<_> = names.iter().filter_map(|name| catalog.entity(name)).collect();
    if asked.is_empty() {
        return Err(catalog::main_table_dropped(&names[0]));
    }
    // An ALTER TABLE may have moved a primary key since the set-up.
    catalog.tables_of(names).try_for_each(|table| combinations::condensed(table))?;
    require_version(catalog.tables_of(names), method)?;
    require_capture(asked.iter().copied(), method)?;
    let keys =
        keys.zip(asked.first()).map(|(json, entity)| Instances::parse(entity.main(), json)).transpose()?;

    let keys = keys.map(|keys| (asked[0].place(), keys)).into_iter().collect::<BTreeMap<_, _>>();
    let refresh =
        Refresh::new(&catalog, if keys.is_empty() && origin.is_none() { &asked } else { &[] }, method);
    let job = Job {
        catalog: &catalog,
        wanted: Wanted { asked, keys, bound: Bound::None },
        method,
        caller,
        reservations: &reservations,
        bases: Bases::new(failures.is_some()),
        most_kept: if failures.is_some() { 0 } else { MAX_KEPT },
    };
    job.run(sources, refresh, failures)
}

/// A run whose entities and sources are open.
pub struct Job<'a> {
    pub catalog: &'a Catalog,
    pub wanted: Wanted<'a>,
    pub method: Method,
    pub caller: u32,
    pub reservations: &'a Reservations,
    pub bases: Bases,
    /// How many kept units of each entity are listed.
    pub most_kept: usize,
}

impl Job<'_> {
    pub fn run(
        self,
        sources: Sources,
        mut refresh: Refresh,
        failures: Option<&mut Failures>,
    ) -> Result<Saved> {
        let Self { catalog, wanted, method, caller, reservations, bases, most_kept } = self;
        let asked = &wanted.asked;
        if !bases.is_off() {
            take_over(catalog)?;
        }
        refresh.hold()?;
        let (search, edits, mut units, Weighed { edges, links, remarks, parked }, meanings) =
            Snapshot::pin(|| {
                refresh.open()?;
                let mut search = Search::new(catalog, &sources, &refresh, &bases, &wanted, method)?;
                search.run(failures)?;
                progress::start(Phase::Graph, None, None);
                let edits = Edits::of(catalog, &search.changes, &search.run_bases(), &search.accounts)?;
                let mut units = Units::new()?;
                let is_asked = |entity: &Entity| search.asked.contains(&entity.place());
                for entity in
                    asked.iter().copied().chain(catalog.entities.iter().filter(|entity| !is_asked(entity)))
                {
                    units.add(
                        entity,
                        search.pools.get(&entity.place()).map_or(&[], Vec::as_slice),
                        (&edits.listed, &edits.outcomes.unwritten),
                        is_asked(entity),
                        search.keys.get(&entity.place()),
                    )?;
                }
                units.members = units.members.sorted()?;
                if !edits.outcomes.unwritten.is_empty() {
                    units.recount(catalog, &edits.outcomes.unwritten)?;
                }
                let weighed = weigh(
                    catalog,
                    &edits,
                    &units,
                    [&search.unfounded, &search.left_behind],
                    &Spool::of_ids([])?,
                )?;
                let meanings = store::meanings::find(catalog, &search.changes)?;
                let Search { tables, warnings, next_id, settled, attached, .. } = search;
                Ok(((tables, warnings, next_id, settled, attached), edits, units, weighed, meanings))
            })?;
        let ((tables, warnings, next_id, settled, attached), changes) = (search, &edits.listed);
        let units_kept = if edits.outcomes.unwritten.is_empty() {
            BTreeMap::new()
        } else {
            units.limit_kept(most_kept)?
        };
        for (entity, count) in units_kept.iter().filter(|(_, count)| most_kept > 0 && **count > most_kept) {
            let message =
                format!("entity \"{entity}\" has {count} units that were edited only here and are kept");
            session::notice(
                Error::notice(message)
                    .detail(format!("The run lists the first {most_kept}."))
                    .hint("Pass keys to see others."),
            );
        }
        warnings
            .into_values()
            .flatten()
            .unique_by(|warning| warning.message.clone())
            .for_each(session::warning);
        crate::flow::ids::save(catalog, &sources, reservations)?;
        // A base that could not be stored needs the capture to name the same rows again.
        let has_bases = bases.save(catalog, tables.keys().copied())?;
        refresh.save(if has_bases { &settled } else { &[] })?;
        let read = tables.keys().filter_map(|index| changes.get(index));
        note_compared(read.filter(|it| sources.is_own(catalog.entity_of(it.table()))))?;
        let servers = sources.finish()?;
        let is_read = |entity: &&&Entity| tables.contains_key(&entity.main().index);
        let saved = store::save_run(&Found {
            entities: &asked.iter().filter(is_read).map(|entity| entity.name().to_owned()).collect_vec(),
            run_by: caller,
            sources: servers,
            tables: &tables,
            save_attachments: &|run, offsets, members| {
                hooks::attachments().save(run, offsets, &attached, members)
            },
            meanings: &meanings,
            next_id,
            listing: Listing {
                changes,
                members: &units.members,
                unit_heads: &units.heads,
                outcomes: &edits.outcomes,
                edges: &edges.rows,
                remarks: &remarks,
                links: &links,
                parked: &parked,
            },
            units_kept: &units_kept,
            kept: &edges.units_reached(&units.members, &units.asked, false)?,
            listed: &edges.units_reached(&units.members, &units.asked, true)?,
        })?;
        retention::after_compare(
            &asked.iter().map(|entity| entity.name().to_owned()).collect_vec(),
            saved.run,
        )?;
        // The stored rows have further columns, for readers with fewer rights than the owner.
        let units = sql!(
            "SELECT unit_id, run_id, entity, key, label, change, inserts, updates, deletes, requires, status, reason, changed FROM {units}",
            units = saved.units
        );
        Ok(Saved { units: units.to_spool()?, ..saved })
    }
}

/// A column that both sides have got since the set-up must be missed too, should it go at the source.
fn note_compared<'a>(read: impl Iterator<Item = &'a Changes>) -> Result<()> {
    for changes in read {
        let (config, compared) = (&changes.table().config, changes.table().filled_columns(&changes.roles));
        if config.is_compared_inferred || config.compared != compared {
            catalog::save_compared(config, &compared)?;
        }
    }
    Ok(())
}

/// Tables without a version column are compared exactly, but if none has one that is a slip.
pub fn require_version<'a>(mut tables: impl Iterator<Item = &'a Rc<Table>>, method: Method) -> Result<()> {
    if method != Method::Version || tables.any(|table| table.config.version_column.is_some()) {
        return Ok(());
    }
    Err(Error::unready("none of the tables has a version column")
        .hint("Name one with syncunit_set_table(version_column => ...), or use another method."))
}
