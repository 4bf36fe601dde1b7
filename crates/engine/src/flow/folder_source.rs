//! Makes a folder's rows the source of a call.

use std::collections::HashMap;
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::flow::combinations;
use crate::model::{Folder, Relation, Table};
use crate::session::Snapshot;
use crate::source::Sources;
use crate::sql::Sql;
use crate::{source, store};

/// The catalog of `sources` must have been opened for this folder.
pub fn attach<'a>(sources: Sources<'a>, folder: &Folder) -> Result<Sources<'a>> {
    let (catalog, mut tables, mut ids) = (sources.catalog, HashMap::new(), HashMap::new());
    for table in &catalog.tables {
        let Some(frozen) = folder.table(&table.relation.name) else {
            let own_rows = sql!("SELECT * FROM {rows}", rows = table.relation.own_rows());
            let itself = Relation::of_query(&table.relation, own_rows, table.columns().to_vec());
            tables.insert(table.index, Rc::new(itself));
            continue;
        };
        combinations::folder(catalog.entity_of(table))?;
        if has_other_ids(folder, table)? {
            return Err(other_ids(folder, table));
        }
        let relation = source::thaw(table, frozen).map_err(|error| {
            error.during(format!("could not read table {} from {}", table.shown(), folder.shown()))
        })?;
        tables.insert(table.index, Rc::new(relation));
        ids.extend(frozen.ids.clone().map(|ids| (table.index, ids)));
    }
    Ok(sources.with_frozen(folder.shown(), tables).remembered_as(folder.shown(), ids))
}

/// Whether the ids in the table's files were handed out by another database than those that are remembered.
pub fn has_other_ids(folder: &Folder, table: &Table) -> Result<bool> {
    let ids = folder.table(&table.relation.name).and_then(|frozen| frozen.ids.as_ref());
    let Some(ids) = ids.filter(|_| table.is_keyed_by_id()) else { return Ok(false) };
    let memory = Snapshot::pin(|| store::ids::memory(table, &folder.shown()))?;
    Ok(memory.and_then(|memory| memory.issuer).is_some_and(|issuer| issuer != ids.issuer))
}

fn other_ids(folder: &Folder, table: &Table) -> Error {
    Error::unready(format!("{} was dumped from another database than before", folder.shown()))
        .detail(format!("So the ids in the files of table {} may mean other rows now.", table.shown()))
        .hint(format!(
            "Call syncunit_set_base({}, 'unknown'). Pass 'clone' only if the files are just as they were dumped from here or from a fresh clone, and 'same' for the same database in a new place.",
            Sql::text(&table.config.entity).as_str()
        ))
}
