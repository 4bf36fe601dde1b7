//! Reads a log that triggers write, here or at a source.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::error::Result;
use crate::features::capture::model::SeenWrites;
use crate::model::{Source, Writes, micros_of};
use crate::session;
use crate::session::{BY_INDEX, Json};
use crate::sql::Sql;

pub const LOCAL_LOG: &str = "syncunit.log";
/// Whether the log `l`, a row of `pg_class`, has the triggers that leave an entry in place of those that are deleted.
pub(super) const NOTES_LOSSES: &str =
    "(SELECT count(*) = 3 FROM pg_trigger WHERE tgrelid = l.oid AND tgenabled = 'A'
     AND tgname IN ('note_update', 'note_delete', 'note_truncate'))";

/// The position of this database's log, in the pinned snapshot.
pub fn local_position() -> Result<SeenWrites> {
    // This locks the log against a TRUNCATE, which would empty it for our snapshot too. A TRUNCATE before the lock
    // shows in each `Footing`.
    session::as_keeper(|| sql!("SELECT FROM {log} LIMIT 0", log = LOCAL_LOG).run())?;
    let own = sql!(
        "(SELECT ARRAY[own, (pg_current_wal_insert_lsn() - '0/1')::int8]
          FROM txid_current_if_assigned() own WHERE own IS NOT NULL)"
    );
    Json(session::as_keeper(|| SeenWrites::query(&own).column_of_texts())?.concat()).parse()
}

/// Reads the keys of the log entries that meet `unread`, for each tap that has no more entries than its limit.
pub fn writes(
    source: &dyn Source,
    log: &Sql,
    unread: &Sql,
    taps: &[(i64, usize)],
) -> Result<HashMap<i64, Writes>> {
    let query = sql!(
        "SELECT w.tap::text, k.key, coalesce(k.at, 0)::text
         FROM unnest({taps}, {limits}) w(tap, most),
         LATERAL (SELECT count(*) FROM (SELECT FROM {log} l WHERE l.tap = w.tap AND {unread} LIMIT w.most + 1) l) size,
         LATERAL (SELECT 'flood', NULL WHERE size.count > w.most
                  UNION ALL
                  SELECT coalesce(l.key::text, l.op) COLLATE \"C\", {at} FROM {log} l
                  WHERE l.tap = w.tap AND {unread} AND size.count <= w.most GROUP BY 1) k(key, at)",
        at = micros_of("max(l.at)"),
        taps = Sql::ints(taps.iter().map(|tap| tap.0)),
        limits = Sql::ints(taps.iter().map(|tap| tap.1 as i64)),
        log,
        unread
    );
    let (rows, mut all) = (source.rows(BY_INDEX, &query)?, HashMap::new());
    for row in (0..rows.len()).map(|row| rows.row(row)) {
        let text = |field| session::from_server(row.field(field).unwrap_or_default());
        let writes = match all.entry(Json(text(0)?).parse()?) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Writes::new()?),
        };
        match text(1)?.as_str() {
            key if key.starts_with('{') => writes.add(key, Some(Json(text(2)?).parse()?))?,
            "flood" => writes.miss(Writes::TOO_MANY),
            "truncate" => writes.miss("it was truncated"),
            "lost" => writes.miss("entries were deleted from its log"),
            _ => writes.miss("its trigger could not read a key"),
        }
    }
    Ok(all)
}
