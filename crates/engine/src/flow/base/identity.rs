//! Tells a source from a clone that has replaced it. A base that was made with the source says nothing of the clone.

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
    /// The OIDs of the source's delta tables, by their names.
    deltas: BTreeMap<String, i64>,
    can_read_bases: bool,
    /// The state of the source's copies of this database's bases, by their tokens.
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

    /// The source's identity for one table's base. A clone of this database has a copy of syncunit's tables, and so of
    /// that base. Where the source's role cannot read those tables, the OID of the delta table under the name of ours
    /// shows a new clone.
    pub fn for_table(&self, table: &Table, token: Option<i64>) -> String {
        let copy = match self.can_read_bases {
            true => token.and_then(|token| self.copies.get(&token.to_string()).cloned()),
            false => self.deltas.get(&table.relation.name.name).map(i64::to_string),
        };
        format!("{} {}", self.database, copy.unwrap_or_default())
    }
}
