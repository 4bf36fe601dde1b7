//! An apply: waits its turn, prepares, writes, reads back and records.

pub mod approval;
pub mod check;
mod course;
mod local_ids;
pub mod opened;
pub mod prepare;
pub mod purpose;
pub mod undo;

use std::collections::BTreeMap;

use opened::{OpenRun, run_of};
use prepare::Prepared;
use purpose::Purpose;

use crate::apply::{Deferred, Surprises};
use crate::error::{Error, Result};
use crate::flow::as_owner;
use crate::flow::base::settle;
use crate::model::{Pick, Refusal, Relation};
use crate::seam::RoleOid;
use crate::session::{Snapshot, Spool, Value, progress};
use crate::sql::Sql;
use crate::store::{Applied, Recorded, StoredApply, StoredRun};
use crate::words::{Keep, OnStale, Phase};
use crate::{apply, catalog, plan, session, store};

/// One round finds the units that triggers refuse, and the next those that do not come out as they were written. More
/// are needed only where leaving a unit out has a trigger refuse another.
const MAX_ROUNDS: usize = 10;

/// For whom and how the changes are written.
#[derive(Clone, Copy)]
pub struct Manner<'a> {
    pub caller: RoleOid,
    pub keep_undo: bool,
    /// Nobody is there to see a commit fail.
    pub unattended: bool,
    pub undoes: Option<&'a StoredApply>,
    pub comment: Option<&'a str>,
}

impl Manner<'_> {
    /// Before the switch to the owner.
    pub fn by_hand() -> Self {
        Self {
            caller: session::current_role(),
            keep_undo: true,
            unattended: false,
            undoes: None,
            comment: None,
        }
    }
}

pub fn apply(pick: &Pick, comment: Option<&str>) -> Result<Option<Spool>> {
    let Some(run) = run_of(pick)? else { return Ok(None) };
    catalog::require_member(run.owner, &format!("run {}", run.id))?;
    let manner = Manner { comment, ..Manner::by_hand() };
    as_owner(run.owner, || Ok(Some(apply_run(run, pick, manner)?.outcomes)))
}

/// The current role is the run's owner.
pub fn apply_run(run: StoredRun, pick: &Pick, manner: Manner) -> Result<Recorded> {
    apply_judged(run, pick, manner, |_, _| Ok(()))
}

/// An apply in which `judge` may refuse what is about to be written. If nobody is there to leave out a unit that a
/// trigger refuses, that is done here: the unit is withheld with all that requires it, and the rest is prepared anew.
pub fn apply_judged(
    run: StoredRun,
    pick: &Pick,
    manner: Manner,
    judge: impl Fn(&OpenRun, &Prepared) -> Result<()>,
) -> Result<Recorded> {
    let (mut opened, mut pick) = (OpenRun::locked(run, pick, &[])?, pick.clone());
    if pick.on_stale == OnStale::Overwrite
        && settle::record(&opened, &pick.units, Keep::There, settle::About::Open)?
    {
        opened = OpenRun::for_writing(StoredRun::load(opened.run.id)?, &pick, &[])?;
    }
    let mut refused = Vec::<Refusal>::new();
    for round in 1.. {
        let prepared = opened.prepare(&pick, Purpose::Apply)?;
        approval::require(&opened, &prepared, &pick, manner.caller)?;
        judge(&opened, &prepared)?;
        if !manner.unattended || round == MAX_ROUNDS {
            return finish(&opened, &prepared, &pick, manner, refused);
        }
        let mut refusals = Vec::new();
        let tried = session::subtransaction(|| {
            write(&opened, &prepared, &pick, manner, &refused)?.map_err(|found| {
                refusals = found;
                Error::internal("a refused write is rolled back")
            })
        })?;
        if refusals.is_empty() {
            return tried.map(|recorded| Recorded { refusals: refused, ..recorded });
        }
        pick.withheld.extend(refusals.iter().map(|refusal| refusal.unit));
        refused.extend(refusals);
    }
    unreachable!("the last round returns")
}

/// Writes, and fails at the first refusal. `refused` are those of earlier rounds.
pub fn finish(
    opened: &OpenRun,
    prepared: &Prepared,
    pick: &Pick,
    manner: Manner,
    refused: Vec<Refusal>,
) -> Result<Recorded> {
    match write(opened, prepared, pick, manner, &refused)? {
        Ok(recorded) => Ok(Recorded { refusals: refused, ..recorded }),
        Err(mut refusals) => Err(refusals.swap_remove(0).error),
    }
}

/// After refusals the caller must roll back.
fn write(
    opened: &OpenRun,
    prepared: &Prepared,
    pick: &Pick,
    manner: Manner,
    refused: &[Refusal],
) -> Result<std::result::Result<Recorded, Vec<Refusal>>> {
    let Prepared { stored, choice, setbacks, pending, graph, schedule, premises, base } = prepared;
    for Refusal { change, error, .. } in refused {
        setbacks.push(&[Value::Int(*change), Value::Text(&error.summary())])?;
    }
    let changes = prepared.changes();
    let for_undo =
        premises.iter().map(|premise| premise.before_writing(&opened.catalog, &changes, manner.keep_undo));
    let for_undo: Vec<_> = for_undo.collect::<Result<_>>()?;
    let job = apply::WriteJob {
        catalog: &opened.catalog,
        tables: pending,
        graph,
        schedule,
        deferred: (manner.unattended || manner.caller != opened.run.owner)
            .then(Deferred::before_writing)
            .transpose()?,
        is_undo: manner.undoes.is_some(),
        can_except: !manner.unattended && manner.undoes.is_none(),
        bunches: manner.unattended.then_some(plan::bunches),
    };
    let side_writes = match session::applying(|| apply::write(&job))? {
        Ok(side_writes) => side_writes,
        Err(refusals) => return Ok(Err(refusals)),
    };

    progress::start(Phase::ReadBack, None, Some(graph.nodes.len() as i64));
    let (came_out, Surprises { rewritten, warnings, refusals }) =
        Snapshot::pin(|| apply::read_back(&opened.catalog, pending, graph))?;
    if !refusals.is_empty() {
        return Ok(Err(refusals));
    }
    warnings.into_iter().for_each(session::warning);
    Relation::require_names(
        opened.catalog.tables.iter().map(|table| &*table.relation),
        Sql::column_of_texts,
    )?;
    progress::start(Phase::Record, None, Some(graph.nodes.len() as i64));
    base.moves.save(pending, &came_out, &rewritten)?;
    session::side_by_side(pending.values(), |table| store::end_reservations(&table.changes))?;
    let applied = Applied {
        by: manner.caller,
        comment: manner.comment,
        pick,
        undoes: manner.undoes,
        keep_undo: manner.keep_undo,
        catalog: &opened.catalog,
        choice,
        written: graph,
        choices: &base.choices,
        rewritten: &rewritten,
        setbacks,
        side_writes: &side_writes,
    };
    let recorded = store::record_apply(&opened.run, stored, &applied)?;
    if manner.keep_undo {
        keep_rows(&opened.run, recorded.apply, prepared, manner, &came_out, &rewritten)?;
        for_undo.into_iter().try_for_each(|keep| keep(opened.run.id, recorded.apply))?;
    }
    if manner.undoes.is_none() {
        apply::advance_sequences(&changes, &store::source_sequences(opened.run.id)?)?;
    }
    apply::call_after_apply(&opened.catalog, pending, recorded.apply)?;
    Ok(Ok(recorded))
}

/// Keeps for an undo the rows that the run does not hold. `came_out` has each table's rows as they were read back, and
/// `rewritten` the `id` of those that a trigger has changed.
fn keep_rows(
    run: &StoredRun,
    apply: i64,
    Prepared { pending, base, .. }: &Prepared,
    manner: Manner,
    came_out: &BTreeMap<usize, Vec<Spool>>,
    rewritten: &Spool,
) -> Result<()> {
    session::side_by_side(
        pending.iter().filter(|(_, table)| !table.changes.is_empty()),
        |(index, table)| {
            let unforeseen = match manner.undoes {
                Some(_) => sql!("SELECT id FROM {rows} s", rows = table.changes.rows()).to_spool()?,
                None if rewritten.is_empty() => table.unforeseen.clone(),
                None => sql!("TABLE {edited} UNION TABLE {rewritten}", edited = table.unforeseen, rewritten)
                    .to_spool()?,
            };
            store::keep_rows(run, apply, &table.changes, &came_out[index], &unforeseen)
        },
    )?;
    // An undo finds the tables of its choices among those of the apply.
    let is_unwritten = |index: &usize| pending.get(index).is_none_or(|table| table.changes.is_empty());
    for (_, changes) in base.settled.iter().filter(|(index, _)| is_unwritten(index)) {
        store::keep_rows(run, apply, changes, &[], &Spool::of_ids([])?)?;
    }
    Ok(())
}
