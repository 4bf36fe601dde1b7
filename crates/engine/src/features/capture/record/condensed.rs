//! A feed from condensed tables. Each row says which transaction last wrote it, so the table is its own log.

use super::log;
use super::reading::{Drained, FIRST_RUN, FeedReading, gap, snapshot};
use crate::error::Result;
use crate::features::capture::model::Position;
use crate::model::{output, sync_column};
use crate::sql::Sql;

pub fn drain(FeedReading { feed, source, wanted, .. }: &FeedReading) -> Result<Drained> {
    let mut now = snapshot(*source)?;
    let server = sql!("SELECT json_build_array(pg_postmaster_start_time(), pg_is_in_recovery())::text");
    let (started, is_standby): (String, bool) = source.json(&server)?.parse()?;
    // A standby's snapshot does not list the open transactions.
    if is_standby {
        now.xmax = now.xmin;
    }
    let mut drained = Drained::default();
    match &feed.position {
        Some(Position::Condensed { seen, started: then }) if *then == started => {
            for wanted in wanted {
                let key = wanted.tap.key.iter().map(|name| output(&sql!("t.{name}", name = Sql::name(name))));
                let rows = sql!(
                    "(SELECT {tap}::int8 AS tap, t.{txid} AS txid, t.{time} AS at, t.{op} AS op, ARRAY[{key}] AS key FROM {table} t)",
                    tap = wanted.tap.id,
                    txid = sync_column::TXID,
                    time = sync_column::TIME,
                    op = sync_column::OP,
                    key = Sql::list(key),
                    table = Sql::from_server(wanted.tap.table.clone())
                );
                drained.writes.extend(log::writes(
                    *source,
                    &rows,
                    &seen.lacks_entry(),
                    &[(wanted.tap.id, wanted.most)],
                )?);
            }
        }
        // This feed writes nothing at the source, so a restart is the only sign of a possible restore.
        Some(_) => drained.gap = Some(gap("the source was restarted")),
        None => drained.gap = Some(gap(FIRST_RUN)),
    }
    drained.position = Some(Position::Condensed { seen: now, started });
    Ok(drained)
}
