//! Keeps the large values of an apply's rows apart from the rows' text, and each only once.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::error::Result;
use crate::model::{Changes, Treatment, Treatments, to_text};
use crate::seam::oids;
use crate::session::{LARGE, Spool, Value, as_keeper, joining_spools};
use crate::sql::Sql;

/// The large values of the rows that are about to be stored.
pub(super) struct LargeValues<'a> {
    /// The rows before the write, and after it.
    sides: [&'a Spool; 2],
    /// For each side: the ids of the rows, by the table's column.
    ids: [BTreeMap<usize, Vec<i64>>; 2],
}

impl<'a> LargeValues<'a> {
    /// Both spools are as in `Changes`.
    pub fn of(old: &'a Spool, new: &'a Spool) -> Self {
        let ids = |rows: &Spool| {
            let values = rows.large_values(LARGE).into_iter();
            values
                .map(|value| (value.column - Changes::FIRST_VALUE, value.id))
                .into_group_map()
                .into_iter()
                .collect()
        };
        Self { sides: [old, new], ids: [ids(old), ids(new)] }
    }

    /// NULL in the rows whose value in this column is large. `side` is 0 for the old rows and 1 for the new.
    pub fn unless_large(&self, side: usize, column: usize, text: Sql) -> Sql {
        match self.ids[side].get(&column).map(|ids| Sql::ints(ids.iter().copied())) {
            Some(ids) => sql!("CASE WHEN id = ANY ({ids}) THEN NULL ELSE {text} END", ids, text),
            None => text,
        }
    }

    /// `meant` is what the apply set out to write.
    pub fn keep(&self, run: i64, apply: i64, meant: &Changes) -> Result<()> {
        if self.ids.iter().all(BTreeMap::is_empty) {
            return Ok(());
        }
        let is_undo =
            sql!("SELECT FROM syncunit.apply WHERE apply_id = {apply} AND undoes IS NOT NULL", apply);
        let is_undo = as_keeper(|| is_undo.exists())?;
        for &column in self.ids.iter().flat_map(BTreeMap::keys).unique() {
            // What an apply means to write into a compared column is what its run holds.
            let stored = (!is_undo && meant.treatments.of[column] == Treatment::Synced).then_some(&meant.new);
            let (ty, value) =
                (&meant.treatments.column(column).ty, meant.treatments.of_row("s", &[column]).remove(0));
            let (text, bytes) = match ty.oid {
                oids::BYTEA => (None, Some(value)),
                oids::TEXT | oids::VARCHAR => (Some(value), None),
                _ => (Some(to_text(&value, ty)), None),
            };
            for (rows, sides) in self.sides.iter().zip(self.name_sides(column, stored)?) {
                let values = sql!(
                    "SELECT id, side, CASE WHEN side <> 'run' THEN {text}::text END AS text,
                            CASE WHEN side <> 'run' THEN {bytes}::bytea END AS bytes
                     FROM {rows} s JOIN {sides} USING (id)",
                    text,
                    bytes,
                    rows,
                    sides
                );
                let insert = sql!(
                    "INSERT INTO syncunit.applied_value SELECT {run}, {apply}, id, {position}, side, text, bytes FROM {values}",
                    run,
                    apply,
                    position = column + 1,
                    values = values.join_spools()?
                );
                as_keeper(|| insert.run())?;
            }
        }
        Ok(())
    }

    /// `id, side` of the old and of the new rows whose value in this column is to be noted.
    fn name_sides(&self, column: usize, stored: Option<&Spool>) -> Result<[Spool; 2]> {
        let [old_ids, new_ids] =
            self.ids.each_ref().map(|ids| ids.get(&column).map_or(&[][..], Vec::as_slice));
        let (of_old, place) = (Spool::of(columns!(id: INT8, side: TEXT))?, Changes::FIRST_VALUE + column);
        let ([mut old, mut new], mut stored) = (self.sides.map(Spool::reader), stored.map(Spool::reader));
        let mut unchanged = Vec::new();
        for &id in old_ids {
            let side = if old.seek(id) && new.seek(id) && old.same(&new, place) {
                unchanged.push(id);
                let is_stored =
                    stored.as_mut().is_some_and(|stored| stored.seek(id) && stored.same(&new, place));
                if is_stored { "run" } else { "both" }
            } else {
                "old"
            };
            of_old.push(&[Value::Int(id), Value::Text(side)])?;
        }
        let of_new = of_old.empty_copy();
        for &id in new_ids.iter().filter(|id| unchanged.binary_search(id).is_err()) {
            of_new.push(&[Value::Int(id), Value::Text("new")])?;
        }
        Ok([of_old, of_new])
    }
}

/// The large values that were stored for some rows, which a query has as `k`.
pub(super) struct StoredValues<'a> {
    values: Spool,
    positions: Vec<i64>,
    /// The new rows that the run holds.
    stored: Option<&'a Spool>,
}

impl<'a> StoredValues<'a> {
    /// `apply` is a condition that picks the apply.
    pub fn of(apply: &Sql, rows: &Spool, stored: Option<&'a Spool>) -> Result<Self> {
        let values = sql!(
            "SELECT change_id AS id, position, side, text, bytes FROM syncunit.applied_value
             WHERE {apply} AND change_id IN (SELECT id FROM {rows})",
            apply,
            rows
        );
        let values = as_keeper(|| joining_spools(|| values.to_spool()))?;
        let positions = sql!("SELECT DISTINCT position FROM {values}", values).column_of_ints()?;
        Ok(Self { stored: stored.filter(|_| !positions.is_empty()), positions, values })
    }

    /// What `or_large` needs after `k`, for the side `old` or `new`.
    pub fn joins(&self, side: &'static str) -> Sql {
        let values = self.positions.iter().map(|n| {
            sql!(
                " LEFT JOIN {values} v{n} ON (v{n}.id, v{n}.position) = (k.id, {n}) AND v{n}.side IN ('{side}', 'both', 'run')",
                values = self.values,
                n,
                side
            )
        });
        Sql::join(
            "",
            values.chain(self.stored.map(|stored| sql!(" LEFT JOIN {stored} r ON r.id = k.id", stored))),
        )
    }

    /// A column's value, given the one that the row's text has at `place`.
    pub fn or_large(&self, small: Sql, treatments: &Treatments, column: usize, place: Option<usize>) -> Sql {
        let Some(n) = place.map(|place| place as i64 + 1).filter(|n| self.positions.contains(n)) else {
            return small;
        };
        let described = treatments.column(column);
        let large = match described.ty.oid {
            oids::BYTEA => sql!("v{n}.bytes", n),
            _ => described.cast(&sql!("v{n}.text", n)),
        };
        described.cast(&sql!(
            "CASE WHEN v{n}.id IS NULL THEN {small} WHEN v{n}.side = 'run' THEN {stored} ELSE {large} END",
            n,
            small,
            stored = self.stored.map(|_| treatments.of_row("r", &[column]).remove(0)),
            large
        ))
    }
}
