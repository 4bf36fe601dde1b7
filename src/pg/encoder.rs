//! Writes a value as a source sends it, so that two rows compare as bytes.

use std::ffi::{CStr, c_int};

use engine::seam::{Batch, TypeOid};
use pgrx::pg_sys;
use pgrx::pg_sys::{Datum, FmgrInfo, Oid};

use super::numeric;
use super::row::{Slot, payload};

/// The common types are read in place. All others go through their own function.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// The value is passed by value, and sent as this many bytes, highest first.
    Word(usize),
    Bytes,
    Uuid,
    Numeric,
    Send,
    Output,
}

pub(super) struct Encoder {
    layout: Layout,
    function: *mut FmgrInfo,
}

/// Looks a function up, into the current context.
pub(super) fn function(oid: Oid) -> *mut FmgrInfo {
    // SAFETY: `fmgr_info` fills the struct or raises an error.
    unsafe {
        let info = pg_sys::palloc0(size_of::<FmgrInfo>()).cast();
        pg_sys::fmgr_info(oid, info);
        info
    }
}

/// Runs `work` with the client encoding set to the database's. Send and receive functions speak the client's encoding,
/// but a source speaks the database's.
pub fn in_server_encoding<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(c_int);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: this encoding was set before, so its conversions are cached.
            unsafe { pg_sys::SetClientEncoding(self.0) };
        }
    }
    // SAFETY: the database's own encoding needs no conversion.
    let _restore = unsafe {
        let (client, server) = (pg_sys::pg_get_client_encoding(), pg_sys::GetDatabaseEncoding());
        (client != server).then(|| {
            pg_sys::SetClientEncoding(server);
            Restore(client)
        })
    };
    work()
}

impl Encoder {
    /// Makes an encoder in the current memory context, which must outlive it.
    pub fn new(ty: Oid, binary: bool) -> Self {
        use pg_sys::*;
        let layout = match ty {
            // For xml, the stored text: its output functions rewrite the declaration.
            TEXTOID | VARCHAROID | BPCHAROID | JSONOID | XMLOID => Layout::Bytes,
            _ if !binary => Layout::Output,
            BOOLOID => Layout::Word(1),
            INT2OID => Layout::Word(2),
            INT4OID | FLOAT4OID | DATEOID | OIDOID => Layout::Word(4),
            INT8OID | FLOAT8OID | TIMEOID | TIMESTAMPOID | TIMESTAMPTZOID | MONEYOID => Layout::Word(8),
            BYTEAOID => Layout::Bytes,
            UUIDOID => Layout::Uuid,
            NUMERICOID => Layout::Numeric,
            _ => Layout::Send,
        };
        let (mut oid, mut varlena) = Default::default();
        // SAFETY: catalog look-ups that raise an error for a missing type.
        unsafe {
            if binary {
                getTypeBinaryOutputInfo(ty, &raw mut oid, &raw mut varlena);
            } else {
                getTypeOutputInfo(ty, &raw mut oid, &raw mut varlena);
            }
        }
        Self { layout, function: function(oid) }
    }

    /// The size of an encoded value, unless that varies.
    pub fn width(&self) -> Option<usize> {
        match self.layout {
            Layout::Word(size) => Some(size),
            Layout::Uuid => Some(16),
            _ => None,
        }
    }

    /// # Safety
    /// The row is of these encoders' types. The current context is a short-lived one.
    pub unsafe fn write_row(encoders: &[Self], row: &Slot, batch: &mut Batch) {
        for (i, encoder) in encoders.iter().enumerate() {
            match row.datum(i) {
                // SAFETY: the encoder was made for this column's type.
                Some(datum) => batch.write(|out| unsafe { encoder.encode(datum, out) }),
                None => batch.write_null(),
            }
        }
    }

    /// Whether different bytes always mean different values. That is not so for an array, for example, whose bytes also
    /// tell whether it once held a NULL.
    pub fn is_exact(&self) -> bool {
        !matches!(self.layout, Layout::Send | Layout::Output)
    }

    /// # Safety
    /// The datum is of the encoder's type. The current context is a short-lived one.
    #[inline]
    pub unsafe fn encode(&self, datum: Datum, out: &mut Vec<u8>) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            match self.layout {
                Layout::Word(4) => out.extend((datum.value() as u32).to_be_bytes()),
                Layout::Word(8) => out.extend((datum.value() as u64).to_be_bytes()),
                Layout::Word(size) => out.extend(&(datum.value() as u64).to_be_bytes()[8 - size..]),
                Layout::Bytes => out.extend(payload(datum)),
                Layout::Uuid => out.extend(*datum.cast_mut_ptr::<[u8; 16]>()),
                Layout::Numeric if numeric::encode(payload(datum), out) => {}
                Layout::Numeric | Layout::Send => {
                    let sent = in_server_encoding(|| pg_sys::SendFunctionCall(self.function, datum));
                    out.extend(payload(sent.into()));
                }
                Layout::Output => {
                    out.extend(CStr::from_ptr(pg_sys::OutputFunctionCall(self.function, datum)).to_bytes());
                }
            }
        }
    }

    /// # Safety
    /// As for `encode`.
    #[inline]
    pub unsafe fn matches(&self, datum: Datum, sent: &[u8], buffer: &mut Vec<u8>) -> bool {
        // SAFETY: guaranteed by the caller.
        unsafe {
            match self.layout {
                Layout::Word(4) => sent == (datum.value() as u32).to_be_bytes(),
                Layout::Word(8) => sent == (datum.value() as u64).to_be_bytes(),
                Layout::Bytes => sent == payload(datum),
                _ => {
                    buffer.clear();
                    self.encode(datum, buffer);
                    sent == buffer
                }
            }
        }
    }
}

/// The size of a type's binary form, if it is one of the common types whose size is fixed.
pub fn sent_width(ty: TypeOid) -> Option<usize> {
    Encoder::new(ty.0.into(), true).width()
}
