//! A row as the destination sends it: each value in binary form.

use std::ops::Range;
use std::rc::Rc;

use engine::error::{Code, Error, Result};
use engine::seam::{Fields, Row, TypeOid, oids};

#[derive(Clone)]
pub struct WireColumn {
    pub name: String,
    pub ty: TypeOid,
    /// The name of its collation in SQL, unless that is its type's own.
    pub collation: Option<String>,
}

/// Each value is its length in four bytes, or -1 for NULL, and then its bytes. An array's elements have the same form.
pub struct WireRow {
    pub columns: Rc<[WireColumn]>,
    bytes: Vec<u8>,
    /// Where each value lies in `bytes`, with its length.
    values: Vec<Range<usize>>,
}

pub fn write_value(out: &mut Vec<u8>, value: Option<&[u8]>) {
    out.extend(value.map_or(-1, |value| value.len() as i32).to_be_bytes());
    out.extend_from_slice(value.unwrap_or_default());
}

pub fn utf8(bytes: &[u8]) -> Result<String> {
    String::from_utf8(bytes.to_vec()).map_err(|_| {
        Error::new(Code::CharacterNotInRepertoire, "invalid byte sequence for encoding \"UTF8\"")
    })
}

impl WireRow {
    pub fn new(columns: Rc<[WireColumn]>) -> Self {
        Self { columns, bytes: Vec::new(), values: Vec::new() }
    }

    /// The row that the engine passes back.
    pub fn of(row: &Row) -> &Self {
        (row as &dyn std::any::Any).downcast_ref().expect("the row is this host's")
    }

    pub fn set<'a>(&mut self, values: impl Iterator<Item = Option<&'a [u8]>>) {
        self.bytes.clear();
        self.values.clear();
        for value in values {
            let start = self.bytes.len();
            write_value(&mut self.bytes, value);
            self.values.push(start..self.bytes.len());
        }
    }

    /// Becomes the first row in `stored`, and returns how many bytes that has.
    pub fn load(&mut self, stored: &[u8]) -> usize {
        self.values.clear();
        let mut end = 0;
        for _ in 0..self.columns.len() {
            let length = i32::from_be_bytes(*stored[end..].first_chunk().expect("a stored row is whole"));
            let start = end;
            end += 4 + length.max(0) as usize;
            self.values.push(start..end);
        }
        self.bytes.clear();
        self.bytes.extend_from_slice(&stored[..end]);
        end
    }

    /// A value with its length before it.
    pub fn framed(&self, column: usize) -> &[u8] {
        &self.bytes[self.values[column].clone()]
    }

    #[inline]
    pub fn value(&self, column: usize) -> Option<&[u8]> {
        let framed = self.framed(column);
        (framed[0] != 0xff).then(|| &framed[4..])
    }

    pub fn values(&self) -> impl Iterator<Item = Option<&[u8]>> {
        (0..self.values.len()).map(|column| self.value(column))
    }

    fn value_of_type(&self, column: usize, ty: TypeOid) -> Option<&[u8]> {
        assert_eq!(self.columns[column].ty, ty, "column {column} has another type");
        self.value(column)
    }
}

impl Fields for WireRow {
    fn int(&self, column: usize) -> Option<i64> {
        let value = self.value(column)?;
        match (self.columns[column].ty, value.try_into(), value.try_into()) {
            (oids::INT8, Ok(bytes), _) => Some(i64::from_be_bytes(bytes)),
            (oids::INT4, _, Ok(bytes)) => Some(i32::from_be_bytes(bytes).into()),
            (ty, ..) => panic!("column {column} is of type {ty}, not an integer"),
        }
    }

    fn text(&self, column: usize) -> Result<Option<String>> {
        self.raw_text(column).map(utf8).transpose()
    }

    fn raw_text(&self, column: usize) -> Option<&[u8]> {
        self.value_of_type(column, oids::TEXT)
    }

    fn bytes(&self, column: usize) -> Option<&[u8]> {
        self.value_of_type(column, oids::BYTEA)
    }
}

/// Whether two values of one type are the same. An array's second word says whether it has room for NULLs, which is no part
/// of its value.
#[inline]
pub fn is_same(one: Option<&[u8]>, other: Option<&[u8]>, is_array: bool) -> bool {
    one == other
        || is_array
            && one.zip(other).is_some_and(|(a, b)| (a.get(..4), a.get(8..)) == (b.get(..4), b.get(8..)))
}
