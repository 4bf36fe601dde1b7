//! Tables whose rows Citus keeps in shards. All of them can be read, and only some can be written safely.

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::seam::TableOid;
use crate::session;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sharding {
    /// Its shards lie on other nodes.
    Distributed,
    /// Every node has a copy.
    Reference,
    /// Its one shard lies here. Citus makes that of a table which has a foreign key to or from a reference table.
    Local,
}

/// A row of `shards.sql`.
#[derive(Deserialize)]
pub(super) struct Shards {
    pub oid: TableOid,
    pub kind: Sharding,
    pub bytes: i64,
}

impl Sharding {
    /// Fails if an apply could not keep its promises on such a table.
    pub(super) fn require_writable(self, table: &str) -> Result<()> {
        let (kind, why, instead) = match self {
            Self::Distributed => (
                "a distributed table",
                "Citus cannot lock the rows of several shards in one statement, so an apply could overwrite an edit unseen.",
                "It can be a source, and the command's verify compares it without a set-up.",
            ),
            Self::Reference => (
                "a reference table",
                "Citus locks its rows on one node only, so a delete could cascade into a row that another node has just written.",
                "It can be a source, and the command's verify compares it without a set-up.",
            ),
            Self::Local if session::is_extension() => (
                "a managed local table",
                "Citus cannot plan the statements in which the extension joins its changes with such a table.",
                "Use the syncunit command in place of the extension, or drop its foreign keys with reference tables.",
            ),
            Self::Local => return Ok(()),
        };
        Err(Error::unsupported(format!("table {table} is {kind} of Citus, and cannot be a destination"))
            .detail(why)
            .hint(instead))
    }
}
