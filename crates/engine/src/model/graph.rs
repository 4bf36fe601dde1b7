//! Changes and their dependencies as bare ids, which is all that choosing and ordering need.

use std::collections::VecDeque;

use super::Catalog;
use crate::words::{Gist, Kind, Op, Word};

#[derive(Default)]
pub struct Graph {
    /// The changes, sorted by id. Everything else refers to a change by its place in this list.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The entities' main tables, sorted. A unit that inserts or deletes a row of a main table inserts or deletes its
    /// whole instance.
    pub main_tables: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub id: i64,
    pub unit: i64,
    pub table: u32,
    pub op: Op,
}

/// `from` needs `to`.
#[derive(Clone, Copy)]
pub struct Edge {
    pub from: u32,
    pub to: Option<u32>,
    pub kind: Kind,
    pub timing: Timing,
    pub cause: Cause,
}

/// When the needed change must be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    /// In the same statement at the latest: foreign keys are checked at its end.
    With = 0,
    /// Earlier, though it may be in the same statement: a unique index is checked row by row.
    Before = 1,
    /// In an earlier statement: a referential action fires at the end of the statement that causes it.
    EarlierStatement = 2,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    Other,
    /// The row that `from` references is not there.
    NoTarget,
    /// Production rows reference what `from` gives up.
    Production,
    /// `from` would revert an edit that was made here.
    LocalEdit,
    /// `from` may revert an edit made here. Nobody can tell, since its row has differed since before any base.
    Unknown,
    /// `from` rests on a value that could not be mapped.
    Unfounded,
    /// The row of `from` has more data at the source than this side has room for.
    LeftBehind,
    /// To the graph this is the same as `Other`. It only says how a page words the edge.
    Shown(Gist),
    /// `to` gives up a value of this unique constraint.
    Unique(u32),
}

impl Node {
    /// Whether the node is a cascade's delete of a production row, which no run has a change for.
    pub fn is_cascaded(&self) -> bool {
        self.id < 0
    }
}

impl Cause {
    const FIRST_SHOWN: i64 = 7;
    pub const FIRST_UNIQUE: i64 = Self::FIRST_SHOWN + Gist::ALL.len() as i64;

    /// The cause as one number, for a spool.
    pub fn code(self) -> i64 {
        match self {
            Self::Other => 0,
            Self::NoTarget => 1,
            Self::Production => 2,
            Self::LocalEdit => 3,
            Self::Unknown => 4,
            Self::Unfounded => 5,
            Self::LeftBehind => 6,
            Self::Shown(gist) => Self::FIRST_SHOWN + gist as i64,
            Self::Unique(unique) => Self::FIRST_UNIQUE + i64::from(unique),
        }
    }

    pub fn gist(self) -> Gist {
        match self {
            Self::Other | Self::Unique(_) => Gist::Other,
            Self::NoTarget => Gist::NoTarget,
            Self::Production => Gist::InUse,
            Self::LocalEdit => Gist::Edited,
            Self::Unknown => Gist::Unknown,
            Self::Unfounded => Gist::Unfounded,
            Self::LeftBehind => Gist::LeftBehind,
            Self::Shown(gist) => gist,
        }
    }

    pub fn from_code(code: i64) -> Self {
        match code {
            0 => Self::Other,
            1 => Self::NoTarget,
            2 => Self::Production,
            3 => Self::LocalEdit,
            4 => Self::Unknown,
            5 => Self::Unfounded,
            6 => Self::LeftBehind,
            ..Self::FIRST_UNIQUE => Self::Shown(Gist::ALL[(code - Self::FIRST_SHOWN) as usize]),
            _ => Self::Unique((code - Self::FIRST_UNIQUE) as u32),
        }
    }
}

impl Graph {
    /// Takes the main tables from the catalog.
    pub fn of_entities(self, catalog: &Catalog) -> Self {
        let mains =
            catalog.tables.iter().filter(|table| table.parent_join.is_none() && !table.config.is_production);
        Self { main_tables: mains.map(|table| table.index as u32).collect(), ..self }
    }

    /// The nodes whose place is set in `mask`.
    pub fn picked<'a>(&'a self, mask: &'a [bool]) -> impl Iterator<Item = &'a Node> + Clone {
        self.nodes.iter().zip(mask).filter(|(_, is_set)| **is_set).map(|(node, _)| node)
    }

    /// Adds an edge that a spool gave as numbers, unless one of its ends is not in the graph.
    pub fn add_edge(&mut self, from: i64, to: Option<i64>, kind: Kind, timing: i64, cause: i64) {
        let timing = [Timing::With, Timing::Before, Timing::EarlierStatement][timing as usize];
        let to = to.map_or(Some(None), |to| self.place(to).map(Some));
        if let (Some(from), Some(to)) = (self.place(from), to) {
            self.edges.push(Edge { from, to, kind, timing, cause: Cause::from_code(cause) });
        }
    }

    pub fn place(&self, id: i64) -> Option<u32> {
        // In a large run the ids seldom have gaps.
        let guess = id.wrapping_sub(self.nodes.first()?.id) as usize;
        if self.nodes.get(guess).is_some_and(|node| node.id == id) {
            return Some(guess as u32);
        }
        self.nodes.binary_search_by_key(&id, |node| node.id).ok().map(|place| place as u32)
    }

    pub fn node(&self, place: u32) -> &Node {
        &self.nodes[place as usize]
    }

    /// `(from, to)` of each `requires` edge.
    pub fn requirements(&self) -> impl Iterator<Item = (u32, u32)> {
        let required = self.edges.iter().filter(|edge| edge.kind == Kind::Requires);
        required.filter_map(|edge| Some((edge.from, edge.to?)))
    }

    /// For each node: the node from which `breadth_first` reaches it, or `None` if it is not reached.
    pub fn reach(
        size: usize,
        edges: impl IntoIterator<Item = (u32, u32)>,
        starts: impl IntoIterator<Item = u32>,
    ) -> Vec<Option<u32>> {
        let (mut reached, mut starts) = (vec![None; size], starts.into_iter().peekable());
        if starts.peek().is_some() {
            for (node, from) in breadth_first(edges.into_iter().collect(), starts) {
                reached[node as usize] = Some(from);
            }
        }
        reached
    }

    /// Turns what `reach` returns into the start that each node was reached from in the end.
    pub fn origins(mut reached: Vec<Option<u32>>) -> Vec<Option<u32>> {
        let mut path = Vec::new();
        for mut node in 0..reached.len() as u32 {
            while let Some(earlier) = reached[node as usize].filter(|&earlier| earlier != node) {
                path.push(std::mem::replace(&mut node, earlier));
            }
            path.drain(..).for_each(|step| reached[step as usize] = Some(node));
        }
        reached
    }

    /// The changes that an edge of their own blocks.
    pub fn blocks(&self) -> impl Iterator<Item = u32> {
        self.edges.iter().filter(|edge| edge.kind == Kind::Blocks).map(|edge| edge.from)
    }

    /// What `reach` returns for `starts` and all changes that require them.
    pub fn dependents(&self, starts: impl IntoIterator<Item = u32>) -> Vec<Option<u32>> {
        Self::reach(self.nodes.len(), self.requirements().map(|(from, to)| (to, from)), starts)
    }
}

/// Each number that the edges lead to from the starts, once, with the one before it on a shortest way. A start comes
/// with itself.
pub fn breadth_first(
    mut edges: Vec<(u32, u32)>,
    starts: impl IntoIterator<Item = u32>,
) -> impl Iterator<Item = (u32, u32)> {
    let mut seen = Vec::new();
    let mut is_new = move |number: u32| {
        seen.resize(seen.len().max(number as usize + 1), false);
        !std::mem::replace(&mut seen[number as usize], true)
    };
    let mut queue: VecDeque<_> =
        starts.into_iter().filter(|&start| is_new(start)).map(|start| (start, start)).collect();
    edges.sort_unstable();
    std::iter::from_fn(move || {
        let reached @ (from, _) = queue.pop_front()?;
        let leaving =
            edges[edges.partition_point(|edge| edge.0 < from)..].iter().take_while(|edge| edge.0 == from);
        queue.extend(leaving.filter(|edge| is_new(edge.1)).map(|edge| (edge.1, from)));
        Some(reached)
    })
}

/// Whether a row of `syncunit.dependency` says that its change would revert an edit made here, or may.
pub const UNSETTLES: &str = "(local_edit OR cause = 'unknown')";
