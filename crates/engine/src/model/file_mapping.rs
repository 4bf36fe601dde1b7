//! Where an entity's linked files lie. It is part of the set-up, and a mapping rewrites references by it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sql::Sql;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct FileMapping {
    pub source_prefix: String,
    pub prefix: String,
    /// The directory of the files at the source. Without the two roots, the reference is mapped and no file travels.
    pub source_root: Option<String>,
    pub root: Option<String>,
}

impl FileMapping {
    /// Adds this mapping to an entity's mappings, replacing any with the same source prefix.
    pub fn set_among(mut self, all: &mut Vec<Self>) -> Result<()> {
        for root in [&mut self.source_root, &mut self.root] {
            root.take_if(|root| root.is_empty());
        }
        if self.source_root.is_some() != self.root.is_some() {
            return Err(Error::invalid("only one of source_root and root is given")
                .hint("Pass both, or neither for references whose files do not travel."));
        }
        all.retain(|other| other.source_prefix != self.source_prefix);
        all.push(self);
        all.sort_by(|a, b| a.source_prefix.cmp(&b.source_prefix));
        Ok(())
    }

    /// The mapping with the longest source prefix that the reference starts with.
    pub fn of<'a>(all: &'a [Self], reference: &str) -> Option<&'a Self> {
        all.iter()
            .filter(|it| reference.starts_with(&it.source_prefix))
            .max_by_key(|it| it.source_prefix.len())
    }

    pub fn mapped(&self, reference: &str) -> String {
        format!("{}{}", self.prefix, &reference[self.source_prefix.len()..])
    }

    /// SQL that maps a reference by the longest of these prefixes, for any server.
    pub fn sql(all: &[Self], reference: &Sql) -> Sql {
        let cases = all.iter().sorted_by_key(|it| std::cmp::Reverse(it.source_prefix.len())).map(|it| {
            let [theirs, ours] = [&it.source_prefix, &it.prefix].map(|prefix| Sql::text(prefix));
            sql!(" WHEN starts_with({reference}, {theirs}) THEN {ours} || substr({reference}, length({theirs}) + 1)", reference, theirs, ours)
        });
        sql!(
            "CASE WHEN {reference} = '' THEN ''{cases} ELSE {reference} END",
            reference,
            cases = Sql::join("", cases)
        )
    }
}

/// The name of the column that holds the source's unmapped reference, beside a linked column in a source's row.
pub fn file_name(column: usize) -> Sql {
    sql!("\"syncunit file {column}\"", column)
}
