//! Makes a connection without blocking. libpq then leaves `connect_timeout` to its caller, and with it the step from a
//! host that does not answer to the next one.

use std::ffi::{CStr, CString, c_char};
use std::net::{IpAddr, ToSocketAddrs};
use std::ptr::null;
use std::time::{Duration, Instant};

use engine::error::{Code, Error, Result};
use itertools::Itertools;
use pgrx::pg_sys;
use pq_sys::{ConnStatusType, PostgresPollingStatusType as Polling};

use super::Libpq;

const UNABLE: Code = Code::SqlclientUnableToEstablishSqlconnection;
/// The options that list the endpoints.
const LISTS: [&CStr; 3] = [c"host", c"hostaddr", c"port"];

/// A connection that is being made.
pub struct Attempt {
    connection: Libpq,
    state: Polling,
    options: Vec<(CString, CString)>,
    /// The endpoint that libpq is trying, and since when.
    current: (Endpoint, Instant),
}

/// One address of one host. An empty part stands for libpq's default.
#[derive(Clone, PartialEq)]
struct Endpoint {
    host: String,
    address: String,
    port: String,
}

impl Attempt {
    /// Starts to connect. Of two options with the same name, the later wins.
    pub fn start(options: Vec<(CString, CString)>) -> Self {
        let names: Vec<_> = options.iter().map(|o| o.0.as_ptr()).chain([null()]).collect();
        let values: Vec<_> = options.iter().map(|o| o.1.as_ptr()).chain([null()]).collect();
        // SAFETY: both arrays end with a null, and libpq accepts a null connection everywhere.
        let connection = Libpq::new(unsafe {
            pg_sys::ReserveExternalFD();
            pq_sys::PQconnectStartParams(names.as_ptr(), values.as_ptr(), 0)
        });
        let current = (Endpoint::tried_by(&connection), Instant::now());
        Self { connection, state: Polling::PGRES_POLLING_WRITING, options, current }
    }

    /// Goes on until the connection is made, or would have to wait past the deadline. Returns whether it is made.
    pub fn advance(&mut self, deadline: Option<Instant>) -> Result<bool> {
        let this = &self.connection;
        while self.state != Polling::PGRES_POLLING_OK {
            // SAFETY: the connection has been started.
            if unsafe { pq_sys::PQstatus(this.raw) } == ConnStatusType::CONNECTION_BAD {
                return Err(this.libpq_error(UNABLE));
            }
            let reading = self.state == Polling::PGRES_POLLING_READING;
            let event = if reading { pg_sys::WL_SOCKET_READABLE } else { pg_sys::WL_SOCKET_WRITEABLE };
            if this.wait(event, deadline) {
                // SAFETY: the connection has been started.
                self.state = unsafe { pq_sys::PQconnectPoll(this.raw) };
                let endpoint = Endpoint::tried_by(this);
                if endpoint != self.current.0 {
                    self.current = (endpoint, Instant::now());
                }
            } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Each address of each host gets the whole `timeout`, as in libpq's own blocking call.
    pub fn finish(mut self, timeout: Option<Duration>) -> Result<Libpq> {
        let mut failures = Vec::new();
        self.current.1 = Instant::now();
        loop {
            let since = self.current.1;
            match self.advance(timeout.map(|timeout| since + timeout)) {
                Ok(true) => return self.connection.into_pipeline(UNABLE),
                Ok(false) if self.current.1 != since => continue,
                Ok(false) => {
                    let Endpoint { host, port, .. } = &self.current.0;
                    failures.push(format!(
                        "The server at \"{host}\", port {port}, did not answer within connect_timeout."
                    ));
                }
                Err(error) => {
                    failures.push(error.0.message);
                    break;
                }
            }
            let Some(next) = self.without_current() else { break };
            self = next;
        }
        Err(Error::new(UNABLE, failures.join("\n")))
    }

    /// Starts over with the other endpoints, if there are any.
    fn without_current(self) -> Option<Self> {
        let mut others = Endpoint::listed_by(&self.connection);
        others.remove(others.iter().position(|listed| listed.stands_for(&self.current.0))?);
        let parts: [fn(&Endpoint) -> &String; 3] = [|it| &it.host, |it| &it.address, |it| &it.port];
        let Self { connection, mut options, .. } = self;
        drop(connection);
        options.retain(|(name, _)| !LISTS.contains(&name.as_c_str()));
        for (name, part) in LISTS.into_iter().zip(parts) {
            options.push((name.into(), CString::new(others.iter().map(part).join(",")).ok()?));
        }
        (!others.is_empty()).then(|| Self::start(options))
    }
}

impl Endpoint {
    fn tried_by(connection: &Libpq) -> Self {
        // SAFETY: each returns a C string or null.
        unsafe {
            Self {
                host: text(pq_sys::PQhost(connection.raw)),
                address: text(pq_sys::PQhostaddr(connection.raw)),
                port: text(pq_sys::PQport(connection.raw)),
            }
        }
    }

    /// The endpoints that the connection's options list. They are asked of libpq, since the lists may also come from a
    /// service file or the environment.
    fn listed_by(connection: &Libpq) -> Vec<Self> {
        // SAFETY: the array ends with a null keyword, and is freed once its values are copied.
        let [hosts, addresses, ports] = unsafe {
            let options = pq_sys::PQconninfo(connection.raw);
            assert!(!options.is_null(), "out of memory");
            let lists = LISTS.map(|name| {
                let mut all = (0..).map(|i| &*options.add(i)).take_while(|option| !option.keyword.is_null());
                let list = all.find(|option| CStr::from_ptr(option.keyword) == name).map(|it| text(it.val));
                list.unwrap_or_default().split(',').map(str::to_owned).collect_vec()
            });
            pq_sys::PQconninfoFree(options);
            lists
        };
        let listed = (0..hosts.len().max(addresses.len())).map(|n| Self {
            host: hosts.get(n).cloned().unwrap_or_default(),
            address: addresses.get(n).cloned().unwrap_or_default(),
            // A single port serves every host.
            port: ports.get(n).unwrap_or(&ports[0]).clone(),
        });
        listed.flat_map(Self::resolved).collect()
    }

    /// An endpoint for each address of this endpoint's host name. A socket's directory, and a name that is not found,
    /// stay as they are.
    fn resolved(self) -> Vec<Self> {
        let is_name = self.address.is_empty() && !self.host.is_empty() && !self.host.starts_with(['/', '@']);
        match is_name.then(|| (self.host.as_str(), 0).to_socket_addrs()) {
            Some(Ok(found)) => {
                found.map(|it| Self { address: it.ip().to_string(), ..self.clone() }).collect()
            }
            _ => vec![self],
        }
    }

    /// Whether this entry of the lists is the endpoint that libpq reports, which has the defaults filled in.
    fn stands_for(&self, tried: &Self) -> bool {
        let is_same_host = match (self.address.parse::<IpAddr>(), tried.address.parse::<IpAddr>()) {
            (Ok(listed), Ok(tried)) => listed == tried,
            _ => self.host == tried.host || self.host.is_empty(),
        };
        is_same_host && (self.port == tried.port || self.port.is_empty())
    }
}

/// # Safety
/// `value` is a C string, or null.
unsafe fn text(value: *const c_char) -> String {
    // SAFETY: guaranteed by the caller.
    if value.is_null() { String::new() } else { unsafe { CStr::from_ptr(value) }.to_string_lossy().into() }
}
