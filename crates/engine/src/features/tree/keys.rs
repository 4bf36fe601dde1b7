//! The keys that this node hands out: its sequences stay in its range, and a copy of the node draws none.

use itertools::Itertools;

use super::model::Routed;
use super::ranges;
use super::ranges::Range;
use super::station::{Care, Station};
use super::store::{key_guards, nodes, routes};
use crate::error::Result;
use crate::flow::{as_owner, role_exists};
use crate::seam::TableOid;
use crate::session;

impl Station {
    fn ranges(&self) -> Result<Vec<Range>> {
        let tables = self.tables.iter().map(|routed| &**routed.table());
        self.tree.key_share().map_or(Ok(Vec::new()), |share| ranges::ranges(tables, share))
    }

    pub(super) fn set_ranges(&self, tables: &[&Routed], care: Care) -> Result<()> {
        if tables.is_empty() {
            return Ok(());
        }
        let ranges = self.ranges()?;
        for range in ranges.iter().filter(|range| tables.iter().any(|it| range.serves(it.table().oid()))) {
            match session::subtransaction(|| range.set())? {
                Err(error) if care == Care::Exchange => session::warning(error),
                done => done?,
            }
        }
        let guarded = ranges.iter().flat_map(|range| range.tables.iter().copied()).collect_vec();
        with_brief_locks(|| key_guards::add_to(&guarded)).and_then(|()| free_unrouted())
    }

    /// Moves the sequences past the keys that the original may have drawn, for a copy that replaces its original.
    pub(super) fn skip_drawn_keys(&self) -> Result<()> {
        self.ranges()?.iter().try_for_each(Range::skip_ahead)
    }
}

/// Takes the range and its guard from the tables that are no longer routed, or that keep their keys apart themselves.
pub fn free_unrouted() -> Result<()> {
    let staying = routes::ranged_tables()?.into_iter().filter(|(_, stays)| *stays).map(|(table, _)| table);
    let staying = staying.collect_vec();
    lift_ranges_beside(&staying).and_then(|()| with_brief_locks(|| key_guards::remove_beside(&staying)))
}

/// Lifts all ranges before the extension is dropped. If the extension stays after all, the next call sets them again.
pub fn lift_ranges() -> Result<()> {
    lift_ranges_beside(&[]).and_then(|()| routes::forget_shares())
}

fn lift_ranges_beside(staying: &[TableOid]) -> Result<()> {
    let mut freed = key_guards::beside(staying)?;
    freed.extend(
        routes::ranged_tables()?.into_iter().map(|(table, _)| table).filter(|it| !staying.contains(it)),
    );
    match nodes::load()? {
        Some(tree) if !freed.is_empty() && role_exists(tree.owner)? => {
            as_owner(tree.owner, || ranges::lift_ranges(&freed, staying))
        }
        _ => Ok(()),
    }
}

/// The application's writers queue behind a lock that is waited for.
fn with_brief_locks(work: impl Fn() -> Result<()>) -> Result<()> {
    session::with_settings(&[(c"lock_timeout", c"1200ms")], work).map_err(|error| {
        error
            .during("could not change the triggers that guard this node's keys")
            .or_hint("Try again when the tables' open transactions have ended.")
    })
}
