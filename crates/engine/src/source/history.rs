//! The source of a history: the events that the capture has brought, as rows of its table.

use std::rc::Rc;

use super::local::Local;
use super::mapping::parts::Mapping;
use super::pair;
use super::sources::Sources;
use crate::error::Result;
use crate::model::{Column, Events, Relation, Side, Table, TablePair, output, sync_column, time_of};
use crate::session;
use crate::session::{Value, each_batch};
use crate::sql::Sql;

/// The source's columns that the table keeps.
pub(crate) fn recorded(table: &Table, source: &Relation) -> Vec<String> {
    let is_recorded = |name: &&str| {
        table.relation.position(name).is_some() && !table.ignores(name) && table.sync_column(name).is_none()
    };
    // The WAL has no generated column.
    source
        .columns
        .iter()
        .filter(|column| !column.generated)
        .map(|column| column.name.as_str())
        .filter(is_recorded)
        .map(str::to_owned)
        .collect()
}

impl Sources<'_> {
    /// The pair that compares a history with the captured events. Its destination side starts at the first of the
    /// events, so every difference is an event that the history lacks.
    pub fn history_pair(&self, table: &Table, events: &Events) -> Result<TablePair> {
        let source = self.relation(table)?;
        let recorded = recorded(table, &source);
        let (mut columns, mut values) = (Vec::new(), Vec::new());
        for column in table.columns() {
            let value = match column.name.as_str() {
                sync_column::SEQ => sql!("seq"),
                sync_column::OP => sql!("op"),
                sync_column::TIME => time_of("at"),
                sync_column::LSN => sql!("'0/0'::pg_lsn + lsn::numeric"),
                sync_column::BEFORE => sql!("old"),
                sync_column::NOTE => sql!("note"),
                name if recorded.contains(&column.name) => {
                    sql!("coalesce(new, old) ->> {name}", name = Sql::text(name))
                }
                _ => continue,
            };
            // The cast is to the type without its length, so that a value that does not fit is an error and is not cut.
            let ty = column.ty.unbounded();
            let column = Column { generated: false, ..column.with_type(ty) };
            values.push(sql!(
                "{value} AS {name}",
                value = column.cast(&value),
                name = Sql::name(&column.name)
            ));
            columns.push(column);
        }
        let rows = sql!(
            "SELECT {values} FROM (SELECT seq, op, lsn, at, old::jsonb, new::jsonb, note FROM {events} OFFSET 0) e",
            values = Sql::list(values),
            events = events.0
        );
        let relation = Rc::new(Relation::of_query(&table.relation, rows, columns));
        let mapping = Mapping::blank(&self.catalog.tables[table.index], relation, false)
            .fill(true, |name| self.dictionary(name))?;
        let server = Rc::new(Local::Staged(self.source(table)?.shown()));
        let pair = pair::resolve(&mapping, mapping.mapped_there(), None, server, true)?;
        let first = sql!("SELECT min(seq) FROM {events}", events = events.0).first_int()?;
        let only = Some(sql!("t.{seq} >= {first}", seq = sync_column::SEQ, first));
        Ok(TablePair {
            destination: Rc::new(Side { only, ..(*pair.destination).clone() }),
            source_table: source.name.sql().as_str().to_owned(),
            unmapped: source
                .names()
                .filter(|name| table.relation.position(name).is_none() && !table.ignores(name))
                .map(str::to_owned)
                .collect(),
            ..pair
        })
    }

    /// Events from before a change of columns may no longer fit the table. They then keep their values in their note.
    pub fn refit(&self, table: &Table, events: Events) -> Result<Events> {
        let pair = self.history_pair(table, &events)?;
        let values = Sql::list(pair.readings.iter().map(|reading| {
            sql!(
                "({value})::{ty}",
                value = reading.sent,
                ty = pair.treatments.column(reading.column).declared_type
            )
        }));
        let fits = session::subtransaction(|| {
            sql!("SELECT {values} FROM {from} t", values, from = pair.source.from).run()
        })?
        .is_ok();
        let query = sql!(
            "SELECT seq, op, lsn, at, old, CASE WHEN {fits} THEN new ELSE '{}' END AS new,
                CASE WHEN {fits} AND coalesce(new, old)::jsonb - {names} = '{}' THEN note
                     ELSE coalesce(note, 'as it was captured: ' || coalesce(new, old)) END AS note
         FROM {events}",
            fits,
            names = Sql::texts(recorded(table, &*self.relation(table)?)),
            events = events.0
        );
        query.to_spool().map(Events)
    }

    /// Adds the source's rows as they are, for a history to start from.
    pub fn add_snapshot(&self, table: &Table, events: &Events, at: i64) -> Result<()> {
        let (relation, source) = (self.relation(table)?, self.source(table)?);
        let names = recorded(table, &relation);
        let values = names.iter().map(|name| output(&sql!("t.{name}", name = Sql::name(name))));
        let query = sql!(
            "SELECT json_object({names}, ARRAY[{values}]::text[])::text FROM {from} t",
            names = Sql::texts(&names),
            values = Sql::list(values),
            from = relation.name.sql()
        );
        let add =
            |row: &String| events.add("snapshot", None, at, [Value::Null, Value::Text(row), Value::Null]);
        each_batch(source.read(query)?, |batch| session::texts(batch)?.iter().try_for_each(add))
    }
}
