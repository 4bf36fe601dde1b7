//! What a release says of the ids in a table whose ids the importer remembers.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::flow::base::doubt::doubt_ids_above;
use crate::model::{Entity, FrozenIds, Table};
use crate::session::Snapshot;
use crate::sql::Sql;
use crate::store;

/// Describes the table's ids for a release. It must be called in the export's snapshot.
pub fn describe(entity: &Entity, table: &Table) -> Result<Option<FrozenIds>> {
    if !table.is_keyed_by_id() {
        return Ok(None);
    }
    let origin = entity.origin_name();
    // A clone has another system identifier or OID, or at least a base that was made anew.
    let issuer = sql!(
        "SELECT concat_ws(' ', system_identifier, d.oid, {token}::int8)
         FROM pg_control_system(), pg_database d WHERE datname = current_database()",
        token = store::base::find(table, &origin)?.map(|base| base.token)
    );
    Ok(Some(FrozenIds {
        issuer: issuer.first_text()?.unwrap_or_default(),
        shared_up_to: store::ids::memory(table, &origin)?.and_then(|it| it.shared_up_to),
    }))
}

/// Checks a release's ids before the import's run. The remembered pairs only hold for the ids of the database that they
/// were made with.
pub fn admit(table: &Rc<Table>, origin: &str, ids: &FrozenIds) -> Result<()> {
    match Snapshot::pin(|| store::ids::memory(table, origin))?.map(|memory| memory.issuer) {
        None if table.natural_key.is_empty() => doubt_ids_above(table, origin, ids.shared_up_to),
        Some(Some(issuer)) if issuer != ids.issuer => {
            let (entity, name) = (&table.config.entity, Sql::text(&table.config.entity));
            Err(Error::unready(format!(
                "the release of entity \"{entity}\" is from another copy of its database than the last one"
            ))
            .detail(format!(
                "That database or its source was cloned anew, so the ids of table {} may mean other rows now.",
                table.shown()
            ))
            .hint(format!(
                "If it got its rows from here, call syncunit_set_base({}, 'clone'). If it has kept its own rows and ids, pass 'same'. Then import again.",
                name.as_str()
            )))
        }
        _ => Ok(()),
    }
}
