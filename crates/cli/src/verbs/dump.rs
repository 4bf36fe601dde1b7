//! `syncunit dump`. It writes to no database.

use std::path::PathBuf;

use engine::error::{Error, Result};
use serde_json::json;

use super::ending::Ending;
use crate::folder::dump::Dumped;
use crate::project::Project;
use crate::{folder, output, terminal};

pub fn dump(project: &Project, folder: Option<PathBuf>, entity: Option<String>) -> Result<Ending> {
    if project.options.from.is_some() && project.given_database().is_none() {
        return Err(Error::invalid("--from names a folder, and a dump reads a database")
            .hint("Run syncunit dump DIR --from URL."));
    }
    let path = folder.or_else(|| project.folder_path()).ok_or_else(|| {
        Error::invalid("no folder is given").hint("Run syncunit dump DIR, or set folder in syncunit.toml.")
    })?;
    let (source, addresses) = (project.source_name()?, project.source_addresses()?);
    let address = addresses.get(&source).ok_or_else(|| {
        Error::invalid("no database to dump is given").hint("Pass --from URL, which may be the destination.")
    })?;
    let is_the_destination = address.without_password() == project.destination_address()?.without_password();
    // Only the destination knows the set-up's keys and references.
    let destination = project.connect_to_a_set_up()?;
    let tables = destination.without_a_trace(|| {
        let named = project.import_set_up(&destination, entity)?;
        folder::describe(&destination, named.as_deref())
    })?;
    let source = Some(source.as_str()).filter(|_| !is_the_destination);
    let Dumped { written, unchanged, removed, others } =
        destination.wire.call(|| folder::dump::dump(&tables, source, &project.folder_at(path.clone())?))?;
    if let Some(first) = others.first() {
        let warning = Error::warning(format!(
            "no dump has written {} of the files, such as {}",
            others.len(),
            first.display()
        ));
        terminal::warning(&warning.hint("They stay, and their rows are read with the others."));
    }
    terminal::tell(&format!(
        "Files in {}: {written} written, {unchanged} unchanged, {removed} removed.",
        path.display()
    ));
    let counts = json!([{ "written": written, "unchanged": unchanged, "removed": removed }]);
    if output::is_json() { output::raw(format!("{counts}\n").as_bytes()) } else { Ok(()) }
        .map(|()| Ending::Done)
}
