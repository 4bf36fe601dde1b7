//! From the names that a user passes to entities and tables.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;

use crate::error::{Code, Error, Result};
use crate::pg::{as_keeper, is_member, subtransaction, with_caller_settings};
use crate::sql::Sql;

#[derive(Clone, Deserialize)]
pub struct Named {
    pub entity: String,
    pub owner: u32,
    pub source: Option<String>,
}

fn like(pattern: &Sql) -> Result<Vec<Named>> {
    let query = sql!(
        "SELECT entity, owner::int8, source FROM syncunit.entity WHERE entity LIKE {pattern} ORDER BY 1",
        pattern
    );
    as_keeper(|| query.rows())
}

fn escape(name: &str) -> String {
    name.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_")
}

/// The entity of exactly this name, whoever owns it.
pub fn exact_entity(name: &str) -> Result<Option<Named>> {
    Ok(like(&Sql::text(&escape(name)))?.pop())
}

/// The entities that a name, a list or a pattern means. NULL and patterns mean only those of
/// owners that `eligible` accepts.
pub fn matching(wanted: Option<&str>, eligible: impl Fn(u32) -> bool) -> Result<Vec<Named>> {
    let wanted = wanted.unwrap_or("*");
    if let Some(entity) = exact_entity(wanted)?.filter(|_| wanted != "*") {
        return Ok(vec![entity]);
    }
    let mut found = Vec::new();
    for part in wanted.split(',').map(str::trim) {
        let mut entities = like(&Sql::text(&escape(part).replace('*', "%")))?;
        entities.retain(|entity| !part.contains('*') || eligible(entity.owner));
        if entities.is_empty() {
            return Err(unknown_entity(part)?);
        }
        found.extend(entities);
    }
    Ok(found.into_iter().unique_by(|named| named.entity.clone()).collect())
}

/// The entities that the current role means, all of which it may run.
pub fn runnable(wanted: Option<&str>) -> Result<Vec<Named>> {
    let found = matching(wanted, is_member)?;
    found
        .iter()
        .try_for_each(|named| require_member(named.owner, &format!("entity \"{}\"", named.entity)))?;
    Ok(found)
}

/// The same for each owner.
pub fn by_owner(wanted: Option<&str>) -> Result<BTreeMap<u32, Vec<String>>> {
    let mut owners = BTreeMap::<_, Vec<_>>::new();
    for Named { entity, owner, .. } in runnable(wanted)? {
        owners.entry(owner).or_default().push(entity);
    }
    Ok(owners)
}

fn unknown_entity(name: &str) -> Result<Error> {
    let known = like(&Sql::text("%"))?.into_iter().filter(|entity| is_member(entity.owner));
    let known: Vec<_> = known.map(|named| named.entity).take(21).collect();
    let message = match name {
        "*" => "no entity is registered".to_owned(),
        _ if name.contains('*') => format!("no entity matches \"{name}\""),
        _ => format!("entity \"{name}\" does not exist"),
    };
    Ok(Error::new(Code::ERRCODE_UNDEFINED_OBJECT, message).hint(match known.len() {
        0 => "Register one with syncunit_add_entity.".to_owned(),
        1..=20 => format!("The entities are: {}.", known.join(", ")),
        _ => "See syncunit.entity for the entities.".to_owned(),
    }))
}

pub fn role_name(role: u32) -> Result<String> {
    Ok(sql!("SELECT {role}::oid::regrole::text", role).first_text()?.unwrap_or_default())
}

pub fn require_member(owner: u32, what: &str) -> Result<()> {
    if is_member(owner) {
        return Ok(());
    }
    Err(Error::new(Code::ERRCODE_INSUFFICIENT_PRIVILEGE, format!("permission denied for {what}"))
        .hint(format!("Only members of {}, who registered it, may change or run it.", role_name(owner)?)))
}

/// The table named like an entity, on the caller's `search_path`.
pub fn find_table(name: &str) -> Result<u32> {
    // First the name as it stands, then as SQL would read it.
    for spelling in [Sql::name(name).as_str(), name] {
        let query =
            sql!("SELECT pg_catalog.to_regclass({name})::pg_catalog.int8", name = Sql::text(spelling));
        if let Ok(Some(oid)) = subtransaction(|| with_caller_settings(|_| true, || query.first_int()))? {
            return Ok(oid as u32);
        }
    }
    Err(Error::new(Code::ERRCODE_UNDEFINED_TABLE, format!("table \"{name}\" does not exist"))
        .hint("Name the entity after a table on the search_path, or pass main_table."))
}
