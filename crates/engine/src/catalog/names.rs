//! From the names that a user passes to entities and tables.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;

use crate::error::{Code, Error, Result};
use crate::seam::{RoleOid, TableOid};
use crate::session;
use crate::session::{as_keeper, is_member, subtransaction, with_caller_settings};
use crate::sql::Sql;
use crate::words::{Miss, listed, meant};

#[derive(Clone, Deserialize)]
pub struct Named {
    pub entity: String,
    pub owner: RoleOid,
    pub source: Option<String>,
    pub has_source: bool,
    pub is_scoped: bool,
    /// Whether the entity only writes some columns of rows that exist already.
    pub is_guest: bool,
    pub is_watched: bool,
    /// The entities whose tables this entity reads, if it is a view over this database.
    pub reads: Vec<String>,
}

fn entities(condition: &Sql) -> Result<Vec<Named>> {
    let query = sql!(
        "SELECT entity, owner::int8, source, scope <> '{}' AS is_scoped,
                num_nonnulls(source, source_schema) > 0
                    OR entity IN (SELECT entity FROM syncunit.entity_table WHERE view IS NOT NULL) AS has_source,
                entity IN (SELECT entity FROM syncunit.entity_table WHERE NOT (inserts OR deletes)) AS is_guest,
                (capture IS NOT NULL OR local_edits IN ('warn', 'block')) IS TRUE AS is_watched,
                ARRAY(SELECT b.entity FROM syncunit.entity_table v, jsonb_array_elements(v.view -> 'tables') t, syncunit.entity_table b
                      WHERE source IS NULL AND v.entity = e.entity
                        AND b.table_name = to_regclass(format('%I.%I', t -> 0 ->> 'schema', t -> 0 ->> 'name'))) AS reads
         FROM syncunit.entity e WHERE {condition} ORDER BY 1",
        condition
    );
    as_keeper(|| query.rows())
}

/// The entity of exactly this name, whoever owns it.
pub fn exact_entity(name: &str) -> Result<Option<Named>> {
    Ok(entities(&sql!("entity = {name}", name = Sql::text(name)))?.pop())
}

/// The entity of this name however it is spelled, if no other could be meant.
pub fn one_entity(typed: &str) -> Result<Option<Named>> {
    if let Some(exact) = exact_entity(typed)? {
        return Ok(Some(exact));
    }
    let all = all_entities()?;
    let name = meant(typed, all.iter().map(|named| named.entity.as_str())).ok();
    Ok(all.iter().find(|named| Some(named.entity.as_str()) == name).cloned())
}

/// The entities that a name, a list or a pattern means. NULL and patterns mean only those of
/// owners that `eligible` accepts.
pub fn matching(wanted: Option<&str>, eligible: impl Fn(RoleOid) -> bool) -> Result<Vec<Named>> {
    let wanted = wanted.unwrap_or("*");
    if wanted != "*"
        && let Some(entity) = one_entity(wanted)?
    {
        return Ok(vec![entity]);
    }
    let like = |like: &'static str, pattern: &str| -> Result<Vec<Named>> {
        let pattern = pattern.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_").replace('*', "%");
        let found = entities(&sql!("entity {like} {pattern}", like, pattern = Sql::text(&pattern)))?;
        Ok(found.into_iter().filter(|entity| eligible(entity.owner)).collect())
    };
    let mut found = Vec::new();
    for part in wanted.split(',').map(str::trim) {
        let mut entities =
            if part.contains('*') { like("LIKE", part)? } else { Vec::from_iter(one_entity(part)?) };
        if entities.is_empty() && part.contains('*') {
            entities = like("ILIKE", part)?;
        }
        if entities.is_empty() {
            return Err(unknown_entity(part)?);
        }
        found.extend(entities);
    }
    Ok(found.into_iter().unique_by(|named| named.entity.clone()).collect())
}

pub fn all_entities() -> Result<Vec<Named>> {
    entities(&sql!("true"))
}

/// The entities that `wanted` means for the current role. Fails unless the role may run all of them.
pub fn runnable(wanted: Option<&str>) -> Result<Vec<Named>> {
    let found = matching(wanted, is_member)?;
    found
        .iter()
        .try_for_each(|named| require_member(named.owner, &format!("entity \"{}\"", named.entity)))?;
    Ok(found)
}

/// The runnable entities that are to be read from their sources. A pattern passes over those that have no source,
/// unless the call gives one.
pub fn with_source(wanted: Option<&str>, is_given: bool) -> Result<Vec<Named>> {
    let mut found = runnable(wanted)?;
    if !is_given
        && wanted.is_none_or(|wanted| wanted.contains('*'))
        && found.iter().any(|named| named.has_source)
    {
        let listed = wanted.unwrap_or_default().split(',').map(str::trim).filter(|part| !part.contains('*'));
        let listed: Vec<_> =
            listed.filter(|part| !part.is_empty()).map(one_entity).flatten_ok().try_collect()?;
        found.retain(|named| named.has_source || listed.iter().any(|it| it.entity == named.entity));
    }
    Ok(found)
}

pub fn by_owner(wanted: Option<&str>) -> Result<BTreeMap<RoleOid, Vec<String>>> {
    runnable(wanted).map(owners)
}

pub fn owners(entities: Vec<Named>) -> BTreeMap<RoleOid, Vec<String>> {
    entities.into_iter().map(|named| (named.owner, named.entity)).into_group_map().into_iter().collect()
}

fn unknown_entity(name: &str) -> Result<Error> {
    let all = all_entities()?;
    let known =
        all.iter().filter(|named| is_member(named.owner)).map(|named| named.entity.as_str()).collect_vec();
    let message = match name {
        "*" => "no entity is registered".to_owned(),
        _ if name.contains('*') => format!("no entity matches \"{name}\""),
        _ => format!("entity \"{name}\" does not exist"),
    };
    let miss = meant(name, known.iter().copied()).map_or_else(|miss| miss, |name| Miss::Unknown(Some(name)));
    Ok(Error::new(Code::UndefinedObject, message).hint(miss.hint(|| match known.is_empty() {
        true => "Register one with syncunit_add_entity.".to_owned(),
        false => format!("The entities are: {}.", listed(known.iter().copied())),
    })))
}

pub fn role_name(role: RoleOid) -> Result<String> {
    Ok(sql!("SELECT {role}::oid::regrole::text", role).first_text()?.unwrap_or_default())
}

pub fn require_member(owner: RoleOid, what: &str) -> Result<()> {
    if is_member(owner) {
        return Ok(());
    }
    Err(Error::new(Code::InsufficientPrivilege, format!("permission denied for {what}"))
        .hint(format!("Only members of {}, who registered it, may change or run it.", role_name(owner)?)))
}

/// The table named like an entity, on the caller's `search_path`.
pub fn find_table(name: &str) -> Result<TableOid> {
    // The name is tried as it stands first, and then as SQL would read it.
    for spelling in [Sql::name(name).as_str(), name] {
        let query =
            sql!("SELECT pg_catalog.to_regclass({name})::pg_catalog.int8", name = Sql::text(spelling));
        if let Ok(Some(oid)) = subtransaction(|| with_caller_settings(|_| true, || query.first_int()))? {
            return Ok(TableOid(oid as u32));
        }
    }
    let visible = sql!(
"SELECT relname::pg_catalog.text FROM pg_catalog.pg_class
         WHERE pg_catalog.pg_table_is_visible(oid) AND pg_catalog.strpos('rp', relkind::pg_catalog.text) OPERATOR(pg_catalog.>) 0");
    let visible = with_caller_settings(|_| true, || visible.column_of_texts())?;
    match meant(name, visible.iter().map(String::as_str)) {
        Ok(other) if other != name => find_table(other),
        missed => Err(Error::new(Code::UndefinedTable, format!("table \"{name}\" does not exist")).hint(
            missed
                .err()
                .unwrap_or(Miss::Unknown(None))
                .hint(|| "Name the entity after a table on the search_path, or pass main_table.".to_owned()),
        )),
    }
}

/// The foreign server that is meant. An empty name stands for none.
pub fn server_name(typed: &str) -> Result<String> {
    let servers = [session::servers()?, vec![String::new()]].concat();
    meant(typed, servers.iter().map(String::as_str)).map(str::to_owned).map_err(|miss| {
        let error = session::no_such_server(typed);
        let hint = miss.hint(|| error.hint.clone().unwrap_or_default());
        error.hint(hint)
    })
}

pub fn schema_name(typed: &str) -> Result<String> {
    let schemas = sql!("SELECT nspname::text FROM pg_namespace").column_of_texts()?;
    meant(typed, schemas.iter().map(String::as_str)).map(str::to_owned).map_err(|miss| {
        Error::new(Code::InvalidSchemaName, format!("schema \"{typed}\" does not exist"))
            .hint(miss.hint(|| "Pass the name of a schema of this database.".to_owned()))
    })
}
