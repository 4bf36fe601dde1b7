//! The points at which a feature joins the one flow. The core calls these, and names no feature.

use std::cell::Cell;

use crate::error::Error;
use crate::error::Result;
use crate::flow::attachments::Attachments;
use crate::flow::attachments::NoAttachments;
use crate::model::Catalog;
use crate::model::Config;
use crate::model::Entity;
use crate::source::Sources;

/// What `syncunit_check` reports: the table if it is about one, `error` or `warning`, and the report.
pub type Problem = (Option<u32>, &'static str, Error);

/// Unless a method says otherwise, the current role is the entities' owner.
pub trait Feature {
    /// Refuses a set-up of these entities that does not go with the feature.
    fn admit(&self, _entities: &[&Entity]) -> Result<()> {
        Ok(())
    }

    /// The `new` set-up is about to replace the `stored` one.
    fn before_set_up_changes(&self, _stored: &Config, _new: &Config) -> Result<()> {
        Ok(())
    }

    /// An entity has been removed. The current role is the caller.
    fn after_removal(&self) -> Result<()> {
        Ok(())
    }

    /// A compare has opened its tables, and has not yet taken its snapshot.
    fn before_compare(&self, _catalog: &Catalog) -> Result<()> {
        Ok(())
    }

    /// `None` unless the feature brings the entity its rows, so that it needs no source.
    fn check_as_supplier(&self, _catalog: &Catalog, _entity: &Entity) -> Result<Option<Vec<Problem>>> {
        Ok(None)
    }

    /// What the feature needs at the entity's source, which is open, and does not find.
    fn check_source(&self, _sources: &Sources, _entity: &Entity) -> Result<Vec<Error>> {
        Ok(Vec::new())
    }

    /// Old runs have been purged. The current role is the caller.
    fn after_purge(&self, _keep_applied: Option<&str>) -> Result<()> {
        Ok(())
    }

    /// At most one feature has attachments.
    fn attachments(&self) -> Option<&dyn Attachments> {
        None
    }
}

thread_local! {
    static FEATURES: Cell<&'static [&'static dyn Feature]> = const { Cell::new(&[]) };
}

/// A host calls this once, with the features that it has.
pub fn set_features(features: &'static [&'static dyn Feature]) {
    FEATURES.set(features);
}

pub(crate) fn features() -> impl Iterator<Item = &'static dyn Feature> {
    FEATURES.get().iter().copied()
}

pub(crate) fn attachments() -> &'static dyn Attachments {
    features().find_map(Feature::attachments).unwrap_or(&NoAttachments)
}
