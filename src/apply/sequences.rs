//! Moves sequences past the keys that were written, so that the application's next insert succeeds.

use serde::Deserialize;

use crate::error::Result;
use crate::model::{Changes, Role, Table};
use crate::pg::as_keeper;
use crate::sql::Sql;

/// Up to here a sequence is moved by `nextval`, which unlike `setval` cannot take it back past
/// numbers that other sessions draw meanwhile.
const SMALL_GAP: i128 = 100_000;

#[derive(Deserialize)]
pub(super) struct Sequence {
    pub name: String,
    pub column: String,
    pub increment: i64,
    pub min: i64,
    pub max: i64,
    pub bytes: i16,
    cache: i64,
}

#[derive(Deserialize)]
pub(super) struct State {
    pub last_value: i64,
    pub is_called: bool,
}

pub(super) fn sequences_of(table: &Table) -> Result<Vec<Sequence>> {
    sql!(include_str!("sequences.sql"), table = table.oid()).catalog_rows()
}

impl Sequence {
    pub fn state(&self) -> Result<State> {
        let state =
            sql!("SELECT last_value, is_called FROM {name}", name = Sql::from_server(self.name.clone()));
        Ok(as_keeper(|| state.rows())?.remove(0))
    }
}

/// Each sequence behind a written column, with the furthest written value in its range. The range's very end is
/// someone's marker, and would leave the application no next value.
fn reached(changes: &Changes) -> Result<Vec<(Sequence, i64)>> {
    let (roles, table) = (&changes.roles, changes.table());
    let mut reached = Vec::new();
    if !table.config.sequences || changes.new.is_empty() {
        return Ok(reached);
    }
    for sequence in sequences_of(table)? {
        let is_written = |&column: &usize| matches!(roles.of[column], Role::Synced | Role::InsertOnly);
        let Some(column) = table.relation.position(&sequence.column).filter(is_written) else { continue };
        let furthest = sql!(
            "SELECT {furthest}(c{n})::int8 FROM {new} WHERE c{n} BETWEEN {min} AND {max} AND c{n} <> {end}",
            end = if sequence.increment > 0 { sequence.max } else { sequence.min },
            furthest = if sequence.increment > 0 { "max" } else { "min" },
            n = column + 1,
            new = changes.new,
            min = sequence.min,
            max = sequence.max
        );
        if roles.column(column).ty.category == 'N' {
            reached.extend(furthest.first_int()?.map(|key| (sequence, key)));
        }
    }
    Ok(reached)
}

/// A sequence does not roll back, so this comes last.
pub fn advance_sequences(changes: &Changes) -> Result<()> {
    for (sequence, key) in reached(changes)? {
        let State { last_value, is_called } = sequence.state()?;
        let increment = i128::from(sequence.increment);
        let next = i128::from(last_value) + increment * i128::from(is_called);
        let behind = (i128::from(key) - next) * increment.signum();
        if behind < 0 {
            continue;
        }
        let (steps, name) = (behind / increment.abs(), Sql::text(&sequence.name));
        let advance = match steps < SMALL_GAP && sequence.cache == 1 {
            true => sql!(
                "SELECT count(nextval({name})) FROM generate_series(0, {steps})",
                name,
                steps = steps as i64
            ),
            false => sql!("SELECT setval({name}, {last})", name, last = (next + steps * increment) as i64),
        };
        advance.run().map_err(|error| {
            error.during(format!("could not move sequence {} past the written keys", sequence.name)).or_hint(
                "Grant the entity's owner UPDATE on it, or pass sequences => false to syncunit_set_table.",
            )
        })?;
    }
    Ok(())
}

/// The same as statements for a script.
pub(super) fn statements(changes: &Changes) -> Result<Vec<Sql>> {
    let statement = |(sequence, key): (Sequence, i64)| {
        sql!(
            "SELECT pg_catalog.setval({text}, last_value + ({key} - last_value) / {increment} * {increment}) FROM {name} WHERE last_value {behind} {key}",
            text = Sql::text(&sequence.name),
            key,
            increment = sequence.increment,
            name = Sql::from_server(sequence.name.clone()),
            behind = if sequence.increment > 0 { "<=" } else { ">=" }
        )
    };
    Ok(reached(changes)?.into_iter().map(statement).collect())
}
