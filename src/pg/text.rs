//! Text between Rust's UTF-8 and the database's encoding.

use std::ffi::{CStr, CString, c_char, c_int};

use engine::error::{Code, Error, Result};
use pgrx::pg_sys;

use super::guard::attempt;
use super::list::elements;

const UTF8: c_int = pg_sys::pg_enc::PG_UTF8 as c_int;

type Convert = unsafe extern "C-unwind" fn(*const c_char, c_int, c_int) -> *mut c_char;

unsafe extern "C-unwind" {
    fn pg_any_to_server(text: *const c_char, length: c_int, encoding: c_int) -> *mut c_char;
    fn pg_server_to_any(text: *const c_char, length: c_int, encoding: c_int) -> *mut c_char;
}

fn convert(bytes: &[u8], function: Convert) -> Result<Vec<u8>> {
    // Every server encoding contains ASCII.
    if bytes.is_ascii() {
        return Ok(bytes.to_vec());
    }
    let length = c_int::try_from(bytes.len())
        .map_err(|_| Error::new(Code::ProgramLimitExceeded, "text is too long"))?;
    // SAFETY: the function reads `length` bytes, and returns them or a palloc'd C string.
    unsafe {
        let converted = attempt(|| function(bytes.as_ptr().cast(), length, UTF8))?;
        if std::ptr::eq(converted.cast_const().cast(), bytes.as_ptr()) {
            return Ok(bytes.to_vec());
        }
        let copy = CStr::from_ptr(converted).to_bytes().to_vec();
        pg_sys::pfree(converted.cast());
        Ok(copy)
    }
}

pub fn to_server(text: &str) -> Result<CString> {
    CString::new(convert(text.as_bytes(), pg_any_to_server)?)
        .map_err(|_| Error::new(Code::UntranslatableCharacter, "text holds a zero byte"))
}

pub fn from_server(bytes: &[u8]) -> Result<String> {
    String::from_utf8(convert(bytes, pg_server_to_any)?)
        .map_err(|_| Error::new(Code::CharacterNotInRepertoire, "text is not valid"))
}

/// The parts of a name like `Schema."table"` as SQL reads them, or `None` if the text is not a valid name.
pub fn split_name(name: &str) -> Result<Option<Vec<String>>> {
    let mut parts = std::ptr::null_mut();
    // SAFETY: the function cuts our copy into C strings, and lists them.
    unsafe {
        let name = pg_sys::pstrdup(to_server(name)?.as_ptr());
        if !pg_sys::SplitIdentifierString(name, b'.' as c_char, &raw mut parts) || parts.is_null() {
            return Ok(None);
        }
        elements(parts)
            .iter()
            .map(|part| from_server(CStr::from_ptr(part.cast()).to_bytes()).map(Some))
            .collect()
    }
}
