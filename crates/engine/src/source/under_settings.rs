//! Reads a view or a foreign table under its entity's settings. Unlike a table's, its values are worked out or parsed
//! as they are read, so the settings must hold for the whole query.

use std::ffi::{CStr, CString};
use std::rc::Rc;

use itertools::Itertools;

use crate::error::Result;
use crate::model::{Attempt, Sketching, Source};
use crate::session;
use crate::session::expression::StoredSettings;
use crate::session::{Batch, Settings, SourceRows};
use crate::sql::Sql;

pub struct UnderSettings {
    source: Rc<dyn Source>,
    settings: Vec<(&'static CStr, CString)>,
    is_remote: bool,
}

impl UnderSettings {
    pub fn of(source: Rc<dyn Source>, settings: &StoredSettings, is_remote: bool) -> Result<Rc<dyn Source>> {
        Ok(if settings.is_empty() {
            source
        } else {
            Rc::new(Self { source, settings: settings.pairs()?, is_remote })
        })
    }

    fn settings(&self) -> Vec<(&CStr, &CStr)> {
        self.settings.iter().map(|(name, value)| (*name, value.as_c_str())).collect()
    }

    /// Runs `work` under the settings if the source is this database. Its query takes turns with the destination's, so
    /// the settings must hold only while the source's query runs.
    fn here<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_remote { work() } else { session::with_settings(&self.settings(), work) }
    }

    /// Gives the settings these values at the other server, and returns those that they had.
    fn exchange(&self, values: &[String]) -> Result<Vec<String>> {
        self.source.texts(&sql!(
            "SELECT (ARRAY[current_setting(name), set_config(name, value, true)])[1]
             FROM unnest({names}, {values}) s(name, value)",
            names = Sql::texts(self.settings.iter().map(|setting| setting.0.to_string_lossy())),
            values = Sql::texts(values)
        ))
    }
}

impl Source for UnderSettings {
    fn shown(&self) -> String {
        self.source.shown()
    }

    fn beside(
        &self,
        settings: &Settings,
        query: &Sql,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Batch> {
        self.source.beside(&[settings, &self.settings()].concat(), query, meanwhile)
    }

    fn attempt(&self, work: Attempt) -> Result<Result<Option<&'static str>>> {
        self.source.attempt(work)
    }

    fn has_our_encoding(&self) -> bool {
        self.source.has_our_encoding()
    }

    fn sketching(&self) -> Result<Sketching> {
        self.source.sketching()
    }

    fn is_slow(&self) -> Result<bool> {
        self.source.is_slow()
    }

    fn read_on(&self, path: Option<&CStr>, first: usize, query: Sql) -> Result<Box<dyn SourceRows + '_>> {
        let values: Vec<_> =
            self.settings.iter().map(|setting| session::from_server(setting.1.to_bytes())).try_collect()?;
        let earlier = self.is_remote.then(|| self.exchange(&values)).transpose()?;
        Ok(Box::new(RowsUnderSettings {
            rows: self.here(|| self.source.read_on(path, first, query))?,
            source: self,
            earlier,
        }))
    }
}

/// Rows that are read under the entity's settings. After an error, the rollback at the other server restores its
/// settings.
struct RowsUnderSettings<'a> {
    rows: Box<dyn SourceRows + 'a>,
    source: &'a UnderSettings,
    earlier: Option<Vec<String>>,
}

impl SourceRows for RowsUnderSettings<'_> {
    fn next(&mut self, batch: &mut Batch) -> Result<()> {
        self.source.here(|| self.rows.next(batch))
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.rows.close()?;
        self.earlier.map_or(Ok(()), |values| self.source.exchange(&values).map(drop))
    }
}
