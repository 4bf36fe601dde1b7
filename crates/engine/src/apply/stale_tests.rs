use super::Staleness::{AlreadyDone, FirmlyStale, Stale, Write};
use super::{Columns, Current, StaleRule, Staleness, Version};
use crate::words::Op::{
    Delete, Insert, Update, {self},
};

/// An id, a name that is the natural key, a compared price, and an uncompared note.
type Row = [u8; 4];

const OLD: Row = [1, 1, 1, 1];
const NEW: Row = [1, 1, 2, 1];
const EDITED: Row = [1, 1, 3, 1];
const PLAIN: StaleRule = StaleRule {
    overwrites: false,
    is_undo: false,
    entity_inserts: true,
    is_keyed_by_id: false,
    has_natural_key: false,
};
const OVERWRITE: StaleRule = StaleRule { overwrites: true, ..PLAIN };

fn judge_with(rule: StaleRule, op: Op, row: Option<Row>, current: Current) -> Staleness {
    let is_like = |version, columns| {
        let stored = match version {
            Version::Old => (op != Insert).then_some(OLD),
            Version::New => (op != Delete).then_some(NEW),
        };
        let columns = match columns {
            Columns::LocalId => 0..1,
            Columns::Identity => 1..2,
            Columns::Compared => 1..3,
            Columns::Filtered => 2..3,
            Columns::Uncompared => 3..4,
        };
        stored.zip(row).is_some_and(|(stored, row)| stored[columns.clone()] == row[columns])
    };
    rule.judge(op, Current { exists: row.is_some(), ..current }, is_like)
}

fn judge(rule: StaleRule, op: Op, row: Option<Row>) -> Staleness {
    judge_with(rule, op, row, Current::default())
}

#[test]
fn only_a_row_that_is_as_it_was_reviewed_is_written() {
    for (op, row, expected) in [
        (Insert, None, Write { op: Insert, is_as_seen: true }),
        (Insert, Some(NEW), AlreadyDone),
        (Insert, Some(EDITED), Stale("was inserted here with other values")),
        (Update, None, Stale("was deleted here")),
        (Update, Some(OLD), Write { op: Update, is_as_seen: true }),
        (Update, Some(NEW), AlreadyDone),
        (Update, Some(EDITED), Stale("was changed here")),
        (Delete, None, AlreadyDone),
        (Delete, Some(OLD), Write { op: Delete, is_as_seen: true }),
        (Delete, Some(EDITED), Stale("was changed here")),
    ] {
        assert_eq!(judge(PLAIN, op, row), expected, "{op:?} of {row:?}");
    }
}

#[test]
fn an_overwrite_writes_whatever_the_row_needs_now() {
    for (op, row, needed) in [
        (Insert, Some(EDITED), Update),
        (Update, None, Insert),
        (Update, Some(EDITED), Update),
        (Delete, Some(EDITED), Delete),
    ] {
        assert_eq!(judge(OVERWRITE, op, row), Write { op: needed, is_as_seen: false });
    }
}

#[test]
fn an_edit_of_an_uncompared_column_is_noted_and_is_not_stale() {
    assert_eq!(judge(PLAIN, Update, Some([1, 1, 1, 9])), Write { op: Update, is_as_seen: false });
}

#[test]
fn no_overwrite_reaches_a_row_that_is_another_or_is_not_the_entitys() {
    let by_id = StaleRule { is_keyed_by_id: true, ..OVERWRITE };
    let outside = Current { has_left_filter: true, ..Current::default() };
    for standing in [
        judge(OVERWRITE, Update, Some([2, 1, 1, 1])),
        judge(by_id, Insert, Some([1, 9, 9, 9])),
        judge(StaleRule { has_natural_key: true, ..by_id }, Delete, Some([1, 9, 1, 1])),
        judge(StaleRule { entity_inserts: false, ..OVERWRITE }, Update, None),
        judge_with(OVERWRITE, Update, Some(EDITED), outside),
        judge_with(OVERWRITE, Delete, Some(OLD), outside),
    ] {
        assert!(matches!(standing, FirmlyStale(_)), "{standing:?}");
    }
}

#[test]
fn an_undo_brings_back_a_row_that_a_trigger_has_only_marked() {
    let outside = Current { has_left_filter: true, ..Current::default() };
    assert_eq!(judge_with(PLAIN, Update, Some(OLD), outside), FirmlyStale("has left the filter"));
    let undo = StaleRule { is_undo: true, ..PLAIN };
    assert_eq!(judge_with(undo, Update, Some(OLD), outside), Write { op: Update, is_as_seen: true });
}

#[test]
fn what_a_trigger_has_rewritten_is_already_done_and_a_missing_attachment_is_not() {
    assert_eq!(
        judge_with(PLAIN, Update, Some(EDITED), Current { was_rewritten: true, ..Current::default() }),
        AlreadyDone
    );
    let lacking = Current { lacks_attachment: true, ..Current::default() };
    assert_eq!(judge_with(PLAIN, Update, Some(NEW), lacking), Write { op: Update, is_as_seen: false });
}
