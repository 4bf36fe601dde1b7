//! A postgres_fdw server, read through cursors in one read-only transaction.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;
use std::ffi::CStr;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::model::{Attempt, Sketching, Source, SummedAhead};
use crate::session;
use crate::session::{Batch, Connection, FIXED_SETTINGS, Settings, SourceRows};
use crate::sql::Sql;

/// With the next fetches already waiting, the source never waits for us.
const FETCHES_IN_FLIGHT: usize = 4;
/// How many fetches are in flight when each is a single large row. Large rows cost the source so little that it would
/// run dry while we write one out.
const ROWS_IN_FLIGHT: usize = 16;
/// Replies larger than this come in many packets.
const STREAM_BYTES: usize = 32 * 1024;

const SOURCE_SETTINGS: [(&CStr, &CStr); 2] = [(c"row_security", c"off"), (c"cursor_tuple_fraction", c"1")];
/// If the connection goes silent, the source must not keep our snapshot and locks for hours.
const KEEPALIVES: [&str; 2] =
    ["SET LOCAL tcp_keepalives_idle = 60", "SET LOCAL tcp_keepalives_interval = 10"];

/// The source idles while this side works, for example on a large sort. That is no forgotten transaction.
const NO_IDLE_TIMEOUT: &str = "SET LOCAL idle_in_transaction_session_timeout = 0";

const OWN_PATH: &str = "SET LOCAL search_path = pg_catalog, pg_temp";
/// A connection below this many bytes a second is slow. It is about a quarter of what a merge moves on loopback.
const SLOW_CONNECTION: f64 = 30e6;

pub struct Remote {
    name: String,
    connection: RefCell<Box<dyn Connection>>,
    pub has_our_encoding: bool,
    sketching: Cell<Option<Sketching>>,
    is_slow: Cell<Option<bool>>,
    summed_ahead: SummedAhead,
}

impl Remote {
    pub fn new(name: &str, mut connection: Box<dyn Connection>) -> Self {
        connection.set_name(format!("source \"{name}\""));
        Self {
            name: name.to_owned(),
            connection: connection.into(),
            has_our_encoding: false,
            sketching: None.into(),
            is_slow: None.into(),
            summed_ahead: SummedAhead::default(),
        }
    }

    pub fn version(&self) -> i32 {
        self.connection.borrow().version()
    }

    /// Runs a statement that returns nothing. Its error may only come with the next answer.
    pub fn run(&self, statement: &Sql) -> Result<()> {
        self.connection.borrow_mut().send(statement)
    }

    /// Has the source start on a query with a small result. `answer` must come next.
    pub fn ask(&self, settings: &Settings, query: &Sql) -> Result<()> {
        if !settings.is_empty() {
            self.run(&sql!("SAVEPOINT settings"))?;
        }
        self.set(settings.iter().copied())?;
        self.run(query)?;
        self.connection.borrow_mut().flush()
    }

    pub fn answer(&self, settings: &Settings) -> Result<Batch> {
        let batch = self.connection.borrow_mut().last()?;
        let mut restore =
            ["ROLLBACK TO settings", "RELEASE settings"].into_iter().filter(|_| !settings.is_empty());
        restore.try_for_each(|statement| self.run(&sql!(statement))).map(|()| batch)
    }

    fn unreadable(&self, error: Error) -> Error {
        error
            .during(format!("could not read {}", self.shown()))
            .or_hint("Nothing was stored. syncunit_check tests the source.")
    }

    /// Like `ask`, but in a transaction of its own. `answer` must then be called without settings.
    pub fn ask_apart(&self, settings: &Settings, query: &Sql) -> Result<()> {
        self.run(&sql!("START TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY"))?;
        [OWN_PATH, NO_IDLE_TIMEOUT].into_iter().try_for_each(|setting| self.run(&sql!(setting)))?;
        self.set(FIXED_SETTINGS.into_iter().chain(settings.iter().copied()))?;
        self.ask(&[], query)
    }

    /// Takes the snapshot, after the statements `first`, which lock tables or choose the snapshot. Every setting is local to the transaction, so a pooler may hand the
    /// session on.
    pub fn begin(&self, mut first: impl Iterator<Item = Sql>) -> Result<()> {
        self.run(&sql!("START TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"))?;
        [OWN_PATH, NO_IDLE_TIMEOUT]
            .into_iter()
            .chain(KEEPALIVES)
            .try_for_each(|setting| self.run(&sql!(setting)))?;
        self.stop_when_we_leave()?;
        first.try_for_each(|statement| self.run(&statement))?;
        self.set(FIXED_SETTINGS.into_iter().chain(SOURCE_SETTINGS))
    }

    /// Has the source watch the socket while it works or waits for a lock, so that its query ends with
    /// our connection, however that ends. Some platforms refuse the setting; the second savepoint is then
    /// not made, and the rollback goes to the first.
    fn stop_when_we_leave(&self) -> Result<()> {
        let mut connection = self.connection.borrow_mut();
        if connection.version() < 140_000 {
            return Ok(());
        }
        connection.send(&sql!("SAVEPOINT around"))?;
        connection.send(&sql!("SAVEPOINT watch"))?;
        connection.try_send(&sql!("SET LOCAL client_connection_check_interval = '250ms'"))?;
        connection.try_send(&sql!("SAVEPOINT watch"))?;
        connection.send(&sql!("ROLLBACK TO watch"))?;
        connection.send(&sql!("RELEASE around"))
    }

    /// Sets the settings in one statement, since each statement wakes both sides. Unlike `SET`, the statement takes a
    /// snapshot.
    fn set<'a>(&self, settings: impl IntoIterator<Item = (&'a CStr, &'a CStr)>) -> Result<()> {
        let call = |(name, value): (&CStr, &CStr)| {
            let (name, value) =
                (Sql::text(&name.to_string_lossy()), Sql::text(&session::from_server(value.to_bytes())?));
            Ok(sql!("set_config({name}, {value}, true)", name, value))
        };
        let calls: Vec<_> = settings.into_iter().map(call).collect::<Result<_>>()?;
        if calls.is_empty() {
            Ok(())
        } else {
            self.run(&sql!("SELECT num_nulls({calls})", calls = Sql::list(calls)))
        }
    }
}

impl Source for Remote {
    fn shown(&self) -> String {
        format!("source \"{}\"", self.name)
    }

    fn beside(
        &self,
        settings: &Settings,
        query: &Sql,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Batch> {
        self.ask(settings, query)?;
        meanwhile()?;
        self.answer(settings)
    }

    fn attempt(&self, work: Attempt) -> Result<Result<Option<&'static str>>> {
        self.run(&sql!("SAVEPOINT attempt"))?;
        let outcome = session::subtransaction(work)?;
        if let Err(error) = &outcome {
            let mut connection = self.connection.borrow_mut();
            connection.forgive();
            connection
                .send(&sql!("ROLLBACK TO attempt"))
                .and_then(|()| connection.skip(0))
                .map_err(|_| error.clone())?;
        }
        self.run(&sql!("RELEASE attempt")).map(|()| outcome)
    }

    fn has_our_encoding(&self) -> bool {
        self.has_our_encoding
    }

    fn sketching(&self) -> Result<Sketching> {
        let ask = || {
            let query = sql!(include_str!("sketching.sql"), version = Sql::text(crate::VERSION));
            Ok(
                match self.texts(&query).map_err(|error| self.unreadable(error))?.first().map(String::as_str)
                {
                    None => Sketching::Missing,
                    Some("ready") => Sketching::Ready,
                    Some("denied") => Sketching::Denied,
                    Some(_) => Sketching::OtherVersion,
                },
            )
        };
        self.sketching.get().map_or_else(ask, Ok).inspect(|&known| self.sketching.set(Some(known)))
    }

    /// Whether the connection is slow. It times an empty reply against a small one, and only if that was quick against
    /// a large one.
    fn is_slow(&self) -> Result<bool> {
        let time = |bytes: usize| {
            let start = Instant::now();
            self.texts(&sql!("SELECT repeat('x', {bytes})", bytes)).map(|_| start.elapsed())
        };
        let measure = || {
            let round_trip = time(0)?.min(time(0)?);
            let is_late = |bytes: usize| -> Result<bool> {
                Ok(time(bytes)?
                    > round_trip
                        + Duration::from_millis(10)
                        + Duration::from_secs_f64(bytes as f64 / SLOW_CONNECTION))
            };
            // Each size must be late twice, since a busy server can be late once on a fast connection.
            Ok((is_late(16 << 10)? && is_late(16 << 10)?) || (is_late(512 << 10)? && is_late(512 << 10)?))
        };
        let is_slow = self.is_slow.get().map_or_else(measure, Ok).map_err(|error| self.unreadable(error))?;
        self.is_slow.set(Some(is_slow));
        Ok(is_slow)
    }

    fn summed_ahead(&self) -> Option<&SummedAhead> {
        Some(&self.summed_ahead)
    }

    fn workers(&self, settings: &Settings) -> Result<Vec<Box<dyn Connection>>> {
        let snapshot = self.texts(&sql!("SELECT pg_export_snapshot()"))?.concat();
        let import = sql!("SET TRANSACTION SNAPSHOT {snapshot}", snapshot = Sql::text(&snapshot));
        let worker = |_| {
            let worker = Self::new(&self.name, session::dial(&self.name)?.finish()?);
            worker.begin([import.clone()].into_iter())?;
            worker.set(settings.iter().copied())?;
            Ok(worker.connection.into_inner())
        };
        (0..session::jobs()).map(worker).collect()
    }

    fn finish(&self) {
        let mut connection = self.connection.borrow_mut();
        // All was read, so a connection that breaks now has done no harm.
        drop(connection.send(&sql!("COMMIT")).and_then(|()| connection.skip(0)));
    }

    fn finish_after(&self, query: &Sql) -> Result<Vec<String>> {
        let mut connection = self.connection.borrow_mut();
        let sent = connection.send(query).and_then(|()| connection.send(&sql!("COMMIT")));
        // An earlier read may have ended the transaction. That read has reported the error, so it is dropped here.
        sent.and_then(|()| connection.before_commit()).map_or(Ok(Vec::new()), |last| session::texts(&last))
    }

    fn read_on(&self, path: Option<&CStr>, first: usize, query: Sql) -> Result<Box<dyn SourceRows + '_>> {
        self.set(path.map(|path| (c"search_path", path)))?;
        self.run(&sql!("DECLARE rows NO SCROLL CURSOR FOR {query}", query))?;
        path.map_or(Ok(()), |_| self.run(&sql!(OWN_PATH)))?;
        let mut rows =
            RemoteRows { connection: self.connection.borrow_mut(), asked: VecDeque::new(), ended: false };
        rows.ask(first)?;
        rows.connection.flush()?;
        Ok(Box::new(rows))
    }
}

struct RemoteRows<'a> {
    connection: RefMut<'a, Box<dyn Connection>>,
    /// The size of each fetch in flight.
    asked: VecDeque<usize>,
    ended: bool,
}

impl RemoteRows<'_> {
    fn ask(&mut self, rows: usize) -> Result<()> {
        while self.asked.len() < if rows == 1 { ROWS_IN_FLIGHT } else { FETCHES_IN_FLIGHT } {
            self.connection.send(&sql!("FETCH {rows} FROM rows", rows))?;
            self.asked.push_back(rows);
        }
        Ok(())
    }
}

impl SourceRows for RemoteRows<'_> {
    fn next(&mut self, batch: &mut Batch) -> Result<()> {
        if self.ended {
            batch.reset(0);
            return Ok(());
        }
        self.connection.skip(self.asked.len())?;
        self.connection.receive(batch)?;
        // Only a complete reply with too few rows is the end. A broken connection is an error.
        self.ended = self.asked.pop_front() != Some(batch.len());
        self.connection.set_streaming(!self.ended && batch.wire_size() > STREAM_BYTES);
        if self.ended { Ok(()) } else { self.ask(batch.next_fetch()) }
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.connection.set_streaming(false);
        if !self.ended {
            // Waits for the fetches that are still in flight, since their errors belong to this read.
            self.connection.skip(0)?;
        }
        self.connection.send(&sql!("CLOSE rows"))
    }
}
