//! Keeps the extension from being dropped while sources capture for it.
//!
//! No event trigger of the extension can do that alone: before a command it cannot tell what a CASCADE will reach, and
//! after the command it is gone. So `syncunit.guard_capture` notes the sources before each command that could reach the
//! extension, and a hook refuses once PostgreSQL gets to the extension itself.

use std::cell::OnceCell;
use std::ffi::{CStr, c_int, c_void};

use engine::error::{Code, Error, Result};
use pgrx::pg_sys;
use pgrx::pg_sys::{ObjectAccessType, Oid};

use crate::pg::guard::{catch, raise};
use crate::pg::text::from_server;
use engine::api::Call;
use engine::api::Output;

thread_local! {
    /// The hook that was there before ours. It is set once our hook is in place.
    static EARLIER_HOOK: OnceCell<pg_sys::object_access_hook_type> = const { OnceCell::new() };
}

crate::export! { Bare: syncunit_watch_drops => watch_drops }

fn watch_drops(_: &Call) -> Result<Output> {
    // SAFETY: only this thread touches the hook.
    let install = || unsafe { (&raw mut pg_sys::object_access_hook).replace(Some(on_access)) };
    EARLIER_HOOK.with(|earlier| _ = earlier.get_or_init(install));
    Ok(Output::Nothing)
}

unsafe extern "C-unwind" fn on_access(
    access: ObjectAccessType::Type,
    class: Oid,
    object: Oid,
    part: c_int,
    argument: *mut c_void,
) {
    // SAFETY: nothing here has a destructor when either call jumps out.
    unsafe {
        if access == ObjectAccessType::OAT_DROP
            && class == pg_sys::ExtensionRelationId
            && let Err(error) = catch(|| admit_drop(object))
        {
            raise(error);
        }
        if let Some(earlier) = EARLIER_HOOK.with(|earlier| earlier.get().copied().flatten()) {
            earlier(access, class, object, part, argument);
        }
    }
}

fn admit_drop(extension: Oid) -> Result<()> {
    // SAFETY: the setting is a C string, or null if it was never set.
    let sources = unsafe {
        let sources = pg_sys::GetConfigOption(c"syncunit_tap.sources".as_ptr(), true, false);
        if sources.is_null()
            || *sources == 0
            || pg_sys::get_extension_oid(c"syncunit".as_ptr(), true) != extension
        {
            return Ok(());
        }
        from_server(CStr::from_ptr(sources).to_bytes())?
    };
    let message = "cannot drop extension syncunit while capture runs";
    Err(Error::new(Code::DependentObjectsStillExist, message)
        .detail(format!("A log or a slot would stay at {sources}, and grow without end."))
        .hint(
            "Run SELECT syncunit_stop_capture(); first, which also works if a source has gone. In a copy of a database \
             whose original still needs the capture, run DELETE FROM syncunit.feed; instead.",
        ))
}
