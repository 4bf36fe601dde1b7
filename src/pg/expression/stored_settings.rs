//! The settings that give an expression or a conversion its meaning, as the session that set it up had them.
//!
//! A call runs under the fixed settings, on every server, so that a value has one text form. The stored ones hold only
//! while the expression itself is evaluated.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::ops::{BitAnd, BitOr};

use pgrx::pg_sys;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::pg::session::{FIXED_SETTINGS, as_if_caller_had, caller_setting, default_setting, with_settings};
use crate::pg::text::{from_server_lossy, to_server};
use crate::sql::Sql;

/// A set of the settings that can be stored.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Needs(u16);

const STORED: [(&CStr, Needs); 10] = [
    (c"TimeZone", Needs::TIME_ZONE),
    (c"DateStyle", Needs::DATE_STYLE),
    (c"timezone_abbreviations", Needs::ABBREVIATIONS),
    (c"IntervalStyle", Needs::INTERVAL_STYLE),
    (c"extra_float_digits", Needs::FLOAT_DIGITS),
    (c"bytea_output", Needs::BYTEA_OUTPUT),
    (c"lc_monetary", Needs::MONEY),
    (c"lc_numeric", Needs::NUMBER_FORMAT),
    (c"lc_time", Needs::TIME_FORMAT),
    (c"default_text_search_config", Needs::TEXT_SEARCH),
];

impl Needs {
    pub const NONE: Self = Self(0);
    pub const TIME_ZONE: Self = Self(1);
    pub const DATE_STYLE: Self = Self(1 << 1);
    pub const ABBREVIATIONS: Self = Self(1 << 2);
    pub const INTERVAL_STYLE: Self = Self(1 << 3);
    pub const FLOAT_DIGITS: Self = Self(1 << 4);
    pub const BYTEA_OUTPUT: Self = Self(1 << 5);
    pub const MONEY: Self = Self(1 << 6);
    pub const NUMBER_FORMAT: Self = Self(1 << 7);
    pub const TIME_FORMAT: Self = Self(1 << 8);
    pub const TEXT_SEARCH: Self = Self(1 << 9);
    pub const ALL: Self = Self((1 << 10) - 1);

    pub const DATES: Self = Self(Self::TIME_ZONE.0 | Self::DATE_STYLE.0 | Self::ABBREVIATIONS.0);
    /// Their values name a locale or a configuration, which another server may lack or define otherwise.
    pub const LOCALE: Self =
        Self(Self::MONEY.0 | Self::NUMBER_FORMAT.0 | Self::TIME_FORMAT.0 | Self::TEXT_SEARCH.0);
    pub const BUT_LOCALE: Self = Self(Self::ALL.0 & !Self::LOCALE.0);

    /// What a conversion from or to these types of this server may depend on.
    pub fn of_types(types: impl IntoIterator<Item = u32>) -> Self {
        types.into_iter().fold(Self::NONE, |all, ty| all | Self::of_type(ty.into()))
    }

    fn of_type(ty: pg_sys::Oid) -> Self {
        use pg_sys::*;
        if ty == InvalidOid {
            return Self::NONE;
        }
        // SAFETY: catalog look-ups, which raise an error for a missing type.
        unsafe {
            match getBaseType(ty) {
                DATEOID | TIMEOID | TIMETZOID | TIMESTAMPOID | TIMESTAMPTZOID => Self::DATES,
                INTERVALOID => Self::INTERVAL_STYLE,
                FLOAT4OID | FLOAT8OID => Self::FLOAT_DIGITS,
                BYTEAOID => Self::BYTEA_OUTPUT,
                MONEYOID => Self::MONEY,
                ty if type_is_rowtype(ty) => Self::BUT_LOCALE | Self::MONEY,
                ty => [get_element_type(ty), get_range_subtype(ty), get_multirange_range(ty)]
                    .into_iter()
                    .fold(Self::NONE, |all, part| all | Self::of_type(part)),
            }
        }
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self & other != Self::NONE
    }
}

impl BitOr for Needs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Needs {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// By name. One that is missing has its fixed value, or else the server's default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoredSettings(BTreeMap<String, String>);

fn fixed(name: &CStr) -> Option<&'static str> {
    FIXED_SETTINGS.iter().find(|setting| setting.0 == name).and_then(|setting| setting.1.to_str().ok())
}

fn text(name: &'static CStr) -> &'static str {
    name.to_str().unwrap_or_default()
}

impl StoredSettings {
    /// Those of the session that has made this call.
    pub fn of_caller() -> Self {
        let setting = |&(name, needs): &(&'static CStr, Needs)| {
            // SAFETY: it is a C string.
            let value = unsafe { from_server_lossy(caller_setting(name)?.as_ptr()) };
            // Other spellings of a fixed value would cost time for nothing.
            let value = match (needs, value.as_str()) {
                (Needs::TIME_ZONE, "Etc/UTC") => "UTC",
                (Needs::FLOAT_DIGITS, "1" | "2") => "3",
                (_, "POSIX" | "C.UTF-8" | "C.utf8") => "C",
                (_, value) => value,
            };
            (fixed(name) != Some(value)).then(|| (text(name).to_owned(), value.to_owned()))
        };
        Self(STORED.iter().filter_map(setting).collect())
    }

    /// The caller's, if they are other than these.
    pub fn callers_if_other(&self) -> Option<Self> {
        Some(Self::of_caller()).filter(|callers| callers != self)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn all(&self) -> impl Iterator<Item = (&'static CStr, Needs, &str)> {
        STORED.iter().filter_map(|&(name, needs)| Some((name, needs, self.get(text(name))?)))
    }

    fn keeping(&self, wanted: impl Fn(&CStr, Needs, &str) -> bool) -> Self {
        let kept = self.all().filter(|&(name, needs, value)| wanted(name, needs, value));
        Self(kept.map(|(name, _, value)| (text(name).to_owned(), value.to_owned())).collect())
    }

    pub fn only(&self, wanted: Needs) -> Self {
        self.keeping(|name, needs, value| needs.meets(wanted) && fixed(name) != Some(value))
    }

    /// Those that are not in force on this server anyway.
    pub fn unusual(&self) -> Self {
        self.keeping(|name, _, value| match fixed(name) {
            Some(fixed) => fixed != value,
            None => default_setting(name).to_bytes() != value.as_bytes(),
        })
    }

    /// Which settings it has.
    pub fn needs(&self) -> Needs {
        self.all().fold(Needs::NONE, |all, setting| all | setting.1)
    }

    /// Each of its settings alone.
    pub fn each(&self) -> impl Iterator<Item = Self> {
        self.all().map(|setting| self.only(setting.1))
    }

    /// Whether what has these needs means the same on another server.
    pub fn hold_anywhere(&self, needs: Needs) -> bool {
        self.only(needs & Needs::LOCALE).is_empty()
    }

    /// As `with_settings` takes them.
    pub fn pairs(&self) -> Result<Vec<(&'static CStr, CString)>> {
        self.all().map(|(name, _, value)| Ok((name, to_server(value)?))).collect()
    }

    /// Runs `work` here under them.
    pub fn during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let pairs = self.unusual().pairs()?;
        with_settings(&pairs.iter().map(|(name, value)| (*name, value.as_c_str())).collect::<Vec<_>>(), work)
    }

    /// Has `work` read the literals in expressions as a session with these settings would. An amount of money is
    /// read as an export writes it. Without any settings, the caller's hold.
    pub fn as_callers<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let literal = |&(name, needs): &(&'static CStr, Needs)| {
            let stored = self.get(text(name)).filter(|_| !needs.meets(Needs::LOCALE));
            Some(to_server(stored.or(fixed(name))?).map(|value| (name, value)))
        };
        let settings = STORED.iter().filter(|_| !self.is_empty()).filter_map(literal);
        as_if_caller_had(settings.collect::<Result<_>>()?, work)
    }

    /// For those that a user has written. A locale is only looked for where it is needed.
    pub fn check(&self) -> Result<()> {
        let names = || STORED.iter().map(|setting| text(setting.0));
        if let Some(name) = self.0.keys().find(|name| !names().any(|known| known == *name)) {
            return Err(Error::invalid(format!("unknown setting \"{name}\""))
                .hint(format!("The settings are: {}.", names().collect::<Vec<_>>().join(", "))));
        }
        self.only(Needs::BUT_LOCALE).during(|| Ok(()))
    }

    /// A value that is worked out under those of the settings that it needs. Its literals are not.
    pub fn around(&self, value: &Sql, needs: Needs) -> Sql {
        let settings = self.only(needs).unusual();
        under(value, settings.all().map(|(name, _, value)| (name, value)).collect())
    }

    /// The reverse, in a query that runs under them: a value that is worked out under the fixed settings.
    pub fn lifted_around(&self, value: &Sql) -> Sql {
        under(value, self.all().filter_map(|(name, ..)| Some((name, fixed(name)?))).collect())
    }
}

/// It is plain SQL, so that a source needs nothing installed. A select list is worked out from left to right, and
/// OFFSET keeps the outer condition, which puts the earlier values back, from running before it.
fn under(value: &Sql, settings: Vec<(&'static CStr, &str)>) -> Sql {
    if settings.is_empty() {
        return value.clone();
    }
    let (mut kept, mut set, mut reset) = (Vec::new(), Vec::new(), Vec::new());
    for (n, (name, value)) in settings.into_iter().enumerate() {
        let name = Sql::text(text(name));
        kept.push(sql!("pg_catalog.current_setting({name}) AS s{n}", name, n));
        set.push(sql!("pg_catalog.set_config({name}, {value}, true)", name, value = Sql::text(value)));
        reset.push(sql!("pg_catalog.set_config({name}, s.s{n}, true)", name, n));
    }
    let all_run = |calls| sql!("pg_catalog.num_nonnulls({calls})::pg_catalog.bool", calls = Sql::list(calls));
    sql!(
        "(SELECT s.v FROM (SELECT {kept}, CASE WHEN {set} THEN {value} END AS v OFFSET 0) s WHERE {reset})",
        kept = Sql::list(kept),
        set = all_run(set),
        value,
        reset = all_run(reset)
    )
}
