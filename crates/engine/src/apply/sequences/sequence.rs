//! A sequence that fills a column, and where it stands.

use serde::Deserialize;

use crate::error::Result;
use crate::seam::TableOid;
use crate::session;

#[derive(Deserialize)]
pub struct Sequence {
    pub name: String,
    pub column: String,
    pub increment: i64,
    pub min: i64,
    pub max: i64,
    pub bytes: i16,
    pub oid: TableOid,
    pub start: i64,
    pub cache: i64,
}

pub struct SequenceState {
    pub last_value: i64,
    pub is_called: bool,
}

pub fn sequences_of(table: TableOid) -> Result<Vec<Sequence>> {
    sql!(include_str!("../sequences.sql"), table).catalog_rows()
}

impl Sequence {
    pub fn state(&self) -> Result<SequenceState> {
        session::sequence_state(self.oid)
            .map(|(last_value, is_called)| SequenceState { last_value, is_called })
    }
}
