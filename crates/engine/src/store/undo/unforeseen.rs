//! The rows of an apply that its run does not hold: those that a trigger rewrote, an overwrite replaced, a cascade deleted
//! or an undo wrote. They are stored as text, since a production table has no delta table to hold its types.

use super::large::{LargeValues, StoredValues};
use crate::error::Result;
use crate::model::{Changes, Fit, Treatments, to_text};
use crate::session::{Spool, as_keeper, joining_spools};
use crate::sql::Sql;
use crate::store::load::StoredRun;
use crate::store::shape::TableShape;

/// Notes the table's columns, and stores the rows of the `unforeseen` changes. `came_out` has the rows
/// as they were read back.
pub fn keep_rows(
    run: &StoredRun,
    apply: i64,
    changes: &Changes,
    came_out: &[Spool],
    unforeseen: &Spool,
) -> Result<()> {
    let (treatments, table) = (&changes.treatments, changes.table().oid());
    let (run, pool) = (run.id, run.pool_of(treatments.table.index));
    let shape = Sql::json(&TableShape::of(treatments, pool));
    let note = sql!(
        "INSERT INTO syncunit.applied_table VALUES ({run}, {apply}, {table}::oid, {shape})",
        run,
        apply,
        table,
        shape
    );
    as_keeper(|| note.run())?;
    if unforeseen.is_empty() {
        return Ok(());
    }
    let among =
        |rows: &Spool| sql!("SELECT s.* FROM {rows} s JOIN {unforeseen} USING (id)", rows, unforeseen);
    let (old, new) = (among(&changes.old).join_spools()?.sorted()?, changes.new.empty_copy());
    came_out.iter().try_for_each(|rows| joining_spools(|| new.extend(&among(rows))))?;
    let new = new.sorted()?;
    let large = LargeValues::of(&old, &new);
    let texts = |rows: &Spool, side: usize| {
        let values =
            treatments.of_row("s", &treatments.all()).into_iter().zip(treatments.table.columns()).enumerate();
        let values = values
            .map(|(place, (value, column))| large.unless_large(side, place, to_text(&value, &column.ty)));
        sql!("SELECT id, s.nth, ARRAY[{values}] AS row FROM {rows} s", values = Sql::list(values), rows)
            .to_spool()
    };
    large.keep(run, apply, changes)?;
    let keep = sql!(
        "INSERT INTO syncunit.applied_row
         SELECT {run}, {apply}, {table}::oid, id, coalesce(o.nth, n.nth), o.row, n.row, {pool}::int FROM {old} o FULL JOIN {new} n USING (id)",
        run, apply, table, pool, old = texts(&old, 0)?, new = texts(&new, 1)?
    );
    as_keeper(|| keep.run())
}

/// The unforeseen changes of one table, in its present types. `apply` is a condition that picks the apply. A large value that the
/// run holds too was not stored again, and is taken from the run's changes in `foreseen`.
pub fn load(
    apply: &Sql,
    treatments: Treatments,
    fit: &Fit,
    pool: Option<i32>,
    foreseen: Option<&Changes>,
) -> Result<Changes> {
    let rows = sql!(
        "SELECT change_id AS id, CASE WHEN old IS NULL THEN 'insert' WHEN new IS NULL THEN 'delete' ELSE 'update' END AS op, nth, old, new
         FROM syncunit.applied_row WHERE {apply} AND table_name = {table}::oid AND pool IS NOT DISTINCT FROM {pool}",
        apply,
        table = treatments.table.oid(),
        pool
    );
    let rows = as_keeper(|| rows.to_spool())?;
    if let Some(foreseen) = foreseen.filter(|_| rows.is_empty()) {
        return Changes::new(treatments, foreseen.old.empty_copy(), foreseen.new.empty_copy());
    }
    let large = StoredValues::of(apply, &rows, foreseen.map(|changes| &changes.new))?;
    let of_side = |side: &'static str| {
        let value = |column: usize| {
            let place = fit.places()[column];
            let text = place.map(|place| sql!("k.{side}[{n}]", side, n = place + 1));
            large.or_large(treatments.column(column).cast(&sql!("{text}", text)), &treatments, column, place)
        };
        sql!(
            "SELECT k.id, k.op, k.nth{row} FROM {rows} k{large} WHERE k.{side} IS NOT NULL",
            row = treatments.row_of(value),
            rows,
            large = large.joins(side),
            side
        )
        .join_spools()
    };
    let (old, new) = (of_side("old")?, of_side("new")?);
    Changes::new(treatments, old, new)
}
