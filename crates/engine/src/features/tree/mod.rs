//! A tree of servers. Each node captures its own writes, sorts them by neighbour, and sends them in parcels. A parcel's
//! rows are the source of a run like any other.

mod admit;
mod basis;
mod check;
mod collect;
mod contested;
mod exchange;
mod export;
mod hooks;
mod import;
mod keys;
mod large;
mod model;
mod nodes;
mod opening;
mod ranges;
mod repair;
mod resolve;
mod route;
mod routes;
mod station;
mod store;
mod take;
mod write;

pub use exchange::{answer, exchange_round};
pub use export::export;
pub use hooks::TreeOfServers;
pub use import::import;
pub use keys::lift_ranges;
use model::{Neighbour, Tree};
pub use nodes::{add_node, remove_node, set_node};
pub use repair::start_repair;
pub use resolve::resolve;
pub use routes::{remove_route, route};
use store::{links, nodes as stored};

use crate::error::{Code, Error, Result};
use crate::sql::Sql;
use crate::words::{listed, meant};
use crate::{catalog, session};

fn no_tree() -> Error {
    Error::unready("this database is not a node of a tree")
        .hint("List the nodes with syncunit_add_node, and say which one this is with syncunit_set_node.")
}

/// Fails in a database that has the set-up of a node only because it was made from that node's.
fn require_original(tree: &Tree) -> Result<()> {
    let Some(node) = tree.node.as_deref().filter(|_| tree.is_copy) else { return Ok(()) };
    Err(Error::unready(format!("this database is a copy of node \"{node}\", and cannot act as that node"))
        .detail("It was copied, restored or promoted since it was last said to be that node.")
        .hint(format!(
            "If it has taken the node's place, call syncunit_set_node({name}). Otherwise take it out of the tree with syncunit_remove_node({name}).",
            name = Sql::text(node).as_str()
        )))
}

/// The tree, for a change of its set-up. The first such change makes its caller the tree's owner.
fn own_tree() -> Result<Tree> {
    stored::start(session::current_role())?;
    let tree = stored::take_turn()?.ok_or_else(no_tree)?;
    catalog::require_member(tree.owner, "the tree").map(|()| tree)
}

/// The tree, once it is this call's turn, and the neighbour that is meant.
fn link_with(typed: &str) -> Result<(Tree, Neighbour)> {
    let tree = stored::take_turn()?.filter(|tree| tree.this().is_some()).ok_or_else(no_tree)?;
    require_original(&tree)?;
    let all = links::load()?;
    let names = || all.iter().map(|neighbour| neighbour.node.as_str());
    let name = meant(typed, names()).map_err(|miss| {
        let this = tree.node.as_deref().unwrap_or_default();
        Error::new(Code::UndefinedObject, format!("node \"{typed}\" is not a neighbour of \"{this}\"")).hint(
            miss.hint(|| match all.is_empty() {
                true => "It has none yet. Add one with syncunit_add_node.".to_owned(),
                false => {
                    format!("Rows travel between parent and child. Its neighbours are: {}.", listed(names()))
                }
            }),
        )
    })?;
    let neighbour = all.iter().find(|neighbour| neighbour.node == name).expect("it is one of them").clone();
    Ok((tree, neighbour))
}

/// Fails unless the current role may carry this neighbour's bundles: as the tree's owner, or as the role that stands
/// for the neighbour.
fn require_courier(tree: &Tree, neighbour: &Neighbour) -> Result<()> {
    match neighbour.login.is_some_and(session::is_member) {
        true => Ok(()),
        false => catalog::require_member(tree.owner, &format!("the link with node \"{}\"", neighbour.node)),
    }
}

/// The next serial: the current time, or `last + 1` if the clock is not past `last`.
fn next_serial(last: i64) -> Result<i64> {
    Ok(crate::flow::now()?.max(last.saturating_add(1)))
}
