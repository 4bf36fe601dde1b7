//! Makes a table's pair, and decides where its mapping runs.

use std::rc::Rc;

use itertools::Itertools;

use super::local::Local;
use super::mapping::{Mapping, Renames};
use super::pair;
use super::sources::{Sources, Use};
use super::view::{self, Parts};
use crate::error::{Error, Result};
use crate::model::{Entity, Events, Side, Source, Table, TablePair};
use crate::pg::expression::reach;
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

    /// For the table's pairs from now on. Says whether those will be others than before.
    pub fn rename_files(&self, table: &Table, renames: Renames) -> bool {
        let is_needed = !renames.is_empty();
        let before = self.file_renames.borrow_mut().insert(table.index, renames);
        is_needed || before.is_some_and(|before| !before.is_empty())
    }

    pub(super) fn blank_mapping(&self, table: &Table) -> Result<Mapping> {
        Ok(Mapping::blank(
            &self.catalog.tables[table.index],
            self.relation(table)?,
            self.server(table.entity).is_some(),
        ))
    }

    pub(super) fn mapping(&self, table: &Table) -> Result<Mapping> {
        let file_mappings = self.catalog.entity_of(table).config.file_mappings.clone();
        let file_renames = self.file_renames.borrow().get(&table.index).cloned().unwrap_or_default();
        Mapping { file_mappings, file_renames, ..self.blank_mapping(table)? }
            .fill(matches!(self.purpose, Use::Trial), |name| self.dictionary(name))
    }

    /// A child's query names its parent's rows, so they are read on one server.
    pub(super) fn pair_at(&self, table: &Table, here: bool) -> Result<TablePair> {
        self.require_all_rows(table)?;
        let mappings: Vec<_> = table.lineage().map(|table| self.mapping(table)).try_collect()?;
        let source = self.reader(table)?;
        let (is_remote, same_encoding) = (self.server(table.entity).is_some(), source.has_our_encoding());
        // Under another encoding, a query could not hold all of our text.
        let must_stay =
            |mapping: &Mapping| !mapping.runs_anywhere() || (mapping.table.is_mapped() && !same_encoding);
        let is_staged =
            here || mappings.iter().any(|mapping| mapping.has_ids() || (is_remote && must_stay(mapping)));
        let server: Rc<dyn Source> = if is_staged { Rc::new(Local::Staged(source.shown())) } else { source };
        let mut pair: Option<TablePair> = None;
        for mapping in mappings.iter().rev() {
            if is_staged && is_remote && !here {
                refuse_subquery(&mapping.table)?;
            }
            let view = if is_staged { self.translated(mapping)? } else { mapping.mapped_there() };
            pair = Some(pair::resolve(
                mapping,
                view,
                pair.map(|parent| parent.source),
                server.clone(),
                is_staged,
            )?);
        }
        let pair = pair.expect("a table is in its own lineage");
        let is_grouped = self.parts(table)?.is_some_and(|parts| parts.is_grouped());
        let only = (table.config.target == Target::Condensed).then(Target::is_live);
        let only = only.or_else(|| table.appends().then(|| Sql::all(pair.destination.in_scope())));
        Ok(TablePair {
            source: Rc::new(Side { is_grouped, ..(*pair.source).clone() }),
            destination: Rc::new(Side { only, ..(*pair.destination).clone() }),
            ..pair
        })
    }

    /// `None` unless it is a view.
    pub(super) fn parts<'t>(&self, table: &'t Table) -> Result<Option<Parts<'t>>> {
        let parts =
            |config| Parts::new(config, view::tables(table, config, &self.visit(table.entity)?.open)?);
        table.config.view.as_ref().map(parts).transpose()
    }
}

/// It would read this database's tables where it means the source's.
fn refuse_subquery(table: &Table) -> Result<()> {
    match table
        .config
        .filter
        .as_ref()
        .map_or(Ok(false), |filter| reach(table.oid(), filter).map(|it| it.may_query))?
    {
        false => Ok(()),
        true => Err(Error::unsupported(format!(
            "the filter of table {} cannot have a subquery, or a function that may hold one",
            table.shown()
        ))
        .detail("The table has local ids, or a mapping that only this database can run.")
        .hint("Write the filter over the table's own columns. A function of yours in it must be IMMUTABLE.")),
    }
}
