//! Writes the changes, one statement for each step, with every constraint and trigger on.

use std::collections::BTreeMap;

use super::one_statement;
use crate::error::{Error, Result};
use crate::model::{Graph, Pending, Role, Roles, Schedule, Write};
use crate::pg::{self, Spool, Value, progress, subtransaction};
use crate::sql::Sql;
use crate::words::{Op, Phase, Word};

/// Errors that come from the server or from other sessions, and from no row.
const NOT_OF_A_ROW: [&str; 9] = ["08", "25", "40", "42", "53", "54", "55", "58", "XX"];

const LONG_STEP: usize = 1000;

struct Writer<'a> {
    tables: &'a BTreeMap<usize, Pending>,
    graph: &'a Graph,
    schedule: &'a Schedule,
    /// What an update sets, for each table.
    updated: BTreeMap<usize, Vec<usize>>,
    can_except: bool,
}

/// Rows that one clause can write together: of one table, one operation and one park.
type Lot = (usize, Op, Option<u32>);

/// `can_except` says whether the caller has an `except_changes` to hint at.
pub fn write(
    tables: &BTreeMap<usize, Pending>,
    graph: &Graph,
    schedule: &Schedule,
    can_except: bool,
) -> Result<()> {
    let mut updated = BTreeMap::new();
    for (&table, pending) in tables {
        // Only these are set, so that no trigger on another column fires.
        let mut columns = pending.changes.updated_columns().to_vec();
        columns.retain(|&column| pending.changes.roles.of[column] == Role::Synced);
        columns.extend(schedule.parks.iter().filter(|park| park.table == table).map(|park| park.column));
        if columns.is_empty() {
            // Only files differ.
            let roles = &pending.changes.roles;
            let linked = roles.table.linked_columns().map(|(column, _)| column);
            columns.extend(linked.chain(roles.outside_key()).chain(roles.key()).next());
        }
        columns.sort_unstable();
        columns.dedup();
        updated.insert(table, columns);
    }
    let writer = Writer { tables, graph, schedule, updated, can_except };
    let mut done = 0;
    match subtransaction(|| writer.run(&schedule.writes, &mut done))? {
        Ok(()) => Ok(()),
        Err(error) => Err(writer.blame(error, done)?),
    }
}

impl Writer<'_> {
    fn lot(&self, write: &Write) -> Lot {
        let node = self.graph.node(write.node);
        (node.table as usize, node.op, write.park)
    }

    /// Counts the writes of each finished step into `done`.
    fn run(&self, writes: &[Write], done: &mut usize) -> Result<()> {
        progress::start(Phase::Write, None, Some(writes.len() as i64));
        let clauses = writes.chunk_by(|a, b| (a.step, a.clause) == (b.step, b.clause));
        let queues = self.queues(clauses.filter(|clause| self.whole_lot(clause).is_none()).flatten())?;
        for step in writes.chunk_by(|a, b| a.step == b.step) {
            let clauses = step.chunk_by(|a, b| a.clause == b.clause).map(|clause| {
                let lot = self.lot(&clause[0]);
                let queued = || queues[&lot].take(clause.len()).to_look_up(clause.len());
                self.clause(lot, &self.whole_lot(clause).unwrap_or_else(queued))
            });
            let clauses: Vec<_> = clauses.collect();
            let statement = one_statement(&clauses);
            let table = self.tables[&self.lot(&step[0]).0].changes.table();
            progress::turn_to(table.oid());
            // A long statement reports its rows as it goes, unless a rule could refuse that.
            if clauses.len() == 1 && step.len() >= LONG_STEP && !table.relation.has_rules {
                pg::for_triggers(|| {
                    sql!("{statement} RETURNING 1", statement).scan(|_| {
                        progress::advance(1);
                        Ok(true)
                    })
                })?;
            } else {
                pg::for_triggers(|| statement.run())?;
                progress::advance(step.len() as i64);
            }
            *done += step.len();
        }
        Ok(())
    }

    /// The rows of a clause that needs no queue, since it takes all of its lot as they lie.
    fn whole_lot(&self, clause: &[Write]) -> Option<Sql> {
        let (table, op, park) = self.lot(&clause[0]);
        let changes = &self.tables[&table].changes;
        let is_whole = park.is_none()
            && clause.len() == changes.count(op)
            && clause.is_sorted_by_key(|write| write.node);
        (is_whole && !changes.roles.is_keyless()).then(|| changes.to_look_up(&[op])).flatten()
    }

    /// Each lot's rows in the order of writing, so that a step costs no more than its own rows.
    fn queues<'w>(&self, writes: impl Iterator<Item = &'w Write>) -> Result<BTreeMap<Lot, Spool>> {
        let template = Spool::of("id int8, turn int8")?;
        let mut turns = BTreeMap::new();
        for (turn, write) in (0..).zip(writes) {
            let lot = turns.entry(self.lot(write)).or_insert_with(|| template.empty_copy());
            lot.push(&[Value::Int(self.graph.node(write.node).id), Value::Int(turn)])?;
        }
        let queue = |(lot, turns): (Lot, Spool)| {
            let pending = &self.tables[&lot.0];
            let query = sql!(
                match pending.changes.roles.is_keyless() {
                    true =>
                        "SELECT s.*, p.rel, p.tid FROM {turns} JOIN {rows} s USING (id) LEFT JOIN {places} p USING (id) ORDER BY {order}",
                    false => "SELECT s.* FROM {turns} JOIN {rows} s USING (id) ORDER BY {order}",
                },
                turns,
                rows = self.rows(lot),
                places = pending.places,
                order = if turns.is_sorted() { "s.id" } else { "turn" }
            );
            Ok((lot, query.join_spools()?))
        };
        turns.into_iter().map(queue).collect()
    }

    fn rows(&self, (table, op, park): Lot) -> &Spool {
        let changes = &self.tables[&table].changes;
        match (park, op) {
            (Some(park), _) => &self.schedule.parks[park as usize].rows,
            (None, Op::Delete) => &changes.old,
            (None, _) => &changes.new,
        }
    }

    /// It runs under the caller's `search_path`, so every name in it is qualified.
    fn clause(&self, (table, op, park): Lot, rows: &Sql) -> Sql {
        let roles: &Roles = &self.tables[&table].changes.roles;
        let name = |&column: &usize| Sql::name(&roles.column(column).name);
        let same_row = match roles.is_keyless() {
            true => sql!("t.tableoid OPERATOR(pg_catalog.=) s.rel AND t.ctid OPERATOR(pg_catalog.=) s.tid"),
            false => roles.has_key_of("s"),
        };
        let target = roles.table.relation.own_rows();
        match op {
            Op::Insert => {
                let columns = roles.with(&[Role::Synced, Role::InsertOnly]);
                sql!(
                    "INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE SELECT {values} FROM {rows} s",
                    table = roles.table.relation.name.sql(),
                    names = Sql::list(columns.iter().map(name)),
                    values = Sql::list(roles.of_row("s", &columns)),
                    rows
                )
            }
            Op::Update => {
                let columns = park.map_or(self.updated[&table].clone(), |park| {
                    vec![self.schedule.parks[park as usize].column]
                });
                let set =
                    columns.iter().map(|column| sql!("{name} = s.c{n}", name = name(column), n = column + 1));
                sql!(
                    "UPDATE {target} t SET {set} FROM {rows} s WHERE {same_row}",
                    target,
                    set = Sql::list(set),
                    rows,
                    same_row
                )
            }
            Op::Delete => {
                sql!("DELETE FROM {target} t USING {rows} s WHERE {same_row}", target, rows, same_row)
            }
        }
    }

    /// Finds the row that a constraint or a trigger refused: the last one of the shortest start of
    /// its step that fails in the same way. The error that this returns rolls all tries back.
    fn blame(&self, error: Error, done: usize) -> Result<Error> {
        let (before, rest) = self.schedule.writes.split_at(done);
        let step = rest.chunk_by(|a, b| a.step == b.step).next().unwrap_or_default();
        let Some(first) = step.first() else { return Ok(error) };
        if error.is_of_class(&NOT_OF_A_ROW) && step.len() > 1 {
            let table = self.tables[&self.lot(first).0].changes.table().shown();
            return Ok(error
                .during(format!("could not write table {table}"))
                .or_hint("Nothing was applied."));
        }
        let (mut passes, mut fails, mut error) = (0, step.len(), error);
        if step.len() > 1 {
            self.run(before, &mut 0)?;
        }
        while fails - passes > 1 {
            let middle = passes.midpoint(fails);
            let undo = || self.run(&step[..middle], &mut 0).and(Err::<(), _>(Error::internal("undo")));
            match subtransaction(undo)? {
                Err(again) if (again.state, &again.constraint) == (error.state, &error.constraint) => {
                    (fails, error) = (middle, again)
                }
                _ => passes = middle,
            }
        }
        let (write, lot) = (&step[fails - 1], self.lot(&step[fails - 1]));
        let (node, roles) = (self.graph.node(write.node), &self.tables[&lot.0].changes.roles);
        let key = sql!(
            "SELECT {key} FROM {rows} s WHERE id = {id}",
            key = roles.shown_key("s"),
            rows = self.rows(lot),
            id = node.id
        );
        let key = key.first_text()?.unwrap_or_default();
        let message =
            format!("unit {} could not {} {} {key}", node.unit, node.op.word(), roles.table.shown());
        let hint = match self.can_except && !node.is_cascaded() {
            true => {
                format!("Nothing was applied. Leave the row out with except_changes => '{{{}}}'.", node.id)
            }
            false => "Nothing was applied. Remove the cause, and try again.".to_owned(),
        };
        Ok(error.during(message).or_hint(hint))
    }
}
