//! A tree of servers, as one of its nodes sees it. It knows nothing of PostgreSQL.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::model::digest;
use crate::seam::RoleOid;
use crate::words::{Direction, OnConflict};

/// The highest node number. That node's `bigint` keys are still exact in a `float8`, and so in JavaScript.
pub const MAX_NODE_NUMBER: i32 = 9000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TreeNode {
    pub node: String,
    pub parent: Option<String>,
    /// The node's number, which picks its range of keys. It is never given out twice.
    pub number: i32,
    /// Whether the root's table of nodes has this node.
    pub listed: bool,
    pub removed: bool,
}

#[derive(Clone, Deserialize)]
pub struct Tree {
    pub owner: RoleOid,
    /// The name of the node that this database is.
    pub node: Option<String>,
    /// The digest of the table of nodes that the parent last sent.
    pub nodes_seen: i64,
    /// The nodes in the order of their numbers, which puts parents first.
    pub nodes: Vec<TreeNode>,
    /// Whether this database is only a copy of the one that took the node's identity.
    pub is_copy: bool,
}

/// Which range a node draws its keys from.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum KeyShare {
    Numbered(i32),
    /// For a node that cannot know its number yet. The digest of its name picks a range that no number has.
    Provisional(u64),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub entity: String,
    pub direction: Direction,
    pub node_column: Option<String>,
    pub on_conflict: OnConflict,
    /// `None` judges a loss by the size of its table.
    pub max_deletes: Option<i64>,
}

impl Tree {
    pub fn root(&self) -> Option<&str> {
        self.nodes.first().map(|root| root.node.as_str())
    }

    pub fn live(&self) -> impl Iterator<Item = &TreeNode> {
        self.nodes.iter().filter(|node| !node.removed)
    }

    pub fn find(&self, name: &str) -> Option<&TreeNode> {
        self.live().find(|node| node.node == name)
    }

    pub fn this(&self) -> Option<&TreeNode> {
        self.find(self.node.as_ref()?)
    }

    pub fn parent(&self) -> Option<&str> {
        self.this()?.parent.as_deref()
    }

    pub fn children_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.live().filter(move |node| node.parent.as_deref() == Some(name)).map(|node| node.node.as_str())
    }

    pub fn neighbours(&self) -> impl Iterator<Item = &str> {
        self.parent().into_iter().chain(self.this().into_iter().flat_map(|this| self.children_of(&this.node)))
    }

    /// Each node below this one, with the child that leads to it.
    pub fn branches(&self) -> HashMap<&str, &str> {
        let mut branches = HashMap::new();
        for TreeNode { node, parent, .. } in self.live().filter(|node| node.parent.is_some()) {
            let above = parent.as_deref().and_then(|parent| branches.get(parent).copied());
            let branch = if *parent == self.node { Some(node.as_str()) } else { above };
            branches.extend(branch.map(|branch| (node.as_str(), branch)));
        }
        branches
    }

    /// Which range this node draws its keys from.
    ///
    /// A node that lists nodes outside its own branch has the root's table, and so knows its number. A node that lists
    /// only its ancestors and those below it has counted those alone, and its number may be any other node's.
    pub fn key_share(&self) -> Option<KeyShare> {
        let provisional = KeyShare::Provisional(digest(self.node.as_ref()?));
        let Some(this) = self.this() else { return Some(provisional) };
        let upward = std::iter::successors(Some(this), |node| self.find(node.parent.as_ref()?));
        let lists_others = self.nodes.len() > upward.count() + self.branches().len();
        Some(if this.listed || lists_others { KeyShare::Numbered(this.number) } else { provisional })
    }

    pub fn nodes_digest(&self) -> i64 {
        digest(&self.nodes) as i64
    }

    pub fn next_number(&self) -> i32 {
        self.nodes.last().map_or(0, |last| last.number + 1)
    }

    /// Takes over the parent's table of nodes if that forms a tree, and says whether it did. The nodes that the parent
    /// lacks stay, and are numbered after the parent's.
    pub fn adopt(&mut self, theirs: &[TreeNode]) -> bool {
        let mut names = HashSet::new();
        let is_tree = theirs.iter().all(|node| {
            node.parent.as_ref().map_or(node.number == 0, |parent| names.contains(parent))
                && node.number <= MAX_NODE_NUMBER
                && names.insert(&node.node)
        });
        if !is_tree || !theirs.is_sorted_by(|a, b| a.number < b.number) {
            return false;
        }
        let ours = std::mem::replace(&mut self.nodes, theirs.to_vec());
        self.nodes_seen = self.nodes_digest();
        for node in ours.into_iter().filter(|node| !names.contains(&node.node)) {
            self.nodes.push(TreeNode { number: node.number.max(self.next_number()), listed: false, ..node });
        }
        true
    }
}

impl Direction {
    /// Whether rows go from this node to its parent if `to_parent`, or else whether they go to a child.
    pub fn leads(self, to_parent: bool) -> bool {
        self == Self::Both || self == if to_parent { Self::Up } else { Self::Down }
    }
}
