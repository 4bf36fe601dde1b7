//! The large values that have arrived, packed and in pieces, for as long as an entry has their stand-in.

use super::by_index;
use crate::error::Result;
use crate::features::tree::model::STAND_IN;
use crate::session::{Spool, as_keeper};
use crate::sql::Sql;

/// Stores pieces that have arrived. `pieces` has `stand_in, number, packed`.
pub fn add(link: i32, pieces: &Spool) -> Result<()> {
    let add = sql!(
        "INSERT INTO syncunit.piece SELECT {link}, * FROM {pieces} ON CONFLICT DO NOTHING",
        link,
        pieces
    );
    as_keeper(|| add.run())
}

/// Calls `each` with the pieces of one value, in their order.
pub fn each(link: i32, stand_in: &str, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let pieces = sql!(
        "SELECT packed FROM syncunit.piece WHERE (link_id, stand_in) = ({link}, {stand_in}) ORDER BY number",
        stand_in = Sql::text(stand_in),
        link
    );
    by_index(|| pieces.each(|row| each(row.bytes(0).unwrap_or_default())))
}

pub fn remove_unused() -> Result<()> {
    let delete = sql!(
        "WITH used AS MATERIALIZED (
             SELECT link_id, value FROM syncunit.incoming, jsonb_each_text(version) WHERE starts_with(value, {start}))
         DELETE FROM syncunit.piece p WHERE (link_id, stand_in) NOT IN (TABLE used)",
        start = Sql::text(STAND_IN)
    );
    as_keeper(|| delete.run())
}
