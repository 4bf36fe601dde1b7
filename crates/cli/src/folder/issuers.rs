//! The file `.syncunit`, which says for each table whose files have ids which database has handed those out.

use std::collections::BTreeMap;
use std::path::Path;

use engine::error::{Error, Result};

use crate::set_up_file::file_error;

pub const FILE: &str = ".syncunit";

/// A digest of the database's identity, by the table's label.
pub type Issuers = BTreeMap<String, String>;

pub fn read(folder: &Path) -> Result<Issuers> {
    let path = folder.join(FILE);
    match std::fs::read_to_string(&path) {
        Ok(text) => toml::from_str(&text).map_err(|_| {
            Error::invalid(format!("{} is damaged", path.display()))
                .hint("Restore it, or remove it and dump again.")
        }),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Issuers::new()),
        Err(error) => Err(file_error("read", &path, &error)),
    }
}

pub fn text(issuers: &Issuers) -> String {
    let lines = toml::to_string(issuers).expect("it has only texts");
    format!(
        "# Which database the ids in each table's files are from. syncunit dump keeps this file.\n{lines}"
    )
}
