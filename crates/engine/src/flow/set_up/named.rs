//! The entity and the table that a call of the set-up names.

use crate::catalog;
use crate::error::{Code, Error, Result};
use crate::model::Relation;
use crate::seam::RoleOid;

/// The name and the owner of the one entity that is meant, if the caller may change it.
pub fn one_entity(typed: &str) -> Result<(String, RoleOid)> {
    let Some(found) = catalog::one_entity(typed)? else {
        catalog::matching(Some(typed), |_| true)?;
        return Err(Error::invalid(format!("\"{typed}\" is not the name of one entity"))
            .hint("Call this once for each entity."));
    };
    catalog::require_member(found.owner, &format!("entity \"{}\"", found.entity))?;
    Ok((found.entity, found.owner))
}

pub fn no_part(table: &Relation, entity: &str) -> Error {
    Error::new(Code::UndefinedTable, format!("table {} is not part of entity \"{entity}\"", table.shown))
        .hint("See syncunit.entity_table, or list it in syncunit_set_entity(children => ...).")
}
