//! What an undo needs. Most rows of an apply are just as its run stored them, so only the others are
//! kept a second time.

mod large;

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use self::large::{Kept, LargeValues};
use super::load::StoredRun;
use super::shape::TableShape;
use super::stored_graph::StoredGraph;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, ChangeSet, Changes, SideWrites, Treatments, to_text};
use crate::session::{Spool, as_keeper, joining_spools};
use crate::sql::Sql;

#[derive(Deserialize)]
pub struct StoredApply {
    pub id: i64,
    pub owner: u32,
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
    oid: u32,
    is_dropped: bool,
    shape: TableShape,
}

/// Notes the table's columns, and keeps the rows of the `unforeseen` changes. `came_out` has the rows
/// as they were read back.
pub fn keep_rows(
    run: &StoredRun,
    apply: i64,
    changes: &Changes,
    came_out: &[Spool],
    unforeseen: &Spool,
) -> Result<()> {
    let (treatments, table) = (&changes.treatments, changes.table().oid());
    let (run, pool) = (run.id, run.pool_of(treatments.table.index));
    let shape = Sql::json(&TableShape::of(treatments, pool));
    let note = sql!(
        "INSERT INTO syncunit.applied_table VALUES ({run}, {apply}, {table}::oid, {shape})",
        run,
        apply,
        table,
        shape
    );
    as_keeper(|| note.run())?;
    if unforeseen.is_empty() {
        return Ok(());
    }
    let among =
        |rows: &Spool| sql!("SELECT s.* FROM {rows} s JOIN {unforeseen} USING (id)", rows, unforeseen);
    let (old, new) = (among(&changes.old).join_spools()?.sorted()?, changes.new.empty_copy());
    came_out.iter().try_for_each(|rows| joining_spools(|| new.extend(&among(rows))))?;
    let new = new.sorted()?;
    let large = LargeValues::of(&old, &new);
    let texts = |rows: &Spool, side: usize| {
        let values =
            treatments.of_row("s", &treatments.all()).into_iter().zip(treatments.table.columns()).enumerate();
        let values = values
            .map(|(place, (value, column))| large.unless_large(side, place, to_text(&value, &column.ty)));
        sql!("SELECT id, s.nth, ARRAY[{values}] AS row FROM {rows} s", values = Sql::list(values), rows)
            .to_spool()
    };
    large.keep(run, apply, changes)?;
    let keep = sql!(
        "INSERT INTO syncunit.applied_row
         SELECT {run}, {apply}, {table}::oid, id, coalesce(o.nth, n.nth), o.row, n.row, {pool}::int FROM {old} o FULL JOIN {new} n USING (id)",
        run, apply, table, pool, old = texts(&old, 0)?, new = texts(&new, 1)?
    );
    as_keeper(|| keep.run())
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

    pub fn tables(&self) -> impl Iterator<Item = u32> {
        self.tables.iter().map(|table| table.oid)
    }

    fn is_ours(&self) -> Sql {
        sql!("(run_id, apply_id) = ({run}, {apply})", run = self.run_id, apply = self.id)
    }

    /// The unit of each change that it wrote.
    pub fn units(&self) -> Result<HashMap<i64, i64>> {
        let query = sql!(
            "SELECT change_id, unit_id FROM syncunit.applied_change WHERE {ours} AND written",
            ours = self.is_ours()
        );
        as_keeper(|| query.collect(|row| Ok((row.id(0), row.id(1)))))
    }

    /// The changes that it has recorded a choice for, and not written.
    pub fn choices(&self, run: &StoredRun) -> Result<StoredGraph> {
        let query = sql!(
            "SELECT change_id, unit_id FROM syncunit.applied_change WHERE {ours} AND NOT written",
            ours = self.is_ours()
        );
        let units: HashMap<_, _> = as_keeper(|| query.collect(|row| Ok((row.id(0), row.id(1)))))?;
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
             SELECT change_id AS id FROM syncunit.applied_change JOIN chain USING (apply_id) WHERE run_id = {run} AND written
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
        let mut all = ChangeSet::new();
        for AppliedTable { oid, shape, .. } in &self.tables {
            let table = match run.tables.iter().find(|table| Some(table.pool) == shape.pool) {
                Some(pooled) => Some(&catalog.tables[pooled.index]),
                None => catalog.tables.iter().find(|table| table.oid() == *oid),
            };
            let (treatments, places) = table
                .map_or_else(|| Err(format!("Table {} was dropped.", shape.name)), |table| shape.fit(table))
                .map_err(|detail| {
                    self.refusal(detail)
                        .hint("Put the table back as it was. A superuser can also read the kept rows in syncunit.applied_row.")
                })?;
            all.insert(
                treatments.table.index,
                self.rows(foreseen.get(&treatments.table.index), treatments.clone(), &places, shape.pool)?,
            );
        }
        let count =
            |changes: &Changes| sql!("SELECT count(*) FROM {rows} s", rows = changes.rows()).first_int();
        if all.values().map(count).sum::<Result<Option<i64>>>()? != Some(units.len() as i64) {
            return Err(Error::new(Code::DataCorrupted, format!("apply {} has lost rows", self.id))
                .hint("Restore them from a backup."));
        }
        Ok(all)
    }

    fn rows(
        &self,
        foreseen: Option<&Changes>,
        treatments: Treatments,
        places: &[Option<usize>],
        pool: Option<i32>,
    ) -> Result<Changes> {
        let kept = sql!(
            "SELECT change_id AS id, CASE WHEN old IS NULL THEN 'insert' WHEN new IS NULL THEN 'delete' ELSE 'update' END AS op, nth, old, new
             FROM syncunit.applied_row WHERE {ours} AND table_name = {table}::oid AND pool IS NOT DISTINCT FROM {pool}", pool, ours = self.is_ours(),
            table = treatments.table.oid()
        );
        let kept = as_keeper(|| kept.to_spool())?;
        let large = Kept::of(&self.is_ours(), &kept, foreseen.map(|changes| &changes.new))?;
        let side = |side: &'static str, foreseen: Option<&Spool>| {
            let value = |column: usize| {
                let text = places[column].map(|place| sql!("k.{side}[{n}]", side, n = place + 1));
                let small = treatments.column(column).cast(&sql!("{text}", text));
                large.or_large(small, &treatments, column, places[column])
            };
            let typed = sql!(
                "SELECT k.id, k.op, k.nth{row} FROM {kept} k{large} WHERE k.{side} IS NOT NULL",
                row = treatments.row_of(value),
                kept,
                large = large.joins(side),
                side
            );
            let others = foreseen.map(|rows| {
                sql!(
                    "SELECT * FROM {rows} s WHERE NOT EXISTS (SELECT FROM {kept} k WHERE k.id = s.id)",
                    rows,
                    kept
                )
            });
            Sql::join(" UNION ALL ", [typed].into_iter().chain(others)).join_spools()
        };
        let (old, new) = (side("old", foreseen.map(|c| &c.old))?, side("new", foreseen.map(|c| &c.new))?);
        Changes::new(treatments, old, new)
    }
}
