//! Shows the calls that are under way.

use crate::error::Result;
use crate::flow::result::{rows_of, table_or_null};
use crate::seam::TableOid;
use crate::session::{Spool, progress};

/// The rows that show the calls under way. A table's name and size are only shown to those who can select it.
pub fn calls() -> Result<Vec<Spool>> {
    let rows = progress::all().into_iter().map(|call| {
        let table = (call.table != TableOid::NONE).then_some(call.table);
        let shown = |value| {
            sql!(
                "CASE WHEN {table}::oid IS NULL OR syncunit.can_select({table}::oid) THEN {value} END",
                table,
                value
            )
        };
        vec![
            sql!("{pid}", pid = call.pid),
            sql!("{role}::oid", role = call.role),
            sql!("{phase}", phase = call.phase),
            shown(table_or_null(table)),
            shown(sql!("{done}", done = call.done)),
            shown(sql!("{expected}::int8", expected = (call.expected >= 0).then_some(call.expected))),
        ]
    });
    rows_of("int4, regrole, text, regclass, int8, int8", rows)
}
