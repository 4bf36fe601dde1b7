//! The rows that `syncunit_check` returns.

use crate::error::{Error, Result};
use crate::flow::result::{table_or_null, text_or_null};
use crate::model::{Catalog, Entity, Table, TablePair};
use crate::seam::TableOid;
use crate::source::Sources;
use crate::sql::Sql;

#[derive(Default)]
pub struct Problems(pub Vec<Vec<Sql>>);

impl Problems {
    pub fn add(&mut self, entity: &str, table: Option<TableOid>, severity: &str, problem: &Error) {
        let hint = text_or_null(problem.hint.as_deref());
        self.0.push(vec![
            Sql::text(entity),
            table_or_null(table),
            Sql::text(severity),
            Sql::text(&problem.summary()),
            hint,
        ]);
    }

    pub fn about(&mut self, table: &Table, severity: &str, problem: String, hint: impl Into<String>) {
        self.add(&table.config.entity, Some(table.oid()), severity, &Error::warning(problem).hint(hint));
    }
}

/// What a feature adds to the check of one owner's entities.
pub trait Checker {
    /// Checks an entity whose rows the feature brings, so that it needs no source. Returns false for any other entity.
    fn as_supplier(&self, _catalog: &Catalog, _entity: &Entity, _problems: &mut Problems) -> Result<bool> {
        Ok(false)
    }

    /// Called once the entity's source is open.
    fn at_source(&self, _sources: &Sources, _entity: &Entity, _problems: &mut Problems) -> Result<()> {
        Ok(())
    }

    /// Called for each table that can be read at its source.
    fn of_pair(
        &self,
        _sources: &Sources,
        _entity: &Entity,
        _pair: &TablePair,
        _problems: &mut Problems,
    ) -> Result<()> {
        Ok(())
    }

    /// Called after all of these entities have been checked.
    fn at_end(&self, _entities: &[String], _problems: &mut Problems) -> Result<()> {
        Ok(())
    }
}
