//! Large values travel in packed pieces beside their rows, so that a node never holds many copies of one.

use super::model::{MAX_ROW_BYTES, MAX_TEXT_BYTES, ParcelValue, Routed};
use super::route::{large, rows};
use super::store::{outgoing, pieces};
use crate::error::{Error, Result};
use crate::flow::bundles;
use crate::flow::bundles::refusal;
use crate::model::{Frames, PIECE_BYTES, compress, decompress};
use crate::session;
use crate::session::{Spool, Value};

/// The most pieces of one value. A piece of a text may be up to three bytes short, to end at a character.
const MAX_PIECES: usize = MAX_ROW_BYTES as usize / (PIECE_BYTES - 3) + 1;

/// The large values of one parcel.
#[derive(Default)]
pub struct Packed {
    pub values: Vec<ParcelValue>,
    pub pieces: Vec<u8>,
}

impl Packed {
    /// Adds the large values of `entries`, which must come from `wire::with_values` in the same snapshot.
    pub fn add(&mut self, routed: &Routed, entries: &Spool) -> Result<()> {
        large::each_value(routed, entries, |stand_in, mut rest, is_text| {
            let mut pieces = 0;
            while !rest.is_empty() {
                session::check_interrupts();
                // Each piece of a text is converted by itself, so it ends where a character does.
                let is_boundary =
                    |&end: &usize| !is_text || rest.get(end).is_none_or(|byte| byte >> 6 != 0b10);
                let end = (1..=rest.len().min(PIECE_BYTES)).rfind(is_boundary).expect("the text is UTF-8");
                self.pieces.extend(compress(&rest[..end]).map_err(refusal)?);
                (rest, pieces) = (&rest[end..], pieces + 1);
            }
            self.values.push(ParcelValue { stand_in, pieces });
            Ok(())
        })
    }
}

/// Stores the pieces packed, as they have come, since a row may have to wait long before it is written.
pub fn receive(link: i32, values: &[ParcelValue], mut frames: Frames) -> Result<()> {
    for value in values {
        if value.pieces > MAX_PIECES {
            return Err(bundles::malformed("It has a value that is too large."));
        }
        let all = Spool::of(columns!(stand_in: TEXT, number: INT8, packed: BYTEA))?;
        for number in 0..value.pieces as i64 {
            session::check_interrupts();
            let packed = frames.take().map_err(refusal)?;
            all.push(&[Value::Text(&value.stand_in), Value::Int(number), Value::Bytes(packed)])?;
        }
        pieces::add(link, &all)?;
    }
    Ok(())
}

/// The versions among `entries` with their large values, under the table's column names.
pub fn as_source(routed: &Routed, entries: &Spool) -> Result<Spool> {
    let source = rows::as_source(routed, entries)?;
    for row in large::rows(routed, entries)? {
        let unpacked = Spool::of(columns!(stand_in: TEXT, bytes: BYTEA))?;
        for stand_in in &row.stand_ins {
            let before = unpacked.len();
            pieces::each(row.link, stand_in, |packed| {
                let bytes = decompress(packed, PIECE_BYTES).map_err(refusal)?;
                unpacked.push(&[Value::Text(stand_in), Value::Bytes(&bytes)])
            })?;
            if unpacked.len() == before {
                return Err(Error::invalid("a large value of the row has not come with it")
                    .hint("Its writer can change it to send it anew."));
            }
        }
        large::add_to(&source, routed, &row, &unpacked)?;
    }
    Ok(source)
}

/// The rows of these tables that cannot go over these links, each with its table.
pub fn too_large(tables: &[Routed], links: impl IntoIterator<Item = i32>) -> Result<Vec<(&Routed, Error)>> {
    let problem = |(id, key): (i32, String)| {
        let routed = tables.iter().find(|routed| routed.id() == id)?;
        let problem =
            Error::warning(format!("row ({key}) of table {} is too large to send", routed.table().shown()))
                .detail(format!(
                    "A row may have {} MB, of which {} MB in other types than bytea, text and varchar.",
                    MAX_ROW_BYTES >> 20,
                    MAX_TEXT_BYTES >> 20
                ))
                .hint("The other rows go on. Make it smaller, or list its column in ignore on every node.");
        Some((routed, problem))
    };
    Ok(outgoing::too_large(links)?.into_iter().filter_map(problem).collect())
}
