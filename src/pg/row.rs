//! Rows as the executor hands them over, one at a time and without a copy.

use std::any::Any;

use engine::error::{Code, Error, Result};
use engine::seam;
use engine::seam::Fields;
use pgrx::pg_sys;
use pgrx::pg_sys::{Datum, TupleTableSlot};

use super::guard::{catch, jump_out};
use super::text::from_server;

/// One row in an executor's slot. It is only ever lent: the slot moves on when the callback returns.
pub struct Slot(pub(super) *mut TupleTableSlot);

impl Slot {
    /// # Safety
    /// The slot holds a tuple for as long as the row lives.
    pub(super) unsafe fn new(slot: *mut TupleTableSlot) -> Self {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let width = (*(*slot).tts_tupleDescriptor).natts;
            if i32::from((*slot).tts_nvalid) < width {
                pg_sys::slot_getsomeattrs_int(slot, width);
            }
        }
        Self(slot)
    }

    pub(super) fn description(&self) -> pg_sys::TupleDesc {
        // SAFETY: the slot is alive.
        unsafe { (*self.0).tts_tupleDescriptor }
    }

    #[inline]
    pub(super) fn datum(&self, column: usize) -> Option<Datum> {
        // SAFETY: `new` made all `tts_nvalid` values valid.
        unsafe {
            assert!(column < (*self.0).tts_nvalid as usize, "no such column");
            (!*(*self.0).tts_isnull.add(column)).then(|| *(*self.0).tts_values.add(column))
        }
    }

    fn type_of(&self, column: usize) -> pg_sys::Oid {
        // SAFETY: the description is alive.
        unsafe { attributes(self.description())[column].atttypid }
    }

    /// The slot behind a row that the engine passes back.
    #[inline]
    pub(super) fn of(row: &seam::Row) -> &Self {
        (row as &dyn Any).downcast_ref().expect("the row is this host's")
    }
}

impl Fields for Slot {
    fn int(&self, column: usize) -> Option<i64> {
        let value = self.datum(column)?.value();
        match self.type_of(column) {
            pg_sys::INT8OID => Some(value as i64),
            pg_sys::INT4OID => Some(i64::from(value as i32)),
            other => panic!("column {column} is of type {other:?}, not an integer"),
        }
    }

    /// A value that has to be unpacked lasts as long as the current memory context.
    fn bytes(&self, column: usize) -> Option<&[u8]> {
        assert_eq!(self.type_of(column), pg_sys::BYTEAOID, "column {column} is not bytea");
        // SAFETY: the datum is a bytea.
        self.datum(column).map(|datum| unsafe { payload(datum) })
    }

    fn text(&self, column: usize) -> Result<Option<String>> {
        self.raw_text(column).map(from_server).transpose()
    }

    fn raw_text(&self, column: usize) -> Option<&[u8]> {
        assert_eq!(self.type_of(column), pg_sys::TEXTOID, "column {column} is not text");
        // SAFETY: the datum is text.
        self.datum(column).map(|datum| unsafe { payload(datum) })
    }
}

/// # Safety
/// The description outlives the slice.
pub(super) unsafe fn attributes<'a>(row: pg_sys::TupleDesc) -> &'a [pg_sys::FormData_pg_attribute] {
    // SAFETY: guaranteed by the caller.
    unsafe { std::slice::from_raw_parts(super::versions::first_attribute(row), (*row).natts as usize) }
}

/// The bytes of a variable-length value, unpacked into the current context if they must be.
///
/// # Safety
/// The datum is a varlena. It and the current context outlive the slice.
#[inline(always)]
pub(super) unsafe fn payload<'a>(datum: Datum) -> &'a [u8] {
    // SAFETY: guaranteed by the caller.
    unsafe {
        let value = datum.cast_mut_ptr::<pg_sys::varlena>();
        if pgrx::varatt_is_1b(value) && !pgrx::varatt_is_1b_e(value) {
            return std::slice::from_raw_parts(value.cast::<u8>().add(1), pgrx::varsize_1b(value) - 1);
        }
        long_payload(value)
    }
}

unsafe fn long_payload<'a>(mut value: *mut pg_sys::varlena) -> &'a [u8] {
    // SAFETY: as for `payload`.
    unsafe {
        if pgrx::varatt_is_1b_e(value) || pgrx::varatt_is_4b_c(value) {
            value = pg_sys::pg_detoast_datum_packed(value);
        }
        pgrx::varlena_to_byte_slice(value)
    }
}

/// A `text` or `bytea` of these bytes, in the current context.
pub(super) fn varlena(bytes: &[u8]) -> Result<Datum> {
    const MAX_BYTES: usize = (1 << 30) - 1 - pg_sys::VARHDRSZ;
    if bytes.len() > MAX_BYTES {
        return Err(Error::new(Code::ProgramLimitExceeded, "a value is too large")
            .detail(format!("It has {} bytes, and PostgreSQL's limit is 1 GB.", bytes.len()))
            .hint("Ask for fewer rows at a time."));
    }
    // SAFETY: copies that many bytes, and both types have the same layout.
    Ok(unsafe { pg_sys::cstring_to_text_with_len(bytes.as_ptr().cast(), bytes.len() as i32) }.into())
}

/// Takes a row, and returns whether it wants more rows.
pub(super) type Callback<'a> = &'a mut dyn FnMut(&Slot) -> Result<bool>;

/// A `DestReceiver` that calls Rust.
///
/// After an error in the callback, PostgreSQL may be fit for nothing but a rollback. Were the executor only told to stop,
/// it would still finish the statement and fire its triggers. So the receiver leaves it by an ERROR, and keeps the
/// callback's own error for `finish`.
#[repr(C)]
pub(super) struct Receiver<'a> {
    base: pg_sys::DestReceiver,
    start: &'a mut dyn FnMut(pg_sys::TupleDesc),
    callback: Callback<'a>,
    error: Option<Error>,
}

impl<'a> Receiver<'a> {
    pub fn new(start: &'a mut dyn FnMut(pg_sys::TupleDesc), callback: Callback<'a>) -> Self {
        let base = pg_sys::DestReceiver {
            receiveSlot: Some(Self::receive),
            rStartup: Some(Self::startup),
            rShutdown: Some(Self::nothing),
            rDestroy: Some(Self::nothing),
            mydest: pg_sys::CommandDest::DestTuplestore,
        };
        Self { base, start, callback, error: None }
    }

    pub fn as_ptr(&mut self) -> *mut pg_sys::DestReceiver {
        std::ptr::from_mut(self).cast()
    }

    pub fn finish(self) -> Result<()> {
        self.error.map_or(Ok(()), Err)
    }

    /// # Safety
    /// On an error it jumps out to the caller of the executor.
    #[inline]
    unsafe fn call<T>(this: *mut pg_sys::DestReceiver, work: impl FnOnce(&mut Self) -> Result<T>) -> T {
        // SAFETY: `this` came from `as_ptr`.
        let this = unsafe { &mut *this.cast::<Self>() };
        match catch(|| work(this)) {
            Ok(result) => return result,
            Err(error) => this.error = Some(error),
        }
        // SAFETY: the error has been moved into the receiver, so this frame owns nothing.
        unsafe { jump_out() }
    }

    unsafe extern "C-unwind" fn startup(
        this: *mut pg_sys::DestReceiver,
        _: i32,
        description: pg_sys::TupleDesc,
    ) {
        let start = |this: &mut Self| {
            (this.start)(description);
            Ok(())
        };
        // SAFETY: the executor calls this, and it owns nothing.
        unsafe { Self::call(this, start) }
    }

    unsafe extern "C-unwind" fn receive(slot: *mut TupleTableSlot, this: *mut pg_sys::DestReceiver) -> bool {
        // SAFETY: as for `startup`. The executor keeps the tuple until we return.
        unsafe { Self::call(this, |this| (this.callback)(&Slot::new(slot))) }
    }

    unsafe extern "C-unwind" fn nothing(_: *mut pg_sys::DestReceiver) {}
}
