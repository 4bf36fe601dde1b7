//! Says which entities are synced together: those of one owner and one server, which share a connection, a snapshot and a
//! run. An owner's entities with a scope are one batch whatever their servers, since there may be hundreds that fill one table.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::catalog::Named;

/// In the order of syncing: rows must be there before views read them, or others write their columns.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Batch {
    depth: usize,
    is_guest: bool,
    is_scoped: bool,
    pub owner: u32,
    pub server: Option<String>,
}

pub type Batches = BTreeMap<Batch, Vec<String>>;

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
            .entry(Batch {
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
