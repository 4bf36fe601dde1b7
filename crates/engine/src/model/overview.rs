//! A stored run as people see it, in a report or a drawing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::seam::TableOid;
use crate::words::{Changed, Gist, Op, Status};

/// How a page shows a time, for `to_char`.
pub const TIME_FORMAT: &str = "'YYYY-MM-DD HH24:MI TZ'";

/// Counts of changes, indexed by `Op`.
pub type UnitCounts = [i64; 3];

#[derive(Serialize, Deserialize)]
pub struct RunHead {
    pub id: i64,
    pub database: String,
    /// Without it, a page shows the command's verbs in place of calls.
    pub has_extension: bool,
    pub sources: Vec<String>,
    pub entities: Vec<String>,
    pub run_by: String,
    pub started_at: String,
    pub now: String,
    pub tables: Vec<TableHead>,
}

#[derive(Serialize, Deserialize)]
pub struct TableHead {
    pub oid: TableOid,
    pub name: String,
    pub entity: String,
    pub counts: UnitCounts,
    pub whole: bool,
    pub is_dropped: bool,
    /// How many rows only the destination has, and are not to be deleted.
    #[serde(rename = "kept")]
    pub spared: i64,
    /// How many units of the table's entity were edited only here, whether they are listed or not.
    pub units_kept: i64,
    pub filter: Option<String>,
    pub ignored: Vec<String>,
    pub notes: Vec<String>,
}

/// The units of one entity that have one status.
#[derive(Serialize, Deserialize)]
pub struct Total {
    pub entity: String,
    pub status: Status,
    pub units: i64,
}

#[derive(Serialize, Deserialize)]
pub struct UnitHead {
    pub id: i64,
    pub entity: String,
    /// The instance's key as people read it, such as `form_id 7`.
    pub key: String,
    pub label: Option<String>,
    /// What happens to the unit's main row.
    pub op: Option<Op>,
    pub counts: UnitCounts,
    pub status: Status,
    pub reason: Option<String>,
    /// The parts of the reason. Empty if the run has only its text.
    pub remarks: Vec<Remark>,
    /// The other tables that the reason tells of.
    pub reason_tables: Vec<TableOid>,
    /// Who changed the instance. `None` for a mirror, which has no base.
    pub changed: Option<Changed>,
    /// Whether the unit has an unknown change, which is never pulled.
    pub is_unknown: bool,
    /// Whether the unit needs someone's decision on an edit made here.
    pub is_disputed: bool,
    /// How many units it requires directly.
    pub requires: usize,
}

/// One thing that blocks a unit or warns of it. Runs store this as JSON.
#[derive(Serialize, Deserialize)]
pub struct Remark {
    pub gist: Gist,
    /// `Blocked` or `Warning`.
    pub status: Status,
    /// How many of the unit's changes it is about.
    pub changes: i64,
    /// What the first of those does, and to which table.
    pub op: Option<Op>,
    pub table: Option<String>,
    /// Whether the text of the reason names a constraint.
    #[serde(default)]
    pub is_of_a_constraint: bool,
    /// The tables at the two ends, if it is about a reference.
    pub referencing: Option<String>,
    pub referenced: Option<String>,
    /// The columns, if it is about a unique constraint.
    pub columns: Option<String>,
    /// How many referencing rows are in the way. Only those who can select the unit's `reason_tables` may know.
    pub users: Option<i64>,
    #[serde(default)]
    pub has_more_users: bool,
    /// The other units that it is about.
    #[serde(default)]
    pub units: Vec<i64>,
    /// What it deletes of those, such as `2 rows of page`.
    pub deleted: Option<String>,
}

/// Which units of a run are looked for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UnitFilter {
    /// Words of which each must stand in the entity's name, the label or the key. A number also finds the unit with that id.
    pub search: Option<String>,
    pub entity: Option<String>,
    pub status: Option<Status>,
    /// The unit has such a change.
    pub op: Option<Op>,
    pub changed: Option<Changed>,
}

/// One call of `syncunit_approve`, as far as it concerns some units.
#[derive(Serialize, Deserialize)]
pub struct GivenApproval {
    pub by: String,
    pub at: String,
    pub comment: Option<String>,
    /// For how many of the units it still holds, and for how many it has ended.
    pub holding: i64,
    pub ended: i64,
}

/// `unit` requires `needs`.
#[derive(Serialize, Deserialize)]
pub struct Need {
    pub unit: i64,
    pub needs: i64,
    pub constraints: String,
}

/// Units and what they require, as far as it was read.
#[derive(Default, Serialize, Deserialize)]
pub struct UnitGraph {
    pub units: BTreeMap<i64, UnitHead>,
    pub needs: BTreeMap<i64, Vec<Need>>,
}

#[derive(Serialize, Deserialize)]
pub struct ChangeHead {
    pub id: i64,
    pub unit: i64,
    pub table: TableOid,
    pub op: Op,
    pub key: String,
    pub status: Status,
    pub reason: Option<String>,
}

/// What any choice among some units brings along.
pub struct Along {
    /// The units to choose from that are left out, and so bring nothing.
    pub left_out: Vec<i64>,
    /// The changes that the units pull. `None` if they are too many to list.
    pub pulled: Option<Vec<Pulled>>,
}

/// Changes that the same units pull.
pub struct Pulled {
    /// The unit that has the changes. `None` stands for the units that are too many to name.
    pub unit: Option<i64>,
    /// The units that pull the changes, as places in the list of units to choose from.
    pub by: Vec<usize>,
    pub counts: UnitCounts,
}

impl UnitHead {
    pub fn name(&self) -> &str {
        self.label.as_deref().filter(|label| !label.trim().is_empty()).unwrap_or(&self.key)
    }
}

impl UnitGraph {
    pub fn needs_of(&self, unit: i64) -> &[Need] {
        self.needs.get(&unit).map_or(&[], Vec::as_slice)
    }
}
