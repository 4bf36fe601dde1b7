//! Registers an entity, and removes it.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::ignored::Among;
use super::members::{admit, at_source, discover, listed_children, set_children};
use super::named::one_entity;
use super::options::label_expression;
use super::validate::{Thoroughness, validate};
use super::{ignored, sharing};
use crate::error::{Code, Error, Result};
use crate::flow::hooks::SetUpChange;
use crate::flow::result::{rows_of, table_or_null, text_or_null};
use crate::flow::{hooks, open};
use crate::model::{Catalog, Config, Origin, Relation, TableConfig};
use crate::seam::TableOid;
use crate::session::{Snapshot, Spool};
use crate::sql::Sql;
use crate::{catalog, session};

pub struct NewEntity {
    pub name: String,
    pub origin: Origin,
    pub main_table: Option<TableOid>,
    pub children: Option<Vec<TableOid>>,
    pub source_table: Option<String>,
    pub label: Option<String>,
    pub ignore: Vec<String>,
    /// The scope, as JSON.
    pub scope: Option<String>,
    pub owns_rows: Option<bool>,
}

/// Why each table was taken or left out.
pub type Reasons = HashMap<TableOid, String>;

pub const MAIN: &str = "main table";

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
        // Only an entity without a scope yields the rows to the entity that owns them. With a scope, a second entity
        // for the same rows is more likely a mistake.
        let is_main = |rival: &&TableConfig| rival.parent.is_none() && entity.scope.is_empty();
        owner_of_rows = config
            .rivals(&entity, main)
            .filter(is_main)
            .find(|rival| rival.owns_rows())
            .map(|rival| rival.entity.clone());
        let rivals_key = config
            .rivals(&entity, main)
            .find(|rival| rival.owns_rows())
            .map(|rival| rival.options.key.clone());
        let owns_rows = new.owns_rows.unwrap_or(owner_of_rows.is_none());
        let table = config.tables.last_mut().expect("just added");
        (table.options.inserts, table.options.deletes, table.options.ignore) =
            (owns_rows, owns_rows, new.ignore.clone());
        table.options.key = rivals_key.map_or_else(|| sharing::nullable_key(&relation, &entity.scope), Ok)?;
        sharing::refuse_rivals(config, &new.name)?;
        config.entities.last_mut().expect("just added").label =
            label_expression(&relation, new.label.as_deref())?;
        config.tables.last_mut().expect("just added").options.source_table =
            new.source_table.clone().filter(|name| !name.is_empty());
        let keys = catalog::foreign_keys(config)?;
        let mut near = [vec![main], catalog::candidates(&keys, main, |_| true)].concat();
        // A table can be known as production's by the table that it references, as an order's line is by its order.
        let above = keys
            .values()
            .flatten()
            .filter(|key| key.not_null && near[1..].contains(&key.table))
            .map(|key| key.parent);
        near = near.iter().copied().chain(above).unique().collect();
        let (mut shared, production) =
            at_source(config, &new.origin, &near, new.children.as_ref().map_or(&[], |_| &near))?;
        shared.retain(|table, _| !production.contains_key(table));
        let children = match &new.children {
            Some(listed) => listed_children(config, &keys, &new.name, listed)?,
            None if !owns_rows => Vec::new(),
            None => {
                let taken = catalog::owner_of_table(&shared.keys().copied().collect_vec())?;
                let is_sibling = |table: &TableConfig| {
                    config.entity(&table.entity).is_some_and(|other| other.main_table == main)
                };
                let is_free = |table: TableOid| {
                    !taken.contains_key(&table) || config.table(table).is_some_and(is_sibling)
                };
                discover(&keys, main, |table| shared.contains_key(&table) && is_free(table))?
            }
        };
        reasons.extend(children.iter().map(|child| (child.foreign_key.table, child.why())));
        set_children(config, &new.name, &children);
        sharing::refuse_rivals(config, &new.name)?;
        if new.children.is_none() && owns_rows {
            let members = config.family(&new.name, main);
            let near = members
                .iter()
                .flat_map(|member| keys.get(member))
                .flatten()
                .filter(|key| key.not_null)
                .map(|key| key.table);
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
    validate(&catalog, catalog.tables_of(names), Thoroughness::Notes)?;
    // The new entity may have taken tables from an entity that is captured.
    hooks::after_set_up(session::current_role(), &[], SetUpChange::Other)?;
    if let Some(owner) = owner_of_rows.filter(|_| new.owns_rows.is_none()) {
        let message = format!(
            "entity \"{}\" writes only its own columns, since entity \"{owner}\" inserts and deletes the rows",
            new.name
        );
        session::notice(Error::notice(message));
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
        session::notice(
            Error::notice(format!(
                "these tables reference entity \"{}\" and are left out of it: {}",
                new.name,
                others.join(", ")
            ))
            .hint(format!("If they are its children: {}", call.as_str())),
        );
    }
    let rows = described(&catalog, names, &reasons).map(|row| row[1..].to_vec());
    rows_of("regclass, regclass, text[], text", rows)
}

pub fn refuse_known(name: &str) -> Result<()> {
    if Snapshot::pin(|| catalog::exact_entity(name))?.is_some() {
        return Err(Error::new(Code::DuplicateObject, format!("entity \"{name}\" already exists"))
            .hint("Change it with syncunit_set_entity, or remove it first."));
    }
    Ok(())
}

pub fn check_name(name: &str) -> Result<()> {
    crate::flow::check_name(name, "an entity")
}

/// Adds an entity that has only its main table yet.
pub fn start(
    config: &mut Config,
    name: &str,
    main: TableOid,
    origin: &Origin,
    scope: Option<&str>,
) -> Result<Rc<Relation>> {
    let relation = admit(&[main])?.remove(&main).expect("admit returns every table");
    let scope = scope.map(|json| sharing::scope(config, &relation, json)).transpose()?;
    config.start_entity(name, main, origin, &[]);
    config.entities.last_mut().expect("just added").scope = scope.unwrap_or_default();
    Ok(relation)
}

pub fn remove_entity(name: &str) -> Result<()> {
    let (name, owner) = one_entity(name)?;
    open::remove(owner, &name)?;
    hooks::features().try_for_each(|feature| feature.after_removal())?;
    let follow = || hooks::after_set_up(owner, &[], SetUpChange::Other);
    if crate::flow::role_exists(owner)? { session::as_role(owner, follow) } else { follow() }
}

/// The rows that describe the entities' tables: `entity, table_name, parent, key, why`.
pub fn described(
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
