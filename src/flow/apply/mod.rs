//! An apply: waits its turn, prepares, writes, reads back and records.

pub mod opened;
pub mod prepare;
pub mod undo;

use std::collections::BTreeMap;

use crate::apply::{self, Deferred};
use crate::catalog;
use crate::error::Result;
use crate::flow::apply::opened::{Opened, run_of};
use crate::flow::apply::prepare::{Prepared, Purpose};
use crate::flow::as_owner;
use crate::model::{Pending, Pick, Relation};
use crate::pg::{self, Snapshot, Spool, progress};
use crate::sql::Sql;
use crate::store::meanings::{self, Moment};
use crate::store::{self, Applied, Recorded, StoredApply, StoredRun};
use crate::words::Phase;

/// For whom and how the changes are written.
#[derive(Clone, Copy)]
pub struct Manner<'a> {
    pub caller: u32,
    pub keep_undo: bool,
    /// Nobody is there to see a commit fail.
    pub unattended: bool,
    pub undoes: Option<&'a StoredApply>,
}

impl Manner<'_> {
    /// Before the switch to the owner.
    pub fn by_hand() -> Self {
        Self { caller: pg::current_role(), keep_undo: true, unattended: false, undoes: None }
    }
}

pub fn apply(pick: &Pick) -> Result<Option<Spool>> {
    let Some(run) = run_of(pick)? else { return Ok(None) };
    catalog::require_member(run.owner, &format!("run {}", run.id))?;
    let manner = Manner::by_hand();
    as_owner(run.owner, || Ok(Some(apply_run(run, pick, manner)?.outcomes)))
}

/// The current role is the run's owner.
pub fn apply_run(run: StoredRun, pick: &Pick, manner: Manner) -> Result<Recorded> {
    let opened = Opened::locked(run, pick, &[])?;
    write(&opened, &opened.prepare(pick, Purpose::Apply)?, pick, manner)
}

pub fn write(opened: &Opened, prepared: &Prepared, pick: &Pick, manner: Manner) -> Result<Recorded> {
    let Prepared { stored, choice, setbacks, pending, graph, schedule, shipment } = prepared;
    let replaced = shipment.place()?;
    let has_ids = manner.keep_undo && pending.values().any(|table| !table.changes.table().holders.is_empty());
    let meanings = has_ids
        .then(|| Snapshot::pin(|| meanings::find(&opened.catalog, &prepared.changes())))
        .transpose()?;
    let deferred = (manner.unattended || manner.caller != opened.run.owner)
        .then(Deferred::before_writing)
        .transpose()?;
    pg::applying(|| {
        apply::write(pending, graph, schedule, !manner.unattended && manner.undoes.is_none())?;
        deferred.map_or(Ok(()), Deferred::fire)
    })?;

    let rewritten = Spool::of_ids([])?;
    let read_back = |(&index, table): (&usize, &Pending)| {
        Ok((index, apply::read_back(&opened.catalog, &table.changes, graph, &rewritten)?))
    };
    progress::start(Phase::ReadBack, None, Some(graph.nodes.len() as i64));
    let came_out: BTreeMap<_, _> = Snapshot::pin(|| pending.iter().map(read_back).collect())?;
    Relation::require_names(
        opened.catalog.tables.iter().map(|table| &*table.relation),
        Sql::column_of_texts,
    )?;
    progress::start(Phase::Record, None, Some(graph.nodes.len() as i64));
    let applied = Applied {
        by: manner.caller,
        pick,
        undoes: manner.undoes,
        keep_undo: manner.keep_undo,
        catalog: &opened.catalog,
        choice,
        written: graph,
        rewritten: &rewritten,
        setbacks,
    };
    let recorded = store::record_apply(&opened.run, stored, &applied)?;
    for (index, table) in pending.iter().filter(|(_, table)| manner.keep_undo && !table.changes.is_empty()) {
        let unforeseen = match manner.undoes {
            Some(_) => sql!("SELECT id FROM {rows} s", rows = table.changes.rows()),
            None => sql!("TABLE {edited} UNION TABLE {rewritten}", edited = table.unforeseen, rewritten),
        };
        store::keep_rows(
            &opened.run,
            recorded.apply,
            &table.changes,
            &came_out[index],
            &unforeseen.to_spool()?,
        )?;
    }
    if let Some(found) = meanings {
        meanings::save(Moment { run: opened.run.id, apply: Some(recorded.apply) }, &found)?;
    }
    if manner.keep_undo {
        store::files::save_apply(opened.run.id, recorded.apply, &replaced)?;
    }
    if manner.undoes.is_none() {
        pending.values().try_for_each(|table| apply::advance_sequences(&table.changes))?;
    }
    Ok(recorded)
}
