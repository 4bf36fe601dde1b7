//! A bundle's rows, in the place of a source's table.

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::model::{Column, FrozenColumn, FrozenTable, Relation, Table, Type, numbered};
use crate::sql::Sql;

pub fn unbounded(column: &Column) -> Column {
    column.with_type(column.ty.unbounded())
}

/// Makes a bundle's table readable as a source's relation. A column whose type differs from ours stays text, and is
/// converted like any source's.
pub fn thaw(table: &Table, frozen: &FrozenTable) -> Result<Relation> {
    let arrays = frozen.columns.iter().map(|column| Sql::text_array(&column.values)).collect_vec();
    let is_even = sql!(
        "SELECT FROM unnest(ARRAY[{sizes}]::int[]) size HAVING count(DISTINCT size) = 1",
        sizes = Sql::list(arrays.iter().map(|array| sql!("cardinality({array})", array)))
    );
    if !frozen.columns.iter().map(|column| &column.name).all_unique() || !is_even.exists()? {
        return Err(Error::new(Code::InvalidBinaryRepresentation, "Its columns do not make rows."));
    }
    for FrozenColumn { name, ty, .. } in frozen.columns.iter().filter(|column| column.ty.ends_with(')')) {
        let ours = table.relation.position(name).map(|place| table.columns()[place].ty.fields());
        if let Some(ours) = ours.filter(|ours| !ty.ends_with(ours)) {
            return Err(Error::new(
                Code::DatatypeMismatch,
                format!("Its column \"{name}\" is {ty}, and here has the fields {ours}."),
            )
            .hint("Give the type the same fields in the same order in both databases."));
        }
    }
    let describe = |FrozenColumn { name, ty, .. }: &FrozenColumn| {
        let ours = table.relation.position(name).map(|place| &table.columns()[place]);
        let column = match ours.filter(|ours| {
            [ours.ty.short_name.clone() + &ours.ty.fields(), ours.ty.short_name.clone()].contains(ty)
        }) {
            Some(ours) => unbounded(ours),
            // An integer column stays an integer, since as text it could not be a remembered id.
            None if ["int2", "int4", "int8"].contains(&ty.as_str()) => Column {
                collate: Sql::default(),
                deterministic: true,
                ..table.columns()[0].with_type(Type::int8())
            },
            None => Column {
                collate: Sql::default(),
                deterministic: true,
                ..table.columns()[0].with_type(Type::text())
            },
        };
        Column { name: name.clone(), generated: ours.is_some_and(|ours| ours.generated), ..column }
    };
    let (columns, names) =
        (frozen.columns.iter().map(describe).collect_vec(), || numbered("", "v", arrays.len()));
    let values = columns.iter().zip(names()).map(|(column, value)| {
        sql!("{value} AS {name}", value = column.cast(&value), name = Sql::name(&column.name))
    });
    let rows = sql!(
        "SELECT {values} FROM unnest({arrays}) u({names})",
        values = Sql::list(values),
        arrays = Sql::list(&arrays),
        names = Sql::list(names())
    );
    Ok(Relation::of_query(&table.relation, sql!("TABLE {rows}", rows = rows.to_spool()?), columns))
}
