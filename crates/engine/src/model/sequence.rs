//! What a compare has learnt of the source's sequences, for an apply that has no connection to ask.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The sequence behind a column at the source.
#[derive(Serialize, Deserialize)]
pub struct SourceSequence {
    pub start: i64,
    pub increment: i64,
    /// `None` if it may not be read, or has handed out no value.
    pub last_value: Option<i64>,
}

/// By the `table_id` of our table, and the id of its column.
pub type SourceSequences = BTreeMap<i32, BTreeMap<i32, SourceSequence>>;
