//! Where linked files join the core's flow: they are its attachments.

use std::iter::once;

use super::ship::FileShipment;
use super::survey::FileSurvey;
use super::{admit, purge, records, recovery, set_up};
use crate::error::Result;
use crate::flow::attachments::{Attachments, Shipment, TableAttachments};
use crate::flow::check::problems::{Checker, Problems};
use crate::flow::hooks::Feature;
use crate::model::{Catalog, Config, Entity, Node, Selection, TablePair};
use crate::session;
use crate::session::Spool;
use crate::source::Sources;

pub struct LinkedFiles;

impl Feature for LinkedFiles {
    fn admit(&self, entities: &[&Entity]) -> Result<()> {
        entities.iter().try_for_each(|entity| admit::files(entity))
    }

    fn before_set_up_changes(&self, stored: &Config, new: &Config) -> Result<()> {
        purge::spare_unlinked(stored, new)
    }

    fn before_compare(&self, catalog: &Catalog) -> Result<()> {
        recovery::catch_up(catalog)
    }

    fn checker(&self) -> Result<Option<Box<dyn Checker>>> {
        Ok(Some(Box::new(Self)))
    }

    fn after_purge(&self, _keep_applied: Option<&str>) -> Result<()> {
        purge::purge()
    }

    fn attachments(&self) -> Option<&dyn Attachments> {
        Some(self)
    }
}

impl Attachments for LinkedFiles {
    fn of_table(
        &self,
        sources: &Sources,
        entity: &Entity,
        pair: &TablePair,
        selection: &Selection,
        is_exact: bool,
    ) -> Result<(Box<dyn TableAttachments>, Option<TablePair>)> {
        let (survey, renamed) = FileSurvey::new(sources, entity, pair, selection, is_exact)?;
        Ok((Box::new(survey), renamed))
    }

    fn save(&self, run: i64, offsets: [i64; 2], attached: &Spool, members: &Spool) -> Result<()> {
        records::save_run(run, offsets, attached, members)
    }

    fn shown(&self, run: i64, changes: &[Node]) -> Result<Spool> {
        records::shown(run, changes)
    }

    fn for_apply(&self, run: i64, changes: &[Node]) -> Result<Box<dyn Shipment>> {
        Ok(Box::new(FileShipment::of(records::of_run(run, changes)?)))
    }

    fn for_undo(&self, apply: i64) -> Result<Box<dyn Shipment>> {
        let inverses = records::of_apply(apply)?
            .into_iter()
            .filter_map(|(change, file)| Some((change, file.inverse()?)));
        Ok(Box::new(FileShipment::of(inverses.collect())))
    }
}

impl Checker for LinkedFiles {
    fn at_source(&self, sources: &Sources, entity: &Entity, problems: &mut Problems) -> Result<()> {
        for mapping in &entity.config.file_mappings {
            let try_roots =
                || sources.attempt(entity, || set_up::try_roots(sources, entity, once(mapping)))?;
            if let Err(error) = session::subtransaction(try_roots)? {
                problems.add(entity.name(), None, "error", &error);
            }
        }
        Ok(())
    }
}
