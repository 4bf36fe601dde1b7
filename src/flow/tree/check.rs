//! What `syncunit_check` says of routed entities. Writes nothing.

use super::no_tree;
use super::routes::admit;
use super::station::{routed_tables, standing};
use crate::apply;
use crate::error::{Code, Error, Result};
use crate::flow::watching::HERE;
use crate::model::{Catalog, Entity};
use crate::store::tree::{conflicts, ledger, nodes, routes};

/// A table if it is about one, a severity, and the problem.
pub type Problem = (Option<u32>, &'static str, Error);

fn warning(table: Option<u32>, problem: String, hint: &str) -> Problem {
    (table, "warning", Error::new(Code::ERRCODE_WARNING, problem).hint(hint))
}

/// `None` if the entity is not routed.
pub fn problems(catalog: &Catalog, entity: &Entity) -> Result<Option<Vec<Problem>>> {
    let mut routes = routes::load()?;
    let Some(route) = routes.iter().find(|route| route.entity == entity.name()) else { return Ok(None) };
    if let Err(error) = admit(entity, route) {
        return Ok(Some(vec![(None, "error", error)]));
    }
    let tree = nodes::load()?.ok_or_else(no_tree)?;
    let Some(this) = tree.this() else { return Ok(Some(vec![(None, "warning", no_tree())])) };
    let mut problems = Vec::new();
    if !this.listed {
        let problem = format!(
            "the root has not confirmed node \"{}\", so its range of keys may be another's",
            this.node
        );
        problems.push(warning(None, problem, "Add it at the root, and exchange from there down to here."));
    }
    routes.retain(|route| catalog.entity(&route.entity).is_some_and(|entity| admit(entity, route).is_ok()));
    let tables = routed_tables(catalog, &routes);
    let ranges = apply::ranges(tables.iter().map(|routed| &**routed.table()), this.number)?;
    for routed in tables.iter().filter(|routed| routed.table().entity == entity.place()) {
        let table = Some(routed.table().oid());
        if let Some(fault) = standing(routed)?.1.fault(HERE) {
            let hint = "Each exchange reads the whole table until syncunit_route is called again.";
            problems.push(warning(table, fault.message.clone(), hint));
        }
        for range in ranges.iter().filter(|range| Some(range.table) == table) {
            problems.extend(range.problem()?.map(|problem| (table, "warning", problem)));
        }
        let strays = ledger::strays(routed.id())?;
        if !strays.is_empty() {
            let problem = format!("rows are addressed to no node of the tree: {}", strays.join(", "));
            problems.push(warning(
                table,
                problem,
                "They only go up. An address must be spelled as in syncunit.node.",
            ));
        }
        if let held @ 1.. = conflicts::held(routed.id())? {
            let hint = "See syncunit.conflict, and call syncunit_resolve.";
            problems.push(warning(table, format!("rows are held in a conflict: {held}"), hint));
        }
    }
    Ok(Some(problems))
}
