//! A stored run with its tables as they are now.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::catalog::Depth;
use crate::error::Result;
use crate::flow::open;
use crate::model::{Catalog, Pick, Treatments};
use crate::seam::TableOid;
use crate::session::{lock, progress};
use crate::store;
use crate::store::StoredRun;
use crate::words::{OnBlocked, Phase};

pub struct OpenRun {
    pub run: StoredRun,
    pub catalog: Catalog,
    pub tables: BTreeMap<usize, Treatments>,
}

impl OpenRun {
    /// The current role is the run's owner.
    pub fn new(mut run: StoredRun) -> Result<Self> {
        let catalog = open::open(&run.entities, Depth::Constraints)?;
        Ok(Self { tables: run.fit(&catalog)?, catalog, run })
    }

    /// With the constraints too, and with the production tables that are in `more` or that the pick may
    /// cascade into.
    pub fn for_writing(mut run: StoredRun, pick: &Pick, more: &[TableOid]) -> Result<Self> {
        let cascades = pick.on_blocked == OnBlocked::Cascade;
        let catalog = open::with_production(&run.entities, &written_tables(&run, more), cascades)?;
        let tables = run.fit(&catalog)?;
        let production = catalog.tables.iter().filter(|table| table.config.is_production);
        tables
            .values()
            .map(|it| &it.table)
            .chain(production)
            .try_for_each(|table| table.relation.require_writable())?;
        Ok(Self { tables, catalog, run })
    }

    /// Opens the run for an apply. The tables are locked before their constraints are read, so that none can be added
    /// behind our back.
    pub fn locked(run: StoredRun, pick: &Pick, more: &[TableOid]) -> Result<Self> {
        let tables = written_tables(&run, more);
        progress::start(Phase::Wait, None, None);
        lock::take_turns(&tables)?;
        store::hold_run(run.id)?;
        lock::for_writing(&tables)?;
        Self::for_writing(run, pick, more)
    }
}

fn written_tables(run: &StoredRun, more: &[TableOid]) -> Vec<TableOid> {
    run.tables.iter().map(|table| table.oid).chain(more.iter().copied()).sorted().dedup().collect()
}

/// The run of the picked units, if the caller may see it. `None` if nothing is picked.
pub fn run_of(pick: &Pick) -> Result<Option<StoredRun>> {
    let run = (!pick.units.is_empty())
        .then(|| StoredRun::of_units(&pick.units, &pick.except_changes))
        .transpose()?;
    run.as_ref().map(StoredRun::require_readable).transpose()?;
    Ok(run)
}
