//! Which entities can be routed.

use super::model::{Route, Routed};
use crate::error::{Error, Result};
use crate::model::{Entity, Table};
use crate::words::Target;

/// Fails if the entity cannot take this route. A row must have the same key and the same form on every node.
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
            () if entity.config.approvals > 0 => {
                "needs approvals, which nobody could give to what a neighbour sends"
            }
            () if !config.options.fill.is_empty() => {
                "has a fill, which would give a row another form on each node"
            }
            () if !config.options.files.is_empty() => "points to files, which bundles do not carry",
            () if table
                .columns()
                .iter()
                .any(|it| it.declares_large_objects() && !table.ignores(&it.name)) =>
            {
                "points to large objects, and a write to one of those is not captured"
            }
            () if config.options.target != Target::Copy || table.appends() => "is not a plain copy",
            () if !(config.options.inserts && config.options.deletes && table.taken.is_empty()) => {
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
