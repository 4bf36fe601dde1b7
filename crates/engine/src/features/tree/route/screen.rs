//! Says what becomes of a row that a neighbour has sent. It knows nothing of PostgreSQL.
//!
//! Both ends of a link may notice a conflict, and each comes to the same result: the parent's values stand. Only a
//! parent holds a conflict of two changes to one row. Two inserts under one key may be two different things, so neither
//! stands, and whichever end notices them holds them.
//!
//! A restored parent is the exception. It sends again what was waiting at its backup, which the child may have had and
//! changed since, so the child's row stands.

use crate::features::tree::model::Route;
use crate::model::ThreeWay;
use crate::words::{Changed, Direction, Intent, OnConflict};

pub const BOTH_CHANGED: &str = "both nodes changed it";

pub struct Case {
    pub from_parent: bool,
    pub intent: Intent,
    /// The digests of the two versions.
    pub ours: Option<i64>,
    pub theirs: Option<i64>,
    /// Whether the neighbour was known to have our row.
    pub is_shared: bool,
    /// The intent of our own entry for this row, if the neighbour has yet to acknowledge it.
    pub unacknowledged: Option<Intent>,
    /// Set if the neighbour's version has been merged with ours. The flag says whether both have changed the same
    /// column.
    pub merged: Option<bool>,
    /// The neighbour was restored, and its change started from other values than we have.
    pub is_outdated: bool,
    /// Of the two ends of the link, only the parent is still being repaired after a restore.
    pub is_parent_restored: bool,
    /// The row is not the neighbour's to write.
    pub is_foreign: bool,
    pub is_held: bool,
    /// Both nodes have inserted a row under this key, without knowing of the other's.
    pub is_second_insert: bool,
    /// The entry is a delete that would leave child rows behind.
    pub leaves_children: bool,
    /// The entry is a delete, and the delete of its parent row has lost a conflict or gone up to be held.
    pub follows_parent: bool,
}

/// What becomes of the neighbour's version. A text in it says why the row is a conflict.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    Same,
    Take(Option<&'static str>),
    Keep(Option<&'static str>),
    Hold(&'static str),
    /// Our version goes to the parent, to be held there.
    Defer,
}

/// Who has changed a row for which an entry with this `intent` has come. `unacknowledged` is as in `Case`.
///
/// The base is what both nodes last had. The entry shows that the neighbour has left it. This node has left it too if it
/// has an edit that the neighbour has not acknowledged, or if the neighbour says that the two have crossed. A mend is meant
/// to replace an edit that does not travel, so that edit does not count against it.
pub fn who_changed(intent: Intent, unacknowledged: Option<Intent>, sides_differ: bool) -> Option<Changed> {
    let is_edit = |ours: Intent| ours.is_change() || (ours == Intent::Mute && intent != Intent::Mend);
    let is_changed_here = intent == Intent::Crossed || unacknowledged.is_some_and(is_edit);
    ThreeWay { sides_differ, is_changed_here, is_changed_there: true }.who_changed()
}

pub fn screen(route: &Route, case: &Case) -> Verdict {
    let changed = who_changed(case.intent, case.unacknowledged, case.ours != case.theirs);
    let is_crossed = changed == Some(Changed::Both);
    let why = match case.intent {
        _ if let Some(has_conflict) = case.merged => {
            return Verdict::Take(has_conflict.then_some(BOTH_CHANGED));
        }
        _ if changed.is_none() => return Verdict::Same,
        // It is recorded once more, since our row may have changed since the conflict was last seen.
        Intent::Resolved => return Verdict::Take(Some("that node's row was chosen")),
        Intent::Overruled => return Verdict::Keep(None),
        Intent::Implied => return Verdict::Take(Some("its parent row was deleted")),
        _ if case.is_foreign => return Verdict::Hold("it is not routed from that node"),
        Intent::Correction if case.is_held => return Verdict::Take(Some("the parent's version stands")),
        _ if case.is_second_insert => return Verdict::Hold("both nodes inserted a row under this key"),
        _ if case.is_held && case.from_parent => return Verdict::Hold(BOTH_CHANGED),
        _ if case.follows_parent && !(case.from_parent && route.direction.leads(true)) => {
            return Verdict::Keep(Some("its parent row stays"));
        }
        _ if case.follows_parent => return Verdict::Defer,
        _ if is_crossed => BOTH_CHANGED,
        _ if case.is_outdated => "that node changed values from before its restore",
        Intent::Change if case.leaves_children => "that node deleted it, and it has other child rows here",
        _ if case.is_held => BOTH_CHANGED,
        Intent::Mend => return Verdict::Take(case.ours.and(Some("a repair found it to differ"))),
        _ if case.ours.is_some() && !case.is_shared && case.from_parent => "both nodes have written it",
        _ if case.ours.is_some() && !case.is_shared => {
            return Verdict::Take(Some("a repair found it to differ"));
        }
        _ => return Verdict::Take(None),
    };
    let child_stands = case.is_parent_restored
        && route.direction == Direction::Both
        && (is_crossed || case.is_outdated)
        && !case.is_held;
    match (case.from_parent, route.on_conflict == OnConflict::Hold) {
        (true, true) if route.direction.leads(true) => Verdict::Defer,
        (true, false) if child_stands => Verdict::Keep(Some(why)),
        (false, false) if child_stands => Verdict::Take(Some(why)),
        (true, _) => Verdict::Take(Some(why)),
        (false, false) if !case.is_held => Verdict::Keep(Some(why)),
        (false, _) => Verdict::Hold(why),
    }
}

#[cfg(test)]
#[path = "screen_tests.rs"]
mod tests;
