//! Which features go together. What does not is refused when either is set up, with the reason.

use crate::catalog;
use crate::error::{Error, Result};
use crate::model::{Catalog, Config, Entity, Relation, Route, Routed, Table, TableConfig};
use crate::store::tree::routes;
use crate::words::{Target, Word};

/// After a change of these entities' set-up.
pub fn admit(catalog: &Catalog, names: &[String]) -> Result<()> {
    let routes = routes::load()?;
    for entity in names.iter().filter_map(|name| catalog.entity(name)) {
        files(entity)?;
        entity.tables.iter().try_for_each(|table| fills(table))?;
        entity.tables.iter().try_for_each(|table| condensed(table))?;
        routes.iter().filter(|it| it.entity == entity.name()).try_for_each(|it| route(entity, it))?;
    }
    Ok(())
}

/// The next tier would not notice a row that gets another primary key.
pub fn condensed(table: &Table) -> Result<()> {
    let is_updated = |name: &&String| {
        table
            .relation
            .position(name)
            .is_some_and(|place| !table.key.contains(&place) && table.local_id != Some(place))
            && !table.ignores(name)
            && !table.config.insert_only.contains(name)
    };
    match table
        .relation
        .keys
        .iter()
        .take(1)
        .flatten()
        .find(is_updated)
        .filter(|_| table.config.target == Target::Condensed)
    {
        None => Ok(()),
        Some(name) => Err(no_target(
            &table.relation,
            Target::Condensed,
            &format!("An update could change \"{name}\", which is in its primary key."),
        )
        .hint("List that in key, insert_only or ignore, or make it the local_id.")),
    }
}

/// A compare must know the values by which it matches rows.
fn fills(table: &Table) -> Result<()> {
    let is_unfit = |&column: &usize| table.is_essential(column) || table.columns()[column].generated;
    let Some(column) = table.fills().into_iter().find(is_unfit) else { return Ok(()) };
    let name = &table.columns()[column].name;
    Err(Error::invalid(format!("column \"{name}\" of table {} cannot be filled", table.shown()))
        .detail("It is generated, or rows are matched by it.")
        .hint("If it is an id that this side hands out, pass it as local_id too. Otherwise set another key."))
}

/// A row must have a key for its file's change to be an update.
fn files(entity: &Entity) -> Result<()> {
    for table in &entity.tables {
        for (place, _) in table.linked_columns() {
            let column = &table.columns()[place];
            let why = match () {
                () if column.ty.category != 'S' => "It holds no text.",
                () if column.generated
                    || table.ignores(&column.name)
                    || table.scope_value(place).is_some() =>
                {
                    "It is generated, ignored or in the scope."
                }
                () if table.holds_ids(place) => "It holds a local id.",
                () if table.key.is_empty() => "The table has no key.",
                () if table.config.target != Target::Copy || table.appends() => {
                    "The table is not a plain copy."
                }
                () => continue,
            };
            let message =
                format!("column \"{}\" of table {} cannot point to files", column.name, table.shown());
            return Err(Error::unsupported(message)
                .detail(why)
                .hint("Change that, or do without the link: see syncunit_unlink_files."));
        }
    }
    Ok(())
}

pub fn no_target(table: &Relation, target: Target, why: &str) -> Error {
    Error::unready(format!("table {} cannot be a {} target", table.shown, target.word())).detail(why)
}

/// It comes before the tables are resolved, which takes their keys.
pub fn targets(config: &Config, entity: &str) -> Result<()> {
    let tables: Vec<_> = config.tables.iter().filter(|table| table.entity == entity).collect();
    let is_scoped = config.entity(entity).is_some_and(|entity| !entity.scope.is_empty());
    for table in tables.iter().filter(|table| table.target != Target::Copy) {
        let relation = catalog::describe_one(table.table_name)?;
        let TableConfig { mappings, filter, source_filter, local_id, view, key, .. } = table;
        let is_plain = mappings.is_empty()
            && [filter, source_filter, local_id].iter().all(|part| part.is_none())
            && view.is_none()
            && key.is_empty();
        let (why, hint) = match table.target {
            Target::History if tables.len() > 1 => (
                "Its entity has other tables.",
                "Register each as an entity of its own, with children => '{}'.",
            ),
            Target::History if !is_plain || is_scoped || !table.inserts => (
                "A history takes no key, filter, mapping, scope, local id or view, and must insert.",
                "Keep a plain history, and add a view over that.",
            ),
            Target::Condensed if key.is_empty() && relation.keys.is_empty() => {
                ("It has no key.", "Give it one.")
            }
            _ => continue,
        };
        return Err(no_target(&relation, table.target, why).hint(hint));
    }
    Ok(())
}

/// A row must have one key and one form on every node.
pub fn route(entity: &Entity, route: &Route) -> Result<()> {
    let obstacle = |table: &Table| {
        let config = &table.config;
        let why = match () {
            () if table.relation.counts_heirs() => "has inheriting tables, which its key does not cover",
            () if table.key.is_empty() || !table.key_enforced => {
                "has no primary key, nor a unique one that is NOT NULL"
            }
            () if table.key.iter().any(|&column| !table.columns()[column].is_never_null) => {
                "has a key that can be NULL"
            }
            () if table.is_filtered() || table.is_scoped() => "has a filter or a scope",
            () if (0..table.columns().len()).any(|column| table.holds_ids(column)) => {
                "has local ids, or references some"
            }
            () if table.has_link_table() => {
                "is a child through a link table, so its rows may have several addresses"
            }
            () if !config.fill.is_empty() => "has a fill, which would give a row another form on each node",
            () if !config.files.is_empty() => "points to files, which bundles do not carry",
            () if table
                .columns()
                .iter()
                .any(|it| it.declares_large_objects() && !table.ignores(&it.name)) =>
            {
                "points to large objects, and a write to one of those is not captured"
            }
            () if config.target != Target::Copy || table.appends() => "is not a plain copy",
            () if !(config.inserts && config.deletes && table.taken.is_empty()) => {
                "leaves rows or columns to others"
            }
            () => return None,
        };
        Some(format!("Table {} {why}.", table.shown()))
    };
    let main = Routed::new(entity.main(), route);
    let column = route.node_column.iter().find(|name| main.compared().all(|column| column.name != **name));
    let column = column
        .map(|name| format!("Its node_column \"{name}\" is missing, ignored, insert-only or generated."));
    entity.tables.iter().find_map(|table| obstacle(table)).or(column).map_or(Ok(()), |why| {
        Err(Error::unsupported(format!("entity \"{}\" cannot be routed", entity.name()))
            .detail(why)
            .hint("Change that, or the route: see syncunit_route and syncunit_remove_route."))
    })
}

/// An instance must be known by a key that means the same in both databases, and be no more than its rows.
pub fn release(entity: &Entity) -> Result<()> {
    let main = entity.main();
    let why = match () {
        () if main.key.is_empty() => "Its main table has no key.",
        () if main.shown_key().iter().any(|column| main.translated.contains_key(column)) => {
            "Its key holds a local id."
        }
        () if !entity.config.scope.is_empty() => "It has a scope.",
        () if entity.tables.iter().any(|table| table.config.target != Target::Copy || table.appends()) => {
            "It is not a plain copy."
        }
        () if entity.tables.iter().any(|table| !table.config.files.is_empty()) => {
            "It points to files, which bundles do not carry."
        }
        () => return Ok(()),
    };
    Err(Error::unsupported(format!("entity \"{}\" cannot be part of a release", entity.name()))
        .detail(why)
        .hint("Compare it with its source instead."))
}
