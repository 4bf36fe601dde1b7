//! Reads a view or a foreign table under its entity's settings. Unlike a table's, its values are worked out or parsed
//! as they are read, so the settings must hold for the whole query.

use std::ffi::CStr;
use std::ffi::CString;
use std::rc::Rc;

use itertools::Itertools;

use crate::source::mapping::Mapping;
use crate::source::sources::Sources;
use crate::error::Result;
use crate::model::Attempt;
use crate::model::Column;
use crate::model::Sketching;
use crate::model::Source;
use crate::model::Table;
use crate::session::Batch;
use crate::session::Settings;
use crate::session::SourceRows;
use crate::session::expression::Needs;
use crate::session::expression::StoredSettings;
use crate::session;
use crate::sql::Sql;

impl Sources<'_> {
    /// The settings that the queries over the table's source run under, beyond the fixed ones.
    pub(super) fn reading_settings(&self, table: &Table) -> Result<StoredSettings> {
        let is_remote = self.server(table.entity).is_some();
        let settings = match &table.config.view {
            _ if !is_remote => table.settings.unusual(),
            Some(_) => return Ok(table.settings.clone()),
            // The source's own view means its own locale, and it may lack ours.
            None => table.settings.only(Needs::BUT_LOCALE),
        };
        if settings.is_empty() || table.config.view.is_some() {
            return Ok(settings);
        }
        let source = self.relation(table)?;
        let is_computed = match source.kind {
            'v' | 'f' => source.query.is_none(),
            'p' if !is_remote => sql!(
                "SELECT FROM pg_partition_tree({oid}::oid) JOIN pg_class c ON c.oid = relid WHERE relkind = 'f'",
                oid = source.oid
            )
            .exists()?,
            _ => false,
        };
        Ok(if is_computed { settings } else { StoredSettings::default() })
    }

    /// Whether all of a compare's queries over a table and its ancestors can run under the settings that the table is
    /// read under. Those hold keys, literals and some values as text, which must be as under the fixed settings.
    /// Otherwise the rows are staged, for which they travel in binary form.
    pub(super) fn can_share_settings(&self, mappings: &[Mapping]) -> Result<bool> {
        let all: Vec<_> =
            mappings.iter().map(|mapping| self.reading_settings(&mapping.table)).try_collect()?;
        let settings = &all[0];
        if all.iter().all(StoredSettings::is_empty) {
            return Ok(true);
        }
        let has = |needs| settings.needs().meets(needs);
        // An ISO date reads the same in any date order, and its offset makes it the same instant in any time zone.
        let changes_text = has(Needs::INTERVAL_STYLE | Needs::FLOAT_DIGITS | Needs::BYTEA_OUTPUT)
            || settings.get("DateStyle").is_some_and(|style| !style.starts_with("ISO"));
        let is_money = |ty: &str| has(Needs::MONEY) && ty.starts_with("money");
        let shows_settings = |column: &Column| {
            let has_parts = !column.ty.portable && matches!(column.ty.category, 'A' | 'C' | 'R');
            (has_parts && has(Needs::DATES | Needs::MONEY)) || is_money(column.ty.bare.as_str())
        };
        let fits = |Mapping { table, source, .. }: &Mapping| {
            let config = &table.config;
            let mut own = config.mappings.values().map(|mapping| &mapping.settings);
            let mut read =
                config.view.iter().flat_map(|view| &view.tables).flat_map(|table| table.1.values());
            own.all(Option::is_none)
                && config.filter_settings.is_none()
                && config.source_filter_settings.is_none()
                && !table.columns().iter().chain(&source.columns).any(shows_settings)
                && !read.any(|ty| is_money(ty))
        };
        Ok(!changes_text && all.iter().all_equal() && mappings.iter().all(fits))
    }
}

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

    /// A query of this server takes turns with the destination's, so the settings hold only while it works.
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
        Ok(Box::new(Rows {
            rows: self.here(|| self.source.read_on(path, first, query))?,
            source: self,
            earlier,
        }))
    }
}

/// After an error, the rollback at the other server puts its settings back.
struct Rows<'a> {
    rows: Box<dyn SourceRows + 'a>,
    source: &'a UnderSettings,
    earlier: Option<Vec<String>>,
}

impl SourceRows for Rows<'_> {
    fn next(&mut self, batch: &mut Batch) -> Result<()> {
        self.source.here(|| self.rows.next(batch))
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.rows.close()?;
        self.earlier.map_or(Ok(()), |values| self.source.exchange(&values).map(drop))
    }
}
