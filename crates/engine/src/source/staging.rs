//! Brings a source's rows here, for a mapping that cannot run there, or to read another engine's only once.

use super::mapping::Mapped;
use super::mapping::parts::Mapping;
use super::sources::{Sources, Use};
use crate::error::{Code, Error, Result};
use crate::model::Source;
use crate::seam::CollationOid;
use crate::session::{Field, RowCodec, Spool, each_batch, progress};
use crate::sql::Sql;
use crate::words::Phase;

impl Sources<'_> {
    pub(super) fn mapped_here(&self, mapping: &Mapping, more: &[(Sql, Sql)]) -> Result<Mapped> {
        Ok(mapping.mapped(&self.staged(mapping)?, true, more))
    }

    /// The mapping's input rows, for a query of this database.
    pub(super) fn staged(&self, mapping: &Mapping) -> Result<Sql> {
        let (table, rows) = (&mapping.table, mapping.input_rows(true));
        let limit = if matches!(self.purpose, Use::Trial) { " LIMIT 0" } else { "" };
        let is_under_settings = !self.reading_settings(table)?.is_empty();
        let is_counted = mapping.source.reads_another_engine;
        if self.server(table.entity).is_none()
            && table.config.view.is_none()
            && !is_under_settings
            && !is_counted
        {
            return Ok(sql!("(SELECT * FROM {rows} t{limit})", rows, limit));
        }
        let (visit, source) = (self.visit(table.entity)?, &self.reader(table)?);
        let picks_there = mapping.filter.iter().all(|filter| filter.is_built_in)
            && source.has_our_encoding()
            && !is_under_settings
            && !is_counted;
        let condition = Sql::all(mapping.filter.iter().filter(|_| picks_there).map(|filter| &filter.sql));
        mapping.is_picked.set(picks_there);
        let query = sql!("SELECT * FROM {rows} t WHERE {condition}{limit}", rows, limit, condition);
        let name = (table.index, query.as_str().to_owned());
        if let Some(known) = visit.staged.borrow().get(&name) {
            return Ok(known.clone());
        }
        progress::start(Phase::Stage, Some(table.oid()), Some(mapping.source.size.rows));
        let copy = if is_counted && self.reads_rows() { counted_copy } else { copy };
        let copy = copy(mapping, &**source, query).map_err(|error| source.failed_on(table.shown(), error))?;
        let copy = sql!("{copy}", copy);
        visit.staged.borrow_mut().insert(name, copy.clone());
        Ok(copy)
    }
}

/// Like `copy`, but fails if rows are missing. `mysql_fdw` ends a scan without an error at a BLOB of over 8 kB, and all later rows
/// would count as deleted. A count reads no value. There is no snapshot, so the rows are counted before and after.
fn counted_copy(mapping: &Mapping, source: &dyn Source, query: Sql) -> Result<Spool> {
    let count = sql!("SELECT count(*)::text FROM {rows} t", rows = mapping.own_rows());
    let count = || Ok::<_, Error>(source.texts(&count)?.concat().parse().unwrap_or(usize::MAX));
    let (before, rows) = (count()?, copy(mapping, source, query)?);
    if rows.len() >= before || rows.len() >= count()? {
        return Ok(rows);
    }
    Err(Error::new(Code::DataCorrupted, format!("Its wrapper has delivered only {} of {before} rows.", rows.len()))
        .hint("mysql_fdw stops at a BLOB of over 8 kB, so ignore such a column. If the table was being written, try again."))
}

fn copy(mapping: &Mapping, source: &dyn Source, query: Sql) -> Result<Spool> {
    let fields = mapping.fields(true);
    let columns = fields.iter().map(|(_, name, ty)| sql!("NULL::{ty} AS {name}", ty = ty.name, name));
    let spool = sql!("SELECT {columns} LIMIT 0", columns = Sql::list(columns)).to_spool()?;
    let fields = fields.iter().enumerate().map(|(column, (_, _, ty))| Field {
        name: format!("its own type in table {}", mapping.source.shown),
        column,
        ty: ty.oid,
        typmod: ty.typmod,
        collation: CollationOid::NONE,
        binary: true,
        verbatim: false,
        compared: false,
    });
    let codec = RowCodec::new(fields.collect(), &[])?;
    each_batch(source.read(query)?, |batch| {
        progress::advance(batch.len() as i64);
        (0..batch.len()).try_for_each(|row| codec.store(&spool, &[], batch.row(row)))
    })?;
    codec.finish().map(|()| spool)
}
