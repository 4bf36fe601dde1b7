//! The verbs that make, check and remove a set-up.

use std::io::Write;

use engine::error::{Code, Error, Result};
use serde_json::json;

use super::ending::Ending;
use crate::project::Project;
use crate::set_up_file::{SetUpFile, file_error};
use crate::{output, state, terminal};

/// It leaves the destination as it is.
pub fn init(project: &Project, schema: &str, tables: Option<Vec<String>>) -> Result<Ending> {
    let path = Project::path_in(&project.options);
    if path.exists() {
        return Err(Error::new(Code::DuplicateObject, format!("{} exists already", path.display()))
            .hint("Remove it, or pass another file with --config."));
    }
    let (destination, sources) = (project.connect()?, project.source_addresses()?);
    if destination.has_extension() && project.options.source.is_none() {
        return Err(Error::invalid(
            "the destination has the extension, which reads a source through a foreign server",
        )
        .hint("Pass that server's name with --source."));
    }
    if !destination.has_extension() && sources.is_empty() {
        return Err(Error::invalid("no source is given").hint("Pass --from URL."));
    }
    let arguments = json!({ "schema": schema, "source": project.source_name()?, "tables": tables });
    let suggested = destination.rehearsal(|| destination.run("suggest", arguments))?;
    let file = SetUpFile {
        to: Some(project.destination_address()?.without_password()),
        from: sources.iter().map(|(name, address)| (name.clone(), address.without_password())).collect(),
        set_up: serde_json::from_str(suggested[0].get("suggest"))
            .map_err(|error| Error::internal(error.to_string()))?,
        ..SetUpFile::default()
    };
    let text = file.to_text()?;
    let written = std::fs::File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| file_error("write", &path, &error).hint("Pass another file with --config."))?;
    terminal::tell(&format!(
        "Wrote {}, with these entities: {}.",
        path.display(),
        engine::words::listed(file.entities().iter().map(String::as_str))
    ));
    terminal::tell("It says why each table is in or out. Read it, and then run: syncunit compare");
    if output::is_json() { output::json(&suggested) } else { Ok(()) }.map(|()| Ending::Done)
}

pub fn check(project: &Project, entity: Option<String>) -> Result<Ending> {
    let (destination, entity) = project.connect_with_set_up(entity)?;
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
    destination.call("set_base", json!({ "entity": entities.as_deref().unwrap_or("*"), "side": side }))?;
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
