//! A bulk sync: one compare, and then its run is applied in portions that are committed one by one.
//!
//! A *portion* is some whole units with all that they require. Each step is a call of its own, so that the caller can
//! commit in between, and all that a step must know of the earlier ones is in `Bulk`. A sync that was killed needs no
//! such memory: its next compare finds only what is left.

use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::batches::batches;
use super::{Options, Run, SyncJob};
use crate::error::{Error, Result};
use crate::flow::as_owner;
use crate::flow::result::{rows_of, text_or_null};
use crate::session::Spool;
use crate::sql::Sql;
use crate::store::{EntityTotals, OpenUnit};
use crate::{catalog, store};

/// How many rows a portion has, unless the caller says otherwise.
pub const COMMIT_EVERY: i64 = 50_000;

/// What a portion's units require may make it this many times as large, before fewer of them are taken.
const MOST_GROWTH: i64 = 3;

#[derive(Default, Serialize, Deserialize)]
struct Bulk {
    /// The entities of each batch that is not compared yet.
    batches: VecDeque<Vec<String>>,
    runs: VecDeque<BulkRun>,
    outcomes: BTreeMap<String, BulkOutcome>,
}

/// A run that is being applied.
#[derive(Serialize, Deserialize)]
struct BulkRun {
    id: i64,
    /// The entities that it was made for.
    entities: Vec<String>,
    /// The first unit that no portion has come to yet.
    next_unit: i64,
    last_unit: i64,
    /// How many rows a unit has on average.
    unit_rows: i64,
    rows: i64,
    rows_written: i64,
}

/// What has become of one entity, as `syncunit_sync` would return it.
#[derive(Default, Serialize, Deserialize)]
struct BulkOutcome {
    entity: String,
    run_id: Option<i64>,
    /// The last of its applies.
    apply_id: Option<i64>,
    inserts: i64,
    updates: i64,
    deletes: i64,
    skipped: i64,
    error: Option<String>,
    /// Whether the error is about more than some units, so that no more of the entity is applied.
    has_failed: bool,
}

/// Takes one step, and returns the row of `syncunit_bulk_step`. `state` is `None` for the first.
pub fn step(entity: &str, options: Options, commit_every: i64, state: Option<&str>) -> Result<Vec<Spool>> {
    let mut bulk = match state {
        Some(state) => serde_json::from_str(state).map_err(|_| {
            Error::invalid("invalid state of a bulk sync")
                .hint("Pass next_state of the step before, or NULL to start.")
        })?,
        None => Bulk {
            batches: batches(catalog::with_source(Some(entity), false)?).into_values().collect(),
            ..Bulk::default()
        },
    };
    let progress = match (bulk.runs.pop_front(), bulk.batches.front().cloned()) {
        (Some(run), _) => bulk.apply_portion(run, options, commit_every)?,
        (None, Some(names)) => bulk.compare(&names, options)?,
        (None, None) => "there is nothing to sync".to_owned(),
    };
    let is_done = bulk.runs.is_empty() && bulk.batches.is_empty();
    let row = vec![
        text_or_null((!is_done).then(|| serde_json::json!(bulk).to_string()).as_deref()),
        Sql::text(&progress),
        Sql::json(&bulk.outcomes.values().collect_vec()),
    ];
    rows_of("jsonb, text, jsonb", [row])
}

impl Bulk {
    fn so_far(&mut self, entity: &str) -> &mut BulkOutcome {
        self.outcomes
            .entry(entity.to_owned())
            .or_insert_with(|| BulkOutcome { entity: entity.to_owned(), ..BulkOutcome::default() })
    }

    fn has_failed(&self, entity: &str) -> bool {
        self.outcomes.get(entity).is_some_and(|so_far| so_far.has_failed)
    }

    /// Compares the next batch, and has the guard judge all of each run.
    fn compare(&mut self, names: &[String], options: Options) -> Result<String> {
        self.batches.pop_front();
        let mut job = SyncJob::new(options);
        job.guard.earlier =
            self.outcomes.iter().map(|(name, so_far)| (name.clone(), so_far.deletes)).collect();
        job.each_run(&super::batches_of(names)?, |job, names, server| {
            job.compare(names, server)?
                .into_iter()
                .try_for_each(|(names, saved)| self.review(job, names, saved.run))
        })?;
        job.warn();
        self.add(&job, names)?;
        let rows: i64 = self.runs.iter().map(|run| run.rows).sum();
        Ok(format!(
            "compared {}: {rows} {}",
            shown(names),
            if rows == 1 { "row differs" } else { "rows differ" }
        ))
    }

    fn review(&mut self, job: &mut SyncJob, entities: Vec<String>, run: i64) -> Result<()> {
        job.note_run(&entities, run)?;
        let all = store::entity_totals(run)?;
        let ours = all.iter().filter(|totals| entities.contains(&totals.entity)).collect_vec();
        for EntityTotals { entity, units, unsettled, has_conflict, .. } in &ours {
            self.so_far(entity).skipped += units;
            let outcome = job.outcome(entity);
            (outcome.unsettled, outcome.has_conflict) = (*unsettled, *has_conflict);
        }
        if all.iter().any(|totals| totals.may_lose) {
            job.fail_refused(&entities, |guard| guard.refusals_by_portions(run, &all))?;
        }
        let ours = ours.into_iter().filter(|totals| !job.has_failed(&totals.entity)).collect_vec();
        let (units, rows) =
            ours.iter().fold((0, 0), |sum, totals| (sum.0 + totals.units, sum.1 + totals.rows));
        let ends =
            ours.iter().flat_map(|totals| [totals.first_unit, totals.last_unit]).minmax().into_option();
        self.runs.extend(ends.map(|(next_unit, last_unit)| BulkRun {
            id: run,
            entities,
            next_unit,
            last_unit,
            unit_rows: rows / units,
            rows,
            rows_written: 0,
        }));
        Ok(())
    }

    fn apply_portion(&mut self, mut run: BulkRun, options: Options, commit_every: i64) -> Result<String> {
        let owner = store::owner_of_run(run.id)
            .map_err(|error| error.hint("It was purged meanwhile. Start the sync again."))?;
        catalog::require_member(owner, &format!("run {}", run.id))?;
        let names = run.entities.iter().filter(|name| !self.has_failed(name)).cloned().collect_vec();
        let units = run.next_portion(&names, commit_every)?;

        let (mut job, mut ready, mut withheld) =
            (SyncJob::new(options), BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for unit in &units {
            // A unit that has had its turn and is still open was left out, and so is all that requires it.
            let was_left_out = unit.id < units[0].id && names.contains(&unit.entity);
            if was_left_out || unit.is_unsettled || self.has_failed(&unit.entity) {
                withheld.push(unit.id);
            } else if unit.is_ready(&names) {
                ready.entry(unit.entity.clone()).or_default().push(unit.id);
                job.outcome(&unit.entity).waiting.insert(unit.id);
            }
        }
        let within = Some(units.iter().map(|unit| unit.id).sorted_unstable().collect());
        let portion = Run { id: run.id, ready, withheld, within };
        as_owner(owner, || job.apply(&portion, &names))?;

        for (entity, picked) in &portion.ready {
            self.so_far(entity).skipped -= (picked.len() - job.outcome(entity).waiting.len()) as i64;
        }
        run.rows_written += job.outcomes.values().flat_map(|outcome| outcome.written).sum::<i64>();
        self.add(&job, &[])?;
        let progress = format!("run {}: {} of {} rows are written", run.id, run.rows_written, run.rows);
        if run.next_unit <= run.last_unit && names.iter().any(|name| !self.has_failed(name)) {
            self.runs.push_front(run);
            return Ok(progress);
        }
        Ok(match run.entities.iter().filter_map(|name| self.outcomes.get(name)).map(|it| it.skipped).sum() {
            0_i64 => progress,
            1 => format!("{progress}, and 1 unit is left out"),
            skipped => format!("{progress}, and {skipped} units are left out"),
        })
    }

    /// Adds what a step has come to. It records the failures, and that the `compared` entities have no other.
    fn add(&mut self, job: &SyncJob, compared: &[String]) -> Result<()> {
        for (name, outcome) in &job.outcomes {
            let (so_far, [inserts, updates, deletes]) = (self.so_far(name), outcome.written);
            (so_far.run_id, so_far.apply_id) =
                (so_far.run_id.or(outcome.run), outcome.apply.or(so_far.apply_id));
            (so_far.inserts, so_far.updates, so_far.deletes) =
                (so_far.inserts + inserts, so_far.updates + updates, so_far.deletes + deletes);
            so_far.has_failed |= outcome.error.is_some();
            if outcome.error.is_some() || so_far.error.is_none() {
                so_far.error = outcome.shown_error();
            }
        }
        let has_news =
            |name: &&String| compared.contains(name) || job.outcomes[*name].shown_error().is_some();
        store::record_failures(
            job.outcomes
                .keys()
                .filter(has_news)
                .map(|name| (name.as_str(), self.outcomes[name].error.clone())),
        )
    }
}

impl OpenUnit {
    fn is_ready(&self, entities: &[String]) -> bool {
        !self.is_blocked && !self.is_unsettled && entities.contains(&self.entity)
    }
}

impl BulkRun {
    /// Moves on by some ready units of these entities with about `rows` rows, and returns them, followed by all that they still require.
    fn next_portion(&mut self, entities: &[String], rows: i64) -> Result<Vec<OpenUnit>> {
        let mut first = Vec::new();
        while first.is_empty() && self.next_unit <= self.last_unit {
            let last =
                self.last_unit.min(self.next_unit.saturating_add((rows / self.unit_rows.max(1) - 1).max(0)));
            first = store::open_units_in(self.id, self.next_unit..=last)?;
            first.retain(|unit| unit.is_ready(entities));
            self.next_unit = last + 1;
        }
        let sums = first.iter().scan(0, |sum, unit| Some(std::mem::replace(sum, *sum + unit.rows)));
        let mut count = sums.take_while(|&before| before < rows).count();
        let ids = first.iter().map(|unit| unit.id).collect_vec();
        let required = |count: usize, most: Option<i64>| {
            let found = store::open_requirements(self.id, &ids[..count], entities, most)?;
            Ok::<_, Error>(found.filter(|units| most.is_none_or(|most| rows_in(units) <= most)))
        };
        let mut most = rows.saturating_mul(MOST_GROWTH - 1);
        let mut found = required(count, Some(most))?;
        if found.is_none() {
            // What the first unit alone requires cannot be avoided, and may be all that the others require too.
            most = most.saturating_add(required(1, None)?.as_deref().map_or(0, rows_in));
            found = required(count, Some(most))?;
        }
        while found.is_none() {
            count = count.div_ceil(2);
            found = required(count, (count > 1).then_some(most))?;
        }
        self.next_unit = first.get(count).map_or(self.next_unit, |unit| unit.id);
        first.truncate(count);
        first.extend(found.into_iter().flatten());
        Ok(first)
    }
}

fn rows_in(units: &[OpenUnit]) -> i64 {
    units.iter().map(|unit| unit.rows).sum()
}

/// A few names, for a message.
fn shown(names: &[String]) -> String {
    match names {
        [first, rest @ ..] if rest.len() > 2 => format!("{first} and {} more entities", rest.len()),
        _ => names.join(", "),
    }
}
