//! A schema of this database, read in the pinned snapshot.

use crate::error::Result;
use crate::model::{Attempt, Batch, Settings, Source, SourceRows, Traits};
use crate::pg::{self, Cursor};
use crate::sql::Sql;

pub struct Local;

impl Source for Local {
    fn shown(&self) -> String {
        "this database".to_owned()
    }

    fn run(&self, statement: &Sql) -> Result<()> {
        statement.run()
    }

    fn beside(
        &self,
        settings: &Settings,
        query: &Sql,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Batch> {
        meanwhile()?;
        pg::with_settings(settings, || query.to_batch())
    }

    fn attempt(&self, work: Attempt) -> Result<Result<Option<&'static str>>> {
        pg::subtransaction(work)
    }

    fn traits(&self) -> Traits {
        Traits::OF_THIS_DATABASE
    }

    fn is_slow(&self) -> Result<bool> {
        Ok(false)
    }

    fn read(&self, query: Sql) -> Result<Box<dyn SourceRows + '_>> {
        Ok(Box::new(Cursor::open(query)?))
    }
}

/// The same for rows that were brought here to be mapped, and so lie in spools.
pub struct Staged(pub String);

impl Source for Staged {
    fn shown(&self) -> String {
        self.0.clone()
    }

    fn run(&self, statement: &Sql) -> Result<()> {
        Local.run(statement)
    }

    fn beside(
        &self,
        settings: &Settings,
        query: &Sql,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Batch> {
        pg::joining_spools(|| Local.beside(settings, query, meanwhile))
    }

    fn attempt(&self, work: Attempt) -> Result<Result<Option<&'static str>>> {
        Local.attempt(work)
    }

    fn traits(&self) -> Traits {
        Local.traits()
    }

    fn is_slow(&self) -> Result<bool> {
        Local.is_slow()
    }

    fn read(&self, query: Sql) -> Result<Box<dyn SourceRows + '_>> {
        pg::joining_spools(|| Local.read(query))
    }
}
