//! Decides where a table's mapping runs, and brings its rows here if that is not at the source.

use std::rc::Rc;

use itertools::Itertools;

use super::local::Local;
use super::mapping::{Mapped, Mapping, Renames};
use super::pair;
use super::sources::{Sources, Use};
use super::view::{self, Parts};
use crate::error::{Error, Result};
use crate::model::{Entity, Events, Side, Source, Table, TablePair};
use crate::pg::{Field, RowCodec, each_batch, progress};
use crate::sql::Sql;
use crate::words::{Phase, Target};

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

    pub(super) fn mapped_here(&self, mapping: &Mapping, more: &Sql) -> Result<Mapped> {
        Ok(mapping.mapped(&self.staged(mapping)?, true, more))
    }

    /// The mapping's input rows, for a query of this database.
    pub(super) fn staged(&self, mapping: &Mapping) -> Result<Sql> {
        let (table, rows) = (&mapping.table, mapping.input_rows(true));
        let limit = if matches!(self.purpose, Use::Trial) { " LIMIT 0" } else { "" };
        if self.server(table.entity).is_none() && table.config.view.is_none() {
            return Ok(sql!("(SELECT * FROM {rows} t{limit})", rows, limit));
        }
        let visit = self.visit(table.entity)?;
        if let Some(known) = visit.staged.borrow().get(&table.index) {
            return Ok(known.clone());
        }
        let source = &self.reader(table)?;
        let picks_there = mapping.filter.iter().all(|filter| filter.is_built_in) && source.has_our_encoding();
        let query = sql!(
            "SELECT * FROM {rows} t WHERE {condition}{limit}",
            rows,
            limit,
            condition = if picks_there { mapping.condition() } else { sql!("true") }
        );
        progress::start(Phase::Stage, Some(table.oid()), Some(mapping.source.size.rows));
        let copy = copy(mapping, &**source, query).map_err(|error| {
            error
                .during(format!("could not read table {} from {}", table.shown(), source.shown()))
                .or_hint("Nothing was stored. syncunit_check tests the source and the set-up.")
        })?;
        visit.staged.borrow_mut().insert(table.index, copy.clone());
        Ok(copy)
    }
}

fn copy(mapping: &Mapping, source: &dyn Source, query: Sql) -> Result<Sql> {
    let fields = mapping.fields(true);
    let columns = fields.iter().map(|(_, name, ty)| sql!("NULL::{ty} AS {name}", ty = ty.name, name));
    let spool = sql!("SELECT {columns} LIMIT 0", columns = Sql::list(columns)).to_spool()?;
    let fields = fields.iter().enumerate().map(|(column, (_, _, ty))| Field {
        name: format!("its own type in table {}", mapping.source.shown),
        column,
        ty: ty.oid,
        typmod: ty.typmod,
        collation: 0,
        binary: true,
        verbatim: false,
        compared: false,
    });
    let codec = RowCodec::new(fields.collect(), &[])?;
    each_batch(source.read(query)?, |batch| {
        progress::advance(batch.len() as i64);
        (0..batch.len()).try_for_each(|row| codec.store(&spool, &[], batch.row(row)))
    })?;
    Ok(sql!("{spool}", spool))
}

/// It would read this database's tables where it means the source's.
fn refuse_subquery(table: &Table) -> Result<()> {
    match table.config.filter.as_ref().is_some_and(|filter| filter.contains("( SELECT")) {
        false => Ok(()),
        true => {
            Err(Error::unsupported(format!("the filter of table {} cannot have a subquery", table.shown()))
                .detail("The table has local ids, or a mapping that only this database can run.")
                .hint("Write the filter over the table's own columns."))
        }
    }
}
