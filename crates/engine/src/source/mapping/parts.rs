//! What a mapping consists of.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::model::{Column, Entries, FileMapping, IdMap, Relation, Table};
use crate::session::expression::Formula;
use crate::sql::Sql;

pub struct Dictionary {
    pub name: String,
    pub entries: Entries,
    /// An object, in which a binary search finds a value. Unlike a join, that keeps the rows in order.
    pub json: Sql,
}

/// Where a column's value comes from.
pub enum MappedValue {
    Scope(Sql),
    /// The source's column at this place, as it is. Nearly always it has the same name.
    Same(usize),
    Formula(Formula, Option<Rc<Dictionary>>),
    /// An id of the source's. It stands for one of the table at this place of the catalog.
    Id(Formula, usize),
}

pub struct Mapping {
    pub table: Rc<Table>,
    pub source: Rc<Relation>,
    pub is_remote: bool,
    /// The source's columns as formulas see them.
    pub inputs: Vec<Column>,
    /// For each column of the table.
    pub values: Vec<Option<MappedValue>>,
    pub filter: Option<Formula>,
    /// The source has run that filter on the rows that were staged. A second verdict, here, could be another.
    pub is_picked: Cell<bool>,
    pub file_mappings: Vec<FileMapping>,
    pub file_renames: Renames,
    /// By the place in the catalog of the table that has the ids. Without its map, an id stays the source's, as text.
    pub id_maps: BTreeMap<usize, Rc<IdMap>>,
}

/// For each linked column, by its place: the source's references whose files get another name, each with ours.
pub type Renames = BTreeMap<usize, BTreeMap<String, String>>;

impl Dictionary {
    pub fn new(name: &str, entries: Entries) -> Self {
        Self { name: name.to_owned(), json: Sql::json(&entries), entries }
    }
}

impl MappedValue {
    pub fn formula(&self) -> Option<&Formula> {
        match self {
            Self::Formula(formula, _) | Self::Id(formula, _) => Some(formula),
            Self::Scope(_) | Self::Same(_) => None,
        }
    }

    /// The places of the source's columns that it reads.
    pub fn reads(&self) -> &[usize] {
        match self {
            Self::Same(place) => std::slice::from_ref(place),
            _ => self.formula().map_or(&[], |formula| &formula.reads),
        }
    }
}
