//! Puts the steps in sequence. No other code does.

pub mod apply;
pub mod check;
pub mod compare;
mod ignored;
mod losses;
mod members;
mod open;
pub mod options;
mod prepare;
pub mod progress;
pub mod references;
pub mod register;
pub mod report;
pub mod retention;
pub mod review;
pub mod sync;
pub mod undo;
mod validate;
pub mod verify;

use crate::error::{Code, Error, Result};
use crate::pg;
use crate::sql::Sql;

/// Runs `work` with an entity owner's rights and user mapping, and none of the caller's.
fn as_owner<T>(owner: u32, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if !sql!("SELECT FROM pg_roles WHERE oid = {owner}::oid", owner).exists()? {
        return Err(Error::new(
            Code::ERRCODE_UNDEFINED_OBJECT,
            "the role that owned the entity no longer exists",
        )
        .hint("Have a superuser call syncunit_remove_entity, and register it again."));
    }
    pg::as_role(owner, work)
}

/// A result with these rows, whose columns are cast as `types` says: `"text, regclass"`.
fn rows_of(types: &'static str, rows: impl IntoIterator<Item = Vec<Sql>>) -> Result<Vec<pg::Spool>> {
    let row = |values: Vec<Sql>| {
        let values =
            values.into_iter().zip(types.split(", ")).map(|(value, ty)| sql!("{value}::{ty}", value, ty));
        sql!("({values})", values = Sql::list(values))
    };
    let rows: Vec<_> = rows.into_iter().map(row).collect();
    (!rows.is_empty())
        .then(|| sql!("VALUES {rows}", rows = Sql::list(&rows)).to_spool())
        .into_iter()
        .collect()
}

fn text_or_null(text: Option<&str>) -> Sql {
    sql!("{text}", text = text.map(Sql::text))
}

fn table_or_null(table: Option<u32>) -> Sql {
    sql!("{table}::oid", table)
}
