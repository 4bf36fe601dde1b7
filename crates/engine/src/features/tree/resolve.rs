//! Ends a conflict that is held.

use crate::features::tree::no_tree;
use crate::features::tree::station::Care;
use crate::features::tree::station::Station;
use crate::features::tree::store::conflicts;
use crate::features::tree::store::incoming::Scope;
use crate::features::tree::store::nodes;
use crate::catalog;
use crate::error::Code;
use crate::error::Error;
use crate::error::Result;
use crate::flow::as_owner;
use crate::session;
use crate::words::Keep;

pub fn resolve(id: i64, keep: Keep) -> Result<()> {
    let (tree, caller) = (nodes::take_turn()?.ok_or_else(no_tree)?, session::current_role());
    catalog::require_member(tree.owner, "the tree")?;
    as_owner(tree.owner, || {
        let station = Station::open(tree, caller, Care::Exchange)?;
        match conflicts::outcome(id)?.as_deref() {
            Some("held") => {
                conflicts::resolve(id, keep, caller).and_then(|()| station.take(Scope::Unheld)).map(drop)
            }
            Some(outcome) => Err(Error::unready(format!("conflict {id} is not held"))
                .detail(format!("Its outcome is \"{outcome}\"."))
                .hint("To have other values, just write them.")),
            None => Err(Error::new(Code::UndefinedObject, format!("conflict {id} does not exist"))
                .hint("Take its id from syncunit.conflict, on the node that holds it.")),
        }
    })
}
