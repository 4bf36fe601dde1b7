//! Writes the changes, one statement for each step, with every constraint and trigger on.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::lots::{Lot, Lots};
use super::side_writes::Counters;
use super::{Deferred, one_statement, overtaken};
use crate::error::{Error, Result};
use crate::model::{Bunches, Catalog, Graph, Pending, Refusal, Schedule, SideWrites, Write};
use crate::session;
use crate::session::{Earlier, Snapshot, Spool, Value, progress, subtransaction};
use crate::sql::Sql;
use crate::words::{Op, Phase};

const LONG_STEP: usize = 1000;

/// What there is to write.
pub struct WriteJob<'a> {
    pub catalog: &'a Catalog,
    pub tables: &'a BTreeMap<usize, Pending>,
    pub graph: &'a Graph,
    pub schedule: &'a Schedule,
    /// The deferred constraints that are to have their say now.
    pub deferred: Option<Deferred>,
    pub is_undo: bool,
    /// Whether the caller has an `except_changes` to hint at.
    pub can_except: bool,
    /// Set if the caller wants to hear of every unit that is refused, and not only of the first.
    pub bunches: Option<fn(&Graph) -> Bunches>,
}

pub(super) struct Writer<'a> {
    pub job: &'a WriteJob<'a>,
    start: &'a Earlier,
    /// Whether a table with triggers has been written, which may have made rows.
    has_fired: Cell<bool>,
}

/// A try that was rolled back.
pub(super) struct Failure {
    pub error: Error,
    /// How many writes the finished steps had.
    pub done: usize,
}

/// After refusals, of which there is at least one, the caller must roll back.
pub fn write(job: &WriteJob) -> Result<std::result::Result<SideWrites, Vec<Refusal>>> {
    let WriteJob { catalog, tables, graph, schedule, .. } = *job;
    let lots = Lots::new(catalog, tables, graph, &schedule.parks, !job.is_undo)?;
    Snapshot::remember(|start| {
        let writer = Writer { job, start, has_fired: Cell::new(false) };
        let has_triggers = lots.all.values().any(|lot| writer.has_triggers(lot));
        let mut grown = BTreeMap::new();
        for lot in lots.all.values() {
            let table = &catalog.tables[lot.table];
            let rows = match lot.op {
                Op::Insert => lot.count as i64,
                // Under a filter, a trigger may turn a delete into a mark, and the row stays.
                Op::Delete if !table.is_filtered() => -(lot.count as i64),
                _ => 0,
            };
            *grown.entry(table.oid()).or_default() += rows;
        }
        let count = || has_triggers.then(Counters::now).transpose();
        let side_writes = |before: Option<Counters>| {
            before.map_or(Ok(SideWrites::default()), |before| before.since(&grown)).map(Ok)
        };
        let (before, writes) = (count()?, lots.in_order(&schedule.writes));
        let Some(failure) = writer.attempt(&lots, &writes)? else { return side_writes(before) };
        writer.require_a_row(&lots, &writes, &failure)?;
        let before = count()?;
        if writer.attempt_otherwise(&lots, &schedule.second_choice)? {
            return side_writes(before);
        }
        let refusals = match job.bunches {
            Some(bunches) => writer.isolate(&lots, &bunches(graph))?,
            None => vec![writer.blame(&lots, &writes, failure)?],
        };
        if refusals.is_empty() { side_writes(before) } else { Ok(Err(refusals)) }
    })
}

impl Lots {
    /// With the writes of each clause side by side.
    pub fn in_order<'w>(&self, writes: &'w [Write]) -> Cow<'w, [Write]> {
        match writes.is_sorted_by_key(|write| self.clause_of(write)) {
            true => Cow::Borrowed(writes),
            false => writes.iter().copied().sorted_by_key(|write| self.clause_of(write)).collect(),
        }
    }
}

impl Writer<'_> {
    pub fn pending(&self, lot: &Lot) -> &Pending {
        &self.job.tables[&lot.table]
    }

    fn has_triggers(&self, lot: &Lot) -> bool {
        self.job.catalog.triggers.contains_key(&self.job.catalog.tables[lot.table].oid())
    }

    /// Writes all of the `lots`, or none.
    pub fn attempt(&self, lots: &Lots, writes: &[Write]) -> Result<Option<Failure>> {
        let mut done = 0;
        let tried = subtransaction(|| {
            let before = self.inserted_so_far(lots)?;
            self.run(lots, writes, &mut done)?;
            if self.has_fired.get() {
                self.put_right(lots, &before)?;
            }
            self.job.deferred.as_ref().map_or(Ok(()), Deferred::fire)
        })?;
        Ok(tried.err().map(|error| Failure { error, done }))
    }

    /// For each lot, in their order. Without a trigger there is nothing to count.
    fn inserted_so_far(&self, lots: &Lots) -> Result<Vec<Option<i64>>> {
        let all = lots.all.values();
        let has_triggers = all.clone().any(|lot| self.has_triggers(lot));
        all.map(|lot| if has_triggers { overtaken::inserted_so_far(self.job.catalog, lot) } else { Ok(None) })
            .collect()
    }

    /// Brings the rows to what was reviewed, after triggers have fired. Child tables come first, since correcting one
    /// of their rows may fire a trigger on its parent again.
    fn put_right(&self, lots: &Lots, inserted_before: &[Option<i64>]) -> Result<()> {
        let catalog = self.job.catalog;
        for ((lot, before), now) in
            lots.all.values().zip(inserted_before).zip(self.inserted_so_far(lots)?).rev()
        {
            if now.zip(*before).is_some_and(|(now, before)| now - before > lot.count as i64) {
                overtaken::doubles(catalog, self.pending(lot), lot, self.start)?;
            }
            run_all(&overtaken::afterwards(catalog, self.pending(lot), lot)?)?;
        }
        self.job
            .tables
            .values()
            .rev()
            .try_for_each(|pending| run_all(&overtaken::already_done(catalog, pending)?))
    }

    /// Whether there is a second choice of order, and that works.
    pub fn attempt_otherwise(&self, lots: &Lots, writes: &[Write]) -> Result<bool> {
        Ok(!writes.is_empty() && self.attempt(lots, &lots.in_order(writes))?.is_none())
    }

    /// Counts the writes of each finished step into `done`.
    pub fn run(&self, lots: &Lots, writes: &[Write], done: &mut usize) -> Result<()> {
        progress::start(Phase::Write, None, Some(writes.len() as i64));
        let same_clause = |a: &Write, b: &Write| lots.clause_of(a) == lots.clause_of(b);
        // A clause that takes all of its lot as the rows lie needs no queue.
        let is_whole = |clause: &[Write]| {
            clause.len() == lots.of(&clause[0]).count && clause.is_sorted_by_key(|write| write.node)
        };
        let queues = self.queues(lots, writes.chunk_by(same_clause).filter(|it| !is_whole(it)).flatten())?;
        for step in writes.chunk_by(|a, b| a.step == b.step) {
            let (mut clauses, mut corrections) = (Vec::new(), Vec::new());
            for clause in step.chunk_by(same_clause) {
                let lot = lots.of(&clause[0]);
                let mut rows = match is_whole(clause) {
                    true => lot.to_look_up(),
                    false => queues[&lots.number(&clause[0])].take(clause.len()).to_look_up(clause.len()),
                };
                if lot.op == Op::Insert
                    && self.has_fired.get()
                    && let Some(made) =
                        overtaken::inserts(self.job.catalog, self.pending(lot), lot, &rows, self.start)?
                {
                    rows = sql!("{rest}", rest = made.rest);
                    corrections.extend(made.updates);
                }
                clauses.push(lot.clause(self.pending(lot), &rows));
            }
            self.run_step(lots, step, &clauses)?;
            run_all(&corrections)?;
            let fires = step.chunk_by(same_clause).any(|clause| self.has_triggers(lots.of(&clause[0])));
            self.has_fired.set(self.has_fired.get() || fires);
            *done += step.len();
        }
        Ok(())
    }

    fn run_step(&self, lots: &Lots, step: &[Write], clauses: &[Sql]) -> Result<()> {
        let table = self.pending(lots.of(&step[0])).changes.table();
        progress::turn_to(table.oid());
        if table.relation.has_rules && step.iter().map(|write| write.clause).all_equal() {
            // A rule allows neither WITH nor RETURNING, so updates of other columns are other statements.
            run_all(clauses)?;
        } else if let [clause] = clauses
            && step.len() >= LONG_STEP
        {
            // A long statement reports its rows as it goes.
            return session::for_triggers(|| {
                sql!("{clause} RETURNING 1", clause).scan(|_| {
                    progress::advance(1);
                    Ok(true)
                })
            });
        } else {
            run_all(&[one_statement(clauses)])?;
        }
        progress::advance(step.len() as i64);
        Ok(())
    }

    /// Each lot's rows in the order of writing, so that a step costs no more than its own rows.
    fn queues<'w>(
        &self,
        lots: &Lots,
        writes: impl Iterator<Item = &'w Write>,
    ) -> Result<BTreeMap<u32, Spool>> {
        let mut writes = writes.peekable();
        if writes.peek().is_none() {
            return Ok(BTreeMap::new());
        }
        let (template, mut turns) = (Spool::of(columns!(id: INT8, turn: INT8))?, BTreeMap::new());
        for (turn, write) in (0..).zip(writes) {
            let lot = turns.entry(lots.number(write)).or_insert_with(|| template.empty_copy());
            lot.push(&[Value::Int(self.job.graph.node(write.node).id), Value::Int(turn)])?;
        }
        let queue = |(lot, turns): (u32, Spool)| {
            let query = sql!(
                "SELECT s.* FROM {turns} JOIN {rows} s USING (id) ORDER BY {order}",
                turns,
                rows = lots.all[&lot].rows,
                order = if turns.is_sorted() { "s.id" } else { "turn" }
            );
            Ok((lot, query.join_spools()?))
        };
        turns.into_iter().map(queue).collect()
    }
}

pub(super) fn run_all(statements: &[Sql]) -> Result<()> {
    statements.iter().try_for_each(|statement| session::for_triggers(|| statement.run()))
}
