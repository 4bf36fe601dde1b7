//! Keeps the changes that a history's capture has brought, until they are in its table.

use super::watches::of;
use crate::error::Result;
use crate::model::{Events, Table};
use crate::pg::as_keeper;
use crate::sql::Sql;

/// The events that a history's earlier runs have brought, and then these, which get their numbers.
pub fn waiting(table: &Table, new: &Events) -> Result<Events> {
    let query = sql!(
        "SELECT seq, op, lsn, at, old, new, note FROM syncunit.event WHERE {ours} ORDER BY seq",
        ours = of(&table.config.entity, table.config.table_id)
    );
    let all = as_keeper(|| query.to_spool())?;
    all.append(&numbered(new)?.0).map(|()| Events(all))
}

pub fn numbered(new: &Events) -> Result<Events> {
    let query = sql!(
        "SELECT nextval('syncunit.event_id') AS seq, op, lsn, at, old, new, note FROM {new}",
        new = new.0
    );
    as_keeper(|| query.to_spool()).map(Events)
}

pub fn add(entity: &str, table_id: i32, events: &Events) -> Result<()> {
    let insert = sql!(
        "INSERT INTO syncunit.event SELECT {entity}, {table_id}, coalesce(seq, nextval('syncunit.event_id')), op, lsn, at, old, new, note FROM {events}",
        entity = Sql::text(entity),
        table_id,
        events = events.0
    );
    as_keeper(|| insert.run())
}

/// So that new events come after these rows.
pub fn number_past(last: i64) -> Result<()> {
    as_keeper(|| {
        sql!(
            "SELECT setval('syncunit.event_id', {last}) FROM syncunit.event_id WHERE last_value <= {last}",
            last
        )
        .run()
    })
}
