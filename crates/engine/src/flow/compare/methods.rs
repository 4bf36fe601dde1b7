//! Refuses a method that none of the compared tables can use.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::model::{Entity, Table};
use crate::words::Method;

/// Refuses the method `log` if no entity has a capture, which is likely a mistake. If only some lack one, those are
/// compared exactly.
pub fn require_log<'a>(mut entities: impl Iterator<Item = &'a Entity>, method: Method) -> Result<()> {
    if method != Method::Log || entities.any(|entity| entity.config.capture.is_some()) {
        return Ok(());
    }
    Err(Error::unready("none of the entities is captured")
        .hint("Call syncunit_capture, or use another method."))
}

/// Refuses the method `version` if no table has a version column, which is likely a mistake. If only some lack one,
/// those are compared exactly.
pub fn require_version<'a>(mut tables: impl Iterator<Item = &'a Rc<Table>>, method: Method) -> Result<()> {
    if method != Method::Version || tables.any(|table| table.config.options.version_column.is_some()) {
        return Ok(());
    }
    Err(Error::unready("none of the tables has a version column")
        .hint("Name one with syncunit_set_table(version_column => ...), or use another method."))
}
