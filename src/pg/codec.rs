//! Compares rows from a source, which are bytes, with rows of this server, which are datums.

mod converter;

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::ffi::CStr;

pub use converter::{DatumConverter, recoded};
use engine::error::{Code, Error, Result};
use engine::seam;
use engine::seam::{Field, SourceRow, Value};
use pgrx::pg_sys;
use pgrx::pg_sys::{Datum, FmgrInfo, Oid};

use super::encoder::{Encoder, function, in_server_encoding};
use super::guard::catch;
use super::memory::Memory;
use super::row::{Slot, attributes, varlena};
use super::spool::TupleStore;
use super::text::from_server;

struct FieldCodec {
    field: Field,
    encoder: Encoder,
    decoder: *mut FmgrInfo,
    parameter: Oid,
}

pub struct DatumCodec {
    codecs: Vec<FieldCodec>,
    /// The key's fields, each with its type's comparison function.
    key: Vec<(usize, *mut FmgrInfo)>,
    /// The compared fields outside the key.
    others: Vec<usize>,
    checked: Cell<pg_sys::TupleDesc>,
    buffer: RefCell<Vec<u8>>,
    scratch: Memory,
    _memory: Memory,
}

impl FieldCodec {
    fn new(field: Field) -> Self {
        let ty = Oid::from(field.ty.0);
        let (mut decoder, mut parameter) = Default::default();
        // SAFETY: catalog look-ups that raise an error for a missing type.
        unsafe {
            if field.binary {
                pg_sys::getTypeBinaryInputInfo(ty, &raw mut decoder, &raw mut parameter);
            } else {
                pg_sys::getTypeInputInfo(ty, &raw mut decoder, &raw mut parameter);
            }
        }
        Self { encoder: Encoder::new(ty, field.binary), decoder: function(decoder), parameter, field }
    }

    /// Decodes a value into the current memory context. The type's own function checks the bytes.
    fn decode(&self, bytes: &[u8]) -> Result<Datum> {
        // For these types, any bits of the right length are a valid value in binary form.
        match (Oid::from(self.field.ty.0), bytes.try_into(), bytes.try_into()) {
            _ if !self.field.binary => {}
            (pg_sys::INT4OID, Ok(bytes), _) => return Ok(i32::from_be_bytes(bytes).into()),
            (pg_sys::INT8OID, _, Ok(bytes)) => return Ok(i64::from_be_bytes(bytes).into()),
            _ => {}
        }
        let decode = || match Oid::from(self.field.ty.0) {
            _ if !self.field.binary => self.input(bytes),
            // These types are stored as they are sent, so a large value need not be copied twice.
            pg_sys::BYTEAOID => varlena(bytes),
            pg_sys::TEXTOID | pg_sys::VARCHAROID if self.field.typmod < 0 => {
                verify(bytes).and_then(|()| varlena(bytes))
            }
            _ => self.receive(bytes),
        };
        catch(decode).map_err(|error| {
            error
                .during(format!("a source value does not fit {}", self.field.name))
                .or_hint("Change the value or the column's type, or leave the column out with ignore.")
        })
    }

    fn receive(&self, bytes: &[u8]) -> Result<Datum> {
        // SAFETY: the buffer is a StringInfo of its own, which the function may write to.
        unsafe {
            let (data, len) = (terminated(bytes), bytes.len() as i32);
            let buffer = &mut pg_sys::StringInfoData { data: data.cast(), len, maxlen: len + 1, cursor: 0 };
            let datum = in_server_encoding(|| {
                pg_sys::ReceiveFunctionCall(self.decoder, buffer, self.parameter, self.field.typmod)
            });
            if buffer.cursor == buffer.len { Ok(datum) } else { Err(malformed()) }
        }
    }

    fn input(&self, bytes: &[u8]) -> Result<Datum> {
        verify(bytes)?;
        // SAFETY: the text is valid in the database's encoding, and the datum of the field's type.
        unsafe {
            let text = terminated(bytes).cast();
            let datum = pg_sys::InputFunctionCall(self.decoder, text, self.parameter, self.field.typmod);
            if self.field.verbatim && !self.encoder.matches(datum, bytes, &mut Vec::new()) {
                return Err(Error::new(Code::DataException, "It would be cut or rounded."));
            }
            Ok(datum)
        }
    }

    /// # Safety
    /// The datum is of the field's type.
    #[inline]
    unsafe fn matches(&self, sent: Option<&[u8]>, datum: Option<Datum>, buffer: &mut Vec<u8>) -> bool {
        match (sent, datum) {
            // SAFETY: guaranteed by the caller.
            (Some(sent), Some(datum)) => unsafe { self.encoder.matches(datum, sent, buffer) },
            (sent, datum) => sent.is_none() && datum.is_none(),
        }
    }

    /// A second look at bytes that differ: whether they read as the same value after all.
    ///
    /// # Safety
    /// The datum is of the field's type.
    #[cold]
    unsafe fn reads_the_same(&self, sent: Option<&[u8]>, datum: Option<Datum>) -> Result<bool> {
        let (Some(sent), Some(datum), false) = (sent, datum, self.encoder.is_exact()) else {
            return Ok(false);
        };
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        // SAFETY: all three datums are of the field's type.
        unsafe {
            self.encoder.encode(self.decode(sent)?, &mut theirs);
            self.encoder.encode(datum, &mut ours);
            Ok(self.encoder.matches(self.decode(&ours)?, &theirs, &mut Vec::new()))
        }
    }
}

/// A copy with a zero byte after it, in the current context.
fn terminated(bytes: &[u8]) -> *mut u8 {
    // SAFETY: the allocation has room for both.
    unsafe {
        let copy = pg_sys::palloc(bytes.len() + 1).cast::<u8>();
        copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        copy.add(bytes.len()).write(0);
        copy
    }
}

/// Refuses a zero byte, and what is no text in the database's encoding.
fn verify(text: &[u8]) -> Result<()> {
    let length = i32::try_from(text.len()).map_err(|_| malformed())?;
    // SAFETY: it reads that many bytes, or raises an error.
    unsafe { pg_sys::pg_verifymbstr(text.as_ptr().cast(), length, false) };
    Ok(())
}

fn malformed() -> Error {
    Error::new(Code::InvalidBinaryRepresentation, "The value is malformed.")
}

impl DatumCodec {
    /// Makes a codec for rows with these fields. `key` holds places in `fields`.
    pub fn new(fields: Vec<Field>, key: &[usize]) -> Result<Self> {
        let memory = Memory::new();
        let (codecs, ordered) = memory.within(|| {
            let ordered: Result<_> = key.iter().map(|&i| Ok((i, comparison(&fields[i])?))).collect();
            (fields.into_iter().map(FieldCodec::new).collect::<Vec<_>>(), ordered)
        });
        let others = (0..codecs.len()).filter(|i| codecs[*i].field.compared && !key.contains(i));
        Ok(Self {
            others: others.collect(),
            codecs,
            key: ordered?,
            checked: Cell::new(std::ptr::null_mut()),
            buffer: RefCell::default(),
            scratch: Memory::new(),
            _memory: memory,
        })
    }

    /// The row's slot, after a check that its columns have the fields' types. That check makes every later use of the
    /// row's datums safe.
    #[inline]
    fn checked<'a>(&self, row: &'a seam::Row) -> &'a Slot {
        let row = Slot::of(row);
        if self.checked.replace(row.description()) != row.description() {
            // SAFETY: the description lives as long as the row.
            let columns = unsafe { attributes(row.description()) };
            let fits =
                |FieldCodec { field, .. }: &FieldCodec| columns[field.column].atttypid == field.ty.0.into();
            assert!(self.codecs.iter().all(fits), "the scan returns other types than planned");
        }
        row
    }

    /// Orders by the key as `ORDER BY` would here, with NULLs last.
    fn order_by_key(
        &self,
        source: SourceRow,
        other: impl Fn(usize, &FieldCodec) -> Result<Option<Datum>>,
    ) -> Result<Ordering> {
        self.scratch.briefly(|| {
            for &(i, compare) in &self.key {
                let codec = &self.codecs[i];
                let order = match (source.field(i), other(i, codec)?) {
                    // SAFETY: both datums are of the type that the function compares.
                    (Some(sent), Some(datum)) => unsafe {
                        let collation = codec.field.collation.0.into();
                        let sign = pg_sys::FunctionCall2Coll(compare, collation, codec.decode(sent)?, datum);
                        (sign.value() as i32).cmp(&0)
                    },
                    (sent, datum) => sent.is_none().cmp(&datum.is_none()),
                };
                if order.is_ne() {
                    return Ok(order);
                }
            }
            Ok(Ordering::Equal)
        })
    }
}

impl seam::Codec for DatumCodec {
    fn knows_order(&self) -> bool {
        true
    }

    fn knows_values(&self) -> bool {
        true
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }

    fn identical(&self, source: SourceRow, row: &seam::Row) -> bool {
        let row = self.checked(row);
        let buffer = &mut *self.buffer.borrow_mut();
        let mut fields = self.key.iter().map(|key| &key.0).chain(&self.others);
        self.scratch.briefly(|| {
            fields.all(|&i| {
                let codec = &self.codecs[i];
                // SAFETY: `checked` has seen the types.
                unsafe { codec.matches(source.field(i), row.datum(codec.field.column), buffer) }
            })
        })
    }

    fn same(&self, source: SourceRow, row: &seam::Row) -> Result<bool> {
        let row = self.checked(row);
        self.scratch.briefly(|| {
            let buffer = &mut *self.buffer.borrow_mut();
            for (i, codec) in self.codecs.iter().enumerate().filter(|(_, codec)| codec.field.compared) {
                let (sent, datum) = (source.field(i), row.datum(codec.field.column));
                // SAFETY: `checked` has seen the types.
                if !unsafe { codec.matches(sent, datum, buffer) || codec.reads_the_same(sent, datum)? } {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    fn order(&self, source: SourceRow, row: &seam::Row) -> Result<Ordering> {
        let row = self.checked(row);
        self.order_by_key(source, |_, codec| Ok(row.datum(codec.field.column)))
    }

    fn order_at_source(&self, first: SourceRow, second: SourceRow) -> Result<Ordering> {
        self.order_by_key(first, |i, codec| second.field(i).map(|bytes| codec.decode(bytes)).transpose())
    }

    fn store(&self, most: usize, store: &dyn seam::Store, values: &[Value], source: SourceRow) -> Result<()> {
        let spool = TupleStore::of(store);
        self.scratch.briefly(|| {
            let mut row = vec![None; spool.columns().len() - values.len()];
            for (i, codec) in self.codecs.iter().enumerate() {
                if let (Some(slot), Some(bytes)) = (row.get_mut(codec.field.column), source.field(i))
                    && bytes.len() <= most
                {
                    *slot = Some((codec.field.ty.0.into(), codec.decode(bytes)?));
                }
            }
            spool.push_with(values, row)
        })
    }

    fn show_key(&self, source: SourceRow) -> Result<String> {
        let show = |&(i, _): &(usize, _)| {
            let Some(bytes) = source.field(i) else { return Ok("null".into()) };
            let (mut output, mut varlena) = Default::default();
            // SAFETY: the datum is of the type whose output function is called.
            unsafe {
                pg_sys::getTypeOutputInfo(
                    self.codecs[i].field.ty.0.into(),
                    &raw mut output,
                    &raw mut varlena,
                );
                let text = pg_sys::OidOutputFunctionCall(output, self.codecs[i].decode(bytes)?);
                from_server(CStr::from_ptr(text).to_bytes())
            }
        };
        self.scratch.briefly(|| Ok(self.key.iter().map(show).collect::<Result<Vec<_>>>()?.join(", ")))
    }
}

fn comparison(field: &Field) -> Result<*mut FmgrInfo> {
    // SAFETY: the type cache returns an entry or raises an error.
    let oid = unsafe {
        (*pg_sys::lookup_type_cache(field.ty.0.into(), pg_sys::TYPECACHE_CMP_PROC as i32)).cmp_proc
    };
    if oid == pg_sys::InvalidOid {
        let message = format!("{} cannot be part of a key, since its type has no order", field.name);
        return Err(Error::new(Code::UndefinedFunction, message)
            .hint("Choose other columns with syncunit_set_table(key => ...)."));
    }
    Ok(function(oid))
}
