//! Finds the columns that the names in `ignore` mean. They may be on either side, in any of the tables.

use std::collections::HashMap;

use itertools::Itertools;

use super::open;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, listed, meant};
use crate::pg::Snapshot;
use crate::source::{Origin, Use};

/// Stores the names as the tables spell them, and returns the catalog with that. `only` is the one table that
/// they were given for; otherwise they are the entities'.
pub fn respell(
    catalog: Catalog,
    entities: &[String],
    only: Option<u32>,
    typed: &[String],
) -> Result<Catalog> {
    let is_concerned = |table: u32| only.is_none_or(|only| only == table);
    let tables = catalog.tables_of(entities).filter(|table| is_concerned(table.oid())).cloned().collect_vec();
    let mut known =
        tables.iter().flat_map(|table| table.columns()).map(|column| column.name.clone()).collect_vec();
    if tables.is_empty() || typed.iter().all(|name| known.contains(name)) {
        return Ok(catalog);
    }
    // A name that only the source has must not be taken for a look-alike here.
    let sources = super::sources(&catalog, &Origin::default(), Use::Trial)?;
    for table in &tables {
        let relation = Snapshot::pin(|| sources.relation(table))?;
        known.extend(relation.columns.iter().map(|column| column.name.clone()));
    }
    sources.finish();
    let known = || known.iter().map(String::as_str).unique();
    let spell = |name: &String| {
        let found = meant(name, known()).map_err(|miss| {
            let others = if tables.len() == 1 { "" } else { " or the other tables" };
            let message = format!("column \"{name}\" does not exist in table {}{others}", tables[0].shown());
            Error::new(Code::ERRCODE_UNDEFINED_COLUMN, message)
                .hint(miss.hint(|| format!("The columns are: {}.", listed(known()))))
        })?;
        Ok((name.clone(), found.to_owned()))
    };
    let spelled: HashMap<_, _> = typed.iter().map(spell).collect::<Result<_>>()?;
    open::change(entities, |config| {
        let of_entities =
            config.entities.iter_mut().filter(|entity| only.is_none() && entities.contains(&entity.entity));
        let of_tables = config
            .tables
            .iter_mut()
            .filter(|table| entities.contains(&table.entity) && is_concerned(table.table_name));
        for names in
            of_entities.map(|entity| &mut entity.ignore).chain(of_tables.map(|table| &mut table.ignore))
        {
            *names = names.iter().map(|name| spelled.get(name).unwrap_or(name).clone()).unique().collect();
        }
        Ok(entities.to_vec())
    })
}
