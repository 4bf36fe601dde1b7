//! What this server says of itself.

use std::ptr::null_mut;

use engine::error::{Error, Result};
use engine::seam::TableOid;
use pgrx::{FromDatum, pg_sys};

/// A random number. Unlike `random()`, it neither follows nor disturbs the session's `setseed`.
pub fn random() -> Result<i64> {
    let mut value = 0_i64;
    // SAFETY: it fills the eight bytes.
    let filled = unsafe { pg_sys::pg_strong_random((&raw mut value).cast(), size_of::<i64>()) };
    filled.then_some(value).ok_or_else(|| Error::internal("could not generate a random seed"))
}

/// Tells this session from every other one, past or present.
pub fn session_id() -> String {
    // SAFETY: reads two globals.
    let (start, pid) = unsafe { (pg_sys::MyStartTimestamp, pg_sys::MyProcPid) };
    format!("{start:x}.{pid:x}")
}

/// A sequence's `last_value` and `is_called`, with no check of rights. SQL reads both only by the sequence's name,
/// which its owner could meanwhile give to a view that runs their code.
pub fn sequence_state(sequence: TableOid) -> Result<(i64, bool)> {
    let (lock, mut state) = (pg_sys::AccessShareLock as pg_sys::LOCKMODE, None);
    // SAFETY: a sequence is a heap whose one row has a bigint, a bigint and a boolean.
    super::guard::catch(|| unsafe {
        let relation = pg_sys::relation_open(sequence.0.into(), lock);
        if (*(*relation).rd_rel).relkind as u8 == pg_sys::RELKIND_SEQUENCE {
            let scan =
                pg_sys::systable_beginscan(relation, pg_sys::InvalidOid, false, null_mut(), 0, null_mut());
            let (row, mut values, mut nulls) =
                (pg_sys::systable_getnext(scan), [pg_sys::Datum::from(0); 3], [false; 3]);
            if !row.is_null() && (*(*relation).rd_att).natts == 3 {
                pg_sys::heap_deform_tuple(row, (*relation).rd_att, values.as_mut_ptr(), nulls.as_mut_ptr());
                state = i64::from_datum(values[0], nulls[0]).zip(bool::from_datum(values[2], nulls[2]));
            }
            pg_sys::systable_endscan(scan);
        }
        pg_sys::relation_close(relation, pg_sys::NoLock as pg_sys::LOCKMODE);
        Ok(())
    })?;
    state.ok_or_else(|| Error::internal(format!("relation {sequence} is no sequence")))
}

/// Whether a row's `xmin` is this transaction's, or one of its subtransactions'.
pub fn is_this_transaction(xmin: i64) -> bool {
    // SAFETY: it takes any number, and reads this backend's own state.
    unsafe { pg_sys::TransactionIdIsCurrentTransactionId((xmin as u32).into()) }
}
