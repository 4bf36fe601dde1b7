//! Finds the value in a folder that its column's type cannot read. The destination only says that there is one.

use engine::error::{Error, Result};
use engine::model::{FiledColumn, FiledTable, ValueKind};
use engine::session::subtransaction;
use engine::sql::{Sql, array_text};
use itertools::Itertools;

use super::rows::{Datum, FiledRow, Rows};

pub fn find(tables: &[FiledTable], rows: &Rows) -> Result<Option<Error>> {
    for (table, rows) in tables.iter().zip(rows).filter_map(|(table, rows)| Some((table, rows.as_ref()?))) {
        for (place, column) in table.columns.iter().enumerate().filter(|(_, column)| column.is_given) {
            let cells = rows.iter().filter_map(|row| match row.get(place) {
                Some(Datum::Text(text))
                    if column.kind != ValueKind::Text || !text.is_ascii() || column.has_parts =>
                {
                    Some((&**text, row))
                }
                _ => None,
            });
            if let Some((row, cause)) = first_refused(column, &cells.collect_vec())? {
                let error = row.place_of(place).in_column(&column.name, &cause.message);
                return Ok(Some(error.hint(format!("Write a value of type {}.", column.bare_type))));
            }
        }
    }
    Ok(None)
}

/// Halves the cells until one is left.
fn first_refused<'a>(
    column: &FiledColumn,
    cells: &[(&str, &'a FiledRow)],
) -> Result<Option<(&'a FiledRow, Error)>> {
    let cast = sql!(
        "SELECT count(v::{ty}) FROM unnest({values}) v",
        ty = Sql::from_server(column.bare_type.clone()),
        values = Sql::text_array(&array_text(cells.iter().map(|cell| Some(cell.0))))
    );
    match (cells, if cells.is_empty() { Ok(()) } else { subtransaction(|| cast.run())? }) {
        (_, Ok(())) => Ok(None),
        ([(_, row)], Err(cause)) => Ok(Some((row, cause))),
        (_, Err(_)) => {
            let (first, second) = cells.split_at(cells.len() / 2);
            first_refused(column, first)?
                .map_or_else(|| first_refused(column, second), |found| Ok(Some(found)))
        }
    }
}
