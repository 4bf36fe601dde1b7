//! Opens the next few servers while one is being read. With hundreds of small sources, most of the time
//! would go to waiting for each to connect and to describe its tables.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::server;
use super::server::{Open, Opening};
use crate::error::{Code, Result};
use crate::model::RelationName;
use crate::session;

const AHEAD: usize = 12;
/// How long a server that was opened ahead is kept. After that it would hold its snapshot for nothing, and may be
/// timing us out.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Queue {
    /// The servers that will be needed, in that order.
    coming: VecDeque<(String, Vec<RelationName>)>,
    started: VecDeque<Started>,
}

struct Started {
    name: String,
    tables: Vec<RelationName>,
    at: Instant,
    opening: Opening,
}

impl Queue {
    pub fn of(servers: impl Iterator<Item = (String, Vec<RelationName>)>) -> Self {
        Self { coming: servers.collect(), started: VecDeque::new() }
    }

    /// Opens a server, using the connection that was started ahead if there is one. If that connection has been lost,
    /// another is made.
    pub fn open(&mut self, name: &str, tables: &[RelationName]) -> Result<Open> {
        self.coming.retain(|coming| coming.0 != name);
        self.started.retain(|started| started.at.elapsed() < PATIENCE);
        let early = self
            .started
            .iter()
            .position(|started| started.name == name)
            .and_then(|place| self.started.remove(place));
        let start = Instant::now();
        let mut open = match early.map(|early| early.opening.finish(name, tables)) {
            // The server may have ended a session that idled until its turn.
            Some(open) if !open.as_ref().is_err_and(|error| error.is(Code::ConnectionFailure)) => open,
            _ => server::open(&Some(name.to_owned()), tables),
        };
        // Our other connections may have taken the server's last slots.
        let is_refused =
            open.as_ref().is_err_and(|error| error.is(Code::SqlclientUnableToEstablishSqlconnection));
        if is_refused && !self.started.is_empty() && start.elapsed() < Duration::from_secs(1) {
            self.started
                .drain(..)
                .rev()
                .for_each(|started| self.coming.push_front((started.name, started.tables)));
            sql!("SELECT pg_sleep(0.1)").run()?;
            open = server::open(&Some(name.to_owned()), tables).inspect(|_| self.coming.clear());
        }
        open.and_then(|open| self.advance().map(|()| open))
    }

    /// Moves the servers that are opened ahead on by a step. Each step is given the time of reading several other
    /// servers, so that its answer is there when we look.
    fn advance(&mut self) -> Result<()> {
        for (place, Started { name, tables, at, mut opening }) in
            std::mem::take(&mut self.started).into_iter().enumerate()
        {
            let is_due = match &mut opening {
                Opening::Dialing(dialing) => dialing.is_over(),
                _ => place < AHEAD / 3,
            };
            let opening =
                if is_due { session::subtransaction(|| opening.step(&name, &tables))? } else { Ok(opening) };
            self.started.extend(opening.map(|opening| Started { name, tables, at, opening }));
        }
        while self.started.len() < AHEAD
            && let Some((name, tables)) = self.coming.pop_front()
        {
            let opening = session::subtransaction(|| session::dial(&name))?.map(Opening::Dialing);
            self.started.extend(opening.map(|opening| Started { name, tables, at: Instant::now(), opening }));
        }
        Ok(())
    }
}
