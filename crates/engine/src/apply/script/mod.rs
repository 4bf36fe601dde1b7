//! The writes as SQL for psql, between the checks that an apply makes before and after them.
//!
//! A script may run days after it was made, on a server without syncunit, by a role that can create nothing. So it is
//! plain statements and `DO` blocks in one transaction, which any error aborts. Each block lists the rows that it checks.

mod block;
mod compared;
mod references;
mod rows;
mod subject;
mod text;
mod writes;

use std::collections::BTreeMap;

use itertools::Itertools;
use subject::ScriptTable;
pub use subject::{Direction, ReferenceMoves, Script};
use text::{ScriptText, escaped};

use crate::error::Result;
use crate::seam::TableOid;
use crate::session::Spool;
use crate::sql::Sql;

impl Script<'_> {
    /// A row for each statement.
    pub fn statements(&self) -> Result<Spool> {
        let (tables, mut body) = (self.written()?, ScriptText::new()?);
        let references = match &self.direction {
            Direction::Forward { references, .. } => &references[..],
            Direction::Reverse(_) => &[],
        };
        if let Direction::Forward { base_moves, .. } = &self.direction {
            body.comment("Notes these changes in syncunit's base, if it is installed and this role may.");
            base_moves.iter().try_for_each(|arguments| {
                body.add(&text::do_block(&sql!(include_str!("move_base.sql"), arguments)))
            })?;
        }
        if !tables.is_empty() {
            body.comment("Locks the rows, and checks that they are as they were reviewed.");
            body.add(&self.lock_tables(&tables, references))?;
        }
        for table in tables.values() {
            rows::check_before(self.catalog, table, &mut body)?;
        }
        if matches!(self.direction, Direction::Forward { .. }) {
            tables
                .values()
                .try_for_each(|table| references::check_local_ids(self, table.changes, &mut body))?;
        }
        if tables.values().any(|table| !table.changes.old.is_empty()) {
            body.comment("Checks that no foreign key would delete or change a row that is not listed here.");
            body.add(&references::check_actions())?;
        }

        body.comment("The changes.");
        writes::add(self, &tables, &mut body)?;

        body.comment("Gives the reviewed values to the rows that triggers have written meanwhile.");
        tables.values().try_for_each(|table| rows::mend(table, &mut body))?;
        body.comment("Checks that the rows came out as they were written.");
        tables.values().try_for_each(|table| rows::check_after(self.catalog, table, &mut body))?;
        body.comment("Checks the references that no constraint keeps.");
        references.iter().try_for_each(|moves| moves.check(&mut body))?;
        if let Direction::Forward { sequence_moves, .. } = &self.direction {
            body.comment("");
            sequence_moves.iter().try_for_each(|statement| body.add(&escaped(statement)))?;
        }
        body.in_transaction()
    }

    fn written(&self) -> Result<BTreeMap<usize, ScriptTable<'_>>> {
        let changed = || self.changes.iter().filter(|(_, changes)| !changes.is_empty());
        let is_reverse = matches!(self.direction, Direction::Reverse(_));
        let has_triggers = is_reverse || have_triggers(changed().map(|(_, changes)| changes.table().oid()))?;
        let written = changed().map(|(&index, changes)| {
            let name = match &self.direction {
                Direction::Forward { .. } => changes.table().relation.name.sql(),
                Direction::Reverse(names) => names[&index].clone(),
            };
            (index, ScriptTable { changes, name, is_reverse, has_triggers })
        });
        Ok(written.collect())
    }

    /// The tables' locks keep new foreign keys away. A source's table may be a foreign one, which takes no lock.
    fn lock_tables(&self, tables: &BTreeMap<usize, ScriptTable>, references: &[ReferenceMoves]) -> Sql {
        let names = tables.values().map(|table| &table.name).unique_by(|name| name.as_str()).collect_vec();
        let lock = match self.direction {
            Direction::Forward { .. } => {
                sql!("\n    LOCK TABLE {names} IN ROW EXCLUSIVE MODE;", names = Sql::list(&names))
            }
            Direction::Reverse(_) => Sql::default(),
        };
        let read = names.into_iter().cloned().chain(references.iter().flat_map(ReferenceMoves::tables));
        let read = read.map(|name| name.as_str().to_owned()).unique();
        text::do_block(&sql!(
            include_str!("lock_tables.sql"),
            lock,
            read = Sql::texts(read),
            users = Sql::texts(references.iter().filter_map(ReferenceMoves::users_to_lock).unique())
        ))
    }
}

/// Whether a trigger or a rule of the user's is on one of the tables, their partitions or their heirs.
fn have_triggers(tables: impl Iterator<Item = TableOid>) -> Result<bool> {
    sql!(
        "WITH RECURSIVE family(oid) AS (
             SELECT unnest({tables}::oid[]) UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid)
         SELECT FROM family f
         WHERE EXISTS (SELECT FROM pg_trigger WHERE tgrelid = f.oid AND NOT tgisinternal)
            OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = f.oid)",
        tables = Sql::ints(tables)
    )
    .exists()
}
