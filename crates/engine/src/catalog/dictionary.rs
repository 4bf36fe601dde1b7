//! Reads and writes `syncunit.dictionary`.

use std::collections::BTreeMap;

use super::names::require_member;
use crate::error::{Code, Error, Result};
use crate::model::Entries;
use crate::seam::RoleOid;
use crate::session::{as_keeper, is_member};
use crate::sql::Sql;
use crate::words::{Miss, meant};

/// The most entries in a dictionary. There is a limit because a dictionary goes whole into each query that uses it.
const MAX_ENTRIES: usize = 500_000;

pub fn entries(dictionary: &str) -> Result<Entries> {
    let query = sql!(
        "SELECT source_value, value FROM syncunit.dictionary WHERE dictionary = {name} LIMIT {most} + 1",
        name = Sql::text(dictionary),
        most = MAX_ENTRIES
    );
    let entries: Entries = as_keeper(|| query.tuples())?;
    match entries.len() {
        ..=MAX_ENTRIES => Ok(entries),
        _ => Err(Error::new(
            Code::ProgramLimitExceeded,
            format!("dictionary \"{dictionary}\" has over {MAX_ENTRIES} entries"),
        )
        .hint("Split it, or look the values up in a function of this database.")),
    }
}

/// Adds these entries, replacing any for the same source values.
pub fn set_entries(dictionary: &str, entries: &Entries) -> Result<()> {
    require_dictionaries(&[dictionary.to_owned()])?;
    let upsert = sql!(
        "INSERT INTO syncunit.dictionary AS d SELECT {name}, * FROM jsonb_each_text({entries})
         ON CONFLICT (dictionary, source_value) DO UPDATE SET value = excluded.value
         WHERE d.value IS DISTINCT FROM excluded.value",
        name = Sql::text(dictionary),
        entries = Sql::json(entries)
    );
    as_keeper(|| upsert.run())
}

const USES: &str = "(SELECT m.value ->> 'dictionary' AS dictionary, entity FROM syncunit.entity_table, jsonb_each(mappings) m)";

/// The names of the dictionaries that have entries or are in use.
pub fn dictionaries() -> Result<Vec<String>> {
    // The query skips from one name to the next by the index, so that it need not read all entries at each of many
    // calls.
    let query = sql!(
        "WITH RECURSIVE d(name) AS (
             SELECT min(dictionary) FROM syncunit.dictionary
             UNION ALL
             SELECT (SELECT min(dictionary) FROM syncunit.dictionary WHERE dictionary > name) FROM d WHERE name IS NOT NULL)
         TABLE d UNION SELECT dictionary FROM {uses} u",
        uses = USES);
    as_keeper(|| query.column_of_texts())
}

/// The dictionary that is meant, or the name of a new one.
pub fn dictionary_name(typed: &str) -> Result<String> {
    if typed.trim().is_empty() {
        return Err(Error::invalid("invalid name for a dictionary").hint("Pass a name that is not empty."));
    }
    match meant(typed, dictionaries()?.iter().map(String::as_str)) {
        Ok(name) => Ok(name.to_owned()),
        Err(Miss::Unknown(_)) => Ok(typed.trim().to_owned()),
        Err(miss) => {
            Err(Error::invalid(format!("dictionary \"{typed}\" is ambiguous")).hint(miss.hint(String::new)))
        }
    }
}

/// Fails unless the current role may change these dictionaries. A dictionary in use belongs to the owner of an entity
/// that uses it. A name that can only come from a misread file is refused too.
pub fn require_dictionaries(names: &[String]) -> Result<()> {
    if let Some(name) = names
        .iter()
        .find(|name| name.trim() != *name || name.starts_with('\u{feff}') || *name == "dictionary")
    {
        return Err(Error::invalid(format!("invalid name for a dictionary: {name:?}"))
            .hint("In a file, leave out blanks round the fields and any byte order mark, and pass HEADER if it has one."));
    }
    let mut owners = BTreeMap::<_, Vec<_>>::new();
    let query = sql!(
        "SELECT DISTINCT dictionary, owner::int8 FROM {uses} u JOIN syncunit.entity USING (entity)
         WHERE dictionary = ANY ({names})",
        uses = USES,
        names = Sql::texts(names)
    );
    as_keeper(|| {
        query.each(|row| {
            let (name, owner): (String, RoleOid) = row.read()?;
            owners.entry(name).or_default().push(owner);
            Ok(())
        })
    })?;
    owners.retain(|_, owners| !owners.iter().copied().any(is_member));
    owners.iter().try_for_each(|(name, owners)| require_member(owners[0], &format!("dictionary \"{name}\"")))
}
