//! Reads a source's rows as text, and converts their values here, one at a time. That is slower than having the source
//! convert them, but a value that is cut, rounded or refused becomes the flaw of its own row.

use super::codec::{MergeKey, add_row, codec};
use crate::compare::reader;
use crate::compare::reader::{SourceReader, Traffic};
use crate::error::{Error, Result};
use crate::model::{Conversion, Converting, Flaw, Reading, Scalar, Selection, TablePair, to_text};
use crate::session;
use crate::session::{Batch, RowCodec, SourceRow, Spool, each_batch};
use crate::sql::Sql;
use crate::words::shortened;

/// How much of a value or of an error a reason shows, in characters.
const SHOWN_VALUE: usize = 64;
const SHOWN_CAUSE: usize = 200;

/// A column whose values come as text.
struct Doubtful<'a> {
    pair: &'a TablePair,
    reading: &'a Reading,
    /// The source's encoding, if it differs from this database's.
    encoding: Option<i64>,
    conversion: Converting<'a>,
    /// Reads the result as the column's type, which checks a nested domain too.
    input: Converting<'a>,
}

/// Whether a source's value can keep the pair from being read in the usual way.
pub fn may_be_needed(pair: &TablePair) -> bool {
    pair.readings.iter().any(Reading::may_fail) || !pair.server.has_our_encoding()
}

/// Reads and converts the source's rows. They come in the shape of `Changes`, with each row's flaw in the column for
/// the operation.
pub fn spool(pair: &TablePair, selection: &Selection, traffic: &mut Traffic) -> Result<Spool> {
    let encoding = match pair.server.has_our_encoding() {
        true => None,
        false => {
            let name = pair.server.texts(&sql!("SELECT current_setting('server_encoding')"))?.concat();
            sql!("SELECT pg_char_to_encoding({name})::int8", name = Sql::text(&name)).first_int()?
        }
    };
    let mut as_text = pair.clone();
    for reading in as_text.readings.iter_mut().filter(|reading| reading.may_fail() || encoding.is_some()) {
        // Sent as bytes, a text skips the conversion to our encoding, where one bad character would end the whole read.
        let template =
            if encoding.is_some() { "convert_to({text}, getdatabaseencoding())" } else { "{text}" };
        let is_whole = matches!(reading.conversion, Conversion::Keep) && reading.binary;
        let text = if is_whole {
            to_text(&reading.sent, &pair.treatments.column(reading.column).ty)
        } else {
            reading.text.clone()
        };
        (reading.sent, reading.binary, reading.loses) = (sql!(template, text), false, None);
    }
    let inputs: Vec<_> = (pair.readings.iter())
        .map(|reading| Scalar::input(&pair.treatments.column(reading.column).ty, reading.verbatim))
        .collect();
    let columns = as_text.readings.iter().zip(&inputs).map(|(reading, input)| {
        if reading.binary {
            return Ok(None);
        }
        let (conversion, input) = (Converting::new(&reading.conversion)?, Converting::scalar(input)?);
        Ok(Some(Doubtful { pair, reading, encoding, conversion, input }))
    });
    let columns = columns.collect::<Result<Vec<_>>>()?;

    let codec = lenient_codec(&as_text)?;
    let rows = SourceReader::open(&as_text, reader::query(&as_text, selection, false), traffic)?;
    let (spool, mut converted) = (pair.treatments.no_rows()?, Batch::default());
    each_batch(rows, |batch| {
        for (field, column) in columns.iter().enumerate() {
            column.iter().try_for_each(|column| column.foresee(batch, field))?;
        }
        for row in (0..batch.len()).map(|row| batch.row(row)) {
            let flaws = convert(&columns, row, &mut converted)?.into_iter().chain(codec.flaw_text(row)?);
            let worst = flaws.min_by_key(|flaw| flaw.bytes().next());
            add_row(&pair.treatments, &codec, &spool, worst, converted.row(0))?;
        }
        Ok(())
    })?;
    codec.finish()?;
    warn(pair, &spool)?;
    Ok(spool)
}

/// A codec that does not test whether a text survives being read, since `convert` has checked the texts already.
fn lenient_codec(pair: &TablePair) -> Result<RowCodec> {
    let mut lenient = pair.clone();
    lenient.readings.iter_mut().for_each(|reading| reading.verbatim = false);
    let mut codec = codec(&lenient, MergeKey::Own)?;
    codec.flaw = pair.flaw().map(|_| pair.readings.len());
    Ok(codec)
}

/// Converts one source row into `converted`, and returns the row's flaws. A value that is refused becomes NULL.
fn convert(columns: &[Option<Doubtful>], row: SourceRow, converted: &mut Batch) -> Result<Vec<String>> {
    let mut flaws = Vec::new();
    converted.reset(columns.len());
    for (field, column) in columns.iter().enumerate() {
        match (row.field(field), column) {
            (None, _) => converted.write_null(),
            (Some(bytes), None) => converted.write(|out| out.extend(bytes)),
            (Some(text), Some(column)) => {
                let (value, flaw) = column.convert(text)?;
                flaws.extend(flaw);
                match value {
                    Some(value) => converted.write(|out| out.extend(value)),
                    None => converted.write_null(),
                }
            }
        }
    }
    Ok(flaws)
}

impl Doubtful<'_> {
    /// Names the values of one field, which `convert` is about to get.
    fn foresee(&self, batch: &Batch, field: usize) -> Result<()> {
        self.input.foresee_after(&self.conversion, &|| {
            let texts = (0..batch.len()).filter_map(|row| batch.row(row).field(field));
            Ok(texts.filter(|text| self.encoding.is_none() || text.is_ascii()).map(<[u8]>::to_vec).collect())
        })
    }

    /// The value's text here, and its flaw.
    fn convert(&self, given: &[u8]) -> Result<(Option<Vec<u8>>, Option<String>)> {
        let (mut loss, mut recoded) = (None, None);
        let converted = session::subtransaction(|| {
            recoded = self.encoding.map(|encoding| session::recoded(given, encoding)).transpose()?;
            let text = self.conversion.run(recoded.as_deref().unwrap_or(given), &mut loss)?;
            self.input.run(&text, &mut loss)
        })?;
        let column = self.pair.treatments.column(self.reading.column);
        let (value, cause) = match converted {
            Ok(value) => (Some(value), loss),
            Err(error) if error.may_be_of_a_value() => {
                let cause = shortened(&error.summary(), SHOWN_CAUSE);
                (None, Some(format!("does not fit {}: {cause}", column.ty.name.as_str())))
            }
            Err(error) => return Err(error),
        };
        let Some(cause) = cause else { return Ok((value, None)) };
        let shown = self.shown(recoded.as_deref().or(self.encoding.is_none().then_some(given)))?;
        let letter = char::from(self.pair.flaw_of(self.reading.column) as u8);
        Ok((value, Some(format!("{letter}{shown} in column \"{}\" {cause}", column.name))))
    }

    /// The start of a text, unless it holds what a message cannot.
    fn shown(&self, text: Option<&[u8]>) -> Result<String> {
        let text = text.map(|text| session::subtransaction(|| session::from_server(text))).transpose()?;
        Ok(match text {
            Some(Ok(text)) => Sql::text(&shortened(&text, SHOWN_VALUE)).as_str().to_owned(),
            _ => "the value".to_owned(),
        })
    }
}

/// Warns of the rows that are blocked by a value. Otherwise a user might not learn the cause: a verify has no reasons,
/// and a sync shows only how many units it has left out.
fn warn(pair: &TablePair, rows: &Spool) -> Result<()> {
    let first = sql!(
        "SELECT format('Rows affected: %s. In row %s, %s.', count(*) OVER (), {key}, rtrim(substr(op, 2), '.'))
         FROM {rows} s WHERE op IS NOT NULL AND NOT {only_if_new} LIMIT 1",
        key = pair.treatments.shown_key("s"),
        rows,
        only_if_new = Flaw::Insert.is(&sql!("op"))
    );
    // A key of a SQL_ASCII database may hold bytes that no message can.
    if let Ok(Some(detail)) = session::subtransaction(|| first.first_text())? {
        let message = format!("rows of table {} are blocked by values that do not fit", pair.table().shown());
        let hint = "Change the value or the column's type, or leave the column out with ignore.";
        session::warning(Error::warning(message).detail(detail).hint(hint));
    }
    Ok(())
}
