//! Gives a base to the tables that version 0.1.0 has been keeping in sync, so that their syncs go on. The base is their
//! present rows, except that rows with a hotfix mark get the old values that the mark has recorded.

use std::rc::Rc;

use itertools::Itertools;

use super::moves::save;
use super::set::as_here;
use crate::base::{Digests, Force};
use crate::catalog::Depth;
use crate::error::Result;
use crate::flow::{as_owner, hooks, open};
use crate::model::{Catalog, Table};
use crate::session::{Snapshot, lock};
use crate::store::base::{
    Amendment, {self as stored},
};
use crate::words::LocalEdits;
use crate::{base, catalog, session};

/// Takes over all entities, during the update of the extension. What fails here is tried again by the entity's next
/// compare, as after a restore.
pub fn take_over_all() -> Result<()> {
    for (owner, names) in catalog::owners(catalog::all_entities()?) {
        for name in names.chunks(1) {
            let taken =
                session::subtransaction(|| as_owner(owner, || take_over(&open::look(name, Depth::Tables)?)))?;
            if let Err(error) = taken {
                let message = format!("entity \"{}\" gets its base at its next compare", name[0]);
                session::warning(crate::error::Error::warning(message).detail(error.summary()));
            }
        }
    }
    Ok(())
}

/// Takes over the catalog's tables. The current role must be the entities' owner.
pub fn take_over(catalog: &Catalog) -> Result<()> {
    let has_base = |table: &&Rc<Table>| catalog.entity_of(table).local_edits() != LocalEdits::Ignore;
    let old = catalog.tables.iter().filter(|table| table.config.predates_base).filter(has_base);
    for table in old.sorted_by_key(|table| table.oid()) {
        let is_due =
            || Snapshot::pin(|| Ok(stored::of_table(table)?.is_empty() && stored::was_synced(table)?));
        if is_due()? && lock::take_turns(&[table.oid()]).and_then(|()| is_due())? {
            Snapshot::pin(|| first_base(catalog, table))?.as_ref().map_or(Ok(()), save)?;
        }
    }
    Ok(())
}

/// The table's first base. `None` if a mark does not say which row was edited, or how. What differs is then unknown.
fn first_base(catalog: &Catalog, table: &Rc<Table>) -> Result<Option<Amendment>> {
    let marks = hooks::write_logs().unread_edits(table)?;
    let present = as_here(table, catalog.entity_of(table).origin_name())?;
    if marks.is_empty() {
        return Ok(Some(present));
    }
    if table.key.is_empty()
        || table.has_two_keys()
        || sql!("SELECT FROM {marks} WHERE key = ''", marks).exists()?
    {
        return Ok(None);
    }
    let layout = present.head.layout.clone();
    let digests = Digests::new(table, &layout).expect("it is the table's own layout");
    let Ok(moves) = session::subtransaction(|| base::moves_to_marks(&digests, &marks))? else {
        return Ok(None);
    };
    let (rewritten, _) = base::shift(&present.head, &present.pages, &layout, &moves, Some(Force::Yes))?;
    let head =
        crate::model::BaseHead { census: present.head.census.plus(rewritten.growth), ..present.head.clone() };
    Ok(Some(Amendment { head, pages: rewritten.over(&present.pages)?, ..present }))
}
