//! A run: compares, follows the changes into other entities, judges them and stores them.

pub mod methods;
pub mod search;
pub mod verify;
pub mod weigh;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use methods::{require_log, require_version};
use search::Failures;
use search::state::{Bound, Differences, Inputs, Wanted};
use weigh::{Weighed, weigh};

use crate::compare::Instances;
use crate::error::{Error, Result};
use crate::flow::base::take_over::take_over;
use crate::flow::base::{Bases, Edits};
use crate::flow::write_log::WriteLog;
use crate::flow::{as_owner, combinations, folder, hooks, open, retention};
use crate::graph::Units;
use crate::model::{Catalog, Changes, Entity, Origin, Table, TakenIds};
use crate::seam::RoleOid;
use crate::session::{Snapshot, Spool, progress};
use crate::source::{Sources, Use};
use crate::store::{Found, Listing, Reservations, Saved, TableRun};
use crate::words::{Method, Phase};
use crate::{catalog, session, store};

/// The most kept units that are listed for one entity. The rest are only counted.
pub const MAX_KEPT: usize = 1000;

pub fn compare(
    entity: Option<&str>,
    keys: Option<&str>,
    origin: &Origin,
    method: Method,
) -> Result<Vec<Spool>> {
    let runs = crate::flow::runs(folder::entities(entity, origin)?)?;
    if keys.is_some() && runs.iter().flat_map(|run| &run.1).count() != 1 {
        return Err(Error::invalid("keys can only be passed for one entity").hint("Name that entity alone."));
    }
    let caller = session::current_role();
    let compare = |(owner, entities): &(RoleOid, Vec<String>)| {
        as_owner(*owner, || run(entities, keys, origin, method, caller, None))
    };
    runs.iter().map(|run| Ok(compare(run)?.units)).collect()
}

/// Makes one run. The current role must be the entities' owner.
///
/// Passing `failures` makes it a sync's run, which lists no kept unit. An entity with a scope that cannot be compared
/// is then added to `failures`, and the run is made without it.
pub fn run(
    names: &[String],
    keys: Option<&str>,
    origin: &Origin,
    method: Method,
    caller: RoleOid,
    failures: Option<&mut Failures>,
) -> Result<Saved> {
    progress::start(Phase::Wait, None, None);
    let catalog = open::to_compare(names, origin)?;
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
    catalog.tables_of(names).try_for_each(|table| table.relation.require_writable())?;
    require_version(catalog.tables_of(names), method)?;
    require_log(&asked, method)?;
    let keys =
        keys.zip(asked.first()).map(|(json, entity)| Instances::parse(entity.main(), json)).transpose()?;

    let keys = keys.map(|keys| (asked[0].place(), keys)).into_iter().collect::<BTreeMap<_, _>>();
    let log = hooks::write_logs().for_compare(
        &catalog,
        if keys.is_empty() && origin.is_none() { &asked } else { &[] },
        method,
    );
    let job = CompareJob {
        catalog: &catalog,
        wanted: Wanted { asked, keys, bound: Bound::None },
        method,
        caller,
        reservations: &reservations,
        bases: Bases::new(failures.is_some()),
        most_kept: if failures.is_some() { 0 } else { MAX_KEPT },
    };
    job.run(sources, log, failures)
}

/// A run whose entities and sources are open.
pub struct CompareJob<'a> {
    pub catalog: &'a Catalog,
    pub wanted: Wanted<'a>,
    pub method: Method,
    pub caller: RoleOid,
    pub reservations: &'a Reservations,
    pub bases: Bases,
    /// How many kept units of each entity are listed.
    pub most_kept: usize,
}

/// What a run has found in its snapshot. The maps are by the table's index.
struct Findings {
    tables: BTreeMap<usize, TableRun>,
    warnings: BTreeMap<usize, Vec<Error>>,
    /// The id after that of the last change.
    next_id: i64,
    attached: Spool,
    edits: Edits,
    units: Units,
    weighed: Weighed,
    /// What the local ids in the changes stood for.
    meanings: Spool,
}

impl CompareJob<'_> {
    pub fn run(
        self,
        sources: Sources,
        mut log: Box<dyn WriteLog + '_>,
        failures: Option<&mut Failures>,
    ) -> Result<Saved> {
        let Self { catalog, wanted, method, caller, reservations, bases, most_kept } = self;
        let asked = &wanted.asked;
        if !bases.is_off() {
            take_over(catalog)?;
        }
        log.hold()?;
        let found = Snapshot::hold(|| {
            log.open()?;
            let inputs =
                Inputs { catalog, sources: &sources, log: &*log, bases: &bases, wanted: &wanted, method };
            let differences = search::search(inputs, failures)?;
            progress::start(Phase::Graph, None, None);
            let edits =
                Edits::of(catalog, &differences.changes, &differences.run_bases(), &differences.accounts)?;
            let mut units = Units::new()?;
            let asked_places: BTreeSet<_> = asked.iter().map(|entity| entity.place()).collect();
            let is_asked = |entity: &Entity| asked_places.contains(&entity.place());
            for entity in
                asked.iter().copied().chain(catalog.entities.iter().filter(|entity| !is_asked(entity)))
            {
                units.add(
                    entity,
                    differences.pools.get(&entity.place()).map_or(&[], Vec::as_slice),
                    (&edits.listed, &edits.outcomes.unwritten),
                    is_asked(entity),
                    differences.keys.get(&entity.place()),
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
                [&differences.unfounded, &differences.left_behind],
                &Spool::of_ids([])?,
            )?;
            let meanings = store::meanings::find(catalog, &differences.changes)?;
            let Differences { tables, warnings, next_id, attached, .. } = differences;
            Ok(Findings { tables, warnings, next_id, attached, edits, units, weighed, meanings })
        })?;
        let Findings { tables, warnings, next_id, attached, edits, mut units, weighed, meanings } = found;
        let (Weighed { edges, requirements, remarks, parked }, changes) = (weighed, &edits.listed);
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
        // If a base could not be stored, the log must not move on, so that it names the same rows again.
        let has_bases = bases.save(catalog, tables.keys().copied())?;
        log.report_gaps();
        log.save(&|index| has_bases && tables.contains_key(&index))?;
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
                requirements: &requirements,
                parked: &parked,
            },
            units_kept: &units_kept,
            is_stored: &edges.units_reached(&units.members, &units.asked, false)?,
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

/// Stores which columns were compared. A column that both sides have got since the set-up is then missed too if the
/// source drops it.
fn note_compared<'a>(read: impl Iterator<Item = &'a Changes>) -> Result<()> {
    for changes in read {
        let (config, compared) =
            (&changes.table().config, changes.table().filled_columns(&changes.treatments));
        if config.findings.is_compared_inferred || config.findings.compared != compared {
            catalog::save_compared(config, &compared)?;
        }
    }
    Ok(())
}
