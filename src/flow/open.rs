//! What every call starts with: locks the tables, and catches up with what happened to them.

use std::collections::{HashMap, HashSet};

use crate::catalog::{self, Depth, Relations};
use crate::error::{Error, Result};
use crate::model::{Catalog, Config};
use crate::pg::{self, Snapshot, lock};
use crate::store::delta;

/// A configuration that has followed its tables, in memory only.
struct Followed {
    config: Config,
    entities: HashSet<String>,
    relations: Relations,
    warnings: Vec<Error>,
}

fn follow(mut config: Config, entities: &[String]) -> Result<Followed> {
    let entities = Snapshot::pin(|| {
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
    watched.iter().try_for_each(|&table| lock::for_reading(table))?;
    let relations = Snapshot::pin(|| catalog::describe(watched.iter().copied()))?;
    let warnings = catalog::follow(&mut config, &watched, &relations)?;
    Ok(Followed { config, entities, relations, warnings })
}

impl Followed {
    fn resolve(self, depth: Depth) -> Result<Catalog> {
        self.warnings.into_iter().for_each(pg::warning);
        Snapshot::pin(|| catalog::resolve(&self.config, &self.entities, &self.relations, depth))
    }

    fn deltas(&self) -> Result<HashMap<u32, delta::Actual>> {
        Snapshot::pin(|| {
            delta::describe(self.config.tables.iter().filter(|table| self.entities.contains(&table.entity)))
        })
    }

    /// Stores the configuration, and makes the delta tables agree with it.
    fn save(&mut self, stored: &Config) -> Result<()> {
        delta::forget(stored, &self.config)?;
        let actual = self.deltas()?;
        let names: HashMap<_, _> =
            stored.tables.iter().map(|table| (table.table_id, &table.known_as)).collect();
        for table in self.config.tables.iter_mut().filter(|table| self.entities.contains(&table.entity)) {
            let relation = &self.relations[&table.table_name];
            let renamed = names.get(&table.table_id).is_some_and(|name| **name != table.known_as);
            if renamed || !delta::is_current(table, relation, &actual) {
                delta::catch_up(table, relation, &actual, renamed)?;
            }
        }
        catalog::save(stored, &self.config)
    }
}

fn load() -> Result<Config> {
    let owner = pg::current_role();
    Snapshot::pin(|| catalog::load(owner))
}

/// The current role's entities of these names, and their neighbours. Writes nothing.
pub fn look(entities: &[String], depth: Depth) -> Result<Catalog> {
    follow(load()?, entities)?.resolve(depth)
}

/// The same, with delta tables that are up to date.
pub fn open(entities: &[String], depth: Depth) -> Result<Catalog> {
    let stored = load()?;
    let followed = follow(stored.clone(), entities)?;
    let actual = followed.deltas()?;
    let mut tables = followed.config.tables.iter().filter(|table| followed.entities.contains(&table.entity));
    if followed.config == stored
        && tables.all(|table| delta::is_current(table, &followed.relations[&table.table_name], &actual))
    {
        return followed.resolve(depth);
    }
    caught_up(entities)?.resolve(depth)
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
    let mut after = follow(config, &entities)?;
    after.save(&before.config)?;
    after.warnings.extend(before.warnings);
    after.resolve(Depth::Tables)
}

/// Takes an entity out without looking at its tables, so that it works whatever became of them.
pub fn remove(owner: u32, entity: &str) -> Result<()> {
    catalog::lock_config()?;
    let stored = Snapshot::pin(|| catalog::load(owner))?;
    let mut config = stored.clone();
    config.entities.retain(|other| other.entity != entity);
    config.tables.retain(|table| table.entity != entity);
    catalog::follow(&mut config, &[], &Relations::new())?;
    delta::forget(&stored, &config)?;
    catalog::save(&stored, &config)
}
