//! Finds the large values of a spool without reading them.

use engine::seam::{LargeValue, StoreReader};
use pgrx::pg_sys;
use pgrx::pg_sys::Datum;

use super::row::Slot;

/// The values of at least `least` bytes in these columns, which must be of variable length.
pub(super) fn large_values(mut reader: impl StoreReader, columns: &[usize], least: usize) -> Vec<LargeValue> {
    let mut found = Vec::new();
    while let Some(row) = reader.row() {
        let slot = Slot::of(row);
        for &column in columns {
            // SAFETY: the column is of variable length.
            let bytes = slot.datum(column).map_or(0, |datum| unsafe { size(datum) });
            found.extend((bytes >= least).then(|| LargeValue { id: row.id(), column, bytes }));
        }
        reader.advance();
    }
    found
}

/// # Safety
/// The datum is a varlena.
#[inline]
unsafe fn size(datum: Datum) -> usize {
    let value = datum.cast_mut_ptr::<pg_sys::varlena>();
    // SAFETY: guaranteed by the caller. Only the header is read.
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
        // SAFETY: guaranteed by the caller.
        unsafe {
            pgrx::varatt_is_1b_e(value)
                .then(|| std::slice::from_raw_parts(value.cast::<u8>(), pgrx::varsize_any(value)))
        }
    };
    pointer(a).is_some_and(|a| Some(a) == pointer(b))
}
