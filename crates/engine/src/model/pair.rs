//! A destination table with its source, resolved for one run.

use std::rc::Rc;

use itertools::Itertools;

use super::{Conversion, Side, Size, Source, Table, Treatment, Treatments};
use crate::error::Error;
use crate::sql::Sql;

/// A table of the destination with its source. No other code builds SQL from a source table's name.
#[derive(Clone)]
pub struct TablePair {
    pub treatments: Treatments,
    pub destination: Rc<Side>,
    pub source: Rc<Side>,
    /// Where the source's side is read. That is this database if the rows had to come here to be mapped.
    pub server: Rc<dyn Source>,
    pub is_staged: bool,
    /// The source table's name, quoted.
    pub source_table: String,
    /// The size of the source's table. `None` for a view or a foreign table.
    pub source_size: Option<Size>,
    /// Whether Citus has the rows of either side in shards.
    pub is_sharded: bool,
    /// The place in the key of the first column past the scope. It is only set if that column is an integer, and an
    /// index on each side can find a range of it.
    pub lead: Option<usize>,
    /// The values that the source sends, in the order of their columns.
    pub readings: Vec<Reading>,
    /// What the comparison leaves out.
    pub notes: Vec<Error>,
    /// The source's columns that nothing reads or ignores.
    pub unmapped: Vec<String>,
    /// The columns whose values are looked up, each with the text that says why that failed in the row `t`.
    pub lookups: Vec<(usize, Sql)>,
    /// The generated columns that would reference another row than they do at the source, each with the text that says
    /// so.
    pub misdirected: Vec<(usize, Sql)>,
}

/// What it means for a source row that a value cannot be looked up or converted. The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Flaw {
    /// The key is unknown. The row matches no row here, and may be any row that the source seems to lack.
    Key = b'k',
    Value = b'l',
    /// An id in a value could not be translated, and stands as it is. That matters only if the value is to be written.
    Mention = b'm',
    /// The value is only written by an insert, so the flaw matters only if the row is new.
    Insert = b'n',
}

/// How one column's value comes from the source's row `t`.
#[derive(Clone)]
pub struct Reading {
    pub column: usize,
    pub sent: Sql,
    /// What the source sorts by, if the column is in the key.
    pub order: Sql,
    /// Whether the value is sent in the destination type's binary form. Otherwise it is sent as text.
    pub binary: bool,
    /// Whether the value is text that must read back unchanged.
    pub verbatim: bool,
    /// The source's type, if the value is converted.
    pub converted_from: Option<Sql>,
    /// Whether the conversion cuts or rounds the value.
    pub loses: Option<Sql>,
    /// The value's text before any conversion, and how this server converts that.
    pub text: Sql,
    pub conversion: Conversion,
    /// Whether the source cannot convert the value. `sent` is then only the unconverted text, whose hash means nothing.
    pub is_converted_here: bool,
    /// Whether the source converts the value under stored settings.
    pub has_own_settings: bool,
}

impl Reading {
    /// Whether a value of the source may be one that the column cannot hold.
    pub fn may_fail(&self) -> bool {
        !self.binary || self.converted_from.is_some()
    }
}

impl TablePair {
    pub fn sides(&self) -> [&Side; 2] {
        [&self.destination, &self.source]
    }

    pub fn is_converted_here(&self) -> bool {
        self.readings.iter().any(|reading| reading.is_converted_here)
    }

    /// Whether any column is compared by the content of the large objects that it may point to.
    pub fn has_large_objects(&self) -> bool {
        self.readings.iter().any(|reading| self.treatments.column(reading.column).holds_large_objects())
    }

    /// About how many rows the source has.
    pub fn expected_rows(&self) -> i64 {
        self.source_size.unwrap_or(self.table().relation.size).rows
    }

    /// How much a compare reads here. A scope's share of the table is taken to be as large as its source.
    pub fn size(&self) -> Size {
        self.source_size.filter(|_| self.table().is_scoped()).unwrap_or(self.table().relation.size)
    }

    /// What it means for a row that its value for this column is unknown.
    pub fn flaw_of(&self, column: usize) -> Flaw {
        match self.treatments.of[column] {
            _ if self.treatments.key().contains(&column) => Flaw::Key,
            Treatment::Synced | Treatment::Generated => Flaw::Value,
            Treatment::InsertOnly | Treatment::Untouched => Flaw::Insert,
        }
    }

    /// An expression for the source row's flaw: NULL, or the letter of its worst `Flaw` among the look-ups followed by
    /// the reason.
    pub fn flaw(&self) -> Option<Sql> {
        let is_read = |column: usize| self.readings.iter().any(|reading| reading.column == column);
        let flaws = self.lookups.iter().filter(|lookup| is_read(lookup.0)).chain(&self.misdirected);
        let flaws = flaws.map(|(column, why)| match self.flaw_of(*column) {
            Flaw::Value if self.table().mentions_ids(*column) => (Flaw::Mention, why),
            kind => (kind, why),
        });
        let flaws = flaws
            .sorted_by_key(|flaw| flaw.0)
            .map(|(kind, why)| sql!("{kind} || {why}", kind = kind.letter(), why))
            .collect_vec();
        (!flaws.is_empty()).then(|| sql!("coalesce({flaws})", flaws = Sql::list(flaws)))
    }

    /// The run's notes on the source's rows that the set-up leaves out. `passed` is the number of rows that were not to
    /// be inserted.
    pub fn rows_left_out(&self, passed: i64) -> impl Iterator<Item = String> {
        let (table, source) = (self.table(), &self.source_table);
        let picked = table
            .config
            .options
            .source_filter
            .iter()
            .map(move |filter| format!("{source} was read only where {filter}"));
        let passed = (passed > 0)
            .then(|| format!("table {} does not get {passed} of the rows of {source}", table.shown()));
        picked.chain(passed)
    }

    /// All that the comparison leaves out.
    pub fn warnings(&self) -> impl Iterator<Item = Error> + use<> {
        self.notes.clone().into_iter().chain(one_sided(self.table(), "at the source", &self.unmapped))
    }

    pub fn table(&self) -> &Rc<Table> {
        &self.treatments.table
    }
}

impl Flaw {
    pub fn letter(self) -> Sql {
        Sql::text(&char::from(self as u8).to_string())
    }

    /// Whether a flaw's text is of this kind, as a condition that is never NULL.
    pub fn is(self, flaw: &Sql) -> Sql {
        sql!("(starts_with({flaw}, {letter}) IS TRUE)", flaw, letter = self.letter())
    }
}

pub fn one_sided(table: &Table, side: &str, columns: &[String]) -> Option<Error> {
    let names = columns.iter().map(|name| format!("\"{name}\"")).join(", ");
    let what = match columns.len() {
        0 => return None,
        1 => format!("column {names} of table {} exists only {side} and is", table.shown()),
        _ => format!("columns {names} of table {} exist only {side} and are", table.shown()),
    };
    Some(
        Error::warning(format!("{what} not compared"))
            .hint("If that is intended, list it in ignore. Otherwise see syncunit_map_column."),
    )
}
