//! Makes a table's pair, and decides where its mapping and its filter run.

use std::rc::Rc;

use itertools::Itertools;

use super::local::Local;
use super::mapping::parts::{Mapping, Renames};
use super::sources::{Sources, Use};
use super::{filter, pair};
use crate::error::Result;
use crate::model::{Entity, Events, Side, Source, Table, TablePair};
use crate::sql::Sql;
use crate::words::Target;

impl Sources<'_> {
    pub fn pairs(&self, entity: &Entity) -> Result<Vec<TablePair>> {
        entity.tables.iter().map(|table| self.pair(table)).collect()
    }

    pub fn pair(&self, table: &Table) -> Result<TablePair> {
        if table.is_history() {
            self.history_pair(table, &Events::new()?)
        } else {
            self.pair_at(table, false)
        }
    }

    /// A version of the pair whose queries stay the same from run to run, unless they come to mean other rows. The
    /// queries are only for comparing with earlier ones, and must not be run.
    pub fn steady_pair(&self, pair: &TablePair) -> Result<TablePair> {
        let mappings: Vec<_> =
            pair.table().lineage().map(|table| self.with_epochs(self.mapping(table)?)).try_collect()?;
        let has_ids = mappings.iter().any(|mapping| !mapping.id_maps.is_empty());
        if has_ids { self.pair_of(&mappings, false) } else { Ok(pair.clone()) }
    }

    /// Sets the file renames for the table's later pairs. Returns whether those pairs may differ from the earlier ones.
    pub fn rename_files(&self, table: &Table, renames: Renames) -> bool {
        let is_needed = !renames.is_empty();
        let before = self.file_renames.borrow_mut().insert(table.index, renames);
        is_needed || before.is_some_and(|before| !before.is_empty())
    }

    pub(crate) fn blank_mapping(&self, table: &Table) -> Result<Mapping> {
        Ok(Mapping::blank(
            &self.catalog.tables[table.index],
            self.relation(table)?,
            self.server(table.entity).is_some(),
        ))
    }

    pub(crate) fn mapping(&self, table: &Table) -> Result<Mapping> {
        let file_mappings = self.catalog.entity_of(table).config.file_mappings.clone();
        let file_renames = self.file_renames.borrow().get(&table.index).cloned().unwrap_or_default();
        Mapping { file_mappings, file_renames, ..self.blank_mapping(table)? }
            .fill(matches!(self.purpose, Use::Trial), |name| self.dictionary(name))
    }

    pub(crate) fn pair_at(&self, table: &Table, here: bool) -> Result<TablePair> {
        self.require_all_rows(table)?;
        let mappings: Vec<_> = table.lineage().map(|table| self.mapping(table)).try_collect()?;
        self.refuse_vanished(&mappings[0])?;
        self.pair_of(
            &mappings.into_iter().map(|mapping| self.with_ids(mapping)).collect::<Result<Vec<_>>>()?,
            here,
        )
    }

    /// Makes the pair of a table from its mapping and those of its ancestors. A child's query names its parent's rows,
    /// so all of them are read on one server.
    fn pair_of(&self, mappings: &[Mapping], here: bool) -> Result<TablePair> {
        let table = &mappings[0].table;
        let filters = if here { None } else { self.filters_there(mappings)? };
        let is_staged = filters.is_none();
        let server: Rc<dyn Source> = match is_staged {
            true => Rc::new(Local::Staged(self.source(table)?.shown())),
            false => self.reader(table)?,
        };
        let (mut pair, mut filters) = (None::<TablePair>, filters.unwrap_or_default());
        for mapping in mappings.iter().rev() {
            let view = if is_staged { self.mapped_here(mapping, &[])? } else { mapping.mapped_there() };
            let parent = pair.map(|parent| parent.source);
            let whole = pair::resolve(mapping, view, parent, server.clone(), is_staged)?;
            let source = match filters.pop() {
                Some(filter) => filter::there(&whole, filter),
                None => filter::here(&whole)?,
            };
            pair = Some(TablePair { source: Rc::new(source), ..whole });
        }
        let pair = pair.expect("a table is in its own lineage");
        let is_grouped = self.parts(table)?.is_some_and(|parts| parts.is_grouped())
            || (!is_staged && mappings[0].changes_settings())
            || pair.readings.iter().any(|it| it.has_own_settings && table.key.contains(&it.column));
        let only = (table.config.options.target == Target::Condensed).then(Target::is_live);
        let only = only.or_else(|| table.appends().then(|| Sql::all(pair.destination.in_scope())));
        Ok(TablePair {
            source: Rc::new(Side { is_grouped, ..(*pair.source).clone() }),
            destination: Rc::new(Side { only, ..(*pair.destination).clone() }),
            ..pair
        })
    }

    /// The filter of each of these tables as their source is to run it. `None` if their rows must be staged.
    fn filters_there(&self, mappings: &[Mapping]) -> Result<Option<Vec<Option<Sql>>>> {
        let table = &mappings[0].table;
        let (is_remote, same_encoding) =
            (self.server(table.entity).is_some(), self.source(table)?.has_our_encoding());
        // Under another encoding, a query could not hold all of our text.
        let must_stay =
            |mapping: &Mapping| !mapping.runs_anywhere() || (mapping.table.is_mapped() && !same_encoding);
        let reads_another_engine = mappings.iter().any(|mapping| mapping.source.reads_another_engine);
        if (is_remote && mappings.iter().any(must_stay))
            || reads_another_engine
            || !self.can_share_settings(mappings)?
        {
            return Ok(None);
        }
        let filter = |mapping: &Mapping| match mapping.table.config.options.filter {
            Some(_) => Ok(self.filter_there(mapping)?.map(Some)),
            None => Ok(Some(None)),
        };
        mappings.iter().map(filter).collect()
    }
}
