//! Asks a source about its sequences during a compare, since an apply has no connection to it.

use std::collections::BTreeMap;

use crate::apply;
use crate::error::Result;
use crate::model::{Changes, SourceSequence};
use crate::source::Sources;

/// The source's sequences for a table, by the ids of our columns. The source is asked only if the new keys do not
/// simply continue our numbering.
pub fn at_source(sources: &Sources, changes: &Changes) -> Result<BTreeMap<i32, SourceSequence>> {
    let table = changes.table();
    let mut columns = apply::columns_with_holes(changes)?;
    columns.retain(|&column| {
        !table.config.options.mappings.contains_key(&table.columns()[column].name)
            && table.local_id != Some(column)
    });
    if columns.is_empty() {
        return Ok(BTreeMap::new());
    }
    let relation = sources.relation(table)?;
    // A view's query and a bundle have no sequences.
    if relation.query.is_some() {
        return Ok(BTreeMap::new());
    }
    let mut theirs = apply::sequences_at(&*sources.source(table)?, relation.oid)?;
    let found = |column: usize| {
        Some((table.config.storage.columns[column].id, theirs.remove(&table.columns()[column].name)?))
    };
    Ok(columns.into_iter().filter_map(found).collect())
}
