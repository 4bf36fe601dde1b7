//! Connects through a foreign server and a user mapping, by postgres_fdw's own rules.

use std::ffi::{CStr, CString};
use std::time::{Duration, Instant};

use engine::error::{Code, Error, Result};
use engine::seam::{Connection, Dialing};
use engine::session::no_such_server;
use engine::sql::Sql;
use pgrx::pg_sys;

use super::guard::catch;
use super::libpq::{Attempt, is_option};
use super::list::elements;

/// Unless the server's options say otherwise, a source that has vanished is given up on within two
/// minutes, so that an unattended job gets on to the next one.
const DEFAULTS: [(&CStr, &CStr); 5] = [
    (c"connect_timeout", c"30"),
    (c"keepalives_idle", c"60"),
    (c"keepalives_interval", c"10"),
    (c"keepalives_count", c"6"),
    (c"tcp_user_timeout", c"120000"),
];

type Options = Vec<(CString, CString)>;

/// The server's OID, if it is a postgres_fdw server that the current role may use.
fn server_id(name: &str) -> Result<u32> {
    #[derive(serde::Deserialize)]
    struct Server {
        id: u32,
        usable: bool,
        is_postgres: bool,
    }
    let query = sql!(
        "SELECT s.oid::int8 AS id, has_server_privilege(s.oid, 'USAGE') AS usable,
                p.prosrc IS NOT DISTINCT FROM 'postgres_fdw_handler' AS is_postgres
         FROM pg_foreign_server s
         JOIN pg_foreign_data_wrapper w ON w.oid = s.srvfdw
         LEFT JOIN pg_proc p ON p.oid = w.fdwhandler
         WHERE s.srvname::text = {name}",
        name = Sql::text(name)
    );
    match query.rows::<Server>()?.pop() {
        None => Err(no_such_server(name)),
        Some(Server { usable: false, is_postgres: true, .. }) => Err(Error::new(
            Code::InsufficientPrivilege,
            format!("permission denied for foreign server \"{name}\""),
        )
        .hint("The entity's owner needs GRANT USAGE ON FOREIGN SERVER.")),
        Some(Server { is_postgres: false, .. }) => {
            Err(Error::new(Code::WrongObjectType, format!("server \"{name}\" is not a postgres_fdw server"))
                .hint("Put its foreign tables in a schema, and pass that as source_schema without a source."))
        }
        Some(server) => Ok(server.id),
    }
}

/// A connection that is being made.
struct Login {
    name: String,
    attempt: Attempt,
    timeout: Option<Duration>,
    needs_password: bool,
}

fn failed(name: &str, error: Error) -> Error {
    error.during(format!("could not connect to source \"{name}\""))
}

/// Starts to connect as the current role.
pub fn dial(name: &str) -> Result<Box<dyn Dialing>> {
    let server = pg_sys::Oid::from(server_id(name)?);

    // SAFETY: both look-ups return a struct with a list of options, or raise an error.
    let (mut options, mapping) = catch(|| unsafe {
        let mapping = pg_sys::GetUserMapping(pg_sys::GetUserId(), server);
        Ok((read((*pg_sys::GetForeignServer(server)).options), read((*mapping).options)))
    })
    .map_err(|error| {
        failed(name, error).or_hint("The entity's owner needs a CREATE USER MAPPING for the server.")
    })?;

    // Without a password of the role's own, the connection would borrow the identity of this server's process.
    let waived = value(&mapping, c"password_required").is_some_and(|value| {
        ["false", "off"].iter().any(|no| value.to_bytes().eq_ignore_ascii_case(no.as_bytes()))
    });
    // SAFETY: reads the current role.
    let needs_password = !waived && !unsafe { pg_sys::superuser() };
    options.splice(..0, DEFAULTS.map(|(name, value)| (name.into(), value.into())));
    options.extend(mapping);
    if needs_password && value(&options, c"password").is_none_or(CStr::is_empty) {
        return Err(password_required(
            name,
            "A role that is not a superuser must give a password in its user mapping.",
        ));
    }

    options.retain(|(name, _)| is_option(name));
    // SAFETY: the name is a static C string.
    let encoding = unsafe { CStr::from_ptr(pg_sys::GetDatabaseEncodingName()) };
    options.push((c"client_encoding".into(), encoding.into()));
    options.push((c"fallback_application_name".into(), c"syncunit".into()));
    // libpq leaves this option to the caller when it does not block.
    let seconds =
        value(&options, c"connect_timeout").and_then(|value| value.to_str().ok()?.trim().parse::<u32>().ok());
    let timeout = seconds.filter(|&seconds| seconds > 0).map(|seconds| Duration::from_secs(seconds.into()));

    Ok(Box::new(Login { name: name.to_owned(), attempt: Attempt::start(options), timeout, needs_password }))
}

impl Dialing for Login {
    fn is_over(&mut self) -> bool {
        self.attempt.advance(Some(Instant::now())).unwrap_or(true)
    }

    fn finish(self: Box<Self>) -> Result<Box<dyn Connection>> {
        let Self { name, attempt, timeout, needs_password } = *self;
        let name = &name;
        let connection = attempt.finish(timeout).map_err(|error| {
            failed(name, error).hint(
                "Check that the server is up, and the options of the foreign server and the user mapping.",
            )
        })?;
        if needs_password && !connection.used_password() {
            return Err(password_required(
                name,
                "A role that is not a superuser cannot use a server that asks for no password.",
            ));
        }
        Ok(Box::new(connection))
    }
}

fn password_required(server: &str, detail: &str) -> Error {
    Error::new(
        Code::ProhibitedSqlStatementAttempted,
        format!("source \"{server}\" needs a password"),
    )
    .detail(detail)
    .hint(
        "Use password authentication, or have a superuser set password_required 'false' on the user mapping.",
    )
}

fn value<'a>(options: &'a Options, name: &CStr) -> Option<&'a CStr> {
    options.iter().rfind(|option| option.0.as_c_str() == name).map(|option| option.1.as_c_str())
}

/// # Safety
/// `list` is a list of `DefElem`, or null.
unsafe fn read(list: *mut pg_sys::List) -> Options {
    // SAFETY: guaranteed by the caller.
    unsafe {
        let option = |option: *mut pg_sys::Node| {
            let option = option.cast::<pg_sys::DefElem>();
            (CStr::from_ptr((*option).defname).into(), CStr::from_ptr(pg_sys::defGetString(option)).into())
        };
        elements(list).into_iter().map(option).collect()
    }
}
