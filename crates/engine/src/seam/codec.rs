//! The work on single values that only a host can do, since it takes the destination's types.

use std::cmp::Ordering;

use super::batch::SourceRow;
use super::oids::{CollationOid, TypeOid};
use super::row::{Row, Value};
use super::scope::Work;
use super::store::Store;
use crate::error::Result;

/// One value of a source row.
pub struct Field {
    /// For messages: `column "weight" of table question`.
    pub name: String,
    /// The place of the value's column in the destination's row.
    pub column: usize,
    pub ty: TypeOid,
    pub typmod: i32,
    pub collation: CollationOid,
    pub binary: bool,
    /// Whether the value is text that must read back as it was sent. If it does not, it was cut or rounded on the way
    /// in.
    pub verbatim: bool,
    pub compared: bool,
}

/// Compares rows from a source, which are bytes, with rows of the destination.
pub trait Codec {
    /// Whether `order` and `order_at_source` know the order of the key's types. If not, the destination numbers the keys.
    fn knows_order(&self) -> bool;

    /// Whether `same` can judge the fields as they were sent. If not, the source's rows are stored and read back first.
    fn knows_values(&self) -> bool;

    /// Completes the rows that `store` has taken. Only then are they sure to be in their store, and to be valid.
    fn finish(&self) -> Result<()>;

    /// Whether the rows are byte for byte the same, key and all. Nearly all rows of a compare end here.
    fn identical(&self, source: SourceRow, row: &Row) -> bool;

    /// Whether all compared values have the same stored form.
    fn same(&self, source: SourceRow, row: &Row) -> Result<bool>;

    /// The order of the two keys as the destination's `ORDER BY` has it, with NULLs last.
    fn order(&self, source: SourceRow, row: &Row) -> Result<Ordering>;

    /// The order in which the destination would put two rows of the source.
    fn order_at_source(&self, first: SourceRow, second: SourceRow) -> Result<Ordering>;

    /// Adds `values` and then the source row, each field in its column. The other columns get NULL, and so does a
    /// field of more than `most` bytes.
    fn store(&self, most: usize, store: &dyn Store, values: &[Value], source: SourceRow) -> Result<()>;

    /// The key's values for a message: `9, 1, 4`.
    fn show_key(&self, source: SourceRow) -> Result<String>;
}

/// Converts single values, from text to text. A value that is refused then costs no query of its own.
pub trait Converter {
    /// Converts one text. The cast runs inside `around`, which sets the settings that it needs. After an error, a
    /// rollback must follow.
    fn convert(&self, text: &[u8], around: &dyn Fn(Work) -> Result<()>) -> Result<Converted>;

    /// Names the texts that `convert` is about to get. A host that pays a round trip for each can convert them together.
    fn foresee(&self, _texts: Texts, _around: &dyn Fn(Work) -> Result<()>) -> Result<()> {
        Ok(())
    }
}

/// Works out some texts, if they are wanted.
pub type Texts<'a> = &'a dyn Fn() -> Result<Vec<Vec<u8>>>;

#[derive(Clone)]
pub struct Converted {
    pub text: Vec<u8>,
    /// Whether the cast has cut or rounded the value.
    pub has_lost: bool,
}
