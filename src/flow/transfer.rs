//! A set-up as JSON, out and in. Servers and tables are only named, so it holds no password.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::design::Occasion;
use super::ignored::{self, Among};
use super::mapping::{self, Part, Wanted};
use super::members::{listed_children, set_children};
use super::options::{TableOptions, label_expression};
use super::validate::{Care, validate};
use super::views::{self, NewView};
use super::{as_owner, capture, open, references, register, rows_of, sharing, targets};
use crate::catalog;
use crate::error::{Code, Error, Result};
use crate::model::{
    ColumnMapping, Config, EntityConfig, Entries, LocalEdits, ReferenceConfig, Scope, TableConfig, Target,
    Warnings, Word,
};
use crate::pg::{self, Spool};
use crate::source::Origin;
use crate::sql::Sql;

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct File {
    version: u64,
    entities: Vec<EntityFile>,
    #[serde(default)]
    references: Vec<ReferenceFile>,
    #[serde(default)]
    dictionaries: BTreeMap<String, Entries>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
struct EntityFile {
    entity: String,
    source: Option<String>,
    source_schema: Option<String>,
    label: Option<String>,
    warnings: Option<String>,
    local_edits: Option<String>,
    ignore: Vec<String>,
    scope: Scope,
    /// The main table first.
    tables: Vec<TableFile>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
struct TableFile {
    table: String,
    source_table: Option<String>,
    key: Vec<String>,
    local_id: Option<String>,
    translated: Vec<String>,
    /// Beyond the entity's.
    ignore: Vec<String>,
    insert_only: Vec<String>,
    filter: Option<String>,
    source_filter: Option<String>,
    inserts: Option<bool>,
    deletes: Option<bool>,
    sequences: Option<bool>,
    version_column: Option<String>,
    target: Option<String>,
    /// Of a view.
    query: Option<String>,
    append: Option<bool>,
    columns: BTreeMap<String, ColumnMapping>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct ReferenceFile {
    from_table: String,
    from_columns: Vec<String>,
    to_table: String,
    to_columns: Vec<String>,
}

fn invalid(detail: String) -> Error {
    Error::invalid("invalid configuration")
        .detail(detail)
        .hint("Nothing was imported. syncunit_export_config shows the form.")
}

fn table_name(table: u32) -> Result<String> {
    Ok(sql!("SELECT {table}::oid::regclass::text", table).first_text()?.unwrap_or_default())
}

pub fn export(entity: Option<&str>) -> Result<Value> {
    let mut file = File { version: VERSION, ..File::default() };
    for (owner, names) in catalog::by_owner(entity)? {
        as_owner(owner, || file.add(&open::config(&names)?, &names))?;
    }
    file.references.sort();
    file.references.dedup();
    let mut json = serde_json::json!(file);
    tidy(&mut json["entities"]);
    Ok(json)
}

/// Leaves out what is not set.
fn tidy(json: &mut Value) {
    match json {
        Value::Array(all) => all.iter_mut().for_each(tidy),
        Value::Object(fields) => {
            fields.retain(|_, value| {
                !(value.is_null() || *value == serde_json::json!([]) || *value == serde_json::json!({}))
            });
            fields.values_mut().for_each(tidy);
        }
        _ => {}
    }
}

impl File {
    fn add(&mut self, config: &Config, names: &[String]) -> Result<()> {
        let mut oids = HashSet::new();
        for name in names {
            let entity = config.entity(name).ok_or_else(|| catalog::main_table_dropped(name))?;
            let mut tables = Vec::new();
            for table in config.tables.iter().filter(|table| table.entity == *name) {
                oids.insert(table.table_name);
                for name in table.mappings.values().filter_map(|mapping| mapping.dictionary.as_ref()) {
                    if !self.dictionaries.contains_key(name) {
                        self.dictionaries.insert(name.clone(), catalog::entries(name)?);
                    }
                }
                tables.push((table.parent.is_some(), TableFile::of(table)?));
            }
            tables.sort_by(|a, b| (a.0, &a.1.table).cmp(&(b.0, &b.1.table)));
            let EntityConfig {
                entity,
                source,
                source_schema,
                label,
                warnings,
                local_edits,
                mut ignore,
                scope,
                ..
            } = entity.clone();
            ignore.retain(|name| tables.iter().all(|table| table.1.ignore.contains(name)));
            tables.iter_mut().for_each(|table| table.1.ignore.retain(|name| !ignore.contains(name)));
            let warnings = (warnings != Warnings::Report).then(|| warnings.word().to_owned());
            let tables = tables.into_iter().map(|table| table.1).collect();
            self.entities.push(EntityFile {
                entity,
                source,
                source_schema,
                label,
                warnings,
                local_edits: local_edits.map(|word| word.word().to_owned()),
                ignore,
                scope,
                tables,
            });
        }
        for reference in
            config.references.iter().filter(|r| oids.contains(&r.from_table) || oids.contains(&r.to_table))
        {
            let ReferenceConfig { from_table, from_columns, to_table, to_columns, .. } = reference.clone();
            self.references.push(ReferenceFile {
                from_table: table_name(from_table)?,
                from_columns,
                to_table: table_name(to_table)?,
                to_columns,
            });
        }
        Ok(())
    }

    fn parse(json: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(json).map_err(|error| invalid(error.to_string()))?;
        match json.get("version") {
            Some(version) if *version == VERSION => {}
            Some(version) if !version.is_u64() => {
                return Err(invalid(format!("Its \"version\" must be a whole number, and is {version}.")));
            }
            Some(version) => {
                return Err(Error::new(
                    Code::ERRCODE_FEATURE_NOT_SUPPORTED,
                    format!("unknown configuration version {version}"),
                )
                .hint(format!("Nothing was imported. This syncunit reads version {VERSION}.")));
            }
            None => return Err(invalid("It is not an object with a \"version\".".to_owned())),
        }
        let file: Self =
            serde_path_to_error::deserialize(json).map_err(|error| invalid(error.to_string()))?;
        if let Some(name) = file.entities.iter().map(|entity| &entity.entity).duplicates().next() {
            return Err(invalid(format!("It has entity \"{name}\" twice.")));
        }
        for entity in &file.entities {
            register::check_name(&entity.entity)?;
            if entity.tables.is_empty() || entity.tables.iter().any(|table| table.table.is_empty()) {
                return Err(invalid(format!(
                    "Entity \"{}\" needs \"tables\", each with a \"table\".",
                    entity.entity
                )));
            }
            let mut columns = entity.tables.iter().flat_map(|table| &table.columns);
            if let Some((name, _)) = columns.find(|(_, mapping)| {
                mapping.expression.iter().chain(&mapping.dictionary).all(|text| text.trim().is_empty())
            }) {
                return Err(invalid(format!(
                    "Column \"{name}\" of entity \"{}\" has neither \"expression\" nor \"dictionary\".",
                    entity.entity
                )));
            }
        }
        Ok(file)
    }
}

impl TableFile {
    fn of(table: &TableConfig) -> Result<Self> {
        let off = |on: bool| (!on).then_some(false);
        let TableConfig {
            source_table,
            key,
            local_id,
            translated,
            ignore,
            insert_only,
            filter,
            source_filter,
            version_column,
            mappings,
            ..
        } = table.clone();
        Ok(Self {
            table: table_name(table.table_name)?,
            source_table,
            key,
            local_id,
            translated,
            ignore,
            insert_only,
            filter,
            source_filter,
            inserts: off(table.inserts),
            deletes: off(table.deletes),
            sequences: off(table.sequences),
            version_column,
            target: (table.target != Target::Copy).then(|| table.target.word().to_owned()),
            query: table.view.as_ref().map(|view| view.query.trim_end().to_owned()),
            append: table.view.as_ref().and_then(|view| view.append.then_some(true)),
            columns: mappings,
        })
    }

    /// What the file leaves out is reset.
    fn options(&self, entity: &EntityFile) -> Result<TableOptions> {
        let text = |text: &Option<String>| Some(text.clone().unwrap_or_default());
        let on = |on: Option<bool>| Some(on.unwrap_or(true));
        Ok(TableOptions {
            target: Some(Target::parse(self.target.as_deref())?),
            key: Some(self.key.clone()),
            ignore: Some(entity.ignore.iter().chain(&self.ignore).unique().cloned().collect()),
            insert_only: Some(self.insert_only.clone()),
            filter: text(&self.filter),
            inserts: on(self.inserts),
            deletes: on(self.deletes),
            sequences: on(self.sequences),
            version_column: text(&self.version_column),
            source_table: text(&self.source_table),
            local_id: text(&self.local_id),
            source_filter: None,
        })
    }
}

/// An entity that exists is changed in place, and keeps its owner and its runs.
pub fn import(json: &str) -> Result<Vec<Spool>> {
    let file = File::parse(json)?;
    for (name, entries) in &file.dictionaries {
        catalog::set_entries(&catalog::dictionary_name(name)?, entries)?;
    }
    let reference = |reference: &ReferenceFile| {
        let (from_table, to_table) =
            (catalog::find_table(&reference.from_table)?, catalog::find_table(&reference.to_table)?);
        Ok(ReferenceConfig {
            owner: pg::current_role(),
            from_table,
            to_table,
            from_columns: catalog::describe_one(from_table)?.spelled(&reference.from_columns)?,
            to_columns: catalog::describe_one(to_table)?.spelled(&reference.to_columns)?,
        })
    };
    let references: Vec<_> = file.references.iter().map(reference).collect::<Result<_>>()?;
    let (mut owners, mut rows, mut added) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
    for entity in &file.entities {
        let owner = catalog::exact_entity(&entity.entity)?.map(|named| named.owner);
        owner.map_or(Ok(()), |owner| {
            catalog::require_member(owner, &format!("entity \"{}\"", entity.entity))
        })?;
        if owner.is_none() {
            entity.add_view()?;
            added.push(entity.entity.clone());
        }
        let tables: Vec<_> =
            entity.tables.iter().map(|table| catalog::find_table(&table.table)).try_collect()?;
        if !tables.iter().all_unique() {
            return Err(invalid(format!("Entity \"{}\" has a table twice.", entity.entity)));
        }
        owners.entry(owner.unwrap_or_else(pg::current_role)).or_default().push((entity, tables));
        rows.push(vec![
            Sql::text(&entity.entity),
            Sql::text(if owner.is_some() { "replaced" } else { "added" }),
        ]);
    }
    for (owner, entities) in &owners {
        as_owner(*owner, || import_entities(entities, &references, &added))?;
    }
    let is_imported = |table: u32| owners.values().flatten().any(|(_, tables)| tables.contains(&table));
    for reference in references.into_iter().filter(|r| !is_imported(r.from_table) && !is_imported(r.to_table))
    {
        let owner = references::reference_owner(reference.from_table, reference.to_table)?;
        references::add_reference(ReferenceConfig { owner, ..reference })?;
    }
    rows_of("text, text", rows)
}

fn import_entities(
    entities: &[(&EntityFile, Vec<u32>)],
    references: &[ReferenceConfig],
    added: &[String],
) -> Result<()> {
    let names = entities.iter().map(|(entity, _)| entity.entity.clone()).collect_vec();
    let is_ours = |table: u32| entities.iter().any(|(_, tables)| tables.contains(&table));
    let references =
        references.iter().filter(|reference| is_ours(reference.from_table) || is_ours(reference.to_table));
    let references = references
        .map(|reference| ReferenceConfig { owner: pg::current_role(), ..reference.clone() })
        .collect_vec();
    for (file, &table) in entities.iter().flat_map(|(entity, tables)| entity.tables.iter().zip(tables)) {
        targets::reshape(table, Target::parse(file.target.as_deref())?)?;
    }
    let mut catalog = open::change(&names, |config| {
        // Children may be linked by them, but they may rest on keys that are not set yet.
        references.iter().for_each(|reference| references::put(config, reference.clone()));
        let keys = catalog::foreign_keys(config)?;
        for (entity, tables) in entities {
            entity
                .put(config, &keys, tables, added.contains(&entity.entity))
                .map_err(|error| error.during(format!("could not import entity \"{}\"", entity.entity)))?;
        }
        names.iter().try_for_each(|name| sharing::refuse_rivals(config, name))?;
        Ok(names.clone())
    })?;
    references.into_iter().try_for_each(references::add_reference)?;
    let mut wanted = Vec::new();
    for (EntityFile { entity, tables, ignore, .. }, oids) in entities {
        let typed = ignore.iter().chain(tables.iter().flat_map(|table| &table.ignore)).cloned().collect_vec();
        catalog = ignored::respell(catalog, &names, Among::Entity(entity), &typed)?;
        for (file, &table) in tables.iter().zip(oids) {
            let columns = file.columns.iter().map(|(name, mapping)| Part::Column(name, mapping));
            let parts = columns.chain(file.source_filter.as_deref().map(Part::Filter));
            wanted.extend(parts.map(|part| Wanted { entity, table, part }));
        }
    }
    let catalog = mapping::set(&catalog, &names, &wanted)?;
    validate(&catalog, catalog.tables_of(&names), Care::Notes)?;
    capture::follow(pg::current_role(), &names, Occasion::Change)
}

impl EntityFile {
    /// A view comes with its table.
    fn add_view(&self) -> Result<()> {
        let TableFile { table, query: Some(query), key, append, .. } = &self.tables[0] else { return Ok(()) };
        let source =
            self.source.as_deref().filter(|name| !name.is_empty()).map(catalog::server_name).transpose()?;
        let view = NewView {
            entity: self.entity.clone(),
            query: query.clone(),
            source,
            key: key.clone(),
            append: append.unwrap_or(false),
            table: Some(table.clone()),
        };
        views::add_view(&view).map(drop)
    }

    /// All but the expressions over the source's columns.
    fn put(
        &self,
        config: &mut Config,
        keys: &catalog::ForeignKeys,
        tables: &[u32],
        is_new: bool,
    ) -> Result<()> {
        let (name, scope) = (&self.entity, serde_json::json!(self.scope).to_string());
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let server = given(&self.source).map(|name| catalog::server_name(&name)).transpose()?;
        let origin = Origin { server, schema: given(&self.source_schema) };
        let main = match config.entity(name) {
            None => register::start(config, name, tables[0], &origin, Some(&scope))?,
            Some(known) => {
                let main = catalog::describe_one(tables[0])?;
                if known.main_table != main.oid || known.scope != sharing::scope(config, &main, &scope)? {
                    return Err(Error::new(
                        Code::ERRCODE_DUPLICATE_OBJECT,
                        "It exists with another main table or scope.",
                    )
                    .hint("Remove it with syncunit_remove_entity first."));
                }
                main
            }
        };
        let entity = config.entity_mut(name).expect("just added");
        (entity.source, entity.source_schema, entity.ignore) =
            (origin.server, origin.schema, self.ignore.clone());
        (entity.label, entity.warnings) =
            (label_expression(&main, self.label.as_deref())?, Warnings::parse(self.warnings.as_deref())?);
        entity.local_edits =
            self.local_edits.as_deref().map(|word| LocalEdits::parse(Some(word))).transpose()?;
        for (place, (file, &oid)) in self.tables.iter().zip(tables).enumerate() {
            let table =
                config.table_mut(name, oid).expect("the main table is there, and has taken the others");
            let mut options = file.options(self)?;
            options.key.take_if(|key| key.is_empty() && file.query.is_some());
            options.apply(table, &*catalog::describe_one(oid)?)?;
            if table.view.as_ref().map(|view| (view.query.trim_end(), view.append))
                != file.query.as_ref().map(|query| (query.trim_end(), file.append.unwrap_or(false)))
                && !is_new
            {
                return Err(Error::new(Code::ERRCODE_DUPLICATE_OBJECT, "It exists with another query.")
                    .hint("Remove it with syncunit_remove_entity, and drop its table first."));
            }
            (table.mappings, table.source_filter) = Default::default();
            table.translated = catalog::describe_one(oid)?.spelled(&file.translated)?;
            // Whether the main table owns its rows decides whether the others are taken or shared.
            if place == 0 {
                let children = listed_children(config, keys, name, tables)?;
                set_children(config, name, &children);
            }
        }
        Ok(())
    }
}
