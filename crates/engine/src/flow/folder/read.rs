//! Reads whole tables as text, in one snapshot.

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::model::{Column, FiledTable, Relation, RelationName, Source, digest, to_text};
use crate::session::{Snapshot, each_batch, from_server, progress};
use crate::source::{Sources, server};
use crate::sql::Sql;
use crate::words::Phase;

pub struct ReadTable {
    /// Those of the wanted columns that the database has.
    pub columns: Vec<usize>,
    /// Each row's values in those columns, and whether it meets the table's filter.
    pub rows: Vec<(Vec<Option<String>>, bool)>,
}

/// Reads the wanted columns of each table from a source, or with `None` from this database. Also returns a text that tells
/// that database from every other, its clones included. A table with over `most_rows` rows is refused.
pub fn read(
    source: Option<&str>,
    wanted: &[(&FiledTable, Vec<usize>)],
    most_rows: usize,
) -> Result<(Vec<ReadTable>, String)> {
    let names_of = |table: &FiledTable| match source {
        Some(_) => table.source_names.clone(),
        None => vec![table.name.clone()],
    };
    let names: Vec<RelationName> = wanted.iter().flat_map(|(table, _)| names_of(table)).collect();
    let read_all = || {
        Sources::with_tables(&source.map(str::to_owned), &names, |source, relations| {
            let one = |(table, columns): &(&FiledTable, Vec<usize>)| {
                let relation =
                    names_of(table).iter().find_map(|name| relations.get(name)).ok_or_else(|| {
                        Error::new(
                            Code::UndefinedTable,
                            format!("table {} does not exist in {}", table.shown, source.shown()),
                        )
                        .hint("Check --from, or name the entities that it has.")
                    })?;
                read_table(source, relation, (table, columns), most_rows)
                    .map_err(|error| source.failed_on(&table.shown, error))
            };
            let issuer = sql!(
                "SELECT concat(system_identifier, ' ', d.oid) FROM pg_control_system(), pg_database d WHERE datname = current_database()"
            );
            Ok((wanted.iter().map(one).try_collect()?, format!("{:016x}", digest(&source.texts(&issuer)?))))
        })
    };
    match source {
        Some(_) => read_all(),
        None => server::lock_local(&names).and_then(|()| Snapshot::pin(read_all)),
    }
}

fn read_table(
    source: &dyn Source,
    relation: &Relation,
    (table, wanted): (&FiledTable, &[usize]),
    most_rows: usize,
) -> Result<ReadTable> {
    let text = |&place: &usize| {
        let (ours, theirs) =
            (&table.columns[place], &relation.columns[relation.position(&table.columns[place].name)?]);
        let value = sql!("t.{name}", name = Sql::name(&ours.name));
        Some((
            place,
            match () {
                () if ours.holds_large_objects && theirs.ty.is_oid() => Column::content_of(&value),
                () if theirs.is_held_otherwise() => to_text(&theirs.value(), &theirs.ty),
                () => to_text(&value, &theirs.ty),
            },
        ))
    };
    let (columns, texts): (Vec<_>, Vec<_>) = wanted.iter().filter_map(text).unzip();
    let query = sql!(
        "SELECT CASE WHEN {is_inside} THEN ''::text END{texts} FROM {only}{name} t LIMIT {limit}",
        is_inside = Sql::all(table.filter.clone().map(Sql::from_server)),
        texts = Sql::more(texts),
        only = if table.heirs_apart { "ONLY " } else { "" },
        name = relation.name.sql(),
        limit = most_rows + 1
    );
    let mut rows = Vec::new();
    progress::start(Phase::Stage, None, Some(relation.size.rows));
    each_batch(source.read(query)?, |batch| {
        progress::advance(batch.len() as i64);
        for row in (0..batch.len()).map(|row| batch.row(row)) {
            let values = (1..=columns.len()).map(|field| row.field(field).map(from_server).transpose());
            rows.push((values.try_collect()?, row.field(0).is_some()));
        }
        Ok(())
    })?;
    if rows.len() > most_rows {
        return Err(Error::new(Code::ProgramLimitExceeded, format!("It has over {most_rows} rows."))
            .hint("Keep such a table in a database, and not in files."));
    }
    Ok(ReadTable { columns, rows })
}
