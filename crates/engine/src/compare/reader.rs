//! Reads a pair's source: counts what arrives, and lets no value through that was cut or rounded.

use crate::error::{Code, Error, Result};
use crate::model::{Flaw, Selection, TablePair};
use crate::session;
use crate::session::{Batch, SourceRows, progress};
use crate::sql::Sql;

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub rows: i64,
    pub bytes: i64,
}

pub struct SourceReader<'a> {
    pair: &'a TablePair,
    rows: Box<dyn SourceRows + 'a>,
    traffic: &'a mut Traffic,
}

/// An expression that is true for a row in which a conversion has lost something, and else NULL. `None` if no
/// conversion of the pair can lose anything.
pub fn loss(pair: &TablePair) -> Option<Sql> {
    let losses: Vec<_> = pair.readings.iter().filter_map(|reading| reading.loses.as_ref()).collect();
    (!losses.is_empty()).then(|| sql!("nullif({any}, false)", any = Sql::any(losses)))
}

/// The query for the source's rows. Its columns are the readings, then their `loss`, and then the row's flaw.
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
pub fn failure(pair: &TablePair, mut error: Error) -> Error {
    // The CONTEXT goes into the DETAIL, since a sync's result shows no CONTEXT. A foreign table over a file says only
    // there which line it could not read.
    if let Some(context) = error.0.context.take() {
        error.0.detail = Some(error.detail.iter().chain([&context]).cloned().collect::<Vec<_>>().join("\n"));
    }
    let error = if error.is(Code::UntranslatableCharacter) {
        error.or_hint("Change the value, or leave its column out with ignore.")
    } else if error.is(Code::InsufficientPrivilege) {
        error.or_hint(
            "The role that reads the source needs SELECT on the table, and must see all of its rows.",
        )
    } else {
        error
    };
    pair.server.failed_on(pair.table().shown(), error)
}

impl<'a> SourceReader<'a> {
    pub fn open(pair: &'a TablePair, query: Sql, traffic: &'a mut Traffic) -> Result<Box<Self>> {
        traffic.rows = 0;
        let rows = pair.server.read(query).map_err(|error| failure(pair, error))?;
        Ok(Box::new(Self { pair, rows, traffic }))
    }

    /// Fails if a value in the batch was cut or rounded. The merge then reads the rows again in a way that tells which
    /// rows those are.
    fn check_losses(&self, batch: &Batch) -> Result<()> {
        match (0..batch.len()).any(|row| batch.row(row).field(self.pair.readings.len()).is_some()) {
            true => Err(Error::new(Code::DataException, "a source value would be cut or rounded")),
            false => Ok(()),
        }
    }
}

impl SourceRows for SourceReader<'_> {
    fn next(&mut self, batch: &mut Batch) -> Result<()> {
        session::check_interrupts();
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
