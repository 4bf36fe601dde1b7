//! The settings under which a table's queries run at its source.

use itertools::Itertools;

use super::mapping::parts::Mapping;
use super::sources::Sources;
use crate::error::Result;
use crate::model::{Column, Table};
use crate::session::expression::{Needs, StoredSettings};

impl Sources<'_> {
    /// The settings that the queries over the table's source run under, beyond the fixed ones.
    pub(super) fn reading_settings(&self, table: &Table) -> Result<StoredSettings> {
        let is_remote = self.server(table.entity).is_some();
        let settings = match &table.config.view {
            _ if !is_remote => table.settings.unusual(),
            Some(_) => return Ok(table.settings.clone()),
            // The locale is left out: a view of the source means the source's locale, and the source may lack ours.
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
    /// read under. The queries hold keys, literals and some values as text, which must be as under the fixed settings.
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
            let mut own = config.options.mappings.values().map(|mapping| &mapping.settings);
            let mut read =
                config.view.iter().flat_map(|view| &view.tables).flat_map(|table| table.1.values());
            own.all(Option::is_none)
                && config.options.filter_settings.is_none()
                && config.options.source_filter_settings.is_none()
                && !table.columns().iter().chain(&source.columns).any(shows_settings)
                && !read.any(|ty| is_money(ty))
        };
        Ok(!changes_text && all.iter().all_equal() && mappings.iter().all(fits))
    }
}
