//! Declares the `syncunit.*` settings. SQL reads them, with `current_setting`.

use std::ffi::{CStr, CString, c_char, c_void};

use engine::error::Result;
use pgrx::pg_sys::Datum;
use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting, pg_guard, pg_sys};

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

static KEEP_RUNS: GucSetting<i32> = GucSetting::<i32>::new(20);
static KEEP_APPLIED: GucSetting<Option<CString>> = GucSetting::<Option<CString>>::new(Some(c"30 days"));
static FILE_ROOTS: GucSetting<Option<CString>> = GucSetting::<Option<CString>>::new(Some(c""));
static APPLYING: GucSetting<Option<CString>> = GucSetting::<Option<CString>>::new(Some(c""));

pub fn file_roots() -> Result<String> {
    super::text::from_server(FILE_ROOTS.get().unwrap_or_default().as_bytes())
}

pub(super) fn declare() {
    let plain = GucFlags::default();
    let about = c"How many runs are kept for each entity.";
    GucRegistry::define_int_guc(
        c"syncunit.keep_runs",
        about,
        c"",
        &KEEP_RUNS,
        0,
        i32::MAX,
        GucContext::Userset,
        plain,
    );
    let about = c"For how long an apply can be undone, as an interval.";
    // SAFETY: the hook is guarded.
    unsafe {
        GucRegistry::define_string_guc_with_hooks(
            c"syncunit.keep_applied",
            about,
            c"",
            &KEEP_APPLIED,
            GucContext::Userset,
            plain,
            Some(is_duration),
            None,
            None,
        );
    }
    let about = c"The directories at or under which linked files may lie, with commas between them.";
    GucRegistry::define_string_guc(c"syncunit.file_roots", about, c"", &FILE_ROOTS, GucContext::Suset, plain);
    let (about, hidden) = (
        c"Tells the capture's triggers an apply from an edit.",
        GucFlags::NO_SHOW_ALL | GucFlags::DISALLOW_IN_FILE,
    );
    GucRegistry::define_string_guc(c"syncunit.applying", about, c"", &APPLYING, GucContext::Userset, hidden);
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
