//! All `unsafe` code of the command: libpq, which makes connections behave as psql's do, and the tasks that share one.
#![allow(unsafe_code)]

mod address;
mod cancel;
mod reply;
pub mod tasks;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null;

pub use address::{Address, Credentials};
pub use cancel::cancel_all;
use engine::error::{Code, Error, Result};
use engine::seam::TypeOid;
pub use reply::{Reply, Status};

/// The start of each statement, by which a DBA knows it in `pg_stat_activity`.
const MARKER: &str = "/* syncunit */ ";

/// Unless the connection string says otherwise, a server that has vanished is given up on within two minutes.
const DEFAULTS: [(&CStr, &CStr); 5] = [
    (c"fallback_application_name", c"syncunit"),
    (c"keepalives_idle", c"60"),
    (c"keepalives_interval", c"10"),
    (c"keepalives_count", c"6"),
    (c"tcp_user_timeout", c"120000"),
];

/// A value for a statement's `$1`, `$2` and so on, in binary form.
pub struct Parameter {
    pub ty: TypeOid,
    pub value: Option<Vec<u8>>,
}

/// A connection in pipeline mode. Dropping it ends its transaction.
pub struct Pipeline {
    raw: *mut pq_sys::PGconn,
    /// Whether a reply that was due has not come. After a failed write, libpq still calls the connection good.
    lacks_a_reply: bool,
    _cancel: cancel::Registration,
}

/// The text of a C string from libpq, which may be null.
unsafe fn text(text: *const c_char) -> Option<String> {
    // SAFETY: guaranteed by the caller.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

pub fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| {
        Error::new(Code::CharacterNotInRepertoire, "a text holds a zero byte, which PostgreSQL cannot store")
            .hint("Remove it.")
    })
}

/// For an empty user or password, libpq would take those of whoever has started this program.
fn typed_options(Credentials { user, password }: &Credentials) -> Result<[(&'static CStr, CString); 2]> {
    if user.is_empty() || password.is_empty() {
        return Err(Error::new(
            Code::SqlclientUnableToEstablishSqlconnection,
            "the name or the password is empty",
        ));
    }
    Ok([(c"user", c_string(user)?), (c"password", c_string(password)?)])
}

impl Pipeline {
    /// `on_notice` is given the server's notices and warnings.
    pub fn connect(address: &Address, on_notice: fn(Error)) -> Result<Self> {
        let given = c_string(address.with_password())?;
        let timeout = std::env::var_os("PGCONNECT_TIMEOUT").is_none().then_some((c"connect_timeout", c"30"));
        let login =
            address.login.as_ref().map(typed_options).transpose()?.into_iter().flatten().collect::<Vec<_>>();
        // Of two options with one name the later wins, and `dbname` is expanded into all that it holds.
        let options =
            DEFAULTS.into_iter().chain(timeout).chain([(c"dbname", &*given), (c"client_encoding", c"UTF8")]);
        let options = options.chain(login.iter().map(|(name, value)| (*name, value.as_c_str())));
        let (names, values): (Vec<_>, Vec<_>) =
            options.map(|(name, value)| (name.as_ptr(), value.as_ptr())).chain([(null(), null())]).unzip();
        // SAFETY: both arrays end with a null, and libpq accepts a null connection everywhere.
        unsafe {
            let raw = pq_sys::PQconnectdbParams(names.as_ptr(), values.as_ptr(), 1);
            let pipeline = Self { raw, lacks_a_reply: false, _cancel: cancel::Registration::of(raw) };
            if pq_sys::PQstatus(raw) != pq_sys::ConnStatusType::CONNECTION_OK
                || pq_sys::PQenterPipelineMode(raw) != 1
            {
                return Err(pipeline.own_error(Code::SqlclientUnableToEstablishSqlconnection));
            }
            if address.login.is_some() && pq_sys::PQconnectionUsedPassword(raw) != 1 {
                return Err(Error::new(
                    Code::SqlclientUnableToEstablishSqlconnection,
                    "the server has let this role in without asking for its password, so anyone could sign in as it. Have pg_hba.conf ask for one",
                ));
            }
            pq_sys::PQsetNoticeReceiver(raw, Some(pass_notice), on_notice as *mut c_void);
            Ok(pipeline)
        }
    }

    fn own_error(&self, code: Code) -> Error {
        // SAFETY: libpq returns a C string.
        Error::new(code, unsafe { text(pq_sys::PQerrorMessage(self.raw)) }.unwrap_or_default().trim_end())
    }

    /// The error for a connection that has broken.
    pub fn failure(&self) -> Error {
        self.own_error(Code::ConnectionFailure)
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status == 1 { Ok(()) } else { Err(self.failure()) }
    }

    /// The server's version, as `server_version_num` has it.
    pub fn version(&self) -> i32 {
        // SAFETY: the connection is ours.
        unsafe { pq_sys::PQserverVersion(self.raw) }
    }

    pub fn is_broken(&self) -> bool {
        // SAFETY: the connection is ours.
        self.lacks_a_reply || unsafe { pq_sys::PQstatus(self.raw) != pq_sys::ConnStatusType::CONNECTION_OK }
    }

    /// Queues a statement, whose rows will come in binary form.
    pub fn send(&mut self, statement: &str, parameters: &[Parameter]) -> Result<()> {
        let statement = c_string(&[MARKER, statement].concat())?;
        let too_large = |_| {
            Error::new(Code::ProgramLimitExceeded, "a value is too large to send")
                .hint("Ask for fewer rows at a time.")
        };
        let lengths = parameters.iter().map(|it| c_int::try_from(it.value.as_ref().map_or(0, Vec::len)));
        let lengths: Vec<_> = lengths.collect::<std::result::Result<_, _>>().map_err(too_large)?;
        let types: Vec<_> = parameters.iter().map(|it| it.ty.0).collect();
        let values: Vec<_> = parameters
            .iter()
            .map(|it| it.value.as_ref().map_or(null(), |value| value.as_ptr().cast()))
            .collect();
        let binary = vec![1; parameters.len()];
        // SAFETY: each array has an element for each parameter, and libpq copies all that it needs.
        self.check(unsafe {
            pq_sys::PQsendQueryParams(
                self.raw,
                statement.as_ptr(),
                parameters.len() as c_int,
                types.as_ptr(),
                values.as_ptr(),
                lengths.as_ptr(),
                binary.as_ptr(),
                1,
            )
        })
    }

    /// Queues two commands. The reply to the second has the statement's columns, and nothing is run.
    pub fn describe(&mut self, statement: &str, parameters: &[Parameter]) -> Result<()> {
        let (statement, types) = (c_string(statement)?, Vec::from_iter(parameters.iter().map(|it| it.ty.0)));
        let unnamed = c"".as_ptr();
        // SAFETY: the array has that many elements.
        unsafe {
            self.check(pq_sys::PQsendPrepare(
                self.raw,
                unnamed,
                statement.as_ptr(),
                types.len() as c_int,
                types.as_ptr(),
            ))?;
            self.check(pq_sys::PQsendDescribePrepared(self.raw, unnamed))
        }
    }

    /// Sends what is queued. After an error, the server passes over all statements up to this point.
    pub fn sync(&mut self) -> Result<()> {
        // SAFETY: the connection is ours.
        self.check(unsafe { pq_sys::PQpipelineSync(self.raw) })
    }

    /// Has the next statement's rows come one at a time, so that libpq never holds them all.
    pub fn row_by_row(&mut self) {
        // SAFETY: the connection is ours. If libpq declines, the rows come together, which every reader can take.
        unsafe { pq_sys::PQsetSingleRowMode(self.raw) };
    }

    /// Waits for the next reply. `None` ends the replies to one statement.
    fn reply(&mut self) -> Option<Reply> {
        // SAFETY: the connection is ours, and so is the result.
        unsafe { Reply::new(pq_sys::PQgetResult(self.raw)) }
    }

    /// Waits for a reply that must come.
    pub fn due_reply(&mut self) -> Result<Reply> {
        self.reply().ok_or_else(|| {
            self.lacks_a_reply = true;
            self.failure()
        })
    }

    /// Waits for the one reply to the next statement.
    pub fn whole_reply(&mut self) -> Result<Reply> {
        let reply = self.due_reply()?;
        while !self.is_broken() && self.reply().is_some() {}
        Ok(reply)
    }

    /// Drops all replies up to the next `sync`.
    pub fn skip_to_sync(&mut self) -> Result<()> {
        while !self.is_broken() {
            // The end of one statement's replies is always followed by another reply.
            if self.reply().map_or_else(|| self.due_reply(), Ok)?.status() == Status::Sync {
                return Ok(());
            }
        }
        Err(self.failure())
    }
}

/// # Safety
/// `on_notice` is the function that `connect` was given.
unsafe extern "C" fn pass_notice(on_notice: *mut c_void, report: *const pq_sys::PGresult) {
    // SAFETY: guaranteed by the caller, and libpq keeps the report alive.
    unsafe {
        reply::report(report).into_iter().for_each(std::mem::transmute::<*mut c_void, fn(Error)>(on_notice))
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: the connection is ours.
        unsafe { pq_sys::PQfinish(self.raw) }
    }
}
