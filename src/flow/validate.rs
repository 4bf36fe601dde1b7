//! Tries a set-up against its source, so that its faults show now and not at the first compare.

use std::rc::Rc;

use crate::compare;
use crate::error::Result;
use crate::model::{Catalog, Table};
use crate::pg::{self, Snapshot};
use crate::source::{Origin, Sources};

/// Raises now what a compare of these tables would raise.
pub fn validate<'a>(
    catalog: &Catalog,
    tables: impl Iterator<Item = &'a Rc<Table>>,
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

        pairs.into_iter().flat_map(|pair| pair.notes).for_each(pg::warning);
        Ok(())
    })?;
    sources.finish();
    Ok(())
}
