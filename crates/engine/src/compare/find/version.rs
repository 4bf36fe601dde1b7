//! The method that trusts a column which every change moves: the merge, on keys and versions alone.

use super::finding::{Finding, TOO_MANY, TableSearch};
use super::keys;
use crate::compare::{Collector, scan};
use crate::error::Result;
use crate::model::{Selection, TablePair, Treatment, Treatments};

pub fn find(search: &TableSearch) -> Result<Finding> {
    let (pair, table) = (search.pair, search.pair.table());
    let version = table.config.options.version_column.as_ref().and_then(|name| table.relation.position(name));
    let is_read = |column: usize| table.key.contains(&column) || Some(column) == version;
    let treatments = pair
        .treatments
        .all()
        .into_iter()
        .map(|column| if is_read(column) { pair.treatments.of[column] } else { Treatment::Untouched });
    let mut narrow = TablePair {
        treatments: Treatments { table: table.clone(), of: treatments.collect() },
        ..pair.clone()
    };
    narrow.readings.retain(|reading| is_read(reading.column));

    let mut collector =
        Collector::new(&narrow.treatments, 0, keys::MAX_FOUND as i64, table.config.options.deletes)?;
    let traffic = scan::merge_table(&narrow, &Selection::All, &mut collector)?;
    search.rows.set(traffic.rows);
    search.bytes.set(traffic.bytes);
    match collector.counts.total() as usize {
        0 => Ok(Finding::Equal),
        // A key that was cut or refused would not find its row again.
        _ if !collector.flaws.is_empty() => Ok(Finding::Unknown(keys::NO_KEYS)),
        1..=keys::MAX_FOUND => keys::of_changes(pair, &collector.changes()?.rows()),
        _ => Ok(TOO_MANY),
    }
}
