//! What a change rests on beside its own row: the base that it was judged by, the rows that its local ids stood for, and its
//! attachments. An apply's loop locks and checks each of them through this trait, and knows nothing else of them.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::{Catalog, ChangeSet, Pending};
use crate::session::Spool;

/// What an apply has found at one look at the rows.
pub struct Inspection<'a> {
    pub catalog: &'a Catalog,
    /// The chosen changes, as they were reviewed.
    pub wanted: &'a ChangeSet,
    /// What is left to write of them, by the table's index.
    pub pending: &'a BTreeMap<usize, Pending>,
    /// Whether a row that was edited since the review is to be overwritten.
    pub overwrites: bool,
    pub is_undo: bool,
}

/// Keeps what an undo needs of a premise. It takes the ids of the run and of the apply.
pub type KeepForUndo = Box<dyn FnOnce(i64, i64) -> Result<()>>;

pub fn nothing_to_keep() -> KeepForUndo {
    Box::new(|_, _| Ok(()))
}

pub trait Premise {
    /// Takes the locks that keep the premise true until the commit. The snapshot for the check is taken after them.
    fn lock(&self, _catalog: &Catalog, _wanted: &ChangeSet) -> Result<()> {
        Ok(())
    }

    /// Adds `id, reason, is_firm` of the changes for which the premise no longer holds. No overwrite writes a firm one.
    fn add_stale(&self, _found: &Inspection, _stale: &Spool) -> Result<()> {
        Ok(())
    }

    /// Runs once all checks have passed, just before the first row is written.
    fn before_writing(
        &self,
        _catalog: &Catalog,
        _changes: &ChangeSet,
        _keeps_undo: bool,
    ) -> Result<KeepForUndo> {
        Ok(nothing_to_keep())
    }
}
