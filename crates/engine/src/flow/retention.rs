//! Pins runs, and purges the old ones.

use crate::error::{Error, Result};
use crate::flow::hooks;
use crate::sql::Sql;
use crate::store::Retention;
use crate::{catalog, session, store};

pub fn pin(run: i64, pinned: bool) -> Result<()> {
    catalog::require_member(store::owner_of_run(run)?, &format!("run {run}"))?;
    store::pin(run, pinned)
}

/// Purges the runs of every owner that the caller is a member of, and returns how many.
pub fn purge(keep_runs: Option<i32>, keep_applied: Option<String>) -> Result<i64> {
    const HINT: &str = "Pass 0 to keep none.";
    if let Some(negative @ ..0) = keep_runs {
        return Err(Error::out_of_range("keep_runs", negative, HINT));
    }
    if let Some(interval) = &keep_applied
        && sql!("SELECT WHERE {interval}::interval < '0'", interval = Sql::text(interval)).exists()?
    {
        return Err(Error::out_of_range("keep_applied", interval, HINT));
    }
    let retention = Retention { keep_runs, keep_applied: keep_applied.clone(), entities: None, spare: None };
    let runs = store::owners_of_runs()?
        .into_iter()
        .filter(|&owner| session::is_member(owner))
        .map(|owner| store::purge(owner, &retention))
        .sum::<Result<_>>()?;
    hooks::features().try_for_each(|feature| feature.after_purge(keep_applied.as_deref())).map(|()| runs)
}

/// Purges the entities' old runs after a compare. The current role must be the entities' owner.
pub fn after_compare(entities: &[String], run: i64) -> Result<()> {
    let retention =
        Retention { keep_runs: None, keep_applied: None, entities: Some(entities), spare: Some(run) };
    // If another session has purged first, that is no reason to fail this run.
    session::unless_raced(|| store::purge(session::current_role(), &retention)).map(drop)
}
