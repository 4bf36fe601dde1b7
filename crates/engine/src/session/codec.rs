//! Compares and stores the rows that a source has sent.

use std::ops::Deref;

use super::current::host;
use super::spool::Spool;
use super::text::from_server;
use crate::error::Result;
use crate::seam::{Codec, Converter, Field, SourceRow, TypeOid, Value};
use crate::sql::Sql;

/// The host's `Codec` for the rows of one table.
pub struct RowCodec {
    codec: Box<dyn Codec>,
    fields: usize,
    /// The field that says why a row cannot be mapped, if the pair can have rows with flaws.
    pub flaw: Option<usize>,
}

impl RowCodec {
    /// Makes a codec for rows with these fields. `key` holds indexes into `fields`.
    pub fn new(fields: Vec<Field>, key: &[usize]) -> Result<Self> {
        Ok(Self { fields: fields.len(), codec: host().codec(fields, key)?, flaw: None })
    }

    /// Adds `values` and then the source row, each field in its column and NULL in the others.
    pub fn store(&self, spool: &Spool, values: &[Value], source: SourceRow) -> Result<()> {
        self.store_up_to(usize::MAX, spool, values, source)
    }

    /// Like `store`, but with NULL for each value of more than `most` bytes.
    pub fn store_up_to(&self, most: usize, spool: &Spool, values: &[Value], source: SourceRow) -> Result<()> {
        self.codec.store(most, spool.store(), values, source)
    }

    /// The size of the source row's values, as they were sent.
    #[inline]
    pub fn size(&self, source: SourceRow) -> usize {
        (0..self.fields).filter_map(|field| source.field(field)).map(<[u8]>::len).sum()
    }

    /// The source row's flaw, with the letter of its `Flaw`.
    pub fn flaw_text(&self, source: SourceRow) -> Result<Option<String>> {
        self.flaw.and_then(|field| source.field(field)).map(from_server).transpose()
    }
}

impl Deref for RowCodec {
    type Target = dyn Codec;

    fn deref(&self) -> &Self::Target {
        &*self.codec
    }
}

/// Makes a converter that reads a text as the type `from`, whose name is `named`. `cast` has two expressions over that
/// value `t.v`, neither with a subquery: what the value becomes, and whether that loses something.
pub fn converter(from: (TypeOid, i32), named: &Sql, cast: Option<[&Sql; 2]>) -> Result<Box<dyn Converter>> {
    host().converter(from, named, cast)
}

/// The size of a type's binary form, if it is one of the common types whose size is fixed.
pub fn sent_width(ty: TypeOid) -> Option<usize> {
    host().sent_width(ty)
}
