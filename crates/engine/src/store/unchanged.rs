//! Stores a large value once if an update leaves it as it is: in the new row, and not in the earlier one too.

use itertools::Itertools;

use super::stored_graph::among;
use crate::error::Result;
use crate::model::{Changes, Treatments};
use crate::session::{Spool, Value, as_keeper};
use crate::sql::Sql;

/// The size from which a value is stored only once. Reports read the earlier rows, so an ordinary text stays in them.
const STORED_ONCE: usize = 1 << 20;

/// Returns the old rows with NULL for each large value that the update leaves as it is, and notes which those are.
/// `members` has the `id, unit` of the changes that are stored, and `first` is what to add to the numbers of a unit and
/// of a change.
pub(super) fn leave_out(changes: &Changes, members: &Spool, run: i64, first: [i64; 2]) -> Result<Spool> {
    let (treatments, mut large) = (&changes.treatments, changes.old.large_values(STORED_ONCE));
    let column_of = |place: usize| place - Changes::FIRST_VALUE;
    // Queries find an earlier row by its key and by the columns that join it to its parent.
    let needed = [&treatments.table.key[..], treatments.table.upward()].concat();
    large.retain(|value| !needed.contains(&column_of(value.column)));
    if !large.is_empty() {
        let (mut old, mut new) = (changes.old.reader(), changes.new.reader());
        large.retain(|value| old.seek(value.id) && new.seek(value.id) && old.same(&new, value.column));
    }
    if large.is_empty() {
        return Ok(changes.old.clone());
    }
    let values = Spool::of(columns!(id: INT8, column_id: INT8))?;
    for value in &large {
        values.push(&[Value::Int(value.id), Value::Int(column_id(treatments, column_of(value.column)))])?;
    }
    let unchanged =
        sql!("SELECT id, array_agg(column_id) AS columns FROM {values} GROUP BY id", values).to_spool()?;
    let note = sql!(
        "INSERT INTO syncunit.unchanged_value
         SELECT {run}, {first_unit} + m.unit, {first_change} + id, columns FROM {unchanged} JOIN {members} m USING (id)",
        run,
        first_unit = first[0],
        first_change = first[1],
        unchanged,
        members
    );
    as_keeper(|| crate::session::joining_spools(|| note.run()))?;
    let columns =
        large.iter().map(|value| column_id(treatments, column_of(value.column))).unique().collect_vec();
    let row = replaced(treatments, &columns, |_| sql!("NULL"));
    sql!(
        "SELECT id, o.op, o.nth{row} FROM {old} o LEFT JOIN {unchanged} u USING (id)",
        row,
        old = changes.old,
        unchanged
    )
    .join_spools()?
    .sorted()
}

/// Fills in the large values that `leave_out` has left out of the old rows of these units.
pub(super) fn fill_in(
    treatments: &Treatments,
    old: Spool,
    new: &Spool,
    run: i64,
    units: &[i64],
) -> Result<Spool> {
    let unchanged = sql!(
        "SELECT change_id AS id, columns FROM syncunit.unchanged_value WHERE run_id = {run} AND {units}",
        run,
        units = among("unit_id", units)
    );
    let unchanged = as_keeper(|| unchanged.to_spool())?;
    if unchanged.is_empty() {
        return Ok(old);
    }
    let columns = sql!("SELECT DISTINCT unnest(columns) FROM {unchanged}", unchanged).column_of_ints()?;
    sql!(
        "SELECT id, o.op, o.nth{row} FROM {old} o LEFT JOIN {unchanged} u USING (id) LEFT JOIN {new} n USING (id)",
        row = replaced(treatments, &columns, |column| treatments.of_row("n", &[column]).remove(0)),
        old,
        unchanged,
        new
    )
    .join_spools()
}

fn column_id(treatments: &Treatments, column: usize) -> i64 {
    treatments.table.config.storage.columns[column].id.into()
}

/// The row `o`, with `other` in those of the columns with these ids that `u` lists.
fn replaced(treatments: &Treatments, ids: &[i64], other: impl Fn(usize) -> Sql) -> Sql {
    treatments.row_of(|column| {
        let (id, value) = (column_id(treatments, column), treatments.of_row("o", &[column]).remove(0));
        match ids.contains(&id) {
            true => sql!(
                "CASE WHEN {id} = ANY (u.columns) THEN {other} ELSE {value} END",
                id,
                other = other(column),
                value
            ),
            false => value,
        }
    })
}
