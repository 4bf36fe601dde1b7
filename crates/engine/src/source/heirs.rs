//! Makes sure that no row is passed over where a table's inheriting tables are compared by themselves.

use std::collections::HashSet;

use itertools::Itertools;

use super::Sources;
use crate::error::{Error, Result};
use crate::model::{Heir, Origin, Relation, Table};
use crate::sql::Sql;

impl Sources<'_> {
    /// Refuses the table if an inheriting table that no entity compares has rows, on either side.
    pub(super) fn require_all_rows(&self, table: &Table) -> Result<()> {
        if !table.relation.heirs_apart || self.frozen.is_some() {
            return Ok(());
        }
        let source = self.relation(table)?;
        if source.kind == 'p' {
            let message =
                format!("tables inherit from {} here, but it is partitioned at the source", table.shown());
            return Err(unreachable_rows(table, message));
        }
        let mut their_names = HashSet::new();
        for heir in &table.relation.heirs {
            if let Some(source_table) = table.registered_heirs.get(&heir.oid) {
                let names = Origin::default().names(&heir.name, source_table.as_deref())?;
                their_names.extend(names.into_iter().map(|name| name.name));
            }
        }
        let here = stray_rows(&table.relation, |heir| table.registered_heirs.contains_key(&heir.oid));
        let there = stray_rows(&source, |heir| their_names.contains(&heir.name.name));
        let found = [
            ("here", here.map(|query| query.column_of_texts())),
            ("at the source", there.map(|query| self.source(table)?.texts(&query))),
        ];
        for (side, strays) in found {
            if let Some(stray) = strays.transpose()?.and_then(|mut strays| strays.pop()) {
                let message = format!(
                    "rows of table {stray}, which inherits from {} {side}, would not be compared",
                    table.shown()
                );
                return Err(unreachable_rows(table, message));
            }
        }
        Ok(())
    }
}

/// A query for the name of an heir that has rows, and is neither `is_compared` nor below one that is.
fn stray_rows(relation: &Relation, is_compared: impl Fn(&Heir) -> bool) -> Option<Sql> {
    let compared = relation.heirs.iter().filter(|heir| is_compared(heir)).map(|heir| heir.oid).collect_vec();
    let is_stray = |heir: &&Heir| !heir.line.iter().any(|table| compared.contains(table));
    let strays = relation.heirs.iter().filter(is_stray).map(|heir| heir.oid).collect_vec();
    (!strays.is_empty()).then(|| {
        sql!(
            "SELECT tableoid::regclass::text FROM {table} WHERE tableoid = ANY ({strays}::oid[]) LIMIT 1",
            table = relation.name.sql(),
            strays = Sql::ints(strays)
        )
    })
}

fn unreachable_rows(table: &Table, message: String) -> Error {
    let is_own_table =
        !table.registered_heirs.is_empty() || table.relation.heirs.iter().any(|heir| heir.is_wider);
    let error = match is_own_table {
        true => Error::unready(message)
            .detail("A table that inherits from it here is registered, or has more columns, so each is compared by itself.")
            .hint("Register every inheriting table that has rows, with source_table if its name differs."),
        false => Error::unready(message).detail("The table was registered when such rows did not count.").hint(format!(
            "Register the inheriting tables too. Or have their rows count as its own, also for deletes: SELECT syncunit_set_table({}, {});",
            Sql::text(&table.config.entity).as_str(),
            Sql::text(table.shown()).as_str()
        )),
    };
    // Tables are registered one by one, so during a set-up this error is only a warning.
    error.awaiting_mapping()
}
