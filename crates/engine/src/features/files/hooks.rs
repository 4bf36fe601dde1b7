//! Where linked files join the core's flow: they are its attachments.

use std::iter::once;

use crate::features::files::admit;
use crate::features::files::purge;
use crate::features::files::records;
use crate::features::files::recovery;
use crate::features::files::set_up;
use crate::features::files::ship::FileShipment;
use crate::features::files::survey::FileSurvey;
use crate::error::Error;
use crate::error::Result;
use crate::flow::attachments::Attachments;
use crate::flow::attachments::Shipment;
use crate::flow::attachments::TableAttachments;
use crate::flow::hooks::Feature;
use crate::model::Catalog;
use crate::model::Config;
use crate::model::Entity;
use crate::model::Node;
use crate::model::Selection;
use crate::model::TablePair;
use crate::session::Spool;
use crate::session;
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

    fn check_source(&self, sources: &Sources, entity: &Entity) -> Result<Vec<Error>> {
        let mut errors = Vec::new();
        for mapping in &entity.config.file_mappings {
            let try_roots =
                || sources.attempt(entity, || set_up::try_roots(sources, entity, once(mapping)))?;
            errors.extend(session::subtransaction(try_roots)?.err());
        }
        Ok(errors)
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
