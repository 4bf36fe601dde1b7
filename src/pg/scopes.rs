//! Who a statement runs as, and under which settings.
//!
//! Each scope here is restored when its work succeeds. After an error, the rollback does it.

use std::cell::RefCell;
use std::ffi::{CStr, CString};

use engine::error::Result;
use engine::seam::{DEFAULT_SETTINGS, FIXED_SETTINGS, LOCAL_SETTINGS, RoleOid, SEARCH_PATH, TableOid};
use pgrx::pg_sys;

const ABBREVIATIONS: &CStr = c"timezone_abbreviations";

const RESTRICTED: i32 = pg_sys::SECURITY_RESTRICTED_OPERATION as i32;

#[derive(Default)]
struct Caller {
    /// The extension's owner, who alone writes its tables.
    keeper: RoleOid,
    /// Whether the call itself is part of a security-restricted operation.
    restricted: bool,
    settings: Vec<(&'static CStr, CString)>,
}

thread_local! {
    static CALLER: RefCell<Caller> = RefCell::default();

}

/// Runs one call of a SQL function. A user's trigger may start another inside it.
pub(super) fn during_call<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let defaults = DEFAULT_SETTINGS.map(|name| (name, default_setting(name)));
    let defaults = defaults.iter().map(|(name, value)| (*name, value.as_c_str()));
    let mut fixed: Vec<(&'static CStr, &CStr)> = FIXED_SETTINGS.into_iter().chain(LOCAL_SETTINGS).collect();
    fixed.extend(defaults);
    let settings = fixed.iter().map(|&(name, _)| (name, current_setting(name))).collect();
    fixed.retain(is_worth_setting);
    let outer = CALLER.replace(Caller {
        keeper: RoleOid::NONE,
        restricted: security_context() & RESTRICTED != 0,
        settings,
    });
    let progress = super::progress::current();
    let result = super::snapshot::with_pinned(false, || {
        with_settings(&fixed, || {
            let keeper = super::extension::keeper()?;
            CALLER.with_borrow_mut(|caller| caller.keeper = keeper);
            work()
        })
    });

    CALLER.set(outer);
    super::progress::publish(progress);
    result
}

fn current_setting(name: &CStr) -> CString {
    // SAFETY: only settings that exist are asked for, so each has a value.
    unsafe { CStr::from_ptr(pg_sys::GetConfigOption(name.as_ptr(), false, false)) }.to_owned()
}

/// The value that RESET would give a setting.
pub(super) fn default_setting(name: &CStr) -> CString {
    // SAFETY: as for `current_setting`.
    unsafe { CStr::from_ptr(pg_sys::GetConfigOptionResetString(name.as_ptr())) }.to_owned()
}

/// Whether a setting should be set. Some settings read a file or a catalog each time that they are set, and nearly
/// always have the value already.
fn is_worth_setting(&(name, value): &(&CStr, &CStr)) -> bool {
    (name != ABBREVIATIONS && !DEFAULT_SETTINGS.contains(&name)) || *current_setting(name) != *value
}

/// The value that the caller has for one of the settings that a call changes.
pub(super) fn caller_setting(name: &CStr) -> Option<CString> {
    CALLER.with_borrow(|caller| Some(caller.settings.iter().find(|setting| setting.0 == name)?.1.clone()))
}

/// Lets these settings stand in for the caller's own during `work`.
pub(super) fn as_if_caller_had<T>(
    mut settings: Vec<(&'static CStr, CString)>,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let own = CALLER.with_borrow(|caller| caller.settings.clone());
    let others: Vec<_> =
        own.iter().filter(|own| settings.iter().all(|new| new.0 != own.0)).cloned().collect();
    settings.extend(others);
    CALLER.with_borrow_mut(|caller| caller.settings = settings);
    let result = super::guard::catch(work);
    CALLER.with_borrow_mut(|caller| caller.settings = own);
    result
}

pub fn with_settings<T>(settings: &[(&CStr, &CStr)], work: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: as a function's SET clauses do it.
    unsafe {
        let level = pg_sys::NewGUCNestLevel();
        for (name, value) in settings {
            pg_sys::set_config_option(
                name.as_ptr(),
                value.as_ptr(),
                pg_sys::GucContext::PGC_USERSET,
                pg_sys::GucSource::PGC_S_SESSION,
                pg_sys::GucAction::GUC_ACTION_SAVE,
                true,
                0,
                false,
            );
        }
        let result = work()?;
        pg_sys::AtEOXact_GUC(true, level);
        Ok(result)
    }
}

pub fn with_caller_settings<T>(
    wanted: impl Fn(&CStr) -> bool,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let saved = CALLER.with_borrow(|caller| caller.settings.clone());
    let settings = saved.iter().map(|(name, value)| (*name, value.as_c_str()));
    with_settings(
        &settings.filter(|(name, _)| wanted(name)).filter(is_worth_setting).collect::<Vec<_>>(),
        work,
    )
}

fn security_context() -> i32 {
    let (mut user, mut context) = (pg_sys::InvalidOid, 0);
    // SAFETY: reads two globals.
    unsafe { pg_sys::GetUserIdAndSecContext(&raw mut user, &raw mut context) };
    context
}

fn in_context<T>(role: RoleOid, context: i32, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (outer_role, outer) = (current_role(), security_context());
    // SAFETY: as a SECURITY DEFINER function does it.
    unsafe {
        pg_sys::SetUserIdAndSecContext(role.0.into(), context);
        let result = work()?;
        pg_sys::SetUserIdAndSecContext(outer_role.0.into(), outer);
        Ok(result)
    }
}

/// Runs `work` as a role. Another role's code must leave nothing behind that this session would later run or obey: no
/// deferred trigger, held cursor, temporary table or setting. `ANALYZE` guards itself in the same way.
fn switch_role<T>(role: RoleOid, flags: u32, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_other = role != current_role();
    let flags = (flags | pg_sys::SECURITY_LOCAL_USERID_CHANGE) as i32 | if is_other { RESTRICTED } else { 0 };
    // SAFETY: the level is closed here, or by the rollback.
    let level = unsafe { pg_sys::NewGUCNestLevel() };
    // The `search_path` is set anew each time, since one role's function could have changed it for the next role.
    let result = in_context(role, security_context() | flags, || with_settings(&[SEARCH_PATH], work))?;
    // SAFETY: closes the level that this function has opened.
    unsafe { pg_sys::AtEOXact_GUC(!is_other, level) };
    Ok(result)
}

pub fn as_role<T>(role: RoleOid, work: impl FnOnce() -> Result<T>) -> Result<T> {
    switch_role(role, 0, work)
}

pub fn as_delta_owner<T>(owner: RoleOid, work: impl FnOnce() -> Result<T>) -> Result<T> {
    switch_role(owner, pg_sys::SECURITY_NOFORCE_RLS | pg_sys::SECURITY_RESTRICTED_OPERATION, work)
}

pub fn for_triggers<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let lifted = if CALLER.with_borrow(|caller| caller.restricted) { 0 } else { RESTRICTED };
    in_context(current_role(), security_context() & !lifted, || with_caller_settings(|_| true, work))
}

/// Whether triggers of the table wait for the end of the transaction.
pub fn has_pending_triggers(table: TableOid) -> bool {
    // SAFETY: walks this backend's own queue, and takes any OID.
    unsafe { pg_sys::AfterTriggerPendingOnRel(table.0.into()) }
}

pub fn as_keeper<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    switch_role(CALLER.with_borrow(|caller| caller.keeper), 0, work)
}

pub fn as_foreign_key_check<T>(owner: RoleOid, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let flags = pg_sys::SECURITY_NOFORCE_RLS | pg_sys::SECURITY_RESTRICTED_OPERATION;
    switch_role(owner, flags, || with_caller_settings(|name| name == c"TimeZone", work))
}

pub fn current_role() -> RoleOid {
    // SAFETY: reads a global.
    RoleOid(unsafe { pg_sys::GetUserId() }.into())
}
