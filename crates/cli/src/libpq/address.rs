//! A connection string as psql takes it: a URL, `key=value` pairs, or a database's name.

use std::ptr::null_mut;

use engine::error::{Error, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{c_string, text};

/// It has no `Debug` and no `Display`, so that its password cannot be printed by mistake.
#[derive(Clone)]
pub struct Address {
    given: String,
    /// The options that were given, less the secret ones.
    public: Vec<(String, String)>,
    has_password: bool,
    pub(super) login: Option<Credentials>,
}

/// What a person has typed to sign in. Like `Address`, it cannot be printed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    pub user: String,
    pub password: String,
}

impl Address {
    /// `what` names the argument for an error, which never quotes the string.
    pub fn parse(given: &str, what: &str) -> Result<Self> {
        let is_name = !given.contains('=') && !given.contains("://");
        let public =
            if is_name { Some(vec![("dbname".to_owned(), given.to_owned())]) } else { options(given)? };
        // A password with a bare @ or / in a URL spills into the host or the database's name, which errors would show.
        let has_spilled = |(name, value): &(String, String)| match name.as_str() {
            _ if value.contains("password=") && !name.ends_with("password") => true,
            "host" => !value.starts_with('/') && value.trim_start_matches('@').contains('@'),
            "port" => !value.bytes().all(|byte| byte.is_ascii_digit() || byte == b','),
            "dbname" => value.contains('@') && (value.contains(':') || given.contains(&format!("/{value}"))),
            _ => false,
        };
        let public = public.filter(|options| !options.iter().any(has_spilled)).ok_or_else(|| {
            Error::invalid(format!("{what} is no valid connection string"))
                .hint("Write it as postgresql://user@host:5432/database, or as 'host=... dbname=...'. In a URL, a password's @, / and % are written %40, %2F and %25.")
        })?;
        let is_secret = |(name, _): &(String, String)| {
            ["password", "secret", "_key"].iter().any(|end| name.ends_with(end))
        };
        let (secret, public): (Vec<_>, _) = public.into_iter().partition(is_secret);
        Ok(Self { given: given.to_owned(), public, has_password: !secret.is_empty(), login: None })
    }

    /// With a `login`, a connection is only made if the server has checked that very password.
    pub fn signed_in_as(self, login: Option<Credentials>) -> Self {
        Self { login, ..self }
    }

    pub fn has_password(&self) -> bool {
        self.has_password
    }

    pub(super) fn with_password(&self) -> &str {
        &self.given
    }

    /// The same connection without its secrets, to be shown or stored.
    pub fn without_password(&self) -> String {
        let quoted = |value: &str| match value.is_empty() || value.contains([' ', '\'', '\\', '\t', '\n']) {
            true => format!("'{}'", value.replace('\\', "\\\\").replace('\'', "\\'")),
            false => value.to_owned(),
        };
        self.public.iter().map(|(name, value)| format!("{name}={}", quoted(value))).join(" ")
    }
}

/// `None` if libpq cannot read the string.
fn options(given: &str) -> Result<Option<Vec<(String, String)>>> {
    let given = c_string(given)?;
    // SAFETY: the array ends with a null keyword, and each field is a C string or null.
    unsafe {
        let options = pq_sys::PQconninfoParse(given.as_ptr(), null_mut());
        if options.is_null() {
            return Ok(None);
        }
        let all = (0..).map(|place| &*options.add(place)).take_while(|option| !option.keyword.is_null());
        let found = all.filter_map(|option| Some((text(option.keyword)?, text(option.val)?))).collect();
        pq_sys::PQconninfoFree(options);
        Ok(Some(found))
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    fn shown(given: &str) -> Option<String> {
        Address::parse(given, "--to").ok().map(|address| address.without_password())
    }

    #[test]
    fn no_secret_is_kept_for_showing() {
        for given in [
            "postgresql://ann:secret@db/shop",
            "postgres://ann@db/shop?password=secret",
            "host=db dbname=shop user=ann password='secret' sslpassword=secret",
        ] {
            assert_eq!(shown(given).as_deref(), Some("user=ann dbname=shop host=db"), "{given}");
        }
        assert_eq!(shown("my shop's").as_deref(), Some(r"dbname='my shop\'s'"));
    }

    #[test]
    fn a_password_that_would_be_read_as_another_part_is_refused() {
        for given in [
            "postgresql://ann:sec@ret@db/shop",
            "postgresql://ann:sec/ret@db/shop",
            "postgresql://ann:%zz@db",
            "ann:secret@db/shop",
            "postgresql://ann:sec@@ret@db/shop",
            "dbname=shop;password=secret",
            "postgresql://db/shop&password=secret",
        ] {
            assert_eq!(shown(given), None, "{given}");
        }
    }
}
