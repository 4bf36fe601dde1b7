//! Loads and saves one role's configuration.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::{Config, ReferenceConfig, TableConfig};
use crate::seam::{RoleOid, TableOid};
use crate::session::{Json, as_keeper, unless_raced};
use crate::sql::Sql;

#[derive(PartialEq, Serialize, Deserialize)]
struct ColumnNumbers {
    table_name: TableOid,
    numbers: BTreeMap<String, i16>,
}

/// SQL that infers the compared columns of a table that was set up before `compared` was stored. They are the columns
/// of its last run from its own server, or else those that both sides had when it was mapped.
const INFERRED: &str = "ARRAY(
    SELECT c ->> 'name' FROM jsonb_array_elements(k.columns) c
    WHERE coalesce(
        (SELECT r.columns -> 'roles' FROM syncunit.run_table r JOIN syncunit.run USING (run_id)
         WHERE (r.entity, r.table_id) = (t.entity, t.table_id) AND (e.source = ANY (sources) OR e.source IS NULL)
         ORDER BY run_id DESC LIMIT 1) ->> (c ->> 'id') IN ('synced', 'insert_only'),
        t.mapped_against -> 0 ? (c ->> 'name') AND t.mapped_against -> 1 ? (c ->> 'name')))";

/// Takes the lock that allows one change of the configuration at a time. Readers are not held up.
pub fn lock_config() -> Result<()> {
    as_keeper(|| sql!("LOCK syncunit.entity IN SHARE ROW EXCLUSIVE MODE").run())
}

pub fn load(owner: RoleOid) -> Result<Config> {
    as_keeper(|| {
        let entities = sql!(
            "SELECT entity, owner::int8, main_table::int8, source, source_schema, label, warnings, ignore, scope,
                    capture, coalesce(local_edits, CASE WHEN predates_base AND capture IS NOT NULL THEN 'warn' END) AS local_edits,
                    file_mappings, settings, label_settings, after_apply, approvals
             FROM syncunit.entity WHERE owner = {owner}::oid ORDER BY entity",
            owner
        );
        let tables = sql!(
            "SELECT to_jsonb(t) || to_jsonb(k) || jsonb_build_object(
                 'table_name', table_name::int8, 'parent', parent::int8,
                 'delta_table', delta_table::int8, 'before_table', before_table::int8,
                 'is_compared_inferred', compared IS NULL, 'compared', coalesce(compared, {inferred}))
             FROM syncunit.entity_table t JOIN syncunit.entity e USING (entity) JOIN syncunit.known_table k USING (table_id)
             WHERE owner = {owner}::oid ORDER BY table_id, entity",
            inferred = INFERRED,
            owner
        );
        let references = sql!(
            "SELECT owner::int8, from_table::int8, from_columns, to_table::int8, to_columns, condition, path, pattern, in_array, is_translated
             FROM syncunit.reference WHERE owner = {owner}::oid ORDER BY 2, 3, 4, 6, 7, 8",
            owner
        );
        let numbers = sql!(
            "SELECT table_name::int8, numbers FROM syncunit.column_numbers WHERE owner = {owner}::oid",
            owner
        );
        let stored = sql!(
            "SELECT json_build_array(ARRAY(SELECT r FROM ({entities}) r), ARRAY({tables}),
                                     ARRAY(SELECT r FROM ({references}) r), ARRAY(SELECT r FROM ({numbers}) r))::text",
            entities,
            tables,
            references,
            numbers
        )
        .first_text()?;
        let (entities, tables, references, numbers): (_, _, _, Vec<ColumnNumbers>) =
            Json(stored.unwrap_or_default()).parse()?;
        let numbers = numbers.into_iter().map(|numbers| (numbers.table_name, numbers.numbers)).collect();
        Ok(Config { owner, entities, tables, references, numbers })
    })
}

/// The owner of the entity that has each of these tables.
pub fn owner_of_table(tables: &[TableOid]) -> Result<HashMap<TableOid, RoleOid>> {
    let query = sql!(
        "SELECT table_name::int8, owner::int8 FROM syncunit.entity_table JOIN syncunit.entity USING (entity)
         WHERE table_name::oid = ANY ({tables}::oid[])",
        tables = Sql::ints(tables.iter().copied())
    );
    as_keeper(|| query.tuples())
}

/// Writes what a set-up has found at the table's source.
pub fn save_findings(table: &TableConfig) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.entity_table SET owns = {owns}, mapped_against = {against}, compared = {compared}
         WHERE (table_id, entity) = ({id}, {entity})",
        compared = Sql::texts(&table.findings.compared),
        owns = Sql::texts(&table.findings.owns),
        id = table.table_id,
        entity = Sql::text(&table.entity),
        against = table.findings.mapped_against.as_ref().map(Sql::json)
    );
    as_keeper(|| update.run())
}

/// Writes which columns a run has found at the table's source. It waits for nobody, since the next run can do it too.
pub fn save_compared(table: &TableConfig, compared: &[String]) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.entity_table SET compared = {compared} WHERE (table_id, entity) IN (
             SELECT table_id, entity FROM syncunit.entity_table WHERE (table_id, entity) = ({id}, {entity})
             FOR UPDATE SKIP LOCKED)",
        compared = Sql::texts(compared),
        id = table.table_id,
        entity = Sql::text(&table.entity)
    );
    unless_raced(|| as_keeper(|| update.run())).map(drop)
}

/// Stores the configuration `new`, by writing only the rows that differ from `old`.
pub fn save(old: &Config, new: &Config) -> Result<()> {
    let numbers = |config: &Config| -> Vec<_> {
        let numbers = config.numbers.iter();
        numbers.map(|(&table_name, numbers)| ColumnNumbers { table_name, numbers: numbers.clone() }).collect()
    };
    let known =
        |config: &Config| config.tables.iter().unique_by(|table| table.table_id).cloned().collect_vec();
    let reference = |r: &ReferenceConfig| {
        (r.from_table, r.from_columns.clone(), r.to_table, r.details().map(str::to_owned))
    };
    let owner = new.owner;
    as_keeper(|| {
        replace("entity", "entity", owner, &old.entities, &new.entities, |entity| entity.entity.clone())?;
        replace("entity_table", "table_id, entity", owner, &old.tables, &new.tables, |table| {
            (table.table_id, table.entity.clone())
        })?;
        replace("known_table", "table_id", owner, &known(old), &known(new), |table| table.table_id)?;
        let key = "owner, from_table, from_columns, to_table, condition, path, pattern";
        replace("reference", key, owner, &old.references, &new.references, reference)?;
        replace("column_numbers", "owner, table_name", owner, &numbers(old), &numbers(new), |n| n.table_name)
    })
}

fn replace<T: PartialEq + Serialize, K: Hash + Eq>(
    table: &'static str,
    key: &'static str,
    owner: RoleOid,
    old: &[T],
    new: &[T],
    key_of: impl Fn(&T) -> K,
) -> Result<()> {
    let only_in = |these: &[T], those: &[T]| -> Result<Option<Sql>> {
        let those: HashMap<_, _> = those.iter().map(|row| (key_of(row), row)).collect();
        let rows: Vec<_> = these.iter().filter(|row| those.get(&key_of(row)) != Some(row)).collect();
        let json = serde_json::to_string(&rows).map_err(|error| Error::internal(error.to_string()))?;
        Ok((!rows.is_empty()).then(|| {
            sql!(
                "jsonb_array_elements({json}) j,
                 jsonb_populate_record(NULL::syncunit.{table}, j || jsonb_build_object('owner', {owner})) r",
                json = Sql::text(&json),
                table,
                owner
            )
        }))
    };
    if let Some(rows) = only_in(old, new)? {
        sql!("DELETE FROM syncunit.{table} WHERE ({key}) IN (SELECT {key} FROM {rows})", table, key, rows)
            .run()?;
    }
    if let Some(rows) = only_in(new, old)? {
        sql!("INSERT INTO syncunit.{table} SELECT r.* FROM {rows}", table, rows).run()?;
    }
    Ok(())
}
