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

/// A type that one column can be read as. `None` is NULL.
pub trait FromField<'a>: Sized {
    /// What a query must add to the column for it to be read as this type.
    const CAST: &'static str = "";

    fn from_field(row: &'a Row, column: usize) -> Result<Option<Self>>;

    /// What a NULL reads as, if the type has a value for it.
    fn null() -> Option<Self> {
        None
    }
}

/// A tuple that a row's first columns can be read as.
pub trait FromRow<'a>: Sized {
    fn from_row(row: &'a Row) -> Result<Self>;
}

macro_rules! integer_fields {
    ($($integer:ty),*) => {$(
        impl FromField<'_> for $integer {
            fn from_field(row: &Row, column: usize) -> Result<Option<Self>> {
                Ok(row.int(column).map(|value| value as Self))
            }
        }
    )*};
}
integer_fields!(i32, i64, u32, usize);

impl FromField<'_> for bool {
    const CAST: &'static str = "::int";

    fn from_field(row: &Row, column: usize) -> Result<Option<Self>> {
        Ok(row.int(column).map(|value| value == 1))
    }

    fn null() -> Option<Self> {
        Some(false)
    }
}

impl FromField<'_> for String {
    fn from_field(row: &Row, column: usize) -> Result<Option<Self>> {
        row.text(column)
    }

    fn null() -> Option<Self> {
        Some(Self::new())
    }
}

impl<'a> FromField<'a> for &'a [u8] {
    fn from_field(row: &'a Row, column: usize) -> Result<Option<Self>> {
        Ok(row.bytes(column))
    }

    fn null() -> Option<Self> {
        Some(&[])
    }
}

impl FromField<'_> for Vec<u8> {
    fn from_field(row: &Row, column: usize) -> Result<Option<Self>> {
        Ok(row.bytes(column).map(<[u8]>::to_vec))
    }

    fn null() -> Option<Self> {
        Some(Self::new())
    }
}

impl<W: Word> FromField<'_> for W {
    fn from_field(row: &Row, column: usize) -> Result<Option<Self>> {
        let word = |text: &[u8]| W::ALL.iter().copied().find(|value| value.word().as_bytes() == text);
        let unknown = || Error::internal(format!("unknown {}", W::ARGUMENT));
        row.raw_text(column).map(|text| word(text).ok_or_else(unknown)).transpose()
    }
}

impl<'a, T: FromField<'a>> FromField<'a> for Option<T> {
    const CAST: &'static str = T::CAST;

    fn from_field(row: &'a Row, column: usize) -> Result<Option<Self>> {
        T::from_field(row, column).map(Some)
    }
}

/// Stands in a tuple for a column that is not needed, whatever its type.
impl FromField<'_> for () {
    fn from_field(_: &Row, _: usize) -> Result<Option<Self>> {
        Ok(Some(()))
    }
}

macro_rules! tuple_rows {
    () => {};
    ($first:ident $($other:ident)*) => {
        impl<'a, $first: FromField<'a>, $($other: FromField<'a>),*> FromRow<'a> for ($first, $($other),*) {
            fn from_row(row: &'a Row) -> Result<Self> {
                let mut columns = 0..;
                let mut next = || columns.next().unwrap_or_default();
                Ok((row.field(next())?, $(row.field::<$other>(next())?),*))
            }
        }
        tuple_rows!($($other)*);
    };
}
tuple_rows!(A B C D E F G H);

impl Row {
    /// The first columns, as in `let (id, reason): (i64, String) = row.read()?`. A NULL reads as `None`, as
    /// false, or as empty text or bytes, and is an error for any other type.
    pub fn read<'a, T: FromRow<'a>>(&'a self) -> Result<T> {
        T::from_row(self)
    }

    /// The first column, which in nearly every spool is the id of a change.
    pub fn id(&self) -> i64 {
        self.int(0).expect("an id is never NULL")
    }

    /// One column, for a row whose width depends on a user's table.
    pub fn field<'a, T: FromField<'a>>(&'a self, column: usize) -> Result<T> {
        let value = T::from_field(self, column)?.or_else(T::null);
        value.ok_or_else(|| Error::internal(format!("unexpected NULL in column {column}")))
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
