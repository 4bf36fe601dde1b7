//! Changes the table of nodes.

use super::model::{MAX_NODE_NUMBER, Tree, TreeNode};
use super::station::{Care, Station};
use super::store::{links, nodes};
use super::{check, own_tree, routes};
use crate::error::{Code, Error, Result};
use crate::flow::as_owner;
use crate::seam::RoleOid;
use crate::session;
use crate::session::Line;
use crate::words::{listed, meant};

fn known<'a>(tree: &'a Tree, typed: &str) -> Result<&'a TreeNode> {
    let names = || tree.live().map(|node| node.node.as_str());
    let name = meant(typed, names()).map_err(|miss| {
        Error::new(Code::UndefinedObject, format!("node \"{typed}\" does not exist")).hint(miss.hint(|| {
            match tree.root() {
                None => "Add the root first: syncunit_add_node, without a parent.".to_owned(),
                Some(_) => format!("Add it with syncunit_add_node. The nodes are: {}.", listed(names())),
            }
        }))
    })?;
    Ok(tree.find(name).expect("it is one of them"))
}

fn new_name(typed: &str) -> Result<String> {
    crate::flow::check_name(typed.trim(), "a node").map(|()| typed.trim().to_owned())
}

/// Stores the tree, and gives a new neighbour its share of the rows.
fn settle(before: &Tree, mut tree: Tree) -> Result<()> {
    if tree.node.as_deref() == tree.root() {
        tree.nodes.iter_mut().for_each(|node| node.listed = true);
    }
    nodes::save(&tree)?;
    links::follow(&tree)?;
    let is_claimed = before.is_copy && !tree.is_copy;
    if (before.this(), before.key_share()) == (tree.this(), tree.key_share())
        && before.neighbours().eq(tree.neighbours())
        && !is_claimed
    {
        return Ok(());
    }
    check::unlisted(&tree).filter(|_| before.this().is_none()).into_iter().for_each(session::notice);
    let caller = session::current_role();
    as_owner(tree.owner, || {
        let station = Station::open(tree, caller, Care::SetUp)?;
        if is_claimed { station.skip_drawn_keys() } else { Ok(()) }
    })
}

/// Takes the parent's table of nodes if the root has confirmed this node there, so that the first key already comes
/// from the node's own range. If `server` does not answer, the first bundle brings that table.
fn ask_parent(tree: &mut Tree, server: &str) -> Result<()> {
    if tree.this().is_none_or(|this| this.listed) {
        return Ok(());
    }
    let query = sql!(
        "SELECT coalesce(json_agg(n ORDER BY number), '[]')::text
         FROM (SELECT node, parent, number, listed, removed FROM syncunit.node) n"
    );
    let ask = || as_owner(tree.owner, || Line::open(server)?.ask(query)?.parse::<Vec<TreeNode>>());
    let theirs = match session::subtransaction(ask)? {
        Ok(theirs) => theirs,
        Err(error) => {
            session::notice(error.during("could not ask the parent for this node's range of keys"));
            return Ok(());
        }
    };
    let mut told = tree.clone();
    if told.adopt(&theirs)
        && (told.root(), told.parent()) == (tree.root(), tree.parent())
        && told.this().is_some_and(|this| this.listed)
    {
        *tree = told;
    }
    Ok(())
}

pub fn add_node(
    typed: &str,
    parent: Option<&str>,
    server: Option<&str>,
    login: Option<RoleOid>,
) -> Result<()> {
    let before = own_tree()?;
    let parent = parent.filter(|name| !name.is_empty()).map(|name| known(&before, name)).transpose()?;
    let parent = parent.map(|parent| parent.node.clone());
    let spelled = meant(typed, before.nodes.iter().map(|node| node.node.as_str()));
    let (mut tree, name) = (before.clone(), new_name(spelled.unwrap_or(typed))?);
    let number = tree.next_number();
    match tree.nodes.iter_mut().find(|node| node.node == name) {
        Some(node) if node.parent != parent && (parent.is_some() || node.removed) => {
            let whereabouts =
                node.parent.as_ref().map_or("is the root".to_owned(), |it| format!("is below \"{it}\""));
            return Err(Error::new(Code::DuplicateObject, format!("node \"{name}\" {whereabouts}"))
                .hint("A node cannot move. Remove it, and add it under another name."));
        }
        Some(node) => node.removed = false,
        None if parent.is_none() && number > 0 => {
            let message = format!("the tree has a root already, \"{}\"", before.root().unwrap_or_default());
            return Err(
                Error::new(Code::DuplicateObject, message).hint(format!("Pass the parent of \"{name}\"."))
            );
        }
        None if number > MAX_NODE_NUMBER => {
            let message = format!("a tree has at most {MAX_NODE_NUMBER} nodes below its root");
            return Err(Error::new(Code::ProgramLimitExceeded, message)
                .hint("Removed ones count too, since their keys stay. Start another tree."));
        }
        None => {
            tree.nodes.push(TreeNode { node: name.clone(), parent, number, listed: false, removed: false })
        }
    }
    if tree.node.as_ref().is_some_and(|this| tree.find(this).is_none() && meant(this, [&*name]).is_ok()) {
        tree.node = Some(name.clone());
    }
    if let Some(server) = server.filter(|server| !server.is_empty() && tree.parent() == Some(&name)) {
        ask_parent(&mut tree, server)?;
    }
    settle(&before, tree).and_then(|()| nodes::set_access(&name, server, login))
}

/// Says which node this database is. If no nodes are listed yet, the first bundle brings them. Called in a copy of a
/// node, it makes the copy that node.
pub fn set_node(typed: &str) -> Result<()> {
    let before = own_tree()?;
    let name = if before.nodes.is_empty() { new_name(typed)? } else { known(&before, typed)?.node.clone() };
    if let Some(this) = before.this().filter(|this| this.node != name) {
        return Err(Error::unready(format!("this database is node \"{}\"", this.node)).hint(
            "To make it another, first take it out of the tree: pass that name to syncunit_remove_node.",
        ));
    }
    let mut tree = Tree { node: Some(name), is_copy: false, ..before.clone() };
    if let Some(server) = tree.parent().map(nodes::server_of).transpose()?.flatten() {
        ask_parent(&mut tree, &server)?;
    }
    nodes::take_identity().and_then(|()| settle(&before, tree))
}

/// Removes a node from the tree. Given this node's own name, this database leaves the tree, and keeps its tables as
/// they are.
pub fn remove_node(typed: &str) -> Result<()> {
    let before = own_tree()?;
    if before.node.as_deref().is_some_and(|this| meant(typed, [this]).is_ok()) {
        links::follow(&Tree { node: None, ..before })?;
        return routes::remove_all().and_then(|()| nodes::forget());
    }
    let name = &known(&before, typed)?.node;
    if let Some(child) = before.children_of(name).next() {
        return Err(Error::new(
            Code::DependentObjectsStillExist,
            format!("node \"{name}\" has nodes below it"),
        )
        .hint(format!("Remove those first, such as \"{child}\".")));
    }
    let mut tree = before.clone();
    tree.nodes.iter_mut().filter(|node| node.node == *name).for_each(|node| node.removed = true);
    let has_others = tree.live().next().is_some();
    match has_others {
        true => settle(&before, tree),
        false if tree.nodes.len() == 1 => nodes::forget_nodes(),
        false => Err(Error::unready("the root cannot be removed")
            .hint("Pass this database's own name to leave the tree.")),
    }
}
