//! Locks that SQL cannot take: without a privilege check, without a snapshot, or for a moment.

mod extension;

use engine::error::Result;
use engine::seam::{Lock, TableOid};
use pgrx::pg_sys;
use pgrx::pg_sys::{LOCKMODE, List, Oid};

unsafe extern "C-unwind" {
    fn find_all_inheritors(parent: Oid, mode: LOCKMODE, parents: *mut *mut List) -> *mut List;
}

/// Locks the table and all that inherit from it. A lock timeout is an `Err`.
pub fn table(table: TableOid, lock: Lock) -> Result<()> {
    let mode = match lock {
        Lock::AccessShare => pg_sys::AccessShareLock,
        Lock::RowExclusive => pg_sys::RowExclusiveLock,
        Lock::ShareRowExclusive => pg_sys::ShareRowExclusiveLock,
        Lock::AccessExclusive => pg_sys::AccessExclusiveLock,
    };
    let (table, mode) = (Oid::from(table.0), mode as LOCKMODE);
    // SAFETY: the lock takes any OID, and keeps a table that is still there from going.
    super::guard::catch(|| unsafe {
        pg_sys::LockRelationOid(table, mode);
        if pg_sys::get_rel_relkind(table) != 0 {
            super::guard::attempt(|| find_all_inheritors(table, mode, std::ptr::null_mut()))?;
        }
        Ok(())
    })
}

/// Waits for the transactions that have written the table, and holds up nobody.
pub fn after_writers(table: TableOid) {
    let tag = pg_sys::LOCKTAG {
        // SAFETY: reads a global.
        locktag_field1: unsafe { pg_sys::MyDatabaseId }.into(),
        locktag_field2: table.0,
        locktag_type: pg_sys::LockTagType::LOCKTAG_RELATION as u8,
        locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
        ..Default::default()
    };
    // SAFETY: the tag is that of a relation, which need not exist.
    unsafe { pg_sys::WaitForLockers(tag, pg_sys::ShareLock as LOCKMODE, false) }
}

/// Waits until no other transaction applies changes to the table, and keeps the next one waiting.
/// The application's own writes never notice.
pub fn take_turn(table: TableOid) -> Result<()> {
    // SAFETY: PostgreSQL takes no object lock on a relation, so this one is ours alone.
    let lock = || unsafe {
        pg_sys::LockDatabaseObject(
            pg_sys::RelationRelationId,
            table.0.into(),
            0,
            pg_sys::ExclusiveLock as LOCKMODE,
        )
    };
    super::guard::catch(|| {
        lock();
        Ok(())
    })
}

/// Takes the table's turn if that needs no wait, and says whether it did.
pub fn try_turn(table: TableOid) -> bool {
    let tag = pg_sys::LOCKTAG {
        // SAFETY: reads a global.
        locktag_field1: unsafe { pg_sys::MyDatabaseId }.into(),
        locktag_field2: pg_sys::RelationRelationId.into(),
        locktag_field3: table.0,
        locktag_type: pg_sys::LockTagType::LOCKTAG_OBJECT as u8,
        locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
        ..Default::default()
    };
    // SAFETY: the tag is the one that `take_turn` locks.
    let result =
        unsafe { pg_sys::LockAcquire(&raw const tag, pg_sys::ExclusiveLock as LOCKMODE, false, true) };
    result != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
}

/// Runs `work` while no other session does so for the same relation.
pub fn briefly<T>(relation: TableOid, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (class, mode) = (pg_sys::RelationRelationId, pg_sys::ExclusiveLock as LOCKMODE);
    // SAFETY: PostgreSQL takes no object lock on a relation, so this one is ours alone.
    unsafe {
        pg_sys::LockDatabaseObject(class, relation.0.into(), 0, mode);
        let result = work()?;
        pg_sys::UnlockDatabaseObject(class, relation.0.into(), 0, mode);
        Ok(result)
    }
}
