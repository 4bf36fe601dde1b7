//! Finds the files of each table in a folder, and reads their text.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use engine::error::{Code, Error, Result};
use engine::model::RelationName;
use engine::words::listed;
use itertools::Itertools;

use super::names::{find_name, table_label};
use super::place::FilePlace;
use crate::set_up_file::file_error;

/// The most that a folder's files may have together. All of it is held in memory, and sent as one value.
pub const MAX_BYTES: u64 = 200 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum FileFormat {
    Yaml,
    Csv,
}

pub struct RowFile {
    pub path: PathBuf,
    pub format: FileFormat,
    /// The table's place among those that were asked for.
    pub table: usize,
    /// Whether it lies in a folder that is named after its table, and so has a name of its own.
    pub is_of_an_instance: bool,
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn format_of(path: &Path) -> Option<FileFormat> {
    match extension(path).as_str() {
        "yaml" | "yml" => Some(FileFormat::Yaml),
        "csv" | "tsv" => Some(FileFormat::Csv),
        _ => None,
    }
}

/// A folder's entries in order, less hidden ones and the lock files of office programs.
pub fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    let all: Vec<_> = std::fs::read_dir(folder).and_then(Iterator::collect).map_err(|error| {
        file_error("read", folder, &error).hint("Check --from, or folder in syncunit.toml.")
    })?;
    let is_shown = |entry: &DirEntry| {
        let name = entry.file_name();
        ![".", "~$", "__MACOSX"].iter().any(|start| name.to_string_lossy().starts_with(start))
    };
    let shown = all.into_iter().filter(is_shown).sorted_by_cached_key(DirEntry::file_name).collect_vec();
    // A link in a pull request could bring any file of the machine into the plan's comment.
    match shown.iter().find(|entry| entry.file_type().is_ok_and(|it| it.is_symlink())) {
        Some(link) => Err(Error::invalid(format!("{} is a symbolic link", link.path().display()))
            .hint("Put the file itself there.")),
        None => Ok(shown),
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|it| it.is_dir())
}

/// The paths that an entry of the folder is or has.
fn paths_in(entry: &DirEntry) -> Result<Vec<PathBuf>> {
    Ok(if is_folder(entry) {
        entries(&entry.path())?.iter().map(DirEntry::path).collect()
    } else {
        vec![entry.path()]
    })
}

fn unread(path: &Path) -> Error {
    Error::invalid(format!("{} seems to have rows, and would not be read", path.display()))
        .hint("Save it as YAML or CSV, right in its table's folder or beside that. Otherwise move it away.")
}

fn stem(entry: &DirEntry) -> String {
    let path = entry.path();
    let stem = if is_folder(entry) { path.file_name() } else { path.file_stem() };
    percent_encoding::percent_decode_str(&stem.unwrap_or_default().to_string_lossy())
        .decode_utf8_lossy()
        .into_owned()
}

/// The files of these tables. One that is named after no table is an error, since a typing error would hide its rows.
pub fn list(folder: &Path, tables: &[&RelationName]) -> Result<Vec<RowFile>> {
    let labels = tables.iter().map(|name| table_label(name)).collect_vec();
    let (labels, mut files, mut bytes) = (labels.iter().map(String::as_str).collect_vec(), Vec::new(), 0);
    let mut others = Vec::new();
    for entry in entries(folder)? {
        let stem = stem(&entry);
        let table = find_name(&stem, &labels)
            .or_else(|miss| find_name(stem.trim_start_matches("public."), &labels).map_err(|_| miss));
        for path in paths_in(&entry)? {
            let Some(format) = format_of(&path) else {
                // Its rows would count as deleted, or the table as having no file.
                match table.as_ref().ok().filter(|_| {
                    !["md", "txt", "bak", "orig"].contains(&extension(&path).trim_end_matches('~'))
                }) {
                    Some(_) if is_folder(&entry) => return Err(unread(&path)),
                    table => others.extend(table.map(|&table| (table, path))),
                }
                continue;
            };
            let table = *table.as_ref().map_err(|miss| {
                Error::new(
                    Code::UndefinedTable,
                    format!("{} is named after no table of the set-up", entry.path().display()),
                )
                .hint(miss.hint(|| format!("The tables are: {}.", listed(labels.iter().copied()))))
            })?;
            bytes += path.metadata().map_or(0, |file| file.len());
            if bytes > MAX_BYTES {
                return Err(too_large(folder));
            }
            files.push(RowFile { path, format, table, is_of_an_instance: is_folder(&entry) });
        }
    }
    // A workbook may lie beside the CSV file that was saved from it.
    match others.iter().find(|(table, _)| files.iter().all(|file| file.table != *table)) {
        Some((_, path)) => Err(unread(path)),
        None => Ok(files),
    }
}

pub fn too_large(folder: &Path) -> Error {
    Error::new(
        Code::ProgramLimitExceeded,
        format!("the files in {} take over {} MB", folder.display(), MAX_BYTES >> 20),
    )
    .hint("Keep large tables in a database, and not in files.")
}

/// The places of those of the tables that have a file.
pub fn named_tables(folder: &Path, tables: &[&RelationName]) -> Result<Vec<usize>> {
    Ok(list(folder, tables)?.iter().map(|file| file.table).unique().collect())
}

impl RowFile {
    pub fn place(&self) -> FilePlace {
        FilePlace { file: self.path.display().to_string().into(), line: 1 }
    }

    /// A byte order mark decides the encoding, and else the setting does for CSV. All other files are in UTF-8.
    pub fn text(&self, setting: Option<&str>) -> Result<String> {
        let label = setting.filter(|_| self.format == FileFormat::Csv).unwrap_or("utf-8");
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            Error::invalid(format!("unknown encoding \"{label}\" under [files]"))
                .hint("Write one such as \"windows-1252\".")
        })?;
        let bytes = std::fs::read(&self.path).map_err(|error| file_error("read", &self.path, &error))?;
        let (text, encoding, is_malformed) = encoding.decode(&bytes);
        let flaw =
            text.find(|letter| letter == '\0' || (is_malformed && letter == char::REPLACEMENT_CHARACTER));
        match flaw.map(|at| self.place().at(text[..at].matches('\n').count() as u32 + 1)) {
            Some(place) => Err(place.error(format!("this is no text in {}", encoding.name())).hint(
                "Save the file as UTF-8. For CSV, you can also set encoding = \"windows-1252\" or the like under [files] in syncunit.toml.",
            )),
            None if let Some(line) = text.lines().position(|line| line.starts_with("<<<<<<< ")) => {
                Err(self.place().at(line as u32 + 1).error("the file has a conflict of a merge").hint("Resolve it, and remove its markers."))
            }
            None => Ok(text.into_owned()),
        }
    }
}
