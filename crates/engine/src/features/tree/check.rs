//! What `syncunit_check` says of routed entities. Writes nothing.

use super::model::{KeyShare, Neighbour, Tree};
use super::station::{routed_tables, standing};
use super::store::{incoming, ledger, links, nodes, routes};
use super::{admit, large, no_tree, ranges, require_original};
use crate::error::{Error, Result};
use crate::features::capture::watching::HERE;
use crate::model::{Catalog, Entity};
use crate::seam::TableOid;

fn warning(table: Option<TableOid>, problem: String, hint: &str) -> Problem {
    (table, "warning", Error::warning(problem).hint(hint))
}

/// A problem: the table if it is about one, the severity, and the report.
type Problem = (Option<TableOid>, &'static str, Error);

/// The problems of a routed entity. `None` if the entity is not routed.
pub fn problems(catalog: &Catalog, entity: &Entity) -> Result<Option<Vec<Problem>>> {
    let mut routes = routes::load()?;
    let Some(route) = routes.iter().find(|route| route.entity == entity.name()) else { return Ok(None) };
    if let Err(error) = admit::route(entity, route) {
        return Ok(Some(vec![(None, "error", error)]));
    }
    let tree = nodes::load()?.ok_or_else(no_tree)?;
    let Some(share) = tree.this().and(tree.key_share()) else {
        return Ok(Some(vec![(None, "warning", no_tree())]));
    };
    let neighbours = links::load()?;
    let of_node = unlisted(&tree).into_iter().chain(neighbours.iter().flat_map(of_link));
    let mut problems: Vec<_> = of_node.map(|it| (None, "warning", it)).collect();
    problems.extend(require_original(&tree).err().map(|error| (None, "error", error)));
    routes.retain(|route| {
        catalog.entity(&route.entity).is_some_and(|entity| admit::route(entity, route).is_ok())
    });
    let tables = routed_tables(catalog, &routes);
    let ranges = ranges::ranges(tables.iter().map(|routed| &**routed.table()), share)?;
    for (routed, problem) in large::too_large(&tables, neighbours.iter().map(|it| it.link_id))? {
        let table = routed.table();
        problems.extend((table.entity == entity.place()).then(|| (Some(table.oid()), "warning", problem)));
    }
    for routed in tables.iter().filter(|routed| routed.table().entity == entity.place()) {
        let table = Some(routed.table().oid());
        if let Some(fault) = standing(routed)?.1.fault(HERE) {
            let hint = "Each exchange reads the whole table until syncunit_route is called again.";
            problems.push(warning(table, fault.message.clone(), hint));
        }
        for range in ranges.iter().filter(|range| range.serves(routed.table().oid())) {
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

/// Warnings about the rows that have arrived, but wait for others or are held in a conflict. `whence` follows "rows" in
/// the message, and says which rows are meant.
pub fn leftovers([waiting, held]: [i64; 2], whence: String) -> impl Iterator<Item = Error> {
    let all = [
        (waiting, "wait for others", "See syncunit.waiting_here."),
        (held, "are held in a conflict", "See syncunit.conflict, and call syncunit_resolve."),
    ];
    let problem =
        move |(rows, state, hint)| Error::warning(format!("rows{whence} {state}: {rows}")).hint(hint);
    all.into_iter().filter(|leftover| leftover.0 > 0).map(problem)
}

/// Warnings about one link: what the last exchange has left waiting at the neighbour, and why rows may differ from the
/// neighbour's.
pub fn of_link(with: &Neighbour) -> impl Iterator<Item = Error> {
    let there =
        leftovers(with.state.left_there.unwrap_or_default(), format!(" sent to node \"{}\"", with.node));
    let on_that_node = |error: Error| {
        let hint = format!("{} Do so on that node.", error.hint.as_deref().unwrap_or_default());
        error.hint(hint)
    };
    there.map(on_that_node).chain(doubt(with))
}

pub fn doubt(with: &Neighbour) -> Option<Error> {
    let hint = "Once both nodes are set up alike, call syncunit_repair.";
    with.doubt().map(|message| Error::warning(message).hint(hint))
}

pub fn unlisted(tree: &Tree) -> Option<Error> {
    let this = tree.this().filter(|this| !this.listed)?;
    let (keys, hint) = match tree.key_share()? {
        KeyShare::Provisional(_) => (
            "it draws its keys from a provisional range",
            "Add it at the root, and exchange with its parent.",
        ),
        KeyShare::Numbered(_) => (
            "its range of keys may be another's",
            "Unless all nodes were added in the root's order, exchange with its parent before the first insert.",
        ),
    };
    Some(Error::warning(format!("the root has not confirmed node \"{}\", so {keys}", this.node)).hint(hint))
}
