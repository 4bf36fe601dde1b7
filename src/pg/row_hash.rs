//! Hashes the stored form of a function's arguments.
//!
//! The caller passes only types whose stored form means the same on every server, and others as text.

use engine::error::{Error, Result};
use pgrx::pg_sys;
use pgrx::pg_sys::{NullableDatum, Oid};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::row::payload;

/// A value of more bytes is hashed where it lies, and only its hash is copied into the buffer.
const SHORT: usize = 254;

#[derive(Clone, Copy)]
enum Layout {
    /// Passed by value, in this many bytes.
    Word(usize),
    Fixed(usize),
    Varying,
}

pub(super) struct RowHasher {
    pub seed: u64,
    layouts: Vec<Layout>,
    /// Has room for a tag and `SHORT` bytes of every value.
    buffer: Vec<u8>,
}

impl RowHasher {
    pub fn new(seed: u64, types: &[Oid]) -> Result<Self> {
        let layout = |&ty: &Oid| {
            let (mut length, mut by_value) = (0, false);
            // SAFETY: a catalog look-up that raises an error for a missing type.
            unsafe { pg_sys::get_typlenbyval(ty, &raw mut length, &raw mut by_value) };
            match length {
                -1 => Ok(Layout::Varying),
                1..=8 if by_value => Ok(Layout::Word(length as usize)),
                1..=128 => Ok(Layout::Fixed(length as usize)),
                _ => Err(Error::invalid("a value of this type cannot be hashed").hint("Cast it to text.")),
            }
        };
        Ok(Self {
            seed,
            layouts: types.iter().map(layout).collect::<Result<_>>()?,
            buffer: vec![0; types.len() * (SHORT + 2) + 16],
        })
    }

    /// Hashes a row's values. Lengths and NULLs go into the hash, so that no two rows read alike.
    ///
    /// # Safety
    ///
    /// The values are of the hasher's types. The current context is a short-lived one.
    #[inline]
    pub unsafe fn hash(&mut self, values: &[NullableDatum]) -> u128 {
        let (buffer, mut end, mut nulls) = (self.buffer.as_mut_ptr(), 0, 0_u128);
        // SAFETY: guaranteed by the caller, and no value takes more than its room in the buffer.
        unsafe {
            let put = |end: &mut usize, bytes: &[u8]| {
                std::ptr::copy_nonoverlapping(bytes.as_ptr(), buffer.add(*end), bytes.len());
                *end += bytes.len();
            };
            for (place, (layout, value)) in self.layouts.iter().zip(values).enumerate() {
                match *layout {
                    _ if value.isnull => nulls |= 1 << place,
                    Layout::Word(size) => {
                        put(&mut end, &(value.value.value() as u64).to_le_bytes());
                        end -= 8 - size;
                    }
                    Layout::Fixed(size) => {
                        put(&mut end, std::slice::from_raw_parts(value.value.cast_mut_ptr(), size))
                    }
                    Layout::Varying => {
                        let bytes = payload(value.value);
                        put(&mut end, &[bytes.len().min(SHORT + 1) as u8]);
                        match bytes.len() {
                            ..=SHORT => put(&mut end, bytes),
                            _ => put(&mut end, &xxh3_128_with_seed(bytes, self.seed).to_le_bytes()),
                        }
                    }
                }
            }
            put(&mut end, &nulls.to_le_bytes());
        }
        xxh3_128_with_seed(&self.buffer[..end - 16 + self.layouts.len().div_ceil(8)], self.seed)
    }
}
