//! Files that rows point to: from a reference to a path, and what is kept of each file. It knows nothing of PostgreSQL
//! but the SQL that maps a reference.

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

/// The name of the folder in each root for the files on their way and the versions that an undo may need.
pub const STORE: &str = ".syncunit";
const LEAVES: &str = "leaves its root";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stat {
    pub size: i64,
    /// The time of the last change, in microseconds since 1970.
    pub modified: i64,
    pub mode: u32,
    /// The XXH3-128 of its content, if that was read.
    pub hash: Option<String>,
}

/// What lies under a name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AtPath {
    File(Stat),
    Missing,
    /// Something that cannot be used as a file, with the end of a sentence that says why.
    Refused(String),
}

/// Where a file lies at the destination, and whom it was brought for.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileDestination {
    /// The root, with its symbolic links resolved.
    pub root: String,
    pub path: String,
    pub reference: String,
    /// Two names for what the file is a copy of: a path at a server, and an entity's reference. Both are needed, since
    /// entities may share a file, and an entity's source may move.
    pub origin: [String; 2],
    pub table_id: i32,
}

/// A file that a change needs.
#[derive(Clone, Serialize, Deserialize)]
pub struct LinkedFile {
    pub place: FileDestination,
    pub column: String,
    /// Where the file comes from: the server, which is `None` for this one, and the root and the path there. An undo
    /// has no source.
    pub source: Option<(Option<String>, String, String)>,
    pub wanted: Stat,
    /// What was under the file's name here when the change was made.
    pub old: Option<Stat>,
}

/// A file that syncunit has put in place.
#[derive(Clone, Serialize, Deserialize)]
pub struct Brought {
    pub place: FileDestination,
    pub stat: Stat,
    /// Set if the file replaces another: its own name in the store until the commit, and the file that it replaces.
    pub replaces: Option<(String, Stat)>,
    /// If the same transaction brought the replaced file too: the earlier files that may still be under the name
    /// instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Stat>,
}

impl Stat {
    pub fn looks_like(&self, other: &Self) -> bool {
        (self.size, self.modified) == (other.size, other.modified)
    }

    pub fn hash(&self) -> &str {
        self.hash.as_deref().unwrap_or_default()
    }
}

impl FileDestination {
    pub fn has_origin_of(&self, other: &Self) -> bool {
        self.origin.iter().zip(&other.origin).any(|(ours, theirs)| ours == theirs)
    }

    /// The file's full path. Roots may lie within each other, so only this identifies a file.
    pub fn location(&self) -> String {
        location(&self.root, &self.path)
    }
}

pub fn location(root: &str, path: &str) -> String {
    format!("{}/{path}", root.trim_end_matches('/'))
}

impl LinkedFile {
    pub fn is_present(&self) -> bool {
        self.old.as_ref().is_some_and(|old| old.hash == self.wanted.hash)
    }

    /// The file that an undo needs to take this replacement back. `None` if nothing was replaced.
    pub fn inverse(self) -> Option<Self> {
        Some(Self { wanted: self.old?, old: Some(self.wanted), source: None, ..self })
    }
}

pub fn is_url(reference: &str) -> bool {
    reference.contains("://") || reference.starts_with("//")
}

/// The paths below a root that a reference with this prefix may mean, the likelier first. A URL is likely to be
/// percent-encoded and may have a query, while any other reference is likely to be literal. `Err` is the end of a
/// sentence that says why the reference names no file.
pub fn paths(prefix: &str, reference: &str) -> Result<Vec<String>, &'static str> {
    let rest = &reference[prefix.len()..];
    let rest =
        rest.strip_prefix('/').filter(|_| !prefix.is_empty() && !prefix.ends_with('/')).unwrap_or(rest);
    let decoded = percent_decode_str(rest.split(['?', '#']).next().unwrap_or_default()).decode_utf8_lossy();
    let spellings = if is_url(reference) { [&*decoded, rest] } else { [rest, &*decoded] };
    let path = |spelling: &str| {
        let parts = spelling.split('/').filter(|part| !["", "."].contains(part)).collect_vec();
        match () {
            () if spelling.starts_with('/') || parts.contains(&"..") => Err(LEAVES),
            () if spelling.contains('\0') || parts.contains(&STORE) => {
                Err("has a name that no file may have")
            }
            () => Ok(parts.join("/")),
        }
    };
    let paths: Vec<_> = spellings.into_iter().map(path).try_collect()?;
    // A decoded spelling is dropped if it is not valid text, as with "50%de.png".
    let is_text = |path: &String| {
        !path.contains(char::REPLACEMENT_CHARACTER) || rest.contains(char::REPLACEMENT_CHARACTER)
    };
    let paths = paths.into_iter().filter(|path| !path.is_empty() && is_text(path)).dedup().collect_vec();
    if paths.is_empty() { Err("names no file") } else { Ok(paths) }
}

/// The reference and the path with a part of the hash before their extension.
pub fn renamed_file(reference: &str, path: &str, hash: &str) -> (String, String) {
    let mark = format!(".{}", &hash[..hash.len().min(12)]);
    let insert = |text: &str, end: usize| {
        let start = text[..end].rfind('/').map_or(0, |slash| slash + 1);
        let at = text[start..end].rfind('.').filter(|&dot| dot > 0).map_or(end, |dot| start + dot);
        format!("{}{mark}{}", &text[..at], &text[at..])
    };
    let query = reference.find(['?', '#']).filter(|_| !path.contains(['?', '#']) || is_url(reference));
    (insert(reference, query.unwrap_or(reference.len())), insert(path, path.len()))
}

#[cfg(test)]
mod tests {
    use super::{LEAVES, paths, renamed_file};

    #[test]
    fn a_reference_stays_below_its_root() {
        for reference in ["../a", "a/../../b", "/etc/passwd", "%2e%2e/a", "a%2F..%2F..%2Fb", "%2Fetc", "a/.."]
        {
            assert_eq!(paths("", reference), Err(LEAVES), "{reference}");
        }
        assert_eq!(paths("/m/", "/m//etc"), Err(LEAVES));
        assert!(
            paths("", "a%00").is_err() && paths("", "./.syncunit/x").is_err() && paths("/m", "/m/").is_err()
        );
    }

    #[test]
    fn a_url_is_decoded_first_and_a_path_second() {
        assert_eq!(paths("https://a", "https://a/b%20c.jpg?v=2").unwrap(), ["b c.jpg", "b%20c.jpg?v=2"]);
        assert_eq!(paths("", "./x//100%25 ö.pdf").unwrap(), ["x/100%25 ö.pdf", "x/100% ö.pdf"]);
        assert_eq!(paths("", "a..b/100%.pdf").unwrap(), ["a..b/100%.pdf"]);
    }

    #[test]
    fn a_new_name_keeps_its_extension() {
        let pair = |a: &str, b: &str| (a.to_owned(), b.to_owned());
        assert_eq!(
            renamed_file("https://a.b/c%20d.jpg?v=1.2", "c d.jpg", "ff"),
            pair("https://a.b/c%20d.ff.jpg?v=1.2", "c d.ff.jpg")
        );
        assert_eq!(renamed_file("a.b/no#1", "a.b/no#1", "ff"), pair("a.b/no#1.ff", "a.b/no#1.ff"));
    }
}
