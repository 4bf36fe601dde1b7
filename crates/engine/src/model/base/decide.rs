//! Asks the rule of `who.rs` about a row that a compare has found to differ. It knows nothing of PostgreSQL.

use super::who::ThreeWay;
use super::{Account, Cell, Clash, Entry, Missing, Part, Was};
use crate::words::Changed;

/// The digests of a row that differs, as a compare has found it on each side.
pub struct Sighting {
    pub key: Vec<i64>,
    pub here: Option<Vec<i64>>,
    pub there: Option<Vec<i64>>,
}

impl Sighting {
    /// The row's base for this compare: the stored base, moved on for the columns that are now equal on both sides.
    pub fn base(&self, stored: Option<&Was>, missing: Missing) -> Was {
        let (here, there) = (self.here.as_deref(), self.there.as_deref());
        let was = match (stored, missing, here.zip(there)) {
            // An unknown row was on one side only. If both have it now, each side has inserted its own.
            (Some(Was::Unknown), _, Some(_)) | (None, Missing::Absent, _) => Was::Absent,
            (Some(was), ..) => was.clone(),
            (None, Missing::AsThere, _) => Was::of(there),
            (None, Missing::Unknown, Some((here, _))) => Was::Row(vec![None; here.len()]),
            (None, Missing::Unknown, None) => Was::Unknown,
        };
        let (Was::Row(cells), Some((here, there))) = (&was, here.zip(there)) else { return was };
        let moved = cells.iter().zip(here.iter().zip(there));
        Was::Row(
            moved.map(|(&cell, (&here, &there))| if here == there { Cell::of(here) } else { cell }).collect(),
        )
    }

    /// The entry that the base keeps for the row. A row that is only new at the source needs none.
    pub fn entry(&self, was: Was) -> Option<Entry> {
        let is_open = was != Was::of(self.here.as_deref());
        let entry = Entry { key: self.key.clone(), was, is_here: self.here.is_some(), is_open };
        (entry.is_here || entry.is_open).then_some(entry)
    }

    /// Who changed what. `None` if the row differs only by what triggers made of the applied values.
    pub fn judge(&self, was: Was) -> Option<Account> {
        let any_changed = |row: &[i64], side: fn(&Cell) -> i64| {
            was.cells().iter().zip(row).any(|(cell, digest)| cell.is_some_and(|cell| side(&cell) != *digest))
        };
        let whole = |is_changed_here, is_changed_there| {
            let changed = ThreeWay::differing(is_changed_here, is_changed_there).who_changed();
            Vec::from_iter(changed.map(|changed| Part::new(None, changed)))
        };
        let unknown = || vec![Part::new(None, Changed::Unknown)];
        let parts = match (&was, &self.here, &self.there) {
            (_, Some(here), Some(there)) => Self::columns(&was, here, there),
            (Was::Unknown, ..) => unknown(),
            (Was::Absent, here, there) => whole(here.is_some(), there.is_some()),
            (Was::Row(cells), Some(here), None) => match any_changed(here, |cell| cell.here) {
                false if cells.contains(&None) => unknown(),
                is_edited => whole(is_edited, true),
            },
            (Was::Row(_), None, there) => {
                whole(true, there.as_ref().is_some_and(|it| any_changed(it, |cell| cell.there)))
            }
        };
        if !parts.is_empty() && parts.iter().all(|part| part.is_rewritten) {
            return None;
        }
        let is_inserted_twice = was == Was::Absent && self.here.is_some() && self.there.is_some();
        let cause = if is_inserted_twice { Clash::Inserts } else { Clash::Values };
        Some(Account { was, there: self.there.clone(), parts, cause, editor: None })
    }

    fn columns(was: &Was, here: &[i64], there: &[i64]) -> Vec<Part> {
        let part = |column: usize| {
            let changed = match was.cells().get(column) {
                None => Some(Changed::Both),
                Some(None) => Some(Changed::Unknown),
                Some(Some(cell)) => {
                    ThreeWay::differing(here[column] != cell.here, there[column] != cell.there).who_changed()
                }
            };
            Part {
                is_rewritten: changed.is_none(),
                ..Part::new(Some(column), changed.unwrap_or(Changed::Here))
            }
        };
        (0..here.len()).filter(|&column| here[column] != there[column]).map(part).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::Changed::{Both, Here, There, Unknown};

    type Row = Option<[i64; 2]>;

    /// Who changed the row, and whether that is a conflict. `base` is `None` if the row has no base yet.
    fn verdict(base: Option<Row>, here: Row, there: Row) -> Option<(Changed, bool)> {
        let sighting = Sighting { key: vec![0], here: here.map(Vec::from), there: there.map(Vec::from) };
        let stored = base.map(|row| Was::of(row.as_ref().map(|row| &row[..])));
        let account = sighting.judge(sighting.base(stored.as_ref(), Missing::Unknown))?;
        Some((account.changed(), account.parts.iter().any(|part| part.changed == Both)))
    }

    #[test]
    fn the_table_of_the_manual() {
        let base = Some([1, 1]);
        for (base, here, there, expected) in [
            (Some(base), base, Some([2, 1]), (There, false)),
            (Some(base), Some([2, 1]), base, (Here, false)),
            (Some(base), Some([2, 1]), Some([1, 2]), (Both, false)),
            (Some(base), Some([2, 1]), Some([3, 1]), (Both, true)),
            (Some(base), Some([2, 1]), Some([2, 3]), (There, false)),
            (Some(base), base, None, (There, false)),
            (Some(base), None, base, (Here, false)),
            (Some(base), None, Some([2, 1]), (Both, true)),
            (Some(base), Some([2, 1]), None, (Both, true)),
            (Some(None), None, base, (There, false)),
            (Some(None), base, None, (Here, false)),
            (Some(None), base, Some([2, 1]), (Both, true)),
            (None, base, Some([2, 1]), (Unknown, false)),
            (None, base, None, (Unknown, false)),
            (None, None, base, (Unknown, false)),
        ] {
            assert_eq!(verdict(base, here, there), Some(expected), "{base:?} {here:?} {there:?}");
        }
    }

    #[test]
    fn a_value_that_a_trigger_rewrote_is_no_change_of_either_side() {
        let was = Was::Row(vec![Some(Cell { there: 1, here: 2 })]);
        let changed = |here, there| {
            let sighting = Sighting { key: vec![0], here: Some(vec![here]), there: Some(vec![there]) };
            sighting.judge(was.clone()).map(|account| account.changed())
        };
        assert_eq!([changed(2, 1), changed(3, 1), changed(2, 3)], [None, Some(Here), Some(There)]);
    }
}
