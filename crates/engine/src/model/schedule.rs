//! The order in which changes are written.

use std::collections::HashMap;

use crate::session::Spool;

pub struct Schedule {
    /// The writes, in the order in which they are made.
    pub writes: Vec<Write>,
    /// The writes in another order, in case a trigger refuses the order of `writes`. It is empty if there is no other.
    pub second_choice: Vec<Write>,
    pub parks: Vec<Park>,
    /// The edges, by their place in the graph, that no order can meet.
    pub stuck: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Write {
    /// The change's place in the graph.
    pub node: u32,
    /// The number of the statement that writes the change.
    pub step: u32,
    /// The change's `WITH` clause in its statement. A clause is one operation on one table.
    pub clause: u32,
    /// A number shared by the changes that need each other. A needed group has a lower number.
    pub group: u32,
    /// Set if this write only parks a value, ahead of the change itself.
    pub park: Option<u32>,
}

/// Rows that hold a spare value for a while, so that others can take their unique one.
pub struct Park {
    pub table: usize,
    pub column: usize,
    /// The old rows with the spare value, in the shape of `Changes`.
    pub rows: Spool,
}

/// A bunch is a unit, or several units that need each other. Bunches are numbered, each after those that it needs.
pub struct Bunches {
    /// The bunch of each change, by the change's place in the graph.
    pub of_node: Vec<u32>,
    pub required_by: HashMap<u32, Vec<u32>>,
}

impl Bunches {
    pub fn of(&self, write: &Write) -> u32 {
        self.of_node[write.node as usize]
    }
}
