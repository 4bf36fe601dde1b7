//! Stores the edges of a run.
//!
//! In a first load nearly every row requires its parent. So the plain requirements that follow each other, and have one
//! unit and one constraint, share a row of `syncunit.stored_dependency`.

use super::found::{Listing, RunIds};
use super::stretches::LONGEST;
use crate::error::Result;
use crate::model::{Cause, Membership};
use crate::seam::TableOid;
use crate::session;
use crate::session::{Spool, Value, own_relation};
use crate::sql::Sql;
use crate::words::Kind;

/// The edges of the changes that a run stores.
pub(super) struct PackedEdges {
    /// `pack, unit, table_index`, and then the first edge of each pack.
    heads: Spool,
    /// `pack`, and then each further edge.
    followers: Spool,
    /// Whether any edge wants the other change written earlier.
    has_timing: bool,
}

impl PackedEdges {
    pub fn of(listing: &Listing) -> Result<Self> {
        let heads = Spool::of(columns!(
            pack: INT8, unit: INT8, table_index: INT8,
            id: INT8, needs: INT8, kind: TEXT, timing: INT8, cause: INT8, constraint_name: TEXT, reason: TEXT
        ))?;
        let followers = Spool::of(columns!(pack: INT8, id: INT8, needs: INT8, reason: TEXT))?;
        let members =
            if listing.edges.is_empty() { Membership::default() } else { Membership::of(listing.members)? };
        // What the edges of the open pack have in common, and how many they are.
        let (mut open, mut constraint, mut size, mut has_timing) = (None, Vec::new(), 0, false);
        listing.edges.each(|row| {
            let (id, needs, kind, timing, cause): (i64, Option<i64>, Kind, i64, i64) = row.read()?;
            let Some(member @ (unit, table)) = members.find(id) else { return Ok(()) };
            let is_plain = (kind, timing, cause) == (Kind::Requires, 0, Cause::Other.code());
            let name = row.raw_text(5).unwrap_or_default();
            has_timing |= timing > 0;
            if is_plain && open == Some(member) && constraint == name && size < LONGEST {
                size += 1;
                return followers.push_from(
                    &[Value::Int(heads.len() as i64 - 1), Value::Int(id), needs.into()],
                    row,
                    6,
                );
            }
            (open, size) = (is_plain.then_some(member), 1);
            name.clone_into(&mut constraint);
            heads.push_from(&[heads.len() as i64, unit, table as i64].map(Value::Int), row, 0)
        })?;
        Ok(Self { heads, followers, has_timing })
    }

    /// How many rows they take.
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn save(&self, listing: &Listing, ids: RunIds) -> Result<()> {
        let Self { heads, followers, has_timing } = self;
        if heads.is_empty() {
            return Ok(());
        }
        let ends = sql!(
            "{run}::int8 AS run_id, {first} + e.id AS change_id, {first} + e.needs AS needs_change_id, {first_unit} + e.unit AS unit_id",
            run = ids.run,
            first = ids.change,
            first_unit = ids.unit
        );
        let last = listing.changes.keys().max().copied().unwrap_or_default();
        let tables =
            (0..=last).map(|index| listing.changes.get(&index).map_or(TableOid::NONE, |it| it.table().oid()));
        let dependencies = sql!(
            "SELECT {ends}, e.kind, e.constraint_name, e.reason, ({tables})[e.table_index + 1]::oid::regclass AS table_name,
                    e.cause = {production} AS production, e.cause = {local_edit} AS local_edit,
                    CASE e.cause WHEN {unknown} THEN 'unknown' WHEN {unfounded} THEN 'unfounded' WHEN {left_behind} THEN 'left behind' END AS cause,
                    more_changes, more_needs, more_reasons
             FROM {heads} e LEFT JOIN (
                 SELECT pack, array_agg({first} + id) AS more_changes, array_agg({first} + needs) AS more_needs, array_agg(reason) AS more_reasons
                 FROM {followers} GROUP BY pack) f USING (pack)
             WHERE e.kind <> 'orders'",
            ends,
            tables = Sql::ints(tables),
            production = Cause::Production.code(),
            local_edit = Cause::LocalEdit.code(),
            unknown = Cause::Unknown.code(),
            unfounded = Cause::Unfounded.code(),
            left_behind = Cause::LeftBehind.code(),
            heads,
            first = ids.change,
            followers
        );
        let waits = sql!(
            "SELECT {ends}, e.timing FROM {heads} e
             WHERE e.timing > 0 AND NOT EXISTS (SELECT FROM {parked} p WHERE p.id = e.needs AND e.kind = 'requires')",
            ends,
            heads,
            parked = listing.parked
        );
        session::joining_spools(|| {
            dependencies.insert_into(own_relation("stored_dependency")?)?;
            if *has_timing { waits.insert_into(own_relation("ordering")?) } else { Ok(()) }
        })
    }
}
