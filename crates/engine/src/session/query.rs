//! Runs `Sql` at the destination, and reads its result.

use serde::de::DeserializeOwned;

use super::current::host;
use super::reports::check_interrupts;
use super::scopes::{CATALOG_SETTINGS, with_settings};
use super::text::to_server;
use crate::error::{Error, Result};
use crate::seam::{Batch, FromField, FromRow, NewColumn, Row, SourceRows, TableOid};
use crate::sql::Sql;

impl Sql {
    pub fn run(&self) -> Result<()> {
        self.scan(|_| Ok(true))
    }

    /// Calls `each` for every row until it returns false. It is for a callback that only passes the row on, since
    /// what reading its values takes is not freed before the end.
    pub fn scan(&self, mut each: impl FnMut(&Row) -> Result<bool>) -> Result<()> {
        host().scan(self, &mut each)
    }

    pub fn each(&self, mut each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        host().each(self, &mut each)
    }

    /// What `item` makes of each row.
    pub fn collect<T, All: Default + Extend<T>>(
        &self,
        mut item: impl FnMut(&Row) -> Result<T>,
    ) -> Result<All> {
        let mut all = All::default();
        self.each(|row| item(row).map(|item| all.extend([item]))).map(|()| all)
    }

    /// Each row as a tuple.
    pub fn tuples<T: for<'a> FromRow<'a>, All: FromIterator<T>>(&self) -> Result<All> {
        self.collect(|row| row.read()).map(|all: Vec<T>| all.into_iter().collect())
    }

    /// The rows as structs with the columns' names. For small results.
    pub fn rows<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let query =
            sql!("WITH result AS ({query}\n) SELECT to_json(result.*)::text FROM result", query = self);
        query.collect(|row| {
            serde_json::from_str(&row.field::<String>(0)?)
                .map_err(|error| Error::internal(format!("unexpected row: {error}")))
        })
    }

    /// Like `rows`, for a query over PostgreSQL's catalogs.
    pub fn catalog_rows<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        with_settings(&CATALOG_SETTINGS, || self.rows())
    }

    /// The first column, without its NULLs.
    pub fn column<T: for<'a> FromField<'a>>(&self) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.each(|row| T::from_field(row, 0).map(|value| values.extend(value))).map(|()| values)
    }

    pub fn column_of_ints(&self) -> Result<Vec<i64>> {
        self.column()
    }

    pub fn column_of_texts(&self) -> Result<Vec<String>> {
        self.column()
    }

    pub fn first<T: for<'a> FromField<'a>>(&self) -> Result<Option<T>> {
        Ok(self.column()?.into_iter().next())
    }

    pub fn first_int(&self) -> Result<Option<i64>> {
        self.first()
    }

    pub fn first_text(&self) -> Result<Option<String>> {
        self.first()
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(sql!("SELECT 1 WHERE EXISTS ({query})", query = self).first_int()?.is_some())
    }

    /// The rows in binary form, as a source would send them. For small results.
    pub fn to_batch(&self) -> Result<Batch> {
        host().batch(self)
    }

    /// Reads one SELECT in the pinned snapshot, in batches like a source's. The first batch has `first` rows.
    pub fn into_cursor(self, first: usize) -> Result<Box<dyn SourceRows>> {
        host().cursor(self, first)
    }

    /// Writes the rows to one of syncunit's own tables, whose columns have the names and types of the query's. No
    /// privilege is checked, and no default, constraint or trigger applies.
    pub fn insert_into(&self, table: TableOid) -> Result<()> {
        host().insert(self, table)
    }
}

/// Reads the rows to their end.
pub fn each_batch(
    mut rows: Box<dyn SourceRows + '_>,
    mut each: impl FnMut(&Batch) -> Result<()>,
) -> Result<()> {
    let mut batch = Batch::default();
    loop {
        check_interrupts();
        rows.next(&mut batch)?;
        if batch.is_empty() {
            return rows.close();
        }
        each(&batch)?;
    }
}

/// Runs `work` with `syncunit.applying` at the depth at which the triggers of its own statements fire.
pub fn applying<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let depth = sql!("SELECT (pg_trigger_depth() + 1)::text").first_text()?.unwrap_or_default();
    with_settings(&[(c"syncunit.applying", &to_server(&depth)?)], work)
}

/// `ALTER TABLE schema.table ADD ...` for each of the columns, without naming their types.
pub fn add_columns(schema: &str, table: &str, columns: &[NewColumn]) -> Result<()> {
    host().add_columns(schema, table, columns)
}

/// Has the table dropped when syncunit is removed from the database.
pub fn drop_with_extension(table: TableOid) {
    host().drop_with_extension(table)
}
