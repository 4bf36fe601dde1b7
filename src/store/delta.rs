//! Makes the delta tables, and keeps their columns like those of their tables.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde::Deserialize;

use super::purge;
use crate::error::Result;
use crate::model::{Column, Config, Relation, TableConfig};
use crate::pg::{as_keeper, drop_with_extension, subtransaction};
use crate::sql::Sql;

const OWN_COLUMNS: [&str; 4] = ["_run_id", "_unit_id", "_change_id", "_op"];

/// A delta table as it is now.
#[derive(Deserialize)]
pub struct Actual {
    oid: u32,
    name: String,
    /// Whether it goes with the extension, which `pg_upgrade` forgets.
    is_tied: bool,
    /// Each column's type and its modifier.
    columns: HashMap<String, (u32, i32)>,
}

pub fn name(oid: u32) -> Result<Sql> {
    crate::pg::table_name(oid).map(Sql::from_server)
}

pub fn describe<'a>(tables: impl Iterator<Item = &'a TableConfig>) -> Result<HashMap<u32, Actual>> {
    let found: Vec<Actual> = sql!(
        "SELECT c.oid::int8, c.relname AS name,
                EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'x')) AS is_tied,
                (SELECT json_object_agg(attname, ARRAY[atttypid::int8, atttypmod]) FROM pg_attribute
                 WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns
         FROM pg_class c
         WHERE c.oid = ANY ({oids}::oid[]) AND c.relnamespace IN ('syncunit_delta'::regnamespace, 'syncunit_before'::regnamespace)",
        oids = Sql::ints(tables.flat_map(|table| [table.delta_table, table.before_table]))
    )
    .catalog_rows()?;
    Ok(found.into_iter().map(|actual| (actual.oid, actual)).collect())
}

fn delta_names(relation: &Relation) -> impl Iterator<Item = String> {
    relation.columns.iter().map(|column| {
        let mut name = column.name.clone();
        while OWN_COLUMNS.contains(&name.as_str())
            || (name != column.name && relation.position(&name).is_some())
        {
            name.push('_');
        }
        name
    })
}

fn has(actual: &Actual, name: &str, column: &Column) -> bool {
    actual.columns.get(name) == Some(&(column.ty.oid, column.ty.typmod))
}

pub fn is_current(table: &TableConfig, relation: &Relation, actual: &HashMap<u32, Actual>) -> bool {
    [table.delta_table, table.before_table].iter().all(|oid| {
        actual.get(oid).is_some_and(|actual| {
            let mut columns = table.columns.iter().zip(&relation.columns).zip(delta_names(relation));
            actual.is_tied
                && actual.columns.len() == OWN_COLUMNS.len() + relation.columns.len()
                && columns
                    .all(|((known, column), name)| known.delta_name == name && has(actual, &name, column))
        })
    })
}

/// `renamed` says whether the table has another name than at the last call.
pub fn catch_up(
    table: &mut TableConfig,
    relation: &Relation,
    actual: &HashMap<u32, Actual>,
    renamed: bool,
) -> Result<()> {
    as_keeper(|| {
        let (Some(delta), Some(before)) = (actual.get(&table.delta_table), actual.get(&table.before_table))
        else {
            return create(table, relation, actual);
        };
        for actual in [delta, before] {
            alter(table, relation, actual)?;
            if !actual.is_tied {
                drop_with_extension(actual.oid);
            }
        }
        for ((known, column), name) in
            table.columns.iter_mut().zip(&relation.columns).zip(delta_names(relation))
        {
            // Runs that knew the column by its old id no longer fit.
            if !has(delta, &known.delta_name, column) || !has(before, &known.delta_name, column) {
                table.last_column_id += 1;
                known.id = table.last_column_id;
            }
            known.delta_name = name;
        }
        if renamed && delta.name != relation.name.name {
            let new = Sql::name(&free_name(relation)?);
            for actual in [delta, before] {
                sql!("ALTER TABLE {table} RENAME TO {new}", table = name(actual.oid)?, new).run()?;
            }
        }
        Ok(())
    })
}

fn definition(name: &str, column: &Column) -> Sql {
    sql!("{name} {ty}{collate}", name = Sql::name(name), ty = column.ty.name, collate = column.collate)
}

fn comment(delta: &Sql) -> Result<()> {
    sql!("SELECT syncunit.comment_on_delta({delta})", delta = Sql::text(delta.as_str())).run()
}

fn alter(table: &TableConfig, relation: &Relation, actual: &Actual) -> Result<()> {
    let delta = name(actual.oid)?;
    let alter = |what: Sql| sql!("ALTER TABLE {delta} {what}", delta, what).run();
    let rename = |old: &str, new: &str| {
        alter(sql!("RENAME {old} TO {new}", old = Sql::name(old), new = Sql::name(new)))
    };
    let mut kept: HashSet<_> = OWN_COLUMNS.into_iter().collect();
    for (known, column) in table.columns.iter().zip(&relation.columns) {
        let Some(&(old_type, _)) = actual.columns.get(&known.delta_name) else { continue };
        let name = Sql::name(&known.delta_name);
        let convert = || {
            alter(sql!(
                "ALTER {name} TYPE {ty}{collate}",
                name,
                ty = column.ty.name,
                collate = column.collate
            ))
        };
        // Old runs stay readable where PostgreSQL converts their values without running a user's code.
        let is_safe = column.ty.portable && old_type < pgrx::pg_sys::FirstNormalObjectId;
        if has(actual, &known.delta_name, column) || (is_safe && subtransaction(convert)?.is_ok()) {
            kept.insert(&known.delta_name);
        }
    }
    for name in actual.columns.keys().filter(|name| !kept.contains(name.as_str())) {
        alter(sql!("DROP {name}", name = Sql::name(name)))?;
    }
    // Columns may have traded names, so each steps aside first.
    let aside = |id: i32| format!("syncunit renames {id}");
    let columns = || table.columns.iter().zip(&relation.columns).zip(delta_names(relation));
    for ((known, _), _) in columns()
        .filter(|((known, _), name)| kept.contains(known.delta_name.as_str()) && known.delta_name != *name)
    {
        rename(&known.delta_name, &aside(known.id))?;
    }
    for ((known, column), name) in columns() {
        if !kept.contains(known.delta_name.as_str()) {
            alter(sql!("ADD {column}", column = definition(&name, column)))?;
        } else if known.delta_name != name {
            rename(&aside(known.id), &name)?;
        }
    }
    comment(&delta)
}

/// The table's own name if that is free, else with its schema, else with a number.
fn free_name(relation: &Relation) -> Result<String> {
    let (schema, name) = (Sql::text(&relation.name.schema), Sql::text(&relation.name.name));
    let free = sql!(
        "SELECT name::text FROM generate_series(0, 9999) n,
             LATERAL (SELECT CASE n WHEN 0 THEN {name} WHEN 1 THEN {schema} || '_' || {name} ELSE n || '_' || {name} END::name) c(name)
         WHERE NOT EXISTS (SELECT FROM pg_class WHERE relname = name
                           AND relnamespace IN ('syncunit_delta'::regnamespace, 'syncunit_before'::regnamespace) OFFSET 0)
         LIMIT 1",
        schema,
        name
    );
    Ok(free.first_text()?.unwrap_or_default())
}

fn create(table: &mut TableConfig, relation: &Relation, actual: &HashMap<u32, Actual>) -> Result<()> {
    if table.table_id != 0 {
        drop_tables(&[table], actual)?;
    }
    table.table_id = sql!("SELECT nextval('syncunit.table_id')").first_int()?.unwrap_or_default() as i32;
    table.columns.iter_mut().zip(delta_names(relation)).for_each(|(known, name)| known.delta_name = name);
    let columns = Sql::more(
        delta_names(relation).zip(&relation.columns).map(|(name, column)| definition(&name, column)),
    );
    let name = free_name(relation)?;
    for (schema, oid) in
        [("syncunit_delta", &mut table.delta_table), ("syncunit_before", &mut table.before_table)]
    {
        let delta = Sql::qualified(schema, &name);
        // The policy's subquery finds its row only for those who can select the table.
        sql!(
            "CREATE TABLE {delta} (_run_id bigint, _unit_id bigint, _change_id bigint, _op text{columns});
             CREATE INDEX ON {delta} (_run_id, _unit_id);
             ALTER TABLE {delta} ENABLE ROW LEVEL SECURITY, REPLICA IDENTITY FULL;
             CREATE POLICY readers ON {delta} FOR SELECT USING (EXISTS (SELECT FROM syncunit.entity_table WHERE table_id = {id}))",
            delta,
            columns,
            id = table.table_id
        )
        .run()?;
        comment(&delta)?;
        *oid = sql!("SELECT {delta}::regclass::int8", delta = Sql::text(delta.as_str()))
            .first_int()?
            .unwrap_or_default() as u32;
    }
    Ok(())
}

/// Drops the delta tables of the tables that `new` no longer has, and the runs that cannot do without.
pub fn forget(old: &Config, new: &Config) -> Result<()> {
    let kept: HashSet<_> = new.tables.iter().map(|table| table.table_id).collect();
    let (staying, gone): (Vec<_>, Vec<_>) =
        old.tables.iter().partition(|table| kept.contains(&table.table_id));
    let kept: HashSet<_> = new.entities.iter().map(|entity| &entity.entity).collect();
    let entities = old.entities.iter().map(|entity| &entity.entity).filter(|entity| !kept.contains(entity));
    let entities: Vec<_> = entities.collect();
    // An entity that has become a part of another has taken its table along.
    let moved = |table: &&TableConfig| {
        new.all_of(table.table_name)
            .any(|now| old.all_of(table.table_name).all(|then| then.entity != now.entity))
    };
    let sharing: Vec<_> = staying
        .into_iter()
        .filter(|table| !kept.contains(&table.entity) && !moved(table))
        .map(|table| &table.entity)
        .collect();
    as_keeper(|| {
        drop_tables(&gone, &describe(gone.iter().copied())?)?;
        purge::forget_entities(&entities, &sharing)
    })
}

fn drop_tables(tables: &[&TableConfig], actual: &HashMap<u32, Actual>) -> Result<()> {
    if tables.is_empty() {
        return Ok(());
    }
    purge::forget_tables(&Sql::ints(tables.iter().map(|table| table.table_id)))?;
    for oid in tables
        .iter()
        .flat_map(|table| [table.delta_table, table.before_table])
        .unique()
        .filter(|oid| actual.contains_key(oid))
    {
        sql!("DROP TABLE IF EXISTS {delta}", delta = name(oid)?).run()?;
    }
    Ok(())
}
