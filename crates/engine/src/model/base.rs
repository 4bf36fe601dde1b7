//! The base: what the source had in each row when the two sides last agreed on it. It makes a compare three-way.
//!
//! A base holds a 64-bit *digest* of each value, and never the value itself.

mod account;
mod decide;
mod layout;
mod page;
mod who;

pub use account::{Account, Clash, Part, Unsettled};
pub use decide::Sighting;
pub use layout::{Layout, digest_of};
pub use page::{BaseMove, PageWriter, Pages, Patch, decode_page, decode_patched_page, key_bytes, key_order};
use serde::{Deserialize, Serialize};
pub use who::ThreeWay;

use crate::error::Result;
use crate::session::Spool;
use crate::words::LocalEdits;

/// The base of one value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub there: i64,
    /// The digest of the value here. It equals `there` unless a trigger rewrote the value when it was applied.
    pub here: i64,
}

/// The base of one row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Was {
    Absent,
    /// Only one side had the row when it was first compared, so nobody knows who changed it.
    Unknown,
    /// A cell for each column of the `Layout`. A cell is `None` if its column has differed since it was first compared.
    Row(Vec<Option<Cell>>),
}

/// What a base has for one key.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The digests of the key. In a table without a key, those of all columns and the number of the copy.
    pub key: Vec<i64>,
    pub was: Was,
    /// Whether this side had the row when it was last looked at.
    pub is_here: bool,
    /// Whether this side differed from the base when the row was last looked at. If so, the base must move once the two
    /// sides turn out equal.
    pub is_open: bool,
}

/// What it means that a base has no entry for a key.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    /// The row has not been compared yet.
    Unknown,
    /// The row has not been compared yet, and is taken to be unedited at the source.
    AsThere,
    /// The whole table has been compared, and neither side had the row.
    Absent,
}

/// How many entries there are, and how many have each flag.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Census {
    pub entries: i64,
    pub here: i64,
    pub open: i64,
}

/// How far the rows of this side have been checked against a base.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Horizon {
    /// A digest of the table's files and types. Once it changes, `xid` says nothing about the table's rows.
    pub footing: u64,
    /// All transactions below this id had ended when the rows were checked.
    pub xid: i64,
}

/// All of a base but its entries. There is one for each table of an entity, and each origin of its rows.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BaseHead {
    pub layout: Layout,
    pub missing: Missing,
    /// A digest of the filters under which `missing` holds.
    pub filters: u64,
    /// Identifies the source's database, to tell it from a clone that has replaced it.
    pub identity: Option<String>,
    /// The sum of the table's file nodes when its columns were last looked at. It shows whether the table was rewritten
    /// since.
    pub files: Option<i64>,
    pub horizon: Option<Horizon>,
    pub census: Census,
}

/// Which base a run has judged a table by, and which of its columns.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunBase {
    /// The origin of the base. `None` if the run read another source than the entity's own, for which there is no base.
    pub origin: Option<String>,
    pub layout: Layout,
    pub local_edits: LocalEdits,
}

/// What the bases have made of a run's changes.
pub struct Outcomes {
    /// `id, changed, account` of each change that is not a mirror's, in the order of `id`.
    pub accounts: Spool,
    /// `id, theirs` of the updates in which some columns stay: the source's values of those, as text.
    pub theirs: Spool,
    /// `id, is_settled` of the changes that are not written.
    pub unwritten: Spool,
    /// `id, kind, cause, reason` of the changes that need someone's decision, and of the unwritten changes, whose
    /// `kind` is NULL.
    pub reasons: Spool,
}

impl Outcomes {
    pub fn new() -> Result<Self> {
        Ok(Self {
            accounts: Spool::of(columns!(id: INT8, changed: TEXT, account: TEXT))?,
            theirs: Spool::of(columns!(id: INT8, theirs: TEXT_ARRAY))?,
            unwritten: Spool::of(columns!(id: INT8, is_settled: INT8))?,
            reasons: Spool::of(columns!(id: INT8, kind: TEXT, cause: INT8, reason: TEXT))?,
        })
    }
}

impl Cell {
    pub fn of(digest: i64) -> Option<Self> {
        Some(Self { there: digest, here: digest })
    }
}

impl Was {
    /// The base against which a side that has this row, or lacks it for `None`, counts as unchanged.
    pub fn of(row: Option<&[i64]>) -> Self {
        row.map_or(Self::Absent, |row| Self::Row(row.iter().copied().map(Cell::of).collect()))
    }

    pub fn cells(&self) -> &[Option<Cell>] {
        if let Self::Row(cells) = self { cells } else { &[] }
    }
}

impl Census {
    pub fn plus(self, other: Self) -> Self {
        Self {
            entries: self.entries + other.entries,
            here: self.here + other.here,
            open: self.open + other.open,
        }
    }

    /// Adds the entry to the counts, or subtracts it if `sign` is -1.
    pub fn add(&mut self, entry: &Entry, sign: i64) {
        self.entries += sign;
        self.here += sign * i64::from(entry.is_here);
        self.open += sign * i64::from(entry.is_open);
    }
}
