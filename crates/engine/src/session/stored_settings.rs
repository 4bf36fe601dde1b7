//! Takes the stored settings from the caller's session, and puts them in force again.

use std::ffi::{CStr, CString};

use super::current::host;
use super::scopes::{with_settings, within};
use super::text::{from_server_lossy, to_server};
use crate::error::{Error, Result};
use crate::seam::{Needs, STORED, Scope, StoredSettings, TypeOid, fixed_value, setting_name, under};
use crate::sql::Sql;

impl Needs {
    /// What a conversion from or to these types of the destination may depend on.
    pub fn of_types(types: impl IntoIterator<Item = TypeOid>) -> Self {
        types.into_iter().fold(Self::NONE, |all, ty| all | host().needs_of_type(ty))
    }
}

impl StoredSettings {
    /// The settings of the session that has made this call.
    pub fn of_caller() -> Self {
        let setting = |&(name, needs): &(&'static CStr, Needs)| {
            let value = from_server_lossy(host().caller_setting(name)?.as_bytes());
            // Other spellings of a fixed value would cost time for nothing.
            let value = match (needs, value.as_str()) {
                (Needs::TIME_ZONE, "Etc/UTC") => "UTC",
                (Needs::FLOAT_DIGITS, "1" | "2") => "3",
                (_, "POSIX" | "C.UTF-8" | "C.utf8") => "C",
                (_, value) => value,
            };
            (fixed_value(name) != Some(value)).then(|| (setting_name(name).to_owned(), value.to_owned()))
        };
        Self(STORED.iter().filter_map(setting).collect())
    }

    /// The caller's settings, if they differ from these.
    pub fn callers_if_other(&self) -> Option<Self> {
        Some(Self::of_caller()).filter(|callers| callers != self)
    }

    /// Only the settings that are not in force on this server anyway.
    pub fn unusual(&self) -> Self {
        self.keeping(|name, _, value| match fixed_value(name) {
            Some(fixed) => fixed != value,
            None => host().default_setting(name).to_bytes() != value.as_bytes(),
        })
    }

    /// The settings in the form that `with_settings` takes.
    pub fn pairs(&self) -> Result<Vec<(&'static CStr, CString)>> {
        self.all().map(|(name, _, value)| Ok((name, to_server(value)?))).collect()
    }

    /// Runs `work` at the destination under these settings.
    pub fn during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let pairs = self.unusual().pairs()?;
        with_settings(&pairs.iter().map(|(name, value)| (*name, value.as_c_str())).collect::<Vec<_>>(), work)
    }

    /// Has `work` read the literals in expressions as a session with these settings would. An amount of money is read
    /// as an export writes it. If no settings are stored, the caller's own hold.
    pub fn as_callers<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let literal = |&(name, needs): &(&'static CStr, Needs)| {
            let stored = self.get(setting_name(name)).filter(|_| !needs.meets(Needs::LOCALE));
            Some(to_server(stored.or(fixed_value(name))?).map(|value| (name, value)))
        };
        let settings = STORED.iter().filter(|_| !self.is_empty()).filter_map(literal);
        within(Scope::AsIfCallerHad(settings.collect::<Result<_>>()?), work)
    }

    /// Validates settings that a user has written. Locale settings are not tried, since a locale need only exist where
    /// it is used.
    pub fn check(&self) -> Result<()> {
        let names = || STORED.iter().map(|setting| setting_name(setting.0));
        if let Some(name) = self.0.keys().find(|name| !names().any(|known| known == *name)) {
            return Err(Error::invalid(format!("unknown setting \"{name}\""))
                .hint(format!("The settings are: {}.", names().collect::<Vec<_>>().join(", "))));
        }
        self.only(Needs::BUT_LOCALE).during(|| Ok(()))
    }

    /// Wraps a value so that it is worked out under the stored settings that it `needs`. The literals in it are still
    /// read under the query's settings.
    pub fn around(&self, value: &Sql, needs: Needs) -> Sql {
        let settings = self.only(needs).unusual();
        under(value, settings.all().map(|(name, _, value)| (name, value)).collect())
    }
}
