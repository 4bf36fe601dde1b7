//! The names of tables and instances in a folder, which must be safe on every file system.

use engine::model::{FiledTable, RelationName};
use engine::words::{Miss, meant};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const MAX_STEM: usize = 60;

/// How a table is written in a file's name, before any escape.
pub fn table_label(RelationName { schema, name }: &RelationName) -> String {
    if schema == "public" { name.clone() } else { format!("{schema}.{name}") }
}

/// The name under which a child table's rows stand in a row of its parent.
pub fn child_label(parent: &FiledTable, child: &FiledTable) -> String {
    let mut label = table_label(&child.name);
    if parent.columns.iter().any(|column| column.name == label) {
        label = format!("{}.{}", child.name.schema, child.name.name);
    }
    label
}

/// Finds a name as it was typed: in any case, and with spaces or hyphens for underscores.
pub fn find_name<'a>(typed: &str, known: &[&'a str]) -> Result<usize, Miss<'a>> {
    let place = |name: &str| known.iter().position(|it| *it == name);
    if let Some(exact) = place(typed) {
        return Ok(exact);
    }
    let joined = typed.split([' ', '-', '\u{a0}']).filter(|word| !word.is_empty()).join("_");
    let found = meant(typed, known.iter().copied()).or_else(|_| meant(&joined, known.iter().copied()))?;
    Ok(place(found).expect("it is one of them"))
}

/// Windows takes these for devices, whatever follows their first dot.
fn is_device(name: &str) -> bool {
    let first = name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let numbered = first.strip_prefix("com").or(first.strip_prefix("lpt"));
    ["con", "prn", "aux", "nul"].contains(&first.as_str())
        || numbered.is_some_and(|rest| rest.len() == 1 && rest.as_bytes()[0].is_ascii_digit())
}

/// The name of a table's folder or file, without an extension.
pub fn table_stem(table: &FiledTable, all: &[FiledTable]) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
    let label = table_label(&table.name);
    let has_twin = label.contains(|letter: char| letter.is_ascii_uppercase())
        && all.iter().any(|it| it.name != table.name && table_label(&it.name).eq_ignore_ascii_case(&label));
    match has_twin || is_device(&label) || label.starts_with('.') || label.ends_with('.') {
        true => label.bytes().map(|byte| format!("%{byte:02X}")).join(""),
        false => utf8_percent_encode(&label, ESCAPED).to_string(),
    }
}

/// The name of an instance's file, without its extension. Where the name cannot have all of the key, it ends in a digest of
/// it. So it depends on no other instance, and keys that differ only in case get different files.
pub fn instance_stem(key: &[Option<&str>]) -> String {
    let is_safe = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '_';
    let slug =
        |text: &str| text.to_ascii_lowercase().split(|it| !is_safe(it)).filter(|it| !it.is_empty()).join("-");
    let parts = key.iter().map(|part| slug(part.unwrap_or_default())).collect_vec();
    let mut stem = parts.iter().filter(|part| !part.is_empty()).join("+");
    let is_whole = key.iter().zip(&parts).all(|(part, slug)| *part == Some(slug) && !slug.is_empty());
    if is_whole && !stem.is_empty() && stem.len() <= MAX_STEM && !is_device(&stem) {
        return stem;
    }
    stem.truncate(MAX_STEM);
    format!("{stem}={:012x}", engine::model::digest(&key) >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_key_makes_a_safe_name_of_its_own() {
        let long = "x".repeat(5000);
        let texts = [
            "dune",
            "Dune",
            "DUNE",
            "a-b",
            "a b",
            "a/b",
            "../..",
            "",
            ".",
            "nul",
            "COM1",
            "-rf",
            "书",
            "é",
            &long,
            &long[1..],
        ];
        let mut keys = texts.iter().map(|text| vec![Some(*text)]).collect_vec();
        keys.extend([
            vec![None],
            vec![],
            vec![Some("a"), Some("b")],
            vec![Some("a+b")],
            vec![Some("a"), None],
        ]);
        let stems = keys.iter().map(|key| instance_stem(key)).collect_vec();
        assert!(stems.iter().all_unique());
        for stem in &stems {
            assert!(
                stem.bytes()
                    .all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || b"-_+=".contains(&it)),
                "{stem}"
            );
            assert!(stem.len() < 80 && !stem.starts_with('-') && !is_device(stem), "{stem}");
        }
        assert_eq!([&stems[0], &stems[3], &stems[18]], ["dune", "a-b", "a+b"]);
    }
}
