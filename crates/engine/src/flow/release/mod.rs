//! Releases: reviewed instances, frozen into a bundle that is the source of a run elsewhere.

mod export;
mod ids;
mod import;

use std::collections::BTreeMap;

pub use export::export_units;
pub use import::import_units;
use itertools::Itertools;

use crate::model::Table;

/// The options of a table that exporter and importer must agree on. If they differed, the same rows would mean other
/// changes.
fn set_up(table: &Table) -> BTreeMap<String, Vec<String>> {
    let names = |wanted: &dyn Fn(usize, &String) -> bool| {
        let columns =
            table.columns().iter().enumerate().filter(|(place, column)| wanted(*place, &column.name));
        columns.map(|(_, column)| column.name.clone()).sorted().collect()
    };
    let options = [
        ("key", names(&|place, _| table.shown_key().contains(&place))),
        ("local_id", names(&|place, _| table.holds_ids(place))),
        (
            "insert_only",
            names(&|_, name| {
                table.config.options.insert_only.contains(name) || table.config.options.stamps.contains(name)
            }),
        ),
        ("filter", Vec::from_iter(table.config.options.filter.clone())),
        ("ignore", names(&|place, name| table.ignores(name) && table.is_in_filter(place))),
    ];
    options.into_iter().map(|(option, values)| (option.to_owned(), values)).collect()
}
