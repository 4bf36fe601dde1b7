//! Finds the columns that the names in `ignore` mean. They may be on either side, in any of the tables.

use std::collections::HashMap;

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::flow::open;
use crate::model::{Catalog, Origin, TableConfig};
use crate::seam::TableOid;
use crate::session::Snapshot;
use crate::source::Use;
use crate::words::{listed, meant};

/// The tables that names were given for.
#[derive(Clone, Copy)]
pub enum Among<'a> {
    All,
    Entity(&'a str),
    Table(TableOid),
}

/// Stores the names as the tables spell them, and returns the entities' catalog after that change.
pub fn respell(catalog: Catalog, entities: &[String], among: Among, typed: &[String]) -> Result<Catalog> {
    let is_concerned = |table: &TableConfig| match among {
        Among::All => entities.contains(&table.entity),
        Among::Entity(entity) => table.entity == entity,
        Among::Table(oid) => table.table_name == oid && entities.contains(&table.entity),
    };
    let tables = catalog.tables.iter().filter(|table| is_concerned(&table.config)).cloned().collect_vec();
    let mut known =
        tables.iter().flat_map(|table| table.columns()).map(|column| column.name.clone()).collect_vec();
    if tables.is_empty() || typed.iter().all(|name| known.contains(name)) {
        return Ok(catalog);
    }
    // A name that only the source has must not be taken for a look-alike here.
    let sources = crate::flow::sources(&catalog, &Origin::default(), Use::Trial)?;
    for table in &tables {
        let relation = Snapshot::pin(|| sources.relation(table))?;
        known.extend(relation.columns.iter().map(|column| column.name.clone()));
    }
    sources.finish()?;
    let known = || known.iter().map(String::as_str).unique();
    let spell = |name: &String| {
        let found = meant(name, known()).map_err(|miss| {
            let others = if tables.len() == 1 { "" } else { " or the other tables" };
            let message = format!("column \"{name}\" does not exist in table {}{others}", tables[0].shown());
            Error::new(Code::UndefinedColumn, message)
                .hint(miss.hint(|| format!("The columns are: {}.", listed(known()))))
        })?;
        Ok((name.clone(), found.to_owned()))
    };
    let spelled: HashMap<_, _> = typed.iter().map(spell).collect::<Result<_>>()?;
    if spelled.iter().all(|(typed, name)| typed == name) {
        return Ok(catalog);
    }
    open::change(entities, |config| {
        let is_meant = |name: &String| {
            !matches!(among, Among::Table(_)) && tables.iter().any(|table| table.config.entity == *name)
        };
        let of_entities = config.entities.iter_mut().filter(|entity| is_meant(&entity.entity));
        let of_tables = config.tables.iter_mut().filter(|table| is_concerned(table));
        for names in of_entities
            .map(|entity| &mut entity.ignore)
            .chain(of_tables.map(|table| &mut table.options.ignore))
        {
            *names = names.iter().map(|name| spelled.get(name).unwrap_or(name).clone()).unique().collect();
        }
        Ok(entities.to_vec())
    })
}
