//! Tells other sessions how far a call is.
//!
//! Every backend has twenty numbers in shared memory for the progress of `VACUUM` and the like. We use the
//! last six, and declare no command, so nothing has to be preloaded and no built-in view shows them.

use std::cell::Cell;

use engine::seam::{Progress, RoleOid, TableOid};
use engine::words::{Phase, Word};
use pgrx::pg_sys;

const FIRST_SLOT: usize = 14;

thread_local! {
    static OURS: Cell<Progress> = Cell::default();
}

/// A stamp that marks the progress numbers as this backend's call. It is needed because the numbers outlast their
/// backend, and other commands write them too.
fn stamp(backend: &pg_sys::PgBackendStatus) -> i64 {
    backend.st_proc_start_timestamp ^ 0x7379_6e63_756e_6974
}

pub(super) fn current() -> Progress {
    OURS.get()
}

pub(super) fn publish(progress: Progress) {
    OURS.set(progress);
    // SAFETY: the entries are this backend's and its leader's, and the slots are within the twenty.
    unsafe {
        let Some(backend) = pg_sys::MyBEEntry.as_ref() else { return };
        let leader =
            (*pg_sys::MyProc).lockGroupLeader.as_ref().map_or(pg_sys::MyProcPid, |leader| leader.pid);
        let phase = progress.phase.map_or(-1, |phase| phase as i64);
        let values =
            [stamp(backend), leader.into(), phase, progress.table.into(), progress.done, progress.expected];
        let slots: [i32; 6] = std::array::from_fn(|i| (FIRST_SLOT + i) as i32);
        pg_sys::pgstat_progress_update_multi_param(6, slots.as_ptr(), values.as_ptr());
    }
}

/// The calls under way in this database, with the rows of their parallel workers.
pub fn all() -> Vec<Progress> {
    // SAFETY: the entries are only used here.
    let (backends, database) = unsafe { (super::versions::backends(), pg_sys::MyDatabaseId) };
    let ours = || {
        backends.iter().filter(|backend| {
            backend.st_databaseid == database && backend.st_progress_param[FIRST_SLOT] == stamp(backend)
        })
    };
    let calls = ours().filter_map(|backend| {
        let [_, _, phase, table, _, expected] = backend.st_progress_param[FIRST_SLOT..] else { return None };
        let group =
            ours().filter(|other| other.st_progress_param[FIRST_SLOT + 1] == i64::from(backend.st_procpid));
        Some(Progress {
            pid: backend.st_procpid,
            role: RoleOid(backend.st_userid.into()),
            phase: Some(*Phase::ALL.get(usize::try_from(phase).ok()?)?),
            table: TableOid(table as u32),
            done: group.map(|member| member.st_progress_param[FIRST_SLOT + 4]).sum(),
            expected,
        })
    });
    calls.collect()
}
