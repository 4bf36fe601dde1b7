//! Change capture: whose writes are recorded, and where.

use serde::{Deserialize, Serialize};

use super::{Basis, Position, SeenWrites};
use crate::model::{Relation, Size, Table, TablePair, Treatment, digest, sync_column};
use crate::seam::{TableOid, TypeOid};
use crate::sql::Sql;
use crate::words::Via;

/// What one trigger, or one table of a publication, records. Readers that want the same share it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tap {
    pub id: i64,
    /// The table's name, quoted.
    pub table: String,
    pub key: Vec<String>,
    /// An update of these columns alone is not recorded.
    pub unread: Vec<String>,
    /// A condition over `OLD` and `NEW`. Writes that fail it are not recorded.
    pub condition: Option<String>,
    /// The columns whose old values the tap keeps. It is only set for a tap that records who made an edit.
    pub old: Option<Vec<String>>,
}

/// The tap that a table needs, as it is now.
pub struct Tapping {
    pub tap: Tap,
    pub oid: TableOid,
    /// Whether the rows of its partitions or heirs count as its own.
    pub with_heirs: bool,
    pub columns: Vec<String>,
    pub size: Size,
}

/// One table of an entity whose writes are followed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub entity: String,
    pub table_id: i32,
    pub own_tap: Tap,
    /// The taps at the source. A view has one for each of its tables.
    pub source_taps: Vec<Tap>,
    /// Whether the table is a history, whose writes are kept whole and in order.
    pub is_history: bool,
    /// `None` if the source's writes go to this database's log, or are not captured.
    pub feed: Option<String>,
    /// How far the watch has read this database's log.
    pub seen: SeenWrites,
    pub basis: Option<Basis>,
}

/// One owner's reading of one server's log or slot.
#[derive(Clone, Serialize, Deserialize)]
pub struct Feed {
    /// The feed's name, which is also that of its slot and publication, or of its reader of the log.
    pub feed: String,
    pub source: String,
    pub via: Via,
    pub position: Option<Position>,
    /// The newest position that no rollback can take back.
    pub committed: Option<Position>,
    /// The quoted names of the source's tables that the feed is for.
    #[serde(skip)]
    pub tables: Vec<String>,
}

impl Tapping {
    /// Completes a tap for the table, and derives its id. The key's `types` go into the id, since a session that has
    /// run a trigger cannot run it again once those types have changed.
    pub fn new(mut tap: Tap, table: &Relation, with_heirs: bool, types: &[TypeOid]) -> Self {
        tap.table = table.name.sql().as_str().to_owned();
        let (oid, size) = (table.oid, table.size);
        let Tap { key, unread, condition, old, .. } = &tap;
        // The id is cut short, so that it fits into the names of triggers.
        tap.id = (digest(&(oid, key, types, unread, condition, old)) >> 14) as i64;
        Self { tap, oid, with_heirs, columns: table.names().map(str::to_owned).collect(), size }
    }

    /// The tap for the destination's own writes. The table's filter screens nothing out here, since an edit can move a
    /// row into or out of it.
    pub fn here(pair: &TablePair, keeps_edits: bool) -> Self {
        let (treatments, table) = (&pair.treatments, pair.table());
        let names = |columns: &[usize]| table.names(columns).into_iter().map(str::to_owned).collect();
        let mut unread = treatments.with(&[Treatment::Untouched, Treatment::InsertOnly]);
        // A table with generated columns records every update. A virtual column changes with the columns that it is
        // made of, and a trigger does not see it.
        let can_screen = treatments.with(&[Treatment::Generated]).is_empty();
        unread.retain(|&column| {
            can_screen
                && !table.is_essential(column)
                && !table.is_in_filter(column)
                && table.sync_column(sync_column::OP) != Some(column)
        });
        let tap = Tap {
            key: names(&treatments.key()),
            unread: names(&unread),
            old: keeps_edits.then(Vec::new),
            ..Tap::default()
        };
        let types: Vec<_> =
            treatments.all().into_iter().map(|column| treatments.column(column).ty.oid).collect();
        Self::new(tap, &table.relation, !table.relation.heirs_apart, &types)
    }

    /// The tap for a routed table. No watch shares it, so its one reader may delete what it has read.
    pub fn of_route(table: &Table) -> Self {
        let key = table.names(&table.key).into_iter().map(str::to_owned).collect();
        let types: Vec<_> =
            table.key.iter().map(|&column| table.columns()[column].ty.oid).chain([TypeOid::NONE]).collect();
        Self::new(Tap { key, ..Tap::default() }, &table.relation, !table.relation.heirs_apart, &types)
    }

    /// Whether a tap that was set earlier records at least as much.
    pub fn is_met_by(&self, set: &Tap) -> bool {
        set.key == self.tap.key
            && set.unread.iter().all(|name| self.tap.unread.contains(name) || !self.columns.contains(name))
            && (set.condition.is_none() || set.condition == self.tap.condition)
            && (set.old.is_some() || self.tap.old.is_none())
    }
}

impl Feed {
    pub fn has(&self, watch: &Watch) -> bool {
        watch.feed.as_ref() == Some(&self.feed)
    }

    pub fn add_tables(&mut self, watches: &[Watch]) {
        let tables = self.taps(watches).into_iter().map(|tap| tap.table.clone());
        self.tables.extend(tables);
    }

    pub fn taps<'a>(&self, watches: &'a [Watch]) -> Vec<&'a Tap> {
        watches.iter().filter(|watch| self.has(watch)).flat_map(|watch| &watch.source_taps).collect()
    }
}

impl Watch {
    pub fn is_of(&self, entity: &str, table_id: i32) -> bool {
        (self.entity.as_str(), self.table_id) == (entity, table_id)
    }

    /// Whether both watches record the same writes. If they do not, writes may have passed unrecorded in between, even
    /// if the difference is changed back.
    pub fn records_as(&self, other: &Self) -> bool {
        (self.own_tap.id, &self.source_taps, &self.feed)
            == (other.own_tap.id, &other.source_taps, &other.feed)
    }

    /// The condition for the entries of this database's log that the watch has not read. After a move to another
    /// server, every entry counts as unread.
    pub fn unread(&self, now: Option<&SeenWrites>) -> Sql {
        Sql::all(now.filter(|now| now.system == self.seen.system).map(|_| self.seen.lacks_entry()))
    }

    /// Whether the watch's last run found a log at the source that notes its losses.
    pub fn has_met_safe_log(&self) -> bool {
        self.basis.as_ref().is_some_and(|basis| basis.there.iter().all(|footing| !footing.log.is_empty()))
    }

    /// The watch's taps that write to this database's log.
    pub fn local_taps(&self) -> impl Iterator<Item = &Tap> {
        self.source_taps.iter().filter(|_| self.feed.is_none()).chain([&self.own_tap])
    }
}
