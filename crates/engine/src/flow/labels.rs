//! Finds the labels of the rows that the values in a diff reference.

use crate::error::Result;
use crate::flow::apply::opened::OpenRun;
use crate::model::{ChangeSet, Changes, Reference};
use crate::session::Spool;
use crate::sql::Sql;
use crate::{graph, session};

/// `id, place, is_new, label` for each column of these changes that references rows with labels. The current role is the
/// caller, who is told only of the tables that it can select.
pub fn of_values(OpenRun { run, catalog, tables }: &OpenRun, all: &ChangeSet) -> Result<Spool> {
    let found = Spool::of(columns!(id: INT8, place: INT8, is_new: BOOL, label: TEXT))?;
    for reference @ Reference { from, .. } in &catalog.references {
        let Some(target) = graph::labelled(catalog, reference) else { continue };
        let shown: Vec<_> =
            from.tables.iter().filter_map(|index| all.get(index)).filter(|it| !it.is_empty()).collect();
        if shown.is_empty()
            || !sql!("SELECT WHERE syncunit.can_select({table}::oid::regclass)", table = target.oid())
                .exists()?
        {
            continue;
        }
        let inserts = tables.get(&target.index).map(|treatments| run.inserts(treatments)).transpose()?;
        for Changes { treatments, old, new, .. } in shown {
            // A reference of several columns is labelled at its last column, which tends to name the row while the
            // others only narrow it down.
            let place = from.columns.last().and_then(|name| treatments.table.relation.position(name));
            let values = |(rows, is_new): (&Spool, bool)| {
                let values = from.select(&Sql::default(), &treatments.as_table("s"));
                sql!(
                    "SELECT s.id, {is_new} AS is_new, x.* FROM {rows} s, LATERAL ({values}) x",
                    is_new,
                    rows,
                    values
                )
            };
            let named = session::as_role(run.owner, || {
                let rows = Sql::join(" UNION ALL ", [(old, false), (new, true)].map(values)).to_spool()?;
                graph::with_labels(catalog, reference, &rows, inserts.as_ref())
            })?;
            let labels = |named| sql!("SELECT id, {place}::int8, is_new, label FROM {named}", place, named);
            named.map_or(Ok(()), |named| found.extend(&labels(named)))?;
        }
    }
    Ok(found)
}
