//! A connection that only reads: to a source, or a further one to the destination.

use std::collections::VecDeque;

use engine::error::{Code, Error, Result};
use engine::seam::{Batch, Connection, Dialing, oids};
use engine::sql::Sql;

use crate::libpq::{Address, Parameter, Pipeline, Status};

pub struct SourceLogin {
    pub name: String,
    pub address: Address,
}

struct SourceConnection {
    pipeline: Pipeline,
    /// For each statement that was sent and whose result has not been read: whether it may fail.
    pending: VecDeque<bool>,
    shown: String,
}

impl Dialing for SourceLogin {
    fn is_over(&mut self) -> bool {
        false
    }

    fn finish(self: Box<Self>) -> Result<Box<dyn Connection>> {
        let pipeline = Pipeline::connect(&self.address, drop).map_err(|error| {
            error
                .during(format!("could not connect to source \"{}\"", self.name))
                .hint("Check --from. A password belongs in PGPASSWORD or ~/.pgpass.")
        })?;
        Ok(connection(pipeline, self.name))
    }
}

/// `shown` is how an error names the server.
pub fn connection(pipeline: Pipeline, shown: String) -> Box<dyn Connection> {
    Box::new(SourceConnection { pipeline, pending: VecDeque::new(), shown })
}

impl SourceConnection {
    fn queue(&mut self, statement: &Sql, parameters: &[Parameter], may_fail: bool) -> Result<()> {
        let sent = self.pipeline.send(statement.as_str(), parameters).and_then(|()| self.pipeline.sync());
        sent.map(|()| self.pending.push_back(may_fail)).map_err(|error| error.having_lost(&self.shown))
    }
}

impl Connection for SourceConnection {
    fn set_name(&mut self, name: String) {
        self.shown = name;
    }

    fn set_streaming(&mut self, _is_streaming: bool) {}

    fn version(&self) -> i32 {
        self.pipeline.version()
    }

    fn has_ended(&self) -> bool {
        self.pipeline.is_broken()
    }

    fn in_flight(&self) -> usize {
        self.pending.len()
    }

    fn send(&mut self, statement: &Sql) -> Result<()> {
        self.queue(statement, &[], false)
    }

    fn send_with(&mut self, statement: &Sql, bytes: &[u8]) -> Result<()> {
        self.queue(statement, &[Parameter { ty: oids::BYTEA, value: Some(bytes.to_vec()) }], false)
    }

    fn try_send(&mut self, statement: &Sql) -> Result<()> {
        self.queue(statement, &[], true)
    }

    fn forgive(&mut self) {
        self.pending.iter_mut().for_each(|may_fail| *may_fail = true);
    }

    /// Each statement was sent whole when it was queued.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn receive(&mut self, batch: &mut Batch) -> Result<()> {
        let may_fail = self.pending.pop_front() == Some(true);
        let reply = self.pipeline.whole_reply().map_err(|error| error.having_lost(&self.shown))?;
        if let Err(broken) = self.pipeline.skip_to_sync() {
            let message = reply.report().unwrap_or(broken).0.message;
            return Err(Error::new(Code::ConnectionFailure, message).having_lost(&self.shown));
        }
        if reply.status() == Status::Done {
            batch.reset(reply.width());
            (0..reply.rows()).flat_map(|row| reply.values(row)).for_each(|value| batch.write_value(value));
            return Ok(());
        }
        match reply.report() {
            Some(_) if may_fail => Ok(()),
            Some(error) => Err(error.of_a_source(reply.is_raised())),
            None => Err(self.pipeline.failure().having_lost(&self.shown)),
        }
    }
}
