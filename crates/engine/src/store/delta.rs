//! Makes the delta tables, and keeps their columns like those of their tables.

mod ownership;

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

pub use self::ownership::{Actual, reach};
use super::purge;
use crate::error::Result;
use crate::model::{Column, Config, Relation, TableConfig};
use crate::seam::{RoleOid, TableOid, oids};
use crate::session;
use crate::session::{NewColumn, as_delta_owner, as_keeper, subtransaction};
use crate::sql::Sql;

const OWN_COLUMNS: [&str; 4] = ["_run_id", "_unit_id", "_change_id", "_op"];

/// The name of a delta table, for a query under `session::as_delta_owner`. The entity must have been opened.
pub fn name(oid: TableOid) -> Result<Sql> {
    session::table_name(oid).map(Sql::from_server)
}

/// The delta tables of these tables, whose entities are the current role's.
pub fn describe<'a>(tables: impl Iterator<Item = &'a TableConfig>) -> Result<HashMap<TableOid, Actual>> {
    ownership::find(
        session::current_role(),
        tables.flat_map(|table| [table.storage.delta_table, table.storage.before_table]),
    )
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

pub fn is_current(table: &TableConfig, relation: &Relation, actual: &HashMap<TableOid, Actual>) -> bool {
    [table.storage.delta_table, table.storage.before_table].iter().all(|oid| {
        actual.get(oid).is_some_and(|actual| {
            let mut columns = table.storage.columns.iter().zip(&relation.columns).zip(delta_names(relation));
            actual.is_handed_over
                && actual.columns.len() == OWN_COLUMNS.len() + relation.columns.len()
                && columns
                    .all(|((known, column), name)| known.delta_name == name && has(actual, &name, column))
        })
    })
}

/// Creates or alters a table's delta tables to match it. The current role must be the entity's owner. `renamed` says
/// whether the table has another name than at the last call.
pub fn catch_up(
    table: &mut TableConfig,
    relation: &Relation,
    actual: &HashMap<TableOid, Actual>,
    renamed: bool,
) -> Result<()> {
    let owner = session::current_role();
    let (Some(delta), Some(before)) =
        (actual.get(&table.storage.delta_table), actual.get(&table.storage.before_table))
    else {
        return as_keeper(|| create(owner, table, relation, actual));
    };
    for actual in [delta, before] {
        if !actual.is_handed_over {
            ownership::hand_over(owner, &actual.sql())?;
        }
        let missing = as_delta_owner(owner, || alter(table, relation, actual))?;
        as_keeper(|| {
            session::add_columns(&actual.schema, &actual.name, &missing).and_then(|()| comment(&actual.sql()))
        })?;
    }
    for ((known, column), name) in
        table.storage.columns.iter_mut().zip(&relation.columns).zip(delta_names(relation))
    {
        let fits =
            |actual| has(actual, &known.delta_name, column) || held_oids(actual, &known.delta_name, column);
        // The column gets a new id, so that runs that knew it by its old id no longer fit.
        if !fits(delta) || !fits(before) {
            table.storage.last_column_id += 1;
            known.id = table.storage.last_column_id;
        }
        known.delta_name = name;
    }
    if renamed && delta.name != relation.name.name {
        let new = Sql::name(&free_name(relation)?);
        for actual in [delta, before] {
            as_keeper(|| sql!("ALTER TABLE {table} RENAME TO {new}", table = actual.sql(), new).run())?;
        }
    }
    Ok(())
}

/// Whether the delta table has as `oid` a column that is now held as text, for its large objects. The plain numbers
/// that 0.1.0 stored keep their meaning as text.
fn held_oids(actual: &Actual, name: &str, column: &Column) -> bool {
    actual.columns.get(name).is_some_and(|&(ty, _)| ty == oids::OID)
        && column.ty.oid == oids::TEXT
        && column.declared_type != column.ty.name
}

fn definition(name: String, column: &Column) -> NewColumn {
    NewColumn { name, ty: column.ty.oid, typmod: column.ty.typmod, collation: column.collation }
}

fn comment(delta: &Sql) -> Result<()> {
    sql!("SELECT syncunit.comment_on_delta({delta})", delta = Sql::text(delta.as_str())).run()
}

/// Converts, drops and renames columns, and returns those that are still to be added.
fn alter(table: &TableConfig, relation: &Relation, actual: &Actual) -> Result<Vec<NewColumn>> {
    let delta = actual.sql();
    let alter = |what: Sql| sql!("ALTER TABLE {delta} {what}", delta, what).run();
    let rename = |old: &str, new: &str| {
        alter(sql!("RENAME {old} TO {new}", old = Sql::name(old), new = Sql::name(new)))
    };
    let mut staying: HashSet<_> = OWN_COLUMNS.into_iter().collect();
    for (known, column) in table.storage.columns.iter().zip(&relation.columns) {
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
        let is_safe = column.ty.portable && old_type.0 < oids::FIRST_OF_USERS;
        if has(actual, &known.delta_name, column) || (is_safe && subtransaction(convert)?.is_ok()) {
            staying.insert(&known.delta_name);
        }
    }
    for name in actual.columns.keys().filter(|name| !staying.contains(name.as_str())) {
        alter(sql!("DROP {name}", name = Sql::name(name)))?;
    }
    // Columns may have traded names, so each gets a temporary name first.
    let aside = |id: i32| format!("syncunit renames {id}");
    let columns = || table.storage.columns.iter().zip(&relation.columns).zip(delta_names(relation));
    for ((known, _), _) in columns()
        .filter(|((known, _), name)| staying.contains(known.delta_name.as_str()) && known.delta_name != *name)
    {
        rename(&known.delta_name, &aside(known.id))?;
    }
    let mut missing = Vec::new();
    for ((known, column), name) in columns() {
        if !staying.contains(known.delta_name.as_str()) {
            missing.push(definition(name, column));
        } else if known.delta_name != name {
            rename(&aside(known.id), &name)?;
        }
    }
    Ok(missing)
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

fn create(
    owner: RoleOid,
    table: &mut TableConfig,
    relation: &Relation,
    actual: &HashMap<TableOid, Actual>,
) -> Result<()> {
    if table.table_id != 0 {
        drop_tables(&[table], actual)?;
    }
    table.table_id = sql!("SELECT nextval('syncunit.table_id')").first_int()?.unwrap_or_default() as i32;
    table
        .storage
        .columns
        .iter_mut()
        .zip(delta_names(relation))
        .for_each(|(known, name)| known.delta_name = name);
    let columns = delta_names(relation).zip(&relation.columns).map(|(name, column)| definition(name, column));
    let columns = columns.collect_vec();
    let name = free_name(relation)?;
    for (schema, oid) in [
        ("syncunit_delta", &mut table.storage.delta_table),
        ("syncunit_before", &mut table.storage.before_table),
    ] {
        let delta = Sql::qualified(schema, &name);
        // The policy's subquery finds its row only for those who can select the table.
        let statements = sql!(
            "BEGIN
                 CREATE TABLE {delta} (_run_id bigint, _unit_id bigint, _change_id bigint, _op text);
                 CREATE INDEX ON {delta} (_run_id, _unit_id);
                 ALTER TABLE {delta} REPLICA IDENTITY FULL;
                 CREATE POLICY readers ON {delta} FOR SELECT USING (EXISTS (SELECT FROM syncunit.entity_table WHERE table_id = {id}));
             END",
            delta,
            id = table.table_id
        );
        sql!("DO {body}", body = Sql::body(&statements)).run()?;
        session::add_columns(schema, &name, &columns)?;
        comment(&delta)?;
        ownership::hand_over(owner, &delta)?;
        *oid = sql!("SELECT {delta}::regclass::int8", delta = Sql::text(delta.as_str()))
            .first()?
            .unwrap_or_default();
    }
    Ok(())
}

/// Drops the delta tables of the tables that `new` no longer has, and the runs that need them.
pub fn forget(old: &Config, new: &Config) -> Result<()> {
    let ids: HashSet<_> = new.tables.iter().map(|table| table.table_id).collect();
    let (staying, gone): (Vec<_>, Vec<_>) =
        old.tables.iter().partition(|table| ids.contains(&table.table_id));
    let names: HashSet<_> = new.entities.iter().map(|entity| &entity.entity).collect();
    let entities = old.entities.iter().map(|entity| &entity.entity).filter(|entity| !names.contains(entity));
    let entities: Vec<_> = entities.collect();
    // An entity that has become a part of another has taken its table along.
    let moved = |table: &&TableConfig| {
        new.all_of(table.table_name)
            .any(|now| old.all_of(table.table_name).all(|then| then.entity != now.entity))
    };
    let sharing: Vec<_> = staying
        .into_iter()
        .filter(|table| !names.contains(&table.entity) && !moved(table))
        .map(|table| &table.entity)
        .collect();
    as_keeper(|| {
        let oids = gone.iter().flat_map(|table| [table.storage.delta_table, table.storage.before_table]);
        if !gone.is_empty() {
            drop_tables(&gone, &ownership::find(old.owner, oids)?)?;
        }
        purge::forget_entities(&entities, &sharing)?;
        super::base::follow(old, new)?;
        super::ids::follow(old, new)?;
        if gone.is_empty() || !new.tables.is_empty() { Ok(()) } else { ownership::release(old.owner) }
    })
}

fn drop_tables(tables: &[&TableConfig], actual: &HashMap<TableOid, Actual>) -> Result<()> {
    purge::forget_tables(&Sql::ints(tables.iter().map(|table| table.table_id)))?;
    let oids =
        tables.iter().flat_map(|table| [table.storage.delta_table, table.storage.before_table]).unique();
    oids.filter_map(|oid| actual.get(&oid))
        .try_for_each(|actual| sql!("DROP TABLE IF EXISTS {delta}", delta = actual.sql()).run())
}
