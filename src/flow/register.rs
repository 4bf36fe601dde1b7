//! Registers entities, one by one or for a whole schema.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::options::{label_expression, require_columns};
use super::{open, rows_of, table_or_null, text_or_null};
use crate::catalog::{self, Child, Family, ForeignKey, Relations};
use crate::compare;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Config, EntityConfig, Relation, Table, TableConfig, Warnings};
use crate::pg::{self, Snapshot, Spool};
use crate::source::{Origin, Sources};
use crate::sql::Sql;

pub struct NewEntity {
    pub name: String,
    pub origin: Origin,
    pub main_table: Option<u32>,
    pub children: Option<Vec<u32>>,
    pub source_table: Option<String>,
    pub label: Option<String>,
    pub ignore: Vec<String>,
}

pub struct NewSchema {
    pub schema: String,
    pub origin: Origin,
    pub tables: Option<Vec<u32>>,
    pub exclude: Vec<u32>,
    pub ignore: Vec<String>,
}

type ForeignKeys = HashMap<u32, Vec<ForeignKey>>;
/// Why each table was taken or left out.
type Reasons = HashMap<u32, String>;

const MAIN: &str = "main table";
const MAX_NAME: usize = 200;

pub fn add_entity(new: &NewEntity) -> Result<Vec<Spool>> {
    if new.name.trim().is_empty() || new.name.len() > MAX_NAME {
        return Err(Error::invalid("invalid name for an entity").hint(format!("Use 1 to {MAX_NAME} bytes.")));
    }
    let main = new.main_table.map_or_else(|| catalog::find_table(&new.name), Ok)?;
    let names = std::slice::from_ref(&new.name);
    let mut reasons = Reasons::from([(main, MAIN.to_owned())]);
    let mut others = Vec::new();
    let catalog = open::change(names, |config| {
        if Snapshot::pin(|| catalog::exact_entity(&new.name))?.is_some() {
            return Err(Error::new(
                Code::ERRCODE_DUPLICATE_OBJECT,
                format!("entity \"{}\" already exists", new.name),
            )
            .hint("Change it with syncunit_set_entity, or remove it first."));
        }
        let relation = admit(&[main])?.remove(&main).expect("admit returns every table");
        if let Some(table) = config.table(main) {
            let message = format!("table {} already belongs to entity \"{}\"", relation.shown, table.entity);
            return Err(
                Error::new(Code::ERRCODE_DUPLICATE_OBJECT, message).hint("Take it out of that entity first.")
            );
        }
        start_entity(config, &new.name, main, &new.origin, &new.ignore);
        config.entities.last_mut().expect("just added").label =
            label_expression(&relation, new.label.as_deref())?;
        config.tables.last_mut().expect("just added").source_table =
            new.source_table.clone().filter(|name| !name.is_empty());
        let keys = catalog::foreign_keys(config)?;
        let shared = at_source(&new.origin, catalog::candidates(&keys, main, |_| true))?;
        let children = match &new.children {
            Some(listed) => listed_children(config, &keys, main, listed)?,
            None => {
                let taken = catalog::owner_of_table(&shared.keys().copied().collect_vec())?;
                discover(&keys, main, |table| shared.contains_key(&table) && !taken.contains_key(&table))?
            }
        };
        reasons.extend(children.iter().map(|child| (child.link.table, child.why())));
        set_children(config, &new.name, &children);
        if new.children.is_none() {
            let members = config.family(main);
            let near = members.iter().flat_map(|member| keys.get(member)).flatten().map(|key| key.table);
            let near = near.unique().filter(|table| config.table(*table).is_none());
            others = near
                .filter_map(|table| shared.get(&table))
                .map(|relation| relation.shown.clone())
                .sorted()
                .collect();
        }
        Ok(names.to_vec())
    })?;
    validate(&catalog, catalog.tables_of(names), &new.ignore, false)?;

    let entity = catalog.entity(&new.name).expect("just added");
    if !others.is_empty() {
        let all =
            entity.tables[1..].iter().map(|table| table.shown()).chain(others.iter().map(String::as_str));
        let list = Sql::list(all.map(Sql::text));
        let call = sql!(
            "SELECT syncunit_set_entity({name}, children => ARRAY[{list}]::regclass[]);",
            name = Sql::text(&new.name),
            list
        );
        pg::notice(
            Error::new(
                Code::ERRCODE_SUCCESSFUL_COMPLETION,
                format!(
                    "these tables reference entity \"{}\" and are left out of it: {}",
                    new.name,
                    others.join(", ")
                ),
            )
            .hint(format!("If they are its children: {}", call.as_str())),
        );
    }
    let rows = described(&catalog, names, &reasons).map(|row| row[1..].to_vec());
    rows_of("regclass, regclass, text[], text", rows)
}

pub fn add_schema(new: &NewSchema) -> Result<Vec<Spool>> {
    let in_schema = catalog::in_schema(&new.schema)?;
    let tables = new.tables.as_ref().unwrap_or(&in_schema).iter().copied().unique().collect_vec();
    let (mut reasons, mut names) = (Reasons::new(), Vec::new());
    let mut left_out = Reasons::new();
    let catalog = open::change(&[], |config| {
        let relations = catalog::describe(tables.iter().copied())?;
        let (shared, owners) = (at_source(&new.origin, tables.clone())?, catalog::owner_of_table(&tables)?);
        for &table in in_schema.iter().chain(&tables) {
            let why = match config.table(table) {
                _ if new.exclude.contains(&table) => "excluded".to_owned(),
                _ if !tables.contains(&table) => "not listed".to_owned(),
                Some(known) => format!("already in entity \"{}\"", known.entity),
                // A listed table is an error instead, further on.
                None if new.tables.is_some() => continue,
                None if owners.contains_key(&table) => "in an entity of another role".to_owned(),
                None if !shared.contains_key(&table) => "not at the source".to_owned(),
                None => continue,
            };
            left_out.insert(table, format!("left out: {why}"));
        }
        let mut free = tables.iter().copied().filter(|table| !left_out.contains_key(table)).collect_vec();
        admit(&free)?;
        let keys = catalog::foreign_keys(config)?;
        let mut unclaimed: HashSet<_> = free.iter().copied().collect();
        let led: HashSet<_> = keys
            .values()
            .flatten()
            .filter(|key| key.leads_key && unclaimed.contains(&key.parent))
            .map(|key| key.table)
            .collect();
        // Tables that could be children go last, and are main tables only if nothing took them.
        free.sort_by_key(|table| led.contains(table));
        for main in free {
            if !unclaimed.remove(&main) {
                continue;
            }
            let name = free_name(config, &relations[&main])?;
            start_entity(config, &name, main, &new.origin, &new.ignore);
            let found =
                catalog::candidates(&keys, main, |key| key.leads_key && unclaimed.contains(&key.table));
            let children = Family::arrange(&keys, main, &found, false).children;
            set_children(config, &name, &children);
            reasons.insert(main, MAIN.to_owned());
            for child in &children {
                unclaimed.remove(&child.link.table);
                reasons.insert(child.link.table, child.why());
            }
            names.push(name);
        }
        Ok(names.clone())
    })?;
    validate(&catalog, catalog.tables_of(&names), &new.ignore, false)?;
    if !reasons.is_empty() {
        pg::notice(
            Error::new(
                Code::ERRCODE_SUCCESSFUL_COMPLETION,
                "the registered tables are not protected as production tables",
            )
            .detail("A compare offers to delete their rows that the source lacks.")
            .hint("Pass tables that hold live data in exclude, or call syncunit_remove_entity for them."),
        );
    }
    let left = in_schema.iter().chain(&tables).unique().filter_map(|table| {
        let why = Sql::text(left_out.get(table)?);
        Some(vec![sql!("NULL"), table_or_null(Some(*table)), sql!("NULL"), sql!("NULL"), why])
    });
    rows_of("text, regclass, regclass, text[], text", described(&catalog, &names, &reasons).chain(left))
}

pub fn remove_entity(name: &str) -> Result<()> {
    open::remove(super::options::owner_of(name)?, name)
}

fn free_name(config: &Config, main: &Relation) -> Result<String> {
    for name in [main.name.name.clone(), format!("{}.{}", main.name.schema, main.name.name)] {
        if config.entities.iter().all(|entity| entity.entity != name)
            && catalog::exact_entity(&name)?.is_none()
        {
            return Ok(name);
        }
    }
    Err(Error::new(
        Code::ERRCODE_DUPLICATE_OBJECT,
        format!("no free name for the entity of table {}", main.shown),
    )
    .hint("Register it with syncunit_add_entity first."))
}

fn new_table(entity: &EntityConfig, table: u32) -> TableConfig {
    TableConfig {
        entity: entity.entity.clone(),
        table_name: table,
        ignore: entity.ignore.clone(),
        deletes: true,
        sequences: true,
        known_as: "new.table".to_owned(),
        ..TableConfig::default()
    }
}

fn start_entity(config: &mut Config, name: &str, main: u32, origin: &Origin, ignore: &[String]) {
    let entity = EntityConfig {
        entity: name.to_owned(),
        owner: config.owner,
        main_table: main,
        source: origin.server.clone(),
        source_schema: origin.schema.clone(),
        label: None,
        warnings: Warnings::Report,
        ignore: ignore.to_vec(),
    };
    config.tables.push(new_table(&entity, main));
    config.entities.push(entity);
}

/// Describes tables, and refuses those that the current role cannot register.
fn admit(tables: &[u32]) -> Result<Relations> {
    let (relations, owners) = (catalog::describe(tables.iter().copied())?, catalog::owner_of_table(tables)?);
    for table in tables {
        let relation = relations.get(table).ok_or_else(|| {
            Error::new(Code::ERRCODE_UNDEFINED_TABLE, format!("table with OID {table} does not exist"))
                .hint("Pass the table by name.")
        })?;
        let wrong = Code::ERRCODE_WRONG_OBJECT_TYPE;
        let denied = Code::ERRCODE_INSUFFICIENT_PRIVILEGE;
        let is_system = relation.name.schema.starts_with("pg_")
            || ["syncunit", "syncunit_delta", "syncunit_before"].contains(&relation.name.schema.as_str());
        let (code, problem, hint) = match relation.kind {
            'r' | 'p' if relation.is_partition => {
                (wrong, "is a partition", "Register the partitioned table, with a filter if need be.")
            }
            'r' | 'p' if relation.is_temporary || is_system => {
                (wrong, "is a temporary or system table", "Register a permanent table of your own.")
            }
            'r' | 'p' if !relation.readable => {
                (denied, "cannot be read by the entity's owner", "Grant that role SELECT on it.")
            }
            'r' | 'p' if owners.get(table).is_some_and(|&owner| owner != pg::current_role()) => {
                (denied, "belongs to an entity of another role", "That role must remove it first.")
            }
            'r' | 'p' => continue,
            _ => (wrong, "is not a table", "Views and foreign tables can only be sources."),
        };
        return Err(Error::new(code, format!("{} {problem}", relation.shown)).hint(hint));
    }
    Ok(relations)
}

/// Those of the tables that the source has too.
fn at_source(origin: &Origin, tables: Vec<u32>) -> Result<Relations> {
    if origin.server.is_none() && origin.schema.is_none() {
        return Err(Error::invalid("no source is given, so the tables would be compared with themselves")
            .hint("Pass a foreign server as source, or a schema of this database as source_schema."));
    }
    let mut relations = catalog::describe(tables)?;
    let name = |relation: &Relation| origin.names(&relation.name, None).map(|mut names| names.remove(0));
    let names: HashMap<_, _> =
        relations.values().map(|relation| Ok((relation.oid, name(relation)?))).collect::<Result<_>>()?;
    let existing: HashSet<_> =
        Sources::existing(&origin.server, &names.values().cloned().collect_vec())?.into_iter().collect();
    relations.retain(|table, _| existing.contains(&names[table]));
    Ok(relations)
}

fn discover(keys: &ForeignKeys, main: u32, is_free: impl Fn(u32) -> bool) -> Result<Vec<Child>> {
    let found = catalog::candidates(keys, main, |key| key.leads_key && is_free(key.table));
    admit(&found)?;
    Ok(Family::arrange(keys, main, &found, false).children)
}

/// A listed table that leaves another entity brings its own children along.
pub(super) fn listed_children(
    config: &Config,
    keys: &ForeignKeys,
    main: u32,
    listed: &[u32],
) -> Result<Vec<Child>> {
    let own = config.family(main);
    let along = |&table: &u32| if own.contains(&table) { vec![table] } else { config.family(table) };
    let tables = listed.iter().filter(|&&table| table != main).flat_map(along).unique().collect_vec();
    let relations = admit(&tables)?;
    let family = Family::arrange(keys, main, &tables, true);
    match family.strays.first() {
        None => Ok(family.children),
        Some(stray) => {
            let message = format!(
                "table {} has no foreign key that leads to the entity's main table",
                relations[stray].shown
            );
            Err(Error::new(Code::ERRCODE_INVALID_FOREIGN_KEY, message)
                .hint("List the tables in between too, or declare the link with syncunit_add_reference."))
        }
    }
}

/// Makes these the entity's only children. A table keeps its options when it moves.
pub(super) fn set_children(config: &mut Config, name: &str, children: &[Child]) {
    let entity = config.entity_mut(name).expect("the entity exists").clone();
    let wanted: HashSet<_> =
        children.iter().map(|child| child.link.table).chain([entity.main_table]).collect();
    config.tables.retain(|table| table.entity != name || wanted.contains(&table.table_name));
    for other in
        config.entities.extract_if(.., |other| other.entity != name && wanted.contains(&other.main_table))
    {
        let message = format!("entity \"{}\" is now a part of entity \"{name}\"", other.entity);
        pg::notice(Error::new(Code::ERRCODE_SUCCESSFUL_COMPLETION, message));
    }
    for Child { link, .. } in children {
        if config.table(link.table).is_none() {
            config.tables.push(new_table(&entity, link.table));
        }
        let table = config.table_mut(link.table).expect("just added");
        table.entity = name.to_owned();
        (table.parent, table.link, table.parent_columns) =
            (Some(link.parent), link.columns.clone(), link.parent_columns.clone());
    }
}

/// Raises now what a compare of these tables would raise. Each of `ignored` must be a column
/// somewhere.
pub(super) fn validate<'a>(
    catalog: &Catalog,
    tables: impl Iterator<Item = &'a Rc<Table>>,
    ignored: &[String],
    keys_too: bool,
) -> Result<()> {
    let sources = Sources::new(catalog, Origin::default())?;
    Snapshot::pin(|| {
        let mut pairs = Vec::new();
        for table in tables {
            let entity = catalog.entity_of(table);
            let (pair, source) = (sources.pair(entity, table)?, sources.source(entity)?);
            compare::try_queries(&pair, &*source)?;
            if keys_too {
                compare::check_key(&pair, &*source)?;
            }
            pairs.push(pair);
        }
        require_columns(&pairs, ignored)?;
        pairs.into_iter().flat_map(|pair| pair.notes).for_each(pg::warning);
        Ok(())
    })
}

/// `entity, table_name, parent, key, why`.
fn described(catalog: &Catalog, entities: &[String], reasons: &Reasons) -> impl Iterator<Item = Vec<Sql>> {
    catalog.tables_of(entities).map(|table| {
        let mut why = reasons.get(&table.oid()).cloned().unwrap_or_default();
        why.push_str(if table.key.is_empty() { "; it has no key, so whole rows are matched" } else { "" });
        let key = if table.key.is_empty() { sql!("NULL") } else { Sql::texts(table.names(&table.key)) };
        vec![
            Sql::text(&table.config.entity),
            table_or_null(Some(table.oid())),
            table_or_null(table.config.parent),
            key,
            text_or_null(Some(&why)),
        ]
    })
}
