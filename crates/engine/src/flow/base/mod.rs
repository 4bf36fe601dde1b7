//! The base in the life of a change: a compare judges by it, `syncunit_settle` adds choices, an apply moves it, and
//! `syncunit_set_base` sets it.

pub mod doubt;
mod edits;
mod identity;
mod judging;
pub mod moves;
mod opened;
pub mod set;
pub mod settle;
mod split;
pub mod take_over;

pub use edits::Edits;
pub use judging::{Bases, Seen};

use crate::base::{Accounts, Digests};
use crate::error::Result;
use crate::model::{ChangeSet, Changes, Graph, RunBase};
use crate::store::StoredRun;

/// A stored run's base for the table of these changes. If the run still fits its tables, the table has all of the
/// base's columns.
fn fitted<'a>(run: &'a StoredRun, changes: &'a Changes) -> Option<(&'a RunBase, Digests<'a>)> {
    let base = run.base_of(changes.table().index)?;
    Some((base, Digests::new(changes.table(), &base.layout)?))
}

/// The stored changes with the source's rows as the compare found them, before any edit was merged in.
pub fn as_found(run: &StoredRun, graph: &Graph, listed: &ChangeSet) -> Result<ChangeSet> {
    let found = |(&index, changes): (&usize, &Changes)| {
        let Some((base, digests)) = fitted(run, changes) else { return Ok((index, changes.clone())) };
        let stored = run.accounts(index, graph)?;
        let accounts = Accounts(stored.accounts.clone());
        Ok((index, crate::base::as_found(&digests, changes, &accounts, base.local_edits, &stored.theirs()?)?))
    };
    crate::session::as_delta_owner(run.owner, || listed.iter().map(found).collect())
}

/// `id, place, changed, keep` of each column that has an account of its own, where `place` is the column's
/// in its table. It is -1 for a whole row. `changed` is NULL for a value that only a trigger has rewritten.
pub fn parts(run: &StoredRun, graph: &Graph, all: &ChangeSet) -> Result<crate::session::Spool> {
    use crate::session::Value;
    use crate::words::Word;
    let parts = crate::session::Spool::of(columns!(id: INT8, place: INT8, changed: TEXT, keep: TEXT))?;
    for (&index, changes) in all {
        let Some((_, digests)) = fitted(run, changes) else { continue };
        Accounts(run.accounts(index, graph)?.accounts).each(|id, account| {
            account.parts.iter().try_for_each(|part| {
                let place = part.column.map_or(-1, |column| digests.places[column] as i64);
                let changed = if part.is_rewritten { Value::Null } else { Value::Text(part.changed.word()) };
                let keep = part.keep.map_or(Value::Null, |keep| Value::Text(keep.word()));
                parts.push(&[Value::Int(id), Value::Int(place), changed, keep])
            })
        })?;
    }
    Ok(parts)
}
