//! Loads and saves one role's configuration.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::{Config, ReferenceConfig, TableConfig};
use crate::pg::as_keeper;
use crate::sql::Sql;

#[derive(PartialEq, Serialize, Deserialize)]
struct Numbers {
    table_name: u32,
    numbers: BTreeMap<String, i16>,
}

/// One change of the configuration at a time. Readers are not held up.
pub fn lock_config() -> Result<()> {
    as_keeper(|| sql!("LOCK syncunit.entity IN SHARE ROW EXCLUSIVE MODE").run())
}

pub fn load(owner: u32) -> Result<Config> {
    as_keeper(|| {
        let entities = sql!(
            "SELECT entity, owner::int8, main_table::int8, source, source_schema, label, warnings, ignore, scope,
                    capture, local_edits, file_mappings
             FROM syncunit.entity WHERE owner = {owner}::oid ORDER BY entity",
            owner
        );
        let tables = sql!(
            "SELECT table_id, entity, table_name::int8, parent::int8, link, parent_columns, key, t.ignore,
                    insert_only, filter, deletes, sequences, source_table, version_column, delta_table::int8,
                    before_table::int8, known_as, known_oid, columns, last_column_id,
                    inserts, source_filter, local_id, mappings, owns, translated, mapped_against, target, view, files, with_heirs
             FROM syncunit.entity_table t JOIN syncunit.entity USING (entity) JOIN syncunit.known_table USING (table_id)
             WHERE owner = {owner}::oid ORDER BY table_id, entity",
            owner
        );
        let references = sql!(
            "SELECT owner::int8, from_table::int8, from_columns, to_table::int8, to_columns
             FROM syncunit.reference WHERE owner = {owner}::oid ORDER BY 2, 3, 4",
            owner
        );
        let numbers = sql!(
            "SELECT table_name::int8, numbers FROM syncunit.column_numbers WHERE owner = {owner}::oid",
            owner
        );
        Ok(Config {
            owner,
            entities: entities.rows()?,
            tables: tables.rows()?,
            references: references.rows()?,
            numbers: numbers.rows()?.into_iter().map(|n: Numbers| (n.table_name, n.numbers)).collect(),
        })
    })
}

/// The owner of the entity that has each of these tables.
pub fn owner_of_table(tables: &[u32]) -> Result<HashMap<u32, u32>> {
    let query = sql!(
        "SELECT table_name::int8, owner::int8 FROM syncunit.entity_table JOIN syncunit.entity USING (entity)
         WHERE table_name::oid = ANY ({tables}::oid[])",
        tables = Sql::ints(tables.iter().copied())
    );
    as_keeper(|| query.collect(|row| Ok(row.pair())))
}

/// Writes what a set-up has found at the table's source.
pub fn save_findings(table: &TableConfig) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.entity_table SET owns = {owns}, mapped_against = {against} WHERE (table_id, entity) = ({id}, {entity})",
        owns = Sql::texts(&table.owns),
        id = table.table_id,
        entity = Sql::text(&table.entity),
        against = table.mapped_against.as_ref().map(Sql::json)
    );
    as_keeper(|| update.run())
}

/// Writes the rows that differ.
pub fn save(old: &Config, new: &Config) -> Result<()> {
    let numbers = |config: &Config| -> Vec<_> {
        let numbers = config.numbers.iter();
        numbers.map(|(&table_name, numbers)| Numbers { table_name, numbers: numbers.clone() }).collect()
    };
    let known =
        |config: &Config| config.tables.iter().unique_by(|table| table.table_id).cloned().collect_vec();
    let reference = |r: &ReferenceConfig| (r.from_table, r.from_columns.clone(), r.to_table);
    let owner = new.owner;
    as_keeper(|| {
        replace("entity", "entity", owner, &old.entities, &new.entities, |entity| entity.entity.clone())?;
        replace("entity_table", "table_id, entity", owner, &old.tables, &new.tables, |table| {
            (table.table_id, table.entity.clone())
        })?;
        replace("known_table", "table_id", owner, &known(old), &known(new), |table| table.table_id)?;
        let key = "owner, from_table, from_columns, to_table";
        replace("reference", key, owner, &old.references, &new.references, reference)?;
        replace("column_numbers", "owner, table_name", owner, &numbers(old), &numbers(new), |n| n.table_name)
    })
}

fn replace<T: PartialEq + Serialize, K: Hash + Eq>(
    table: &'static str,
    key: &'static str,
    owner: u32,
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
