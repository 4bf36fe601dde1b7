//! What a script is made from, and what it writes to each table.

use std::collections::BTreeMap;

use crate::apply::dml::Dml;
use crate::model::{Catalog, ChangeSet, Changes, Graph, Reference, Schedule, Table};
use crate::session::Spool;
use crate::sql::Sql;

pub struct Script<'a> {
    pub catalog: &'a Catalog,
    pub changes: &'a ChangeSet,
    pub graph: &'a Graph,
    pub schedule: &'a Schedule,
    pub direction: Direction<'a>,
}

pub enum Direction<'a> {
    /// For this database. Each of `base_moves` has the arguments of a call of `syncunit.move_base`.
    Forward { references: Vec<ReferenceMoves<'a>>, base_moves: Vec<Sql>, sequence_moves: Vec<Sql> },
    /// For the source, of which only the tables' names are known, by their index here.
    Reverse(BTreeMap<usize, Sql>),
}

/// One table's changes, and what is known of the table that the script writes them to.
pub struct ScriptTable<'a> {
    pub changes: &'a Changes,
    pub name: Sql,
    pub is_reverse: bool,
    /// Whether a trigger or a rule may write the script's rows too.
    pub has_triggers: bool,
}

impl ScriptTable<'_> {
    pub fn table(&self) -> &Table {
        self.changes.table()
    }

    pub fn dml(&self) -> Dml<'_> {
        Dml { treatments: &self.changes.treatments, name: self.name.clone() }
    }

    /// The name for a query.
    pub fn own_rows(&self) -> Sql {
        self.dml().own_rows()
    }
}

/// The values `v1, v2, ...` of one reference that no constraint looks after.
pub struct ReferenceMoves<'a> {
    pub reference: &'a Reference,
    pub is_from_production: bool,
    /// No row may go on referencing these.
    pub given_up: Option<Spool>,
    /// These must be there to be referenced.
    pub needed: Option<Spool>,
}
