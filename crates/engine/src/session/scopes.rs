//! Who a statement runs as, under which settings, and what becomes of its failure.
//!
//! Each scope ends when its work succeeds. After an error, the rollback ends it.

use std::cell::Cell;
use std::ffi::CStr;

use super::current::host;
use crate::error::Result;
use crate::seam::{RoleOid, Scope, Settings, Work};

/// The planner settings for catalog queries, which are written in a good join order. By index they take time in
/// proportion to the tables asked for, whatever the catalogs' statistics say.
pub const CATALOG_SETTINGS: [(&CStr, &CStr); 5] = [
    (c"enable_seqscan", c"off"),
    (c"enable_hashjoin", c"off"),
    (c"enable_mergejoin", c"off"),
    (c"join_collapse_limit", c"1"),
    (c"from_collapse_limit", c"1"),
];

/// The planner settings for those of syncunit's tables that fill and empty faster than their statistics follow.
pub const BY_INDEX: &Settings = &[(c"enable_seqscan", c"off"), (c"enable_bitmapscan", c"off")];

/// Passes `work` to the host, whose methods cannot be generic, and gets its result back.
fn lend<T, Outcome>(
    work: impl FnOnce() -> Result<T>,
    run: impl FnOnce(Work) -> Outcome,
) -> (Outcome, Option<T>) {
    let (mut work, mut result) = (Some(work), None);
    let outcome =
        run(&mut || work.take().expect("the host calls the work once")().map(|done| result = Some(done)));
    (outcome, result)
}

pub(super) fn within<T>(scope: Scope, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (outcome, result) = lend(work, |work| host().within(scope, work));
    outcome.map(|()| result.expect("the host has called the work"))
}

/// Runs `work` so that its failure is rolled back and can be handled. The outer `Err` is a cancel, or
/// too little memory to go on.
pub fn subtransaction<T>(work: impl FnOnce() -> Result<T>) -> Result<Result<T>> {
    let (outcome, result) = lend(work, |work| host().savepoint(work));
    Ok(outcome?.map(|()| result.expect("the host has called the work")))
}

/// Returns what `work` makes of each item. The statements for one item may run between those for another, which saves
/// round trips. So the items must not depend on each other, and `work` must not write a user's table.
pub fn side_by_side<I, T>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T>,
) -> Result<Vec<T>> {
    let tasks: Vec<_> = items.into_iter().map(|item| (Cell::new(Some(item)), Cell::new(None))).collect();
    host().side_by_side(tasks.len(), &|place| {
        let (item, result) = &tasks[place];
        work(item.take().expect("the host calls the work once")).map(|done| result.set(Some(done)))
    })?;
    Ok(tasks
        .into_iter()
        .map(|(_, result)| result.into_inner().expect("the host has called the work"))
        .collect())
}

/// Runs optional work. Returns `None` if it met a deadlock or a serialization failure.
pub fn unless_raced<T>(work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    match subtransaction(work)? {
        Err(error) if error.is_race() => Ok(None),
        done => done.map(Some),
    }
}

/// Runs `work` once the transaction has committed. It cannot use the database, and its error becomes a warning. It is
/// dropped by a rollback, also to a savepoint, by a crash and by PREPARE TRANSACTION.
pub fn after_commit(work: impl FnOnce() -> Result<()> + 'static) {
    host().after_commit(Box::new(work));
}

pub fn with_settings<T>(settings: &Settings, work: impl FnOnce() -> Result<T>) -> Result<T> {
    within(Scope::Settings(settings), work)
}

/// Runs `work` with nested loops off. Spools have no index and next to no statistics, so a nested loop over them is
/// only ever a misestimate.
pub fn joining_spools<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    with_settings(&[(c"enable_nestloop", c"off")], work)
}

/// Runs `work` under those of the caller's own settings that `wanted` picks. Users' triggers and the names that users
/// type depend on them.
pub fn with_caller_settings<T>(
    wanted: impl Fn(&CStr) -> bool,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    within(Scope::CallerSettings(&wanted), work)
}

/// Runs `work` with binary values in the database's encoding, as a source sends them. PostgreSQL's send functions would
/// otherwise use the client's encoding.
pub fn in_server_encoding<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    within(Scope::ServerEncoding, work)
}

/// Runs `work` as another role, whose code can leave nothing behind that this session would later run or obey.
pub fn as_role<T>(role: RoleOid, work: impl FnOnce() -> Result<T>) -> Result<T> {
    within(Scope::Role(role), work)
}

/// Runs `work` as the keeper, for syncunit's own tables. The keeper is a superuser, so `work` must not touch a user's
/// table or expression, nor cast or sort a user's type.
pub fn as_keeper<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    within(Scope::Keeper, work)
}

/// Runs `work` as `owner`, for that role's delta tables. Any code that the role has attached to them runs with its own
/// rights. Their forced row security is meant for the role's own queries, and hides no row from `work`.
pub fn as_delta_owner<T>(owner: RoleOid, work: impl FnOnce() -> Result<T>) -> Result<T> {
    within(Scope::DeltaOwner(owner), work)
}

/// Runs `work` that writes to users' tables. Their triggers expect the session's settings, its `search_path` above all,
/// and may defer or use temporary tables.
pub fn for_triggers<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    within(Scope::Triggers, work)
}

/// Runs `work` as PostgreSQL's own foreign key checks run: it sees every row of the tables that `owner` owns, and has
/// the time zone that those checks will have. `None` means the current role, with its own rights.
pub fn as_foreign_key_check<T>(owner: Option<RoleOid>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    match owner {
        Some(owner) => within(Scope::ForeignKeyCheck(owner), work),
        None => work(),
    }
}

/// Runs `work` that evaluates a table's own expressions, such as its CHECK constraints. Its failure is rolled back.
///
/// A function in such an expression may rely on the session's `search_path`, which it has when the table is written.
/// Our own statements are safe only on a fixed one, so the session's is the second try. A role that could slip a
/// function into that path can then do no more than it can at every write to the table.
pub fn with_users_functions<T>(work: impl Fn() -> Result<T>) -> Result<Result<T>> {
    let attempt = || subtransaction(&work);
    match attempt()? {
        Err(error) if error.is_of_a_name() => with_caller_settings(|name| name == c"search_path", attempt),
        done => Ok(done),
    }
}

/// Commits what the call has done so far, if the transaction is the host's own. Inside the extension it is the caller's, and
/// nothing happens.
pub fn commit_so_far() -> Result<()> {
    host().commit_so_far()
}
