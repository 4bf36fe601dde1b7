//! Which tables an entity may take, and putting them into it.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use crate::catalog::{Child, Family, ForeignKeys, Relations};
use crate::error::{Code, Error, Result};
use crate::model::{Config, Origin, TableConfig};
use crate::seam::TableOid;
use crate::survey::Survey;
use crate::{catalog, session};

/// Describes tables, and refuses those that the current role cannot register.
pub fn admit(tables: &[TableOid]) -> Result<Relations> {
    let (relations, owners) = (catalog::describe(tables.iter().copied())?, catalog::owner_of_table(tables)?);
    for table in tables {
        let relation = relations.get(table).ok_or_else(|| catalog::no_such_table(*table))?;
        let wrong = Code::WrongObjectType;
        let denied = Code::InsufficientPrivilege;
        let is_system = relation.name.schema.starts_with("pg_")
            || ["syncunit", "syncunit_delta", "syncunit_before"].contains(&relation.name.schema.as_str());
        let (code, problem, hint) = match relation.kind {
            'r' | 'p' if relation.is_partition => {
                (wrong, "is a partition", "Register the partitioned table, with a filter if need be.")
            }
            'r' | 'p' if relation.is_temporary || is_system => {
                (wrong, "is a temporary or system table", "Register a permanent table of your own.")
            }
            'r' | 'p' if !relation.readable => {
                (denied, "cannot be read by the entity's owner", "Grant that role SELECT on it.")
            }
            'r' | 'p' if owners.get(table).is_some_and(|&owner| owner != session::current_role()) => {
                (denied, "belongs to an entity of another role", "That role must remove it first.")
            }
            'r' | 'p' => continue,
            _ => (wrong, "is not a table", "Views and foreign tables can only be sources."),
        };
        return Err(Error::new(code, format!("{} {problem}", relation.shown)).hint(hint));
    }
    Ok(relations)
}

/// Returns those of the tables that the source has too, or all of them if there is no source. It also returns the
/// tables that look as if only production fills them, each with the reason. Tables that are `meant` or registered are
/// never among those.
pub fn at_source(
    config: &Config,
    origin: &Origin,
    tables: &[TableOid],
    meant: &[TableOid],
) -> Result<(Relations, BTreeMap<TableOid, String>)> {
    if origin.is_none() {
        let notice = Error::notice("no source is given, so rows can only come in bundles");
        session::notice(
            notice.hint("Call syncunit_route, or pass source or source_schema to syncunit_set_entity."),
        );
        return Ok((catalog::describe(tables.iter().copied())?, BTreeMap::new()));
    }
    Survey::run(config, origin, tables, |survey| {
        let is_exempt = |table: TableOid| meant.contains(&table) || config.table(table).is_some();
        let production = if tables.iter().copied().all(is_exempt) {
            BTreeMap::new()
        } else {
            survey.production_tables(is_exempt)?
        };
        Ok((survey.tables.iter().map(|(&table, [here, _])| (table, here.clone())).collect(), production))
    })
}

pub fn discover(
    keys: &ForeignKeys,
    main: TableOid,
    is_free: impl Fn(TableOid) -> bool,
) -> Result<Vec<Child>> {
    let found = catalog::candidates(keys, main, |key| key.leads_key && is_free(key.table));
    admit(&found)?;
    Ok(Family::arrange(keys, main, &found, false).children)
}

/// The entity that a table leaves when the entity `name` lists it. A table is shared instead if one of the entities has
/// a scope or only writes some columns.
fn giver<'a>(config: &'a Config, name: &str, table: TableOid) -> Option<&'a String> {
    let is_sole = |entity: &str| {
        config.entity(entity).is_some_and(|entity| {
            entity.scope.is_empty()
                && config
                    .all_of(entity.main_table)
                    .any(|main| main.entity == entity.entity && main.owns_rows())
        })
    };
    let registered_in = config.all_of(table).exactly_one().ok().map(|table| &table.entity);
    registered_in.filter(|registered_in| *registered_in != name && is_sole(registered_in) && is_sole(name))
}

/// A listed table that leaves another entity brings its own children along.
pub fn listed_children(
    config: &Config,
    keys: &ForeignKeys,
    name: &str,
    listed: &[TableOid],
) -> Result<Vec<Child>> {
    let main = config.entity(name).expect("the entity exists").main_table;
    let along = |&table: &TableOid| {
        giver(config, name, table).map_or(vec![table], |giver| config.family(giver, table))
    };
    let tables = listed.iter().filter(|&&table| table != main).flat_map(along).unique().collect_vec();
    let relations = admit(&tables)?;
    let family = Family::arrange(keys, main, &tables, true);
    match family.strays.first() {
        None => Ok(family.children),
        Some(stray) => {
            let message = format!(
                "table {} has no foreign key that leads to the entity's main table",
                relations[stray].shown
            );
            Err(Error::new(Code::InvalidForeignKey, message)
                .hint("List the tables in between too, or declare the link with syncunit_add_reference."))
        }
    }
}

/// Makes these the entity's only children. A table keeps its options when it moves.
pub fn set_children(config: &mut Config, name: &str, children: &[Child]) {
    let entity = config.entity_mut(name).expect("the entity exists").clone();
    let wanted: HashSet<_> =
        children.iter().map(|child| child.foreign_key.table).chain([entity.main_table]).collect();
    config.tables.retain(|table| table.entity != name || wanted.contains(&table.table_name));
    let moved: HashSet<_> = children
        .iter()
        .filter_map(|child| {
            Some((giver(config, name, child.foreign_key.table)?.clone(), child.foreign_key.table))
        })
        .collect();
    for other in
        config.entities.extract_if(.., |other| moved.contains(&(other.entity.clone(), other.main_table)))
    {
        let message = format!("entity \"{}\" is now a part of entity \"{name}\"", other.entity);
        session::notice(Error::notice(message));
    }
    for table in
        config.tables.iter_mut().filter(|table| moved.contains(&(table.entity.clone(), table.table_name)))
    {
        table.entity = name.to_owned();
    }
    let owns_rows = config.table_mut(name, entity.main_table).is_some_and(|main| main.owns_rows());
    for Child { foreign_key, .. } in children {
        if config.table_mut(name, foreign_key.table).is_none() {
            let owns_rows =
                owns_rows || config.rivals(&entity, foreign_key.table).all(|rival| !rival.owns_rows());
            let mut table = TableConfig::new(&entity, foreign_key.table);
            (table.options.inserts, table.options.deletes) = (owns_rows, owns_rows);
            config.tables.push(table);
        }
        let table = config.table_mut(name, foreign_key.table).expect("just added");
        (table.parent, table.link, table.parent_columns) =
            (Some(foreign_key.parent), foreign_key.columns.clone(), foreign_key.parent_columns.clone());
    }
}
