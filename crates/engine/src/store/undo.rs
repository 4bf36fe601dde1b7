//! What an undo needs: the changes that an apply wrote, with their whole rows.
//!
//! Nearly all of those rows are just as the run stored them, and storing them again would double what an apply leaves
//! behind. So an undo starts from the run's changes, and `unforeseen.rs` supplies the few that came out otherwise.

mod large;
mod unforeseen;

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

pub use self::unforeseen::keep_rows;
use super::load::StoredRun;
use super::shape::TableShape;
use super::stored_graph::StoredGraph;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, ChangeSet, Changes, SideWrites, Treatments};
use crate::seam::{RoleOid, TableOid};
use crate::session::{Spool, as_keeper, side_by_side};
use crate::sql::Sql;
use crate::words::Op;

#[derive(Deserialize)]
pub struct StoredApply {
    pub id: i64,
    pub owner: RoleOid,
    pub reverts: bool,
    pub side_writes: SideWrites,
    run_id: i64,
    is_undo: bool,
    wrote: bool,
    can_undo: bool,
    entities: Vec<String>,
    tables: Vec<AppliedTable>,
}

#[derive(Deserialize)]
struct AppliedTable {
    oid: TableOid,
    is_dropped: bool,
    shape: TableShape,
}

impl StoredApply {
    pub fn load(id: i64) -> Result<Self> {
        let query = sql!(
            "SELECT apply_id AS id, owner::int8, reverts, side_writes, run_id, undoes IS NOT NULL AS is_undo,
                    inserts + updates + deletes + cascaded > 0 OR can_undo AS wrote, can_undo, entities,
                    ARRAY(SELECT json_build_object('oid', table_name::int8, 'shape', shape, 'is_dropped', NOT EXISTS (
                              SELECT FROM pg_class WHERE oid = table_name AND relkind IN ('r', 'p')))
                          FROM syncunit.applied_table t
                          WHERE (t.run_id, t.apply_id) = (a.run_id, a.apply_id)) AS tables
             FROM syncunit.apply a WHERE apply_id = {id}",
            id
        );
        as_keeper(|| query.rows())?.pop().ok_or_else(|| {
            Error::new(Code::UndefinedObject, format!("apply {id} does not exist"))
                .hint("Take the id from syncunit_apply or syncunit.apply.")
        })
    }

    /// `None` if there is nothing to undo.
    pub fn run(&self) -> Result<Option<StoredRun>> {
        if self.wrote && !self.can_undo {
            return Err(self.refusal("Its rows are not kept: its run was purged or removed, or it was made with keep_undo => false.")
                .hint("Compare with a source that has the earlier rows, such as a restored backup."));
        }
        if let Some(AppliedTable { shape, .. }) = self.tables.iter().find(|table| table.is_dropped) {
            return Err(self
                .refusal(format!("Table {} was dropped.", shape.name))
                .hint("Restore the rows from a backup."));
        }
        let mut run = self.wrote.then(|| StoredRun::load(self.run_id)).transpose()?;
        let pools: Vec<_> = self.tables.iter().filter_map(|table| table.shape.pool).collect();
        run.iter_mut().for_each(|run| run.narrow(&pools, &self.entities));
        Ok(run)
    }

    fn refusal(&self, detail: impl Into<String>) -> Error {
        Error::unready(format!("apply {} cannot be undone", self.id)).detail(detail)
    }

    pub fn tables(&self) -> impl Iterator<Item = TableOid> {
        self.tables.iter().map(|table| table.oid)
    }

    fn is_ours(&self) -> Sql {
        sql!("(run_id, apply_id) = ({run}, {apply})", run = self.run_id, apply = self.id)
    }

    /// The unit of each change that it wrote.
    pub fn units(&self) -> Result<HashMap<i64, i64>> {
        let query = sql!(
            "SELECT generate_series(change_id, change_id + more), unit_id FROM syncunit.applied_change WHERE {ours} AND written",
            ours = self.is_ours()
        );
        as_keeper(|| query.tuples())
    }

    /// The changes that it has recorded a choice for, and not written.
    pub fn choices(&self, run: &StoredRun) -> Result<StoredGraph> {
        let query = sql!(
            "SELECT generate_series(change_id, change_id + more), unit_id FROM syncunit.applied_change WHERE {ours} AND NOT written",
            ours = self.is_ours()
        );
        let units: HashMap<i64, i64> = as_keeper(|| query.tuples())?;
        let mut choices = run.choices(&units.values().copied().collect::<Vec<_>>())?;
        choices.graph.nodes.retain(|node| units.contains_key(&node.id));
        Ok(choices)
    }

    /// The `id` of its changes that an undo has written, and no undo of that has taken back.
    pub fn undone(&self) -> Result<Spool> {
        let query = sql!(
            "WITH RECURSIVE chain(apply_id, is_undone) AS (
                 SELECT {apply}::int8, false UNION ALL
                 SELECT a.apply_id, NOT c.is_undone FROM chain c JOIN syncunit.apply a ON (a.run_id, a.undoes) = ({run}, c.apply_id))
             SELECT id FROM (SELECT generate_series(change_id, change_id + more) AS id, apply_id, is_undone
                             FROM syncunit.applied_change JOIN chain USING (apply_id) WHERE run_id = {run} AND written) a
             GROUP BY 1 HAVING max(apply_id) = max(apply_id) FILTER (WHERE is_undone)",
            run = self.run_id,
            apply = self.id
        );
        as_keeper(|| query.to_spool())
    }

    /// The `id` of its changes that an undo has taken back, and that a trigger changed on the way.
    pub fn rewritten_by_undo(&self) -> Result<Spool> {
        let query = sql!(
            "SELECT change_id AS id FROM syncunit.last_applied
             WHERE run_id = {run} AND rewritten AND apply_id IN (SELECT apply_id FROM syncunit.apply WHERE (run_id, undoes) = ({run}, {apply}))",
            run = self.run_id,
            apply = self.id
        );
        as_keeper(|| query.to_spool())
    }

    /// What it wrote, with the whole rows as they were before and after.
    pub fn changes(
        &self,
        run: &StoredRun,
        catalog: &Catalog,
        tables: &BTreeMap<usize, Treatments>,
        units: &HashMap<i64, i64>,
    ) -> Result<ChangeSet> {
        let mut foreseen = ChangeSet::new();
        if !self.is_undo && !units.is_empty() {
            let stored = run.graph(Some(&units.values().copied().collect::<Vec<_>>()))?;
            let written: Vec<_> =
                stored.graph.nodes.iter().map(|node| units.contains_key(&node.id)).collect();
            foreseen = run.changes(tables, &stored, &written)?;
        }
        let all = side_by_side(&self.tables, |AppliedTable { oid, shape, .. }| {
            let table = match run.tables.iter().find(|table| Some(table.pool) == shape.pool) {
                Some(pooled) => Some(&catalog.tables[pooled.index]),
                None => catalog.tables.iter().find(|table| table.oid() == *oid),
            };
            let (treatments, fit) = table
                .map_or_else(|| Err(format!("Table {} was dropped.", shape.name)), |table| shape.fit(table))
                .map_err(|detail| {
                    self.refusal(detail)
                        .hint("Put the table back as it was. A superuser can also read the kept rows in syncunit.applied_row.")
                })?;
            let (index, foreseen) = (treatments.table.index, foreseen.get(&treatments.table.index));
            let others = unforeseen::load(&self.is_ours(), treatments, &fit, shape.pool, foreseen)?;
            match foreseen {
                Some(foreseen) => Ok((index, others.over(foreseen)?)),
                None => Ok((index, others)),
            }
        });
        let all = ChangeSet::from_iter(all?);
        let count = |changes: &Changes| changes.new.len() + changes.count(Op::Delete);
        if all.values().map(count).sum::<usize>() != units.len() {
            return Err(Error::new(Code::DataCorrupted, format!("apply {} has lost rows", self.id))
                .hint("Restore them from a backup."));
        }
        Ok(all)
    }
}
