//! Releases: approved instances, frozen into a bundle that is the source of a run elsewhere.

mod export;
mod import;

pub use export::export_units;
pub use import::import_units;

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::model::{Entity, Table};
use crate::words::Target;

/// An instance must be known by a key that means the same in both databases, and be no more than its rows.
fn admit(entity: &Entity) -> Result<()> {
    let main = entity.main();
    let why = match () {
        () if main.key.is_empty() => "Its main table has no key.",
        () if main.key.iter().any(|column| main.translated.contains_key(column)) => {
            "Its key holds a local id."
        }
        () if !entity.config.scope.is_empty() => "It has a scope.",
        () if entity.tables.iter().any(|table| table.config.target != Target::Copy || table.appends()) => {
            "It is no plain copy."
        }
        () if entity.tables.iter().any(|table| !table.config.files.is_empty()) => {
            "It points to files, which bundles do not carry."
        }
        () => return Ok(()),
    };
    Err(Error::new(
        Code::ERRCODE_FEATURE_NOT_SUPPORTED,
        format!("entity \"{}\" cannot be part of a release", entity.name()),
    )
    .detail(why)
    .hint("Compare it with its source instead."))
}

/// Under other options than these, the same rows would mean other changes.
fn set_up(table: &Table) -> BTreeMap<String, Vec<String>> {
    let names = |wanted: &dyn Fn(usize, &String) -> bool| {
        let columns =
            table.columns().iter().enumerate().filter(|(place, column)| wanted(*place, &column.name));
        columns.map(|(_, column)| column.name.clone()).sorted().collect()
    };
    let options = [
        ("key", names(&|place, _| table.key.contains(&place))),
        (
            "local_id",
            names(&|place, _| table.local_id == Some(place) || table.translated.contains_key(&place)),
        ),
        ("insert_only", names(&|_, name| table.config.insert_only.contains(name))),
        ("filter", Vec::from_iter(table.config.filter.clone())),
        ("ignore", names(&|place, name| table.ignores(name) && table.is_in_filter(place))),
    ];
    options.into_iter().map(|(option, values)| (option.to_owned(), values)).collect()
}
