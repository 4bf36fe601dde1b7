//! Sends a statement to the destination, and reads its rows as they come.

use std::cell::RefCell;
use std::rc::Rc;

use engine::error::{Code, Error, Result};

use super::Wire;
use super::row::{WireColumn, WireRow};
use super::store::{StoredRows, WireReader};
use crate::libpq::{Parameter, Pipeline, Reply, Status};

/// A statement as it is sent.
#[derive(Default)]
pub struct Statement {
    pub text: String,
    pub parameters: Vec<Parameter>,
}

impl Statement {
    fn bytes(&self) -> usize {
        self.text.len() + self.parameters.iter().flat_map(|it| &it.value).map(Vec::len).sum::<usize>()
    }
}

/// The rows of a statement that are still to be read.
pub enum Remainder {
    /// They are on their way.
    Coming(Rc<[WireColumn]>),
    /// Another statement needed the connection, so they were stored. The result is the statement's.
    Stored(WireReader, Result<()>),
}

pub struct ResultRows<'a> {
    wire: &'a Wire,
    remainder: Rc<RefCell<Option<Remainder>>>,
    /// The last reply, and how many of its rows have been read.
    reply: Option<(Reply, usize)>,
    row: WireRow,
}

pub const LOST_HINT: &str = "Nothing was applied. Try again.";

/// For an error that has come only at the commit, and so is of no known unit.
pub const DEFERRED_HINT: &str =
    "Nothing was applied. To find the unit that a deferred check refuses, apply fewer at a time.";

fn lost(error: Error) -> Error {
    error.having_lost("the destination").or_hint(LOST_HINT)
}

/// Reads past a failed statement, and returns its error.
fn failure(pipeline: &mut Pipeline, reply: &Reply) -> Error {
    let report = reply.report();
    match (pipeline.skip_to_sync(), report) {
        (Ok(()), Some(report)) => report,
        (_, Some(report)) => lost(Error::new(Code::ConnectionFailure, report.0.message)),
        (_, None) => lost(pipeline.failure()),
    }
}

/// Reads the replies to so many commands, and returns the last.
fn replies(pipeline: &mut Pipeline, count: usize) -> Result<Option<Reply>> {
    let mut last = None;
    for _ in 0..count {
        let reply = pipeline.whole_reply().map_err(lost)?;
        if reply.status() == Status::Failed {
            return Err(failure(pipeline, &reply));
        }
        last = Some(reply);
    }
    Ok(last)
}

/// The next reply to the statement that is running. After its last, the connection is free.
fn next_reply(pipeline: &mut Pipeline) -> Result<Reply> {
    let reply = pipeline.due_reply().map_err(lost)?;
    match reply.status() {
        Status::Row => Ok(reply),
        Status::Done => pipeline.skip_to_sync().map(|()| reply).map_err(lost),
        _ => Err(failure(pipeline, &reply)),
    }
}

pub fn columns_of(reply: &Reply) -> Rc<[WireColumn]> {
    reply.columns().map(|(name, ty)| WireColumn { name, ty, collation: None }).collect()
}

impl Wire {
    /// Stores the rest of the rows that are on their way, so that the connection can be used again.
    pub fn free_connection(&self) -> Result<()> {
        let Some(remainder) = self.running.take() else { return Ok(()) };
        let Some(Remainder::Coming(columns)) = remainder.take() else { return Ok(()) };
        let (rows, is_wanted) = (StoredRows::new(columns), Rc::strong_count(&remainder) > 1);
        let (pipeline, mut stored) = (&mut *self.pipeline.borrow_mut(), Ok(()));
        let outcome = loop {
            let reply = match next_reply(pipeline) {
                Ok(reply) => reply,
                Err(error) => break Err(error),
            };
            if is_wanted {
                stored =
                    stored.and_then(|()| (0..reply.rows()).try_for_each(|row| rows.add(reply.values(row))));
            }
            if reply.status() == Status::Done {
                break stored;
            }
        };
        remainder.replace(Some(Remainder::Stored(rows.read(), outcome.clone())));
        outcome
    }

    /// Sends what is due, then `first`, then the `bytes` that `send` queues. `send` says how many of its replies are to be read
    /// here, and the last reply that was read is returned.
    fn send(
        &self,
        first: &[String],
        bytes: usize,
        send: impl FnOnce(&mut Pipeline) -> Result<usize>,
    ) -> Result<Option<Reply>> {
        self.wait_for_room(bytes)?;
        let (before, own) = {
            let pipeline = &mut *self.pipeline.borrow_mut();
            let before = self.transaction.borrow_mut().catch_up(pipeline, first).map_err(lost)?;
            let own = send(pipeline);
            pipeline.sync().map_err(lost)?;
            (before, own)
        };
        self.wait_for_reply(bytes);
        let pipeline = &mut *self.pipeline.borrow_mut();
        let last = replies(pipeline, before + own.as_ref().unwrap_or(&0))?;
        match own {
            Ok(_) => Ok(last),
            Err(error) if pipeline.skip_to_sync().is_err() => Err(lost(error)),
            Err(error) => Err(error),
        }
    }

    /// Runs statements with small results in one round trip, and returns the reply to the last.
    pub fn run_all(&self, first: &[String], statements: &[Statement]) -> Result<Option<Reply>> {
        let last = self.send(first, statements.iter().map(Statement::bytes).sum(), |pipeline| {
            statements
                .iter()
                .try_for_each(|it| pipeline.send(&it.text, &it.parameters))
                .map(|()| statements.len())
        })?;
        self.pipeline.borrow_mut().skip_to_sync().map(|()| last).map_err(lost)
    }

    /// The columns that a statement would return.
    pub fn describe(&self, Statement { text, parameters }: &Statement) -> Result<Rc<[WireColumn]>> {
        let reply = self.send(&[], text.len(), |pipeline| pipeline.describe(text, parameters).map(|()| 2))?;
        self.pipeline.borrow_mut().skip_to_sync().map_err(lost)?;
        Ok(reply.as_ref().map(columns_of).unwrap_or_default())
    }

    /// Starts a statement, and waits for its first row. `columns` stand in for those that the server names.
    pub fn start(&self, statement: &Statement, columns: Option<Rc<[WireColumn]>>) -> Result<ResultRows<'_>> {
        self.send(&[], statement.bytes(), |pipeline| {
            pipeline.send(&statement.text, &statement.parameters).map(|()| 0)
        })?;
        let pipeline = &mut *self.pipeline.borrow_mut();
        pipeline.row_by_row();
        let reply = next_reply(pipeline)?;
        let columns = columns.unwrap_or_else(|| columns_of(&reply));
        let is_running = reply.status() == Status::Row;
        let remainder = Rc::new(RefCell::new(is_running.then(|| Remainder::Coming(columns.clone()))));
        self.running.replace(is_running.then(|| remainder.clone()));
        Ok(ResultRows { wire: self, remainder, reply: Some((reply, 0)), row: WireRow::new(columns) })
    }

    /// Commits or rolls back. It takes no round trip if no statement has run.
    pub fn end_transaction(&self, commits: bool) -> Result<()> {
        let freed = self.free_connection();
        let (mut transaction, pipeline) = (self.transaction.borrow_mut(), &mut *self.pipeline.borrow_mut());
        let commits = commits && freed.is_ok();
        let mut commands = std::mem::take(&mut transaction.due);
        commands.retain(|_| commits);
        commands.extend(transaction.is_open.then(|| if commits { "COMMIT" } else { "ROLLBACK" }.to_owned()));
        transaction.end();
        if commands.is_empty() {
            return freed;
        }
        commands
            .iter()
            .try_for_each(|command| pipeline.send(command, &[]))
            .and_then(|()| pipeline.sync())
            .map_err(lost)?;
        let tag = replies(pipeline, commands.len())?.map(|reply| reply.tag());
        // The server has answered, so a connection that breaks now changes nothing.
        drop(pipeline.skip_to_sync());
        match commits && tag.as_deref() != Some("COMMIT") {
            true => Err(Error::internal("the transaction had failed, and was rolled back")),
            false => freed,
        }
    }
}

impl ResultRows<'_> {
    pub fn columns(&self) -> &Rc<[WireColumn]> {
        &self.row.columns
    }

    pub fn next(&mut self) -> Result<Option<&WireRow>> {
        loop {
            if let Some((reply, read)) = &mut self.reply
                && *read < reply.rows()
            {
                self.row.set(reply.values(*read));
                *read += 1;
                return Ok(Some(&self.row));
            }
            let mut remainder = self.remainder.borrow_mut();
            match &mut *remainder {
                None => return Ok(None),
                Some(Remainder::Stored(rows, outcome)) => {
                    let Some(row) = rows.next() else { return outcome.clone().map(|()| None) };
                    self.row.set(row.values());
                    return Ok(Some(&self.row));
                }
                Some(Remainder::Coming(..)) => {
                    let reply = next_reply(&mut self.wire.pipeline.borrow_mut());
                    if !reply.as_ref().is_ok_and(|reply| reply.status() == Status::Row) {
                        *remainder = None;
                    }
                    self.reply = Some((reply?, 0));
                }
            }
        }
    }

    /// Passes over the rest of the rows, and returns the statement's result.
    pub fn finish(mut self) -> Result<()> {
        while self.next()?.is_some() {}
        Ok(())
    }
}
