//! The shape of `src/` that `docs/architecture.md` describes.

use std::collections::BTreeSet;
use std::path::Path;

/// A module uses only those of earlier layers.
const LAYERS: [&str; 8] = [
    "sql error",
    "words sketch",
    "pg",
    "model",
    "catalog source capture route files compare base graph store plan apply report",
    "survey",
    "flow",
    "api",
];

fn code(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|kind| kind == "rs") => std::fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
}

/// The first name of each path from the crate's root, also within `crate::{a, b::c}`.
fn used(code: &str) -> BTreeSet<&str> {
    let lists = code.split("crate::").skip(1).map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap(),
        None => rest.split([',', ';']).next().unwrap(),
    });
    let paths = lists.flat_map(|list| list.split(','));
    paths.filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric()).next()).collect()
}

#[test]
fn imports_run_one_way() {
    let layer = |module: &str| LAYERS.iter().position(|layer| layer.split(' ').any(|known| known == module));
    let mut links = 0;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../src")).unwrap() {
        let path = entry.unwrap().path();
        let (module, code) = (path.file_stem().unwrap().to_str().unwrap(), code(&path));
        if module == "lib" || code.is_empty() {
            continue;
        }
        let own = layer(module).unwrap_or_else(|| panic!("{module} is in no layer"));
        for other in used(&code).into_iter().filter(|other| *other != module) {
            assert!(layer(other).is_none_or(|other| other < own), "{module} uses {other}");
            links += usize::from(layer(other).is_some());
        }
        assert!(module == "pg" || !code.contains("unsafe_code"), "{module} allows unsafe code");
    }
    assert!(links > 50);
}
