//! Finds the writes that a trigger or a constraint refuses, by trying parts of them.

use std::collections::HashSet;

use itertools::Itertools;

use super::lots::Lots;
use super::write::{Failure, Writer, run_all};
use crate::error::{Error, Result};
use crate::model::{Bunches, Refusal, Write};
use crate::session::subtransaction;
use crate::words::Word;

/// The step that a try failed in. It is empty if that was after the last one.
fn failed_step<'w>(writes: &'w [Write], failure: &Failure) -> &'w [Write] {
    writes[failure.done..].chunk_by(|a, b| a.step == b.step).next().unwrap_or_default()
}

/// Runs `work`, and rolls it back whatever came of it.
fn rehearse<T>(work: impl FnOnce() -> Result<T>) -> Result<Result<T>> {
    let mut result = None;
    let undone = subtransaction(|| {
        result = Some(work()?);
        Err::<(), _>(Error::internal("a rehearsal is rolled back"))
    })?;
    Ok(result.ok_or_else(|| undone.expect_err("it always fails")))
}

/// How far `isolate` has come.
struct Sorting<'a> {
    bunches: &'a Bunches,
    /// The schedule's second choice of order, by bunch.
    second_choice: Vec<Write>,
    /// The bunches that are refused, and those that require one.
    lost: HashSet<u32>,
    refusals: Vec<Refusal>,
}

impl Sorting<'_> {
    fn lose(&mut self, bunch: u32) {
        let mut due = vec![bunch];
        while let Some(bunch) = due.pop() {
            if self.lost.insert(bunch) {
                due.extend(self.bunches.required_by.get(&bunch).into_iter().flatten());
            }
        }
    }
}

impl Writer<'_> {
    /// Passes the failure on unless leaving rows out could get past it. A missing right or a statement's trigger
    /// fails the statement without any row too.
    pub fn require_a_row(&self, lots: &Lots, writes: &[Write], failure: &Failure) -> Result<()> {
        let step = failed_step(writes, failure);
        let empty = step.iter().map(|write| lots.number(write)).dedup().map(|lot| {
            let lot = &lots.all[&lot];
            lot.clause(self.pending(lot), &sql!("{rows}", rows = lot.rows.empty_copy()))
        });
        if failure.error.may_be_of_a_row() && rehearse(|| run_all(&empty.collect_vec()))?.is_ok() {
            return Ok(());
        }
        let error = failure.error.clone();
        Err(match step.first() {
            None => error,
            Some(write) => {
                let table = self.pending(lots.of(write)).changes.table().shown();
                error.during(format!("could not write table {table}")).or_hint("Nothing was applied.")
            }
        })
    }

    /// Writes the bunches in their order, as many at a time as go through, and returns a refusal for each that does not.
    pub fn isolate(&self, lots: &Lots, bunches: &Bunches) -> Result<Vec<Refusal>> {
        let by_bunch =
            |writes: &[Write]| writes.iter().copied().sorted_by_key(|it| bunches.of(it)).collect_vec();
        let second_choice = by_bunch(&self.job.schedule.second_choice);
        let mut sorting = Sorting { bunches, second_choice, lost: HashSet::new(), refusals: Vec::new() };
        self.divide(&mut sorting, lots, &by_bunch(&self.job.schedule.writes))?;
        Ok(sorting.refusals)
    }

    /// `writes` are in the order of their bunches.
    fn divide(&self, sorting: &mut Sorting, lots: &Lots, writes: &[Write]) -> Result<()> {
        let bunches = sorting.bunches;
        let left = writes.iter().copied().filter(|it| !sorting.lost.contains(&bunches.of(it))).collect_vec();
        let Some((first, last)) = left.iter().map(|it| bunches.of(it)).minmax().into_option() else {
            return Ok(());
        };
        let lots = lots.only(self.job.graph, &left)?;
        let writes = lots.in_order(&left);
        let Some(failure) = self.attempt(&lots, &writes)? else { return Ok(()) };
        if !failure.error.may_be_of_a_row() {
            return self.require_a_row(&lots, &writes, &failure);
        }
        if first < last {
            let halves = left.split_at(left.partition_point(|it| bunches.of(it) <= first.midpoint(last)));
            return self
                .divide(sorting, &lots, halves.0)
                .and_then(|()| self.divide(sorting, &lots, halves.1));
        }
        let start = sorting.second_choice.partition_point(|it| bunches.of(it) < first);
        let others = sorting.second_choice.get(start..start + left.len()).unwrap_or_default();
        if !self.attempt_otherwise(&lots, others)? {
            sorting.refusals.push(self.blame(&lots, &writes, failure)?);
            sorting.lose(first);
        }
        Ok(())
    }

    /// Finds the row that was refused: the last one of the shortest start of its step that fails in the same way.
    pub fn blame(&self, lots: &Lots, writes: &[Write], failure: Failure) -> Result<Refusal> {
        let step = failed_step(writes, &failure);
        let Failure { mut error, done } = failure;
        let (mut passes, mut fails) = (0, step.len());
        if step.len() > 1 {
            rehearse(|| {
                self.run(lots, &writes[..done], &mut 0)?;
                while fails - passes > 1 {
                    let middle = passes.midpoint(fails);
                    match rehearse(|| self.run(lots, &step[..middle], &mut 0))? {
                        Err(again)
                            if (again.state, &again.constraint) == (error.state, &error.constraint) =>
                        {
                            (fails, error) = (middle, again)
                        }
                        _ => passes = middle,
                    }
                }
                Ok(())
            })??;
        }
        let Some(write) = step[..fails].last() else {
            // A deferred constraint speaks of no write in particular.
            let node = self.job.graph.node(writes[0].node);
            let error = if self.job.bunches.is_some() {
                error.during(format!("unit {} was refused", node.unit))
            } else {
                error
            };
            return Ok(Refusal { change: node.id, unit: node.unit, error });
        };
        let (node, lot) = (self.job.graph.node(write.node), lots.of(write));
        let treatments = &self.pending(lot).changes.treatments;
        let key = sql!(
            "SELECT {key} FROM {rows} s WHERE id = {id}",
            key = treatments.shown_key("s"),
            rows = lot.rows,
            id = node.id
        );
        let key = key.first_text()?.unwrap_or_default();
        let message =
            format!("unit {} could not {} {} {key}", node.unit, node.op.word(), treatments.table.shown());
        let hint = match self.job.can_except && !node.is_cascaded() {
            true => {
                format!("Nothing was applied. Leave the row out with except_changes => '{{{}}}'.", node.id)
            }
            false => "Nothing was applied. Remove the cause, and try again.".to_owned(),
        };
        Ok(Refusal { change: node.id, unit: node.unit, error: error.during(message).or_hint(hint) })
    }
}
