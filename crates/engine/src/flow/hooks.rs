//! The points at which a feature joins the one flow. The core calls these, and names no feature.

use std::cell::Cell;

use crate::error::{Error, Result};
use crate::flow::attachments::{Attachments, NoAttachments};
use crate::flow::check::problems::Checker;
use crate::flow::queries::Queries;
use crate::flow::write_log::{NoLog, WriteLogs};
use crate::model::{Catalog, Config, Entity};
use crate::seam::RoleOid;

#[derive(Clone, Copy)]
pub enum SetUpChange {
    /// The call has passed `local_edits`, even if that has not changed its value.
    LocalEdits,
    Other,
}

/// The hooks of one feature. Unless a method says otherwise, the current role is the entities' owner.
pub trait Feature {
    /// Refuses a set-up of these entities that does not go with the feature.
    fn admit(&self, _entities: &[&Entity]) -> Result<()> {
        Ok(())
    }

    /// The `new` set-up is about to replace the `stored` one.
    fn before_set_up_changes(&self, _stored: &Config, _new: &Config) -> Result<()> {
        Ok(())
    }

    /// The set-up of these entities has been stored. The current role is their owner, unless that has been dropped.
    fn after_set_up(&self, _owner: RoleOid, _entities: &[String], _change: SetUpChange) -> Result<()> {
        Ok(())
    }

    /// syncunit is about to create tables of its own.
    fn before_new_tables(&self) -> Result<()> {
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

    /// Old runs have been purged. The current role is the caller.
    fn after_purge(&self, _keep_applied: Option<&str>) -> Result<()> {
        Ok(())
    }

    /// What the feature adds to `syncunit_check`. It is asked for in the check's snapshot.
    fn checker(&self) -> Result<Option<Box<dyn Checker>>> {
        Ok(None)
    }

    /// A warning of `syncunit_check` that concerns the whole database. The current role is the caller.
    fn check_database(&self) -> Result<Option<Error>> {
        Ok(None)
    }

    /// At most one feature keeps a log of writes.
    fn write_logs(&self) -> Option<&dyn WriteLogs> {
        None
    }

    /// At most one feature lets a query be a source.
    fn queries(&self) -> Option<&dyn Queries> {
        None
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

pub(crate) fn write_logs() -> &'static dyn WriteLogs {
    features().find_map(Feature::write_logs).unwrap_or(&NoLog)
}

pub(crate) fn queries() -> Result<&'static dyn Queries> {
    features().find_map(Feature::queries).ok_or_else(|| {
        Error::unsupported("an entity whose source is a query needs the extension")
            .hint("Compare a view that exists at the source instead.")
    })
}

pub(crate) fn after_set_up(owner: RoleOid, entities: &[String], change: SetUpChange) -> Result<()> {
    features().try_for_each(|feature| feature.after_set_up(owner, entities, change))
}
