//! The extension as the catalog has it.

use std::cell::Cell;

use engine::error::{Error, Result};
use engine::seam::{RoleOid, TableOid};
use pgrx::pg_sys;
use pgrx::pg_sys::ObjectAddress;

const LIBRARY_VERSION: &str = engine::VERSION;

thread_local! {
    static IS_UPDATING: Cell<bool> = const { Cell::new(false) };
}

/// The extension's owner. Fails unless the extension's tables and functions are those that this library knows.
pub(super) fn keeper() -> Result<RoleOid> {
    let query = sql!("SELECT extowner::int8, extversion FROM pg_extension WHERE extname = 'syncunit'");
    let mut found: Vec<(RoleOid, String)> = query.tuples()?;
    let (owner, version) = found.pop().ok_or_else(|| Error::internal("syncunit is not installed"))?;
    // SAFETY: reads a global. An update's scripts run under the versions that lie on its way.
    if version == LIBRARY_VERSION || IS_UPDATING.get() || unsafe { pg_sys::creating_extension } {
        return Ok(owner);
    }
    Err(Error::unready(format!("syncunit's library is version {LIBRARY_VERSION}, and this database has version {version}"))
        .hint("Run ALTER EXTENSION syncunit UPDATE. If that is done, connect again: a session keeps the library that it has loaded."))
}

pub fn own_relation(name: &str) -> Result<TableOid> {
    let text = super::text::to_server(name)?;
    // SAFETY: catalog look-ups by C strings.
    let oid = unsafe {
        pg_sys::get_relname_relid(text.as_ptr(), pg_sys::get_namespace_oid(c"syncunit".as_ptr(), false))
    };
    (oid != pg_sys::InvalidOid)
        .then(|| TableOid(oid.into()))
        .ok_or_else(|| Error::internal(format!("syncunit.{name} does not exist")))
}

/// Ties a table to the extension's life without making it a member, which `pg_dump` would skip.
pub fn drop_with_extension(table: TableOid) {
    // SAFETY: both addresses name existing objects.
    unsafe {
        let extension = pg_sys::get_extension_oid(c"syncunit".as_ptr(), false);
        pg_sys::recordDependencyOn(
            &ObjectAddress { classId: pg_sys::RelationRelationId, objectId: table.0.into(), objectSubId: 0 },
            &ObjectAddress { classId: pg_sys::ExtensionRelationId, objectId: extension, objectSubId: 0 },
            pg_sys::DependencyType::DEPENDENCY_AUTO_EXTENSION,
        );
    }
}

/// Runs an update script's statements about users' roles and tables outside the extension. PostgreSQL would otherwise
/// take their grants for the extension's own, which `pg_dump` leaves out.
pub fn outside_extension<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: sets a global, and restores it on every path.
    unsafe {
        let was_creating = (&raw mut pg_sys::creating_extension).replace(false);
        let was_updating = IS_UPDATING.replace(was_creating);
        let result = super::guard::catch(work);
        IS_UPDATING.set(was_updating);
        pg_sys::creating_extension = was_creating;
        result
    }
}
