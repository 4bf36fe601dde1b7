//! Keeps the changes that a history's capture has brought, until they are in its table.
//!
//! Each history counts its own events. Only a run that looks at its table can number them, since rows may have got
//! there in another way. Until then they are stored under negative numbers, which keep their order.

use super::watches::of;
use crate::error::Result;
use crate::model::{Events, Table};
use crate::session::as_keeper;
use crate::sql::Sql;

const FIRST_UNNUMBERED: i64 = -(1 << 62);

/// Hands out the numbers of one history's events.
pub struct Numbers {
    last: i64,
}

impl Numbers {
    /// Starts the numbers after `highest`, which is the table's own highest, and after all that were ever handed out
    /// for the table.
    pub fn after(table: &Table, highest: Option<i64>) -> Result<Self> {
        // Version 0.1.0 numbered all histories from one sequence, which any owner could move to its end.
        let query = sql!(
            "SELECT greatest(0, {highest}, (SELECT max(seq) FROM syncunit.event WHERE {ours}),
                             coalesce((SELECT seq FROM syncunit.last_event WHERE table_id = {id}),
                                      (SELECT last_value FROM syncunit.event_id WHERE is_called AND last_value < 2 ^ 62)))::int8",
            highest,
            ours = of(&table.config.entity, table.config.table_id),
            id = table.config.table_id
        );
        Ok(Self { last: as_keeper(|| query.first_int())?.unwrap_or_default() })
    }

    pub fn give(&mut self, events: &Events) -> Result<Events> {
        let query = sql!(
            "SELECT {last}::int8 + row_number() OVER () AS seq, op, lsn, at, old, new, note FROM {events}",
            last = self.last,
            events = events.0
        );
        self.last = self.last.saturating_add(events.0.len() as i64);
        query.to_spool().map(Events)
    }
}

/// The events that a history's earlier runs have brought, followed by the `new` ones, all with their numbers.
pub fn waiting(table: &Table, new: &Events, numbers: &mut Numbers) -> Result<Events> {
    let stored = |which: &'static str| {
        let query = sql!(
            "SELECT seq, op, lsn, at, old, new, note FROM syncunit.event WHERE {ours} AND {which} ORDER BY seq",
            ours = of(&table.config.entity, table.config.table_id),
            which
        );
        as_keeper(|| query.to_spool()).map(Events)
    };
    let all = stored("seq >= 0")?;
    [&stored("seq < 0")?, new].into_iter().try_for_each(|events| all.0.append(&numbers.give(events)?.0))?;
    Ok(all)
}

/// Stores events that have their numbers.
pub(super) fn add(entity: &str, table_id: i32, events: &Events) -> Result<()> {
    let insert = sql!(
        "INSERT INTO syncunit.event SELECT {entity}, {table_id}, * FROM {events};
         INSERT INTO syncunit.last_event AS l SELECT {table_id}, max(seq) FROM {events} HAVING count(*) > 0
         ON CONFLICT (table_id) DO UPDATE SET seq = greatest(l.seq, excluded.seq)",
        entity = Sql::text(entity),
        table_id,
        events = events.0
    );
    as_keeper(|| insert.run())
}

/// Stores the events of a history that the run did not compare.
pub fn put_by(entity: &str, table_id: i32, events: &Events) -> Result<()> {
    let insert = sql!(
        "INSERT INTO syncunit.event
         SELECT {entity}, {table_id},
                (SELECT coalesce(max(seq), {first}) FROM syncunit.event WHERE {ours} AND seq < 0) + row_number() OVER (),
                op, lsn, at, old, new, note
         FROM {events}",
        entity = Sql::text(entity),
        table_id,
        first = FIRST_UNNUMBERED,
        ours = of(entity, table_id),
        events = events.0
    );
    as_keeper(|| insert.run())
}
