//! The one error type, in the shape of a PostgreSQL report.
//!
//! An error that PostgreSQL raised leaves the backend waiting for a rollback, so an `Err` is
//! always passed up. Only `session::subtransaction` may swallow one.

pub use crate::sqlstate::{Code, pack_state, unpack_state};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub state: i32,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
    pub context: Option<String>,
    pub schema: Option<String>,
    pub table: Option<String>,
    pub column: Option<String>,
    pub constraint: Option<String>,
    /// A mapping could mend it. Those are set one by one, so at a set-up it is only a warning.
    pub awaits_mapping: bool,
    /// The server whose loss is all that the message reports. A later message that names it too takes its place.
    pub lost: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Error(pub Box<Report>);

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self::with_state(code as i32, message)
    }

    pub fn with_state(state: i32, message: impl Into<String>) -> Self {
        Self(Box::new(Report { state, message: message.into(), ..Report::default() }))
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidParameterValue, message)
    }

    pub fn out_of_range(argument: &str, value: impl std::fmt::Display, hint: impl Into<String>) -> Self {
        Self::invalid(format!("invalid value for {argument}: {value}")).hint(hint)
    }

    /// What the call needs is not in the state that it takes.
    pub fn unready(message: impl Into<String>) -> Self {
        Self::new(Code::ObjectNotInPrerequisiteState, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Code::FeatureNotSupported, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Code::Warning, message)
    }

    pub fn notice(message: impl Into<String>) -> Self {
        Self::new(Code::SuccessfulCompletion, message)
    }

    /// A broken invariant of ours.
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Code::InternalError, message)
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    pub fn awaiting_mapping(mut self) -> Self {
        self.0.awaits_mapping = true;
        self
    }

    /// Says what was being done. The SQLSTATE stays, and the cause moves to the DETAIL.
    pub fn during(mut self, message: impl Into<String>) -> Self {
        if !self.is_interrupt() {
            let cause = std::mem::replace(&mut self.0.message, message.into());
            if self.0.lost.take().is_some_and(|server| self.message.contains(&server)) {
                return self;
            }
            self.0.detail = Some(match self.0.detail.take() {
                Some(detail) => format!("{cause}\n{detail}"),
                None => cause,
            });
        }
        self
    }

    /// Says which server a broken connection led to, since libpq's own message does not.
    pub fn having_lost(self, server: &str) -> Self {
        let mut error = self.during(format!("lost the connection to {server}"));
        error.0.lost = Some(server.to_owned());
        error
    }

    /// Makes a source's own report fit for the user. `is_raised` says that a function has raised it.
    pub fn of_a_source(self, is_raised: bool) -> Self {
        let Report { state, message, detail, hint, .. } = *self.0;
        // Only the hint of a RAISE is meant for the user. PostgreSQL's own hints are about SQL that the user did not write.
        let mut error = Self(Box::new(Report {
            state,
            message,
            detail,
            hint: hint.filter(|_| is_raised),
            ..Report::default()
        }));
        // The source's cancel or shutdown is, to this session, a source that failed.
        if error.is_of_class(&["57"]) {
            error.0.state = Code::ConnectionFailure as i32;
        }
        error
    }

    /// Adds a hint unless the cause came with a better one.
    pub fn or_hint(self, hint: impl Into<String>) -> Self {
        if self.0.hint.is_some() || self.is_interrupt() { self } else { self.hint(hint) }
    }

    /// The message and its DETAIL on one line, for a result column. Only the CONTEXT tells a file's faulty line.
    pub fn summary(&self) -> String {
        let copy_context =
            self.context.iter().flat_map(|it| it.lines()).filter(|line| line.starts_with("COPY "));
        let detail = self.detail.iter().flat_map(|detail| detail.lines()).chain(copy_context).map(str::trim);
        detail.fold(self.message.clone(), |all, line| {
            format!("{all}{} {line}", if all.ends_with('.') { "" } else { ":" })
        })
    }

    /// The message, its DETAIL and its hint on one line, for where nobody sees the error itself.
    pub fn in_full(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}. {hint}", self.summary().trim_end_matches('.')),
            None => self.summary(),
        }
    }

    pub fn is(&self, code: Code) -> bool {
        self.0.state == code as i32
    }

    pub fn is_notice(&self) -> bool {
        self.is(Code::SuccessfulCompletion)
    }

    /// A deadlock or a serialization failure.
    pub fn is_race(&self) -> bool {
        self.is_of_class(&["40"])
    }

    /// A cancel or a timeout, which no retry or fallback may hide.
    pub fn is_interrupt(&self) -> bool {
        self.is(Code::QueryCanceled)
    }

    /// False of errors that come from the server or from other sessions, whichever row was being worked on.
    pub fn may_be_of_a_row(&self) -> bool {
        !self.is_of_class(&["08", "25", "40", "53", "57", "58"])
            && ![Code::LockNotAvailable, Code::DataCorrupted].into_iter().any(|code| self.is(code))
    }

    /// Input functions raise errors of nearly any class, PostGIS's even internal ones.
    pub fn may_be_of_a_value(&self) -> bool {
        self.may_be_of_a_row()
            && !self.is_of_class(&["28", "55"])
            && !self.is(Code::InsufficientPrivilege)
            && !self.is(Code::UniqueViolation)
    }

    /// Something that a statement names does not exist, or may not be used.
    pub fn is_of_a_name(&self) -> bool {
        self.is_of_class(&["0A", "3F", "42"])
    }

    /// Whether the SQLSTATE is of one of these two-character classes.
    pub fn is_of_class(&self, classes: &[&str]) -> bool {
        classes.iter().any(|class| self.0.state & 0xfff == pack_state(class))
    }
}

impl std::ops::Deref for Error {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}
