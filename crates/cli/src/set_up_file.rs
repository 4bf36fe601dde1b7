//! `syncunit.toml`: the two connections without their passwords, and a set-up in the form that an export has.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use engine::error::{Code, Error, Result};
use engine::session::as_keeper;
use engine::sql::Sql;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::comments::with_reasons_as_comments;
use crate::destination::Destination;
use crate::folder::FileSettings;
use crate::options::may_hold_a_password;
use crate::toml_path;

/// The largest file that is read. A set-up of a thousand tables has a hundredth of it.
const MAX_BYTES: u64 = 32 << 20;

const HEADING: &str =
    "# syncunit's set-up. It belongs in git, and so holds no password: use PGPASSWORD or ~/.pgpass.\n\n";

#[derive(Default, Serialize, Deserialize)]
pub struct SetUpFile {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// The folder of files that is the source, from where this file is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    #[serde(default, skip_serializing)]
    pub files: FileSettings,
    /// The connection of each source, by its name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub from: BTreeMap<String, String>,
    #[serde(flatten)]
    pub set_up: serde_json::Map<String, Value>,
    /// The file as it was read.
    #[serde(skip)]
    pub text: String,
}

pub fn file_error(doing: &str, path: &Path, error: &std::io::Error) -> Error {
    Error::new(Code::IoError, format!("could not {doing} {}: {error}", path.display()))
}

/// Replaces a value in the entries of all dictionaries. TOML has no null, and so has `false` in its place.
fn replace_entries(set_up: &mut serde_json::Map<String, Value>, old: &Value, new: &Value) {
    let dictionaries = set_up
        .get_mut("dictionaries")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|it| it.values_mut());
    let entries = dictionaries.filter_map(Value::as_object_mut).flat_map(|it| it.values_mut());
    entries.filter(|value| *value == old).for_each(|value| *value = new.clone());
}

fn drop_nulls(json: &mut Value) {
    match json {
        Value::Array(all) => all.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

impl SetUpFile {
    pub fn read(path: &Path) -> Result<Self> {
        if std::fs::metadata(path).is_ok_and(|file| file.len() > MAX_BYTES) {
            return Err(Error::new(
                Code::ProgramLimitExceeded,
                format!("{} has over {} MB", path.display(), MAX_BYTES >> 20),
            )
            .hint("Check --config."));
        }
        let text = std::fs::read_to_string(path).map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => {
                file_error("read", path, &error).hint("Run syncunit init, or check --config.")
            }
            _ => file_error("read", path, &error).hint("It must be a readable file in UTF-8."),
        })?;
        // The parser's own message would quote the line, which may hold a password.
        let mut file: Self = toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| toml_path::line_at(&text, span.start));
            Error::invalid(format!("{} is no valid TOML in line {line}", path.display()))
                .detail(if may_hold_a_password(error.message()) {
                    "A connection is out of place. Each source's goes under [from]."
                } else {
                    error.message()
                })
                .hint("Mend that line.")
        })?;
        replace_entries(&mut file.set_up, &json!(false), &Value::Null);
        Ok(Self { text, ..file })
    }

    pub fn to_text(&self) -> Result<String> {
        let mut set_up = self.set_up.clone();
        replace_entries(&mut set_up, &Value::Null, &json!(false));
        set_up.values_mut().for_each(drop_nulls);
        let text = toml::to_string(&Self {
            to: self.to.clone(),
            folder: self.folder.clone(),
            from: self.from.clone(),
            set_up,
            ..Self::default()
        });
        text.map(|text| HEADING.to_owned() + &with_reasons_as_comments(&text))
            .map_err(|error| Error::internal(format!("could not write TOML: {error}")))
    }

    fn of_entities(&self, field: &str) -> Vec<String> {
        let entities = self.set_up.get("entities").and_then(Value::as_array).into_iter().flatten();
        entities.filter_map(|entity| entity[field].as_str()).map(str::to_owned).unique().collect()
    }

    pub fn entities(&self) -> Vec<String> {
        self.of_entities("entity")
    }

    pub fn sources(&self) -> Vec<String> {
        self.of_entities("source")
    }

    /// Brings the destination's set-up up to date with the file. Returns what names the file's entities in a call, which
    /// is `None` if the destination has no others. It runs in the transaction that is open.
    ///
    /// An entity that has left the file stays registered, since removing it would take its base and its undo data along.
    pub fn import(&self, destination: &Destination) -> Result<Option<String>> {
        let (text, entities) = (json!(self.set_up).to_string(), self.entities());
        let names = Sql::texts(&entities);
        let import = || {
            destination.run("import_config", json!({ "config": text })).map_err(|error| self.with_line(error))
        };
        if destination.has_extension() {
            import()?;
            return Ok(Some(entities.join(",")));
        }
        let look = sql!(
            "SELECT (SELECT max(set_up) FROM syncunit.imported WHERE entities && {names}),
                    (NOT EXISTS (SELECT FROM syncunit.imported WHERE entities && {names} AND after_run IS NULL))::int,
                    (count(*) FILTER (WHERE entity = ANY ({names})))::int8, (count(*) FILTER (WHERE entity <> ALL ({names})))::int8
             FROM syncunit.entity",
            names
        );
        let (before, stands, registered, others): (String, bool, usize, usize) =
            as_keeper(|| look.tuples::<_, Vec<_>>())?.remove(0);
        if before != text || !stands || registered < entities.len() {
            self.remove_references_of(&serde_json::from_str(&before).unwrap_or_default(), destination)?;
            import()?;
            as_keeper(|| {
                sql!("DELETE FROM syncunit.imported WHERE entities && {names}", names).run()?;
                sql!("INSERT INTO syncunit.imported SELECT {text}, {names}, coalesce(max(run_id), 0) FROM syncunit.run", text = Sql::text(&text), names).run()
            })?;
        }
        Ok((others > 0).then(|| entities.join(",")))
    }

    /// The detail of an error about one field starts with that field's path.
    fn with_line(&self, error: Error) -> Error {
        let path = error.detail.as_deref().and_then(|detail| detail.split_once(": "));
        match path.and_then(|(path, _)| toml_path::line_of(&self.text, path)) {
            Some(line) => error.during(format!("there is a mistake in line {line} of the set-up file")),
            None => error,
        }
    }

    /// The file's entities among those that a name, a list or a pattern means.
    pub fn matching(&self, wanted: &str) -> Result<String> {
        let found = engine::catalog::matching(Some(wanted), |_| true)?.into_iter().map(|it| it.entity);
        let entities = self.entities();
        let (ours, others): (Vec<_>, Vec<_>) = found.partition(|it| entities.contains(it));
        match others.first() {
            Some(other) if ours.is_empty() || !wanted.contains('*') => Err(Error::new(
                Code::UndefinedObject,
                format!("entity \"{other}\" is not in the set-up file"),
            )
            .hint("Put it back, or pass its file with --config.")),
            _ => Ok(ours.join(",")),
        }
    }

    /// Fails unless the units were found under the set-up that the file has now.
    pub fn require_current(&self, units: &[i64]) -> Result<()> {
        let is_outdated = sql!(
            "SELECT FROM syncunit.stored_unit WHERE unit_id = ANY ({units}) AND entity = ANY ({names})
               AND NOT EXISTS (SELECT FROM syncunit.imported WHERE set_up = {text} AND after_run < run_id) LIMIT 1",
            units = Sql::ints(units.iter().copied()),
            names = Sql::texts(self.entities()),
            text = Sql::text(&json!(self.set_up).to_string())
        );
        match as_keeper(|| is_outdated.exists())? {
            true => Err(Error::unready("the set-up has changed since these units were found")
                .hint("Run syncunit compare again.")),
            false => Ok(()),
        }
    }

    /// Has the next import replace what a `call` has set.
    pub fn note_other_set_up() -> Result<()> {
        as_keeper(|| sql!("UPDATE syncunit.imported SET after_run = NULL").run())
    }

    /// Removes the references that the file had when it was last imported, and has no more.
    fn remove_references_of(&self, before: &Value, destination: &Destination) -> Result<()> {
        let now = self.set_up.get("references").and_then(Value::as_array).cloned().unwrap_or_default();
        for gone in before["references"].as_array().into_iter().flatten().filter(|it| !now.contains(it)) {
            let ends = ["from_table", "from_columns", "to_table", "to_columns"]
                .map(|end| (end.to_owned(), gone[end].clone()));
            // One that has gone with its table needs no removing.
            drop(engine::session::subtransaction(|| {
                destination.run("remove_reference", Value::Object(ends.into_iter().collect()))
            })?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dictionary_s_null_comes_back() {
        let set_up = json!({ "version": 1, "entities": [{ "entity": "a\"b", "tables": [{ "table_name": "t" }] }], "dictionaries": { "d": { "x": null, "y": "false" } } });
        let file = SetUpFile {
            to: Some("dbname=shop".to_owned()),
            set_up: set_up.as_object().unwrap().clone(),
            ..SetUpFile::default()
        };
        let mut saved = tempfile::NamedTempFile::new().unwrap();
        let as_on_windows = format!("\u{feff}{}", file.to_text().unwrap().replace('\n', "\r\n"));
        std::io::Write::write_all(&mut saved, as_on_windows.as_bytes()).unwrap();
        let read = SetUpFile::read(saved.path()).unwrap();
        assert_eq!((json!(read.set_up), read.to), (set_up, file.to));
    }
}
