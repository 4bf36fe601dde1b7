//! Rows of this database, read in the pinned snapshot.

use std::ffi::CStr;

use crate::error::Result;
use crate::model::{Attempt, Source};
use crate::session;
use crate::session::{Batch, Settings, SourceRows};
use crate::sql::Sql;

pub enum Local {
    Schema,
    /// Rows that were copied into spools here to be mapped. The string names their source for messages.
    Staged(String),
}

impl Local {
    fn planned<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if matches!(self, Self::Schema) { work() } else { session::joining_spools(work) }
    }
}

impl Source for Local {
    fn shown(&self) -> String {
        match self {
            Self::Schema => "this database".to_owned(),
            Self::Staged(source) => source.clone(),
        }
    }

    fn beside(
        &self,
        settings: &Settings,
        query: &Sql,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Batch> {
        meanwhile()?;
        self.planned(|| session::with_settings(settings, || query.to_batch()))
    }

    fn attempt(&self, work: Attempt) -> Result<Result<Option<&'static str>>> {
        session::subtransaction(work)
    }

    fn read_on(&self, path: Option<&CStr>, first: usize, query: Sql) -> Result<Box<dyn SourceRows + '_>> {
        let path = path.map(|path| (c"search_path", path));
        self.planned(|| session::with_settings(path.as_slice(), || query.into_cursor(first)))
    }
}
