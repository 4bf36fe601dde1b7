//! The stale check's rule: whether a change may still be written, given what has happened to its row since the review.
//!
//! A change has an *old* row, which the compare saw here, and a *new* row, which the reviewer approved. An insert has no
//! old row, and a delete no new one. The apply finds the *current* row by its key and holds it against both:
//!
//! - If it is like the new row, someone has done the work already, and nothing is written.
//! - If it is like the old row, the review still holds, and the change is written.
//! - If it is like neither, it was edited after the review. Writing would lose that edit, so the change is *stale*.
//!
//! `on_stale => 'overwrite'` accepts the loss of such an edit. It does not accept a write to a row that is not the one
//! that was reviewed, or that is no longer the entity's. Those changes are *firmly* stale.
//!
//! The rule knows nothing of PostgreSQL. `current.rs` reads the rows.

use crate::words::Op;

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
        use Columns::{Compared, Filtered, Identity, LocalId, Uncompared};
        use Version::{New, Old};
        if !current.exists {
            return self.judge_absent(op);
        }
        // Other changes of the run may reference the id that the run knew.
        if !is_like(if op == Op::Delete { Old } else { New }, LocalId) {
            return Staleness::FirmlyStale("has got another id");
        }
        // The application may have given the id to a row of its own, which must not be turned into the source's.
        if self.is_keyed_by_id
            && (op == Op::Insert || self.has_natural_key)
            && !(is_like(Old, Identity) || is_like(New, Identity))
        {
            return Staleness::FirmlyStale("has lost its id to another row, or has got another key");
        }
        if is_like(New, Compared) {
            return match op == Op::Update && current.lacks_attachment {
                true => {
                    Staleness::Write { op, is_as_seen: is_like(Old, Compared) && is_like(Old, Uncompared) }
                }
                false => Staleness::AlreadyDone,
            };
        }
        let is_unedited = is_like(Old, Compared);
        if !is_unedited && !self.overwrites {
            return match op {
                _ if current.was_rewritten => Staleness::AlreadyDone,
                Op::Insert => Staleness::Stale("was inserted here with other values"),
                Op::Update | Op::Delete => Staleness::Stale("was changed here"),
            };
        }
        // A trigger may have turned the apply's delete into a mark that the filter hides. The undo takes that mark away.
        let undoes_a_mark = || self.is_undo && is_unedited && op != Op::Delete && !is_like(New, Filtered);
        if current.has_left_filter && !undoes_a_mark() {
            return Staleness::FirmlyStale("has left the filter");
        }
        Staleness::Write {
            op: if op == Op::Delete { Op::Delete } else { Op::Update },
            is_as_seen: is_unedited && is_like(Old, Uncompared),
        }
    }

    fn judge_absent(self, op: Op) -> Staleness {
        match op {
            Op::Insert => Staleness::Write { op, is_as_seen: true },
            Op::Delete => Staleness::AlreadyDone,
            Op::Update if !self.entity_inserts => {
                Staleness::FirmlyStale("was deleted here, and its entity does not insert")
            }
            Op::Update if self.overwrites => Staleness::Write { op: Op::Insert, is_as_seen: false },
            Op::Update => Staleness::Stale("was deleted here"),
        }
    }
}

#[cfg(test)]
#[path = "stale_tests.rs"]
mod tests;
