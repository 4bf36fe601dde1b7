//! A run: compares, follows the changes into other entities, judges them and stores them.

pub mod search;
pub mod verify;

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;

use crate::catalog::{self, Depth};
use crate::compare::Instances;
use crate::error::{Error, Result};
use crate::flow::compare::search::{Bound, Failures, Search, Wanted};
use crate::flow::refresh::{Refresh, require_capture};
use crate::flow::{as_owner, combinations, open, retention};
use crate::graph::{self, Checks, Edges, Units};
use crate::model::{Catalog, Changes, Entity, Origin, Table};
use crate::pg::{self, Snapshot, Spool, progress};
use crate::plan;
use crate::source::{Sources, Use};
use crate::store::{self, Found, Reservations, Saved};
use crate::words::{Method, Phase};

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
    let caller = pg::current_role();
    let compare = |(owner, entities): &(u32, Vec<String>)| {
        as_owner(*owner, || run(entities, keys, origin, method, caller, None))
    };
    runs.iter().map(|run| Ok(compare(run)?.units)).collect()
}

/// The current role is the entities' owner. With `failures`, an entity with a scope that cannot be compared goes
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
    crate::flow::files::catch_up(&catalog)?;
    let reservations = Reservations::default();
    let new_ids = |table: &Table, keys: &Spool| reservations.ids(table, keys);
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
}

impl Job<'_> {
    pub fn run(
        self,
        sources: Sources,
        mut refresh: Refresh,
        failures: Option<&mut Failures>,
    ) -> Result<Saved> {
        let Self { catalog, wanted, method, caller, reservations } = self;
        let (asked, parked) = (&wanted.asked, Spool::of_ids([])?);
        refresh.hold()?;
        let (search, units, edges, [links, remarks], meanings) = Snapshot::pin(|| {
            refresh.open()?;
            let mut search = Search::new(catalog, &sources, &refresh, &wanted, method)?;
            search.run(failures)?;
            progress::start(Phase::Graph, None, None);
            let mut units = Units::new()?;
            let is_asked = |entity: &Entity| search.asked.contains(&entity.place());
            for entity in
                asked.iter().copied().chain(catalog.entities.iter().filter(|entity| !is_asked(entity)))
            {
                units.add(
                    entity,
                    search.pools.get(&entity.place()).map_or(&[], Vec::as_slice),
                    &search.changes,
                    is_asked(entity),
                    wanted.keys.get(&entity.place()),
                )?;
            }
            units.members = units.members.sorted()?;
            let edges =
                Edges::build(catalog, &search.changes, || Ok(units.members.clone()), Checks::Warnings)?;
            edges.refuse(&search.unfounded)?;
            edges.check_rows(catalog, &search.changes, Some(&search.unfounded))?;
            edges.guard_edits(&search.reverts)?;
            let mut blocked = edges.blocked()?;
            if let Some(mut graph) = edges.tangled(&units.members, &blocked)? {
                let schedule =
                    plan::schedule(catalog, &search.changes, &graph, &vec![true; graph.nodes.len()])?;
                schedule
                    .parks
                    .iter()
                    .try_for_each(|park| parked.extend(&sql!("SELECT id FROM {rows}", rows = park.rows)))?;
                edges.block(&mut graph, &schedule.stuck)?;
                blocked = edges.blocked()?;
            }
            let links = edges.links(&units.members)?;
            let remarks = graph::remarks(catalog, &search.changes, &units, &edges, &links, &blocked)?;
            let Search { changes, tables, warnings, next_id, settled, files, .. } = search;
            let meanings = store::meanings::find(catalog, &changes)?;
            Ok((
                (changes, tables, warnings, next_id, settled, files),
                units,
                edges,
                [links, remarks],
                meanings,
            ))
        })?;
        let (changes, tables, warnings, next_id, settled, files) = search;
        warnings.into_values().flatten().unique_by(|warning| warning.message.clone()).for_each(pg::warning);
        reservations.save()?;
        refresh.save(&settled)?;
        let read = tables.keys().filter_map(|index| changes.get(index));
        note_compared(read.filter(|it| sources.is_own(catalog.entity_of(it.table()))))?;
        let servers = sources.finish()?;
        let is_read = |entity: &&&Entity| tables.contains_key(&entity.main().index);
        let saved = store::save_run(&Found {
            entities: &asked.iter().filter(is_read).map(|entity| entity.name().to_owned()).collect_vec(),
            run_by: caller,
            sources: servers,
            tables: &tables,
            changes: &changes,
            files: &files,
            meanings: &meanings,
            next_id,
            members: &units.members,
            edges: &edges.rows,
            remarks: &remarks,
            links: &links,
            parked: &parked,
            unit_heads: &units.heads,
            kept: &edges.units_reached(&units.members, &units.asked, false)?,
            listed: &edges.units_reached(&units.members, &units.asked, true)?,
        })?;
        retention::after_compare(
            &asked.iter().map(|entity| entity.name().to_owned()).collect_vec(),
            saved.run,
        )?;
        // The stored rows have further columns, for readers with fewer rights than the owner.
        let units = sql!(
            "SELECT unit_id, run_id, entity, key, label, change, inserts, updates, deletes, requires, status, reason FROM {units}",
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
