//! A sync: a compare and an apply with nobody there to review. When a step fails, the halves of its batch try it alone,
//! so that only the entities at fault are left out.

mod batches;
pub mod bulk;

use std::collections::{BTreeMap, HashMap, HashSet};

use batches::{Batches, SyncBatch, batches};
use itertools::Itertools;

use crate::error::{Error, Result};
use crate::flow::apply::Manner;
use crate::flow::compare::search::Failures;
use crate::flow::guard::Guard;
use crate::flow::result::{rows_of, text_or_null};
use crate::flow::{apply, as_owner, compare, folder, guard, open};
use crate::model::{Origin, Pick, Refusal};
use crate::session::Spool;
use crate::source::Sources;
use crate::sql::Sql;
use crate::store::{Recorded, Saved, StoredRun};
use crate::words::{Method, OnBlocked, OnStale};
use crate::{catalog, session, store};

pub struct Options {
    pub origin: Origin,
    pub max_deletes: Option<i64>,
    pub keep_undo: bool,
}

#[derive(Default)]
struct Outcome {
    run: Option<i64>,
    apply: Option<i64>,
    /// Inserts, updates and deletes.
    written: [i64; 3],
    /// The units that were found and are not applied yet.
    waiting: HashSet<i64>,
    /// How many of the waiting units would revert an edit made here, or may.
    unsettled: usize,
    /// Whether a waiting unit is known to revert an edit made here.
    has_conflict: bool,
    /// Why nothing of the entity was applied.
    error: Option<Error>,
    /// Why each unit that a trigger refused was left out.
    refusals: BTreeMap<i64, Error>,
}

impl Outcome {
    fn warning(&self, entity: &str) -> Option<Error> {
        let (count, run) = (self.unsettled, self.run?);
        let units = if count == 1 { "unit" } else { "units" };
        let warning = Error::warning(format!(
            "the sync left {count} {units} of entity \"{entity}\" for someone to settle"
        ));
        let settle = format!("See run {run} in syncunit.unit, and call syncunit_settle.");
        let entity = Sql::text(entity);
        (count > 0).then(|| match self.has_conflict {
            true => warning.detail("They have a conflict, or would revert an edit made here.").hint(settle),
            false => warning.detail("They have differed since before any base.").hint(format!(
                "{settle} If nothing was ever edited here, call syncunit_set_base({}, 'here').",
                entity.as_str()
            )),
        })
    }

    fn shown_error(&self) -> Option<String> {
        let refused = self.refusals.values().next().map(|first| {
            let others = match self.refusals.len() - 1 {
                0 => "It was left out".to_owned(),
                more => format!("It was left out, as were {more} more that were refused"),
            };
            format!(
                "{}. {others}. Remove the cause, and the next sync takes it up again.",
                first.summary().trim_end_matches('.')
            )
        });
        self.error.as_ref().map(Error::in_full).or(refused)
    }
}

struct SyncJob {
    origin: Origin,
    guard: Guard,
    manner: Manner<'static>,
    /// What became of each entity, including those that were not asked for but that rows were pulled from.
    outcomes: BTreeMap<String, Outcome>,
}

/// A run, with the units that are not blocked for each entity that it was made for.
struct Run {
    id: i64,
    ready: BTreeMap<String, Vec<i64>>,
    /// The units to leave out, such as those that would revert an edit made here.
    withheld: Vec<i64>,
    /// For a portion of a bulk sync: the only units that its apply looks at.
    within: Option<Vec<i64>>,
}

pub fn batch_names(entity: &str) -> Result<Vec<Spool>> {
    rows_of(
        "text[]",
        batches(catalog::with_source(Some(entity), false)?)
            .into_values()
            .map(|names| vec![Sql::texts(names)]),
    )
}

pub fn sync(entity: &str, options: Options) -> Result<Vec<Spool>> {
    sync_batches(batches(folder::entities(Some(entity), &options.origin)?), options)
}

/// Syncs exactly these entities, as a procedure does with each batch that `batch_names` has listed.
pub fn sync_named(names: &[String], options: Options) -> Result<Vec<Spool>> {
    sync_batches(batches_of(names)?, options)
}

/// The batches of exactly these entities, without those that the caller may not run.
fn batches_of(names: &[String]) -> Result<Batches> {
    let mut entities = catalog::runnable(None)?;
    entities.retain(|named| names.contains(&named.entity));
    Ok(batches(entities))
}

fn sync_batches(batches: Batches, options: Options) -> Result<Vec<Spool>> {
    let mut job = SyncJob::new(options);
    job.each_run(&batches, SyncJob::sync)?;
    job.warn();
    let error = |name: &String| job.outcomes.get(name)?.shown_error();
    let asked: HashSet<_> = batches.values().flatten().collect();
    let judged = job.outcomes.keys().filter(|name| asked.contains(name) || error(name).is_some());
    store::record_failures(judged.map(|name| (name.as_str(), error(name))))?;
    let rows = job.outcomes.iter().map(|(name, outcome)| {
        let mut row =
            vec![Sql::text(name), sql!("{run}", run = outcome.run), sql!("{apply}", apply = outcome.apply)];
        row.extend(outcome.written.into_iter().chain([outcome.waiting.len() as i64]).map(|n| sql!("{n}", n)));
        row.push(text_or_null(error(name).as_deref()));
        row
    });
    rows_of("text, int8, int8, int8, int8, int8, int8, text", rows)
}

fn halves(names: &[String]) -> impl Iterator<Item = &[String]> {
    names.chunks(names.len().div_ceil(2))
}

impl SyncJob {
    fn new(Options { origin, max_deletes, keep_undo }: Options) -> Self {
        Self {
            origin,
            guard: Guard { max_deletes, earlier: HashMap::new() },
            manner: Manner { keep_undo, unattended: true, ..Manner::by_hand() },
            outcomes: BTreeMap::new(),
        }
    }

    /// Calls `each` as their owner for the entities that are to share a run, and with their server.
    fn each_run(
        &mut self,
        batches: &Batches,
        mut each: impl FnMut(&mut Self, &[String], &Option<String>) -> Result<()>,
    ) -> Result<()> {
        // An error is dropped. After a `lock_timeout` each compare asks for its turns again, so that only the entities
        // whose tables are busy fail.
        drop(session::subtransaction(|| batches::take_turns(batches))?);
        for (SyncBatch { owner, server, .. }, names) in batches {
            match session::subtransaction(|| as_owner(*owner, || Ok(())))? {
                Ok(()) => as_owner(*owner, || {
                    open::runs(*owner, names)?.iter().try_for_each(|names| each(self, names, server))
                })?,
                Err(error) => self.fail(names, &error),
            }
        }
        Ok(())
    }

    fn warn(&self) {
        self.outcomes.iter().filter_map(|(name, outcome)| outcome.warning(name)).for_each(session::warning);
    }

    fn outcome(&mut self, entity: &str) -> &mut Outcome {
        self.outcomes.entry(entity.to_owned()).or_default()
    }

    fn fail(&mut self, names: &[String], error: &Error) {
        names.iter().for_each(|name| self.outcome(name).error = Some(error.clone()));
    }

    fn has_failed(&self, entity: &str) -> bool {
        self.outcomes.get(entity).is_some_and(|outcome| outcome.error.is_some())
    }

    /// Syncs one batch. Nothing is applied before all is judged, so that no rows are pulled from an entity that fails
    /// the guard.
    fn sync(&mut self, names: &[String], server: &Option<String>) -> Result<()> {
        self.guard.earlier = self.outcomes.iter().map(|(name, it)| (name.clone(), it.written[2])).collect();
        let runs = self.compare(names, server)?;
        let runs = runs.iter().map(|(names, saved)| self.review(names, saved)).collect::<Result<Vec<_>>>()?;
        let sound = names.iter().filter(|name| !self.has_failed(name)).cloned().collect_vec();
        for run in &runs {
            self.apply(run, &run.ready.keys().cloned().collect_vec())?;
        }
        // Failed entities are tried again. One may have failed only for the rows that it pulled from another failed
        // entity, and those rows are withheld now.
        let failed = sound.into_iter().filter(|name| self.has_failed(name)).collect_vec();
        for name in failed.chunks(1) {
            if failed.iter().any(|other| *other != name[0] && self.has_failed(other)) {
                self.outcome(&name[0]).error = None;
                runs.iter().try_for_each(|run| self.apply(run, name))?;
            }
        }
        Ok(())
    }

    /// Returns the runs, each with the entities that it was made for.
    fn compare(&mut self, names: &[String], server: &Option<String>) -> Result<Vec<(Vec<String>, Saved)>> {
        let mut failures = Failures::new();
        let compare = || {
            open::take_turn(names)?;
            compare::run(names, None, &self.origin, Method::Auto, self.manner.caller, Some(&mut failures))
        };
        match session::subtransaction(compare)? {
            Ok(saved) => {
                let compared =
                    names.iter().filter(|name| !failures.contains_key(*name)).cloned().collect_vec();
                failures.into_iter().for_each(|(name, error)| self.fail(&[name], &error));
                Ok(vec![(compared, saved)])
            }
            // If the source is down, the batch is not split, so that we do not wait for the source once for each
            // entity.
            Err(error)
                if names.len() == 1
                    || (self.origin.folder.is_none()
                        && session::subtransaction(|| Sources::with_tables(server, &[], |_, _| Ok(())))?
                            .is_err()) =>
            {
                self.fail(names, &error);
                Ok(Vec::new())
            }
            Err(_) => halves(names).map(|half| self.compare(half, server)).flatten_ok().collect(),
        }
    }

    fn note_run(&mut self, names: &[String], run: i64) -> Result<()> {
        let registered = catalog::load(session::current_role())?.entities;
        for name in names {
            self.outcome(name).run = Some(run);
            if registered.iter().all(|entity| entity.entity != *name) {
                self.outcome(name).error = Some(catalog::main_table_dropped(name));
            }
        }
        Ok(())
    }

    /// Fails the entities that the guard refuses, or all of these if it cannot judge them.
    fn fail_refused(
        &mut self,
        names: &[String],
        judge: impl FnOnce(&Guard) -> Result<BTreeMap<String, Error>>,
    ) -> Result<()> {
        match session::subtransaction(|| judge(&self.guard))? {
            Ok(refused) => refused.into_iter().for_each(|(entity, error)| self.fail(&[entity], &error)),
            Err(error) => self.fail(names, &error),
        }
        Ok(())
    }

    /// Stands in for the DBA: fails the entities that would lose too much.
    fn review(&mut self, names: &[String], Saved { run, units }: &Saved) -> Result<Run> {
        self.note_run(names, *run)?;
        let mut ready = BTreeMap::<_, Vec<_>>::new();
        let unsettled = store::unsettled_units(*run)?;
        sql!(
            "SELECT unit_id, entity, (status = 'blocked')::int FROM {units} WHERE entity = ANY ({names})",
            units,
            names = Sql::texts(names)
        )
        .each(|row| {
            let (unit, entity, is_blocked): (i64, String, bool) = row.read()?;
            self.outcome(&entity).waiting.insert(unit);
            let is_unsettled = unsettled.contains_key(&unit);
            self.outcome(&entity).has_conflict |= unsettled.get(&unit) == Some(&false);
            self.outcome(&entity).unsettled += usize::from(is_unsettled);
            ready.entry(entity).or_default().extend((!is_blocked && !is_unsettled).then_some(unit));
            Ok(())
        })?;
        let unsettled = unsettled.into_keys().collect_vec();
        let pick = Pick {
            withheld: unsettled.clone(),
            ..Pick::new(ready.values().flatten().copied().collect(), OnBlocked::Skip, OnStale::Skip)
        };
        if !pick.units.is_empty()
            && sql!("SELECT FROM {units} WHERE updates + deletes > 0", units).exists()?
        {
            self.fail_refused(names, |guard| guard.refusals(&pick))?;
        }
        Ok(Run { id: *run, ready, withheld: unsettled, within: None })
    }

    /// Applies the pick. Units that were withheld or stale have been left out since the review, so the guard may have
    /// to look again.
    fn write(&self, pick: &Pick) -> Result<Recorded> {
        apply::apply_judged(StoredRun::of_units(&pick.units, &[])?, pick, self.manner, |opened, prepared| {
            let (graph, choice) = (&prepared.stored.graph, &prepared.choice);
            if guard::splits_an_edit(&opened.catalog, graph, choice)
                && let Some((_, error)) =
                    self.guard.refusals_of(opened, &prepared.stored, choice)?.pop_first()
            {
                return Err(error);
            }
            Ok(())
        })
    }

    fn apply(&mut self, run: &Run, names: &[String]) -> Result<()> {
        let ready = &run.ready;
        let has_work = |name: &&String| {
            !self.has_failed(name) && ready.get(*name).is_some_and(|units| !units.is_empty())
        };
        let names = names.iter().filter(has_work).cloned().collect_vec();
        if names.is_empty() {
            return Ok(());
        }
        let failed = store::units_of(run.id, self.outcomes.keys().filter(|name| self.has_failed(name)))?;
        let pick = Pick {
            withheld: [failed, run.withheld.clone()].concat(),
            within: run.within.clone(),
            ..Pick::new(
                names.iter().flat_map(|name| &ready[name]).copied().collect(),
                OnBlocked::Skip,
                OnStale::Skip,
            )
        };
        let recorded = match session::subtransaction(|| self.write(&pick))? {
            Ok(recorded) => recorded,
            Err(_) if names.len() > 1 => {
                return halves(&names).try_for_each(|half| self.apply(run, half));
            }
            Err(error) => {
                self.fail(&names, &error);
                return Ok(());
            }
        };
        session::commit_so_far()?;
        if !recorded.refusals.is_empty() {
            let entities = store::entities_of_units(recorded.refusals.iter().map(|refusal| refusal.unit))?;
            for Refusal { unit, error, .. } in recorded.refusals {
                self.outcome(&entities[&unit]).refusals.entry(unit).or_insert(error);
            }
        }
        let outcomes = sql!(
            "SELECT entity, unit_id, (outcome <> 'partial')::int, inserts, updates, deletes FROM {outcomes} WHERE outcome <> 'skipped'",
            outcomes = recorded.outcomes
        );
        outcomes.each(|row| {
            let (entity, unit, is_whole, inserts, updates, deletes): (String, i64, bool, i64, i64, i64) =
                row.read()?;
            let outcome = self.outcome(&entity);
            outcome.run.get_or_insert(run.id);
            outcome.apply = Some(recorded.apply);
            if is_whole {
                outcome.waiting.remove(&unit);
            }
            outcome
                .written
                .iter_mut()
                .zip([inserts, updates, deletes])
                .for_each(|(count, more)| *count += more);
            Ok(())
        })
    }
}
