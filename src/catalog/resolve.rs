//! Joins the configuration with the tables as they are now.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::{Relations, constraints};
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Config, Entity, Link, Relation, Table, TableConfig};

/// How much of the catalog a call needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Tables,
    Constraints,
}

/// The configuration must have followed `relations`.
pub fn resolve(
    config: &Config,
    wanted: &HashSet<String>,
    relations: &Relations,
    depth: Depth,
) -> Result<Catalog> {
    let configs: HashMap<_, _> = config.tables.iter().map(|table| (table.table_name, table)).collect();
    let mut resolved = HashMap::<u32, Rc<Table>>::new();
    let (mut entities, mut tables) = (Vec::new(), Vec::new());
    for entity in config.entities.iter().filter(|entity| wanted.contains(&entity.entity)) {
        let first = tables.len();
        for oid in config.family(entity.main_table) {
            let parent = configs[&oid].parent.map(|parent| resolved[&parent].clone());
            let table = Rc::new(table(&configs, &relations[&oid], parent, tables.len(), entities.len())?);
            resolved.insert(oid, table.clone());
            tables.push(table);
        }
        entities.push(Entity { config: entity.clone(), tables: tables[first..].to_vec() });
    }
    let mut catalog = Catalog { entities, tables, references: Vec::new(), uniques: Vec::new() };
    if depth == Depth::Constraints {
        catalog.references = constraints::references(&resolved, &config.references, relations)?;
        catalog.uniques = constraints::uniques(&resolved)?;
    }
    Ok(catalog)
}

fn table(
    configs: &HashMap<u32, &TableConfig>,
    relation: &Rc<Relation>,
    parent: Option<Rc<Table>>,
    index: usize,
    entity: usize,
) -> Result<Table> {
    let (config, relation) = (configs[&relation.oid], relation.clone());
    let has_unregistered_heirs = relation.heirs.iter().any(|heir| !configs.contains_key(heir));
    let names = Some(&config.key).filter(|key| !key.is_empty()).or(relation.keys.first());
    let key = relation.positions(names.map_or(&[], Vec::as_slice)).map_err(|error| {
        error.hint(format!(
            "It is in the table's key. Set another with syncunit_set_table('{}', ...).",
            config.entity
        ))
    })?;
    let key_enforced =
        names.is_some_and(|names| relation.keys.iter().any(|index| index.iter().all(|c| names.contains(c))));
    let link = parent.map(|parent| {
        if parent.key.is_empty() {
            let message = format!("table {} has no key, so it cannot have child tables", parent.shown());
            return Err(Error::new(Code::ERRCODE_INVALID_TABLE_DEFINITION, message)
                .hint("Give it a primary key, or declare one with syncunit_set_table(key => ...)."));
        }
        if let Some(column) =
            config.parent_columns.iter().find(|column| parent.config.ignore.contains(column))
        {
            return Err(Error::invalid(format!(
                "column \"{column}\" of table {} cannot be ignored",
                parent.shown()
            ))
            .detail(format!("The rows of {} find their parent by it.", relation.shown))
            .hint("It must mean the same row on both sides, and so be compared."));
        }
        let hint = |error: Error| {
            error.hint(
                "It links a child table with its parent. List the children again with syncunit_set_entity.",
            )
        };
        Ok(Link {
            columns: relation.positions(&config.link).map_err(hint)?,
            parent_columns: parent.relation.positions(&config.parent_columns).map_err(hint)?,
            parent,
        })
    });
    Ok(Table {
        index,
        entity,
        config: config.clone(),
        link: link.transpose()?,
        relation,
        key,
        key_enforced,
        has_unregistered_heirs,
    })
}
