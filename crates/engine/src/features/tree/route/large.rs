//! Reads the large values of a routed table, and puts those that have come back into their rows.

use itertools::Itertools;

use super::rows::{has_stand_in, sent_text, typed, with_keys};
use crate::error::Result;
use crate::features::tree::model::Routed;
use crate::model::Column;
use crate::session::Spool;
use crate::sql::Sql;

/// An entry that has stand-ins.
pub struct LargeRow {
    pub link: i32,
    /// The entry's version, as JSON.
    version: String,
    pub stand_ins: Vec<String>,
}

/// Calls `each` with the stand-in and the bytes of each large value, and with whether those are a text. `entries` must
/// come from `wire::with_values` in the same snapshot.
pub fn each_value(
    routed: &Routed,
    entries: &Spool,
    mut each: impl FnMut(String, &[u8], bool) -> Result<()>,
) -> Result<()> {
    let columns = routed.columns().filter(|column| routed.can_be_large(column));
    let columns = columns.map(|column| (column, routed.text_name(&column.name))).collect_vec();
    let any = Sql::any(columns.iter().map(|(_, text)| Routed::is_stand_in(text)));
    let rows = sql!("SELECT * FROM {entries} WHERE {any}", entries, any).to_spool()?;
    for (column, text) in columns.iter().filter(|_| !rows.is_empty()) {
        let keys = sql!(
            "SELECT min(key) AS key, {text} AS stand_in FROM {rows} WHERE {is_stand_in} GROUP BY 2",
            is_stand_in = Routed::is_stand_in(text),
            text,
            rows
        )
        .to_spool()?;
        let values = sql!(
            "SELECT s.stand_in, {bytes} FROM {from} JOIN {keys} s ON s.key = {key}",
            bytes = Routed::bytes(column),
            from = with_keys(routed, &keys)?,
            key = routed.key(),
            keys
        );
        values.each(|row| {
            row.read().and_then(|(digest, value)| each(digest, value, column.ty.category == 'S'))
        })?;
    }
    Ok(())
}

/// The `entries` that have stand-ins, which `rows::as_source` leaves out.
pub fn rows(routed: &Routed, entries: &Spool) -> Result<Vec<LargeRow>> {
    let texts = routed.columns().filter(|column| routed.can_be_large(column)).map(sent_text);
    let rows = sql!(
        "SELECT link_id, version::text,
                (SELECT json_agg(DISTINCT v)::text FROM unnest(ARRAY[{texts}]::text[]) v WHERE {is_stand_in})
         FROM {entries} o WHERE {has_stand_in}",
        texts = Sql::list(texts),
        is_stand_in = Routed::is_stand_in(&sql!("v")),
        has_stand_in = has_stand_in(routed),
        entries
    );
    rows.collect(|row| {
        let (link, version, stand_ins) = row.read()?;
        Ok(LargeRow { link, version, stand_ins: crate::session::Json(stand_ins).parse()? })
    })
}

/// Adds the row, with its large values, to a result of `rows::as_source`. `pieces` has `stand_in, bytes`, in their
/// order.
pub fn add_to(source: &Spool, routed: &Routed, row: &LargeRow, pieces: &Spool) -> Result<()> {
    let whole = |column: &Column| {
        let piece = if column.ty.category == 'S' { "convert_from(bytes, 'UTF8')" } else { "bytes" };
        let stand_in = sent_text(column);
        Some(sql!(
            "(SELECT string_agg({piece}, '') FROM {pieces} WHERE stand_in = {stand_in})",
            piece,
            pieces,
            stand_in
        ))
    };
    let (version, typed) = (Sql::text(&row.version), typed(routed, false, whole));
    source.extend(&sql!("SELECT t.* FROM (SELECT {version}::jsonb AS version) o {typed}", version, typed))
}
