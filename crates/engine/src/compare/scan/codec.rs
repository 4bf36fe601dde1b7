//! How a table's source rows are read and stored.

use crate::compare::collector;
use crate::error::Result;
use crate::model::{Table, TablePair, Treatment, Treatments};
use crate::seam::{TypeOid, oids};
use crate::session::{Field, RowCodec, SourceRow, Spool, Value};

/// What the merge orders the rows by.
#[derive(Clone, Copy, PartialEq)]
pub enum MergeKey {
    /// The table's key.
    Own,
    /// For a table without a key: the row's text, and then its number among equal rows.
    Text,
    /// For a key whose order the codec does not know: its rank, as the destination has worked it out.
    Rank,
}

impl MergeKey {
    /// The fields that follow a source row's values, each with its place in the destination's row and its type.
    pub fn fields(self, table: &Table) -> Vec<(usize, TypeOid)> {
        let after_row = table.columns().len() + 1;
        match self {
            Self::Own => Vec::new(),
            Self::Text => vec![(after_row, oids::TEXT), (0, oids::INT8)],
            Self::Rank => vec![(after_row, oids::INT8)],
        }
    }
}

/// The codec for the pair's rows. It expects a destination row to be `nth, c1, c2, ...`, followed by the row's text or
/// rank if that serves as the key.
pub fn codec(pair: &TablePair, by: MergeKey) -> Result<RowCodec> {
    let table = pair.table();
    let fields = pair.readings.iter().map(|reading| {
        let column = pair.treatments.column(reading.column);
        Field {
            name: format!("column \"{}\" of table {}", column.name, table.shown()),
            column: reading.column + 1,
            ty: column.ty.oid,
            typmod: column.ty.typmod,
            collation: column.collation,
            binary: reading.binary,
            verbatim: reading.verbatim,
            compared: pair.treatments.of[reading.column] == Treatment::Synced && by != MergeKey::Text,
        }
    });
    let mut fields: Vec<_> = fields.collect();
    let mut key: Vec<_> =
        table.key.iter().filter_map(|&column| fields.iter().position(|f| f.column == column + 1)).collect();
    key.retain(|_| by == MergeKey::Own);
    for (column, ty) in by.fields(table) {
        key.push(fields.len());
        let (name, collation) = (format!("table {}", table.shown()), oids::C_COLLATION);
        fields.push(Field {
            name,
            column,
            ty,
            typmod: -1,
            collation,
            binary: true,
            verbatim: false,
            compared: false,
        });
    }
    RowCodec::new(fields, &key)
}

/// Spools a source row, with its flaw in the column for the operation. Returns whether the row has a flaw. Being too
/// large counts as one.
pub fn add_row(
    treatments: &Treatments,
    codec: &RowCodec,
    spool: &Spool,
    flaw: Option<String>,
    row: SourceRow,
) -> Result<bool> {
    let too_large = collector::too_large(treatments, codec, row);
    let most = if too_large.is_some() { collector::KEPT_OF_TOO_LARGE } else { usize::MAX };
    let flaw = flaw.or(too_large);
    codec.store_up_to(most, spool, &[Value::Null, flaw.as_deref().map_or(Value::Null, Value::Text)], row)?;
    Ok(flaw.is_some())
}
