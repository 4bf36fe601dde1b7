//! Rows from a source, as the bytes that it sent.

use crate::error::Result;

const BATCH_BYTES: usize = 512 * 1024;

/// Rows from a source. A batch is reused from one fetch to the next, so that a row costs no allocation.
#[derive(Default)]
pub struct Batch {
    bytes: Vec<u8>,
    /// Each field's start and end. A NULL starts after its end.
    fields: Vec<(usize, usize)>,
    width: usize,
    rows: usize,
}

#[derive(Clone, Copy)]
pub struct SourceRow<'a> {
    bytes: &'a [u8],
    fields: &'a [(usize, usize)],
}

impl Batch {
    /// How many rows to fetch before their size is known.
    pub const FIRST_FETCH: usize = 50;

    pub fn reset(&mut self, width: usize) {
        self.bytes.clear();
        // The room that one large value took is not kept for the rows after it.
        self.bytes.shrink_to(8 * BATCH_BYTES);
        self.fields.clear();
        (self.width, self.rows) = (width, 0);
    }

    #[inline]
    pub fn write(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        // A vector doubles when it is full, which after a large value would ask for as much again.
        if start > 8 * BATCH_BYTES && self.bytes.capacity() - start < BATCH_BYTES {
            self.bytes.reserve_exact(2 * BATCH_BYTES + start / 8);
        }
        write(&mut self.bytes);
        self.end_field(start, self.bytes.len());
    }

    #[inline]
    pub fn write_null(&mut self) {
        self.end_field(1, 0);
    }

    #[inline]
    pub fn write_value(&mut self, value: Option<&[u8]>) {
        match value {
            Some(bytes) => self.write(|out| out.extend_from_slice(bytes)),
            None => self.write_null(),
        }
    }

    #[inline]
    fn end_field(&mut self, start: usize, end: usize) {
        self.fields.push((start, end));
        self.rows += usize::from(self.fields.len() == (self.rows + 1) * self.width);
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// Whether the rows have turned out so large that a reader should add no more.
    pub fn is_full(&self) -> bool {
        self.bytes.len() > 4 * BATCH_BYTES
    }

    /// A field of a result that has one row.
    pub fn only(&self, field: usize) -> Option<&[u8]> {
        assert_eq!(self.rows, 1, "the query returns one row");
        self.row(0).field(field)
    }

    /// The size of these rows in PostgreSQL's protocol.
    pub fn wire_size(&self) -> usize {
        self.bytes.len() + 4 * self.fields.len() + 7 * self.rows
    }

    /// How many rows like these to fetch next: enough to keep the source busy, and few enough
    /// that large values do not pile up.
    pub fn next_fetch(&self) -> usize {
        (BATCH_BYTES * self.rows / self.wire_size().max(1)).clamp(1, 3000)
    }

    #[inline]
    pub fn row(&self, row: usize) -> SourceRow<'_> {
        SourceRow { bytes: &self.bytes, fields: &self.fields[row * self.width..][..self.width] }
    }
}

impl<'a> SourceRow<'a> {
    #[inline]
    pub fn field(self, field: usize) -> Option<&'a [u8]> {
        let (start, end) = self.fields[field];
        self.bytes.get(start..end)
    }
}

pub trait SourceRows {
    /// Replaces the batch with the next rows. An empty batch means the end.
    fn next(&mut self, batch: &mut Batch) -> Result<()>;

    /// Ends the read, at its end or before.
    fn close(self: Box<Self>) -> Result<()>;
}
