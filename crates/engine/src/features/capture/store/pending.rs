//! Keeps the rows of captured tables that the next run must look at.

use super::watches::{of, pruning};
use crate::error::Result;
use crate::features::capture::model::{Basis, SeenWrites, Watch};
use crate::model::{Events, Writes, micros_of, time_of};
use crate::session::{Spool, as_keeper};
use crate::sql::Sql;

/// The most source keys that may wait for an entity which is not compared.
const MAX_WAITING: usize = 200_000;

/// What an exact compare of a whole table leaves for the next.
pub struct Settled {
    pub entity: String,
    pub table_id: i32,
    pub basis: Option<Basis>,
    /// The keys that differ.
    pub differing: Writes,
    /// The marks of the rows that were edited here, as `key, n, op, old, at, by`.
    pub marks: Option<Spool>,
    /// The events that a history's table lacked.
    pub events: Option<Events>,
}

/// What earlier runs have left to look at: keys here, and what each of the source's taps recorded.
pub fn waiting(watch: &Watch) -> Result<(Writes, Vec<Writes>)> {
    let (mut here, there) =
        (Writes::new()?, watch.source_taps.iter().map(|_| Writes::new()).collect::<Result<Vec<_>>>()?);
    let query = sql!(
        "SELECT op, key, tap, CASE WHEN n IS NULL THEN {at} END FROM syncunit.pending WHERE {ours} AND op <> 'lost'",
        at = micros_of("at"),
        ours = of(&watch.entity, watch.table_id)
    );
    as_keeper(|| {
        query.each(|row| {
            let (kind, key, tap, at): (String, String, Option<i64>, Option<i64>) = row.read()?;
            match watch.source_taps.iter().position(|known| Some(known.id) == tap) {
                _ if kind == "gap" => here.miss(key),
                Some(place) => there[place].add(&key, at)?,
                None if tap.is_some() => here.miss("the set-up has changed"),
                None => here.add(&key, at)?,
            }
            Ok(())
        })
    })?;
    Ok((here, there))
}

/// Stores keys for the next run to look at. Without a `tap`, they are keys of this database.
fn add_waiting(entity: &str, table_id: i32, tap: Option<i64>, writes: &Writes) -> Result<()> {
    let rows = match &writes.gap {
        Some(why) => sql!("SELECT 'gap', {why}, NULL::timestamptz", why = Sql::text(why)),
        None => sql!(
            "SELECT 'look', key COLLATE \"C\", {at} FROM {keys} GROUP BY 2",
            at = time_of("max(at)"),
            keys = writes.keys
        ),
    };
    sql!("INSERT INTO syncunit.pending (entity, table_id, tap, op, key, at) SELECT {entity}, {table_id}, {tap}, * FROM ({rows}) r", entity = Sql::text(entity), table_id, tap, rows).run()
}

/// Keeps what a feed had for a table that the run did not compare.
pub fn put_by(watch: &Watch, tap: i64, mut writes: Writes) -> Result<()> {
    let ours =
        sql!("FROM syncunit.pending WHERE {ours} AND n IS NULL", ours = of(&watch.entity, watch.table_id));
    pruning(|| {
        if writes.is_empty() || sql!("SELECT {ours} AND op = 'gap'", ours).exists()? {
            return Ok(());
        }
        if sql!("SELECT {ours} OFFSET {most}", ours, most = MAX_WAITING).exists()? {
            writes.miss(Writes::TOO_MANY);
        }
        writes.gap.as_ref().map_or(Ok(()), |_| sql!("DELETE {ours}", ours).run())?;
        add_waiting(&watch.entity, watch.table_id, Some(tap), &writes)
    })
}

/// Replaces all that waits for the table.
pub fn settle(
    Settled { entity, table_id, basis, differing, marks, events }: &Settled,
    seen: &SeenWrites,
) -> Result<()> {
    let ours = of(entity, *table_id);
    pruning(|| {
        sql!(
            "UPDATE syncunit.watch SET seen = {seen}, basis = {basis} WHERE {ours}; DELETE FROM syncunit.pending WHERE {ours}",
            seen = Sql::json(seen),
            basis = basis.as_ref().map(Sql::json),
            ours
        )
        .run()?;
        if !differing.is_empty() {
            add_waiting(entity, *table_id, None, differing)?;
        }
        if let Some(events) = events {
            sql!("DELETE FROM syncunit.event WHERE {ours}", ours).run()?;
            super::events::add(entity, *table_id, events)?;
        }
        marks.iter().try_for_each(|marks| {
            sql!(
                "INSERT INTO syncunit.pending SELECT DISTINCT {entity}, {table_id}, op, key, n, old, at, by FROM {marks}",
                entity = Sql::text(entity),
                table_id,
                marks
            )
            .run()
        })
    })
}
