//! The verbs that find and show differences. None writes a user's table.

use std::path::Path;

use engine::catalog::{find_table, schema_name};
use engine::error::{Code, Error, Result};
use engine::flow::compare::verify;
use engine::model::Origin;
use engine::words::{Method, Word};
use itertools::Itertools;
use serde_json::{Value, json};

use super::ending::Ending;
use crate::destination::Destination;
use crate::functions::Function;
use crate::keeping::Keeping;
use crate::options::{Compare, Pick, UnitNames, Verify};
use crate::project::Project;
use crate::records::{self, Record};
use crate::set_up_file::file_error;
use crate::{output, terminal, units};

pub fn verify(project: &Project, mut options: Verify) -> Result<Ending> {
    let names_tables =
        !(options.schemas.is_empty() && options.tables.is_empty() && options.ignore.is_empty());
    if names_tables && project.folder()?.is_some() {
        return Err(Error::invalid("a folder is only verified by the set-up")
            .hint("Leave out --schema, --table and --ignore."));
    }
    let tables = if names_tables
        || (project.file.is_none() && options.entity.is_none() && project.given_database().is_some())
    {
        verify_without_set_up(project, &options)?
    } else {
        let (destination, entity) = project.connect_with_set_up(options.entity.take())?;
        options.entity = entity;
        project.call_with_source(&destination, "verify", json!(options))?
    };
    output::table(
        &tables,
        &["table_name", "status", "rows", "inserts", "updates", "deletes", "keys", "error"],
    )?;
    Ok(Ending::of(&tables, |table| match table.get("status") {
        "equal" => Ending::Done,
        "different" => Ending::Open,
        _ => Ending::Failed,
    }))
}

fn verify_without_set_up(project: &Project, options: &Verify) -> Result<Vec<Record>> {
    let verify = verify::Verify {
        method: Method::parse(options.method.as_deref())?,
        origin: Origin::new(Some(project.source_name()?), options.source_schema.clone()),
        max_keys: options.max_keys,
        recheck: options.recheck.clone(),
    };
    let (wire, function) = (project.connect()?.wire, Function::find("verify", [].iter())?);
    wire.require_encoding()?;
    let tables: Vec<_> = wire.call(|| {
        let schemas = if options.schemas.is_empty() { &["public".to_owned()][..] } else { &options.schemas };
        let schemas: Vec<_> = schemas
            .iter()
            .filter(|_| options.tables.is_empty())
            .map(|name| schema_name(name))
            .try_collect()?;
        let tables: Vec<_> = options.tables.iter().map(|name| find_table(name)).try_collect()?;
        let found = verify::verify_schemas(
            &schemas,
            Some(&tables[..]).filter(|it| !it.is_empty()),
            &options.ignore,
            &verify,
        )?;
        found.iter().map(|rows| records::read(&function.columns, rows)).flatten_ok().collect()
    })?;
    // An empty result would read as "equal".
    if tables.is_empty() {
        return Err(Error::new(Code::UndefinedTable, "neither side has a table in that schema")
            .hint("Name another with --schema."));
    }
    Ok(tables)
}

fn list_units(units: &[Record]) -> Result<Ending> {
    output::table(
        units,
        &[
            "unit_id", "entity", "label", "key", "change", "inserts", "updates", "deletes", "requires",
            "status", "reason",
        ],
    )?;
    let counts = units.iter().map(|unit| unit.get("status")).counts().into_iter().sorted();
    let counts = counts.map(|(status, count)| format!("{count} {status}")).join(", ");
    let is_open = units.iter().any(|unit| unit.get("status") != "kept");
    terminal::tell(&match units.first() {
        None => "No differences.".to_owned(),
        Some(unit) if is_open && units.iter().all(|it| ["kept", "blocked"].contains(&it.get("status"))) => {
            format!("Run {}: {counts}. Next: syncunit diff UNIT.", unit.get("run_id"))
        }
        Some(unit) if is_open => format!(
            "Run {}: {counts}. Next: syncunit diff UNIT, then syncunit apply UNIT.",
            unit.get("run_id")
        ),
        Some(unit) => format!("Run {}: {counts}. There is nothing to apply.", unit.get("run_id")),
    });
    Ok(Ending::open_if(is_open))
}

pub fn compare(project: &Project, mut options: Compare) -> Result<Ending> {
    let (destination, entity) = project.connect_with_set_up(options.entity.take())?;
    options.entity = entity;
    list_units(&project.call_with_source(&destination, "compare", json!(options))?)
}

/// Calls a function that takes units, in the transaction that is open.
pub fn with_units(
    project: &Project,
    destination: &Destination,
    function: &str,
    names: &UnitNames,
    mut arguments: Value,
) -> Result<Vec<Record>> {
    arguments["units"] = json!(units::find(project, destination, function, names)?);
    destination.run(function, arguments)
}

pub fn call(project: &Project, function: &str, names: &UnitNames, arguments: Value) -> Result<Vec<Record>> {
    let destination = project.connect_to_runs()?;
    destination.transaction(|| with_units(project, &destination, function, names, arguments))
}

pub fn diff(project: &Project, names: &UnitNames, pull: Option<String>) -> Result<Ending> {
    let destination = project.connect_to_runs()?;
    let (values, keeping) = destination.transaction(|| {
        let values = with_units(project, &destination, "diff", names, json!({ "pull": pull }))?;
        Keeping::among(&destination, &values).map(|keeping| (values, keeping))
    })?;
    output::diff(&values, &keeping).map(|()| Ending::open_if(!values.is_empty()))
}

fn print_texts(texts: &[Record], column: &str) -> Result<Ending> {
    match output::is_json() {
        true => output::json(texts),
        false => texts.iter().try_for_each(|text| output::raw(format!("{}\n", text.get(column)).as_bytes())),
    }
    .map(|()| Ending::Done)
}

pub fn script(project: &Project, pick: &Pick, reverse: bool) -> Result<Ending> {
    let mut arguments = json!(pick);
    arguments["reverse"] = json!(reverse);
    print_texts(&call(project, "script", &pick.units, arguments)?, "script")
}

pub fn report(project: &Project, run: Option<i64>) -> Result<Ending> {
    let destination = project.connect_to_runs()?;
    let page = destination.transaction(|| {
        let last = || destination.query(&[("run_id", "bigint")], &units::last_run(project));
        let run = run.map_or_else(|| last().map(|last| last[0].number("run_id")), Ok)?;
        destination.run("report", json!({ "run_id": run }))
    })?;
    print_texts(&page, "report")
}

pub fn settle(
    project: &Project,
    names: &UnitNames,
    keep: &str,
    columns: Option<Vec<String>>,
    changes: Option<Vec<i64>>,
) -> Result<Ending> {
    let units =
        call(project, "settle", names, json!({ "keep": keep, "columns": columns, "changes": changes }))?;
    list_units(&units).map(|_| Ending::open_if(units.iter().any(|unit| unit.get("status") == "blocked")))
}

pub fn approve(project: &Project, names: &UnitNames, comment: Option<String>) -> Result<Ending> {
    let destination = project.connect_to_runs()?;
    // The names are looked up once, so that a compare in between cannot change what the answer means.
    let units = destination.transaction(|| units::find(project, &destination, "approve", names))?;
    let shown =
        engine::words::listed(units.iter().map(i64::to_string).collect_vec().iter().map(String::as_str));
    if !units.is_empty()
        && !project.confirm(&format!("Approve the units {shown}, with the rows that they require?"))?
    {
        return Ok(Ending::Open);
    }
    destination.call("approve", json!({ "units": units, "comment": comment }))?;
    terminal::tell(&format!("These units are approved: {shown}."));
    output::table(&[], &[]).map(|()| Ending::Done)
}

pub fn export(project: &Project, names: &UnitNames, path: &Path) -> Result<Ending> {
    if path.exists() && !project.confirm(&format!("Replace {}?", path.display()))? {
        return Ok(Ending::Open);
    }
    let exported = call(project, "export_units", names, json!({}))?;
    let bundle = hex::decode(exported[0].get("export_units").trim_start_matches("\\x"))
        .map_err(|error| Error::internal(error.to_string()))?;
    std::fs::write(path, bundle)
        .map_err(|error| file_error("write", path, &error).hint("Pass another --output."))?;
    terminal::tell(&format!("Wrote {0}. At the next database, run: syncunit import {0}", path.display()));
    output::table(&[], &[]).map(|()| Ending::Done)
}

pub fn import(project: &Project, path: &Path) -> Result<Ending> {
    let bundle = std::fs::read(path).map_err(|error| {
        file_error("read", path, &error).hint("Pass a file that syncunit export has written.")
    })?;
    let (destination, _) = project.connect_with_set_up(None)?;
    list_units(&destination.call("import_units", json!({ "bundle": format!("\\x{}", hex::encode(bundle)) }))?)
}
