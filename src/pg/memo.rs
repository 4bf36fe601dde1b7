//! Remembers a STABLE function's last number, since `WHERE run_id = syncunit_last_run()` may call
//! it for each row of a scan.

use std::cell::RefCell;

use engine::error::Result;
use pgrx::pg_sys;
use pgrx::pg_sys::Oid;

use engine::api::Output;

/// A call, and all that its result depends on.
#[derive(PartialEq)]
pub(super) struct Moment {
    function: Oid,
    arguments: Vec<Option<String>>,
    role: Oid,
    statement: pg_sys::TimestampTz,
    transaction: (u32, pg_sys::SubTransactionId),
    command: pg_sys::CommandId,
}

thread_local! {
    static LAST: RefCell<Option<(Moment, Option<i64>)>> = const { RefCell::new(None) };
}

impl Moment {
    pub fn now(function: Oid, arguments: Vec<Option<String>>) -> Self {
        // SAFETY: these only read this backend's own state.
        unsafe {
            Self {
                function,
                arguments,
                role: pg_sys::GetUserId(),
                statement: pg_sys::GetCurrentStatementStartTimestamp(),
                transaction: (super::versions::local_transaction(), pg_sys::GetCurrentSubTransactionId()),
                command: pg_sys::GetCurrentCommandId(false),
            }
        }
    }
}

pub(super) fn once(moment: Moment, call: impl FnOnce() -> Result<Output>) -> Result<Output> {
    if let Some(known) =
        LAST.with_borrow(|last| last.as_ref().filter(|last| last.0 == moment).map(|last| last.1))
    {
        return Ok(Output::Int(known));
    }
    let output = call()?;
    if let Output::Int(number) = output {
        LAST.set(Some((moment, number)));
    }
    Ok(output)
}
