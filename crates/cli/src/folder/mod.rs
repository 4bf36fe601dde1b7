//! Rows as files. In: a folder of YAML and CSV files. Out: a bundle, which the engine takes as a source. `dump` goes the
//! other way.
//!
//! `listing.rs` finds the files, `yaml.rs` and `csv.rs` parse them into `Node`s, `gather.rs` makes those into `Rows`, and
//! `flatten.rs` replaces their nesting and their references by ids.

mod csv;
pub mod dump;
mod emit;
mod flatten;
mod gather;
mod issuers;
mod keys;
mod listing;
mod names;
mod node;
mod place;
mod rows;
mod spelling;
mod unreadable;
mod yaml;

use std::path::PathBuf;

use engine::error::{Error, Result};
use engine::model::FiledTable;
pub use listing::named_tables;
use rows::Rows;
use serde_json::{Value, json};
pub use spelling::FileSettings;

use crate::destination::Destination;
use crate::records::Record;

/// A folder, and how its files are read.
pub struct FolderSource {
    pub path: PathBuf,
    /// What the destination knows it by.
    pub name: String,
    pub settings: FileSettings,
}

/// A folder that has been read.
pub struct LoadedFolder {
    pub tables: Vec<FiledTable>,
    rows: Rows,
    /// As a function's argument.
    bundle: String,
}

/// Describes the tables of these entities, in the transaction that is open.
pub fn describe(destination: &Destination, entities: Option<&str>) -> Result<Vec<FiledTable>> {
    let described = destination.run("folder_tables", json!({ "entity": entities }))?;
    serde_json::from_str(described[0].get("folder_tables"))
        .map_err(|error| Error::internal(error.to_string()))
}

impl FolderSource {
    /// Reads the files of these tables, in the transaction that is open.
    pub fn load(&self, tables: Vec<FiledTable>) -> Result<LoadedFolder> {
        let rows = gather::read(self, &tables, |_| true)?;
        let folder = flatten::flatten(self, &tables, &rows)?;
        let bundle = format!("\\x{}", hex::encode(engine::flow::folder::pack(folder)?));
        Ok(LoadedFolder { tables, rows, bundle })
    }
}

impl LoadedFolder {
    /// The set-up's tables that have no file.
    pub fn unfiled(&self) -> impl Iterator<Item = &str> {
        self.tables
            .iter()
            .zip(&self.rows)
            .filter(|(table, rows)| table.is_asked && rows.is_none())
            .map(|(table, _)| &*table.shown)
    }

    /// Calls a function with the folder as its source, in the transaction that is open.
    pub fn run(
        &self,
        destination: &Destination,
        function: &str,
        mut arguments: Value,
    ) -> Result<Vec<Record>> {
        arguments["bundle"] = json!(self.bundle);
        destination.run(&format!("folder_{function}"), arguments)
    }

    /// An error with file and line, if a call has failed with this message for a value that its type cannot read. The call's
    /// transaction must have ended.
    pub fn explain(&self, destination: &Destination, message: &str) -> Option<Error> {
        let find = || destination.wire.call(|| unreadable::find(&self.tables, &self.rows));
        message.starts_with("could not read table").then(find)?.ok()?
    }
}
