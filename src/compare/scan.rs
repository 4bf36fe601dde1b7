//! Feeds the merge with both sides of a table, in key order.

use pgrx::pg_sys::{C_COLLATION_OID, INT8OID, TEXTOID};

use super::duplicates::duplicate;
use super::merge::{ChangeSink, Fault, Merge};
use super::reader::{self, Reader, Traffic};
use crate::error::{Code, Error, Result};
use crate::model::{Flaw, Role, Roles, Selection, TablePair, to_text};
use crate::pg::{Cursor, Field, RowCodec, SourceRow, SourceRows, Spool, Value, each_batch};
use crate::sql::Sql;

/// The source sorts, so that both servers work at once. If it sorts in another way than this
/// server, or the table has no key, its rows are spooled and sorted here.
pub fn merge_table(
    pair: &TablePair,
    selection: &Selection,
    sink: &mut dyn ChangeSink<RowCodec>,
) -> Result<Traffic> {
    let roles = &pair.roles;
    let mut traffic = Traffic::default();
    let mut codec = codec(pair, false)?;
    codec.flaw = pair.flaw().map(|_| pair.readings.len() + usize::from(reader::loss(pair).is_some()));
    let destination = sql!(
        "(SELECT NULL::int8 AS nth{row} FROM {from} t WHERE {condition})",
        row = roles.table_row(),
        from = pair.destination.from,
        condition = pair.destination.condition(selection)
    );
    let destination = sorted(roles, &destination, None, |nth, text| {
        sql!("{nth}{row}{text}", nth, row = roles.whole_row("s"), text = Sql::more(text))
    });
    if !roles.is_keyless() {
        let rows = Reader::open(pair, &codec, reader::query(pair, selection, true), &mut traffic)?;
        if merge(pair, &codec, &destination, rows, sink)? {
            return Ok(traffic);
        }
        sink.restart();
    }
    let rows = Reader::open(pair, &codec, reader::query(pair, selection, false), &mut traffic)?;
    let spool = spool(roles, &codec, rows)?;
    let sent = Sql::list(pair.readings.iter().map(|reading| {
        let value = sql!("s.c{n}", n = reading.column + 1);
        if reading.binary { value } else { to_text(&value, &roles.column(reading.column).ty) }
    }));
    let flaw = codec.flaw.map(|_| sql!("s.op"));
    let query =
        sorted(roles, &sql!("{spool}", spool), flaw.as_ref().map(|flaw| Flaw::Key.is(flaw)), |nth, text| {
            sql!(
                "{sent}{key}{flaw}",
                sent,
                flaw = Sql::more(&flaw),
                key = Sql::more(text.map(|text| [text, nth]).into_iter().flatten())
            )
        });
    let mut codec = self::codec(pair, roles.is_keyless())?;
    codec.flaw = flaw.map(|_| pair.readings.len() + 2 * usize::from(roles.is_keyless()));
    match merge(pair, &codec, &destination, Box::new(Cursor::open(query)?), sink)? {
        true => Ok(traffic),
        false => Err(Error::new(
            Code::ERRCODE_INDEX_CORRUPTED,
            format!("the key of table {} has no consistent order", roles.table.shown()),
        )
        .hint("Check the key's operator class and collation, and REINDEX the table.")),
    }
}

/// Without a key, rows are ordered by their text, and equal ones are numbered. `select` gets that
/// number and that text. The rows that meet `last` come after the others.
fn sorted(roles: &Roles, rows: &Sql, last: Option<Sql>, select: impl Fn(Sql, Option<Sql>) -> Sql) -> Sql {
    let last = last.map_or_else(Sql::default, |last| sql!("{last}, ", last));
    if !roles.is_keyless() {
        let order = Sql::list(roles.of_row("s", &roles.table.key));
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
        text = roles.row_text("s"),
        rows
    )
}

/// The destination's row is `nth, c1, c2, ...`, and then its text if that is the key.
pub fn codec(pair: &TablePair, by_text: bool) -> Result<RowCodec> {
    let table = pair.table();
    let fields = pair.readings.iter().map(|reading| {
        let column = pair.roles.column(reading.column);
        Field {
            name: format!("column \"{}\" of table {}", column.name, table.shown()),
            column: reading.column + 1,
            ty: column.ty.oid,
            typmod: column.ty.typmod,
            collation: column.collation,
            binary: reading.binary,
            verbatim: reading.verbatim,
            compared: pair.roles.of[reading.column] == Role::Synced && !by_text,
        }
    });
    let mut fields: Vec<_> = fields.collect();
    let mut key: Vec<_> =
        table.key.iter().filter_map(|&column| fields.iter().position(|f| f.column == column + 1)).collect();
    for (column, ty) in [(table.columns().len() + 1, TEXTOID), (0, INT8OID)].into_iter().filter(|_| by_text) {
        key.push(fields.len());
        let (name, collation) = (format!("table {}", table.shown()), C_COLLATION_OID.into());
        fields.push(Field {
            name,
            column,
            ty: ty.into(),
            typmod: -1,
            collation,
            binary: true,
            verbatim: false,
            compared: false,
        });
    }
    RowCodec::new(fields, &key)
}

/// False if the source's rows were out of order.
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
    let fault = merge.fault;
    if fault == Some(Fault::DuplicateKey) {
        return Err(duplicate(
            &pair.source,
            &format!("({})", codec.show_key(merge.current())?),
            "at the source",
        ));
    }
    rows.close()?;
    Ok(fault.is_none())
}

fn spool(roles: &Roles, codec: &RowCodec, rows: Box<dyn SourceRows + '_>) -> Result<Spool> {
    let spool = roles.no_rows().to_spool()?;
    // The flaw takes the place of the operation.
    let store = |row: SourceRow| {
        codec.store(
            &spool,
            &[Value::Null, codec.flaw_text(row)?.as_deref().map_or(Value::Null, Value::Text)],
            row,
        )
    };
    each_batch(rows, |batch| (0..batch.len()).try_for_each(|row| store(batch.row(row))))?;
    Ok(spool)
}

pub fn unreadable(pair: &TablePair, error: Error) -> Error {
    let hint = match error.is(Code::ERRCODE_INSUFFICIENT_PRIVILEGE) {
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
    codec(pair, false)?;
    let condition = pair.destination.condition(&Selection::All);
    let here =
        sql!("SELECT t.* FROM {from} t WHERE {condition} LIMIT 0", from = pair.destination.from, condition);
    here.run().map_err(|error| unreadable(pair, error))?;
    let query = reader::query(pair, &Selection::All, !pair.roles.is_keyless());
    let there = pair.server.texts(&sql!("SELECT '' FROM ({query} LIMIT 0) t", query));
    there.map(drop).map_err(|error| reader::failure(pair, error))
}
