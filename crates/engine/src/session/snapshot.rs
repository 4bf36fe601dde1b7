//! One snapshot for many statements.

use super::scopes::within;
use crate::error::Result;
use crate::seam::Scope;

pub struct Snapshot;

/// The database as it was when `Snapshot::remember` was called.
pub struct Earlier(());

impl Earlier {
    /// Runs `work`, which only reads, in the remembered snapshot. It must not be called inside `Snapshot::pin`.
    pub fn look<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        within(Scope::EarlierSnapshot, work)
    }
}

impl Snapshot {
    /// Takes a snapshot and runs `work`, which may write. Through `Earlier`, `work` can still read the database as it
    /// was at the start.
    pub fn remember<T>(work: impl FnOnce(&Earlier) -> Result<T>) -> Result<T> {
        Self::pin(|| within(Scope::OwnSnapshots, || work(&Earlier(()))))
    }

    /// Runs `work` outside the pinned snapshot, so that it may write. A repair of syncunit's own objects may be needed
    /// in the middle of reading.
    pub fn unpinned<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        within(Scope::OwnSnapshots, work)
    }

    /// Runs `work`, which only reads, in one snapshot taken now.
    ///
    /// Under REPEATABLE READ this snapshot is newer than the transaction's. The transaction's snapshot predates our
    /// locks, and so could miss a constraint, a referencing row, or all rows of a table that was truncated and
    /// reloaded.
    pub fn pin<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        within(Scope::NewSnapshot, work)
    }

    /// Like `pin`, for the reading of whole tables, which is wrong in anything but one snapshot.
    ///
    /// A host outside the server can hold a snapshot only for a whole transaction. So it commits before and after `work`,
    /// and takes the call's locks again. For a mere `pin` it gives each statement a new snapshot instead, which is as
    /// good wherever locks keep the rows as they are.
    pub fn hold<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        within(Scope::LastingSnapshot, work)
    }

    /// Runs `work`, which may write and then `hold`, with no commit in between. Its turns must be taken inside it.
    pub fn undivided<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        Self::hold(|| Self::unpinned(work))
    }
}
