//! Decides whose rows those of an inheriting table are.
//!
//! As in SQL, they are their parent's: that is how TimescaleDB and partitioning by triggers keep a table's rows. But
//! where such a table is registered itself, or has columns that its parent's rows could not hold, each table has only
//! its own rows, on both sides.

use std::collections::HashMap;
use std::rc::Rc;

use super::Relations;
use crate::model::{Config, Relation};
use crate::seam::TableOid;

/// Marks the tables whose heirs are compared by themselves. No `Rc` in `relations` may have been cloned yet.
pub fn set_heirs_apart(config: &Config, relations: &mut Relations) {
    for relation in relations.values_mut().filter(|relation| !relation.heirs.is_empty()) {
        let is_own_table =
            relation.heirs.iter().any(|heir| heir.is_wider || config.table(heir.oid).is_some());
        // A production table keeps its heirs apart: a cascade reaches it only by a foreign key, which does not see
        // inheriting tables.
        let is_apart =
            config.all_of(relation.oid).any(|table| is_own_table || table.is_production || !table.with_heirs);
        Rc::get_mut(relation).expect("it has just been described").heirs_apart = is_apart;
    }
}

/// The inheriting tables that are registered, each with its `source_table`.
pub(super) fn registered(config: &Config, relation: &Relation) -> HashMap<TableOid, Option<String>> {
    relation
        .heirs
        .iter()
        .filter_map(|heir| Some((heir.oid, config.table(heir.oid)?.options.source_table.clone())))
        .collect()
}
