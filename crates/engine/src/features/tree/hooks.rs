//! Where a tree joins the core's flow. Its own calls use the core's compare and apply like any caller.

use super::store::{conflicts, nodes};
use super::{admit, check, routes, store};
use crate::error::Result;
use crate::flow::check::problems::{Checker, Problems};
use crate::flow::hooks::Feature;
use crate::model::{Catalog, Entity};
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

    fn checker(&self) -> Result<Option<Box<dyn Checker>>> {
        Ok(Some(Box::new(Self)))
    }

    fn after_purge(&self, keep_applied: Option<&str>) -> Result<()> {
        let is_ours = nodes::load()?.is_some_and(|tree| session::is_member(tree.owner));
        if is_ours { conflicts::purge(keep_applied) } else { Ok(()) }
    }
}

impl Checker for TreeOfServers {
    fn as_supplier(&self, catalog: &Catalog, entity: &Entity, problems: &mut Problems) -> Result<bool> {
        let found = check::problems(catalog, entity)?;
        for (table, severity, problem) in found.iter().flatten() {
            problems.add(entity.name(), *table, severity, problem);
        }
        Ok(found.is_some())
    }
}
