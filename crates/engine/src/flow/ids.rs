//! What a run stores of the local ids that it has worked out.

use crate::error::{Code, Error, Result};
use crate::model::{Catalog, IdMemory, Table};
use crate::session::lock;
use crate::source::{IdStore, Sources};
use crate::store::Reservations;
use crate::{session, store};

pub const STORE: IdStore = IdStore {
    memory: store::ids::memory,
    highest_in_base: |table, origin, is_release| match store::base::highest_key(table, origin, is_release)? {
        None if is_release => store::base::highest_key(table, store::base::NO_ORIGIN, true),
        found => Ok(found),
    },
    usurped: store::usurped_ids,
};

/// Stores the reserved ids and the remembered pairs. It must be called after the run's snapshot has ended.
pub fn save(catalog: &Catalog, sources: &Sources, reservations: &Reservations) -> Result<()> {
    reservations.save()?;
    for (index, memory) in sources.take_memories() {
        let table = &catalog.tables[index];
        if table.natural_key.is_empty() {
            remember(table, &memory)?;
        // The next compare finds the same pairs by the natural key, so this compare waits for nobody to store them.
        } else if lock::try_turn(table.oid())? {
            session::unless_raced(|| store::ids::save(table, &memory))?;
        }
    }
    Ok(())
}

/// Stores a table's pairs of ids, and fails if another transaction has changed them meanwhile. Two runs that gave one
/// row different ids would insert it twice.
pub fn remember(table: &Table, memory: &IdMemory) -> Result<()> {
    if store::ids::save(table, memory)? {
        return Ok(());
    }
    let message = format!(
        "could not serialize access, since another transaction has paired ids of table {}",
        table.shown()
    );
    Err(Error::new(Code::SerializationFailure, message)
        .hint("Nothing was stored. Try again, in a new transaction."))
}
