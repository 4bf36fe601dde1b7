//! Reads a stored run's changed rows back from the delta tables.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::load::StoredRun;
use super::stored_graph::{StoredGraph, among};
use super::{delta, unchanged};
use crate::error::{Code, Error, Result};
use crate::model::{ChangeSet, Changes, Treatments};
use crate::seam::TableOid;
use crate::session::{Row, Value, as_delta_owner, progress, side_by_side};
use crate::sql::Sql;
use crate::words::{Op, Phase, Word};

impl StoredRun {
    /// All of the run's inserts into one table.
    pub fn inserts(&self, treatments: &Treatments) -> Result<Changes> {
        let config = &treatments.table.config;
        let query = sql!(
            "SELECT _change_id AS id, _op AS op, NULL::int8 AS nth{row} FROM {delta} WHERE _run_id = {run} AND _op = 'insert'",
            row = treatments.row_of(|column| Sql::name(&config.storage.columns[column].delta_name)),
            delta = delta::name(config.storage.delta_table)?,
            run = self.id
        );
        let new = as_delta_owner(self.owner, || query.to_spool())?;
        Changes::new(treatments.clone(), new.empty_copy(), new)
    }

    /// The stored rows of the `wanted` changes. A table without any has no entry.
    pub fn changes(
        &self,
        tables: &BTreeMap<usize, Treatments>,
        stored: &StoredGraph,
        wanted: &[bool],
    ) -> Result<ChangeSet> {
        let mut members = BTreeMap::<_, (Vec<_>, [usize; 3])>::new();
        for node in stored.graph.picked(wanted) {
            let (units, counts) = members.entry(node.table as usize).or_default();
            counts[node.op as usize] += 1;
            units.extend((units.last() != Some(&node.unit)).then_some(node.unit));
        }
        let expected = |[inserts, updates, deletes]: [usize; 3]| inserts + 2 * updates + deletes;
        progress::start(
            Phase::Load,
            None,
            Some(members.values().map(|table| expected(table.1) as i64).sum()),
        );
        let load = |(table, (units, counts)): (usize, (Vec<i64>, [usize; 3]))| {
            let treatments = tables[&table].clone();
            let config = &treatments.table.config;
            progress::turn_to(treatments.table.oid());
            let part = |delta: TableOid, ops: &[Op]| {
                let query = sql!(
                    "SELECT _change_id, _op{row} FROM {delta} WHERE _run_id = {run} AND {units} AND _op IN ({ops})",
                    row =
                        Sql::more(config.storage.columns.iter().map(|column| Sql::name(&column.delta_name))),
                    delta = delta::name(delta)?,
                    run = self.id,
                    units = among("_unit_id", &units),
                    ops = Sql::list(ops)
                );
                Ok(ops.iter().any(|&op| counts[op as usize] > 0).then_some(query))
            };
            let read = |parts: Vec<Result<Option<Sql>>>| {
                let (rows, parts) =
                    (treatments.no_rows()?, parts.into_iter().flatten_ok().collect::<Result<Vec<_>>>()?);
                if parts.is_empty() {
                    return Ok(rows);
                }
                // The rows of one part mostly lie in order already.
                let order = if parts.len() > 1 { " ORDER BY 1" } else { "" };
                let query = sql!("{parts}{order}", parts = Sql::join(" UNION ALL ", parts), order);
                let add = |row: &Row| {
                    let (id, op): (i64, Op) = row.read()?;
                    if !stored.graph.place(id).is_some_and(|place| {
                        wanted[place as usize] && stored.graph.node(place).table as usize == table
                    }) {
                        return Ok(());
                    }
                    progress::advance(1);
                    let head =
                        [Value::Int(id), Value::Text(op.word()), stored.copies.get(&id).copied().into()];
                    rows.push_from(&head, row, 2)
                };
                query.each(add).and_then(|()| rows.sorted())
            };
            let old = read(vec![
                part(config.storage.before_table, &[Op::Update]),
                part(config.storage.delta_table, &[Op::Delete]),
            ])?;
            let new = read(vec![part(config.storage.delta_table, &[Op::Insert, Op::Update])])?;
            if old.len() + new.len() != expected(counts) {
                let message = format!("run {} has lost rows of table {}", self.id, treatments.table.shown());
                return Err(Error::new(Code::DataCorrupted, message).hint("Compare again."));
            }
            let old = match counts[Op::Update as usize] {
                0 => old,
                _ => unchanged::fill_in(&treatments, old, &new, self.id, &units)?,
            };
            Ok((table, Changes::new(treatments, old, new)?))
        };
        // The caller may be a reader, who must neither run the owner's code nor look up the names of its types.
        as_delta_owner(self.owner, || side_by_side(members, load).map(ChangeSet::from_iter))
    }
}
