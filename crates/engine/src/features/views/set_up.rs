//! Makes a table that follows a query.

use itertools::Itertools;

use super::query::Definition;
use crate::error::{Code, Error, Result};
use crate::flow::open;
use crate::flow::queries::NewView;
use crate::flow::result::rows_of;
use crate::flow::set_up::register;
use crate::flow::set_up::register::Reasons;
use crate::flow::set_up::validate::{Thoroughness, validate};
use crate::model::{Column, Origin, Relation, ViewConfig, sync_column};
use crate::seam::TableOid;
use crate::session::{Snapshot, Spool};
use crate::source::Use;
use crate::sql::Sql;
use crate::words::{listed, meant};
use crate::{catalog, session};

pub fn add_view(new: &NewView) -> Result<Vec<Spool>> {
    let (name, names) = (&new.entity, std::slice::from_ref(&new.entity));
    register::check_name(name)?;
    register::refuse_known(name)?;
    let invalid = |error: Error| {
        error
            .during(format!("invalid query for view \"{name}\""))
            .or_hint("Pass one SELECT over the source's tables.")
    };
    let definition =
        super::query::define(&new.source, &new.query, new.append, &new.search_path, &new.settings)
            .map_err(invalid)?;
    let columns = || definition.view.columns.iter().map(|column| column.name.as_str());
    let spell = |typed: &String| {
        meant(typed, columns()).map(str::to_owned).map_err(|miss| {
            Error::new(
                Code::UndefinedColumn,
                format!("the query of view \"{name}\" has no column \"{typed}\""),
            )
            .hint(miss.hint(|| format!("Its columns are: {}.", listed(columns()))))
        })
    };
    let key: Vec<_> = if new.key.is_empty() {
        definition.groups.clone()
    } else {
        new.key.iter().map(spell).try_collect()?
    };
    let key = key.into_iter().unique().collect_vec();
    let table = create_table(new, &definition, &key)?;
    let catalog = open::change(names, |config| {
        register::start(config, name, table, &Origin::new(new.source.clone(), None), None)?;
        config.entities.last_mut().expect("just added").settings = definition.settings;
        let table = config.tables.last_mut().expect("just added");
        (table.options.key, table.view, table.options.sequences) = (key, Some(definition.view), false);
        Ok(names.to_vec())
    })?;
    validate(&catalog, catalog.tables_of(names), Thoroughness::Keys).map_err(|error| {
        match error.is(Code::UniqueViolation) {
            true => error
                .during(format!("the key of view \"{name}\" is not unique"))
                .hint("Pass more columns as key."),
            false => error,
        }
    })?;
    let (sources, table) = (
        crate::flow::sources(&catalog, &Origin::default(), Use::Trial)?,
        &catalog.entity(name).expect("just added").tables[0],
    );
    let why = match Snapshot::pin(|| sources.tappings(&sources.pair(table)?))? {
        Ok(_) => "view; under capture it is refreshed by parts".to_owned(),
        Err(why) => format!("view; it is refreshed by a full compare, since {why}"),
    };
    sources.finish()?;
    let reasons = Reasons::from([(table.oid(), why)]);
    rows_of(
        "regclass, regclass, text[], text",
        register::described(&catalog, names, &reasons).map(|row| row[1..].to_vec()),
    )
}

fn can_adopt(new: &NewView, view: &ViewConfig, table: &Relation) -> bool {
    let is_stamp = |column: &Column| {
        column.name == sync_column::REFRESHED && column.ty.name.as_str() == "timestamp with time zone"
    };
    let takes_refreshes = table.columns.iter().any(is_stamp)
        && table.keys.iter().all(|key| key.iter().any(|name| name == sync_column::REFRESHED));
    view.columns.iter().all(|column| table.position(&column.name).is_some())
        && (!new.append || takes_refreshes)
        && (new.source.is_some() || view.tables.iter().all(|(name, _)| *name != table.name))
}

/// Creates the view's table, in the caller's schema unless its name has one. It gets a primary key so that an apply can
/// find its rows by index.
fn create_table(
    new: &NewView,
    Definition { view, not_null, .. }: &Definition,
    key: &[String],
) -> Result<TableOid> {
    let name = match new.table.as_deref().map(session::split_name).transpose()?.flatten() {
        Some(parts) => Sql::join(".", parts.iter().map(|part| Sql::name(part))),
        None => Sql::name(&new.entity),
    };
    let stamps = new.append.then_some(sync_column::REFRESHED);
    // An imported set-up may meet the tables that migrations have made.
    if new.table.is_some()
        && let Ok(known) =
            session::subtransaction(|| catalog::find_table(name.as_str()).and_then(catalog::describe_one))?
        && can_adopt(new, view, &known)
    {
        return Ok(known.oid);
    }
    let columns = view.columns.iter().map(|column| {
        sql!("{name} {ty}", name = Sql::name(&column.name), ty = Sql::from_server(column.ty.clone()))
    });
    let columns =
        stamps.iter().map(|&name| sql!("{name} pg_catalog.timestamptz NOT NULL", name)).chain(columns);
    let unique = (!key.is_empty()).then(|| {
        let kind = if key.iter().all(|name| not_null.contains(name)) { "PRIMARY KEY" } else { "UNIQUE" };
        sql!(
            "{kind} ({key})",
            kind,
            key = Sql::list(stamps.into_iter().chain(key.iter().map(String::as_str)).map(Sql::name))
        )
    });
    let create = sql!("CREATE TABLE {name} ({columns})", name, columns = Sql::list(columns.chain(unique)));
    session::with_caller_settings(|name| name == c"search_path", || create.run()).map_err(|error| {
        error.during(format!("could not create the table of view \"{}\"", new.entity)).or_hint(
            match new.table {
                Some(_) => "A table of that name must have all of the query's columns and not be read by it. To append, it needs a timestamptz sync_refreshed_at that is in each key.",
                None => "It is made in your current schema, under a name that must be free.",
            },
        )
    })?;
    catalog::find_table(name.as_str())
}
