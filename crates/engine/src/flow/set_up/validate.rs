//! Tries a set-up against its source, so that its faults show now and not at the first compare.

use std::rc::Rc;

use itertools::Itertools;

use crate::catalog::Depth;
use crate::error::{Code, Result};
use crate::flow::open;
use crate::model::{Catalog, Origin, Table, TableConfig, TableFindings, TablePair, Treatment};
use crate::session::Snapshot;
use crate::source::{Sources, Use};
use crate::{catalog, compare, session};

#[derive(Clone, Copy, PartialEq)]
pub enum Thoroughness {
    /// Says nothing of what is still to be mapped.
    Quiet,
    Notes,
    /// Also reads the table's rows, to look for duplicate keys.
    Keys,
}

/// Raises now what a compare of these tables would raise, and notes what the set-up rests on.
pub fn validate<'a>(
    catalog: &Catalog,
    tables: impl Iterator<Item = &'a Rc<Table>>,
    care: Thoroughness,
) -> Result<()> {
    let tables = tables.collect_vec();
    tables.iter().try_for_each(|table| table.relation.require_writable())?;
    let [trial, look] =
        [Use::Trial, Use::Look].map(|purpose| crate::flow::sources(catalog, &Origin::default(), purpose));
    let (trial, look) = (trial?, look?);
    let tables = tables.into_iter().filter(|table| catalog.entity_of(table).has_source()).collect_vec();
    trial.expect(tables.iter().map(|table| table.entity));
    let (mut warnings, mut changed) =
        (Vec::from_iter(super::upkeep::guessed_ids(tables.iter().map(|it| &***it))), Vec::new());
    Snapshot::pin(|| {
        for (entity, tables) in &tables.into_iter().chunk_by(|table| table.entity) {
            let entity = &catalog.entities[entity];
            for table in tables {
                let pair = match trial.attempt(entity, || trial.pair(table))? {
                    Err(error) if error.awaits_mapping => {
                        warnings.push(error);
                        continue;
                    }
                    pair => pair?,
                };
                compare::try_queries(&pair)?;
                if care == Thoroughness::Keys {
                    look.explained(entity, || {
                        if table.is_mapped() {
                            compare::check_key(&look.pair(table)?)
                        } else {
                            compare::check_key(&pair)
                        }
                    })?;
                }
                warnings.extend(pair.warnings());
                changed.extend(Some(settled(&trial, &pair)?).filter(|config| *config != table.config));
            }
            [&trial, &look].iter().try_for_each(|sources| sources.release(entity))?;
        }
        Ok(())
    })?;
    trial.finish()?;
    look.finish()?;
    changed.iter().try_for_each(catalog::save_findings)?;
    changed.iter().filter(|table| !table.findings.owns.is_empty()).try_for_each(ask_rivals)?;
    warnings
        .into_iter()
        .filter(|_| care != Thoroughness::Quiet)
        .unique_by(|warning| warning.message.clone())
        .for_each(session::warning);
    Ok(())
}

fn settled(sources: &Sources, pair: &TablePair) -> Result<TableConfig> {
    let table = pair.table();
    let mut owns = pair.treatments.with(&[Treatment::Synced]);
    owns.retain(|&column| !table.config.owns_rows() && !table.is_essential(column));
    let findings = TableFindings {
        owns: table.names(&owns).into_iter().map(str::to_owned).collect(),
        compared: table.filled_columns(&pair.treatments),
        mapped_against: table
            .is_mapped()
            .then_some([table.relation.types(), sources.relation(table)?.types()]),
        ..table.config.findings.clone()
    };
    Ok(TableConfig { findings, ..table.config.clone() })
}

/// Checks that no other entity of these rows writes one of this table's columns, which only their own sources can tell.
/// An entity whose source cannot be asked now refuses at its next compare.
fn ask_rivals(table: &TableConfig) -> Result<()> {
    let config = open::config(&[])?;
    let entity = config.entity(&table.entity).expect("it has just been set up");
    let rivals = config.rivals(entity, table.table_name).map(|rival| rival.entity.clone()).collect_vec();
    let catalog = open::look(&rivals, Depth::Tables)?;
    let sources = crate::flow::sources(&catalog, &Origin::default(), Use::Trial)?;
    for rival in catalog.tables_of(&rivals).filter(|rival| rival.oid() == table.table_name) {
        let entity = catalog.entity_of(rival);
        let tried = session::subtransaction(|| {
            Snapshot::pin(|| sources.attempt(entity, || sources.pair(rival).map(drop))?)
        })?;
        if let Err(error) = tried
            && error.is(Code::DuplicateObject)
        {
            return Err(error);
        }
        sources.release(entity)?;
    }
    sources.finish()?;
    Ok(())
}
