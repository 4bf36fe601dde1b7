//! What every call starts with: locks the tables, and catches up with what happened to them.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::catalog::{Depth, Relations};
use crate::error::{Error, Result};
use crate::flow::{combinations, hooks};
use crate::model::{Catalog, Config, Origin, TableConfig};
use crate::seam::{RoleOid, TableOid};
use crate::session::{Snapshot, lock};
use crate::store::delta;
use crate::words::Warnings;
use crate::{catalog, session};

/// A configuration that has followed its tables, in memory only.
struct Followed {
    config: Config,
    entities: HashSet<String>,
    relations: Relations,
    warnings: Vec<Error>,
}

fn follow(mut config: Config, entities: &[String]) -> Result<Followed> {
    let entities = Snapshot::pin(|| {
        catalog::disown_strangers(&mut config)?;
        catalog::adopt_recreated(&mut config)?;
        catalog::neighbourhood(&config, entities)
    })?;
    let tables = config.tables.iter().filter(|table| entities.contains(&table.entity));
    let own: HashSet<_> = tables.map(|table| table.table_name).collect();
    let declared = config.references.iter().map(|reference| [reference.from_table, reference.to_table]);
    let mut watched: Vec<_> =
        declared.filter(|ends| ends.iter().any(|end| own.contains(end))).flatten().collect();
    watched.extend(&own);
    watched.sort_unstable();
    watched.dedup();
    lock::for_reading(&watched)?;
    let mut relations = Snapshot::pin(|| catalog::describe(watched.iter().copied()))?;
    catalog::set_heirs_apart(&config, &mut relations);
    let warnings = catalog::follow(&mut config, &watched, &relations)?;
    Snapshot::pin(|| catalog::find_large_objects(&config, &mut relations))?;
    Snapshot::pin(|| catalog::LocalIds::remember(&mut config))?;
    Ok(Followed { config, entities, relations, warnings })
}

impl Followed {
    fn resolve(self, depth: Depth) -> Result<Catalog> {
        self.warnings.into_iter().for_each(session::warning);
        Snapshot::pin(|| catalog::resolve(&self.config, &self.entities, &self.relations, depth))
    }

    fn without_sources(mut self) -> Self {
        self.config.entities.iter_mut().for_each(|it| (it.source, it.source_schema) = (None, None));
        for TableConfig { options, view, .. } in &mut self.config.tables {
            (options.mappings, options.source_filter, options.source_table, options.version_column) =
                Default::default();
            view.take_if(|view| !view.append);
        }
        self
    }

    /// A folder has its rows in this database's form, as a release does, and may lack some tables.
    fn read_from(mut self, origin: &Origin) -> Self {
        let Some(folder) = &origin.folder else { return self };
        for table in &mut self.config.tables {
            let relation = self.relations.get(&table.table_name);
            table.is_unread = relation.is_none_or(|relation| folder.table(&relation.name).is_none());
        }
        self.without_sources()
    }

    fn deltas(&self) -> Result<HashMap<TableOid, delta::Actual>> {
        Snapshot::pin(|| {
            delta::describe(
                self.config
                    .tables
                    .iter()
                    .filter(|table| self.relations.contains_key(&table.table_name))
                    .unique_by(|table| table.table_id),
            )
        })
    }

    /// Stores the configuration, and makes the delta tables agree with it.
    fn save(&mut self, stored: &Config) -> Result<()> {
        hooks::features().try_for_each(|feature| feature.before_set_up_changes(stored, &self.config))?;
        delta::forget(stored, &self.config)?;
        let actual = self.deltas()?;
        let names: HashMap<_, _> =
            stored.tables.iter().map(|table| (table.table_id, &table.storage.known_as)).collect();
        let open: HashSet<_> = self
            .config
            .tables
            .iter()
            .filter(|table| self.entities.contains(&table.entity))
            .map(|table| table.table_name)
            .collect();
        let mut tables =
            self.config.tables.iter_mut().filter(|table| open.contains(&table.table_name)).collect_vec();
        // Where entities share a table, one that had the table before goes first, and the others copy what they share
        // from it.
        tables.sort_by_key(|table| table.table_id == 0);
        let mut done = HashMap::<TableOid, &TableConfig>::new();
        for table in tables {
            if let Some(first) = done.get(&table.table_name) {
                table.share(first);
                continue;
            }
            let relation = &self.relations[&table.table_name];
            let renamed = names.get(&table.table_id).is_some_and(|name| **name != table.storage.known_as);
            if renamed || !delta::is_current(table, relation, &actual) {
                if !actual.contains_key(&table.storage.delta_table) {
                    hooks::features().try_for_each(|feature| feature.before_new_tables())?;
                }
                delta::catch_up(table, relation, &actual, renamed)?;
            }
            done.insert(table.table_name, table);
        }
        catalog::save(stored, &self.config)
    }
}

fn load() -> Result<Config> {
    let owner = session::current_role();
    Snapshot::pin(|| catalog::load(owner))
}

/// The current role's entities of these names, and their neighbours. Writes nothing.
pub fn look(entities: &[String], depth: Depth) -> Result<Catalog> {
    follow(load()?, entities)?.resolve(depth)
}

/// Makes each of the tables an entity of its own, in memory alone. It reads none of syncunit's tables, which need not exist.
pub fn unregistered(tables: &[(String, TableOid)], origin: &Origin, ignore: &[String]) -> Result<Catalog> {
    let mut config = Config { owner: session::current_role(), ..Config::default() };
    tables.iter().for_each(|(name, table)| config.start_entity(name, *table, origin, ignore));
    let names = tables.iter().map(|(name, _)| name.clone()).collect_vec();
    follow(config, &names)?.resolve(Depth::Tables)
}

/// The current role's configuration, as it is once it has followed the tables of these entities.
pub fn config(entities: &[String]) -> Result<Config> {
    Ok(follow(load()?, entities)?.config)
}

/// Splits an owner's entities so that no two of one run write the same rows.
pub fn runs(owner: RoleOid, entities: &[String]) -> Result<Vec<Vec<String>>> {
    match entities {
        [_] => Ok(vec![entities.to_vec()]),
        _ => Ok(catalog::runs(&Snapshot::pin(|| catalog::load(owner))?, entities)),
    }
}

/// Like `look`, but it also brings the delta tables up to date.
pub fn open(entities: &[String], depth: Depth) -> Result<Catalog> {
    current(entities)?.resolve(depth)
}

/// Opens entities for rows that come in a bundle. Those rows are already in this database's form, so no mapping
/// applies.
pub fn without_sources(entities: &[String]) -> Result<Catalog> {
    current(entities)?.without_sources().resolve(Depth::Constraints)
}

/// Like `without_sources`, but it writes nothing.
pub fn look_without_sources(entities: &[String]) -> Result<Catalog> {
    follow(load()?, entities)?.without_sources().resolve(Depth::Tables)
}

/// Like `open`, for a call that may name another origin.
pub fn to_compare(entities: &[String], origin: &Origin) -> Result<Catalog> {
    current(entities)?.read_from(origin).resolve(Depth::Constraints)
}

/// Like `look`, for a call that may name another origin.
pub fn to_verify(entities: &[String], origin: &Origin) -> Result<Catalog> {
    follow(load()?, entities)?.read_from(origin).resolve(Depth::Tables)
}

/// Opens entities for a write that reaches into production tables: those of `tables`, and with `cascade` all that lead
/// to them. Each joins the catalog as an entity that has no source.
pub fn with_production(entities: &[String], tables: &[TableOid], cascade: bool) -> Result<Catalog> {
    let followed = current(entities)?;
    let mut production: Vec<_> =
        tables.iter().copied().filter(|&table| followed.config.table(table).is_none()).collect();
    if cascade {
        production.extend(Snapshot::pin(|| catalog::production_tables(&followed.config, tables))?);
    }
    let mut entities = entities.to_vec();
    let is_open = |table: &&TableOid| {
        followed.config.all_of(**table).any(|table| followed.entities.contains(&table.entity))
    };
    entities.extend(
        tables
            .iter()
            .filter(|table| !is_open(table))
            .filter_map(|&table| Some(followed.config.table(table)?.entity.clone())),
    );
    entities.extend(Snapshot::pin(|| {
        catalog::LocalIds::absent_id_entities(&followed.config, &followed.entities, &production)
    })?);
    if production.is_empty() && entities.iter().all(|entity| followed.entities.contains(entity)) {
        return followed.resolve(Depth::Constraints);
    }
    let Followed { mut config, warnings, .. } = followed;
    let production = production.into_iter().sorted().dedup().collect_vec();
    lock::for_writing(&production)?;
    for table in production {
        // The zero byte makes it a name that no user can type.
        let name = format!("\0{table}");
        config.start_entity(&name, table, &Origin::default(), &[]);
        config.entities.last_mut().expect("just added").warnings = Warnings::Ignore;
        let table = config.tables.last_mut().expect("just added");
        (table.is_production, table.options.deletes) = (true, false);
        entities.push(name);
    }
    Followed { warnings, ..follow(config, &entities)? }.resolve(Depth::Constraints)
}

/// Lets the applies to the entities' tables that came first finish, and keeps later ones waiting.
pub fn take_turn(entities: &[String]) -> Result<()> {
    let tables = load()?.tables.into_iter().filter(|table| entities.contains(&table.entity));
    lock::take_turns(&tables.map(|table| table.table_name).sorted().dedup().collect_vec())
}

fn current(entities: &[String]) -> Result<Followed> {
    let stored = load()?;
    let followed = follow(stored.clone(), entities)?;
    let actual = followed.deltas()?;
    let mut tables = followed.config.tables.iter().filter(|table| followed.entities.contains(&table.entity));
    if followed.config == stored
        && tables.all(|table| delta::is_current(table, &followed.relations[&table.table_name], &actual))
    {
        return Ok(followed);
    }
    caught_up(entities)
}

fn caught_up(entities: &[String]) -> Result<Followed> {
    catalog::lock_config()?;
    let stored = load()?;
    let mut followed = follow(stored.clone(), entities)?;
    followed.save(&stored)?;
    Ok(followed)
}

/// Lets `edit` change the configuration, once that has followed the tables of `entities`. It returns
/// the entities to open afterwards.
pub fn change(entities: &[String], edit: impl FnOnce(&mut Config) -> Result<Vec<String>>) -> Result<Catalog> {
    let before = caught_up(entities)?;
    let mut config = before.config.clone();
    let entities = edit(&mut config)?;
    combinations::keep_approvals(&before.config, &config)?;
    let mut after = follow(config, &entities)?;
    entities.iter().try_for_each(|entity| combinations::targets(&after.config, entity))?;
    after.save(&before.config)?;
    after.warnings.extend(before.warnings);
    let catalog = after.resolve(Depth::Tables)?;
    combinations::admit(&catalog, &entities).map(|()| catalog)
}

/// Takes an entity out without looking at its tables, so that it works whatever became of them.
pub fn remove(owner: RoleOid, entity: &str) -> Result<()> {
    catalog::lock_config()?;
    let stored = Snapshot::pin(|| catalog::load(owner))?;
    let mut config = stored.clone();
    config.entities.retain(|other| other.entity != entity);
    config.tables.retain(|table| table.entity != entity);
    combinations::keep_approvals(&stored, &config)?;
    catalog::follow(&mut config, &[], &Relations::new())?;
    hooks::features().try_for_each(|feature| feature.before_set_up_changes(&stored, &config))?;
    delta::forget(&stored, &config)?;
    catalog::save(&stored, &config)
}
