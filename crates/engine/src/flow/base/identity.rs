//! Tells a source from a clone that has taken its place. The base of the one says nothing of the other.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::error::Result;
use crate::model::{Source, Table};
use crate::sql::Sql;
use crate::store;

#[derive(Deserialize)]
pub struct Identity {
    /// The system identifier and the database's OID.
    database: String,
    /// The OIDs of the delta tables that it has, by their names.
    deltas: BTreeMap<String, i64>,
    can_read_bases: bool,
    /// The state of its copies of this database's bases, by their tokens.
    #[serde(skip)]
    copies: BTreeMap<String, String>,
}

impl Identity {
    pub fn of(source: &dyn Source) -> Result<Self> {
        let mut identity: Self = source.json(&sql!(include_str!("identity.sql")))?.parse()?;
        if identity.can_read_bases {
            let query = sql!(
                "SELECT coalesce(json_object_agg(token, concat('syncunit.base_version'::regclass::int8, ' ', version)), '{}')::text
                 FROM syncunit.base_version WHERE token = ANY ({tokens})",
                tokens = Sql::ints(store::base::tokens()?)
            );
            identity.copies = source.json(&query)?.parse()?;
        }
        Ok(identity)
    }

    /// A clone of this database has a copy of syncunit's tables. Where the source's role cannot read that, a new delta
    /// table under the name of ours is the sign.
    pub fn for_table(&self, table: &Table, token: Option<i64>) -> String {
        let copy = match self.can_read_bases {
            true => token.and_then(|token| self.copies.get(&token.to_string()).cloned()),
            false => self.deltas.get(&table.relation.name.name).map(i64::to_string),
        };
        format!("{} {}", self.database, copy.unwrap_or_default())
    }
}
