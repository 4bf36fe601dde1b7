//! Says where an entity's rows go.

use super::station::{Care, Station};
use super::{own_tree, unready};
use crate::catalog::{self, Depth};
use crate::error::{Code, Error, Result};
use crate::flow::{as_owner, open};
use crate::model::{Catalog, Entity, Route, Routed, Table};
use crate::store::tree::{links, nodes, outgoing, routes};
use crate::words::{Direction, OnConflict, Target};
use crate::{capture, pg};

/// A row must have one key and one form on every node.
pub(super) fn admit(entity: &Entity, route: &Route) -> Result<()> {
    let obstacle = |table: &Table| {
        let config = &table.config;
        let why = match () {
            () if table.key.is_empty() || !table.key_enforced => {
                "has no primary key, nor a unique one that is NOT NULL"
            }
            () if table.key.iter().any(|&column| !table.columns()[column].not_null) => {
                "has a key that can be NULL"
            }
            () if table.is_filtered() || table.is_scoped() => "has a filter or a scope",
            () if table.local_id.is_some() || !table.translated.is_empty() => {
                "has local ids, or references some"
            }
            () if !config.files.is_empty() => "points to files, which bundles do not carry",
            () if config.target != Target::Copy || table.appends() => "is no plain copy",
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
        Err(Error::new(
            Code::ERRCODE_FEATURE_NOT_SUPPORTED,
            format!("entity \"{}\" cannot be routed", entity.name()),
        )
        .detail(why)
        .hint("Change that, or the route: see syncunit_route and syncunit_remove_route."))
    })
}

/// After a change of these entities' set-up.
pub fn admit_routed(catalog: &Catalog, names: &[String]) -> Result<()> {
    let routes = routes::load()?.into_iter().filter(|route| names.contains(&route.entity));
    routes
        .into_iter()
        .try_for_each(|route| catalog.entity(&route.entity).map_or(Ok(()), |it| admit(it, &route)))
}

/// What is `None` stays as it is.
pub fn route(
    entity: &str,
    direction: Direction,
    node_column: Option<&str>,
    on_conflict: Option<OnConflict>,
) -> Result<()> {
    let (named, caller) = (catalog::runnable(Some(entity))?, pg::current_role());
    let tree = as_owner(named[0].owner, own_tree)?;
    if let Some(other) = named.iter().find(|named| named.owner != tree.owner) {
        return Err(unready(format!("entity \"{}\" belongs to another role than the tree", other.entity))
            .hint(format!("Register it as {}, who set the tree up.", catalog::role_name(tree.owner)?)));
    }
    as_owner(tree.owner, || {
        let names: Vec<_> = named.into_iter().map(|named| named.entity).collect();
        let (catalog, known, neighbours) =
            (open::open(&names, Depth::Tables)?, routes::load()?, links::load()?);
        for name in &names {
            let entity = catalog.entity(name).ok_or_else(|| catalog::main_table_dropped(name))?;
            let old = known.iter().find(|route| route.entity == *name);
            let node_column = match node_column {
                None => old.and_then(|old| old.node_column.clone()),
                Some("") => None,
                Some(typed) => entity.main().relation.spelled(&[typed.to_owned()])?.pop(),
            };
            let on_conflict = on_conflict.or(old.map(|old| old.on_conflict)).unwrap_or(OnConflict::Root);
            routes::save(&Route { entity: name.clone(), direction, node_column, on_conflict })?;
            for (table, to) in itertools::iproduct!(&entity.tables, &neighbours) {
                outgoing::redirect(table.config.table_id, to.link_id, direction.leads(to.is_parent))?;
            }
        }
        Station::open(tree, caller, Care::SetUp).map(drop)
    })
}

pub fn remove_route(entity: &str) -> Result<()> {
    let named = catalog::runnable(Some(entity))?;
    nodes::take_turn()?;
    for route in routes::load()?.iter().filter(|route| named.iter().any(|named| named.entity == route.entity))
    {
        routes::remove(Some(&route.entity))?;
        links::cast_doubt(&format!("the route of entity \"{}\" was removed", route.entity))?;
    }
    tidy()
}

pub(super) fn remove_all() -> Result<()> {
    routes::load()?.iter().try_for_each(|route| routes::remove(Some(&route.entity)))?;
    tidy()
}

/// Forgets the tables that are no longer routed, and stops their capture.
pub fn tidy() -> Result<()> {
    let wanted = routes::wanted_tables()?;
    let mut gone = routes::tables()?;
    gone.retain(|table| !wanted.contains(&table.table_id.into()));
    if gone.is_empty() {
        return Ok(());
    }
    nodes::take_turn()?;
    routes::remove(None)?;
    capture::lock_here([].into_iter(), gone.iter().map(|table| table.tap))?;
    gone.iter().try_for_each(|table| {
        capture::remove_here(table.tap).and_then(|()| routes::forget_table(table.table_id))
    })
}
