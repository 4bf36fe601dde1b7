//! Gives each of a table's columns its treatment, by what its source has.

mod generated;

use std::rc::Rc;

use itertools::Itertools;

use super::convert;
use super::convert::Given;
use super::mapping::parts::{MappedValue, Mapping};
use super::mapping::{Mapped, flaw_name};
use crate::error::{Code, Error, Result};
use crate::model::{
    LargeObjects, Relation, Side, SideColumn, Source, Table, TablePair, Treatment, Treatments, one_sided,
};
use crate::sql::Sql;

pub fn resolve(
    mapping: &Mapping,
    view: Mapped,
    parent: Option<Rc<Side>>,
    server: Rc<dyn Source>,
    is_staged: bool,
) -> Result<TablePair> {
    let Mapping { table, source, .. } = mapping;
    let config = &table.config;
    let essential = |column| table.is_essential(column);
    let (mut treatments, mut columns, mut readings, mut only_here) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut generated_here = Vec::new();
    for (i, column) in table.columns().iter().enumerate() {
        let (theirs, ignored) = (view.columns[i].as_ref(), table.ignores(&column.name));
        let treatment = match theirs {
            _ if column.generated => Treatment::Generated,
            Some(_) if ignored => Treatment::Untouched,
            Some(_) if table.is_insert_only(i) => Treatment::InsertOnly,
            Some(_) => Treatment::Synced,
            None => Treatment::Untouched,
        };
        if essential(i) && (theirs.is_none() || ignored) {
            return Err(missing(table, source, i));
        }
        if let Some(owner) = table.taken.get(&i)
            && matches!(treatment, Treatment::Synced | Treatment::InsertOnly)
            && (config.owns_rows() || !essential(i))
        {
            return Err(overlap(table, owner, &column.name));
        }
        // An entity that writes only some columns has no use for the others.
        let is_ours = config.owns_rows() || config.findings.owns.contains(&column.name);
        if treatment == Treatment::Untouched
            && !ignored
            && is_ours
            && table.fill(i).is_none()
            && !table.taken.contains_key(&i)
        {
            only_here.push(column.name.clone());
        }
        let is_generated_there = source.position(&column.name).is_some_and(|it| source.columns[it].generated);
        if treatment == Treatment::Generated && !ignored && theirs.is_some() && !is_generated_there {
            generated_here.push(column.name.clone());
        }
        let is_read = essential(i) || matches!(treatment, Treatment::Synced | Treatment::InsertOnly);
        if is_read && column.large_objects == Some(LargeObjects::Uncarried) {
            return Err(uncarried(table, &column.name));
        }
        match theirs
            .map(|theirs| (theirs, convert::reading(i, column, Given::of(mapping, i, theirs, is_staged))))
        {
            Some((_, Some((reading, matched)))) => {
                columns.push(Some(SideColumn { untranslated: mapping.untranslated(i), ..matched }));
                readings.extend(is_read.then_some(reading));
            }
            Some((theirs, None)) if is_read => {
                let message =
                    format!("column \"{}\" of table {} cannot be converted", column.name, table.shown());
                let (from, to) = (theirs.ty.name.as_str(), column.ty.name.as_str());
                return Err(Error::new(Code::DatatypeMismatch, message)
                    .detail(format!("It is {from} at the source and {to} here."))
                    .hint("Map it with syncunit_map_column, or leave it out with ignore.")
                    .awaiting_mapping());
            }
            _ => columns.push(None),
        }
        treatments.push(treatment);
    }
    if !treatments.contains(&Treatment::Synced) && table.key.is_empty() {
        let message = format!("table {} has no column to compare with its source", table.shown());
        return Err(Error::new(Code::UndefinedColumn, message)
            .hint("Columns are matched by name, or by syncunit_map_column.")
            .awaiting_mapping());
    }
    if let Some(name) = &config.options.version_column
        && table.relation.position(name).is_none_or(|column| {
            treatments[column] != Treatment::Synced || table.key.is_empty() || table.key.contains(&column)
        })
    {
        return Err(Error::invalid(format!(
            "column \"{name}\" cannot be the version column of table {}",
            table.shown()
        ))
        .detail("The table must have a key, and the column must be compared and outside that key.")
        .hint("Set another version_column with syncunit_set_table, or '' for none."));
    }
    if let (Some(parent), Some(join)) = (&parent, &table.parent_join)
        && let Some(&column) = join
            .parent_columns
            .iter()
            .find(|&&column| !parent.has(&[column]) || join.parent.own_id == Some(column))
    {
        return Err(missing(&join.parent, source, column));
    }

    let mut notes = Vec::from_iter(one_sided(table, "here", &only_here));

    notes.extend(one_sided(table, "here as generated", &generated_here));
    let treatments = Treatments { table: table.clone(), of: treatments.into() };
    let misdirected = generated::misdirected(mapping, &view, &treatments)?;
    let lookups =
        view.lookups.iter().map(|&column| (column, sql!("t.{flaw}", flaw = flaw_name(column)))).collect_vec();
    // The columns whose flaw leaves it open whether a selection includes the row. A local id in the key is not among
    // them: an id that stands for no row here cannot be one that a selection names.
    let picks = |column: usize| {
        let is_id = matches!(mapping.values[column], Some(MappedValue::Id(..)));
        (!is_id && (table.key.contains(&column) || table.upward().contains(&column)))
            || table.is_in_filter(column)
    };
    let adrift = lookups
        .iter()
        .filter(|lookup| picks(lookup.0))
        .map(|(_, flaw)| sql!("{flaw} IS NOT NULL", flaw))
        .collect_vec();
    let adrift = (!adrift.is_empty()).then(|| Sql::any(adrift));
    let is_sharded = source.sharding.or(table.relation.sharding).is_some();
    Ok(TablePair {
        treatments,
        destination: Side::destination(table),
        source: Rc::new(Side {
            number: 1,
            table: table.clone(),
            from: view.from,
            columns,
            parent,
            adrift,
            only: None,
            is_grouped: false,
        }),
        server,
        is_staged,
        source_table: source.name.sql().as_str().to_owned(),
        source_size: matches!(source.kind, 'r' | 'p' | 'm').then_some(source.size),
        is_sharded,
        // Citus cannot look up a list of ranges.
        lead: lead(mapping).filter(|_| !is_sharded),
        readings,
        notes,
        unmapped: mapping.unmapped(),
        lookups,
        misdirected,
    })
}

fn lead(Mapping { table, source, values, .. }: &Mapping) -> Option<usize> {
    let is_free = |column: &usize| table.scope_value(*column).is_none();
    let (lead, &column) = table.key.iter().find_position(|column| is_free(column))?;
    let theirs = match values[column].as_ref()? {
        MappedValue::Same(place) => &source.columns[*place],
        MappedValue::Formula(formula, None) if formula.is_column => &source.columns[formula.reads[0]],
        _ => return None,
    };
    let leads = |key: &Vec<String>| {
        key.iter().filter_map(|name| table.relation.position(name)).find(is_free) == Some(column)
    };
    let here = table.columns()[column].ty.is_integer() && table.relation.keys.iter().any(leads);
    let there = theirs.ty.is_integer() && source.keys.iter().any(|key| key[0] == theirs.name);
    (here && there && (source.heirs.is_empty() || table.relation.heirs_apart)).then_some(lead)
}

pub fn missing(table: &Table, source: &Relation, column: usize) -> Error {
    let name = &table.columns()[column].name;
    let must = "A column of the key, or of the link with a parent, must be compared.";
    let error = |state: &str| {
        Error::new(Code::UndefinedColumn, format!("column \"{name}\" of table {} is {state}", table.shown()))
            .detail(format!("Without it, rows cannot be matched with those of {}.", source.shown))
    };
    if table.own_id == Some(column) {
        let hint = format!(
            "Have its references translated: syncunit_set_table(..., local_id => {}).",
            Sql::text(name).as_str()
        );
        error("this database's own id").hint(hint).awaiting_mapping()
    } else if table.ignores(name) {
        error("ignored").hint(must)
    } else {
        error("missing at the source")
            .hint(format!("{must} Map it with syncunit_map_column, or set another key."))
            .awaiting_mapping()
    }
}

fn uncarried(table: &Table, column: &str) -> Error {
    Error::unsupported(format!(
        "the large objects of column \"{column}\" of table {} cannot be copied",
        table.shown()
    ))
    .detail(
        "A copy gets another number, so it cannot be in an array, a key, a link, a reference or a history.",
    )
    .hint("Leave the column out with ignore.")
    .awaiting_mapping()
}

fn overlap(table: &Table, owner: &str, column: &str) -> Error {
    Error::new(
        Code::DuplicateObject,
        format!("column \"{column}\" of table {} would have two sources", table.shown()),
    )
    .detail(format!(
        "Entities \"{}\" and \"{owner}\" would both write it in the same rows.",
        table.config.entity
    ))
    .hint("List it in the ignore of one of them, or give each its own rows with scope.")
}
