//! What is known of a table's triggers and rules before they run.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::seam::TableOid;

/// The user's triggers and rules on a table or on its partitions.
#[derive(Deserialize)]
pub struct Triggers {
    pub table: TableOid,
    /// The columns that may get another value before an inserted row is checked and stored. They are told from the
    /// text of the triggers' functions, so they only ever decide what is tried, and never what counts as written.
    pub set_on_insert: Vec<String>,
    /// The columns that may get another value before an updated row is checked and stored.
    pub set_on_update: Vec<String>,
    /// The columns of `UPDATE OF`. Naming one in an update fires a trigger, even if its value stays.
    pub watched: Vec<String>,
}

/// A write that a trigger, a rule or a constraint did not let through, though the graph found nothing in its way.
pub struct Refusal {
    pub change: i64,
    pub unit: i64,
    pub error: Error,
}

/// What an apply's triggers and rules wrote to tables that the apply itself did not write.
#[derive(Default, Serialize, Deserialize)]
pub struct SideWrites(pub Vec<SideWrite>);

#[derive(Serialize, Deserialize)]
pub struct SideWrite {
    table_name: String,
    inserts: i64,
    updates: i64,
    deletes: i64,
}

impl SideWrites {
    /// The undo's message on the side writes that it leaves: `... public.note (1 deleted), public.log (2 inserted)`.
    pub fn left_by_undo(&self) -> Option<String> {
        let table = |SideWrite { table_name, inserts, updates, deletes }: &SideWrite| {
            let counts = [(inserts, "inserted"), (updates, "updated"), (deletes, "deleted")];
            let counts = counts.iter().filter(|count| *count.0 > 0);
            format!("{table_name} ({})", counts.map(|(count, done)| format!("{count} {done}")).join(", "))
        };
        let tables = self.0.iter().map(table).join(", ");
        (!tables.is_empty())
            .then(|| format!("the undo does not take back the rows that triggers wrote in {tables}"))
    }
}
