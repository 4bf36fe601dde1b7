//! The rows of a folder or of a dump, table by table.

use std::rc::Rc;

use engine::flow::folder::ReadTable;
use engine::model::FiledTable;

use super::place::FilePlace;

/// The most rows in a folder.
pub const MAX_ROWS: usize = 2_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Datum {
    Null,
    Text(Rc<str>),
    /// A reference by natural key: the values of the referenced row, in the order of its table's key.
    Key(Rc<[Datum]>),
}

#[derive(Default)]
pub struct FiledRow {
    /// Each column's value and its line. `None` if the row leaves the column out.
    pub cells: Vec<Option<(Datum, u32)>>,
    pub place: FilePlace,
    /// The place of the row that it is nested in, among the rows of the parent table.
    pub parent: Option<usize>,
    /// The name of its file, if it is the only instance there.
    pub own_file: Option<String>,
}

/// Each table's rows. `None` if the table has no file.
pub type Rows = Vec<Option<Vec<FiledRow>>>;

impl FiledRow {
    pub fn get(&self, column: usize) -> Option<&Datum> {
        self.cells[column].as_ref().map(|cell| &cell.0)
    }

    pub fn place_of(&self, column: usize) -> FilePlace {
        self.place.at(self.cells[column].as_ref().map_or(self.place.line, |cell| cell.1))
    }

    /// The local id that the row gives.
    pub fn id(&self, table: &FiledTable) -> Option<&Rc<str>> {
        match self.get(table.local_id?) {
            Some(Datum::Text(id)) => Some(id),
            _ => None,
        }
    }
}

/// The rows that were read from a database.
pub fn of_a_database(table: &FiledTable, ReadTable { columns, rows }: ReadTable) -> Vec<FiledRow> {
    let place = FilePlace { file: format!("table {}", table.shown).into(), line: 1 };
    let row = |(values, _): (Vec<Option<String>>, bool)| {
        let mut cells = vec![None; table.columns.len()];
        for (&column, value) in columns.iter().zip(values) {
            cells[column] = Some((value.map_or(Datum::Null, |text| Datum::Text(text.into())), 1));
        }
        FiledRow { cells, place: place.clone(), ..FiledRow::default() }
    };
    rows.into_iter().map(row).collect()
}

/// These tables, and all that their keys lead to.
pub fn with_those_in_keys(tables: &[FiledTable], mut wanted: Vec<usize>) -> Vec<usize> {
    let mut found = Vec::new();
    while let Some(table) = wanted.pop() {
        if !found.contains(&table) {
            found.push(table);
            wanted.extend(
                tables[table].key.iter().filter_map(|&column| tables[table].columns[column].references),
            );
        }
    }
    found
}

/// The columns that say which row an id stands for.
pub fn id_and_key(table: &FiledTable) -> Vec<usize> {
    table.local_id.into_iter().filter(|id| !table.key.contains(id)).chain(table.key.iter().copied()).collect()
}
