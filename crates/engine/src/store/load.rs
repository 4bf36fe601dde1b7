//! Finds a stored run, and says whether it may be read and still fits its tables.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde::Deserialize;

use super::columns::StoredColumns;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, RunBase, Treatments};
use crate::seam::{RoleOid, TableOid};
use crate::session;
use crate::session::{Spool, as_keeper};
use crate::sql::Sql;

#[derive(Deserialize)]
pub struct StoredTable {
    pub oid: TableOid,
    pub source_table: String,
    pub is_mapped: bool,
    pub base: Option<RunBase>,
    /// How many of its changes are not written.
    pub(super) rows_kept: i64,
    pub(super) pool: i32,
    /// The place in the catalog of the table that stands for this table's pool. It is set once the run is fitted.
    #[serde(skip)]
    pub(super) index: usize,
    entity: String,
    table_id: i32,
    columns: StoredColumns,
}

#[derive(Deserialize)]
pub struct StoredRun {
    pub id: i64,
    pub owner: RoleOid,
    /// The entities that have changes. `tables`, too, lists only tables of those.
    pub entities: Vec<String>,
    pub tables: Vec<StoredTable>,
}

impl StoredRun {
    /// The run that these units belong to. `units` must not be empty.
    pub fn of_units(units: &[i64], except_changes: &[i64]) -> Result<Self> {
        as_keeper(|| {
            let runs = sql!(
                "SELECT min(id), run_id FROM {ids} i LEFT JOIN syncunit.stored_unit ON unit_id = id GROUP BY run_id ORDER BY run_id NULLS FIRST",
                ids = Spool::of_ids(units.iter().copied())?
            );
            let found: Vec<(i64, Option<i64>)> = runs.tuples()?;
            let run = match found[..] {
                [(_, Some(run))] => run,
                [(a, Some(first)), (b, Some(second)), ..] => {
                    return Err(Error::invalid("the units belong to different runs")
                        .detail(format!("Unit {a} is of run {first}, and unit {b} of run {second}."))
                        .hint("Pass units of one syncunit_compare call."));
                }
                _ => {
                    return Err(Error::new(
                        Code::UndefinedObject,
                        format!("unit {} does not exist", found[0].0),
                    )
                    .hint("Take unit ids from syncunit_compare or syncunit.unit. Old runs are purged unless syncunit_pin keeps them."));
                }
            };
            let stray = sql!(
                "SELECT min(id) FROM {ids} i WHERE NOT EXISTS ({stretch} AND run_id = {run} OFFSET 0)",
                stretch = super::stretches::holding(sql!("id")),
                ids = Spool::of_ids(except_changes.iter().copied())?,
                run
            );
            if !except_changes.is_empty()
                && let Some(change) = stray.first_int()?
            {
                return Err(Error::new(Code::UndefinedObject, format!("run {run} has no change {change}"))
                    .hint("Take the ids for except_changes from syncunit_plan or syncunit_diff."));
            }
            Self::load(run)
        })
    }

    /// Loads a run, which must have changes.
    pub fn load(run: i64) -> Result<Self> {
        let query = sql!(
            "SELECT run_id AS id, owner::int8, array_agg(DISTINCT entity) AS entities,
                    json_agg(json_build_object('oid', table_name::int8, 'source_table', source_table, 'entity', entity,
                                               'table_id', table_id, 'columns', columns,
                                               'base', base, 'rows_kept', rows_kept, 'pool', pool, 'is_mapped', is_mapped) ORDER BY table_name, entity) AS tables
             FROM syncunit.run JOIN syncunit.run_table USING (run_id)
             WHERE run_id = {run} AND inserts + updates + deletes + rows_kept > 0 GROUP BY run_id",
            run
        );
        as_keeper(|| query.rows())?.pop().ok_or_else(|| super::runs::no_such_run(run))
    }

    /// Keeps only the tables of these pools and entities, so that what became of the others does not matter.
    pub(super) fn narrow(&mut self, pools: &[i32], entities: &[String]) {
        self.tables.retain(|table| pools.contains(&table.pool) && entities.contains(&table.entity));
        self.entities.retain(|entity| self.tables.iter().any(|table| table.entity == *entity));
    }

    /// The pool of the table with this index. `None` for a production table.
    pub fn pool_of(&self, index: usize) -> Option<i32> {
        self.tables.iter().find(|table| table.index == index).map(|table| table.pool)
    }

    pub fn require_readable(&self) -> Result<()> {
        require_readable(self.id, self.tables.iter().map(|table| table.oid))
    }

    /// Matches the run's tables with the catalog. Returns each pool's treatments, by the index of the table that stands
    /// for the pool.
    pub fn fit(&mut self, catalog: &Catalog) -> Result<BTreeMap<usize, Treatments>> {
        let tables = catalog.tables.iter().into_group_map_by(|table| table.config.table_id);
        let mut pools = HashMap::<_, Treatments>::new();
        for stored in &mut self.tables {
            // A table may have moved to another entity.
            let table = tables.get(&stored.table_id).and_then(|all| match all[..] {
                [only] if only.config.entity == stored.entity || !(stored.is_mapped || only.is_scoped()) => {
                    Some(only)
                }
                _ => all.iter().copied().find(|table| table.config.entity == stored.entity),
            });
            let table = table.filter(|table| table.oid() == stored.oid);
            let treatments = table.and_then(|table| stored.columns.fit(table)).ok_or_else(|| {
                let detail = match table {
                    Some(table) => format!(
                        "A column of table {} was dropped or retyped, or its key or the tables that inherit from it changed.",
                        table.shown()
                    ),
                    None => "One of its tables was dropped, or is no longer registered.".to_owned(),
                };
                misfit(self.id, detail)
            })?;
            stored.index = pools.entry(stored.pool).or_insert(treatments).table.index;
        }
        Ok(pools.into_values().map(|treatments| (treatments.table.index, treatments)).collect())
    }
}

/// This session's newest run of one of the entities, else anyone's, among those that the caller can see.
pub fn last_run(entities: Option<&[String]>) -> Result<Option<i64>> {
    let query = sql!(
        "SELECT run_id FROM syncunit.run WHERE {wanted} ORDER BY session = {session} DESC, run_id DESC LIMIT 1",
        wanted = entities
            .map_or(sql!("true"), |entities| sql!("entities && {entities}", entities = Sql::texts(entities))),
        session = Sql::text(&session::session_id())
    );
    session::with_settings(&[(c"row_security", c"on")], || query.first_int())
}

/// Stored rows are shown only to those who could select their tables.
pub(super) fn require_readable(run: i64, tables: impl Iterator<Item = TableOid>) -> Result<()> {
    let tables = Sql::ints(tables);
    let hidden = sql!(
        "SELECT oid::regclass::text FROM pg_class WHERE oid = ANY ({tables}::oid[]) AND NOT syncunit.can_select(oid)",
        tables
    );
    hidden.first_text()?.map_or(Ok(()), |table| {
        Err(Error::new(Code::InsufficientPrivilege, format!("permission denied for run {run}"))
            .detail(format!("It holds rows of table {table}."))
            .hint("It takes SELECT on every row of the run's tables."))
    })
}

pub(super) fn misfit(run: i64, detail: impl Into<String>) -> Error {
    Error::unready(format!("run {run} no longer fits its tables")).detail(detail).hint("Compare again.")
}
