//! Says which entities are synced together: those of one owner and one server, which share a connection, a snapshot and a
//! run. An owner's entities with a scope are one batch whatever their servers, since there may be hundreds that fill one table.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use crate::catalog;
use crate::catalog::Named;
use crate::error::Result;
use crate::seam::RoleOid;
use crate::session::{Snapshot, lock};

/// What the entities of one batch have in common. Batches sort in the order of syncing: rows must be there before views
/// read them, or before other entities write their columns.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SyncBatch {
    depth: usize,
    is_guest: bool,
    is_scoped: bool,
    pub owner: RoleOid,
    pub server: Option<String>,
}

pub type Batches = BTreeMap<SyncBatch, Vec<String>>;

pub fn batches(entities: Vec<Named>) -> Batches {
    let mut batches = Batches::new();
    let mut depths: HashMap<_, _> = entities.iter().map(|named| (&named.entity, 0)).collect();
    let views = entities.iter().filter(|named| !named.reads.is_empty()).collect_vec();
    for view in views.iter().cycle().take(views.len() * views.len()) {
        let below = view.reads.iter().filter_map(|entity| depths.get(entity)).max();
        depths.insert(&view.entity, below.map_or(0, |below| below + 1));
    }
    for Named { entity, owner, source, is_scoped, is_guest, .. } in entities.iter().cloned() {
        batches
            .entry(SyncBatch {
                depth: depths[&entity],
                is_guest,
                is_scoped,
                owner,
                server: source.filter(|_| !is_scoped),
            })
            .or_default()
            .push(entity);
    }
    batches
}

/// Takes the turn of every table that the batches may write, also by pulling rows, in the order that every apply uses.
/// A turn lasts until the transaction ends.
///
/// If each step took its own turns, a second batch, or the halves of a batch that has failed, would ask for a table
/// while holding a later one, and deadlock with another sync.
pub fn take_turns(batches: &Batches) -> Result<()> {
    let mut tables = BTreeSet::new();
    for (owner, batches) in batches.iter().into_group_map_by(|(batch, _)| batch.owner) {
        let names = batches.into_iter().flat_map(|(_, names)| names.iter().cloned()).collect_vec();
        Snapshot::pin(|| {
            let config = catalog::load(owner)?;
            let near = catalog::neighbourhood(&config, &names)?;
            tables
                .extend(config.tables.iter().filter(|it| near.contains(&it.entity)).map(|it| it.table_name));
            Ok(())
        })?;
    }
    lock::take_turns(&Vec::from_iter(tables))
}
