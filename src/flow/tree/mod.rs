//! A tree of servers. Each node captures its own writes, sorts them by neighbour, and sends them in parcels. A parcel's
//! rows are the source of a run like any other.

mod basis;
mod check;
mod collect;
mod exchange;
mod export;
mod import;
mod nodes;
mod repair;
mod resolve;
mod routes;
mod station;
mod take;
mod write;

pub use check::problems;
pub use exchange::{answer, exchange_round};
pub use export::export;
pub use import::import;
pub use nodes::{add_node, remove_node, set_node};
pub use repair::start_repair;
pub use resolve::resolve;
pub use routes::{remove_route, route, tidy};

use crate::error::{Code, Error, Result};
use crate::model::{Neighbour, Tree};
use crate::store::tree::{links, nodes as stored};
use crate::words::{listed, meant};
use crate::{catalog, pg};

fn no_tree() -> Error {
    Error::unready("this database is not a node of a tree")
        .hint("List the nodes with syncunit_add_node, and say which one this is with syncunit_set_node.")
}

/// For a change of the set-up. The first one makes its caller the tree's owner.
fn own_tree() -> Result<Tree> {
    stored::start(pg::current_role())?;
    let tree = stored::take_turn()?.ok_or_else(no_tree)?;
    catalog::require_member(tree.owner, "the tree").map(|()| tree)
}

/// The tree, once it is this call's turn, and the neighbour that is meant.
fn link_with(typed: &str) -> Result<(Tree, Neighbour)> {
    let tree = stored::take_turn()?.filter(|tree| tree.this().is_some()).ok_or_else(no_tree)?;
    let all = links::load()?;
    let names = || all.iter().map(|neighbour| neighbour.node.as_str());
    let name = meant(typed, names()).map_err(|miss| {
        let this = tree.node.as_deref().unwrap_or_default();
        Error::new(
            Code::ERRCODE_UNDEFINED_OBJECT,
            format!("node \"{typed}\" is not a neighbour of \"{this}\""),
        )
        .hint(miss.hint(|| match all.is_empty() {
            true => "It has none yet. Add one with syncunit_add_node.".to_owned(),
            false => {
                format!("Rows travel between parent and child. Its neighbours are: {}.", listed(names()))
            }
        }))
    })?;
    let neighbour = all.iter().find(|neighbour| neighbour.node == name).expect("it is one of them").clone();
    Ok((tree, neighbour))
}

/// Bundles may also be fetched and brought by the role that stands for the neighbour.
fn require_courier(tree: &Tree, neighbour: &Neighbour) -> Result<()> {
    match neighbour.login.is_some_and(pg::is_member) {
        true => Ok(()),
        false => catalog::require_member(tree.owner, &format!("the link with node \"{}\"", neighbour.node)),
    }
}

/// The time, unless that is not past `last`.
fn next_serial(last: i64) -> Result<i64> {
    Ok(super::now()?.max(last.saturating_add(1)))
}
