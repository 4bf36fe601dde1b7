//! Refuses a method that none of the compared tables can use.

use std::rc::Rc;

use crate::compare::Wish;
use crate::error::{Error, Result};
use crate::flow::hooks;
use crate::model::TablePair;
use crate::model::{Entity, Table};
use crate::words::Method;
use crate::{compare, store};

pub fn require_log(entities: &[&Entity], method: Method) -> Result<()> {
    if method == Method::Log { hooks::write_logs().require_any(entities) } else { Ok(()) }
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

/// Has the host's further connections sum these tables, which are to be compared whole.
pub fn sum_ahead(pairs: &[TablePair], method: Method) -> Result<()> {
    let wish = Wish {
        method,
        exact: true,
        logged: None,
        log_words: hooks::write_logs().words(),
        expected: &|| Ok(0),
    };
    compare::sum_ahead(pairs, &wish, &|pair| expected_differences(pair.table()))
}

/// How many rows the earlier runs suggest to differ. A table without a set-up has had no runs.
pub fn expected_differences(table: &Table) -> Result<i64> {
    if table.config.table_id == 0 { Ok(0) } else { store::expected_differences(table) }
}
