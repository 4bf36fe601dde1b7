//! Guesses what each column of a table is for.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::error::Result;
use crate::model::{Column, Relation, Triggers};
use crate::seam::TableOid;
use crate::survey::{Survey, id_of, words};

/// The names of columns that make good labels, the best first.
const NAMES: [&str; 10] =
    ["title", "name", "label", "display_name", "subject", "headline", "code", "slug", "sku", "description"];
/// The names of columns that tell one thing from another in any database, the best first.
const CODES: [&str; 6] = ["uuid", "guid", "code", "sku", "slug", "name"];

fn text_named<'a>(table: &'a Relation, names: &[&str]) -> impl Iterator<Item = &'a str> {
    let is_text = |column: &&Column| column.ty.category == 'S' || column.ty.short_name == "uuid";
    names
        .iter()
        .filter_map(move |name| {
            table.columns.iter().filter(is_text).find(|it| it.name.eq_ignore_ascii_case(name))
        })
        .map(|it| &*it.name)
}

pub fn label(table: &Relation) -> Option<&str> {
    text_named(table, &NAMES).next()
}

/// A text column to use as the label of a main table that has no column named like a label.
pub fn any_text(table: &Relation) -> Option<&str> {
    let is_fit = |column: &&Column| {
        column.ty.category == 'S'
            && !has_word(&column.name, &["id", "password", "secret", "token", "hash", "key"])
    };
    let mut texts = table.columns.iter().filter(is_fit);
    texts
        .clone()
        .find(|column| has_word(&column.name, &["name", "title", "model", "str"]))
        .or(texts.next())
        .map(|it| &*it.name)
}

/// Whether the table's rows seem to be details of something else. A wide table is more likely a thing of its own, such
/// as settings.
pub fn is_nameless(table: &Relation) -> bool {
    const WIDE: usize = 20;
    label(table).is_none()
        && table.columns.len() < WIDE
        && !table.names().any(|name| has_word(name, &["name", "title"]))
}

fn has_word(name: &str, among: &[&str]) -> bool {
    words(name).iter().any(|word| among.contains(&word.as_str()))
}

/// Whether the column says where a row stands among others. Each side hands out such values for itself.
fn is_position(table: &Relation, name: &str) -> bool {
    has_word(
        name,
        &[
            "order",
            "ordering",
            "ordinal",
            "pos",
            "position",
            "seq",
            "sort",
            "sortorder",
            "rank",
            "lft",
            "rgt",
        ],
    ) || (name == "path" && table.position("depth").is_some())
}

/// The suggested options of one table, each with its reason.
#[derive(Default)]
pub struct Choices {
    options: BTreeMap<&'static str, Value>,
    why: BTreeMap<&'static str, Vec<String>>,
}

impl Choices {
    /// `is_first_load` says that none of the tables has rows here. A copy must then keep its ids.
    pub fn of(
        survey: &Survey,
        oid: TableOid,
        triggers: Option<&Triggers>,
        is_first_load: bool,
    ) -> Result<Self> {
        let (table, mut this) = (survey.here(oid), Self::default());
        let is_reference =
            |name: &String| survey.keys.iter().any(|key| key.table == oid && key.columns.contains(name));
        let is_handed_out = |id: &&Column| {
            !is_reference(&id.name)
                && (id.has_default || id.is_identity || id.name.to_lowercase().ends_with("id"))
        };
        match id_of(table).filter(is_handed_out) {
            Some(id) if is_first_load => this.note(
                "local_id",
                format!("no table has rows here, so \"{}\" is copied; name it here after the load if both sides are to insert", id.name),
            ),
            Some(id) => this.choose_ids(survey, table, id)?,
            None => {}
        }
        let set_by_trigger = |name: &String| triggers.is_some_and(|it| it.set_on_update.contains(name));
        let is_free = |column: &&Column| {
            !column.generated
                && !is_reference(&column.name)
                && !table.keys.iter().flatten().contains(&column.name)
        };
        for column @ Column { name, ty, .. } in table.columns.iter().filter(is_free) {
            let is_stamp = match ty.category {
                'D' => has_word(name, &["updated", "modified", "changed", "update"]),
                _ => ["lock_version", "row_version", "rowversion"].contains(&name.as_str()),
            };
            match () {
                () if is_stamp && column.later_stamp().is_some() => {
                    this.list("stamps", name, "by its name, every write moves it")
                }
                () if triggers.is_some() && ty.short_name == "tsvector" => {
                    this.list("ignore", name, "a trigger seems to keep it")
                }
                () if ty.is_integer()
                    && (name == "numchild" || (words(name).len() > 1 && name.ends_with("count"))) =>
                {
                    this.list(
                        "insert_only",
                        name,
                        "by its name, the application counts it; an after_apply can count again",
                    );
                }
                () if set_by_trigger(name) => this.note(
                    "ignore",
                    format!("a trigger may set \"{name}\"; list it here if nothing else sets it"),
                ),
                () => {}
            }
        }
        if table.keys.iter().any(|key| key[..] == ["path"]) && is_position(table, "path") {
            this.note("fill", "\"path\" is a place in a tree, which both sides hand out; without a fill, a new row whose place is taken is blocked".to_owned());
        }
        Ok(this)
    }

    fn choose_ids(&mut self, survey: &Survey, table: &Relation, id: &Column) -> Result<()> {
        let is_lasting =
            |key: &&Vec<String>| !key.contains(&id.name) && !key.iter().any(|name| is_position(table, name));
        let has_uuid = |key: &Vec<String>| {
            table
                .positions(key)
                .is_ok_and(|all| all.iter().any(|&it| table.columns[it].ty.short_name == "uuid"))
        };
        let mut key = table
            .keys
            .iter()
            .filter(is_lasting)
            .min_by_key(|key| !has_uuid(key))
            .map(|key| (key.clone(), "a unique index has it"));
        for name in text_named(table, &CODES).filter(|_| key.is_none()).collect_vec() {
            let clashes = survey.clashes(table.oid, &[name.to_owned()])?;
            if key.is_none() && clashes.is_key && clashes.values > 0 {
                key = Some((
                    vec![name.to_owned()],
                    "it is unique on both sides, and some of its values have another id at the source",
                ));
            }
        }
        let telling = key.as_ref().map(|key| key.0.clone()).or_else(|| Some(vec![label(table)?.to_owned()]));
        let clashes =
            telling.map(|columns| survey.clashes(table.oid, &columns)).transpose()?.unwrap_or_default().ids;
        let clashes =
            if clashes > 0 { format!(", and {clashes} may already mean two things") } else { String::new() };
        self.options.insert("local_id", id.name.clone().into());
        self.note("local_id", format!("both sides can hand out ids{clashes}"));
        let (key, why) = key.unwrap_or((
            vec![id.name.clone()],
            "nothing else tells its rows apart for good, so the pairs of ids are remembered",
        ));
        self.options.insert("key", key.into());
        self.note("key", why.to_owned());
        if !id.has_default && !id.is_identity {
            self.note("fill", format!("\"{}\" has no default; if the application has a counter of its own, a fill must draw from it", id.name));
        }
        Ok(())
    }

    fn note(&mut self, option: &'static str, why: String) {
        self.why.entry(option).or_default().push(why);
    }

    fn list(&mut self, option: &'static str, column: &str, why: &str) {
        self.options
            .entry(option)
            .or_insert(json!([]))
            .as_array_mut()
            .expect("it is a list")
            .push(column.into());
        self.note(option, format!("\"{column}\": {why}"));
    }

    pub fn has_local_id(&self) -> bool {
        self.options.contains_key("local_id")
    }

    /// Whether the source's values of the column are written here.
    pub fn copies(&self, column: &Column) -> bool {
        self.options
            .get("ignore")
            .and_then(Value::as_array)
            .is_none_or(|names| !names.contains(&column.name.as_str().into()))
    }

    /// `as_child` says why the table is in its entity.
    pub fn to_json(&self, name: &str, as_child: Option<&str>) -> Value {
        let mut why: BTreeMap<_, _> =
            self.why.iter().map(|(&option, all)| (option, all.join("; "))).collect();
        why.extend(as_child.map(|text| ("table_name", text.to_owned())));
        let mut all = self.options.clone();
        all.insert("table_name", name.into());
        all.extend((!why.is_empty()).then(|| ("why", json!(why))));
        json!(all)
    }
}
