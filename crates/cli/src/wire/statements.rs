//! Runs the engine's statements at the destination.

use std::rc::Rc;

use engine::error::{Error, Result};
use engine::seam::{
    Batch, CollationOid, NewColumn, Row, SourceRows, Statements, Store, TableOid, TypeOid, oids,
};
use engine::sql::Sql;
use itertools::Itertools;

use super::exchange::{ResultRows, Statement};
use super::row::{WireColumn, WireRow};
use super::spools::without_comments;
use super::store::{Inlined, StoredRows, WireStore};
use super::{Wire, wire};

/// Whether a statement can stand as a subquery.
fn is_query(statement: &Sql) -> bool {
    let text = without_comments(statement.as_str());
    let writes = || {
        ["INSERT INTO ", "DELETE FROM ", "(UPDATE ", " RETURNING "].iter().any(|words| text.contains(words))
    };
    ["SELECT", "TABLE", "VALUES", "("].iter().any(|start| text.starts_with(start))
        || (text.starts_with("WITH") && !writes())
}

fn numbered(count: usize) -> String {
    (0..count).map(|place| format!("c{place}")).join(", ")
}

impl Wire {
    fn rows_of(&self, sql: &Sql) -> Result<ResultRows<'_>> {
        let statement = self.with_spools(sql)?;
        if !self.login.has_text_only_types || !is_query(sql) {
            return self.start(&statement, None);
        }
        // The server fails if it is asked for a binary form that a type lacks, so such columns must be known beforehand.
        let columns = self.describe(&statement)?;
        let mut unusual = columns
            .iter()
            .map(|column| column.ty)
            .filter(|ty| ![oids::TEXT, oids::INT8, oids::INT4].contains(ty));
        if unusual.next().is_none() {
            return self.start(&statement, None);
        }
        let types = self.types(columns.iter().map(|column| column.ty))?;
        if types.iter().all(|ty| ty.is_binary) {
            return self.start(&statement, None);
        }
        let values = types.iter().enumerate().map(|(place, ty)| (format!("c{place}"), ty));
        let values =
            values.map(|(value, ty)| if ty.is_binary { value } else { ty.printed(&value) }).join(", ");
        let text = format!("SELECT {values} FROM ({}\n) s({})", statement.text, numbered(columns.len()));
        self.start(&Statement { text, ..statement }, Some(columns))
    }

    /// Gives the columns of a query's result their collations, of which the protocol says nothing.
    fn with_collations(&self, query: &Sql, columns: &[WireColumn]) -> Result<Option<Rc<[WireColumn]>>> {
        let read = query.spools().iter().filter_map(|spool| {
            spool.downcast_ref::<StoredRows>().or(spool.downcast_ref::<Inlined>().map(|it| &*it.0))
        });
        let may_have_any = self.login.has_collations
            || query.as_str().contains("COLLATE")
            || read.flat_map(|rows| &*rows.columns).any(|column| column.collation.is_some());
        if !may_have_any || !is_query(query) {
            return Ok(None);
        }
        let types = self.types(columns.iter().map(|column| column.ty))?;
        let collatable = types.iter().positions(|ty| ty.is_collatable).collect_vec();
        if collatable.is_empty() {
            return Ok(None);
        }
        let names = collatable.iter().map(|&n| sql!("pg_catalog.pg_collation_for(c{n})", n));
        let ask = sql!(
            "SELECT {names} FROM (SELECT) one LEFT JOIN ({query}\n) s({columns}) ON false",
            names = Sql::list(names),
            query,
            columns = Sql::from_server(numbered(columns.len()))
        );
        let mut columns = columns.to_vec();
        ask.each(|row| {
            let mut names = collatable.iter().enumerate();
            names.try_for_each(|(place, &column)| {
                row.text(place)
                    .map(|name| columns[column].collation = name.filter(|name| name != "\"default\""))
            })
        })?;
        Ok(columns.iter().any(|column| column.collation.is_some()).then(|| columns.into()))
    }

    fn collation_name(&self, collation: CollationOid) -> Result<Option<String>> {
        if [CollationOid::NONE, oids::DEFAULT_COLLATION].contains(&collation) {
            return Ok(None);
        }
        if let Some(name) = self.collation_names.borrow().get(&collation) {
            return Ok(name.clone());
        }
        let query = sql!(
            "SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = {collation}::oid",
            collation
        );
        let name = self.as_fixed(|| query.first_text())?;
        self.collation_names.borrow_mut().insert(collation, name.clone());
        Ok(name)
    }

    /// The list of these columns in a `CREATE TABLE`.
    pub fn definitions(&self, columns: &[NewColumn]) -> Result<Vec<Sql>> {
        let types = self.type_names(columns.iter().map(|column| (column.ty, column.typmod)))?;
        let definition = |(column, ty): (&NewColumn, Sql)| {
            let collate = self
                .collation_name(column.collation)?
                .map(|name| Sql::from_server(format!(" COLLATE {name}")));
            Ok(sql!(
                "{name} {ty}{collate}",
                name = Sql::name(&column.name),
                ty,
                collate = collate.unwrap_or_default()
            ))
        };
        columns.iter().zip(types).map(definition).collect()
    }
}

impl Statements for Wire {
    fn scan(&self, statement: &Sql, each: &mut dyn FnMut(&Row) -> Result<bool>) -> Result<()> {
        let mut rows = self.rows_of(statement)?;
        while let Some(row) = rows.next()?
            && each(row)?
        {}
        rows.finish()
    }

    fn each(&self, statement: &Sql, each: &mut dyn FnMut(&Row) -> Result<()>) -> Result<()> {
        self.scan(statement, &mut |row| each(row).map(|()| true))
    }

    fn batch(&self, query: &Sql) -> Result<Batch> {
        let (mut rows, mut batch) = (self.rows_of(query)?, Batch::default());
        batch.reset(rows.columns().len());
        while let Some(row) = rows.next()? {
            add_to(&mut batch, row);
        }
        Ok(batch)
    }

    fn cursor(&self, query: Sql, _first: usize) -> Result<Box<dyn SourceRows>> {
        Ok(Box::new(wire().rows_of(&query)?))
    }

    fn store(&self, statement: &Sql) -> Result<Rc<dyn Store>> {
        let mut rows = self.rows_of(statement)?;
        let mut stored = StoredRows::new(rows.columns().clone());
        while let Some(row) = rows.next()? {
            stored.add(row.values())?;
        }
        if let Some(columns) = self.with_collations(statement, &stored.columns)? {
            Rc::get_mut(&mut stored).expect("nothing has the new store yet").columns = columns;
        }
        Ok(Rc::new(WireStore(stored)))
    }

    fn empty_store(&self, columns: &[NewColumn]) -> Result<Rc<dyn Store>> {
        let column = |it: &NewColumn| {
            Ok(WireColumn { name: it.name.clone(), ty: it.ty, collation: self.collation_name(it.collation)? })
        };
        Ok(Rc::new(WireStore(StoredRows::new(columns.iter().map(column).collect::<Result<_>>()?))))
    }

    fn insert(&self, query: &Sql, table: TableOid) -> Result<()> {
        let own = self.own_relations()?;
        let own = own
            .iter()
            .find(|it| it.oid == table)
            .ok_or_else(|| Error::internal(format!("table {table} is not syncunit's")))?;
        // A name that the query lacks is found in the outer row, and so is NULL.
        sql!(
            "INSERT INTO {table} SELECT r.* FROM (SELECT (NULL::{table}).*) nulls, LATERAL (SELECT {columns} FROM ({query}\n) q) r",
            table = own.sql,
            columns = Sql::list(own.columns.iter().map(|name| Sql::name(name))),
            query
        )
        .run()
    }

    fn add_columns(&self, schema: &str, table: &str, columns: &[NewColumn]) -> Result<()> {
        // This comes after every other change of a delta table, even with no column to add.
        self.own_relations.take();
        let additions = self.definitions(columns)?.into_iter().map(|column| sql!("ADD {column}", column));
        let alter = sql!(
            "ALTER TABLE {table} {additions}",
            table = Sql::qualified(schema, table),
            additions = Sql::list(additions)
        );
        if columns.is_empty() { Ok(()) } else { alter.run() }
    }

    /// `syncunit remove` drops the schemas, and with them all tables.
    fn drop_with_extension(&self, _table: TableOid) {}

    /// Only the extension can get past a missing USAGE.
    fn note_hidden_type(&self, _ty: TypeOid) {}
}

fn add_to(batch: &mut Batch, row: &WireRow) {
    row.values().for_each(|value| batch.write_value(value));
}

impl SourceRows for ResultRows<'_> {
    fn next(&mut self, batch: &mut Batch) -> Result<()> {
        batch.reset(self.columns().len());
        while !batch.is_full()
            && batch.len() < 3000
            && let Some(row) = ResultRows::next(self)?
        {
            add_to(batch, row);
        }
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.finish()
    }
}
