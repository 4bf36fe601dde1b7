//! Declares the `syncunit.*` settings. SQL reads them, with `current_setting`.

use std::ffi::CStr;
use std::ffi::c_char;
use std::ffi::c_int;
use std::ffi::c_void;
use std::ptr::null_mut;

use engine::error::Result;
use pgrx::pg_guard;
use pgrx::pg_sys::Datum;
use pgrx::pg_sys::GucContext::PGC_USERSET;
use pgrx::pg_sys::{self};

use super::guard::attempt;

unsafe extern "C-unwind" {
    fn interval_in(call: pg_sys::FunctionCallInfo) -> Datum;
    fn DirectFunctionCall3Coll(
        function: pg_sys::PGFunction,
        collation: pg_sys::Oid,
        a: Datum,
        b: Datum,
        c: Datum,
    ) -> Datum;
}

static mut KEEP_RUNS: c_int = 20;
static mut KEEP_APPLIED: *mut c_char = null_mut();
static mut FILE_ROOTS: *mut c_char = null_mut();
static mut APPLYING: *mut c_char = null_mut();

pub fn file_roots() -> Result<String> {
    // SAFETY: PostgreSQL keeps it a C string, from the loading of this library on.
    super::text::from_server(unsafe { CStr::from_ptr(FILE_ROOTS) }.to_bytes())
}

pub(super) fn declare() {
    // SAFETY: the texts and the variables are static, and only PostgreSQL touches the variables.
    unsafe {
        pg_sys::DefineCustomIntVariable(
            c"syncunit.keep_runs".as_ptr(),
            c"How many runs are kept for each entity.".as_ptr(),
            null_mut(),
            &raw mut KEEP_RUNS,
            KEEP_RUNS,
            0,
            c_int::MAX,
            PGC_USERSET,
            0,
            None,
            None,
            None,
        );
        pg_sys::DefineCustomStringVariable(
            c"syncunit.keep_applied".as_ptr(),
            c"For how long an apply can be undone, as an interval.".as_ptr(),
            null_mut(),
            &raw mut KEEP_APPLIED,
            c"30 days".as_ptr(),
            PGC_USERSET,
            0,
            Some(is_duration),
            None,
            None,
        );
        pg_sys::DefineCustomStringVariable(
            c"syncunit.file_roots".as_ptr(),
            c"The directories at or under which linked files may lie, with commas between them.".as_ptr(),
            null_mut(),
            &raw mut FILE_ROOTS,
            c"".as_ptr(),
            pg_sys::GucContext::PGC_SUSET,
            0,
            None,
            None,
            None,
        );
        pg_sys::DefineCustomStringVariable(
            c"syncunit.applying".as_ptr(),
            c"Tells the capture's triggers an apply from an edit.".as_ptr(),
            null_mut(),
            &raw mut APPLYING,
            c"".as_ptr(),
            PGC_USERSET,
            (pg_sys::GUC_NO_SHOW_ALL | pg_sys::GUC_DISALLOW_IN_FILE) as c_int,
            None,
            None,
            None,
        );
    }
    super::versions::reserve_settings(c"syncunit");
}

#[pg_guard]
unsafe extern "C-unwind" fn is_duration(
    value: *mut *mut c_char,
    _extra: *mut *mut c_void,
    _source: pg_sys::GucSource::Type,
) -> bool {
    // SAFETY: the value is a C string. The parser holds nothing, so its error needs no rollback.
    unsafe {
        let text = Datum::from(*value);
        let parsed = attempt(|| {
            DirectFunctionCall3Coll(Some(interval_in), pg_sys::InvalidOid, text, 0.into(), (-1).into())
        });
        // A bare number would be seconds, where days are likely meant.
        let has_no_unit =
            CStr::from_ptr(*value).to_string_lossy().trim().parse().is_ok_and(|number: f64| number != 0.0);
        let valid = !has_no_unit
            && parsed.is_ok_and(|interval| {
                let interval = &*interval.cast_mut_ptr::<pg_sys::Interval>();
                interval.month >= 0 && interval.day >= 0 && interval.time >= 0
            });
        if !valid {
            pg_sys::GUC_check_errhint_string = pg_sys::pstrdup(
                c"Use an interval that has a unit and is not negative, such as '30 days'.".as_ptr(),
            );
        }
        valid
    }
}
