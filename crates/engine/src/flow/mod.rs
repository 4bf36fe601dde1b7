//! Puts the steps in sequence. No other code does.

pub mod apply;
pub mod attachments;
pub mod base;
pub(crate) mod bundles;
pub mod check;
pub(crate) mod combinations;
pub mod compare;
pub mod folder;
mod folder_source;
pub(crate) mod guard;
pub mod hooks;
pub(crate) mod ids;
pub(crate) mod labels;
pub(crate) mod open;
pub mod premise;
pub mod progress;
pub mod queries;
pub mod release;
pub mod report;
pub(crate) mod result;
pub mod retention;
pub mod review;
pub mod screen;
pub(crate) mod sequences;
pub mod set_up;
pub mod sync;
pub mod write_log;

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Origin, micros_of};
use crate::seam::RoleOid;
use crate::session;
use crate::source::sources::QueryRelation;
use crate::source::{Sources, Use};

/// Runs `work` with an entity owner's rights and user mapping, and none of the caller's.
pub(crate) fn as_owner<T>(owner: RoleOid, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if owner != session::current_role() && !role_exists(owner)? {
        return Err(Error::new(Code::UndefinedObject, "the role that owned the entity no longer exists")
            .hint("Have a superuser call syncunit_remove_entity, and register it again."));
    }
    session::as_role(owner, work)
}

pub(crate) fn role_exists(role: RoleOid) -> Result<bool> {
    sql!("SELECT FROM pg_roles WHERE oid = {role}::oid", role).exists()
}

/// The current time, in microseconds since 2000.
pub(crate) fn now() -> Result<i64> {
    Ok(sql!("SELECT {now}", now = micros_of("clock_timestamp()")).first_int()?.unwrap_or_default())
}

/// Validates the name of an entity or a node. `what` says which, for the message.
pub(crate) fn check_name(name: &str, what: &str) -> Result<()> {
    const MAX_NAME: usize = 200;
    if name.trim().is_empty() || name.len() > MAX_NAME {
        return Err(
            Error::invalid(format!("invalid name for {what}")).hint(format!("Use 1 to {MAX_NAME} bytes."))
        );
    }
    Ok(())
}

pub(crate) fn sources<'a>(catalog: &'a Catalog, overrides: &Origin, purpose: Use<'a>) -> Result<Sources<'a>> {
    let query_relation: QueryRelation =
        |table, query, source| hooks::queries()?.relation(table, query, source);
    let sources = Sources::new(
        catalog,
        overrides.clone(),
        purpose,
        crate::catalog::entries,
        query_relation,
        ids::STORE,
    )?;
    match &overrides.folder {
        Some(folder) => folder_source::attach(sources, folder),
        None => Ok(sources),
    }
}

/// Splits the entities into the runs that they need, each with its owner.
pub(crate) fn runs(entities: Vec<crate::catalog::Named>) -> Result<Vec<(RoleOid, Vec<String>)>> {
    let of_owner = |(owner, names): (RoleOid, Vec<String>)| {
        Ok(open::runs(owner, &names)?.into_iter().map(move |names| (owner, names)))
    };
    crate::catalog::owners(entities).into_iter().map(of_owner).flatten_ok().collect()
}
