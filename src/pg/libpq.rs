//! A libpq connection that never blocks the backend, with several statements in flight.

mod attempt;

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_int, c_void};
use std::time::{Duration, Instant};

pub(super) use attempt::Attempt;
use engine::error::{Code, Error, Result, pack_state};
use engine::seam::{Batch, Connection};
use engine::sql::Sql;
use pgrx::pg_sys;
use pq_sys::ExecStatusType;

use super::guard::from_server_lossy;
use super::query::statement_text;

const NAP: Duration = Duration::from_micros(700);

/// A libpq connection. Dropping it ends the remote transaction. No error can skip the drop, since none jumps over Rust
/// frames.
pub struct Libpq {
    raw: *mut pq_sys::PGconn,
    /// For each statement that was sent and whose result has not been read: whether it may fail.
    pending: VecDeque<bool>,
    /// Set while many rows are on their way.
    streaming: bool,
    /// Why the server ended the session, if it said so. libpq has a pointer to it.
    farewell: Box<OnceCell<CString>>,
    /// How an error names the server if the connection breaks, such as `source "design"`.
    shown: Option<String>,
}

struct Reply(*mut pq_sys::PGresult);

/// Whether libpq knows the option, and postgres_fdw would pass it on.
pub(super) fn is_option(name: &CStr) -> bool {
    // SAFETY: the array ends with a null keyword.
    unsafe {
        let options = pq_sys::PQconndefaults();
        assert!(!options.is_null(), "out of memory");
        let mut known = (0..).map(|i| &*options.add(i)).take_while(|option| !option.keyword.is_null());
        let found = known.any(|option| {
            CStr::from_ptr(option.keyword) == name
                && !CStr::from_ptr(option.dispchar).to_bytes().contains(&b'D')
        });
        pq_sys::PQconninfoFree(options);
        found
    }
}

impl Libpq {
    fn new(raw: *mut pq_sys::PGconn) -> Self {
        Self { raw, pending: VecDeque::new(), streaming: false, farewell: Box::default(), shown: None }
    }

    /// Readies a connection that has just been made.
    fn into_pipeline(self, code: Code) -> Result<Self> {
        // SAFETY: the connection is open, and `farewell` outlives it.
        let is_set = unsafe {
            pq_sys::PQsetNoticeReceiver(self.raw, Some(keep_farewell), self.farewell_pointer());
            pq_sys::PQsetnonblocking(self.raw, 1) == 0 && pq_sys::PQenterPipelineMode(self.raw) == 1
        };
        if is_set { Ok(self) } else { Err(self.libpq_error(code)) }
    }

    fn farewell_pointer(&self) -> *mut c_void {
        std::ptr::from_ref(&*self.farewell).cast_mut().cast()
    }

    pub(super) fn used_password(&self) -> bool {
        // SAFETY: the connection is open.
        unsafe { pq_sys::PQconnectionUsedPassword(self.raw) == 1 }
    }

    /// Sleeps until the socket is ready, and says whether it is. A cancel ends the sleep.
    fn wait(&self, events: u32, deadline: Option<Instant>) -> bool {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = if left.is_some() { pg_sys::WL_TIMEOUT } else { 0 };
        let wanted = events | timeout | pg_sys::WL_LATCH_SET | pg_sys::WL_EXIT_ON_PM_DEATH;
        let milliseconds = left.map_or(-1, |left| left.as_micros().div_ceil(1000).min(60_000) as i64);
        // SAFETY: the latch is this backend's, and the socket is open.
        let happened = unsafe {
            let (latch, socket) = (pg_sys::MyLatch, pq_sys::PQsocket(self.raw));
            let happened = pg_sys::WaitLatchOrSocket(
                latch,
                wanted as c_int,
                socket,
                milliseconds,
                pg_sys::PG_WAIT_EXTENSION,
            );
            pg_sys::ResetLatch(latch);
            happened as u32
        };
        super::guard::check_interrupts();
        happened & events != 0
    }

    fn libpq_error(&self, code: Code) -> Error {
        // SAFETY: libpq returns a C string.
        Error::new(code, unsafe { from_server_lossy(pq_sys::PQerrorMessage(self.raw)) }.trim_end())
    }

    /// The error for a broken connection. A server that ends a session says why, as for a timeout. libpq may notice the
    /// closed socket before it has looked at that message, so the rest of the input is gone through.
    fn failure(&self) -> Error {
        let mut error = self.libpq_error(Code::ConnectionFailure);
        // libpq's own errors have no SQLSTATE.
        if ["out of memory", "cannot allocate memory"].iter().any(|words| error.message.contains(words)) {
            error.0.state = Code::OutOfMemory as i32;
            return error;
        }
        // Each statement has a result, the end of its results, and a sync.
        let results = if self.has_ended() { 3 * (self.pending.len() + 1) } else { 0 };
        // SAFETY: `PQgetResult` is only called once it cannot block, and the message is a C string.
        unsafe {
            (0..results)
                .take_while(|_| pq_sys::PQisBusy(self.raw) == 0)
                .for_each(|_| drop(self.take_reply()));
            let said = self.farewell.get().map(|message| from_server_lossy(message.as_ptr()));
            self.lost(said.map_or(error, |message| Error::new(Code::ConnectionFailure, message)))
        }
    }

    fn lost(&self, error: Error) -> Error {
        self.shown.iter().fold(error, |error, server| error.having_lost(server))
    }

    fn cut_short(&self) -> Error {
        self.lost(Error::new(Code::ConnectionFailure, "The server's reply was cut short."))
    }

    fn check(&self, succeeded: bool) -> Result<()> {
        if succeeded { Ok(()) } else { Err(self.failure()) }
    }

    /// # Safety
    /// libpq is not busy, or this would block.
    unsafe fn take_reply(&self) -> Option<Reply> {
        // SAFETY: guaranteed by the caller. libpq accepts a null result.
        unsafe {
            let reply = pq_sys::PQgetResult(self.raw);
            keep_farewell(self.farewell_pointer(), reply);
            (!reply.is_null()).then(|| Reply(reply))
        }
    }

    fn queue(&mut self, statement: &Sql, bytes: Option<&[u8]>) -> Result<()> {
        let (text, count, bytes) =
            (statement_text(statement)?, bytes.is_some().into(), bytes.unwrap_or_default());
        let (ty, value, length) = (u32::from(pg_sys::BYTEAOID), bytes.as_ptr().cast(), bytes.len() as c_int);
        // SAFETY: the connection is open, each array has its one element, and libpq copies all.
        self.check(unsafe {
            pq_sys::PQsendQueryParams(self.raw, text.as_ptr(), count, &ty, &value, &length, &1, 1) == 1
                && pq_sys::PQpipelineSync(self.raw) == 1
        })?;
        self.pending.push_back(false);
        Ok(())
    }

    /// Says whether there is input, after a short sleep if need be. A server sends every 8 kB, and waking a reader each
    /// time costs the server more than the sending.
    fn let_rows_gather(&self) -> bool {
        // SAFETY: the connection is open, and the array has the one element.
        let has_input = || unsafe {
            let mut socket =
                libc::pollfd { fd: pq_sys::PQsocket(self.raw), events: libc::POLLIN, revents: 0 };
            libc::poll(&raw mut socket, 1, 0) > 0
        };
        super::guard::check_interrupts();
        has_input() || {
            std::thread::sleep(NAP);
            has_input()
        }
    }

    fn next_reply(&mut self) -> Result<Option<Reply>> {
        // SAFETY: the connection is open, and `PQgetResult` is only called once it cannot block.
        unsafe {
            while pq_sys::PQisBusy(self.raw) == 1 {
                let unsent = pq_sys::PQflush(self.raw);
                self.check(unsent >= 0 && pq_sys::PQsocket(self.raw) >= 0)?;
                // A flush that has to wait also reads.
                if pq_sys::PQisBusy(self.raw) == 1 {
                    let writing = if unsent == 1 { pg_sys::WL_SOCKET_WRITEABLE } else { 0 };
                    if !(self.streaming && unsent == 0 && self.let_rows_gather()) {
                        self.wait(pg_sys::WL_SOCKET_READABLE | writing, None);
                    }
                    self.check(pq_sys::PQconsumeInput(self.raw) == 1)?;
                }
            }
            Ok(self.take_reply())
        }
    }
}

impl Connection for Libpq {
    fn set_name(&mut self, name: String) {
        self.shown = Some(name);
    }

    fn set_streaming(&mut self, is_streaming: bool) {
        self.streaming = is_streaming;
    }

    fn in_flight(&self) -> usize {
        self.pending.len()
    }

    fn has_ended(&self) -> bool {
        // SAFETY: the connection does not block. The first read may get the server's last message, and only the
        // second the end of the stream.
        (0..2).any(|_| unsafe { pq_sys::PQconsumeInput(self.raw) } == 0)
    }

    fn send(&mut self, statement: &Sql) -> Result<()> {
        self.queue(statement, None)
    }

    fn send_with(&mut self, statement: &Sql, bytes: &[u8]) -> Result<()> {
        self.queue(statement, Some(bytes))
    }

    fn try_send(&mut self, statement: &Sql) -> Result<()> {
        self.send(statement)?;
        self.pending.back_mut().into_iter().for_each(|may_fail| *may_fail = true);
        Ok(())
    }

    fn forgive(&mut self) {
        self.streaming = false;
        self.pending.iter_mut().for_each(|may_fail| *may_fail = true);
    }

    fn version(&self) -> i32 {
        // SAFETY: the connection is open.
        unsafe { pq_sys::PQserverVersion(self.raw) }
    }

    fn receive(&mut self, batch: &mut Batch) -> Result<()> {
        let may_fail = self.pending.pop_front() == Some(true);
        let reply = self.next_reply()?.ok_or_else(|| self.cut_short())?;
        let outcome = match (reply.status(), reply.error()) {
            (ExecStatusType::PGRES_TUPLES_OK | ExecStatusType::PGRES_COMMAND_OK, _) => {
                reply.copy_to(batch);
                Ok(())
            }
            _ if self.farewell.get().is_some() => return Err(self.failure()),
            (_, Some(_)) if may_fail => Ok(()),
            (_, Some(error)) if error.is_of_class(&["08"]) => Err(self.lost(error)),
            (_, Some(error)) => Err(error),
            (_, None) => return Err(self.failure()),
        };
        // Reads the end of the statement's results, and then its sync. If they are lost, the server's own error is
        // reported in preference.
        let mut is_synced = || {
            Ok(
                matches!((self.next_reply()?, self.next_reply()?), (None, Some(sync)) if sync.status() == ExecStatusType::PGRES_PIPELINE_SYNC),
            )
        };
        let is_synced: Result<bool> = is_synced();
        outcome.and_then(|()| if is_synced? { Ok(()) } else { Err(self.cut_short()) })
    }

    fn flush(&mut self) -> Result<()> {
        // SAFETY: the connection is open.
        unsafe {
            loop {
                match pq_sys::PQflush(self.raw) {
                    1 => self.wait(pg_sys::WL_SOCKET_READABLE | pg_sys::WL_SOCKET_WRITEABLE, None),
                    status => return self.check(status == 0),
                };
                self.check(pq_sys::PQconsumeInput(self.raw) == 1)?;
            }
        }
    }
}

/// Keeps the message of a FATAL report, which libpq takes for a notice while no statement is in flight.
///
/// # Safety
/// `farewell` points to that field of a connection.
unsafe extern "C" fn keep_farewell(farewell: *mut c_void, report: *const pq_sys::PGresult) {
    // SAFETY: guaranteed by the caller, and a field is a C string or null.
    unsafe {
        let [severity, message] = [b'V', b'M'].map(|code| pq_sys::PQresultErrorField(report, code.into()));
        if !severity.is_null() && !message.is_null() && CStr::from_ptr(severity) == c"FATAL" {
            (*farewell.cast::<OnceCell<CString>>()).get_or_init(|| CStr::from_ptr(message).into());
        }
    }
}

impl Reply {
    fn status(&self) -> ExecStatusType {
        // SAFETY: the result is alive.
        unsafe { pq_sys::PQresultStatus(self.0) }
    }

    fn copy_to(&self, batch: &mut Batch) {
        // SAFETY: rows and fields stay within the counts, and each value within its length.
        unsafe {
            let width = pq_sys::PQnfields(self.0);
            batch.reset(width as usize);
            for row in 0..pq_sys::PQntuples(self.0) {
                for field in 0..width {
                    let length = pq_sys::PQgetlength(self.0, row, field) as usize;
                    if length == 0 && pq_sys::PQgetisnull(self.0, row, field) == 1 {
                        batch.write_null();
                    } else {
                        let value = pq_sys::PQgetvalue(self.0, row, field).cast::<u8>();
                        batch.write(|out| out.extend_from_slice(std::slice::from_raw_parts(value, length)));
                    }
                }
            }
        }
    }

    /// The server's own report, if it sent one.
    fn error(&self) -> Option<Error> {
        // SAFETY: the result is alive, and a field is a C string or null.
        let field = |code: u8| unsafe {
            let text = pq_sys::PQresultErrorField(self.0, code.into());
            (!text.is_null()).then(|| from_server_lossy(text))
        };
        let mut error = Error::with_state(pack_state(&field(b'C')?), field(b'M')?);
        error.0.detail = field(b'D');
        error.0.hint = field(b'H');
        Some(error.of_a_source(field(b'R').is_some_and(|routine| routine == "exec_stmt_raise")))
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        // SAFETY: the result is ours.
        unsafe { pq_sys::PQclear(self.0) }
    }
}

impl Drop for Libpq {
    fn drop(&mut self) {
        // SAFETY: the connection is ours, and neither call can raise an error.
        unsafe {
            pq_sys::PQfinish(self.raw);
            pg_sys::ReleaseExternalFD();
        }
    }
}
