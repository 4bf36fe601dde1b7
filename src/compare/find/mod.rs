//! The methods that narrow a whole table down to the rows worth merging. None of them decides what a
//! change is: a row that they name in error costs time, and nothing else.

mod auto;
mod checksum;
mod hashes;
mod keys;
mod sketch;
mod version;

use std::cell::Cell;

pub use auto::Wish;
pub use keys::{keys_of, text_array, text_arrays};

use super::merge::ChangeSink;
use super::reader;
use super::scan;
use crate::error::{Code, Error, Result};
use crate::model::{Batch, Method, Phase, Selection, Settings, Side, Source, TablePair, Word};
use crate::pg::{self, RowCodec, progress};
use crate::sql::Sql;

/// How a table was compared.
pub struct Compared {
    pub method: Method,
    pub why: String,
    /// At the source, within the selection.
    pub rows: i64,
    pub bytes: i64,
}

/// What a method comes to.
enum Finding {
    Equal,
    Within(Selection),
    /// All must be merged after all, for this reason.
    Unknown(&'static str),
}

const TOO_MANY: Finding = Finding::Unknown("too many rows differ");

/// One table's search.
struct Search<'a> {
    pair: &'a TablePair,
    source: &'a dyn Source,
    /// Fresh each time, so that no two rows collide twice.
    seed: i64,
    /// Whether the method may give up as soon as the merge would be quicker.
    is_auto: bool,
    rows: Cell<i64>,
    bytes: Cell<i64>,
}

pub fn compare(
    pair: &TablePair,
    source: &dyn Source,
    selection: &Selection,
    wish: &Wish,
    sink: &mut dyn ChangeSink<RowCodec>,
) -> Result<Compared> {
    let table = pair.table();
    let choice = auto::choose(pair, source, selection, wish)?;
    scan::refuse_duplicates_here(pair, selection)?;
    let search = Search {
        pair,
        source,
        seed: pg::random()?,
        is_auto: wish.method != choice.method,
        rows: 0.into(),
        bytes: 0.into(),
    };
    progress::start(Phase::Find, Some(table.oid()), Some(table.relation.size.rows));
    let finding = match choice.method {
        Method::Auto | Method::Merge => Finding::Within(selection.clone()),
        Method::Sketch => sketch::find(&search, choice.room)?,
        Method::Checksum => pg::in_server_encoding(|| checksum::find(&search))?,
        Method::Version => version::find(&search)?,
    };
    let mut compared = Compared {
        method: choice.method,
        why: choice.why,
        rows: search.rows.get(),
        bytes: search.bytes.get(),
    };
    let selection = match finding {
        Finding::Equal => return Ok(compared),
        Finding::Within(selection) => selection,
        Finding::Unknown(why) => {
            (compared.method, compared.why) =
                (Method::Merge, format!("{} gave up: {why}", choice.method.word()));
            Selection::All
        }
    };
    progress::start(
        Phase::Merge,
        Some(table.oid()),
        matches!(selection, Selection::All).then(|| pair.expected_rows()),
    );
    let traffic = scan::merge_table(pair, source, &selection, sink)?;
    compared.bytes += traffic.bytes;
    if compared.method == Method::Merge {
        compared.rows = traffic.rows;
    }
    Ok(compared)
}

/// The warning for a table that was compared by its version column.
pub fn taken_on_trust(pair: &TablePair) -> Error {
    let (table, column) =
        (pair.table().shown(), pair.table().config.version_column.as_deref().unwrap_or_default());
    Error::new(
        Code::ERRCODE_WARNING,
        format!("rows of table {table} with the same \"{column}\" are taken to be equal"),
    )
    .hint("syncunit_verify compares every value.")
}

impl Search<'_> {
    fn failure(&self, error: Error) -> Error {
        reader::failure(self.pair, self.source, error)
    }

    /// The destination's and the source's small results. Both servers work at once.
    fn both(&self, settings: &Settings, query: impl Fn(&Side) -> Sql) -> Result<[Batch; 2]> {
        let mut ours = Ok(Batch::default());
        let theirs = self.source.beside(settings, &query(&self.pair.source), &mut || {
            ours = pg::with_settings(settings, || query(&self.pair.destination).to_batch());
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
