//! Completes new rows with the values that the source does not give.

use super::sifting::sift;
use crate::error::Result;
use crate::model::{Changes, Treatment};
use crate::session::Spool;
use crate::session::expression::default_of;
use crate::sql::Sql;

/// Completes the new rows as they will stand in the table. Columns that are not written keep their value or take their
/// default, and generated columns are computed. A default that cannot be known beforehand, such as `nextval`, stands as
/// NULL.
pub fn as_they_will_stand(changes: Changes) -> Result<Changes> {
    if changes.new.is_empty() || changes.treatments.of.iter().all(|&role| role == Treatment::Synced) {
        return Ok(changes);
    }
    let Changes { treatments, old, mut new, .. } = changes;
    let default = |column: usize| match treatments.of[column] {
        Treatment::Untouched | Treatment::Generated => {
            default_of(treatments.table.oid(), treatments.column(column).number)
        }
        Treatment::Synced | Treatment::InsertOnly => Ok(None),
    };
    let defaults = treatments.all().into_iter().map(default).collect::<Result<Vec<Option<Sql>>>>()?;
    let default = |column: usize| treatments.column(column).cast(&sql!("{value}", value = defaults[column]));

    let row = treatments.row_of(|column| {
        let template = match treatments.of[column] {
            Treatment::Synced | Treatment::Generated => "n.c{n}",
            Treatment::InsertOnly => "CASE n.op WHEN 'insert' THEN n.c{n} ELSE o.c{n} END",
            Treatment::Untouched => "CASE n.op WHEN 'insert' THEN {default} ELSE o.c{n} END",
        };
        sql!(template, n = column + 1, default = default(column))
    });
    new = sql!("SELECT n.id, n.op, n.nth{row} FROM {new} n LEFT JOIN {old} o USING (id)", row, new, old)
        .join_spools()?;

    if treatments.of.contains(&Treatment::Generated) {
        let generated = treatments.with(&[Treatment::Generated]).into_iter();
        let generated =
            generated.map(|column| sql!("{value} AS c{n}", value = default(column), n = column + 1));
        let row = treatments.row_of(|column| {
            sql!(
                "{row}.c{n}",
                row = if treatments.of[column] == Treatment::Generated { "g" } else { "s" },
                n = column + 1
            )
        });
        let (generated, named, computed) = (Sql::list(generated), treatments.as_table("s"), new.empty_copy());
        let compute = |rows: &Spool| {
            sql!(
                "SELECT s.id, s.op, s.nth{row} FROM {rows} s, LATERAL (SELECT {generated} FROM {named} t) g",
                row,
                rows,
                generated,
                named
            )
        };
        // A row whose generated columns cannot be computed keeps its NULLs, and the row checks block it.
        sift(&new, &compute, &computed, &|row, _| computed.push_from(&[], row, 0))?.map_err(|error| {
            let columns = treatments.table.names(&treatments.with(&[Treatment::Generated])).join(", ");
            error
                .during(format!(
                    "could not compute the generated columns ({columns}) of table {}",
                    treatments.table.shown()
                ))
                .hint("Call syncunit with a search_path on which an INSERT into the table works.")
        })?;
        new = computed;
    }
    Changes::new(treatments, old, new)
}
