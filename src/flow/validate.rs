//! Tries a set-up against its source, so that its faults show now and not at the first compare.

use std::rc::Rc;

use crate::compare;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Table, TablePair};
use crate::pg::{self, Snapshot};
use crate::source::{Origin, Sources};

/// Raises now what a compare of these tables would raise. Each of `ignored` must be a column
/// somewhere.
pub fn validate<'a>(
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
    })?;
    sources.finish();
    Ok(())
}

/// A name in `ignore` that no table has on either side is a slip of the pen.
fn require_columns(pairs: &[TablePair], names: &[String]) -> Result<()> {
    let has = |pair: &TablePair, name: &String| {
        pair.table().relation.position(name).is_some() || pair.source_columns.contains(name)
    };
    match names.iter().find(|name| !pairs.is_empty() && !pairs.iter().any(|pair| has(pair, name))) {
        None => Ok(()),
        Some(name) => {
            let table = pairs[0].table().shown();
            let place = if pairs.len() == 1 {
                format!("table {table}")
            } else {
                format!("table {table} or the other tables")
            };
            Err(Error::new(
                Code::ERRCODE_UNDEFINED_COLUMN,
                format!("column \"{name}\" does not exist in {place}"),
            )
            .hint("Spell the names in ignore as the table has them, without quotes."))
        }
    }
}
