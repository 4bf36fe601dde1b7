//! Who changed what in one row, what was settled, and what that leaves to write.

use serde::{Deserialize, Serialize};

use super::{Cell, Was};
use crate::error::{Error, Result};
use crate::words::{Changed, Keep, LocalEdits};

/// A column that differs, or a row that only one side has.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    /// The column's place in the `Layout`. `None` means the whole row.
    pub column: Option<usize>,
    pub changed: Changed,
    /// The side that `syncunit_settle` was told to keep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep: Option<Keep>,
    /// Whether the part differs only because a trigger rewrote the applied value. Neither side has changed it since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_rewritten: bool,
}

/// What a conflict is about, if the row has one.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clash {
    /// The row's own values, or its delete.
    Values,
    /// Both sides have inserted a row with the same key.
    Inserts,
    /// One side has deleted the row, and the other has changed rows below it.
    Children,
    /// A row above this one has a conflict.
    Parent,
    /// The row has no key, and both sides have changed the number of its copies.
    Copies,
}

/// What a change still needs someone's decision on, the worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unsettled {
    Conflict,
    /// The change would take back an edit made here, as `local_edits` offers to with `warn` and `block`.
    Revert,
    Unknown,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    /// The row's base at the compare.
    pub was: Was,
    /// The digests of the source's row, which become the base when the change is applied.
    pub there: Option<Vec<i64>>,
    /// Empty if the row differs in nothing that a digest shows, as when only its files do.
    pub parts: Vec<Part>,
    pub cause: Clash,
    /// A text such as ` by ann at 2026-01-02 03:04:05+00`, if a capture saw the edit here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub editor: Option<String>,
}

impl Part {
    pub fn new(column: Option<usize>, changed: Changed) -> Self {
        Self { column, changed, keep: None, is_rewritten: false }
    }

    /// Whether the change gives this part the source's value. That is true of an open conflict too, but its change is
    /// blocked.
    pub fn is_written(&self, local_edits: LocalEdits) -> bool {
        match self.keep {
            Some(keep) => keep == Keep::There,
            None => !self.is_rewritten && (self.changed != Changed::Here || local_edits != LocalEdits::Keep),
        }
    }

    /// What is still to be decided about this part. An insert with an unknown base needs no decision, since it can lose
    /// nothing.
    pub fn open(&self, local_edits: LocalEdits, is_insert: bool) -> Option<Unsettled> {
        match self.changed {
            _ if self.keep.is_some() || self.is_rewritten => None,
            Changed::Both => Some(Unsettled::Conflict),
            Changed::Here if local_edits != LocalEdits::Keep => Some(Unsettled::Revert),
            Changed::Unknown if !is_insert => Some(Unsettled::Unknown),
            Changed::Here | Changed::There | Changed::Unknown => None,
        }
    }
}

impl Account {
    /// The parts that someone has changed.
    pub fn edits(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| !part.is_rewritten)
    }

    pub fn changed(&self) -> Changed {
        let has = |changed| self.edits().any(|part| part.changed == changed);
        match () {
            () if has(Changed::Both) => Changed::Both,
            () if has(Changed::Unknown) => Changed::Unknown,
            () => super::ThreeWay::differing(has(Changed::Here), has(Changed::There))
                .who_changed()
                .unwrap_or(Changed::There),
        }
    }

    pub fn is_written(&self, local_edits: LocalEdits) -> bool {
        self.parts.is_empty() || self.parts.iter().any(|part| part.is_written(local_edits))
    }

    /// Whether a part was settled in a way that an apply must record. A part that was only edited here needs no record.
    pub fn is_settled(&self) -> bool {
        self.parts.iter().any(|part| part.keep.is_some() && part.changed != Changed::Here)
    }

    pub fn open(&self, local_edits: LocalEdits, is_insert: bool) -> Option<Unsettled> {
        self.parts.iter().filter_map(|part| part.open(local_edits, is_insert)).min()
    }

    /// Makes all that differs in the row a conflict, so that it is settled with the other rows of its instance.
    pub fn join_conflict(&mut self, cause: Clash) {
        if self.edits().all(|part| part.changed != Changed::Both) {
            self.cause = cause;
        }
        self.parts.iter_mut().filter(|part| !part.is_rewritten).for_each(|part| part.changed = Changed::Both);
    }

    /// The row's base once the change is applied, whichever side's values stand.
    pub fn after(&self) -> Was {
        let Some(there) = &self.there else { return Was::Absent };
        let cell = |(column, &digest): (usize, &i64)| {
            let earlier = self.was.cells().get(column).copied().flatten();
            earlier.filter(|cell| cell.there == digest).or(Cell::of(digest))
        };
        Was::Row(there.iter().enumerate().map(cell).collect())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it has only plain fields")
    }

    pub fn from_json(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| Error::internal(error.to_string()))
    }
}
