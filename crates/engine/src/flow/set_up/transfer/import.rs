//! Reads a set-up from JSON, and makes it so.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Map, Value};

use super::{EntityFile, File, ReferenceFile, TableFile, VERSION, tables_in};
use crate::error::{Code, Error, Result};
use crate::flow::hooks::SetUpChange;
use crate::flow::queries::NewView;
use crate::flow::result::rows_of;
use crate::flow::set_up::ignored::Among;
use crate::flow::set_up::mapping::{MappedPart, NewMapping};
use crate::flow::set_up::members::{listed_children, set_children};
use crate::flow::set_up::options::{GivenTableOptions, label_expression};
use crate::flow::set_up::validate::{Thoroughness, validate};
use crate::flow::set_up::{ignored, mapping, references, register, sharing, targets, upkeep};
use crate::flow::{as_owner, hooks, open};
use crate::model::{Config, Origin, ReferenceConfig, TableOptions};
use crate::seam::{RoleOid, TableOid};
use crate::session::Spool;
use crate::session::expression::StoredSettings;
use crate::sql::Sql;
use crate::words::{LocalEdits, OnCollision, Warnings, Word};
use crate::{catalog, session};

fn invalid(detail: String) -> Error {
    Error::invalid("invalid configuration")
        .detail(detail)
        .hint("Nothing was imported. syncunit_export_config shows the form.")
}

/// The file, an entity, a table and a reference may each have a `why`, which is for people.
fn drop_why(json: &mut Value) {
    let Some(fields) = json.as_object_mut() else { return };
    fields.remove("why");
    for list in ["entities", "tables", "references"] {
        fields.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().for_each(drop_why);
    }
}

/// Names the table's field that is unknown or has a wrong value, which serde cannot do for flattened fields.
fn check_table(path: &str, table: &mut Map<String, Value>) -> Result<()> {
    let known = serde_json::json!(TableFile::default());
    if let Some(field) = table.keys().find(|field| known.get(field).is_none()) {
        let known =
            known.as_object().into_iter().flat_map(Map::keys).map(|name| format!("`{name}`")).join(", ");
        return Err(invalid(format!("{path}.{field}: unknown field `{field}`, expected one of {known}")));
    }
    // A null leaves an option out, but a list that is null is more likely a mistake than a wish to clear it.
    table.retain(|field, value| !value.is_null() || known[field].is_array() || known[field].is_object());
    serde_path_to_error::deserialize::<_, TableOptions>(&*table)
        .map(drop)
        .map_err(|error| invalid(format!("{path}.{error}")))
}

impl File {
    fn parse(json: &str) -> Result<Self> {
        let mut json: Value = serde_json::from_str(json).map_err(|error| invalid(error.to_string()))?;
        drop_why(&mut json);
        match json.get("version") {
            Some(version) if *version == VERSION => {}
            Some(version) if !version.is_u64() => {
                return Err(invalid(format!("Its \"version\" must be a whole number, and is {version}.")));
            }
            Some(version) => {
                return Err(Error::unsupported(format!("unknown configuration version {version}"))
                    .hint(format!("Nothing was imported. This syncunit reads version {VERSION}.")));
            }
            None => return Err(invalid("It is not an object with a \"version\".".to_owned())),
        }
        tables_in(&mut json).try_for_each(|(path, table)| check_table(&path, table))?;
        let file: Self =
            serde_path_to_error::deserialize(json).map_err(|error| invalid(error.to_string()))?;
        if let Some(name) = file.entities.iter().map(|entity| &entity.entity).duplicates().next() {
            return Err(invalid(format!("It has entity \"{name}\" twice.")));
        }
        for entity in &file.entities {
            register::check_name(&entity.entity)?;
            if entity.tables.is_empty() || entity.tables.iter().any(|table| table.table_name.is_empty()) {
                return Err(invalid(format!(
                    "Entity \"{}\" needs \"tables\", each with a \"table_name\".",
                    entity.entity
                )));
            }
            entity.all_settings().try_for_each(StoredSettings::check).map_err(|error| {
                error.during(format!("could not import the settings of entity \"{}\"", entity.entity))
            })?;
            let mut columns = entity.tables.iter().flat_map(|table| &table.options.mappings);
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
    /// What the file leaves out is reset.
    fn given(&self, entity: &EntityFile) -> GivenTableOptions {
        let (options, text) = (self.options.clone(), |text: Option<String>| Some(text.unwrap_or_default()));
        GivenTableOptions {
            target: Some(options.target),
            key: Some(options.key),
            ignore: Some(entity.ignore.iter().cloned().chain(options.ignore).unique().collect()),
            insert_only: Some(options.insert_only),
            stamps: Some(options.stamps),
            fill: Some(options.fill),
            filter: text(options.filter),
            inserts: Some(options.inserts),
            deletes: Some(options.deletes),
            sequences: Some(options.sequences),
            version_column: text(options.version_column),
            source_table: text(options.source_table),
            local_id: text(options.local_id),
            source_filter: None,
        }
    }
}

/// An entity that exists is changed in place, and keeps its owner and its runs.
pub fn import(json: &str) -> Result<Vec<Spool>> {
    let file = File::parse(json)?;
    for (name, entries) in &file.dictionaries {
        catalog::set_entries(&catalog::dictionary_name(name)?, entries)?;
    }
    let reference = |reference: &ReferenceFile| {
        let ReferenceFile { from_table, from_columns, to_table, to_columns, condition, path, pattern } =
            reference.clone();
        let (from_table, to_table) = (catalog::find_table(&from_table)?, catalog::find_table(&to_table)?);
        references::Typed { from_table, from_columns, to_table, to_columns, condition, path, pattern }
            .spelled(true)
    };
    let (mut owned, mut rows, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for entity in &file.entities {
        let owner = catalog::exact_entity(&entity.entity)?.map(|named| named.owner);
        match owner {
            Some(owner) => catalog::require_member(owner, &format!("entity \"{}\"", entity.entity))?,
            None => added.push(entity.entity.clone()),
        }
        owned.push((entity, owner));
        rows.push(vec![
            Sql::text(&entity.entity),
            Sql::text(if owner.is_some() { "replaced" } else { "added" }),
        ]);
    }
    shape_tables(owned.clone())?;
    let mut owners = BTreeMap::<_, Vec<_>>::new();
    for (entity, owner) in owned {
        owners.entry(owner.unwrap_or_else(session::current_role)).or_default().push((entity, entity.oids()?));
    }
    let references: Vec<_> = file.references.iter().map(reference).collect::<Result<_>>()?;
    for (owner, entities) in &owners {
        as_owner(*owner, || import_entities(entities, &references, &added))?;
    }
    let is_imported = |table: TableOid| owners.values().flatten().any(|(_, tables)| tables.contains(&table));
    for reference in references.into_iter().filter(|r| !is_imported(r.from_table) && !is_imported(r.to_table))
    {
        references::add(reference)?;
    }
    rows_of("text, text", rows)
}

/// Makes the tables of new views, and gives targets their columns. A view may read any of these, so one that
/// misses a table waits for the others.
fn shape_tables(mut left: Vec<(&EntityFile, Option<RoleOid>)>) -> Result<()> {
    left.sort_by_key(|(entity, owner)| owner.is_none() && entity.tables[0].query.is_some());
    loop {
        let (count, mut miss) = (left.len(), None);
        for (entity, owner) in std::mem::take(&mut left) {
            match session::subtransaction(|| entity.shape(owner))? {
                Err(error) if error.is(Code::UndefinedTable) => {
                    miss.get_or_insert(error);
                    left.push((entity, owner));
                }
                done => done?,
            }
        }
        if left.is_empty() || left.len() == count {
            return miss.map_or(Ok(()), Err);
        }
    }
}

fn import_entities(
    entities: &[(&EntityFile, Vec<TableOid>)],
    references: &[ReferenceConfig],
    added: &[String],
) -> Result<()> {
    let names = entities.iter().map(|(entity, _)| entity.entity.clone()).collect_vec();
    let is_ours = |table: TableOid| entities.iter().any(|(_, tables)| tables.contains(&table));
    let references =
        references.iter().filter(|reference| is_ours(reference.from_table) || is_ours(reference.to_table));
    let references = references
        .map(|reference| ReferenceConfig { owner: session::current_role(), ..reference.clone() })
        .collect_vec();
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
    references.into_iter().try_for_each(references::add)?;
    let mut wanted = Vec::new();
    for (EntityFile { entity, tables, ignore, settings, .. }, oids) in entities {
        let typed =
            ignore.iter().chain(tables.iter().flat_map(|table| &table.options.ignore)).cloned().collect_vec();
        catalog = ignored::respell(catalog, &names, Among::Entity(entity), &typed)?;
        for (file, &table) in tables.iter().zip(oids) {
            let columns =
                file.options.mappings.iter().map(|(name, it)| (MappedPart::Column(name, it), &it.settings));
            let filter = file
                .options
                .source_filter
                .as_deref()
                .map(|it| (MappedPart::Filter(it), &file.options.source_filter_settings));
            wanted.extend(columns.chain(filter).map(|(part, own)| NewMapping {
                entity,
                table,
                part,
                settings: own.as_ref().or(Some(settings)),
            }));
        }
    }
    let catalog = mapping::set(&catalog, &names, &wanted)?;
    validate(&catalog, catalog.tables_of(&names), Thoroughness::Notes)?;
    hooks::after_set_up(session::current_role(), &names, SetUpChange::Other)
}

impl EntityFile {
    fn all_settings(&self) -> impl Iterator<Item = &StoredSettings> {
        let of_tables = self.tables.iter().flat_map(|table| {
            let of_mappings = table.options.mappings.values().map(|mapping| &mapping.settings);
            of_mappings.chain([&table.options.filter_settings, &table.options.source_filter_settings])
        });
        of_tables.chain([&self.label_settings]).flatten().chain([&self.settings])
    }

    fn oids(&self) -> Result<Vec<TableOid>> {
        let tables: Vec<_> =
            self.tables.iter().map(|table| catalog::find_table(&table.table_name)).try_collect()?;
        match tables.iter().all_unique() {
            true => Ok(tables),
            false => Err(invalid(format!("Entity \"{}\" has a table twice.", self.entity))),
        }
    }

    /// A new entity has no `owner` yet.
    fn shape(&self, owner: Option<RoleOid>) -> Result<()> {
        if owner.is_none() {
            self.add_view()?;
        }
        let tables = self.oids()?;
        as_owner(owner.unwrap_or_else(session::current_role), || {
            let mut tables = self.tables.iter().zip(tables);
            tables.try_for_each(|(file, table)| targets::reshape(table, file.options.target))
        })
    }

    /// A view comes with its table.
    fn add_view(&self) -> Result<()> {
        let TableFile { table_name: table, query: Some(query), options, append, search_path, .. } =
            &self.tables[0]
        else {
            return Ok(());
        };
        let source =
            self.source.as_deref().filter(|name| !name.is_empty()).map(catalog::server_name).transpose()?;
        let view = NewView {
            entity: self.entity.clone(),
            query: query.clone(),
            source,
            key: options.key.clone(),
            append: *append,
            table: Some(table.clone()),
            search_path: search_path.clone(),
            settings: self.settings.clone(),
        };
        hooks::queries()?.add(&view)
    }

    /// All but the expressions over the source's columns.
    fn put(
        &self,
        config: &mut Config,
        keys: &catalog::ForeignKeys,
        tables: &[TableOid],
        is_new: bool,
    ) -> Result<()> {
        let (name, scope) = (&self.entity, serde_json::json!(self.scope).to_string());
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let server = given(&self.source).map(|name| catalog::server_name(&name)).transpose()?;
        let origin = Origin::new(server, given(&self.source_schema));
        let main = match config.entity(name) {
            None => register::start(config, name, tables[0], &origin, Some(&scope))?,
            Some(known) => {
                let main = catalog::describe_one(tables[0])?;
                if known.main_table != main.oid || known.scope != sharing::scope(config, &main, &scope)? {
                    return Err(Error::new(
                        Code::DuplicateObject,
                        "It exists with another main table or scope.",
                    )
                    .hint("Remove it with syncunit_remove_entity first."));
                }
                main
            }
        };
        config.set_origin(name, origin);
        let entity = config.entity_mut(name).expect("just added");
        // A view that has just been made has those of the settings that its source knows.
        if !is_new || self.tables[0].query.is_none() {
            entity.settings = self.settings.clone();
        }
        let settings = self.label_settings.as_ref().unwrap_or(&self.settings);
        entity.label = settings.as_callers(|| label_expression(&main, self.label.as_deref()))?;
        entity.label_settings = entity.label.as_ref().and(self.label_settings.clone());
        (entity.ignore, entity.warnings) = (self.ignore.clone(), Warnings::parse(self.warnings.as_deref())?);
        entity.local_edits =
            self.local_edits.as_deref().map(|word| LocalEdits::parse(Some(word))).transpose()?;
        entity.after_apply = upkeep::function(self.after_apply.as_deref().unwrap_or_default())?;
        entity.approvals = crate::flow::set_up::options::approval_count(self.approvals.unwrap_or(0))?;
        entity.file_mappings.clear();
        self.file_mappings
            .iter()
            .try_for_each(|mapping| mapping.clone().set_among(&mut entity.file_mappings))?;
        for (place, (file, &oid)) in self.tables.iter().zip(tables).enumerate() {
            let table =
                config.table_mut(name, oid).expect("the main table is there, and has taken the others");
            let mut options = file.given(self);
            options.key.take_if(|key| key.is_empty() && file.query.is_some());
            let relation = catalog::describe_one(oid)?;
            let settings = file.options.filter_settings.as_ref().unwrap_or(&self.settings);
            settings.as_callers(|| options.apply(table, &relation, file.options.filter_settings.clone()))?;
            if table.view.as_ref().map(|view| (view.query.trim_end(), view.append))
                != file.query.as_ref().map(|query| (query.trim_end(), file.append))
                && !is_new
            {
                return Err(Error::new(Code::DuplicateObject, "It exists with another query.")
                    .hint("Remove it with syncunit_remove_entity, and drop its table first."));
            }
            table.findings.compared.retain(|name| !table.options.mappings.contains_key(name));
            (table.options.mappings, table.options.source_filter, table.options.source_filter_settings) =
                Default::default();
            let linked_column = |(name, option): (&String, &OnCollision)| {
                Ok((relation.spelled(std::slice::from_ref(name))?.remove(0), *option))
            };
            table.options.files = file.options.files.iter().map(linked_column).collect::<Result<_>>()?;
            table.findings.translated = relation.spelled(&file.translated)?;
            // Whether the main table owns its rows decides whether the others are taken or shared.
            if place == 0 {
                let children = listed_children(config, keys, name, tables)?;
                set_children(config, name, &children);
            }
        }
        Ok(())
    }
}
