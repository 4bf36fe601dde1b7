//! Keeps the files that runs and applies have needed, and those that syncunit has put in place.

use std::collections::HashMap;

use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::model::{Brought, LinkedFile};
use crate::error::Result;
use crate::model::{KnownColumn, Node, TableConfig};
use crate::seam::RoleOid;
use crate::session;
use crate::session::{Json, Spool, Value, as_keeper};
use crate::sql::Sql;
use crate::store::{among, delta};

/// Files, each with the id of its change.
pub type Files = Vec<(i64, LinkedFile)>;

/// Runs a query for an id and a JSON text, and parses the texts.
fn parsed<T: DeserializeOwned>(query: &Sql) -> Result<Vec<(i64, T)>> {
    as_keeper(|| query.collect(|row| row.read().and_then(|(id, json)| Ok((id, Json(json).parse()?)))))
}

fn spooled<'a, T: serde::Serialize + 'a>(all: impl Iterator<Item = (i64, &'a T)>) -> Result<Spool> {
    let spool = Spool::of(columns!(id: INT8, file: TEXT))?;
    for (id, file) in all {
        spool.push(&[Value::Int(id), Value::Text(&serde_json::json!(file).to_string())])?;
    }
    Ok(spool)
}

/// Stores the files of a run's changes. `files` has `id, file`, and `members` has the `id, unit` of the changes that
/// the run stores.
pub(super) fn save_run(run: i64, [unit, change]: [i64; 2], files: &Spool, members: &Spool) -> Result<()> {
    let save = sql!(
        "INSERT INTO syncunit.stored_file SELECT {run}, {unit} + unit, {change} + id, attachment::jsonb FROM {files} JOIN {members} USING (id)",
        run,
        unit,
        change,
        files,
        members
    );
    if files.is_empty() { Ok(()) } else { as_keeper(|| session::joining_spools(|| save.run())) }
}

/// The files of these changes as `Attachments::shown` has them.
pub fn shown(run: i64, changes: &[Node]) -> Result<Spool> {
    let query = sql!(
        r#"SELECT change_id AS id, column_name || ' (file)' AS name, pg_size_pretty(old_size) || ', hash ' || left(old_hash, 12) AS old_value,
                  pg_size_pretty(size) || ', hash ' || left(hash, 12) AS new_value,
                  format('%s file "%s" (%s)', CASE action WHEN 'copy' THEN 'copies' ELSE action || 's' END, reference, pg_size_pretty(size)) AS action
           FROM syncunit.file WHERE run_id = {run} AND {units}"#,
        run,
        units = units_of(changes)
    );
    as_keeper(|| query.to_spool())
}

fn units_of(changes: &[Node]) -> Sql {
    among("unit_id", &changes.iter().map(|node| node.unit).sorted_unstable().dedup().collect_vec())
}

/// The files that a run has stored for these changes, and possibly for others.
pub fn of_run(run: i64, changes: &[Node]) -> Result<Files> {
    let units = units_of(changes);
    parsed(&sql!(
        "SELECT change_id, file::text FROM syncunit.stored_file WHERE run_id = {run} AND {units} ORDER BY 1",
        run,
        units
    ))
}

/// The files that an apply has replaced.
pub fn of_apply(apply: i64) -> Result<Files> {
    parsed(&sql!(
        "SELECT change_id, file::text FROM syncunit.applied_file WHERE apply_id = {apply} ORDER BY 1",
        apply
    ))
}

pub fn save_apply(run: i64, apply: i64, replaced: &Files) -> Result<()> {
    if replaced.is_empty() {
        return Ok(());
    }
    let files = spooled(replaced.iter().map(|(id, file)| (*id, file)))?;
    as_keeper(|| {
        sql!(
            "INSERT INTO syncunit.applied_file SELECT {run}, {apply}, id, file::jsonb FROM {files}",
            run,
            apply,
            files
        )
        .run()
    })
}

/// The hashes of the versions that an undo may ask for.
pub fn undoable_hashes() -> Result<Vec<String>> {
    as_keeper(|| sql!("SELECT DISTINCT file #>> '{old,hash}' FROM syncunit.applied_file").column_of_texts())
}

fn brought_where(condition: &Sql) -> Result<HashMap<String, Brought>> {
    let all =
        parsed(&sql!("SELECT 0::int8, file::text FROM syncunit.brought_file WHERE {condition}", condition))?;
    Ok(all.into_iter().map(|(_, file): (_, Brought)| (file.place.location(), file)).collect())
}

/// The files that syncunit has brought to these locations, by their location.
pub fn brought(locations: impl IntoIterator<Item = String>) -> Result<HashMap<String, Brought>> {
    brought_where(&sql!("location = ANY ({locations})", locations = Sql::texts(locations)))
}

pub fn brought_with<'a>(hashes: impl IntoIterator<Item = &'a str>) -> Result<HashMap<String, Brought>> {
    brought_where(&sql!("hash = ANY ({hashes})", hashes = Sql::texts(hashes)))
}

pub fn all_brought() -> Result<HashMap<String, Brought>> {
    brought_where(&sql!("true"))
}

/// The files that were brought for these tables, and that a purge may remove.
pub fn brought_for(tables: impl IntoIterator<Item = i32>) -> Result<HashMap<String, Brought>> {
    brought_where(&sql!(
        "(file #> '{place,table_id}')::int = ANY ({tables}) AND NOT spared",
        tables = Sql::ints(tables)
    ))
}

pub fn spare(locations: impl IntoIterator<Item = String>) -> Result<()> {
    let locations = Sql::texts(locations);
    as_keeper(|| {
        sql!("UPDATE syncunit.brought_file SET spared = true WHERE location = ANY ({locations})", locations)
            .run()
    })
}

pub fn save_brought<'a>(files: impl Iterator<Item = &'a Brought>) -> Result<()> {
    let save = sql!(
        "INSERT INTO syncunit.brought_file
         SELECT rtrim(f #>> '{place,root}', '/') || '/' || (f #>> '{place,path}'), f #>> '{stat,hash}', f FROM {files}, CAST(file AS jsonb) f
         ON CONFLICT (location) DO UPDATE SET (hash, file) = (excluded.hash, excluded.file)",
        files = spooled(files.map(|file| (0, file)))?
    );
    as_keeper(|| save.run())
}

pub fn forget_brought(locations: impl IntoIterator<Item = String>) -> Result<()> {
    let locations = Sql::texts(locations);
    as_keeper(|| {
        sql!("DELETE FROM syncunit.brought_file WHERE location = ANY ({locations})", locations).run()
    })
}

/// The owners of entities with linked files, each with those entities.
pub fn linking_entities() -> Result<Vec<(RoleOid, String)>> {
    let query = sql!(
        "SELECT DISTINCT owner::int8, to_json(entity)::text FROM syncunit.entity JOIN syncunit.entity_table USING (entity) WHERE files <> '{}'"
    );
    Ok(parsed(&query)?.into_iter().map(|(owner, entity)| (RoleOid(owner as u32), entity)).sorted().collect())
}

/// The values that an undo may write into a column of text, and some more.
pub fn undoable_references(table: &TableConfig, column: &KnownColumn) -> Result<Spool> {
    let needed = sql!(
        "SELECT DISTINCT unnest(old || new) FROM syncunit.applied_row WHERE table_name = {table}::oid",
        table = table.table_name
    );
    let runs = sql!("SELECT DISTINCT run_id FROM syncunit.apply WHERE can_undo");
    let owner = sql!(
        "SELECT owner::int8 FROM syncunit.entity WHERE entity = {name}",
        name = Sql::text(&table.entity)
    );
    let (values, runs, owner) = as_keeper(|| Ok((needed.to_spool()?, runs.to_spool()?, owner.first()?)))?;
    let (value, owner) = (crate::model::output(&Sql::name(&column.delta_name)), owner.unwrap_or_default());
    for delta in delta::reach(owner, [table.storage.delta_table, table.storage.before_table])? {
        let stored =
            sql!("SELECT DISTINCT {value} FROM {delta} WHERE _run_id IN (TABLE {runs})", value, delta, runs);
        session::as_delta_owner(owner, || values.extend(&stored))?;
    }
    Ok(values)
}
