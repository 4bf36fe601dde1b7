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
    /// The entries as a JSON object, in which a binary search finds a value. Unlike a join, that keeps the rows in
    /// order.
    pub json: Sql,
}

/// Where a column's value comes from.
pub enum MappedValue {
    Scope(Sql),
    /// The source's column at this place, as it is. Nearly always it has the same name.
    Same(usize),
    Formula(Formula, Option<Rc<Dictionary>>),
    /// A formula that gives one of the source's ids, and the place in the catalog of its id table.
    Id(Formula, usize),
}

pub struct Mapping {
    pub table: Rc<Table>,
    pub source: Rc<Relation>,
    pub is_remote: bool,
    /// The source's columns as formulas see them.
    pub inputs: Vec<Column>,
    /// Where the value comes from, for each column of the table.
    pub values: Vec<Option<MappedValue>>,
    pub filter: Option<Formula>,
    /// Whether the source has already run `filter` on the staged rows. It is then not run again here, where its verdict
    /// could differ.
    pub is_picked: Cell<bool>,
    pub file_mappings: Vec<FileMapping>,
    pub file_renames: Renames,
    /// The id maps, by the place of each id table in the catalog. Without its map, an id stays the source's, as text.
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

    /// The places of the source's columns that the value reads.
    pub fn reads(&self) -> &[usize] {
        match self {
            Self::Same(place) => std::slice::from_ref(place),
            _ => self.formula().map_or(&[], |formula| &formula.reads),
        }
    }
}
