//! What one node of a tree says to its neighbour, and what each keeps of that. It knows nothing of PostgreSQL.

use serde::{Deserialize, Serialize};

use super::TreeNode;
use crate::flow::bundles;
use crate::model::{Bundle, FrozenColumn, RelationName};
use crate::seam::RoleOid;

pub const MAX_PARCEL_ROWS: usize = 100_000;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parcel {
    pub tree: String,
    pub from: String,
    pub to: String,
    pub marks: Marks,
    pub nodes_seen: i64,
    /// The sender's table of nodes, for a child that has seen a different one.
    pub nodes: Option<Vec<TreeNode>>,
    pub repair: Option<Repair>,
    /// The rows. `None` if the parcel only acknowledges.
    pub load: Option<Load>,
    /// The pieces of the load's large values, on the way out. They follow the bundle's JSON, and are read from there.
    #[serde(skip)]
    pub pieces: Vec<u8>,
}

/// The entries that the sender has numbered and that have not been acknowledged.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Load {
    /// The sender has further changes.
    pub more: bool,
    pub tables: Vec<ParcelTable>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub large: Vec<ParcelValue>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParcelValue {
    pub stand_in: String,
    /// How many of the bundle's pieces belong to this value.
    pub pieces: usize,
}

/// One table's entries in a parcel. Each `String` is the text of an array, with an element for each entry.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParcelTable {
    pub table: RelationName,
    pub key: Vec<String>,
    pub numbers: String,
    pub intents: String,
    /// A JSON array of the row's retainers, or NULL where there is no row.
    pub keepers: String,
    /// For each entry: the digest of a probe's row, or those of the old values of a change that a restored node has
    /// made. An insert has one NULL, and a row that comes out of a conflict has no digest.
    pub digests: String,
    pub columns: Vec<FrozenColumn>,
}

/// How far one end of a link has come. Serials and numbers are times in microseconds where the clock allows, so
/// that a node which is restored from a backup does not use one again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Marks {
    /// The serial of this end's newest parcel.
    pub serial: i64,
    /// The serial of the parcel that began the last repair.
    pub epoch: i64,
    /// The highest number of this end's changes that the other end has acknowledged. Changes are numbered with the
    /// serial of the first parcel that has them.
    pub acknowledged: i64,
    pub unacknowledged: Vec<i64>,
    /// The highest number of the other end's changes that has arrived.
    pub received: i64,
}

/// A step of a repair. It goes with every parcel until the other end has taken it up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Repair {
    /// Asks for a repair, with a sum for each bucket of the rows that the two ends share.
    Ask { epoch: i64, sums: Vec<(RelationName, Vec<u32>)> },
    /// Answers with what the answering end had received, which of the two ends have lost something, and the buckets
    /// that differ.
    Answer { received: i64, asker_lost: bool, answerer_lost: bool, differing: Vec<(RelationName, Vec<bool>)> },
}

/// This node's end of the link with a neighbour.
#[derive(Clone, Deserialize)]
pub struct Neighbour {
    pub link_id: i32,
    pub node: String,
    pub is_parent: bool,
    pub server: Option<String>,
    pub login: Option<RoleOid>,
    pub state: LinkState,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LinkState {
    pub marks: Marks,
    /// The serial of the neighbour's newest parcel.
    pub heard: i64,
    /// Whether the neighbour's newest parcel had all of its changes.
    pub has_all: bool,
    pub nodes_seen: i64,
    pub repair: Option<Repair>,
    /// This end was restored, and its repair is not over.
    pub is_behind: bool,
    /// Why rows may differ with no change on its way, until the next repair.
    pub doubt: Option<String>,
    /// How many of this node's rows wait at the other end, and how many are held there. `None` if that is not known.
    #[serde(default)]
    pub left_there: Option<[i64; 2]>,
}

/// What a parcel is to the end that gets it.
#[derive(Debug, PartialEq)]
pub enum Reception {
    /// A newer parcel has come, or will.
    Outdated,
    Next,
    Ask,
    Answer,
    /// One end has lost something. The flags say whether this end has, and whether the other has.
    Lost([bool; 2]),
}

impl Marks {
    pub fn highest(&self) -> i64 {
        self.unacknowledged.last().copied().unwrap_or(self.acknowledged)
    }

    /// Whether the other end knows of something that this one has forgotten.
    pub fn is_behind(&self, other: &Self) -> bool {
        match self.epoch == other.epoch {
            true => {
                self.received < other.acknowledged
                    || (other.received > self.acknowledged && !self.unacknowledged.contains(&other.received))
            }
            false => self.epoch < other.epoch,
        }
    }

    pub fn acknowledge(&mut self, received: i64) {
        self.acknowledged = self.acknowledged.max(received);
        self.unacknowledged.retain(|&number| number > received);
    }

    pub fn restart(&mut self, epoch: i64) {
        *self = Self { serial: self.serial, epoch, ..Self::default() };
    }
}

impl LinkState {
    pub fn reception(&self, Parcel { marks, repair, .. }: &Parcel) -> Reception {
        let asked = match self.repair {
            Some(Repair::Ask { epoch, .. }) => Some(epoch),
            _ => None,
        };
        let lost = [self.marks.is_behind(marks), marks.is_behind(&self.marks)];
        match repair {
            // If both ends ask for a repair, the later request counts.
            Some(Repair::Ask { epoch, .. }) if *epoch > asked.unwrap_or(self.marks.epoch) => Reception::Ask,
            Some(Repair::Answer { .. }) if asked == Some(marks.epoch) => Reception::Answer,
            Some(Repair::Ask { .. }) => Reception::Outdated,
            _ if asked.is_some() || marks.serial <= self.heard => Reception::Outdated,
            _ if lost.contains(&true) => Reception::Lost(lost),
            _ => Reception::Next,
        }
    }
}

impl Neighbour {
    /// The message of a warning that rows may differ from the neighbour's, if there is a reason to think so.
    pub fn doubt(&self) -> Option<String> {
        self.state
            .doubt
            .as_ref()
            .map(|why| format!("rows may differ from those of node \"{}\", since {why}", self.node))
    }
}

impl Parcel {
    pub fn has_entries(&self) -> bool {
        self.load.as_ref().is_some_and(|load| !load.tables.is_empty())
    }

    pub fn has_more(&self) -> bool {
        self.load.as_ref().is_some_and(|load| load.more)
    }
}

impl Parcel {
    pub fn into_bundle(mut self) -> crate::error::Result<Vec<u8>> {
        let pieces = std::mem::take(&mut self.pieces);
        Bundle::Parcel(self).pack(&pieces).map_err(bundles::refusal)
    }
}
