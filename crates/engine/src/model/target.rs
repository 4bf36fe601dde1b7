//! The columns that a kind of target has beyond its source's.

use super::{Relation, Table};
use crate::sql::Sql;
use crate::words::Target;

pub mod sync_column {
    pub const OP: &str = "sync_op";
    pub const TIME: &str = "sync_time";
    pub const TXID: &str = "sync_txid";
    pub const SEQ: &str = "sync_seq";
    pub const LSN: &str = "sync_lsn";
    pub const BEFORE: &str = "sync_before";
    pub const NOTE: &str = "sync_note";
    /// The column for the time of each refresh, in a view that appends.
    pub const REFRESHED: &str = "sync_refreshed_at";
    /// The name of the trigger on a condensed table.
    pub const TRIGGER: &str = "syncunit_stamp";
}

impl Target {
    /// The columns that the target adds, each with its type.
    pub fn columns(self) -> &'static [(&'static str, &'static str)] {
        const TIME: (&str, &str) = (sync_column::TIME, "timestamp with time zone");
        match self {
            Self::Copy => &[],
            Self::PointInTime => &[TIME],
            Self::Condensed => &[(sync_column::OP, "text"), TIME, (sync_column::TXID, "bigint")],
            Self::History => &[
                (sync_column::SEQ, "bigint"),
                (sync_column::OP, "text"),
                TIME,
                (sync_column::LSN, "pg_lsn"),
                (sync_column::BEFORE, "jsonb"),
                (sync_column::NOTE, "text"),
            ],
        }
    }

    pub fn has(self, column: &str) -> bool {
        self.columns().iter().any(|(name, _)| *name == column)
    }

    /// Whether its changes get their time after the compare.
    pub fn keeps_change_times(self) -> bool {
        matches!(self, Self::PointInTime | Self::Condensed)
    }

    /// The condition that the row `t` of a condensed table is not the mark of a delete.
    pub fn is_live() -> Sql {
        sql!("t.{op} IS DISTINCT FROM 'delete'", op = sync_column::OP)
    }
}

impl Relation {
    pub fn is_condensed(&self) -> bool {
        Target::Condensed.columns().iter().all(|(name, _)| self.position(name).is_some())
    }
}

impl Table {
    /// The place of one of its target's columns.
    pub fn sync_column(&self, column: &str) -> Option<usize> {
        self.relation.position(column).filter(|_| self.config.options.target.has(column))
    }

    /// Whether the table is a view that appends. Its scope is then the time of this call, which means nothing to a
    /// later call.
    pub fn appends(&self) -> bool {
        self.config.view.as_ref().is_some_and(|view| view.append)
    }

    pub fn is_history(&self) -> bool {
        self.config.options.target == Target::History
    }
}
