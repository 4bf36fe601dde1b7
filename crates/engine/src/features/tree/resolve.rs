//! Ends a conflict that is held.

use super::no_tree;
use super::station::{Care, Station};
use super::store::incoming::IncomingPart;
use super::store::{conflicts, nodes};
use crate::error::{Code, Error, Result};
use crate::flow::as_owner;
use crate::words::Keep;
use crate::{catalog, session};

pub fn resolve(id: i64, keep: Keep) -> Result<()> {
    let (tree, caller) = (nodes::take_turn()?.ok_or_else(no_tree)?, session::current_role());
    catalog::require_member(tree.owner, "the tree")?;
    as_owner(tree.owner, || {
        let station = Station::open(tree, caller, Care::Exchange)?;
        match conflicts::outcome(id)?.as_deref() {
            Some("held") => conflicts::resolve(id, keep, caller)
                .and_then(|()| station.take(IncomingPart::Unheld))
                .map(drop),
            Some(outcome) => Err(Error::unready(format!("conflict {id} is not held"))
                .detail(format!("Its outcome is \"{outcome}\"."))
                .hint("To have other values, just write them.")),
            None => Err(Error::new(Code::UndefinedObject, format!("conflict {id} does not exist"))
                .hint("Take its id from syncunit.conflict, on the node that holds it.")),
        }
    })
}
