//! The settings that give an expression or a conversion its meaning, as the session that set it up had them.
//!
//! A call runs under the fixed settings, on every server, so that a value has one text form. The stored ones hold only
//! while the expression itself is evaluated.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ops::{BitAnd, BitOr};

use serde::{Deserialize, Serialize};

use super::oids::{self, TypeOid};
use super::scope::FIXED_SETTINGS;
use crate::sql::Sql;

/// A set of the settings that can be stored.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Needs(u16);

pub(crate) const STORED: [(&CStr, Needs); 10] = [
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
    /// The settings whose values name a locale or a text search configuration, which another server may lack or define
    /// otherwise.
    pub const LOCALE: Self =
        Self(Self::MONEY.0 | Self::NUMBER_FORMAT.0 | Self::TIME_FORMAT.0 | Self::TEXT_SEARCH.0);
    pub const BUT_LOCALE: Self = Self(Self::ALL.0 & !Self::LOCALE.0);

    pub const OF_A_ROW: Self = Self(Self::BUT_LOCALE.0 | Self::MONEY.0);

    /// The settings on which the text of a built-in type depends, if it depends on any.
    pub fn of_scalar(ty: TypeOid) -> Option<Self> {
        match ty {
            oids::DATE | oids::TIME | oids::TIMETZ | oids::TIMESTAMP | oids::TIMESTAMPTZ => Some(Self::DATES),
            oids::INTERVAL => Some(Self::INTERVAL_STYLE),
            oids::FLOAT4 | oids::FLOAT8 => Some(Self::FLOAT_DIGITS),
            oids::BYTEA => Some(Self::BYTEA_OUTPUT),
            oids::MONEY => Some(Self::MONEY),
            _ => None,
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

/// Stored settings by name. A setting that is missing has its fixed value, or else the server's default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoredSettings(pub(crate) BTreeMap<String, String>);

pub(crate) fn fixed_value(name: &CStr) -> Option<&'static str> {
    FIXED_SETTINGS.iter().find(|setting| setting.0 == name).and_then(|setting| setting.1.to_str().ok())
}

pub(crate) fn setting_name(name: &'static CStr) -> &'static str {
    name.to_str().unwrap_or_default()
}

impl StoredSettings {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&'static CStr, Needs, &str)> {
        STORED.iter().filter_map(|&(name, needs)| Some((name, needs, self.get(setting_name(name))?)))
    }

    pub(crate) fn keeping(&self, wanted: impl Fn(&CStr, Needs, &str) -> bool) -> Self {
        let chosen = self.all().filter(|&(name, needs, value)| wanted(name, needs, value));
        Self(chosen.map(|(name, _, value)| (setting_name(name).to_owned(), value.to_owned())).collect())
    }

    pub fn only(&self, wanted: Needs) -> Self {
        self.keeping(|name, needs, value| needs.meets(wanted) && fixed_value(name) != Some(value))
    }

    /// Which settings it has.
    pub fn needs(&self) -> Needs {
        self.all().fold(Needs::NONE, |all, setting| all | setting.1)
    }

    /// Splits the settings into sets of one setting each.
    pub fn each(&self) -> impl Iterator<Item = Self> {
        self.all().map(|setting| self.only(setting.1))
    }

    /// Whether an expression with these needs means the same on another server.
    pub fn hold_anywhere(&self, needs: Needs) -> bool {
        self.only(needs & Needs::LOCALE).is_empty()
    }

    /// Wraps a value so that it is worked out under the fixed settings, inside a query that runs under these stored
    /// ones.
    pub fn lifted_around(&self, value: &Sql) -> Sql {
        under(value, self.all().filter_map(|(name, ..)| Some((name, fixed_value(name)?))).collect())
    }
}

/// Wraps a value so that it is worked out under the settings. This is plain SQL, so that a source needs nothing
/// installed.
///
/// A select list is worked out from left to right, so the settings are set before the value is computed. The outer
/// condition puts the earlier settings back, and OFFSET keeps it from running before the select list.
pub(crate) fn under(value: &Sql, settings: Vec<(&'static CStr, &str)>) -> Sql {
    if settings.is_empty() {
        return value.clone();
    }
    let (mut earlier, mut set, mut reset) = (Vec::new(), Vec::new(), Vec::new());
    for (n, (name, value)) in settings.into_iter().enumerate() {
        let name = Sql::text(setting_name(name));
        earlier.push(sql!("pg_catalog.current_setting({name}) AS s{n}", name, n));
        set.push(sql!("pg_catalog.set_config({name}, {value}, true)", name, value = Sql::text(value)));
        reset.push(sql!("pg_catalog.set_config({name}, s.s{n}, true)", name, n));
    }
    let all_run = |calls| sql!("pg_catalog.num_nonnulls({calls})::pg_catalog.bool", calls = Sql::list(calls));
    sql!(
        "(SELECT s.v FROM (SELECT {earlier}, CASE WHEN {set} THEN {value} END AS v OFFSET 0) s WHERE {reset})",
        earlier = Sql::list(earlier),
        set = all_run(set),
        value,
        reset = all_run(reset)
    )
}
