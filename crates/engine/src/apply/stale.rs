//! The stale check's rule: whether a change may still be written, given what has happened to its row since the review.
//!
//! A change has an *old* row, which the compare saw here, and a *new* row, which was reviewed. An insert has no
//! old row, and a delete no new one. The apply finds the *current* row by its key. It then asks the rule
//! of the base, `ThreeWay`, with the old row as the base:
//!
//! - If it is like the new row, someone has done the work already, and nothing is written.
//! - If it is like the old row, the review still holds, and the change is written.
//! - If it is like neither, it was edited after the review. Writing would lose that edit, so the change is *stale*.
//!
//! `on_stale => 'overwrite'` accepts the loss of such an edit. It does not accept a write to a row that is not the one
//! that was reviewed, or that is no longer the entity's. Those changes are *firmly* stale.
//!
//! The rule knows nothing of PostgreSQL. `current.rs` reads the rows.

use crate::model::ThreeWay;
use crate::words::{Changed, Op};

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    Old,
    New,
}

/// A group of a table's columns.
#[derive(Clone, Copy, PartialEq)]
pub enum Columns {
    /// Those that the compare looks at.
    Compared,
    /// Those that it does not. An edit of one makes no change stale, but an undo must know of it.
    Uncompared,
    /// The local id, or no column if the table has none.
    LocalId,
    /// Those that say which thing a row is, where its key is only a number: the natural key, or else all that are compared.
    Identity,
    /// Those that the table's filter reads.
    Filtered,
}

/// What holds for all changes of one table in one apply.
#[derive(Clone, Copy, Default)]
pub struct StaleRule {
    pub overwrites: bool,
    pub is_undo: bool,
    pub entity_inserts: bool,
    pub is_keyed_by_id: bool,
    pub has_natural_key: bool,
}

/// What is known of one change's current row, apart from its values.
#[derive(Clone, Copy, Default)]
pub struct Current {
    pub exists: bool,
    pub has_left_filter: bool,
    /// An earlier apply has written this change, and a trigger then gave the row other values than the new ones.
    pub was_rewritten: bool,
    /// The change has an attachment to bring, so the row is written even if it has the new values.
    pub lacks_attachment: bool,
}

#[derive(Debug, PartialEq)]
pub enum Staleness {
    /// `op` is what the row needs now. `is_as_seen` is true if every column is as the run has stored it.
    Write {
        op: Op,
        is_as_seen: bool,
    },
    AlreadyDone,
    /// It says what has happened to the row. An overwrite would write it all the same.
    Stale(&'static str),
    /// It says what has happened to the row. Not even an overwrite may write it.
    FirmlyStale(&'static str),
}

impl StaleRule {
    /// `is_like` says whether the current row has the change's old or new values in some columns. It is false for a
    /// version that the change does not have, and is only called for what must be known, since values can be large.
    pub fn judge(self, op: Op, current: Current, is_like: impl Fn(Version, Columns) -> bool) -> Staleness {
        use Columns::{Compared, Filtered, Uncompared};
        use Version::{New, Old};
        if let Some(how) = self.lost_identity(op, current, &is_like) {
            return Staleness::FirmlyStale(how);
        }
        // An absent row is like the old row of an insert, and like the new row of a delete.
        let differs = |version, op_without_it| match current.exists {
            true => !is_like(version, Compared),
            false => op != op_without_it,
        };
        let versions = ThreeWay {
            sides_differ: differs(New, Op::Delete),
            is_changed_here: differs(Old, Op::Insert),
            is_changed_there: true,
        };
        let is_as_seen = || !versions.is_changed_here && (!current.exists || is_like(Old, Uncompared));
        // A trigger may have turned the apply's delete into a mark that the filter hides. The undo takes that mark away.
        let undoes_a_mark =
            || self.is_undo && !versions.is_changed_here && op != Op::Delete && !is_like(New, Filtered);
        match versions.who_changed() {
            None if op == Op::Update && current.lacks_attachment => {
                Staleness::Write { op, is_as_seen: is_as_seen() }
            }
            None => Staleness::AlreadyDone,
            Some(Changed::Both) if !self.overwrites => match op {
                _ if !current.exists => Staleness::Stale("was deleted here"),
                _ if current.was_rewritten => Staleness::AlreadyDone,
                Op::Insert => Staleness::Stale("was inserted here with other values"),
                Op::Update | Op::Delete => Staleness::Stale("was changed here"),
            },
            Some(_) if !current.exists => Staleness::Write { op: Op::Insert, is_as_seen: is_as_seen() },
            Some(_) if current.has_left_filter && !undoes_a_mark() => {
                Staleness::FirmlyStale("has left the filter")
            }
            Some(_) => Staleness::Write {
                op: if op == Op::Delete { Op::Delete } else { Op::Update },
                is_as_seen: is_as_seen(),
            },
        }
    }

    /// What has happened, if the change could only be written to another row than the one that was reviewed.
    fn lost_identity(
        self,
        op: Op,
        current: Current,
        is_like: impl Fn(Version, Columns) -> bool,
    ) -> Option<&'static str> {
        use Columns::{Identity, LocalId};
        use Version::{New, Old};
        if !current.exists {
            return (op == Op::Update && !self.entity_inserts)
                .then_some("was deleted here, and its entity does not insert");
        }
        // Other changes of the run may reference the id that the run knew.
        if !is_like(if op == Op::Delete { Old } else { New }, LocalId) {
            return Some("has got another id");
        }
        // The application may have given the id to a row of its own, which must not be turned into the source's.
        let is_taken = self.is_keyed_by_id
            && (op == Op::Insert || self.has_natural_key)
            && !(is_like(Old, Identity) || is_like(New, Identity));
        is_taken.then_some("has lost its id to another row, or has got another key")
    }
}

#[cfg(test)]
#[path = "stale_tests.rs"]
mod tests;
