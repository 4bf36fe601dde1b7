//! Registers the tables of a schema, as entities named after their main tables.

use std::collections::HashSet;

use itertools::Itertools;

use super::ignored;
use super::ignored::Among;
use super::members::{admit, at_source, set_children};
use super::register::{MAIN, Reasons, described};
use super::validate::{Thoroughness, validate};
use crate::catalog::Family;
use crate::error::{Code, Error, Result};
use crate::flow::open;
use crate::flow::result::{rows_of, table_or_null};
use crate::model::{Config, Origin, Relation};
use crate::seam::TableOid;
use crate::session::Spool;
use crate::sql::Sql;
use crate::{catalog, session};

pub struct NewSchema {
    pub schema: String,
    pub origin: Origin,
    pub tables: Option<Vec<TableOid>>,
    pub exclude: Vec<TableOid>,
    pub ignore: Vec<String>,
}

pub fn add_schema(new: &NewSchema) -> Result<Vec<Spool>> {
    let in_schema = catalog::in_schema(&new.schema)?;
    let tables = new.tables.as_ref().unwrap_or(&in_schema).iter().copied().unique().collect_vec();
    let (mut reasons, mut names) = (Reasons::new(), Vec::new());
    let mut left_out = Reasons::new();
    let catalog = open::change(&[], |config| {
        let relations = catalog::describe(tables.iter().copied())?;
        let (shared, production) =
            at_source(config, &new.origin, &tables, new.tables.as_deref().unwrap_or_default())?;
        let owners = catalog::owner_of_table(&tables)?;
        for &table in in_schema.iter().chain(&tables) {
            let why = match config.table(table) {
                _ if new.exclude.contains(&table) => "excluded".to_owned(),
                _ if !tables.contains(&table) => "not listed".to_owned(),
                Some(known) => format!("already in entity \"{}\"", known.entity),
                // A table that the caller has listed is not left out. If it cannot be registered, that is an error
                // further on.
                None if new.tables.is_some() => continue,
                None if owners.contains_key(&table) => "in an entity of another role".to_owned(),
                None if relations[&table].columns.is_empty() => "it has no columns".to_owned(),
                None if !shared.contains_key(&table) => "not at the source".to_owned(),
                None if let Some(why) = production.get(&table) => format!("production's, since {why}"),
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
            config.start_entity(&name, main, &new.origin, &new.ignore);
            let found =
                catalog::candidates(&keys, main, |key| key.leads_key && unclaimed.contains(&key.table));
            let children = Family::arrange(&keys, main, &found, false).children;
            set_children(config, &name, &children);
            reasons.insert(main, MAIN.to_owned());
            for child in &children {
                unclaimed.remove(&child.foreign_key.table);
                reasons.insert(child.foreign_key.table, child.why());
            }
            names.push(name);
        }
        Ok(names.clone())
    })?;
    let catalog = ignored::respell(catalog, &names, Among::All, &new.ignore)?;
    validate(&catalog, catalog.tables_of(&names), Thoroughness::Notes)?;
    if !reasons.is_empty() {
        session::notice(
            Error::notice("the registered tables are not protected as production tables")
                .detail("Only its name, or that the source has no rows in it, tells that a table holds live data.")
                .hint("Pass other such tables in exclude. syncunit_suggest proposes a fuller set-up."),
        );
    }
    let left = in_schema.iter().chain(&tables).unique().filter_map(|table| {
        let why = Sql::text(left_out.get(table)?);
        Some(vec![sql!("NULL"), table_or_null(Some(*table)), sql!("NULL"), sql!("NULL"), why])
    });
    rows_of("text, regclass, regclass, text[], text", described(&catalog, &names, &reasons).chain(left))
}

fn free_name(config: &Config, main: &Relation) -> Result<String> {
    for name in [main.name.name.clone(), format!("{}.{}", main.name.schema, main.name.name)] {
        if config.entities.iter().all(|entity| entity.entity != name)
            && catalog::exact_entity(&name)?.is_none()
        {
            return Ok(name);
        }
    }
    Err(Error::new(Code::DuplicateObject, format!("no free name for the entity of table {}", main.shown))
        .hint("Register it with syncunit_add_entity first."))
}
