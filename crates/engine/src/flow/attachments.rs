//! An *attachment* is something outside the database that a change needs, such as a file that its row points to.
//!
//! A compare notes it with the change, and an apply puts it in place before it writes the row. Each default method
//! here is what happens where there are no attachments.

use crate::error::Result;
use crate::flow::premise::Premise;
use crate::model::{Changes, Entity, Graph, Node, Selection, Table, TablePair};
use crate::session::{Spool, SpoolColumns};
use crate::source::Sources;

/// The columns of a spool of attachments. `id` is the change's, and the text is the feature's own.
pub const ATTACHED: SpoolColumns = columns!(id: INT8, attachment: TEXT);

/// The columns of a spool that shows attachments: the change's `id`, three for a row of a diff, and the `action` for a plan.
pub const SHOWN: SpoolColumns =
    columns!(id: INT8, name: TEXT, old_value: TEXT, new_value: TEXT, action: TEXT);

pub trait Attachments {
    /// Looks at a table's attachments before its rows are compared. If they give rows other values, it also returns a
    /// new pair. `is_exact` asks it to take nothing on trust.
    fn of_table(
        &self,
        _sources: &Sources,
        _entity: &Entity,
        _pair: &TablePair,
        _selection: &Selection,
        _is_exact: bool,
    ) -> Result<(Box<dyn TableAttachments>, Option<TablePair>)> {
        Ok((Box::new(NoAttachments), None))
    }

    /// Stores the attachments of the changes in `members`. The stored ids of units and changes are higher than those in
    /// the spools by `offsets`.
    fn save(&self, _run: i64, _offsets: [i64; 2], _attached: &Spool, _members: &Spool) -> Result<()> {
        Ok(())
    }

    /// What a diff and a plan say of the attachments of these stored changes, and possibly of others.
    fn shown(&self, _run: i64, _changes: &[Node]) -> Result<Spool> {
        Spool::of(SHOWN)
    }

    fn for_apply(&self, _run: i64, _changes: &[Node]) -> Result<Box<dyn Shipment>> {
        Ok(Box::new(NoAttachments))
    }

    /// The shipment that takes back the attachments of an apply.
    fn for_undo(&self, _apply: i64) -> Result<Box<dyn Shipment>> {
        Ok(Box::new(NoAttachments))
    }
}

/// One table's attachments, as a compare has found them.
pub trait TableAttachments {
    fn may_add_updates(&self, _table: &Table) -> bool {
        false
    }

    /// Adds an update, numbered from `first_id`, for each row that differs only in its attachment, and returns how many
    /// it has added.
    fn add_updates(
        &self,
        _pair: &TablePair,
        _selection: &Selection,
        changes: Changes,
        _first_id: i64,
    ) -> Result<(Changes, i64)> {
        Ok((changes, 0))
    }

    /// Returns the changes' attachments. For an attachment that cannot come, it adds `id, reason` to `blocks` instead.
    fn attach(&self, _changes: &Changes, _blocks: &Spool) -> Result<Spool> {
        Spool::of(ATTACHED)
    }
}

/// The attachments of the changes that one apply or undo may write. `chosen` has a flag for each node of the graph.
///
/// As a premise, it puts what was staged in place before the rows are written.
pub trait Shipment: Premise {
    /// Fails if a chosen change needs an attachment, which a script cannot bring.
    fn refuse_in_script(&self, _graph: &Graph, _chosen: &[bool]) -> Result<()> {
        Ok(())
    }

    /// Gets the attachments of the chosen changes ready, and returns `id, reason` of the changes that are stale.
    fn stage(&mut self, _graph: &Graph, _chosen: &[bool]) -> Result<Spool> {
        Spool::of(columns!(id: INT8, reason: TEXT))
    }

    /// The `id` of the changes that have an attachment to bring, even if their row needs no write.
    fn changes(&self) -> Result<Spool> {
        Spool::of_ids([])
    }
}

pub struct NoAttachments;

impl Attachments for NoAttachments {}
impl TableAttachments for NoAttachments {}
impl Shipment for NoAttachments {}
impl Premise for NoAttachments {}
