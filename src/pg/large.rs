//! Finds the large values of a spool without reading them.

use pgrx::pg_sys::{self, Datum};

use super::spool::Spool;

/// From this many bytes on, a value is worth the work of not storing or printing it again.
pub const LARGE: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub struct LargeValue {
    /// The first column of its row.
    pub id: i64,
    pub column: usize,
    /// Uncompressed.
    pub bytes: usize,
}

impl Spool {
    /// Its values of at least so many bytes, in the order of their rows.
    pub fn large_values(&self, least: usize) -> Vec<LargeValue> {
        let mut found = Vec::new();
        if self.is_empty() {
            return found;
        }
        let columns = self.columns().iter().enumerate().filter(|(_, column)| column.attlen == -1);
        let (columns, mut reader) = (columns.map(|(column, _)| column).collect::<Vec<_>>(), self.reader());
        while let Some(row) = reader.row() {
            for &column in &columns {
                // SAFETY: the column is of variable length.
                let bytes = row.datum(column).map_or(0, |datum| unsafe { size(datum) });
                found.extend((bytes >= least).then(|| LargeValue { id: row.id(0), column, bytes }));
            }
            reader.advance();
        }
        found
    }
}

/// # Safety
/// The datum is a varlena.
#[inline]
unsafe fn size(datum: Datum) -> usize {
    let value = datum.cast_mut_ptr::<pg_sys::varlena>();
    // SAFETY: by the caller. Only the header is read.
    unsafe {
        if pgrx::varatt_is_1b_e(value) || pgrx::varatt_is_4b_c(value) {
            pg_sys::toast_raw_datum_size(datum) - pg_sys::VARHDRSZ
        } else {
            pgrx::varsize_any_exhdr(value)
        }
    }
}

/// Whether both point to one value that is stored out of line.
///
/// # Safety
/// Both datums are varlenas.
pub(super) unsafe fn is_same_pointer(a: Datum, b: Datum) -> bool {
    let pointer = |datum: Datum| {
        let value = datum.cast_mut_ptr::<pg_sys::varlena>();
        // SAFETY: by the caller.
        unsafe {
            pgrx::varatt_is_1b_e(value)
                .then(|| std::slice::from_raw_parts(value.cast::<u8>(), pgrx::varsize_any(value)))
        }
    };
    pointer(a).is_some_and(|a| Some(a) == pointer(b))
}
