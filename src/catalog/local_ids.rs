//! Which columns hold a local id of another row.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use serde::Deserialize;

use crate::error::Result;
use crate::model::{Config, EntityConfig, Relation, TableConfig};

/// A table and one of its columns.
type Place = (u32, String);

#[derive(Deserialize)]
struct Pointer {
    from: Place,
    to: Place,
}

/// For each column that leads to a local id, over however many references: where that is.
#[derive(Default)]
pub struct LocalIds(HashMap<Place, Place>);

impl LocalIds {
    pub fn find(config: &Config) -> Result<Self> {
        let ids = config.tables.iter().filter_map(|table| Some((table.table_name, table.local_id.clone()?)));
        let mut due = ids.unique().map(|id| (id.clone(), id)).collect_vec();
        let mut found = Self::default();
        if due.is_empty() {
            return Ok(found);
        }
        let mut pointers: Vec<Pointer> = sql!(
            "SELECT json_build_array(coalesce(pg_partition_root(conrelid), conrelid)::int8, a.attname) AS from,
                    json_build_array(coalesce(pg_partition_root(confrelid), confrelid)::int8, p.attname) AS to
             FROM pg_constraint, unnest(conkey, confkey) u(number, target), pg_attribute a, pg_attribute p
             WHERE contype = 'f' AND conparentid = 0
               AND (a.attrelid, a.attnum, p.attrelid, p.attnum) = (conrelid, number, confrelid, target)"
        ).catalog_rows()?;
        for reference in &config.references {
            pointers.extend(reference.from_columns.iter().zip(&reference.to_columns).map(|(from, to)| {
                Pointer { from: (reference.from_table, from.clone()), to: (reference.to_table, to.clone()) }
            }));
        }
        let mut users = pointers.into_iter().map(|pointer| (pointer.to, pointer.from)).into_group_map();
        while let Some((column, id)) = due.pop() {
            for user in users.remove(&column).into_iter().flatten().filter(|user| *user != id) {
                found.0.insert(user.clone(), id.clone());
                due.push((user, id.clone()));
            }
        }
        Ok(found)
    }

    /// Notes which columns are translated. If the reference or its table's entity goes, the source's ids
    /// must not be taken for ours.
    pub fn remember(config: &mut Config) -> Result<()> {
        let found = Self::find(config)?;
        let source = |table: &TableConfig| {
            config.entity(&table.entity).map(|entity| (entity.source.clone(), entity.source_schema.clone()))
        };
        let holders = config.tables.iter().filter(|table| table.local_id.is_some());
        let holders: HashSet<_> = holders.map(|table| (table.table_name, source(table))).collect();
        let is_held = |table: &TableConfig, name: &String| {
            let id = found.0.get(&(table.table_name, name.clone()));
            id.is_some_and(|id| holders.contains(&(id.0, source(table))))
        };
        let new = config.tables.iter().map(|table| {
            let names = table.columns.iter().map(|column| &column.name);
            names
                .filter(|name| is_held(table, name) && !table.translated.contains(name))
                .cloned()
                .collect_vec()
        });
        for (new, table) in new.collect_vec().into_iter().zip(&mut config.tables) {
            table.translated.extend(new);
        }
        Ok(())
    }

    /// For a table whose ids are to be copied from now on.
    pub fn forget(config: &mut Config, target: u32) -> Result<()> {
        let found = Self::find(config)?;
        for table in &mut config.tables {
            let id = |name: &String| found.0.get(&(table.table_name, name.clone()));
            table.translated.retain(|name| id(name).is_none_or(|id| id.0 != target));
        }
        Ok(())
    }

    /// An entity for each local id that the `tables` reference and that none of the `open` ones has.
    pub fn absent_holders(config: &Config, open: &HashSet<String>, tables: &[u32]) -> Result<Vec<String>> {
        let found = if tables.is_empty() { Self::default() } else { Self::find(config)? };
        let ids = found.0.iter().filter(|(user, _)| tables.contains(&user.0)).map(|(_, id)| id).unique();
        let holder = |(table, id): &Place| {
            let holders = config.all_of(*table).filter(|it| it.local_id.as_ref() == Some(id));
            holders.map(|it| it.entity.clone()).min_by_key(|entity| !open.contains(entity))
        };
        Ok(ids.filter_map(holder).filter(|entity| !open.contains(entity)).collect())
    }

    /// For `Table::translated`. `catalog` has each table of the call, in the order of their places.
    pub fn of(
        &self,
        (entity, config): (&EntityConfig, &TableConfig),
        relation: &Relation,
        catalog: &[(&EntityConfig, &TableConfig)],
    ) -> BTreeMap<usize, Option<usize>> {
        let translation = |name: &str| {
            let Some((table, id)) = self.0.get(&(relation.oid, name.to_owned())) else {
                return config.translated.iter().any(|once| once == name).then_some(None);
            };
            let holders = catalog.iter().positions(|(other, theirs)| {
                theirs.table_name == *table
                    && (&other.source, &other.source_schema) == (&entity.source, &entity.source_schema)
                    && (other.scope.is_empty() || other.scope == entity.scope)
            });
            match holders.min_by_key(|&place| catalog[place].0.entity != entity.entity) {
                // This source's ids are copied as they are.
                Some(place) if catalog[place].1.local_id.as_ref() != Some(id) => None,
                holder => Some(holder),
            }
        };
        relation.names().enumerate().filter_map(|(column, name)| Some((column, translation(name)?))).collect()
    }

    /// For `Table::holders`.
    pub fn holders(
        &self,
        translated: &BTreeMap<usize, Option<usize>>,
        relation: &Relation,
        catalog: &[(&EntityConfig, &TableConfig)],
    ) -> BTreeMap<usize, usize> {
        let any = |column: usize| {
            let (table, id) = self.0.get(&(relation.oid, relation.columns[column].name.clone()))?;
            catalog.iter().position(|(_, it)| it.table_name == *table && it.local_id.as_ref() == Some(id))
        };
        translated
            .iter()
            .filter_map(|(&column, holder)| Some((column, holder.or_else(|| any(column))?)))
            .collect()
    }
}
