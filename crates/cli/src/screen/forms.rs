//! What browsers send.

use engine::error::{Error, Result};
use engine::model::UnitFilter;
use engine::words::{Keep, Word};
use serde::Deserialize;

use super::links;
use super::task::{Action, Decision};

const LONGEST_SEARCH: usize = 500;

#[derive(Deserialize)]
pub struct SignIn {
    pub user: String,
    pub password: String,
    pub next: String,
}

/// The query of an address. An empty filter is the same as none.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    search: String,
    entity: String,
    status: String,
    op: String,
    changed: String,
    page: u32,
    along: u32,
    pub before: Option<i64>,
    /// The script asks, and not the person.
    pub in_background: bool,
    /// A random name that each form for an action has.
    pub once: Option<String>,
}

pub fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn word<W: Word>(text: &str) -> Result<Option<W>> {
    given(text).map(|text| W::parse(Some(&text))).transpose()
}

impl Parameters {
    pub fn filter(&self) -> Result<UnitFilter> {
        if self.search.chars().count() > LONGEST_SEARCH {
            return Err(Error::invalid(format!("the search has over {LONGEST_SEARCH} characters")));
        }
        let (search, entity) = (given(self.search.trim()), given(&self.entity));
        Ok(UnitFilter {
            search,
            entity,
            status: word(&self.status)?,
            op: word(&self.op)?,
            changed: word(&self.changed)?,
        })
    }

    /// The page of the units, and that of the units which come along, both counted from 0.
    pub fn pages(&self) -> [u32; 2] {
        [self.page, self.along].map(|page| page.saturating_sub(1))
    }
}

/// A form that has a field several times.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |field| field.0 == name).map(|field| field.1.as_str())
    }

    pub fn one(&self, name: &'static str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn decision(&self, run: i64, units: &str) -> Result<Decision> {
        let comment = self.one("comment").trim().replace("\r\n", "\n");
        Ok(Decision { run, units: links::units(units)?, version: self.one("version").to_owned(), comment })
    }

    /// The button that was pressed has the JSON of the side, and of the change and column if it is about one value.
    pub fn settlement(&self, run: i64, unit: i64) -> Result<Action> {
        let (keep, value): (Keep, _) =
            serde_json::from_str(self.one("choice")).map_err(|_| Error::invalid("this form is damaged"))?;
        Ok(Action::Settle { run, unit, keep, value })
    }
}
