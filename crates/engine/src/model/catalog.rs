//! The entities of one call, with their tables and the constraints between them.

use std::collections::HashMap;
use std::rc::Rc;

use super::table::{Entity, Table};
use super::{Projection, Reference, Treatments, Triggers, Unique};
use crate::seam::TableOid;

/// The entities that a call may touch, and every constraint that concerns them.
pub struct Catalog {
    pub entities: Vec<Entity>,
    pub tables: Vec<Rc<Table>>,
    pub references: Vec<Reference>,
    pub uniques: Vec<Unique>,
    /// The triggers of each table, by its OID. A table without triggers and rules has no entry.
    pub triggers: HashMap<TableOid, Triggers>,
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
        self.tables_at(end).all(|table| table.config.is_production)
    }

    pub fn tables_at(&self, end: &Projection) -> impl Iterator<Item = &Rc<Table>> {
        end.tables.iter().map(|&table| &self.tables[table])
    }

    pub fn entity_of(&self, table: &Table) -> &Entity {
        &self.entities[table.entity]
    }
}

impl Unique {
    /// Whether the table's key already ensures this constraint, so that rows with different keys cannot collide on it.
    /// That is never so under a filter, since a row outside it may have the very same key.
    pub fn follows_from_key(&self, catalog: &Catalog) -> bool {
        catalog.tables_at(&self.on).all(|table| {
            let covers = |name: &&str| self.on.columns.iter().any(|column| column == name);
            self.plain
                && !table.key.is_empty()
                && !table.is_filtered()
                && table.names(&table.key).iter().all(covers)
        })
    }
}

impl Treatments {
    /// Whether the column is in the key or at either end of a reference, so that no trigger may rewrite it.
    pub fn is_vital(&self, catalog: &Catalog, column: usize) -> bool {
        let mut ends = catalog.references.iter().flat_map(|reference| [&reference.from, &reference.to]);
        self.key().contains(&column)
            || self.table.natural_key.contains(&column)
            || ends.any(|end| end.root == self.table.oid() && end.columns.contains(&self.column(column).name))
    }
}
