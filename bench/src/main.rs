//! `make bench`. Each figure is a median of alternating rounds, and each result is checked.

mod base;
mod capture;
mod command;
mod dealers;
mod drifts;
mod files;
mod folder;
mod forms;
mod huge;
mod interrupts;
mod light;
mod load;
mod local_ids;
mod measure;
mod screen;
mod shapes;
mod statements;
mod tables;
mod tree;
mod views;

use forms::{IN_SYNC, LIGHT, MANY, SOME};

fn main() {
    let only: Vec<_> = std::env::args()
        .skip(1)
        .flat_map(|name| match name.as_str() {
            "huge" => vec!["huge_indexed".to_owned(), "huge_unindexed".to_owned()],
            _ => vec![name],
        })
        .collect();
    let benchmarks: [(&str, fn()); 28] = [
        ("normal", || drifts::measure(3_000, &[&[IN_SYNC, LIGHT][..], &SOME, &MANY].concat())),
        ("tenfold", || drifts::measure(30_000, &[IN_SYNC, LIGHT])),
        ("large", || drifts::measure(30_000, &[SOME, MANY].concat())),
        ("base", base::against_a_mirror),
        ("peers", light::all),
        ("references", shapes::references),
        ("load", load::first_load),
        ("updates", load::updates),
        ("snapshots", shapes::snapshots),
        ("surrogate", shapes::surrogate_keys),
        ("local_ids", local_ids::against_none),
        ("tables", tables::growth),
        ("statements", statements::counts),
        ("command", command::light_drift),
        ("command_verify", command::verify),
        ("command_tables", command::many_tables),
        ("folder", folder::dump_and_plan),
        ("screen", screen::lists),
        ("dealers", dealers::many_sources),
        ("capture", capture::refreshes),
        ("writers", capture::writers),
        ("views", views::refreshes),
        ("shop", tree::shop),
        ("first_copy", tree::first_copy),
        ("files", files::copies),
        ("huge_indexed", huge::with_an_index),
        ("huge_unindexed", huge::without_an_index),
        ("interrupts", interrupts::latency),
    ];
    let names = benchmarks.map(|(name, _)| name);
    assert!(only.iter().all(|name| names.contains(&name.as_str())), "ONLY takes some of {names:?}");
    for (name, benchmark) in benchmarks.into_iter().filter(|(name, _)| {
        (only.is_empty() && !name.starts_with("huge")) || only.iter().any(|wanted| wanted == name)
    }) {
        println!("\n== {name}");
        benchmark();
    }
}
