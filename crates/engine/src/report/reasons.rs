//! Says why a unit is blocked or has a warning, to someone who knows no SQL. A warning also says when it is safe to approve.

use itertools::Itertools;

use super::text::{counted, number};
use crate::model::{Remark, UnitHead};
use crate::words::{Changed, Gist, Op, Status};

/// The sentences on a unit, the worst first.
pub fn sentences(unit: &UnitHead) -> Vec<String> {
    let Some(reason) = unit.reason.as_ref().filter(|_| unit.status != Status::Applied) else {
        return Vec::new();
    };
    match unit.status {
        Status::Kept => vec!["Only this side has edited it, so it stays as it is.".to_owned()],
        Status::Ready => {
            vec!["It stays as it is here, as was chosen. An apply records that choice.".to_owned()]
        }
        _ if unit.remarks.is_empty() => vec![reason.clone()],
        _ => unit.remarks.iter().map(|remark| sentence(unit, remark)).unique().collect(),
    }
}

fn sentence(unit: &UnitHead, remark: &Remark) -> String {
    let [table, referencing, referenced] =
        [&remark.table, &remark.referencing, &remark.referenced].map(|name| name.as_deref().unwrap_or("row"));
    let this = match remark.changes {
        1 => format!("this {table}"),
        count => format!("{} of its rows in {table}", number(count)),
    };
    let others = match &remark.units[..] {
        [] => "another unit".to_owned(),
        ids => ids.iter().map(|id| format!("#{id}")).join(", "),
    };
    let is_blocked = remark.status == Status::Blocked;
    let lead = match (is_blocked, remark.op) {
        (false, _) => "Warning",
        (true, Some(Op::Insert)) => "Cannot be added",
        (true, Some(Op::Update)) => "Cannot be changed",
        (true, Some(Op::Delete)) => "Cannot be deleted",
        (true, None) => "Cannot be applied",
    };
    let (cause, is_safe_if) = match remark.gist {
        Gist::InUse => (in_use(remark, referencing, &this), None),
        Gist::NoTarget => (
            format!("the {referenced} that {this} would point to is missing, or is about to be deleted"),
            None,
        ),
        Gist::Taken => (
            format!(
                "no two rows in {table} may have the same {}, and another has or would get that of {this}",
                remark.columns.as_deref().unwrap_or("value")
            ),
            None,
        ),
        Gist::Edited if unit.changed == Some(Changed::Both) && is_blocked => {
            let edits = match unit.op {
                Some(Op::Insert) => "it was deleted here, and changed at the source",
                Some(Op::Delete) => "it was changed here, and deleted at the source",
                _ => "both sides have changed it",
            };
            return format!("Conflict: {edits}. Someone must choose whose values stand.");
        }
        Gist::Edited => (
            format!("applying takes back an edit that was made here to {this}"),
            Some("that edit is no longer wanted".to_owned()),
        ),
        Gist::Unknown => (
            format!("nobody knows which side changed {this}"),
            Some("the source is right, and what is here may be overwritten".to_owned()),
        ),
        Gist::Unfounded => (format!("a value that the source has for {this} does not fit here"), None),
        Gist::LeftBehind => (
            format!("the source has more data for {this} than there is room for here"),
            Some("that data is not needed here".to_owned()),
        ),
        Gist::Seen => (
            format!("rows in {referencing} point to {this}"),
            Some(format!("they should point to the {referenced} as it will be")),
        ),
        Gist::MayBeAnother => (
            format!(
                "rows in {referencing} use {this}, and the change may turn it into a different {referenced} under the same id"
            ),
            Some(format!("it is still the same {referenced}, only renamed")),
        ),
        Gist::TargetUpdated => (
            format!("another unit changes the {referenced} behind {this}"),
            Some(format!("it works with that {referenced} as it is now, or both are applied")),
        ),
        Gist::NeedsBlocked => return format!("Cannot be applied: it needs {others}, which is blocked."),
        Gist::DependsOnBlocked => (
            format!(
                "it depends, directly or through other units, on a part of {others}, the rest of which is blocked"
            ),
            Some("that part makes sense without the rest".to_owned()),
        ),
        Gist::NeedsUnknown => (
            format!("it can only be applied together with {others}, of which nobody knows who changed it"),
            Some("that is ticked too, and is safe itself".to_owned()),
        ),
        Gist::PullsDelete => (
            format!(
                "applying it also deletes {}, such as in {others}",
                remark.deleted.as_deref().unwrap_or("rows")
            ),
            Some("those rows may go".to_owned()),
        ),
        Gist::Other if remark.is_of_a_constraint => (
            format!(
                "a rule of this database does not allow that for {this}. Your administrator can tell which"
            ),
            None,
        ),
        Gist::Other => (unit.reason.clone().unwrap_or_default(), Some("that is intended".to_owned())),
    };
    match is_safe_if.filter(|_| unit.status != Status::Blocked) {
        Some(condition) => format!("{lead}: {cause}. It is safe to approve if {condition}."),
        None => format!("{lead}: {cause}."),
    }
}

/// `3 rows in answer still use this question`.
fn in_use(remark: &Remark, referencing: &str, this: &str) -> String {
    let at_least = if remark.has_more_users { "at least " } else { "" };
    let rows = remark.users.map_or("rows".to_owned(), |users| format!("{at_least}{}", counted(users, "row")));
    let verb = if remark.users == Some(1) { "uses" } else { "use" };
    let old_value = if remark.op == Some(Op::Update) { "the old value of " } else { "" };
    format!("{rows} in {referencing} still {verb} {old_value}{this}")
}
