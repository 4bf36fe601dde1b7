//! Tells other sessions how far a call is.

use super::current::host;
use crate::seam::{Progress, TableOid};
use crate::words::Phase;

pub fn start(phase: Phase, table: Option<TableOid>, expected: Option<i64>) {
    host().publish(Progress {
        phase: Some(phase),
        table: table.unwrap_or(TableOid::NONE),
        expected: expected.unwrap_or(-1),
        ..Progress::default()
    });
}

/// Goes on to another table, in the same phase and with the same count.
pub fn turn_to(table: TableOid) {
    host().publish(Progress { table, ..host().progress() });
}

pub fn advance(rows: i64) {
    let progress = host().progress();
    host().publish(Progress { done: progress.done + rows, ..progress });
}

/// The calls under way in this database, with the rows of their parallel workers.
pub fn all() -> Vec<Progress> {
    host().calls()
}
