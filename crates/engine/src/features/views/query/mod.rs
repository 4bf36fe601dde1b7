//! A query over a source's tables, used instead of one source table.

mod define;
mod parts;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use define::{Definition, define};
use itertools::Itertools;
pub use parts::Parts;

use crate::error::{Code, Error, Result};
use crate::model::{Column, Relation, RelationName, Table, ViewColumn, ViewConfig, output};
use crate::source::Sources;
use crate::source::server::Open;
use crate::sql::Sql;

const AGAIN: &str = "Undo that, or remove the entity, drop its table and add the view again.";

/// The view's tables as they are now. They must still have the columns that the view reads.
pub fn tables(table: &Table, view: &ViewConfig, open: &Open) -> Result<Vec<Rc<Relation>>> {
    let find = |(name, columns): &(_, BTreeMap<String, String>)| {
        let failed = |code, what: &str| {
            let RelationName { schema, name } = name;
            Error::new(
                code,
                format!(
                    "table \"{schema}.{name}\" of view \"{}\" {what} in {}",
                    table.config.entity,
                    open.source.shown()
                ),
            )
            .hint(AGAIN)
        };
        let relation =
            open.relations.get(name).ok_or_else(|| failed(Code::UndefinedTable, "does not exist"))?;
        let now = relation.types();
        let changed = columns.iter().filter(|(name, ty)| now.get(*name) != Some(ty)).map(|(name, ty)| {
            match now.get(name) {
                Some(new) => format!("Column \"{name}\" was {ty} and is {new}."),
                None => format!("Column \"{name}\" has gone."),
            }
        });
        match changed.collect_vec().join(" ") {
            changed if changed.is_empty() => Ok(relation.clone()),
            changed => Err(failed(Code::ObjectNotInPrerequisiteState, "was altered").detail(changed)),
        }
    };
    view.tables.iter().map(find).collect()
}

pub fn relation(table: &Table, view: &ViewConfig, open: &Open) -> Result<Relation> {
    let reads_another_engine = tables(table, view, open)?.iter().any(|it| it.reads_another_engine);
    let (mut columns, mut values) = (Vec::new(), Vec::new());
    for ViewColumn { name, ty, is_foreign } in &view.columns {
        let column = table.relation.position(name).map(|place| &table.columns()[place]);
        let Some(column) = column.filter(|column| column.ty.name.as_str() == ty) else {
            let message =
                format!("column \"{name}\" of table {} is no longer that of its view, {ty}", table.shown());
            return Err(Error::unready(message).hint(AGAIN));
        };
        let value = sql!("v.{name}", name = Sql::name(name));
        let value = match () {
            () if *is_foreign => output(&value),
            () if column.ty.portable => sql!("{value}::{ty}", value, ty = column.ty.name),
            () => value,
        };
        values.push(sql!("{value} AS {name}", value, name = Sql::name(name)));
        columns.push(Column { generated: false, ..column.with_type(column.ty.clone()) });
    }
    let query = sql!(
        "SELECT {values} FROM ({query}) v",
        values = Sql::list(values),
        query = Sql::from_server(view.query.clone())
    );
    Ok(Relation { reads_another_engine, ..Relation::of_query(&table.relation, query, columns) })
}

impl Sources<'_> {
    /// The parts of the table's query. `None` unless the table is a view.
    pub(crate) fn parts<'t>(&self, table: &'t Table) -> Result<Option<Parts<'t>>> {
        let parts = |config| Parts::new(config, tables(table, config, &self.visit(table.entity)?.open)?);
        table.config.view.as_ref().map(parts).transpose()
    }
}
