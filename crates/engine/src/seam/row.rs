//! One row of a statement or a spool, and the values that the engine makes itself.

use std::any::Any;

use crate::error::{Error, Result};
use crate::words::Word;

/// A row as the host holds it. It is only ever lent, and asking for a column as another type than its own is a bug.
pub trait Fields: Any {
    /// A column of `int` or `bigint`.
    fn int(&self, column: usize) -> Option<i64>;

    fn text(&self, column: usize) -> Result<Option<String>>;

    /// A column of `text` in the database's encoding, without a copy.
    fn raw_text(&self, column: usize) -> Option<&[u8]>;

    /// A column of `bytea`.
    fn bytes(&self, column: usize) -> Option<&[u8]>;
}

pub type Row = dyn Fields;

impl Row {
    /// A column of integers that is never NULL.
    pub fn id(&self, column: usize) -> i64 {
        self.int(column).expect("the column is never NULL")
    }

    /// NULL reads as empty.
    pub fn string(&self, column: usize) -> Result<String> {
        Ok(self.text(column)?.unwrap_or_default())
    }

    /// The first two columns, which hold OIDs or places.
    pub fn pair(&self) -> (u32, u32) {
        (self.id(0) as u32, self.id(1) as u32)
    }

    /// A column of text that holds one of the words.
    pub fn word<W: Word>(&self, column: usize) -> Result<W> {
        let text = self.raw_text(column);
        let found = W::ALL.iter().find(|value| Some(value.word().as_bytes()) == text);
        found.copied().ok_or_else(|| Error::internal(format!("unknown {}", W::ARGUMENT)))
    }
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl From<Option<i64>> for Value<'_> {
    fn from(value: Option<i64>) -> Self {
        value.map_or(Self::Null, Self::Int)
    }
}
