//! Matches a table's columns with its source's, by name.

use std::rc::Rc;

use itertools::Itertools;

use super::convert;
use crate::error::{Code, Error, Result};
use crate::model::{Relation, Role, Roles, Side, Table, TablePair};

pub fn resolve(table: &Rc<Table>, source: &Relation, parent: Option<Rc<Side>>) -> Result<TablePair> {
    let config = &table.config;
    let essential = |column| table.key.contains(&column) || table.upward().contains(&column);
    let (mut roles, mut columns, mut readings, mut only_here) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut generated_here = Vec::new();
    for (i, column) in table.columns().iter().enumerate() {
        let theirs = source.position(&column.name).map(|place| &source.columns[place]);
        let ignored = config.ignore.contains(&column.name);
        let role = match theirs {
            _ if column.generated => Role::Generated,
            Some(_) if ignored => Role::Kept,
            Some(_) if config.insert_only.contains(&column.name) && !table.key.contains(&i) => {
                Role::InsertOnly
            }
            Some(_) => Role::Synced,
            None => Role::Kept,
        };
        if essential(i) && (theirs.is_none() || ignored) {
            return Err(missing(table, source, &column.name, ignored));
        }
        if role == Role::Kept && !ignored {
            only_here.push(&column.name);
        }
        if role == Role::Generated && !ignored && theirs.is_some_and(|theirs| !theirs.generated) {
            generated_here.push(&column.name);
        }
        let is_read = essential(i) || matches!(role, Role::Synced | Role::InsertOnly);
        match theirs.map(|theirs| (theirs, convert::reading(i, column, theirs))) {
            Some((_, Some((reading, matched)))) => {
                columns.push(Some(matched));
                readings.extend(is_read.then_some(reading));
            }
            Some((theirs, None)) if is_read => {
                let message =
                    format!("column \"{}\" of table {} cannot be converted", column.name, table.shown());
                let (from, to) = (theirs.ty.name.as_str(), column.ty.name.as_str());
                return Err(Error::new(Code::ERRCODE_DATATYPE_MISMATCH, message)
                    .detail(format!("It is {from} at the source and {to} here."))
                    .hint("Change one of the types, read the source through a view, or leave the column out with ignore."));
            }
            _ => columns.push(None),
        }
        roles.push(role);
    }
    if !roles.contains(&Role::Synced) && table.key.is_empty() {
        let message = format!("table {} has no column to compare with its source", table.shown());
        return Err(Error::new(Code::ERRCODE_UNDEFINED_COLUMN, message).hint("Columns are matched by name."));
    }
    if let Some(name) = &config.version_column
        && table.relation.position(name).is_none_or(|column| {
            roles[column] != Role::Synced || table.key.is_empty() || table.key.contains(&column)
        })
    {
        return Err(Error::invalid(format!(
            "column \"{name}\" cannot be the version column of table {}",
            table.shown()
        ))
        .detail("The table must have a key, and the column must be compared and outside that key.")
        .hint("Set another version_column with syncunit_set_table, or '' for none."));
    }
    if let (Some(parent), Some(link)) = (&parent, &table.link)
        && let Some(&column) = link.parent_columns.iter().find(|&&column| !parent.has(&[column]))
    {
        return Err(missing(&link.parent, source, &link.parent.columns()[column].name, false));
    }

    let only_there = source.columns.iter().map(|column| &column.name);
    let only_there =
        only_there.filter(|name| table.relation.position(name).is_none() && !config.ignore.contains(name));
    let mut notes = Vec::from_iter(one_sided(table, "here", &only_here));
    notes.extend(one_sided(table, "at the source", &only_there.collect::<Vec<_>>()));
    notes.extend(one_sided(table, "here as generated", &generated_here));
    if source.kind == 'p' && !table.relation.heirs.is_empty() {
        let message =
            format!("tables inherit from {} here, but it is partitioned at the source", table.shown());
        return Err(Error::new(Code::ERRCODE_WRONG_OBJECT_TYPE, message)
            .hint("Pass the partition with its own rows as source_table."));
    }
    // Heirs are tables of their own only where they are so here too.
    let from = if table.relation.heirs.is_empty() { source.name.sql() } else { source.own_rows() };
    if table.has_unregistered_heirs {
        let message = format!("rows of the tables that inherit from {} are not compared", table.shown());
        notes.push(Error::new(Code::ERRCODE_WARNING, message).hint("Register those tables too."));
    }
    Ok(TablePair {
        roles: Roles { table: table.clone(), of: roles.into() },
        destination: Side::destination(table),
        source: Rc::new(Side { place: 1, table: table.clone(), from, columns, parent }),
        source_table: source.name.sql().as_str().to_owned(),
        source_size: matches!(source.kind, 'r' | 'p' | 'm').then_some(source.size),
        source_leads: source
            .keys
            .iter()
            .filter(|_| source.heirs.is_empty() || !table.relation.heirs.is_empty())
            .map(|key| key[0].clone())
            .filter(|name| source.position(name).is_some_and(|i| source.columns[i].ty.is_integer()))
            .collect(),
        readings,
        notes,
    })
}

fn missing(table: &Table, source: &Relation, column: &str, ignored: bool) -> Error {
    let state = if ignored { "ignored" } else { "missing at the source" };
    Error::new(
        Code::ERRCODE_UNDEFINED_COLUMN,
        format!("column \"{column}\" of table {} is {state}", table.shown()),
    )
    .detail(format!("Without it, rows cannot be matched with those of {}.", source.shown))
    .hint("A column of the key, or of the link with a parent, must be compared.")
}

fn one_sided(table: &Table, side: &str, columns: &[&String]) -> Option<Error> {
    let names = columns.iter().map(|name| format!("\"{name}\"")).join(", ");
    let what = match columns.len() {
        0 => return None,
        1 => format!("column {names} of table {} exists only {side} and is", table.shown()),
        _ => format!("columns {names} of table {} exist only {side} and are", table.shown()),
    };
    Some(
        Error::new(Code::ERRCODE_WARNING, format!("{what} not compared"))
            .hint("If that is intended, list it in ignore."),
    )
}
