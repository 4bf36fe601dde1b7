//! The verbs that make, check and remove a set-up.

use std::io::Write;
use std::path::{Path, PathBuf};

use engine::error::{Code, Error, Result};
use engine::model::RelationName;
use engine::sql::Sql;
use itertools::Itertools;
use serde_json::{Value, json};

use super::ending::Ending;
use crate::destination::Destination;
use crate::project::Project;
use crate::set_up_file::{SetUpFile, file_error};
use crate::{folder, output, state, terminal};

/// It leaves the destination as it is.
pub fn init(
    project: &Project,
    schema: &str,
    tables: Option<Vec<String>>,
    folder: Option<PathBuf>,
) -> Result<Ending> {
    let path = Project::path_in(&project.options);
    if path.exists() {
        return Err(Error::new(Code::DuplicateObject, format!("{} exists already", path.display()))
            .hint("Remove it, or pass another file with --config."));
    }
    let (destination, sources) = (project.connect()?, project.source_addresses()?);
    let filled = project.folder_path();
    if destination.has_extension() && project.options.source.is_none() && filled.is_none() {
        return Err(Error::invalid(
            "the destination has the extension, which reads a source through a foreign server",
        )
        .hint("Pass that server's name with --source."));
    }
    if !destination.has_extension() && sources.is_empty() && filled.is_none() {
        return Err(Error::invalid("no source is given").hint("Pass --from with a database or a folder."));
    }
    let suggested = destination.rehearsal(|| {
        let arguments = match &filled {
            // Files have the destination's form, so the destination stands in for their source.
            Some(folder) => {
                let tables = tables.map_or_else(|| tables_with_files(&destination, folder, schema), Ok)?;
                json!({ "schema": schema, "source_schema": schema, "tables": tables })
            }
            None => json!({ "schema": schema, "source": project.source_name()?, "tables": tables }),
        };
        destination.run("suggest", arguments)
    })?;
    let mut file = SetUpFile {
        to: Some(project.destination_address()?.without_password()),
        from: sources.iter().map(|(name, address)| (name.clone(), address.without_password())).collect(),
        set_up: serde_json::from_str(suggested[0].get("suggest"))
            .map_err(|error| Error::internal(error.to_string()))?,
        ..SetUpFile::default()
    };
    if let Some(folder) = folder.as_ref().or(filled.as_ref()) {
        (file.folder, file.from) = (Some(project.name_of_folder(folder)?.into()), Default::default());
        let entities = file.set_up.get_mut("entities").and_then(Value::as_array_mut).into_iter().flatten();
        entities
            .filter_map(Value::as_object_mut)
            .for_each(|it| it.retain(|field, _| !["source", "source_schema"].contains(&field.as_str())));
    }
    if file.entities().is_empty() {
        return Err(Error::unready("no table can be suggested")
            .detail("None is on both sides, has rows and is free of another set-up.")
            .hint("Name the tables with --table."));
    }
    let text = file.to_text()?;
    let written = std::fs::File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| file_error("write", &path, &error).hint("Pass another file with --config."))?;
    terminal::tell(&format!(
        "Wrote {}, with these entities: {}.",
        path.display(),
        engine::words::listed(file.entities().iter().map(String::as_str))
    ));
    let next = if folder.is_some() && filled.is_none() { "dump --from URL" } else { "compare" };
    terminal::tell(&format!("It says why each table is in or out. Read it, and then run: syncunit {next}"));
    if output::is_json() { output::json(&suggested) } else { Ok(()) }.map(|()| Ending::Done)
}

fn tables_with_files(destination: &Destination, folder: &Path, schema: &str) -> Result<Vec<String>> {
    let query = sql!(
        "SELECT schemaname::text, tablename::text FROM pg_catalog.pg_tables WHERE schemaname = {schema} ORDER BY 2",
        schema = Sql::text(&engine::catalog::schema_name(schema)?)
    );
    let all = destination.query(&[("schema", "text"), ("name", "text")], &query)?;
    let all = all
        .iter()
        .map(|it| RelationName { schema: it.get("schema").to_owned(), name: it.get("name").to_owned() })
        .collect_vec();
    match folder::named_tables(folder, &all.iter().collect_vec())? {
        none if none.is_empty() => {
            Err(Error::unready(format!("{} has no YAML or CSV file", folder.display()))
                .hint("To fill it from a database, pass that as --from, and the folder as --folder."))
        }
        named => Ok(named.into_iter().map(|table| all[table].sql().as_str().to_owned()).collect()),
    }
}

pub fn check(project: &Project, entity: Option<String>) -> Result<Ending> {
    let (destination, entity) = project.connect_with_set_up(entity)?;
    if project.folder()?.is_some() {
        // A verify reads each file and each value, and stores nothing.
        project.call_with_source(&destination, "verify", json!({ "entity": entity }))?;
    }
    let problems = destination.call("check", json!({ "entity": entity }))?;
    output::table(&problems, &["entity", "table_name", "severity", "problem", "hint"])?;
    if problems.is_empty() {
        terminal::tell("No problems.");
    }
    Ok(Ending::of(&problems, |it| if it.get("severity") == "error" { Ending::Failed } else { Ending::Done }))
}

pub fn set_base(project: &Project, entity: &str, side: &str) -> Result<Ending> {
    let (destination, entities) = project.connect_with_set_up(Some(entity.to_owned()))?;
    let meaning =
        if side == "here" { " Edits that were made at the destination can then be overwritten." } else { "" };
    if !project.confirm(&format!("Replace the base of {entity} with '{side}'?{meaning}"))? {
        return Ok(Ending::Open);
    }
    let arguments = json!({ "entity": entities.as_deref().unwrap_or("*"), "side": side });
    project.call_with_source(&destination, "set_base", arguments)?;
    terminal::tell("The base is set.");
    output::table(&[], &[]).map(|()| Ending::Done)
}

pub fn remove(project: &Project, entity: Option<String>) -> Result<Ending> {
    let destination = project.connect_to_runs()?;
    let what = entity
        .as_ref()
        .map_or("all of syncunit's tables".to_owned(), |entity| format!("entity \"{entity}\""));
    if !project.confirm(&format!("Remove {what}, with the base, the runs and the undo data?"))? {
        return Ok(Ending::Open);
    }
    match entity {
        Some(entity) => destination.call("remove_entity", json!({ "entity": entity })).map(drop),
        None => destination.wire.call(|| state::remove(destination.wire)),
    }?;
    output::table(&[], &[]).map(|()| Ending::Done)
}
