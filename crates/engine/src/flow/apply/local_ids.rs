//! The premise that each local id in a change still stands for the row that it stood for at the review.

use crate::apply::RowLocks;
use crate::error::Result;
use crate::flow::premise::{Inspection, KeepForUndo, Premise, nothing_to_keep};
use crate::model::{Catalog, ChangeSet};
use crate::session::{Snapshot, Spool};
use crate::sql::Sql;
use crate::store::meanings::{
    Moment, {self},
};

/// The meanings that were stored at that moment: the compare, or the apply that is being undone.
pub struct IdMeanings(pub Moment);

impl Premise for IdMeanings {
    fn lock(&self, catalog: &Catalog, wanted: &ChangeSet) -> Result<()> {
        meanings::each_referenced(catalog, wanted, RowLocks::share)
    }

    fn add_stale(&self, found: &Inspection, stale: &Spool) -> Result<()> {
        let Inspection { catalog, wanted, pending, overwrites, .. } = *found;
        if !overwrites && meanings::has_lost_a_table(self.0)? {
            let why = Sql::text(
                "a table that its rows may reference has lost its local_id, so the ids may mean other rows",
            );
            for changes in wanted.values() {
                stale.extend(&sql!("SELECT id, {why}, 0::int8 FROM {rows} s", why, rows = changes.rows()))?;
            }
        }
        // An overwrite also writes the values that were not to change.
        let overwritten = pending.values().map(|table| &table.changes).filter(|_| overwrites);
        for changes in
            wanted.values().chain(overwritten).filter(|changes| !changes.table().translated.is_empty())
        {
            let lost = meanings::lost(self.0, catalog, changes)?;
            stale.extend(&sql!(
                "SELECT * FROM {lost} WHERE is_firm = 1 OR NOT {overwrites}",
                lost,
                overwrites
            ))?;
        }
        Ok(())
    }

    fn before_writing(
        &self,
        catalog: &Catalog,
        changes: &ChangeSet,
        keeps_undo: bool,
    ) -> Result<KeepForUndo> {
        if !keeps_undo || changes.values().all(|changes| changes.table().id_tables.is_empty()) {
            return Ok(nothing_to_keep());
        }
        let found = Snapshot::pin(|| meanings::find(catalog, changes))?;
        Ok(Box::new(move |run, apply| meanings::save(Moment { run, apply: Some(apply) }, &found)))
    }
}
