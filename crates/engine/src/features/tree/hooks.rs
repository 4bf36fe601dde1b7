//! Where a tree joins the core's flow. Its own calls use the core's compare and apply like any caller.

use crate::features::tree::admit;
use crate::features::tree::check;
use crate::features::tree::routes;
use crate::features::tree::store;
use crate::features::tree::store::conflicts;
use crate::features::tree::store::nodes;
use crate::error::Result;
use crate::flow::hooks::Feature;
use crate::flow::hooks::Problem;
use crate::model::Catalog;
use crate::model::Entity;
use crate::session;

pub struct TreeOfServers;

impl Feature for TreeOfServers {
    fn admit(&self, entities: &[&Entity]) -> Result<()> {
        let routes = store::routes::load()?;
        entities.iter().try_for_each(|entity| {
            routes
                .iter()
                .filter(|route| route.entity == entity.name())
                .try_for_each(|route| admit::route(entity, route))
        })
    }

    fn after_removal(&self) -> Result<()> {
        routes::tidy()
    }

    fn check_as_supplier(&self, catalog: &Catalog, entity: &Entity) -> Result<Option<Vec<Problem>>> {
        check::problems(catalog, entity)
    }

    fn after_purge(&self, keep_applied: Option<&str>) -> Result<()> {
        let is_ours = nodes::load()?.is_some_and(|tree| session::is_member(tree.owner));
        if is_ours { conflicts::purge(keep_applied) } else { Ok(()) }
    }
}
