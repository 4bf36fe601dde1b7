//! Gives a statement the spools that it names.
//!
//! A small spool travels as parameters, which takes no lock and works in a read-only transaction. A large one that is
//! needed again goes into a temporary table. That table is only a copy: a rollback may take it away at any time.

use std::rc::Rc;

use engine::error::Result;
use engine::seam::TypeOid;
use engine::sql::Sql;
use itertools::Itertools;

use super::Wire;
use super::exchange::Statement;
use super::row::WireColumn;
use super::store::{Inlined, StoredRows, WireReader};
use super::transaction::Upload;
use super::types::TypeFacts;
use crate::libpq::Parameter;

/// A spool of this size is worth a temporary table when a second statement names it.
const WORTH_A_TABLE: usize = 256 * 1024;
/// The most bytes of one spool that one statement carries, unless a single row has more.
const MAX_BYTES: usize = 8 << 20;
/// The most values of one spool that one statement carries one by one. The protocol allows 65,535 parameters.
const MAX_VALUES: usize = 6000;

/// How the columns of one spool travel.
struct Carriage {
    columns: Vec<(WireColumn, Rc<TypeFacts>)>,
    /// Whether each column travels as one array. PostgreSQL has no array of arrays, so otherwise each value is a parameter.
    by_column: bool,
}

/// A statement without the comments that it starts with.
pub fn without_comments(mut text: &str) -> &str {
    while let Some(comment) = text.trim_start().strip_prefix("--") {
        text = comment.split_once('\n').map_or("", |(_, rest)| rest);
    }
    text.trim_start()
}

/// The statement with these named subqueries before its own.
fn with(subqueries: &[String], statement: &str) -> String {
    let (text, subqueries) = (without_comments(statement), subqueries.join(", "));
    let after = |text: &'_ str, word: &str| {
        text.strip_prefix(word)
            .filter(|rest| rest.starts_with(char::is_whitespace))
            .map(|rest| rest.trim_start().to_owned())
    };
    match after(text, "WITH") {
        _ if subqueries.is_empty() => statement.to_owned(),
        None => format!("WITH {subqueries}\n{text}"),
        Some(own) => match after(&own, "RECURSIVE") {
            Some(own) => format!("WITH RECURSIVE {subqueries},\n{own}"),
            None => format!("WITH {subqueries},\n{own}"),
        },
    }
}

impl Carriage {
    /// A query for the reader's next rows, as `c0, c1, ...`. With `is_part` it takes only as many as one statement should
    /// carry. Also returns how many rows it has.
    fn query(
        &self,
        rows: &mut WireReader,
        is_part: bool,
        parameters: &mut Vec<Parameter>,
    ) -> (String, usize) {
        let mut add = |ty, value| {
            parameters.push(Parameter { ty, value });
            format!("${}", parameters.len())
        };
        let (mut arrays, mut lists) = (vec![vec![0; ARRAY_HEADER]; self.columns.len()], Vec::new());
        let (mut count, mut bytes) = (0, 0);
        while !(is_part && self.is_too_much(count, bytes))
            && let Some(row) = rows.next()
        {
            count += 1;
            bytes += row.values().flatten().map(|value| value.len() + 4).sum::<usize>();
            if self.by_column {
                arrays
                    .iter_mut()
                    .enumerate()
                    .for_each(|(column, array)| array.extend_from_slice(row.framed(column)));
            } else {
                let values = self.columns.iter().zip(row.values());
                lists.push(format!(
                    "({})",
                    values.map(|((_, ty), value)| add(ty.sent_as(), value.map(<[u8]>::to_vec))).join(", ")
                ));
            }
        }
        let values = self.columns.iter().zip(arrays).enumerate().map(|(place, ((_, ty), array))| {
            let value = match count {
                0 => add(ty.sent_as(), None),
                _ if self.by_column => {
                    format!("pg_catalog.unnest({})", add(ty.sent_in(), Some(with_header(array, ty, count))))
                }
                _ => format!("column{}", place + 1),
            };
            format!("{value} AS c{place}")
        });
        let values = values.collect_vec().join(", ");
        let query = match count {
            0 => format!("SELECT {values} WHERE false"),
            _ if self.columns.is_empty() => format!("SELECT FROM pg_catalog.generate_series(1, {count})"),
            _ if self.by_column => format!("SELECT {values}"),
            _ => format!("SELECT {values} FROM (VALUES {}) v", lists.join(", ")),
        };
        (self.typed(query), count)
    }

    /// Gives the columns their types and collations. `xmlparse` takes no set, so this cannot be in the `query` itself.
    fn typed(&self, query: String) -> String {
        if self.columns.iter().all(|(column, ty)| ty.is_binary && column.collation.is_none()) {
            return query;
        }
        let values = self.columns.iter().enumerate().map(|(place, (column, ty))| {
            let name = format!("c{place}");
            let collate =
                column.collation.as_ref().map(|name| format!(" COLLATE {name}")).unwrap_or_default();
            format!("{}{collate} AS {name}", if ty.is_binary { name.clone() } else { ty.parsed(&name) })
        });
        format!("SELECT {} FROM ({query}) s", values.format(", "))
    }

    fn is_too_much(&self, rows: usize, bytes: usize) -> bool {
        bytes > MAX_BYTES || (!self.by_column && rows * self.columns.len() > MAX_VALUES)
    }
}

const ARRAY_HEADER: usize = 20;

/// Fills in an array's header: one dimension, room for NULLs, the elements' type, their number and the first index.
fn with_header(mut array: Vec<u8>, ty: &TypeFacts, count: usize) -> Vec<u8> {
    array[..ARRAY_HEADER]
        .copy_from_slice([1, 1, ty.sent_as().0, count as u32, 1].map(u32::to_be_bytes).as_flattened());
    array
}

impl Wire {
    /// The statement as it is sent, with the rows of its spools.
    pub fn with_spools(&self, sql: &Sql) -> Result<Statement> {
        let named = sql.spools().iter().filter_map(|spool| spool.clone().downcast::<StoredRows>().ok());
        let inlined =
            sql.spools().iter().filter_map(|spool| spool.downcast_ref::<Inlined>().map(|it| it.0.clone()));
        // The wait comes before the rows are copied, or every waiting task would hold a copy.
        self.wait_for_room(named.clone().chain(inlined.clone()).map(|rows| rows.bytes.get()).sum())?;
        let (mut text, mut parameters, mut subqueries) = (sql.as_str().to_owned(), Vec::new(), Vec::new());
        for rows in inlined.unique_by(|rows| rows.number) {
            text = text.replace(&rows.mark(), &format!("({})", self.query_for(&rows, &mut parameters)?));
        }
        for rows in named.unique_by(|rows| rows.number) {
            subqueries.push(format!(
                "{} AS NOT MATERIALIZED ({})",
                rows.name(),
                self.query_for(&rows, &mut parameters)?
            ));
        }
        Ok(Statement { text: with(&subqueries, &text), parameters })
    }

    fn query_for(&self, rows: &Rc<StoredRows>, parameters: &mut Vec<Parameter>) -> Result<String> {
        let types = self.types(rows.columns.iter().map(|column| column.ty))?;
        let by_column = types.iter().all(|ty| ty.sent_in() != TypeOid::NONE);
        let carriage = Carriage { columns: rows.columns.iter().cloned().zip(types).collect(), by_column };
        let is_large = carriage.is_too_much(rows.count.get(), rows.bytes.get())
            || (rows.was_sent.replace(true) && rows.bytes.get() > WORTH_A_TABLE);
        let named = rows
            .columns
            .iter()
            .enumerate()
            .map(|(place, it)| format!("c{place} AS {}", Sql::name(&it.name).as_str()));
        let named = named.format(", ");
        if is_large && self.login.has_temporary_tables {
            // The engine counts on a spool's order, and a table may put a small row on an earlier page.
            return Ok(format!(
                "SELECT {named} FROM {} ORDER BY turn",
                self.alone(|| self.table_for(rows, &carriage))?
            ));
        }
        Ok(format!("SELECT {named} FROM ({}) s", carriage.query(&mut rows.read(), false, parameters).0))
    }

    /// The name of a temporary table with the rows, which also has their `turn`.
    fn table_for(&self, rows: &Rc<StoredRows>, carriage: &Carriage) -> Result<String> {
        let count = rows.count.get();
        let is_ours = |upload: &&Upload| upload.rows.as_ptr() == Rc::as_ptr(rows) && upload.count == count;
        if let Some(table) =
            self.transaction.borrow().uploads.iter().find(is_ours).and_then(|it| it.table.clone())
        {
            return Ok(table);
        }
        let unused = |upload: &mut Upload| upload.table.take_if(|_| upload.rows.strong_count() == 0);
        let drops = self
            .transaction
            .borrow_mut()
            .uploads
            .iter_mut()
            .filter_map(unused)
            .map(|table| format!("DROP TABLE {table}"))
            .collect_vec();
        let mut statements =
            drops.into_iter().map(|text| Statement { text, parameters: Vec::new() }).collect_vec();

        let (table, mut reader, mut sent) = (format!("pg_temp.{}_of_{count}", rows.name()), rows.read(), 0);
        while sent < count {
            let mut parameters = Vec::new();
            let (query, more) = carriage.query(&mut reader, true, &mut parameters);
            let query = format!(
                "SELECT s.*, pg_catalog.row_number() OVER () OPERATOR(pg_catalog.+) {sent} AS turn FROM ({query}) s"
            );
            let text = match sent {
                0 => format!("CREATE TEMPORARY TABLE {table} ON COMMIT DROP AS {query}"),
                _ => format!("INSERT INTO {table} {query}"),
            };
            statements.push(Statement { text, parameters });
            sent += more;
            if sent == count {
                // It tells the planner how many rows there are.
                statements
                    .push(Statement { text: format!("ANALYZE {table} (turn)"), parameters: Vec::new() });
                // Another of the call's roles may read the spool.
                statements.push(Statement {
                    text: format!("GRANT SELECT ON {table} TO PUBLIC"),
                    parameters: Vec::new(),
                });
            }
            self.run_all(&[], &std::mem::take(&mut statements))?;
        }
        self.transaction.borrow_mut().uploads.push(Upload {
            rows: Rc::downgrade(rows),
            count,
            table: Some(table.clone()),
        });
        Ok(table)
    }
}

#[cfg(test)]
mod tests {
    use super::with;

    #[test]
    fn spools_come_before_a_statement_s_own_subqueries() {
        let spools = ["a AS (A)".to_owned(), "b AS (B)".to_owned()];
        assert_eq!(with(&spools, "TABLE a"), "WITH a AS (A), b AS (B)\nTABLE a");
        assert_eq!(
            with(&spools, "-- WITH\n WITH c AS (C) TABLE c"),
            "WITH a AS (A), b AS (B),\nc AS (C) TABLE c"
        );
        assert_eq!(
            with(&spools, "WITH RECURSIVE\nc AS (C) TABLE c"),
            "WITH RECURSIVE a AS (A), b AS (B),\nc AS (C) TABLE c"
        );
        assert_eq!(with(&[], "-- why\nLOCK t"), "-- why\nLOCK t");
    }
}
