//! Entities and their tables, resolved against the catalog for one call.

use std::rc::Rc;

use super::{Column, EntityConfig, Projection, Reference, Relation, TableConfig, Unique};
use crate::sql::Sql;

/// The entities that a call may touch, and every constraint that concerns them.
pub struct Catalog {
    pub entities: Vec<Entity>,
    pub tables: Vec<Rc<Table>>,
    pub references: Vec<Reference>,
    pub uniques: Vec<Unique>,
}

pub struct Entity {
    pub config: EntityConfig,
    /// The main table first, and each parent before its children.
    pub tables: Vec<Rc<Table>>,
}

pub struct Table {
    /// Its place in `Catalog::tables`.
    pub index: usize,
    /// Its entity's place in `Catalog::entities`.
    pub entity: usize,
    pub config: TableConfig,
    pub relation: Rc<Relation>,
    pub link: Option<Link>,
    /// Empty if the whole row is the key.
    pub key: Vec<usize>,
    /// Whether an index keeps the key unique.
    pub key_enforced: bool,
    pub has_unregistered_heirs: bool,
}

/// How a child row finds its parent.
pub struct Link {
    pub parent: Rc<Table>,
    pub columns: Vec<usize>,
    pub parent_columns: Vec<usize>,
}

impl Catalog {
    pub fn entity(&self, name: &str) -> Option<&Entity> {
        self.entities.iter().find(|entity| entity.config.entity == name)
    }

    pub fn tables_of(&self, entities: &[String]) -> impl Iterator<Item = &Rc<Table>> {
        entities.iter().filter_map(|name| self.entity(name)).flat_map(|entity| &entity.tables)
    }

    /// Whether this end of a reference is a production table.
    pub fn is_production(&self, end: &Projection) -> bool {
        end.table.is_none_or(|table| self.tables[table].config.is_production)
    }

    pub fn entity_of(&self, table: &Table) -> &Entity {
        &self.entities[table.entity]
    }
}

impl Entity {
    pub fn name(&self) -> &str {
        &self.config.entity
    }

    pub fn main(&self) -> &Rc<Table> {
        &self.tables[0]
    }

    /// Its place in `Catalog::entities`.
    pub fn place(&self) -> usize {
        self.main().entity
    }
}

impl Table {
    pub fn oid(&self) -> u32 {
        self.relation.oid
    }

    pub fn shown(&self) -> &str {
        &self.relation.shown
    }

    pub fn columns(&self) -> &[Column] {
        &self.relation.columns
    }

    pub fn names(&self, columns: &[usize]) -> Vec<&str> {
        columns.iter().map(|&column| self.columns()[column].name.as_str()).collect()
    }

    pub fn filter(&self) -> Option<Sql> {
        self.config.filter.clone().map(Sql::from_server)
    }

    /// Whether its own filter or an ancestor's leaves rows out.
    pub fn is_filtered(&self) -> bool {
        self.config.filter.is_some() || self.link.as_ref().is_some_and(|link| link.parent.is_filtered())
    }

    /// The columns that lead to the instance: the link, or the main table's key.
    pub fn upward(&self) -> &[usize] {
        self.link.as_ref().map_or(&self.key, |link| &link.columns)
    }

    /// The columns that hold the instance's key, if the row itself has them.
    pub fn instance_columns(&self) -> Option<Vec<usize>> {
        let Some(link) = &self.link else { return Some(self.key.clone()) };
        let in_parent = link.parent.instance_columns()?;
        Some(link.places(&in_parent)?.into_iter().map(|place| link.columns[place]).collect())
    }
}

impl Link {
    /// Where in the link each of these columns of the parent is, if all are.
    pub fn places(&self, parent_columns: &[usize]) -> Option<Vec<usize>> {
        parent_columns.iter().map(|column| self.parent_columns.iter().position(|c| c == column)).collect()
    }
}
