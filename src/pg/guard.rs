//! Carries errors between PostgreSQL's `longjmp` and Rust's `Result`.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use engine::error::{Error, Report, Result};
use engine::session::to_server;
use pgrx::pg_sys;
use pgrx::pg_sys::panic::CaughtError;

use super::allocator;
use super::allocator::{Refused, out_of_memory, refill};

unsafe extern "C-unwind" {
    fn ThrowErrorData(data: *mut pg_sys::ErrorData);
}

/// `PG_TRY` around a call that pgrx does not guard. Unlike pgrx's own guard it keeps every
/// SQLSTATE, the constraint's name and text that is not UTF-8.
///
/// # Safety
/// `call` is left by `longjmp`: it must not panic, nor own anything with a destructor.
pub(super) unsafe fn attempt<T>(call: impl FnOnce() -> T) -> Result<T> {
    // SAFETY: the stacks are saved and restored as PG_TRY and PG_CATCH do it.
    unsafe {
        let memory = pg_sys::CurrentMemoryContext;
        let handler = pg_sys::PG_exception_stack;
        let callbacks = pg_sys::error_context_stack;
        let mut result = None;
        let jumped = cee_scape::call_with_sigsetjmp(false, |buffer| {
            pg_sys::PG_exception_stack = std::ptr::from_ref(buffer).cast_mut().cast();
            result = Some(call());
            0
        });
        pg_sys::PG_exception_stack = handler;
        pg_sys::error_context_stack = callbacks;
        match result {
            Some(value) if jumped == 0 => Ok(value),
            _ => {
                pg_sys::CurrentMemoryContext = memory;
                Err(take_error())
            }
        }
    }
}

#[cold]
unsafe fn take_error() -> Error {
    // SAFETY: an error is pending, and its copy holds C strings or nulls.
    unsafe {
        allocator::make_room_for_error();
        let data = pg_sys::CopyErrorData();
        pg_sys::FlushErrorState();
        let text = |field: *mut c_char| (!field.is_null()).then(|| from_server_lossy(field));
        let report = Report {
            state: (*data).sqlerrcode,
            message: text((*data).message).unwrap_or_default(),
            detail: text((*data).detail),
            hint: text((*data).hint),
            context: text((*data).context).and_then(|context| without_our_statement(&context)),
            schema: text((*data).schema_name),
            table: text((*data).table_name),
            column: text((*data).column_name),
            constraint: text((*data).constraint_name),
            ..Report::default()
        };
        pg_sys::FreeErrorData(data);
        Error(Box::new(report))
    }
}

/// Keeps the frames of users' triggers. Our generated statement and the caller's frames, which
/// PostgreSQL adds again, start at the marker that every statement of ours carries.
fn without_our_statement(context: &str) -> Option<String> {
    let Some(marker) = context.find(MARKER) else {
        // A cursor of ours has no frame, and a file's faulty line comes first.
        return context.lines().next().filter(|line| line.starts_with("COPY ")).map(str::to_owned);
    };
    context[..marker].rsplit_once('\n').map(|(inner, _)| inner.to_owned())
}

/// Turns a panic, which is how pgrx passes an error on, into an `Err`.
pub(super) fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        Err(match payload.downcast_ref::<CaughtError>() {
            _ if let Some(&Refused(bytes)) = payload.downcast_ref() => out_of_memory(bytes),
            Some(CaughtError::PostgresError(report) | CaughtError::ErrorReport(report)) => {
                let mut error = Error::with_state(report.sql_error_code() as i32, report.message());
                error.0.detail = report.detail().map(str::to_owned);
                error.0.hint = report.hint().map(str::to_owned);
                error
            }
            _ => {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                let text = text.or(payload.downcast_ref::<&str>().copied());
                Error::internal(format!("syncunit failed: {}", text.unwrap_or("panic")))
            }
        })
    })
}

/// Runs `work` so that its failure is rolled back and can be handled. The outer `Err` is a cancel, or
/// too little memory to go on.
pub fn subtransaction<T>(work: impl FnOnce() -> Result<T>) -> Result<Result<T>> {
    // SAFETY: the same sequence as a PL/pgSQL block with an EXCEPTION clause.
    let result = unsafe {
        let memory = pg_sys::CurrentMemoryContext;
        let owner = pg_sys::CurrentResourceOwner;
        pg_sys::BeginInternalSubTransaction(std::ptr::null());
        pg_sys::CurrentMemoryContext = memory;
        let result = catch(work);
        match result {
            Ok(_) => pg_sys::ReleaseCurrentSubTransaction(),
            Err(_) => pg_sys::RollbackAndReleaseCurrentSubTransaction(),
        }
        pg_sys::CurrentMemoryContext = memory;
        pg_sys::CurrentResourceOwner = owner;
        result
    };
    match result {
        Err(error) if error.is_interrupt() => Err(error),
        // Work goes on after this error, and must be able to report the next one.
        Err(error) => allocator::refill().map(|()| Err(error)),
        done => Ok(done),
    }
}

pub fn check_interrupts() {
    pgrx::check_for_interrupts!();
}

pub fn notice(report: Error) {
    say(report, pg_sys::NOTICE);
}

pub fn warning(report: Error) {
    say(report, pg_sys::WARNING);
}

fn say(report: Error, level: u32) {
    let mut data = error_data(report, level as c_int);
    // SAFETY: the report is complete. pgrx guards the call, which may process a cancel.
    unsafe { pg_sys::ThrowErrorData(&raw mut data) }
}

/// # Safety
/// Jumps out: no frame between here and PostgreSQL may own anything with a destructor.
pub(super) unsafe fn raise(error: Error) -> ! {
    let mut data = error_data(error, pg_sys::PGERROR as c_int);
    // SAFETY: the report is complete and `error` is dropped.
    unsafe { ThrowErrorData(&raw mut data) };
    unreachable!("an ERROR does not return")
}

/// Leaves PostgreSQL's frames for the nearest `attempt`, whose caller has the real error. Since that may be a lack of
/// memory, this allocates nothing.
///
/// # Safety
/// As for `raise`.
pub(super) unsafe fn jump_out() -> ! {
    let mut data = pg_sys::ErrorData {
        elevel: pg_sys::PGERROR as c_int,
        filename: c"syncunit".as_ptr(),
        message: c"a statement was given up".as_ptr().cast_mut(),
        ..Default::default()
    };
    // SAFETY: the report is complete, and PostgreSQL copies its message.
    unsafe { ThrowErrorData(&raw mut data) };
    unreachable!("an ERROR does not return")
}

fn error_data(error: Error, level: c_int) -> pg_sys::ErrorData {
    let text = |text: &Option<String>| text.as_deref().map_or(std::ptr::null_mut(), to_server_lossy);
    pg_sys::ErrorData {
        elevel: level,
        sqlerrcode: error.state,
        filename: c"syncunit".as_ptr(),
        message: to_server_lossy(&error.message),
        detail: text(&error.detail),
        hint: text(&error.hint),
        context: text(&error.context),
        schema_name: text(&error.schema),
        table_name: text(&error.table),
        column_name: text(&error.column),
        constraint_name: text(&error.constraint),
        ..Default::default()
    }
}

/// Like `catch`, for a whole call. It keeps memory in reserve for reporting an error.
pub fn with_reserve<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    unsafe extern "C-unwind" fn on_report(_: *mut c_void) {
        // SAFETY: PostgreSQL calls it while it finishes a report.
        unsafe { allocator::make_room_for_error() }
    }
    // SAFETY: the callback is on PostgreSQL's stack only while this frame lives.
    unsafe {
        let previous = pg_sys::error_context_stack;
        let mut callback =
            pg_sys::ErrorContextCallback { previous, callback: Some(on_report), arg: null_mut() };
        pg_sys::error_context_stack = &raw mut callback;
        let result = catch(|| refill().and_then(|()| work()));
        pg_sys::error_context_stack = previous;
        result
    }
}

/// Starts each of our statements, in logs and in error contexts.
pub const MARKER: &str = "/* syncunit */ ";

/// Converts text for a message, which must come out even if a character cannot be converted.
///
/// # Safety
///
/// `text` is a C string.
pub(super) unsafe fn from_server_lossy(text: *const c_char) -> String {
    // SAFETY: guaranteed by the caller.
    engine::session::from_server_lossy(unsafe { CStr::from_ptr(text) }.to_bytes())
}

pub fn to_server_lossy(text: &str) -> *mut c_char {
    let plain = || CString::new(text.escape_default().to_string()).unwrap_or_default();
    let text = to_server(text).unwrap_or_else(|_| plain());
    // SAFETY: copies a C string.
    unsafe { pg_sys::pstrdup(text.as_ptr()) }
}
