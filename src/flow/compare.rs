//! A run: compares, follows the changes into other entities, judges them and stores them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Instant;

use super::{as_owner, open, retention};
use crate::catalog::Depth;
use crate::compare::{self, Collector, Instances, Wish};
use crate::error::{Error, Result};
use crate::graph::{self, Checks, Edges, Probe, Units};
use crate::model::{Catalog, ChangeSet, Entity, Method, Phase, Selection, Table, TablePair};
use crate::pg::{self, Snapshot, Spool, progress};
use crate::source::{Origin, Sources};
use crate::store::{self, Found, Saved, TableRun};
use crate::{catalog, plan};

pub fn compare(
    entity: Option<&str>,
    keys: Option<&str>,
    origin: &Origin,
    method: Method,
) -> Result<Vec<Spool>> {
    let owners = catalog::by_owner(entity)?;
    if keys.is_some() && owners.values().flatten().count() != 1 {
        return Err(Error::invalid("keys belong to one entity").hint("Name that entity alone."));
    }
    let caller = pg::current_role();
    let compare = |(&owner, entities): (&u32, &Vec<String>)| {
        as_owner(owner, || run(entities, keys, origin, method, caller))
    };
    owners.iter().map(|owned| Ok(compare(owned)?.units)).collect()
}

/// The current role is the entities' owner.
pub(super) fn run(
    names: &[String],
    keys: Option<&str>,
    origin: &Origin,
    method: Method,
    caller: u32,
) -> Result<Saved> {
    progress::start(Phase::Wait, None, None);
    let catalog = open::open(names, Depth::Constraints)?;
    let sources = Sources::new(&catalog, origin.clone())?;
    let asked: Vec<_> = names.iter().filter_map(|name| catalog.entity(name)).collect();
    if asked.is_empty() {
        return Err(catalog::main_table_dropped(&names[0]));
    }
    require_version(catalog.tables_of(names), method)?;
    let keys =
        keys.zip(asked.first()).map(|(json, entity)| Instances::parse(entity.main(), json)).transpose()?;

    let parked = Spool::of_ids([])?;
    let (search, units, edges, blocked) = Snapshot::pin(|| {
        let mut search = Search::new(&catalog, &sources, &asked, keys.as_ref(), method)?;
        search.run()?;
        progress::start(Phase::Graph, None, None);
        let mut units = Units::new()?;
        let is_asked = |entity: &Entity| asked.iter().any(|asked| asked.place() == entity.place());
        for entity in asked.iter().copied().chain(catalog.entities.iter().filter(|entity| !is_asked(entity)))
        {
            units.add(
                entity,
                &search.changes,
                is_asked(entity),
                keys.as_ref().filter(|_| is_asked(entity)),
            )?;
        }
        units.members = units.members.sorted()?;
        let edges = Edges::build(&catalog, &search.changes, || Ok(units.members.clone()), Checks::Warnings)?;
        let mut blocked = edges.blocked()?;
        if let Some(mut graph) = edges.tangled(&units.members, &blocked)? {
            let schedule = plan::schedule(&catalog, &search.changes, &graph, &vec![true; graph.nodes.len()])?;
            schedule
                .parks
                .iter()
                .try_for_each(|park| parked.extend(&sql!("SELECT id FROM {rows}", rows = park.rows)))?;
            edges.block(&mut graph, &schedule.stuck)?;
            blocked = edges.blocked()?;
        }
        Ok((search, units, edges, blocked))
    })?;

    let Search { changes, tables, pairs, next_id, .. } = search;
    pairs.into_values().flatten().flat_map(|pair| pair.notes).for_each(pg::warning);
    let servers = sources.finish();
    let saved = store::save_run(&Found {
        entities: names,
        run_by: caller,
        sources: servers,
        tables: &tables,
        changes: &changes,
        next_id,
        members: &units.members,
        edges: &edges.rows,
        blocked: &blocked,
        parked: &parked,
        unit_heads: &units.heads,
        kept: &edges.units_reached(&units.members, &units.asked, false)?,
        listed: &edges.units_reached(&units.members, &units.asked, true)?,
    })?;
    retention::after_compare(names, saved.run)?;
    Ok(saved)
}

/// Tables without a version column are compared exactly, but if none has one that is a slip.
pub(super) fn require_version<'a>(
    mut tables: impl Iterator<Item = &'a Rc<Table>>,
    method: Method,
) -> Result<()> {
    if method != Method::Version || tables.any(|table| table.config.version_column.is_some()) {
        return Ok(());
    }
    Err(Error::invalid("none of the tables has a version column")
        .hint("Name one with syncunit_set_table(version_column => ...), or use another method."))
}

/// Compares the instances that were asked for, and then those that their changes may depend on,
/// until none is new.
struct Search<'a> {
    catalog: &'a Catalog,
    sources: &'a Sources,
    method: Method,
    /// What has been or is about to be compared of each entity. One that is missing: nothing.
    instances: BTreeMap<usize, Instances>,
    /// The entities whose instances have grown since they were compared.
    due: BTreeSet<usize>,
    pairs: BTreeMap<usize, Vec<TablePair>>,
    changes: ChangeSet,
    tables: BTreeMap<usize, TableRun>,
    next_id: i64,
}

impl<'a> Search<'a> {
    fn new(
        catalog: &'a Catalog,
        sources: &'a Sources,
        asked: &[&Entity],
        keys: Option<&Spool>,
        method: Method,
    ) -> Result<Self> {
        let mut instances = BTreeMap::new();
        for entity in asked {
            let mut wanted = Instances::all(entity.main());
            if let Some(keys) = keys {
                wanted = Instances::none(entity.main())?;
                wanted.add(&sql!("TABLE {keys}", keys))?;
            }
            instances.insert(entity.place(), wanted);
        }
        let due = instances.keys().copied().collect();
        let (pairs, changes, tables) = Default::default();
        Ok(Self { catalog, sources, method, instances, due, pairs, changes, tables, next_id: 0 })
    }

    fn run(&mut self) -> Result<()> {
        while !self.due.is_empty() {
            let mut fresh = ChangeSet::new();
            for entity in std::mem::take(&mut self.due) {
                self.compare(&self.catalog.entities[entity], &mut fresh)?;
            }
            let is_whole = |entity: usize| self.instances.get(&entity).is_some_and(Instances::is_all);
            for probe in graph::probes(self.catalog, &fresh, |table| !is_whole(table.entity))? {
                self.follow(probe)?;
            }
            self.changes.extend(fresh);
        }
        for changes in self.changes.values_mut().filter(|changes| !changes.table().config.deletes) {
            changes.old = sql!("SELECT * FROM {old} WHERE op <> 'delete'", old = changes.old).to_spool()?;
        }
        Ok(())
    }

    fn resolve_pairs(&mut self, entity: &Entity) -> Result<()> {
        if !self.pairs.contains_key(&entity.place()) {
            self.pairs.insert(entity.place(), self.sources.pairs(entity)?);
        }
        Ok(())
    }

    /// Compares all of the entity's instances so far anew, so that a row that moved between two
    /// of them is one update.
    fn compare(&mut self, entity: &Entity, fresh: &mut ChangeSet) -> Result<()> {
        self.resolve_pairs(entity)?;
        let source = self.sources.source(entity)?;
        let instances = self.instances.get_mut(&entity.place()).expect("what is due has instances");
        instances.start_round(&self.pairs[&entity.place()]);
        let selection = instances.selection()?;
        let whole = matches!(selection, Selection::All);
        for pair in self.pairs.get_mut(&entity.place()).into_iter().flatten() {
            let (table, start) = (pair.table().clone(), Instant::now());
            // Within some instances, what looks like a delete may be a move.
            let mut collector =
                Collector::new(&pair.roles, self.next_id, i64::MAX, table.config.deletes || !whole)?;
            let wish =
                Wish { method: self.method, exact: false, expected: &|| store::expected_differences(&table) };
            let compared = compare::compare(pair, &*source, &selection, &wish, &mut collector)?;
            if compared.method == Method::Version {
                pair.notes.push(compare::taken_on_trust(pair));
            }
            self.next_id += collector.counts.total();
            let kept = collector.counts.kept;
            fresh.insert(table.index, graph::as_they_will_stand(collector.changes()?)?);
            let earlier =
                self.tables.remove(&table.index).map(|run| (run.bytes, run.elapsed)).unwrap_or_default();
            let run = TableRun {
                whole,
                source_table: pair.source_table.clone(),
                notes: pair.notes.iter().map(|note| note.message.clone()).collect(),
                method: compared.method,
                why: compared.why,
                kept,
                bytes: earlier.0 + compared.bytes,
                elapsed: earlier.1 + start.elapsed(),
            };
            self.tables.insert(table.index, run);
        }
        Ok(())
    }

    fn follow(&mut self, probe: Probe) -> Result<()> {
        let (Probe::Destination { table, .. } | Probe::Source { table, .. }) = &probe;
        let entity = self.catalog.entity_of(table);
        let mut instances =
            self.instances.remove(&entity.place()).map_or_else(|| Instances::none(entity.main()), Ok)?;
        let grew = match &probe {
            Probe::Destination { instances: query, .. } => instances.add(query)?,
            Probe::Source { columns, values, .. } => {
                values.exists()? && {
                    self.resolve_pairs(entity)?;
                    let side = &self.pairs[&entity.place()][table.index - entity.main().index].source;
                    instances.add_from_source(&*self.sources.source(entity)?, side, columns, values)?
                }
            }
        };
        self.instances.insert(entity.place(), instances);
        self.due.extend(grew.then_some(entity.place()));
        Ok(())
    }
}
