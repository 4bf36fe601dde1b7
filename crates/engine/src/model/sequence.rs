//! What a compare has learnt of the source's sequences, for an apply that has no connection to ask.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The sequence behind a column at the source.
#[derive(Serialize, Deserialize)]
pub struct SourceSequence {
    pub start: i64,
    pub increment: i64,
    /// The last value that the sequence has handed out. `None` if it has handed out none, or may not be read.
    pub last_value: Option<i64>,
}

/// The source's sequences, by the `table_id` of our table and then the id of the column.
pub type SourceSequences = BTreeMap<i32, BTreeMap<i32, SourceSequence>>;
