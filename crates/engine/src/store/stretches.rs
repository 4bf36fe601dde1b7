//! Packs changes into stretches, so that a large run stores a few rows for each unit and not one for each change.
//!
//! A *stretch* is a change and the `more` changes with the next ids, all of one unit and alike in all but their rows.

use crate::error::Result;
use crate::model::{ChangeSet, Outcomes};
use crate::session::{Spool, Value};
use crate::sql::Sql;
use crate::words::{Changed, Op, Word};

/// The most changes in a stretch. The view `syncunit.change` relies on this number.
pub(super) const LONGEST: i64 = 128;

/// Joins the changes that it is given in the order of their ids. `Alike` is what those of one stretch have in common.
pub(super) struct Joiner<Alike, Emit> {
    open: Option<(i64, i64, Alike)>,
    /// Takes a finished stretch: its first id, its `more`, and what it has in common.
    emit: Emit,
}

impl<Alike: PartialEq, Emit: FnMut(i64, i64, Alike) -> Result<()>> Joiner<Alike, Emit> {
    pub fn new(emit: Emit) -> Self {
        Self { open: None, emit }
    }

    pub fn add(&mut self, id: i64, alike: Alike) -> Result<()> {
        match &mut self.open {
            Some((first, more, same))
                if *first + *more + 1 == id && *same == alike && *more + 1 < LONGEST =>
            {
                *more += 1
            }
            _ => {
                self.close()?;
                self.open = Some((id, 0, alike));
            }
        }
        Ok(())
    }

    /// Ends the stretch at hand.
    pub fn close(&mut self) -> Result<()> {
        self.open.take().map_or(Ok(()), |(first, more, alike)| (self.emit)(first, more, alike))
    }
}

/// Returns `id, more, table_index, unit, op, changed, status, reason, is_written` of the stretches of a run's changes.
/// `members` has `id, unit, table_index, op`, and `notes` has `id, status, reason, is_written` of the changes that are
/// not simply ready. Each of those stands alone, as does each change of a table without a key.
pub(super) fn of_changes(
    changes: &ChangeSet,
    members: &Spool,
    outcomes: &Outcomes,
    notes: &Spool,
) -> Result<Spool> {
    let stretches = Spool::of(columns!(
        id: INT8, more: INT8, table_index: INT8, unit: INT8, op: TEXT, changed: TEXT,
        status: TEXT, reason: TEXT, is_written: INT8
    ))?;
    let head = |id, more, (table, unit, op, changed): (usize, i64, Op, Option<Changed>)| {
        let [id, more, table, unit] = [id, more, table as i64, unit].map(Value::Int);
        [
            id,
            more,
            table,
            unit,
            Value::Text(op.word()),
            changed.map_or(Value::Null, |it| Value::Text(it.word())),
        ]
    };
    let ready = [Value::Text("ready"), Value::Null, Value::Int(1)];
    let mut joiner =
        Joiner::new(|id, more, alike| stretches.push(&[&head(id, more, alike)[..], &ready].concat()));
    let (mut accounts, mut notes) = (outcomes.accounts.reader(), notes.sorted()?.reader());
    members.sorted()?.each(|row| {
        let (id, unit, table, op) = row.read()?;
        let (has_account, has_note) = (accounts.seek(id), notes.seek(id));
        let changed = accounts.row().filter(|_| has_account).map(|row| row.field(1)).transpose()?.flatten();
        let alike = (table, unit, op, changed);
        match notes.row().filter(|_| has_note) {
            Some(note) => joiner.close().and_then(|()| stretches.push_from(&head(id, 0, alike), note, 1)),
            None if changes[&table].treatments.is_keyless() => {
                joiner.close().and_then(|()| joiner.add(id, alike))
            }
            None => joiner.add(id, alike),
        }
    })?;
    joiner.close()?;
    Ok(stretches)
}

/// `id, first` of the changes that follow the first one of their stretch. `stretches` starts with `id, more`.
pub(super) fn followers(stretches: &Spool) -> Result<Spool> {
    let all = Spool::of(columns!(id: INT8, first: INT8))?;
    stretches.each(|row| {
        let (first, more): (i64, i64) = row.read()?;
        (first + 1..=first + more).try_for_each(|id| all.push(&[Value::Int(id), Value::Int(first)]))
    })?;
    Ok(all)
}

/// A query for the row of `syncunit.stored_change` whose stretch has this change.
pub(super) fn holding(change: Sql) -> Sql {
    sql!(
        "SELECT * FROM (SELECT run_id, unit_id, change_id + more AS last FROM syncunit.stored_change
                        WHERE change_id <= {change} ORDER BY change_id DESC LIMIT 1) c
         WHERE last >= {change}",
        change
    )
}

#[cfg(test)]
mod tests {
    use super::{Joiner, LONGEST};

    #[test]
    fn a_stretch_ends_at_a_gap_at_a_difference_and_at_its_limit() {
        let mut found = Vec::new();
        let mut joiner = Joiner::new(|first, more, alike| {
            found.push((first, more, alike));
            Ok(())
        });
        let changes =
            [(1, 'a'), (2, 'a'), (4, 'a'), (5, 'b')].into_iter().chain((6..7 + LONGEST).map(|id| (id, 'c')));
        assert!(
            changes
                .into_iter()
                .try_for_each(|(id, alike)| joiner.add(id, alike))
                .and_then(|()| joiner.close())
                .is_ok()
        );
        assert_eq!(
            found,
            [(1, 1, 'a'), (4, 0, 'a'), (5, 0, 'b'), (6, LONGEST - 1, 'c'), (6 + LONGEST, 0, 'c')]
        );
    }
}
