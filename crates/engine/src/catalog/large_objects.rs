//! Decides which columns are held by the content of the large objects that they point to.

use std::rc::Rc;

use itertools::Itertools;
use serde::Deserialize;

use super::Relations;
use crate::error::Result;
use crate::model::{Column, Config, LargeObjects, TableConfig, Type};
use crate::seam::TableOid;
use crate::sql::Sql;
use crate::words::Target;

#[derive(Deserialize)]
struct OidColumn {
    table: TableOid,
    number: i16,
    /// Whether the column has the type of the `lo` extension.
    is_lo: bool,
    /// Whether a `lo_manage` trigger removes the large object along with the value.
    is_managed: bool,
    /// Whether the column is in the primary key, or at either end of a foreign key.
    is_identifier: bool,
}

/// Marks the columns that point to large objects. `follow` must have brought the configuration up to date with
/// `relations`.
pub fn find_large_objects(config: &Config, relations: &mut Relations) -> Result<()> {
    let has_oids =
        |ty: &Type| ty.is_oid() || ty.parts.iter().any(|part| ty.category == 'A' && part.1.is_oid());
    let tables = relations.values().filter(|it| it.columns.iter().any(|column| has_oids(&column.ty)));
    let tables = tables.map(|relation| relation.oid).collect_vec();
    if tables.is_empty() {
        return Ok(());
    }
    let candidates: Vec<OidColumn> =
        sql!(include_str!("large_objects.sql"), tables = Sql::ints(tables)).rows()?;
    for candidate in candidates {
        let Some(relation) = relations.get_mut(&candidate.table).map(Rc::make_mut) else { continue };
        let default_key = relation.keys.first().cloned().unwrap_or_default();
        let Some(column) = relation.columns.iter_mut().find(|it| it.number == candidate.number) else {
            continue;
        };
        if let Some(kind) = candidate.kind(config, column, default_key.contains(&column.name)) {
            *column = column.with_large_objects(kind);
            relation.keys.retain(|key| kind == LargeObjects::Uncarried || !key.contains(&column.name));
        }
    }
    Ok(())
}

impl OidColumn {
    fn kind(&self, config: &Config, column: &Column, is_in_key: bool) -> Option<LargeObjects> {
        let (name, tables) = (&column.name, || config.all_of(self.table));
        let is_compared = tables().any(|table| !table.is_production && !table.options.ignore.contains(name));
        // A history copies the numbers that were captured, whose objects may be gone by then.
        let stays_a_number = !column.ty.is_oid()
            || self.is_identifier
            || self.identifies_rows(config, name)
            || tables().any(|table| table.options.target == Target::History);
        // Where nothing removes the object, an undo needs only the number of a column that is not compared.
        match () {
            () if !self.is_managed && !is_compared => None,
            () if (self.is_lo || self.is_managed) && stays_a_number => Some(LargeObjects::Uncarried),
            () if self.is_lo || self.is_managed => Some(LargeObjects::Declared),
            () if stays_a_number || is_in_key || tables().any(|table| table.view.is_some()) => None,
            () => Some(LargeObjects::Possible),
        }
    }

    /// Whether the set-up finds rows by the column.
    fn identifies_rows(&self, config: &Config, name: &String) -> bool {
        let is_own = |table: &TableConfig| {
            table.options.key.iter().chain(&table.link).chain(&table.options.local_id).contains(name)
                || config.entity(&table.entity).is_some_and(|entity| entity.scope.contains_key(name))
        };
        let mut children = config.tables.iter().filter(|table| table.parent == Some(self.table));
        let mut ends = config.references.iter().flat_map(|reference| {
            [(reference.from_table, &reference.from_columns), (reference.to_table, &reference.to_columns)]
        });
        config.all_of(self.table).any(is_own)
            || children.any(|child| child.parent_columns.contains(name))
            || ends.any(|(table, columns)| table == self.table && columns.contains(name))
    }
}
