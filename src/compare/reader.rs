//! Reads a pair's source: counts what arrives, and lets no value through that was cut or rounded.

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::model::{Flaw, Selection, TablePair};
use crate::pg::{Batch, RowCodec, SourceRows, progress};
use crate::sql::Sql;

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub rows: i64,
    pub bytes: i64,
}

pub struct Reader<'a> {
    pair: &'a TablePair,

    codec: &'a RowCodec,
    rows: Box<dyn SourceRows + 'a>,
    traffic: &'a mut Traffic,
}

/// If a conversion can lose something: the column where it did, or NULL.
pub fn loss(pair: &TablePair) -> Option<Sql> {
    let losses = pair.readings.iter().filter_map(|reading| {
        Some(sql!("WHEN {loses} THEN {column}", loses = reading.loses.as_ref()?, column = reading.column))
    });
    let losses: Vec<_> = losses.collect();
    (!losses.is_empty()).then(|| sql!("CASE {all} END", all = Sql::join(" ", &losses)))
}

/// The readings, then their `loss`, and then the row's flaw.
pub fn query(pair: &TablePair, selection: &Selection, sorted: bool) -> Sql {
    let order =
        |&column: &usize| pair.readings.iter().find(|reading| reading.column == column).map(|r| &r.order);
    let has_key = |column: &usize| pair.table().key.contains(column);
    let last = pair
        .flaw()
        .filter(|_| pair.lookups.iter().any(|lookup| has_key(&lookup.0)))
        .map(|flaw| Flaw::Key.is(&flaw));
    let order = Sql::list(last.iter().chain(pair.table().key.iter().filter_map(order)));
    sql!(
        "SELECT {sent}{loss} FROM {from} t WHERE {condition}{order}",
        sent = Sql::list(pair.readings.iter().map(|reading| &reading.sent)),
        loss = Sql::more(loss(pair).into_iter().chain(pair.flaw())),
        from = pair.source.from,
        condition = pair.source.condition(selection),
        order = if sorted { sql!(" ORDER BY {order}", order) } else { Sql::default() }
    )
}

/// Says which table could not be read, and what may have caused it.
pub fn failure(pair: &TablePair, error: Error) -> Error {
    let converted = pair.readings.iter().filter_map(|reading| {
        let (column, from) = (pair.roles.column(reading.column), reading.converted_from.as_ref()?);
        Some(format!("column \"{}\" from {} to {}", column.name, from.as_str(), column.ty.name.as_str()))
    });
    let converted = converted.format(", ").to_string();
    let error = if error.is_of_class(&["22"]) && !converted.is_empty() {
        error.or_hint(format!("A value may not fit. These are converted: {converted}."))
    } else if error.is(Code::ERRCODE_UNTRANSLATABLE_CHARACTER) {
        error.or_hint("Change the value, or leave its column out with ignore.")
    } else if error.is(Code::ERRCODE_INSUFFICIENT_PRIVILEGE) {
        error.or_hint(
            "The role that reads the source needs SELECT on the table, and must see all of its rows.",
        )
    } else {
        error
    };
    pair.server.failed_on(pair.table().shown(), error)
}

impl<'a> Reader<'a> {
    pub fn open(
        pair: &'a TablePair,

        codec: &'a RowCodec,
        query: Sql,
        traffic: &'a mut Traffic,
    ) -> Result<Box<Self>> {
        traffic.rows = 0;
        let rows = pair.server.read(query).map_err(|error| failure(pair, error))?;
        Ok(Box::new(Self { pair, codec, rows, traffic }))
    }

    fn check_losses(&self, batch: &Batch) -> Result<()> {
        let field = self.pair.readings.len();
        let Some(row) = (0..batch.len()).map(|row| batch.row(row)).find(|row| row.field(field).is_some())
        else {
            return Ok(());
        };
        let column =
            row.field(field).into_iter().flatten().fold(0, |all, &byte| all << 8 | usize::from(byte));
        let (column, table) = (self.pair.roles.column(column), self.pair.table().shown());
        let key = self.codec.show_key(row)?;
        let place = if key.is_empty() { "It".to_owned() } else { format!("In row ({key}) it") };
        let message = format!("a source value does not fit column \"{}\" of table {table}", column.name);
        Err(Error::new(Code::ERRCODE_DATA_EXCEPTION, message)
            .detail(format!("{place} would be cut or rounded to {}.", column.ty.name.as_str()))
            .hint("Change the value or the column's type, or leave the column out with ignore."))
    }
}

impl SourceRows for Reader<'_> {
    fn next(&mut self, batch: &mut Batch) -> Result<()> {
        self.rows.next(batch).map_err(|error| failure(self.pair, error))?;
        progress::advance(batch.len() as i64);
        self.traffic.rows += batch.len() as i64;
        self.traffic.bytes += batch.wire_size() as i64;
        if self.pair.readings.iter().any(|reading| reading.loses.is_some()) {
            self.check_losses(batch)
        } else {
            Ok(())
        }
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.rows.close().map_err(|error| failure(self.pair, error))
    }
}
