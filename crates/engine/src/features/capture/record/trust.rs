//! Keeps a role at a source from using what another role has made there.
//!
//! The owner of a schema, table or function can make it run any code, with the rights of whoever uses it. So a role
//! trusts only the owners who have all of its rights anyway: itself, its members, and the superusers.

use serde::Deserialize;

use crate::error::{Code, Error};
use crate::sql::Sql;

/// The owner of a part of a schema, who is not to be trusted.
#[derive(Deserialize)]
pub(super) struct Stranger {
    object: String,
    owner: String,
}

impl Stranger {
    /// The error that refuses to use the stranger's object. `remedy` has a `%s` for the owner.
    pub fn refusal(&self, role: &str, remedy: &str) -> Error {
        let Self { object, owner } = self;
        let message = format!("{object} belongs to role {owner}, which would gain the rights of {role}");
        Error::new(Code::InsufficientPrivilege, message).hint(remedy.replace("%s", owner))
    }
}

fn strangers(schema: &str, except: Sql) -> Sql {
    sql!(include_str!("strangers.sql").trim_end(), schema = Sql::text(schema), except)
}

/// A query for the first `Stranger`. A role that reads these tables also trusts their owners, since each of those could
/// put a view in a table's place.
pub(super) fn strangers_to_reader(schema: &str, tables: &[String]) -> Sql {
    let except = sql!(
        " AND NOT EXISTS (
             SELECT FROM unnest({tables}) t(name), parse_ident(t.name) part, pg_namespace s, pg_class c
             WHERE s.nspname = part[1]::name AND (c.relnamespace, c.relname) = (s.oid, part[2]::name)
               AND pg_has_role(o.owner, c.relowner, 'USAGE'))",
        tables = Sql::texts(tables)
    );
    strangers(schema, except)
}

/// A PL/pgSQL block that fails unless the schema exists, and the role that runs it trusts the owners of all its parts.
/// `remedy` has a `%s` for the owner.
pub(super) fn block(schema: &str, remedy: &str) -> Sql {
    sql!(
        include_str!("trust.sql").trim_end(),
        schema = Sql::text(schema),
        strangers = strangers(schema, Sql::default()),
        hint = Sql::text(remedy)
    )
}
