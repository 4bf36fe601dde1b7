//! Feeds the merge with both sides of a table, in key order.

pub(super) mod codec;
mod singly;

use codec::{MergeKey, add_row, codec};

use super::duplicates::duplicate;
use super::merge::{ChangeSink, Fault, Merge};
use super::reader;
use super::reader::{SourceReader, Traffic};
use crate::error::{Code, Error, Result};
use crate::model::{Flaw, Selection, TablePair, Treatments, to_text};
use crate::session::{Batch, RowCodec, SourceRow, SourceRows, Spool, each_batch};
use crate::sql::Sql;

/// Merges the selected rows of both sides into the sink. A row with a value that its column cannot hold reaches the
/// sink with a flaw.
///
/// Such values are rare, so the first try leaves the conversions to the source. If that try fails on a value, the rows
/// are read again and converted here one at a time.
pub fn merge_table(
    pair: &TablePair,
    selection: &Selection,
    sink: &mut dyn ChangeSink<RowCodec>,
) -> Result<Traffic> {
    let mut traffic = Traffic::default();
    let destination = sql!(
        "(SELECT NULL::int8 AS nth{row} FROM {from} t WHERE {condition})",
        row = pair.treatments.table_row(),
        from = pair.destination.from,
        condition = pair.destination.condition(selection)
    );
    let mut first_try = || merge_as_sent(pair, selection, &destination, sink, &mut traffic);
    if !singly::may_be_needed(pair) {
        return first_try().map(|()| traffic);
    }
    if !pair.is_converted_here() {
        match pair.server.attempt(&mut || first_try().map(|()| None))? {
            Ok(_) => return Ok(traffic),
            Err(error) if error.may_be_of_a_value() => sink.restart(),
            Err(error) => return Err(error),
        }
    }
    let rows = singly::spool(pair, selection, &mut traffic)?;
    merge_spooled(pair, &rows, true, &destination, sink).map(|()| traffic)
}

/// The destination's `rows` as the codec expects them. `is_ranked` says that they have a `rank`.
fn in_order(treatments: &Treatments, rows: &Sql, is_ranked: bool) -> Sql {
    sorted(treatments, rows, None, |nth, text| {
        let key = text.or(is_ranked.then(|| sql!("s.rank")));
        sql!("{nth}{row}{key}", nth, row = treatments.whole_row("s"), key = Sql::more(key))
    })
}

/// The spooled source's rows and the destination's, each with the `rank` of its key among those of both sides.
fn ranked(treatments: &Treatments, spool: &Spool, destination: &Sql) -> [Sql; 2] {
    let both = sql!(
        "SELECT s.*, dense_rank() OVER (ORDER BY {key}) AS rank
         FROM (SELECT true AS is_source, s.op, s.nth{row} FROM {spool} s UNION ALL SELECT false, NULL, s.nth{row} FROM {destination} s) s",
        key = Sql::list(treatments.of_row("s", &treatments.table.key)),
        row = treatments.whole_row("s"),
        spool,
        destination
    );
    [true, false]
        .map(|is_source| sql!("(SELECT * FROM ({both}) s WHERE is_source = {is_source})", both, is_source))
}

/// Merges the source's rows as they arrive. The source sorts them, so that both servers work at once. If it sorts in
/// another way than this server, or the table has no key, its rows are spooled and sorted here.
fn merge_as_sent(
    pair: &TablePair,
    selection: &Selection,
    destination: &Sql,
    sink: &mut dyn ChangeSink<RowCodec>,
    traffic: &mut Traffic,
) -> Result<()> {
    let mut codec = codec(pair, MergeKey::Own)?;
    codec.flaw = pair.flaw().map(|_| pair.readings.len() + usize::from(reader::loss(pair).is_some()));
    if !pair.treatments.is_keyless() && codec.knows_order() && codec.knows_values() {
        let rows = SourceReader::open(pair, reader::query(pair, selection, true), traffic)?;
        if merge(pair, &codec, &in_order(&pair.treatments, destination, false), rows, sink)? {
            return Ok(());
        }
        sink.restart();
    }
    let rows = SourceReader::open(pair, reader::query(pair, selection, false), traffic)?;
    let (rows, has_flaws) = spool(&pair.treatments, &codec, rows)?;
    merge_spooled(pair, &rows, has_flaws, destination, sink)
}

/// Merges source rows from a spool. They have the shape of `Changes`, with each row's flaw in the column for the
/// operation.
fn merge_spooled(
    pair: &TablePair,
    spool: &Spool,
    has_flaws: bool,
    destination: &Sql,
    sink: &mut dyn ChangeSink<RowCodec>,
) -> Result<()> {
    let (treatments, as_sent) = (&pair.treatments, codec(pair, MergeKey::Own)?);
    let mut pair = pair.clone();
    // The spooled rows are this database's own values, which any codec can judge in binary form.
    pair.readings.iter_mut().for_each(|reading| reading.binary |= !as_sent.knows_values());
    let key = match () {
        () if treatments.is_keyless() => MergeKey::Text,
        () if as_sent.knows_order() => MergeKey::Own,
        () => MergeKey::Rank,
    };
    let [source, destination] = match key {
        MergeKey::Rank => ranked(treatments, spool, destination),
        _ => [sql!("{spool}", spool), destination.clone()],
    };
    let sent = Sql::list(pair.readings.iter().map(|reading| {
        let value = sql!("s.c{n}", n = reading.column + 1);
        if reading.binary { value } else { to_text(&value, &treatments.column(reading.column).ty) }
    }));
    let flaw = has_flaws.then(|| sql!("s.op"));
    let query = sorted(treatments, &source, flaw.as_ref().map(|flaw| Flaw::Key.is(flaw)), |nth, text| {
        sql!(
            "{sent}{key}{flaw}",
            sent,
            flaw = Sql::more(&flaw),
            key = Sql::more(
                text.map(|text| [text, nth])
                    .into_iter()
                    .flatten()
                    .chain((key == MergeKey::Rank).then(|| sql!("s.rank")))
            )
        )
    });
    let mut codec = codec(&pair, key)?;
    codec.flaw = flaw.map(|_| pair.readings.len() + key.fields(pair.table()).len());
    match merge(
        &pair,
        &codec,
        &in_order(treatments, &destination, key == MergeKey::Rank),
        query.into_cursor(Batch::FIRST_FETCH)?,
        sink,
    )? {
        true => Ok(()),
        false => Err(Error::new(
            Code::IndexCorrupted,
            format!("the key of table {} has no consistent order", treatments.table.shown()),
        )
        .hint("Check the key's operator class and collation, and REINDEX the table.")),
    }
}

/// A query for `rows` in the merge's order. In a table without a key, rows are ordered by their text, and equal rows
/// are numbered; `select` gets that number and that text. The rows that meet `last` come after the others.
fn sorted(
    treatments: &Treatments,
    rows: &Sql,
    last: Option<Sql>,
    select: impl Fn(Sql, Option<Sql>) -> Sql,
) -> Sql {
    let last = last.map_or_else(Sql::default, |last| sql!("{last}, ", last));
    if !treatments.is_keyless() {
        let order = Sql::list(treatments.of_row("s", &treatments.table.key));
        return sql!(
            "SELECT {select} FROM {rows} s ORDER BY {last}{order}",
            select = select(sql!("s.nth"), None),
            last,
            rows,
            order
        );
    }
    sql!(
        "SELECT {select} FROM (SELECT s.*, {text} AS text, row_number() OVER (PARTITION BY {last}{text}) AS copy FROM {rows} s) s
         ORDER BY {last}s.text, s.copy", last,
        select = select(sql!("s.copy"), Some(sql!("s.text"))),
        text = treatments.row_text("s"),
        rows
    )
}

/// Runs the merge. Returns false if the source's rows were out of order.
fn merge(
    pair: &TablePair,
    codec: &RowCodec,
    destination: &Sql,
    mut rows: Box<dyn SourceRows + '_>,
    sink: &mut dyn ChangeSink<RowCodec>,
) -> Result<bool> {
    let mut merge = Merge::new(codec, &mut *rows, sink);
    let mut merged = Ok(true);
    let scanned = destination.scan(|row| {
        merged = merge.push(row);
        merged.clone()
    });
    merged?;
    scanned.map_err(|error| unreadable(pair, error))?;
    merge.finish()?;
    codec.finish()?;
    let fault = merge.fault;
    if fault == Some(Fault::DuplicateKey) {
        let key = codec::codec(pair, MergeKey::Own)?.show_key(merge.current())?;
        return Err(duplicate(&pair.source, &format!("({key})"), "at the source"));
    }
    rows.close()?;
    Ok(fault.is_none())
}

/// Spools the source's rows, and says whether any of them has a flaw.
fn spool(treatments: &Treatments, codec: &RowCodec, rows: Box<dyn SourceRows + '_>) -> Result<(Spool, bool)> {
    let (spool, mut has_flaws) = (treatments.no_rows()?, false);
    let mut store = |row: SourceRow| {
        has_flaws |= add_row(treatments, codec, &spool, codec.flaw_text(row)?, row)?;
        Ok(())
    };
    each_batch(rows, |batch| (0..batch.len()).try_for_each(|row| store(batch.row(row))))?;
    codec.finish().map(|()| (spool, has_flaws))
}

pub fn unreadable(pair: &TablePair, error: Error) -> Error {
    let hint = match error.is(Code::InsufficientPrivilege) {
        true => "The entity's owner needs SELECT on the table, and must see all of its rows.",
        false => "Check the table's filter, and syncunit_check.",
    };
    let mut error = error.during(format!("could not read table {}", pair.table().shown()));
    // PostgreSQL's own hint, about FORCE ROW LEVEL SECURITY, only fits a table's owner.
    error.0.hint.take();
    error.or_hint(hint)
}

/// Runs both sides' queries for no row, so that what is wrong with them shows at set-up.
pub fn try_queries(pair: &TablePair) -> Result<()> {
    codec(pair, MergeKey::Own)?;
    let condition = pair.destination.condition(&Selection::All);
    let here =
        sql!("SELECT t.* FROM {from} t WHERE {condition} LIMIT 0", from = pair.destination.from, condition);
    here.run().map_err(|error| unreadable(pair, error))?;
    let query = reader::query(pair, &Selection::All, !pair.treatments.is_keyless());
    let there = pair.server.texts(&sql!("SELECT '' FROM ({query} LIMIT 0) t", query));
    there.map(drop).map_err(|error| reader::failure(pair, error))
}
