//! Records which entities' last sync failed.

use crate::error::Result;
use crate::session::{Spool, Value, as_keeper};

/// Records the outcome of a sync. It takes each entity that was synced, with its error if it failed.
pub fn record_failures<'a>(entities: impl Iterator<Item = (&'a str, Option<String>)>) -> Result<()> {
    let synced = Spool::of(columns!(entity: TEXT, error: TEXT))?;
    for (entity, error) in entities {
        synced.push(&[Value::Text(entity), error.as_deref().map_or(Value::Null, Value::Text)])?;
    }
    let record = sql!(
        "WITH mended AS (DELETE FROM syncunit.failure WHERE entity IN (SELECT entity FROM {synced} WHERE error IS NULL))
         INSERT INTO syncunit.failure
         SELECT entity, clock_timestamp(), error FROM {synced} JOIN syncunit.entity USING (entity) WHERE error IS NOT NULL
         ON CONFLICT (entity) DO UPDATE SET (failed_at, error) = (excluded.failed_at, excluded.error)",
        synced
    );
    as_keeper(|| record.run())
}
