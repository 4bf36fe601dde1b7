//! Finds the rows that were written here since a base last saw all of them, by the transaction that wrote each.
//!
//! A compare reports only the rows that differ. But the base must also move where both sides have made the same change,
//! and to take every row's digests each time would cost more than the compare.

use serde::Deserialize;

use crate::error::Result;
use crate::model::{Horizon, Selection, Side, Table, digest};
use crate::sql::Sql;

/// The most transactions by which a horizon may lie back. Transaction ids wrap around, and can only be ordered within
/// twice this distance.
const MAX_AGE: i64 = 1_000_000_000;

/// The horizon of the pinned snapshot. `None` if a row can change, or enter the table's part, without being written.
pub fn horizon(table: &Table) -> Result<Option<Horizon>> {
    #[derive(Deserialize)]
    struct TableFooting {
        files: Option<String>,
        xid: i64,
    }
    let follows_others = table.follows_scope
        || table.parent_join.as_ref().is_some_and(|join| join.parent.is_filtered())
        || (table.config.options.filter.is_some()
            && table.prepared_filter.as_ref().is_none_or(|it| it.portable.is_none()));
    if follows_others || table.columns().iter().any(|column| column.holds_large_objects()) {
        return Ok(None);
    }
    let query = sql!(
        include_str!("footing.sql"),
        table = table.oid(),
        has_own_types = table.columns().iter().any(|column| !column.ty.portable)
    );
    let Some(TableFooting { files: Some(files), xid }) = query.catalog_rows()?.pop() else { return Ok(None) };
    let types = table.columns().iter().map(|column| column.ty.name.as_str()).collect::<Vec<_>>();
    let filter = table.filter().map(|filter| filter.as_str().to_owned());
    Ok(Some(Horizon { footing: digest(&(files, types, filter, table.relation.heirs_apart)), xid }))
}

pub struct Written {
    /// Holds for the rows `t` that were written.
    pub condition: Sql,
    pub count: i64,
    /// How many rows the table has in all.
    pub rows: i64,
    /// Whether the horizon should move before it is of no more use.
    pub is_old: bool,
}

/// Up to this many written rows are listed by `ctid`, so that later queries for them need no scan of the table.
const MAX_LISTED: i64 = 100_000;

impl Written {
    /// Finds the rows that were written between two horizons. Returns `None` if the earlier horizon can no longer be
    /// used.
    pub fn since(side: &Side, earlier: &Horizon, now: &Horizon) -> Result<Option<Self>> {
        if earlier.footing != now.footing || !(0..MAX_AGE).contains(&(now.xid - earlier.xid)) {
            return Ok(None);
        }
        let inside = side.condition(&Selection::All);
        // A row from before a wraparound may pass this test too. That only costs a needless look at the row.
        let age = sql!("age('{xid}'::xid8::xid)::int8", xid = earlier.xid);
        let is_written = sql!(
            "age(t.xmin) <= (SELECT {age}) AND age(t.xmin) >= (SELECT {age} - {span})",
            age,
            span = now.xid - earlier.xid + MAX_AGE / 10
        );
        let counts = sql!(
            "SELECT count(*) FILTER (WHERE {is_written}), count(*) FROM {from} t WHERE {inside}",
            is_written,
            from = side.from,
            inside
        );
        let counts: Vec<(i64, i64)> = counts.tuples()?;
        let is_old = now.xid - earlier.xid > MAX_AGE / 10;
        let (count, rows, mut condition) = (counts[0].0, counts[0].1, Sql::all([is_written, inside]));
        if (1..=MAX_LISTED.min(rows / 100)).contains(&count) {
            let ctids = sql!("SELECT t.ctid FROM {from} t WHERE {condition}", from = side.from, condition);
            condition = sql!(
                "t.ctid = ANY (ARRAY(TABLE {ctids})) AND {condition}",
                ctids = ctids.to_spool()?,
                condition
            );
        }
        Ok(Some(Self { condition, count, rows, is_old }))
    }
}
