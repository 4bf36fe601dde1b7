//! The methods that narrow a whole table down to the rows worth merging. None of them decides what a
//! change is: a row that they name in error costs time, and nothing else.

mod ahead;
mod auto;
mod checksum;
mod finding;
mod hashes;
mod keys;
mod log;
mod sketch;
mod version;

pub use ahead::sum_ahead;
pub use finding::Wish;
use finding::{Finding, TableSearch};
pub use keys::{MAX_FOUND, keys_of, text_arrays};
pub use log::{logged, unnested};

use super::merge::ChangeSink;
use super::{reader, scan};
use crate::error::{Error, Result};
use crate::model::{Logged, Selection, Side, TablePair};
use crate::session;
use crate::session::{Batch, RowCodec, Settings, progress};
use crate::sql::Sql;
use crate::words::{Method, Phase, Word};

/// How a table was compared.
pub struct Compared {
    pub method: Method,
    pub why: String,
    /// How many rows the source has within the selection.
    pub rows: i64,
    pub bytes: i64,
}

pub fn compare(
    pair: &TablePair,
    selection: &Selection,
    wish: &Wish,
    sink: &mut dyn ChangeSink<RowCodec>,
) -> Result<Compared> {
    let source = &*pair.server;
    let decision = auto::choose(pair, selection, wish)?;
    let logged = match wish.logged.filter(|_| decision.method == Method::Log) {
        Some(Logged::Keys(keys)) => Some(Selection::Rows(keys.clone())),
        Some(_) => return Ok(Compared { method: Method::Log, why: decision.why, rows: 0, bytes: 0 }),
        None => None,
    };
    super::duplicates::refuse_duplicates_here(pair, logged.as_ref().unwrap_or(selection))?;
    let search = TableSearch::new(pair, wish.method != decision.method)?;
    let mut why = decision.why.clone();
    if decision.method != Method::Merge {
        // If the method fails, the whole table is merged. A source may allow only the merge, for example by its
        // timeout. A real fault comes up again in the merge.
        let cause = match source.attempt(&mut || search.narrow(&decision, logged.as_ref(), sink))? {
            Ok(None) => {
                return Ok(Compared {
                    method: decision.method,
                    why,
                    rows: search.rows.get(),
                    bytes: search.bytes.get(),
                });
            }
            Ok(Some(cause)) => cause,
            Err(error) => {
                let message = format!(
                    "{} failed on table {}, which is merged instead",
                    decision.method.word(),
                    pair.table().shown()
                );
                session::notice(Error::notice(message).detail(error.summary()));
                "its query failed"
            }
        };
        why = format!("{} gave up: {cause}", decision.method.word());
        sink.restart();
    }
    let traffic = search.merge(selection, sink)?;
    Ok(Compared { method: Method::Merge, why, rows: traffic.rows, bytes: search.bytes.get() })
}

/// The warning for a table that was compared by its version column.
pub fn taken_on_trust(pair: &TablePair) -> Error {
    let (table, column) =
        (pair.table().shown(), pair.table().config.options.version_column.as_deref().unwrap_or_default());
    Error::warning(format!("rows of table {table} with the same \"{column}\" are taken to be equal"))
        .hint("syncunit_verify compares every value.")
}

impl TableSearch<'_> {
    /// Merges the rows that the method finds, or says why all must be merged after all.
    fn narrow(
        &self,
        decision: &auto::Decision,
        logged: Option<&Selection>,
        sink: &mut dyn ChangeSink<RowCodec>,
    ) -> Result<Option<&'static str>> {
        let table = self.pair.table();
        progress::start(Phase::Find, Some(table.oid()), Some(self.pair.size().rows));
        let finding = match decision.method {
            _ if let Some(selection) = logged => Finding::Within(selection.clone()),
            Method::Sketch => sketch::find(self, decision.room)?,
            Method::Checksum => session::in_server_encoding(|| checksum::find(self))?,
            _ => version::find(self)?,
        };
        Ok(match finding {
            Finding::Equal => None,
            Finding::Within(selection) => {
                let rows = self.merge(&selection, sink)?.rows;
                self.rows.set(self.rows.get().max(rows));
                (rows < self.at_least.get()).then_some(keys::NO_KEYS)
            }
            Finding::Unknown(cause) => Some(cause),
        })
    }

    fn merge(&self, selection: &Selection, sink: &mut dyn ChangeSink<RowCodec>) -> Result<reader::Traffic> {
        let expected = matches!(selection, Selection::All).then(|| self.pair.expected_rows());
        progress::start(Phase::Merge, Some(self.pair.table().oid()), expected);
        let traffic = scan::merge_table(self.pair, selection, sink)?;
        self.bytes.set(self.bytes.get() + traffic.bytes);
        Ok(traffic)
    }

    /// Selects the rows of a table without a key by a condition on their hash. The selection must include all copies of
    /// a row. So it is only used where the source cannot spell one value in several ways.
    fn copies(&self, condition: impl Fn(&Side) -> Sql) -> Finding {
        match self.pair.readings.iter().all(|reading| reading.binary || reading.verbatim) {
            true => Finding::Within(Selection::Matching(self.pair.sides().map(condition))),
            false => Finding::Unknown(keys::NO_KEYS),
        }
    }

    fn failure(&self, error: Error) -> Error {
        reader::failure(self.pair, error)
    }

    /// Runs a query with a small result on both servers at once. Returns the destination's rows and then the source's.
    fn both(&self, settings: &Settings, query: impl Fn(&Side) -> Sql) -> Result<[Batch; 2]> {
        let mut ours = Ok(Batch::default());
        let theirs = self.source.beside(settings, &query(&self.pair.source), &mut || {
            ours = session::with_settings(settings, || query(&self.pair.destination).to_batch());
            ours.as_ref().map(drop).map_err(Error::clone)
        });
        Ok([ours.map_err(|error| scan::unreadable(self.pair, error))?, self.received(theirs)?])
    }

    fn received(&self, batch: Result<Batch>) -> Result<Batch> {
        let batch = batch.map_err(|error| self.failure(error))?;
        self.bytes.set(self.bytes.get() + batch.wire_size() as i64);
        Ok(batch)
    }
}
