//! Which entities one run can hold.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::relations::table_references;
use crate::error::Result;
use crate::model::{Config, EntityConfig, TableConfig};
use crate::seam::TableOid;

/// An entity with its tables.
type EntityWithTables<'a> = (&'a EntityConfig, Vec<&'a TableConfig>);

/// Entities that never write the same row, and that know the rows of a shared table by the same key.
#[derive(Default)]
struct Company<'a> {
    names: Vec<String>,
    writers: HashMap<TableOid, Vec<(&'a EntityConfig, &'a TableConfig)>>,
}

impl<'a> Company<'a> {
    fn admit(&mut self, (entity, tables): &EntityWithTables<'a>) -> bool {
        let fits = |table: &&TableConfig| {
            self.writers.get(&table.table_name).into_iter().flatten().all(|(other, theirs)| {
                other.is_apart_from(entity)
                    && theirs.options.key == table.options.key
                    && other.scope.keys().eq(entity.scope.keys())
            })
        };
        let fits = tables.iter().all(fits);
        if fits {
            self.names.push(entity.entity.clone());
            tables
                .iter()
                .for_each(|table| self.writers.entry(table.table_name).or_default().push((entity, table)));
        }
        fits
    }
}

/// Each entity with its tables. The entities that insert and delete rows come before those that only write some
/// columns.
fn members(config: &Config) -> Vec<EntityWithTables<'_>> {
    let mut tables = config.tables.iter().into_group_map_by(|table| &table.entity);
    let members =
        config.entities.iter().map(|entity| (entity, tables.remove(&entity.entity).unwrap_or_default()));
    members.sorted_by_key(|(_, tables)| !tables.iter().all(|table| table.owns_rows())).collect()
}

/// Splits entities into as few runs as they need, in the order in which to apply those.
pub fn runs(config: &Config, entities: &[String]) -> Vec<Vec<String>> {
    let (mut companies, mut run_of) = (Vec::<Company>::new(), HashMap::new());
    let wanted: HashSet<_> = entities.iter().collect();
    for member in members(config).iter().filter(|member| wanted.contains(&member.0.entity)) {
        let run = companies.iter_mut().position(|company| company.admit(member)).unwrap_or_else(|| {
            companies.push_mut(Company::default()).admit(member);
            companies.len() - 1
        });
        run_of.insert(&member.0.entity, run);
    }
    let runs = entities.iter().cloned().into_group_map_by(|name| run_of.get(name).copied().unwrap_or(0));
    runs.into_iter().sorted().map(|(_, names)| names).collect()
}

/// The named entities and all that references connect with them. A call locks and reads no more, so that
/// trouble with an unrelated table does not stop it. Other scopes stay out: their rows count as fixed.
pub fn neighbourhood(config: &Config, entities: &[String]) -> Result<HashSet<String>> {
    let names: HashSet<_> = entities.iter().collect();
    let (named, mut others): (Vec<_>, Vec<_>) =
        members(config).into_iter().partition(|member| names.contains(&member.0.entity));
    let scopes: HashSet<_> = named.iter().map(|member| &member.0.scope).collect();
    others.retain(|(entity, _)| entity.scope.is_empty() || scopes.contains(&entity.scope));
    // An entity without a source stays out, and its rows count as fixed, unless a named entity has no source either.
    let has_source = |(entity, tables): &EntityWithTables| {
        entity.has_origin() || tables.iter().any(|it| it.view.is_some())
    };
    if named.iter().all(has_source) {
        others.retain(has_source);
    }

    let mut places = HashMap::new();
    let mut groups = UnionFind::new(named.len() + others.len());
    for (place, (_, tables)) in named.iter().chain(&others).enumerate() {
        for table in tables {
            groups.union(place, *places.entry(table.table_name).or_insert(place));
        }
    }
    for (from, to) in table_references(config)? {
        if let (Some(&from), Some(&to)) = (places.get(&from), places.get(&to)) {
            groups.union(from, to);
        }
    }
    let wanted: HashSet<_> = (0..named.len()).map(|place| groups.find(place)).collect();
    let near = (named.len()..).zip(&others).filter(|(place, _)| wanted.contains(&groups.find(*place)));
    let mut company = Company::default();
    for member in named.iter().chain(near.map(|(_, member)| member)) {
        company.admit(member);
    }
    Ok(company.names.into_iter().chain(named.iter().map(|member| member.0.entity.clone())).collect())
}
