//! A spool's rows, held by the command. They spill to a temporary file, and travel with each statement that names them.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use engine::error::{Code, Error, Result};
use engine::seam::{Fields, LargeValue, Row, Store, StoreReader, Value, oids};
use engine::sql::Sql;

use super::row::{WireColumn, WireRow, is_same, write_value};

/// The memory that one spool may use. A run has several spools for each table.
const CHUNK_BYTES: usize = 512 * 1024;

/// The start and length of some whole rows in a file.
type Chunk = (u64, usize);

/// Several stores can be handles of the same rows.
#[derive(Clone)]
pub struct WireStore(pub Rc<StoredRows>);

pub struct StoredRows {
    pub number: u64,
    pub columns: Rc<[WireColumn]>,
    pub count: Cell<usize>,
    pub bytes: Cell<usize>,
    /// Whether a statement has carried the rows to the destination before.
    pub was_sent: Cell<bool>,
    /// The first column of the last row, as long as the rows are in order.
    last: Cell<Option<i64>>,
    /// The file, and the chunks in it.
    spilled: RefCell<(Option<File>, Vec<Chunk>)>,
    newest: RefCell<Vec<u8>>,
    /// Where `take` goes on.
    taken: RefCell<Option<Position>>,
}

/// A place among a store's rows, with the row that is there.
struct Position {
    row: WireRow,
    /// How many rows have been loaded.
    loaded: usize,
    chunk: Vec<u8>,
    next_chunk: usize,
    offset: usize,
}

pub struct WireReader {
    rows: Rc<StoredRows>,
    position: Position,
    has_row: bool,
}

/// A store that a statement has as a subquery, in the place of a mark.
pub struct Inlined(pub Rc<StoredRows>);

fn file_error(error: std::io::Error) -> Error {
    Error::new(Code::IoError, format!("could not use a temporary file: {error}"))
        .hint("Make room in the temporary folder, or point TMPDIR at another.")
}

impl StoredRows {
    pub fn new(columns: Rc<[WireColumn]>) -> Rc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Rc::new(Self {
            number: NEXT.fetch_add(1, Ordering::Relaxed),
            last: Cell::new(columns.first().is_some_and(|first| first.ty == oids::INT8).then_some(i64::MIN)),
            columns,
            count: Cell::new(0),
            bytes: Cell::new(0),
            was_sent: Cell::new(false),
            spilled: RefCell::default(),
            newest: RefCell::default(),
            taken: RefCell::default(),
        })
    }

    pub fn name(&self) -> String {
        format!("syncunit_spool_{}", self.number)
    }

    /// No name or literal can hold a NUL, so nothing else in a statement can be taken for the mark.
    pub fn mark(&self) -> String {
        format!("\0{}\0", self.number)
    }

    /// Adds a row with the first of the values that it has room for.
    pub fn add<'a>(&self, values: impl IntoIterator<Item = Option<&'a [u8]>>) -> Result<()> {
        let newest = &mut *self.newest.borrow_mut();
        let (start, mut width) = (newest.len(), 0);
        for value in values.into_iter().take(self.columns.len()) {
            if width == 0 {
                let id = value.and_then(|value| value.try_into().ok()).map(i64::from_be_bytes);
                self.last.set(self.last.get().and_then(|last| id.filter(|&id| id >= last)));
            }
            write_value(newest, value);
            width += 1;
        }
        assert_eq!(width, self.columns.len(), "too few values for spool");
        self.count.set(self.count.get() + 1);
        self.bytes.set(self.bytes.get() + newest.len() - start);
        if newest.len() >= CHUNK_BYTES {
            self.spill(&std::mem::take(newest)).map_err(file_error)
        } else {
            Ok(())
        }
    }

    /// Adds the engine's own values, followed by the others.
    #[expect(clippy::redundant_slicing, reason = "it lends the rest for as short a time as the head")]
    pub fn add_after<'a>(&self, head: &[Value], rest: impl Iterator<Item = Option<&'a [u8]>>) -> Result<()> {
        let head = head.iter().zip(&*self.columns).map(|(value, column)| {
            let (ty, bytes) = match *value {
                Value::Null => return None,
                Value::Int(value) => (oids::INT8, value.to_be_bytes().to_vec()),
                Value::Text(text) => (oids::TEXT, text.as_bytes().to_vec()),
                Value::Bytes(bytes) => (oids::BYTEA, bytes.to_vec()),
            };
            assert_eq!(ty, column.ty, "wrong type for spool");
            Some(bytes)
        });
        let head: Vec<_> = head.collect();
        self.add(head.iter().map(Option::as_deref).chain(rest.map(|value| value.map(|bytes| &bytes[..]))))
    }

    fn spill(&self, chunk: &[u8]) -> std::io::Result<()> {
        let (file, chunks) = &mut *self.spilled.borrow_mut();
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile()?),
        };
        chunks.push((file.seek(SeekFrom::End(0))?, chunk.len()));
        file.write_all(chunk)
    }

    /// Moves on to the next row, and says whether there is one.
    fn advance(&self, position: &mut Position) -> bool {
        if position.loaded == self.count.get() {
            return false;
        }
        let (file, chunks) = &mut *self.spilled.borrow_mut();
        if position.offset >= position.chunk.len() && !position.chunk.is_empty() {
            (position.offset, position.chunk) = (0, Vec::new());
        }
        if let (Some(file), Some(&(start, length)), true) =
            (file, chunks.get(position.next_chunk), position.chunk.is_empty())
        {
            position.chunk.resize(length, 0);
            // A reader cannot fail, and the command must not go on with only some of its rows.
            let read = file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut position.chunk));
            read.expect("a temporary file that was written can be read");
            position.next_chunk += 1;
        }
        let newest = self.newest.borrow();
        let bytes = if position.chunk.is_empty() { &*newest } else { &position.chunk };
        position.offset += position.row.load(&bytes[position.offset..]);
        position.loaded += 1;
        true
    }

    fn start(&self) -> Position {
        Position {
            row: WireRow::new(self.columns.clone()),
            loaded: 0,
            chunk: Vec::new(),
            next_chunk: 0,
            offset: 0,
        }
    }

    /// A reader that stands before the first row.
    pub fn read(self: &Rc<Self>) -> WireReader {
        WireReader { rows: self.clone(), position: self.start(), has_row: false }
    }
}

impl WireStore {
    /// The rows behind a store that the engine holds.
    pub fn of(store: &dyn Store) -> &Rc<StoredRows> {
        &(store as &dyn std::any::Any).downcast_ref::<Self>().expect("the store is this host's").0
    }
}

impl Store for WireStore {
    fn relation(self: Rc<Self>, estimate: Option<usize>) -> Sql {
        match estimate {
            // These are the rows that a write reads, and a table with a rule allows no WITH before a write.
            Some(_) => Sql::spool(self.0.mark(), Rc::new(Inlined(self.0.clone()))),
            None => Sql::spool(self.0.name(), self.0.clone()),
        }
    }

    fn rows(&self) -> usize {
        self.0.count.get()
    }

    fn is_sorted(&self) -> bool {
        self.0.last.get().is_some()
    }

    fn is_costly_to_copy(&self) -> bool {
        false
    }

    fn empty_copy(&self) -> Rc<dyn Store> {
        Rc::new(Self(StoredRows::new(self.0.columns.clone())))
    }

    fn push(&self, values: &[Value]) -> Result<()> {
        self.0.add_after(values, std::iter::empty())
    }

    fn push_from(&self, values: &[Value], row: &Row, first: usize) -> Result<()> {
        let row = WireRow::of(row);
        let mut pairs = self.0.columns[values.len()..].iter().zip(first..);
        assert!(
            pairs.all(|(ours, column)| ours.ty == row.columns[column].ty || row.value(column).is_none()),
            "wrong type for spool"
        );
        self.0.add_after(values, row.values().skip(first))
    }

    fn take(&self, count: usize) -> Rc<dyn Store> {
        let (part, mut taken) = (StoredRows::new(self.0.columns.clone()), self.0.taken.borrow_mut());
        let position = taken.get_or_insert_with(|| self.0.start());
        while part.count.get() < count && self.0.advance(position) {
            part.add(position.row.values()).expect("there is room for a copy of rows that were stored");
        }
        Rc::new(Self(part))
    }

    fn each(self: Rc<Self>, each: &mut dyn FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut reader = self.0.read();
        while let Some(row) = reader.next() {
            each(row)?;
        }
        Ok(())
    }

    fn reader(self: Rc<Self>) -> Box<dyn StoreReader> {
        let mut reader = self.0.read();
        reader.advance();
        Box::new(reader)
    }

    fn large_values(self: Rc<Self>, least: usize) -> Vec<LargeValue> {
        let (mut reader, mut found) = (self.0.read(), Vec::new());
        while let Some(row) = reader.next().filter(|_| self.0.bytes.get() >= least) {
            let sizes = row.values().map(|value| value.map_or(0, <[u8]>::len)).enumerate();
            let large = sizes.filter(|&(_, bytes)| bytes >= least);
            found.extend(large.map(|(column, bytes)| LargeValue {
                id: row.int(0).unwrap_or_default(),
                column,
                bytes,
            }));
        }
        found
    }
}

impl WireReader {
    pub fn next(&mut self) -> Option<&WireRow> {
        self.advance();
        self.has_row.then_some(&self.position.row)
    }
}

impl StoreReader for WireReader {
    fn advance(&mut self) {
        self.has_row = self.rows.advance(&mut self.position);
    }

    fn row(&self) -> Option<&Row> {
        self.has_row.then_some(&self.position.row)
    }

    fn same(&self, other: &dyn StoreReader, column: usize) -> bool {
        let other: &Self = (other as &dyn std::any::Any).downcast_ref().expect("the reader is this host's");
        let [one, other] = [self, other].map(|reader| reader.position.row.value(column));
        one == other || is_same(one, other, super::wire().is_known_array(self.rows.columns[column].ty))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(ids: impl Iterator<Item = i64>) -> Rc<WireStore> {
        let column = |name: &str, ty| WireColumn { name: name.to_owned(), ty, collation: None };
        let store = WireStore(StoredRows::new([column("id", oids::INT8), column("text", oids::TEXT)].into()));
        for id in ids {
            let text = "x".repeat(id as usize % 900);
            store
                .push(&[Value::Int(id), if id % 7 == 0 { Value::Null } else { Value::Text(&text) }])
                .unwrap();
        }
        Rc::new(store)
    }

    fn read(store: Rc<dyn Store>) -> Vec<(i64, Option<usize>)> {
        let mut rows = Vec::new();
        let mut note = |row: &Row| {
            rows.push((row.id(), row.raw_text(1).map(<[u8]>::len)));
            Ok(())
        };
        store.each(&mut note).unwrap();
        rows
    }

    #[test]
    fn rows_come_back_from_the_file_and_from_memory() {
        let (store, wanted) = (
            numbers(0..5000),
            Vec::from_iter((0..5000).map(|id| (id, (id % 7 != 0).then_some(id as usize % 900)))),
        );
        assert!(store.0.bytes.get() > 3 * CHUNK_BYTES && store.is_sorted());
        assert_eq!([1, 2500, 5000].map(|count| read(store.take(count))).concat(), wanted);
        assert_eq!(read(store), wanted);
    }

    #[test]
    fn an_earlier_id_ends_the_order() {
        assert!(numbers([1, 1, 2].into_iter()).is_sorted());
        assert!(!numbers([1, 3, 2, 4].into_iter()).is_sorted());
    }
}
