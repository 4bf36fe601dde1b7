//! Registers entities, one by one or for a whole schema.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::design::Occasion;
use super::ignored::{self, Among};
use super::members::{admit, at_source, discover, listed_children, set_children, start_entity};
use super::options::label_expression;
use super::validate::{Care, validate};
use super::{capture, open, rows_of, sharing, table_or_null, text_or_null};
use crate::catalog::{self, Family};
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Config, Relation, TableConfig};
use crate::pg::{self, Snapshot, Spool};
use crate::source::Origin;
use crate::sql::Sql;

pub struct NewEntity {
    pub name: String,
    pub origin: Origin,
    pub main_table: Option<u32>,
    pub children: Option<Vec<u32>>,
    pub source_table: Option<String>,
    pub label: Option<String>,
    pub ignore: Vec<String>,
    /// As JSON.
    pub scope: Option<String>,
    pub inserts: Option<bool>,
}

pub struct NewSchema {
    pub schema: String,
    pub origin: Origin,
    pub tables: Option<Vec<u32>>,
    pub exclude: Vec<u32>,
    pub ignore: Vec<String>,
}

/// Why each table was taken or left out.
pub(super) type Reasons = HashMap<u32, String>;

const MAIN: &str = "main table";
const MAX_NAME: usize = 200;

pub fn add_entity(new: &NewEntity) -> Result<Vec<Spool>> {
    check_name(&new.name)?;
    let main = new.main_table.map_or_else(|| catalog::find_table(&new.name), Ok)?;
    let names = std::slice::from_ref(&new.name);
    let mut reasons = Reasons::from([(main, MAIN.to_owned())]);
    let (mut others, mut owner_of_rows) = (Vec::new(), None);
    let catalog = open::change(names, |config| {
        refuse_known(&new.name)?;
        let relation = start(config, &new.name, main, &new.origin, new.scope.as_deref())?;
        let entity = config.entities.last_mut().expect("just added");
        entity.ignore = new.ignore.clone();
        let entity = entity.clone();
        // With a scope, a second entity for the same rows is more likely a slip than a wish.
        let is_main = |rival: &&TableConfig| rival.parent.is_none() && entity.scope.is_empty();
        owner_of_rows = config
            .rivals(&entity, main)
            .filter(is_main)
            .find(|rival| rival.owns_rows())
            .map(|rival| rival.entity.clone());
        let rivals_key =
            config.rivals(&entity, main).find(|rival| rival.owns_rows()).map(|rival| rival.key.clone());
        let owns_rows = new.inserts.unwrap_or(owner_of_rows.is_none());
        let table = config.tables.last_mut().expect("just added");
        (table.inserts, table.deletes, table.ignore) = (owns_rows, owns_rows, new.ignore.clone());
        table.key = rivals_key.map_or_else(|| sharing::nullable_key(&relation, &entity.scope), Ok)?;
        sharing::refuse_rivals(config, &new.name)?;
        config.entities.last_mut().expect("just added").label =
            label_expression(&relation, new.label.as_deref())?;
        config.tables.last_mut().expect("just added").source_table =
            new.source_table.clone().filter(|name| !name.is_empty());
        let keys = catalog::foreign_keys(config)?;
        let shared = at_source(&new.origin, catalog::candidates(&keys, main, |_| true))?;
        let children = match &new.children {
            Some(listed) => listed_children(config, &keys, &new.name, listed)?,
            None if !owns_rows => Vec::new(),
            None => {
                let taken = catalog::owner_of_table(&shared.keys().copied().collect_vec())?;
                let is_sibling = |table: &TableConfig| {
                    config.entity(&table.entity).is_some_and(|other| other.main_table == main)
                };
                let is_free =
                    |table: u32| !taken.contains_key(&table) || config.table(table).is_some_and(is_sibling);
                discover(&keys, main, |table| shared.contains_key(&table) && is_free(table))?
            }
        };
        reasons.extend(children.iter().map(|child| (child.link.table, child.why())));
        set_children(config, &new.name, &children);
        sharing::refuse_rivals(config, &new.name)?;
        if new.children.is_none() && owns_rows {
            let members = config.family(&new.name, main);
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
    let catalog = ignored::respell(catalog, names, Among::All, &new.ignore)?;
    validate(&catalog, catalog.tables_of(names), Care::Notes)?;
    // It may have taken tables from an entity that is captured.
    capture::follow(pg::current_role(), &[], Occasion::Change)?;
    if let Some(owner) = owner_of_rows.filter(|_| new.inserts.is_none()) {
        let message = format!(
            "entity \"{}\" writes only its own columns, since entity \"{owner}\" inserts and deletes the rows",
            new.name
        );
        pg::notice(Error::new(Code::ERRCODE_SUCCESSFUL_COMPLETION, message));
    }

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

pub(super) fn refuse_known(name: &str) -> Result<()> {
    if Snapshot::pin(|| catalog::exact_entity(name))?.is_some() {
        return Err(Error::new(Code::ERRCODE_DUPLICATE_OBJECT, format!("entity \"{name}\" already exists"))
            .hint("Change it with syncunit_set_entity, or remove it first."));
    }
    Ok(())
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if name.trim().is_empty() || name.len() > MAX_NAME {
        return Err(Error::invalid("invalid name for an entity").hint(format!("Use 1 to {MAX_NAME} bytes.")));
    }
    Ok(())
}

/// Adds an entity that has only its main table yet.
pub(super) fn start(
    config: &mut Config,
    name: &str,
    main: u32,
    origin: &Origin,
    scope: Option<&str>,
) -> Result<Rc<Relation>> {
    let relation = admit(&[main])?.remove(&main).expect("admit returns every table");
    let scope = scope.map(|json| sharing::scope(config, &relation, json)).transpose()?;
    start_entity(config, name, main, origin, &[]);
    config.entities.last_mut().expect("just added").scope = scope.unwrap_or_default();
    Ok(relation)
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
                None if relations[&table].columns.is_empty() => "it has no columns".to_owned(),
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
    let catalog = ignored::respell(catalog, &names, Among::All, &new.ignore)?;
    validate(&catalog, catalog.tables_of(&names), Care::Notes)?;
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
    let (name, owner) = super::options::one_entity(name)?;
    open::remove(owner, &name)?;
    super::tree::tidy()?;
    let follow = || capture::follow(owner, &[], Occasion::Change);
    if super::role_exists(owner)? { pg::as_role(owner, follow) } else { follow() }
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

/// `entity, table_name, parent, key, why`.
pub(super) fn described(
    catalog: &Catalog,
    entities: &[String],
    reasons: &Reasons,
) -> impl Iterator<Item = Vec<Sql>> {
    catalog.tables_of(entities).map(|table| {
        let mut why = reasons.get(&table.oid()).cloned().unwrap_or_default();
        why.push_str(if table.key.is_empty() && table.config.view.is_none() {
            "; it has no key, so whole rows are matched"
        } else {
            ""
        });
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
