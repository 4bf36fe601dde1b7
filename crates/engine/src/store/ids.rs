//! Keeps which id here stands for which id at a source, for each table with a local id and each origin of its rows.

use crate::error::Result;
use crate::model::{Config, IdMap, IdMemory, Table};
use crate::session::{Spool, Value, as_keeper};
use crate::sql::Sql;

fn is_of(table_id: i32, entity: &str) -> Sql {
    sql!("(table_id, entity) = ({table_id}, {entity})", table_id, entity = Sql::text(entity))
}

fn is_ours(table: &Table, origin: &str) -> Sql {
    let of_table = is_of(table.config.table_id, &table.config.entity);
    sql!("{of_table} AND origin = {origin}", of_table, origin = Sql::text(origin))
}

pub fn memory(table: &Table, origin: &str) -> Result<Option<IdMemory>> {
    let query = sql!(
        "SELECT version, epoch, stretches, issuer, shared_up_to FROM syncunit.id_memory WHERE {ours}",
        ours = is_ours(table, origin)
    );
    let mut found: Vec<_> = as_keeper(|| {
        query.collect(|row| {
            let (version, epoch, map, issuer, shared_up_to) = row.read()?;
            Ok(IdMemory {
                origin: origin.to_owned(),
                version,
                epoch,
                issuer,
                shared_up_to,
                map: IdMap::from_bytes(map),
            })
        })
    })?;
    Ok(found.pop())
}

/// Stores the memory if the stored one is still as it was read, and says whether it was.
pub fn save(
    table: &Table,
    IdMemory { origin, version, epoch, issuer, shared_up_to, map }: &IdMemory,
) -> Result<bool> {
    let stretches = Spool::of(columns!(stretches: BYTEA))?;
    stretches.push(&[Value::Bytes(&map.to_bytes())])?;
    let write = sql!(
        "INSERT INTO syncunit.id_memory AS m SELECT {table}, {entity}, {origin}, {version} + 1, {epoch}, stretches, {issuer},
                {shared_up_to}::int8 FROM {stretches}
         ON CONFLICT (table_id, entity, origin)
         DO UPDATE SET (version, epoch, stretches, issuer) = (excluded.version, excluded.epoch, excluded.stretches, excluded.issuer)
         WHERE m.version = {version} RETURNING version",
        table = table.config.table_id,
        entity = Sql::text(&table.config.entity),
        origin = Sql::text(origin),
        version,
        epoch,
        issuer = issuer.as_deref().map(Sql::text),
        shared_up_to,
        stretches
    );
    as_keeper(|| Ok(write.first_int()?.is_some()))
}

pub fn forget(table: &Table, origin: &str) -> Result<()> {
    as_keeper(|| sql!("DELETE FROM syncunit.id_memory WHERE {ours}", ours = is_ours(table, origin)).run())
}

pub fn origins(table: &Table) -> Result<Vec<String>> {
    let of_table = is_of(table.config.table_id, &table.config.entity);
    as_keeper(|| sql!("SELECT origin FROM syncunit.id_memory WHERE {of_table}", of_table).column_of_texts())
}

/// The next release is taken to be from the database that the pairs were made with.
pub fn trust_issuers(table: &Table) -> Result<()> {
    let of_table = is_of(table.config.table_id, &table.config.entity);
    let update =
        sql!("UPDATE syncunit.id_memory SET issuer = NULL WHERE {of_table} AND issuer IS NOT NULL", of_table);
    as_keeper(|| update.run())
}

/// Keeps the remembered ids in step with a change of the set-up. A table that moves to another entity takes its ids
/// along. The ids of a table that has gone or lost its local id are deleted. The current role must be the keeper.
pub(super) fn follow(old: &Config, new: &Config) -> Result<()> {
    for table in old.tables.iter().filter(|table| table.options.local_id.is_some()) {
        let same =
            || new.tables.iter().filter(|it| it.table_id == table.table_id && it.options.local_id.is_some());
        if same().any(|it| it.entity == table.entity) {
            continue;
        }
        let ours = is_of(table.table_id, &table.entity);
        match same()
            .find(|it| old.tables.iter().all(|was| (was.table_id, &was.entity) != (it.table_id, &it.entity)))
        {
            Some(heir) => sql!(
                "UPDATE syncunit.id_memory SET entity = {heir} WHERE {ours}",
                heir = Sql::text(&heir.entity),
                ours
            ),
            None => sql!("DELETE FROM syncunit.id_memory WHERE {ours}", ours),
        }
        .run()?;
    }
    Ok(())
}
