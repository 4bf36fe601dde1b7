//! Says where an entity's rows go.

use super::model::Route;
use super::station::{Care, Station};
use super::store::{links, nodes, outgoing, routes};
use super::{keys, own_tree};
use crate::catalog::Depth;
use crate::error::{Code, Error, Result};
use crate::features::capture::record;
use crate::flow::{as_owner, open};
use crate::words::{Direction, OnConflict};
use crate::{catalog, session};

/// Sets or changes an entity's route. An option that is `None` stays as it is.
pub fn route(
    entity: &str,
    direction: Direction,
    node_column: Option<&str>,
    on_conflict: Option<OnConflict>,
    max_deletes: Option<i64>,
) -> Result<()> {
    if let Some(negative @ ..-1) = max_deletes {
        let hint = "Pass a number of rows, or -1 to judge a loss by the size of its table again.";
        return Err(Error::out_of_range("max_deletes", negative, hint));
    }
    let (named, caller) = (catalog::runnable(Some(entity))?, session::current_role());
    let tree = as_owner(named[0].owner, own_tree)?;
    if let Some(other) = named.iter().find(|named| named.owner != tree.owner) {
        return Err(Error::unready(format!(
            "entity \"{}\" belongs to another role than the tree",
            other.entity
        ))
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
            let max_deletes = max_deletes.or(old.and_then(|old| old.max_deletes)).filter(|&max| max >= 0);
            routes::save(&Route { entity: name.clone(), direction, node_column, on_conflict, max_deletes })?;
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
    let mut gone = routes::load()?;
    gone.retain(|route| named.iter().any(|named| named.entity == route.entity));
    if gone.is_empty() {
        return Err(Error::new(Code::UndefinedObject, format!("entity \"{entity}\" has no route"))
            .hint("See syncunit.route."));
    }
    for route in gone {
        routes::remove(Some(&route.entity))?;
        links::cast_doubt(&format!("the route of entity \"{}\" was removed", route.entity))?;
    }
    tidy()
}

pub fn remove_all() -> Result<()> {
    routes::load()?.iter().try_for_each(|route| routes::remove(Some(&route.entity)))?;
    tidy()
}

/// Forgets the tables that are no longer routed, stops their capture, and frees their sequences.
pub fn tidy() -> Result<()> {
    let wanted = routes::wanted_tables()?;
    let mut gone = routes::tables()?;
    gone.retain(|table| !wanted.contains(&table.table_id.into()));
    if gone.is_empty() {
        return Ok(());
    }
    nodes::take_turn()?;
    routes::remove(None)?;
    record::lock_here([].into_iter(), gone.iter().map(|table| table.tap))?;
    keys::free_unrouted()?;
    gone.iter().try_for_each(|table| {
        record::remove_here(table.tap).and_then(|()| routes::forget_table(table.table_id))
    })
}
