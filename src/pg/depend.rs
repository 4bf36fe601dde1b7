//! Ties a table to the extension's life without making it a member, which `pg_dump` would skip.

use pgrx::pg_sys::{self, ObjectAddress};

pub fn drop_with_extension(table: u32) {
    // SAFETY: both addresses name existing objects.
    unsafe {
        let extension = pg_sys::get_extension_oid(c"syncunit".as_ptr(), false);
        pg_sys::recordDependencyOn(
            &ObjectAddress { classId: pg_sys::RelationRelationId, objectId: table.into(), objectSubId: 0 },
            &ObjectAddress { classId: pg_sys::ExtensionRelationId, objectId: extension, objectSubId: 0 },
            pg_sys::DependencyType::DEPENDENCY_AUTO_EXTENSION,
        );
    }
}
