//! Brings a folder up to date with a dump. It removes no file that a dump has not written.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use engine::error::{Code, Error, Result};

use super::render::heading;
use crate::folder::listing::entries;
use crate::set_up_file::file_error;

#[derive(Default)]
pub struct Dumped {
    pub written: usize,
    pub unchanged: usize,
    pub removed: usize,
    /// The files of the dumped tables that no dump has written. They stay, and their rows are read with the others.
    pub others: Vec<PathBuf>,
}

/// Whether the file starts with the heading of its own path. A copy that someone has made as a start for a new row does not.
fn is_dumped(text: &[u8], path: &str) -> bool {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).starts_with(heading(path).as_bytes())
}

/// `stems` are the names of the dumped tables, and `files` has the texts by their paths in the folder. Before anything
/// is written, `admit_others` may refuse the files that stay.
pub fn write(
    folder: &Path,
    stems: &[String],
    files: &BTreeMap<String, String>,
    admit_others: impl FnOnce(&[PathBuf]) -> Result<()>,
) -> Result<Dumped> {
    let failed =
        |doing, path: &Path, error| file_error(doing, path, &error).hint("Remove the cause, and dump again.");
    std::fs::create_dir_all(folder).map_err(|error| failed("make", folder, error))?;
    let mut present = Vec::new();
    for entry in entries(folder)? {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if path.is_dir() && stems.contains(&name) {
            present.extend(
                entries(&path)?.iter().map(|it| format!("{name}/{}", it.file_name().to_string_lossy())),
            );
        } else if name.rsplit_once('.').is_some_and(|(stem, _)| stems.iter().any(|it| it == stem)) {
            present.push(name);
        }
    }
    let (mut dumped, mut due, mut gone) =
        (Dumped::default(), files.iter().collect::<BTreeMap<_, _>>(), Vec::new());
    for name in present.iter().chain(files.keys().filter(|name| name.starts_with('.'))) {
        let path = folder.join(name);
        let text = match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            text => text.map_err(|error| failed("read", &path, error))?,
        };
        match files.get(name) {
            Some(new) if new.as_bytes() == text => {
                dumped.unchanged += usize::from(due.remove(name).is_some() && !name.starts_with('.'))
            }
            // A dump that was interrupted may have left the beginning of a file.
            Some(new)
                if is_dumped(&text, name) || name.starts_with('.') || new.as_bytes().starts_with(&text) =>
            {
                gone.push(path)
            }
            Some(_) => {
                return Err(Error::new(Code::DuplicateObject, format!("{} is in the way, and no dump has written it", path.display()))
                    .hint("Nothing was written. Remove the file if the database has its rows, or dump to another folder."));
            }
            None if is_dumped(&text, name) => {
                dumped.removed += 1;
                gone.push(path);
            }
            None => dumped.others.push(path),
        }
    }
    if !dumped.others.is_empty() {
        admit_others(&dumped.others)?;
    }
    // A file is replaced by a new one, so that nothing is written through a link.
    for path in gone.iter().filter(|path| path.symlink_metadata().is_ok()) {
        std::fs::remove_file(path).map_err(|error| failed("remove", path, error))?;
    }
    for stem in stems.iter().filter(|stem| {
        due.keys().any(|name| name.strip_prefix(*stem).is_some_and(|rest| rest.starts_with('/')))
    }) {
        std::fs::create_dir_all(folder.join(stem))
            .map_err(|error| failed("make", &folder.join(stem), error))?;
    }
    for (name, text) in due {
        let path = folder.join(name);
        std::fs::File::create_new(&path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|error| failed("write", &path, error))?;
        dumped.written += usize::from(!name.starts_with('.'));
    }
    Ok(dumped)
}
