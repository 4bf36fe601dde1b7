//! The screen's addresses, and the way in which they spell many units.

use std::collections::BTreeSet;

use engine::error::{Code, Error, Result};
use engine::model::UnitFilter;
use itertools::Itertools;

/// The most bytes of units in an address. The web server takes no address of more than 64 kB.
pub const LONGEST: usize = 60_000;
const MOST_UNITS: usize = 1_000_000;

pub type Units = BTreeSet<i64>;

/// `3-7,9` for the units 3 to 7 and 9.
pub fn spell<'a>(units: impl IntoIterator<Item = &'a i64>) -> String {
    let ranges = units.into_iter().sorted().map(|&unit| (unit, unit));
    let ranges =
        ranges.coalesce(|a, b| if b.0.saturating_sub(a.1) <= 1 { Ok((a.0, b.1)) } else { Err((a, b)) });
    ranges
        .map(|(first, last)| if first == last { first.to_string() } else { format!("{first}-{last}") })
        .join(",")
}

pub fn too_many() -> Error {
    Error::new(Code::ProgramLimitExceeded, "these are too many units for one review")
        .detail("A review takes a million units, in about 4,000 separate stretches.")
}

/// The inverse of `spell`.
pub fn units(spelled: &str) -> Result<Units> {
    let range = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let range =
            first.parse().ok().zip(last.parse().ok()).filter(|(first, last): &(i64, i64)| first <= last);
        range.map(|(first, last)| first..=last).ok_or_else(|| Error::invalid("this address is damaged"))
    };
    let ranges: Vec<_> = spelled.split_terminator(',').map(range).try_collect()?;
    let units = ranges.into_iter().flatten().take(MOST_UNITS + 1).collect_vec();
    if units.len() > MOST_UNITS { Err(too_many()) } else { Ok(units.into_iter().collect()) }
}

/// A name that nobody can guess.
pub fn random_name() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has random numbers");
    hex::encode(bytes)
}

/// The path, if it is one of this site. A browser takes `//host` and `/\host` for another site.
pub fn local(path: &str) -> &str {
    let is_local = path.starts_with('/')
        && !path[1..].starts_with(['/', '\\'])
        && path.bytes().all(|byte| byte.is_ascii_graphic());
    if is_local { path } else { "/" }
}

pub fn run(run: i64) -> String {
    format!("/runs/{run}")
}

pub fn query(filter: &UnitFilter) -> String {
    serde_urlencoded::to_string(filter).expect("a filter has only plain fields")
}

/// In an address, pages are counted from 1.
pub fn list(run: i64, filter: &UnitFilter, page: u32) -> String {
    format!(
        "/runs/{run}?{}",
        [query(filter), format!("page={}", page + 1)].iter().filter(|part| !part.is_empty()).join("&")
    )
}

pub fn unit(run: i64, unit: i64) -> String {
    format!("/runs/{run}/units/{unit}")
}

/// The units stand between two fixed parts, so that a link which a mail program has cut short leads nowhere, and not to fewer units.
pub fn pick<'a>(run: i64, units: impl IntoIterator<Item = &'a i64>, action: &str) -> String {
    format!("/runs/{run}/picks/{}/{action}", spell(units))
}

pub fn review<'a>(run: i64, units: impl IntoIterator<Item = &'a i64>) -> String {
    pick(run, units, "review")
}

pub fn apply(apply: i64) -> String {
    format!("/applies/{apply}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_spelled_as_ranges_and_read_back() {
        let some = Units::from([1, 3, 4, 5, 9, i64::MAX]);
        assert_eq!(spell(&some), "1,3-5,9,9223372036854775807");
        assert_eq!(units(&spell(&some)).ok(), Some(some));
        assert_eq!(units("").ok(), Some(Units::new()));
        for bad in ["1-", "-1", "5-3", "1,,2", "x", "1-9223372036854775807", "1-600000,1-600000"] {
            assert!(units(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn no_path_leads_to_another_site() {
        assert_eq!(local("/runs/1?search=a%20b"), "/runs/1?search=a%20b");
        for foreign in
            ["//example.com", "/\\example.com", "https://example.com", "/\t/example.com", "", "/\r\nx: y"]
        {
            assert_eq!(local(foreign), "/", "{foreign}");
        }
    }
}
