//! What `syncunit_check` says of routed entities. Writes nothing.

use crate::apply;
use crate::error::{Error, Result};
use crate::flow::capture::watching::HERE;
use crate::flow::combinations;
use crate::flow::tree::no_tree;
use crate::flow::tree::station::{routed_tables, standing};
use crate::model::{Catalog, Entity, Neighbour, TreeNode};
use crate::store::tree::{incoming, ledger, links, nodes, routes};

/// A table if it is about one, a severity, and the problem.
pub type Problem = (Option<u32>, &'static str, Error);

fn warning(table: Option<u32>, problem: String, hint: &str) -> Problem {
    (table, "warning", Error::warning(problem).hint(hint))
}

/// `None` if the entity is not routed.
pub fn problems(catalog: &Catalog, entity: &Entity) -> Result<Option<Vec<Problem>>> {
    let mut routes = routes::load()?;
    let Some(route) = routes.iter().find(|route| route.entity == entity.name()) else { return Ok(None) };
    if let Err(error) = combinations::route(entity, route) {
        return Ok(Some(vec![(None, "error", error)]));
    }
    let tree = nodes::load()?.ok_or_else(no_tree)?;
    let Some(this) = tree.this() else { return Ok(Some(vec![(None, "warning", no_tree())])) };
    let of_node =
        unlisted(this).into_iter().chain(links::load()?.iter().filter_map(doubt).collect::<Vec<_>>());
    let mut problems: Vec<_> = of_node.map(|it| (None, "warning", it)).collect();
    routes.retain(|route| {
        catalog.entity(&route.entity).is_some_and(|entity| combinations::route(entity, route).is_ok())
    });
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
        problems.extend(
            leftovers(incoming::counts_of_table(routed.id())?, String::new())
                .map(|it| (table, "warning", it)),
        );
    }
    Ok(Some(problems))
}

/// Of the rows that have come, `whence`.
pub fn leftovers([waiting, held]: [i64; 2], whence: String) -> impl Iterator<Item = Error> {
    let all = [
        (waiting, "wait for others", "See syncunit.waiting_here."),
        (held, "are held in a conflict", "See syncunit.conflict, and call syncunit_resolve."),
    ];
    let problem =
        move |(rows, state, hint)| Error::warning(format!("rows{whence} {state}: {rows}")).hint(hint);
    all.into_iter().filter(|leftover| leftover.0 > 0).map(problem)
}

pub fn doubt(with: &Neighbour) -> Option<Error> {
    let hint = "Once both nodes are set up alike, call syncunit_repair.";
    with.doubt().map(|message| Error::warning(message).hint(hint))
}

pub fn unlisted(this: &TreeNode) -> Option<Error> {
    let message =
        format!("the root has not confirmed node \"{}\", so its range of keys may be another's", this.node);
    let hint =
        "Unless all nodes were added in the root's order, exchange with its parent before the first insert.";
    (!this.listed).then(|| Error::warning(message).hint(hint))
}
