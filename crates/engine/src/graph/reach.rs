//! Follows the edges of a compare, which has no graph in memory. The edges are only loaded when something is blocked or
//! must be written in a set order, and then as two numbers each.

use super::edges::Edges;
use crate::error::Result;
use crate::model::{Graph, Membership, Node, breadth_first};
use crate::session;
use crate::session::{Spool, SpoolColumns, Value};
use crate::sql::Sql;
use crate::words::Kind;

const PAIRS: SpoolColumns = columns!(unit: INT8, needs: INT8);

/// Searches a directed graph from `starts`. The query `arcs` returns the edges, as pairs of numbers from 0 up. `found`
/// is called once for each number reached, with the number that it was reached from, or `None` for a start.
pub fn reach(
    arcs: &Sql,
    starts: impl IntoIterator<Item = i64>,
    mut found: impl FnMut(i64, Option<i64>) -> Result<()>,
) -> Result<()> {
    let mut starts = starts.into_iter().map(|start| start as u32).peekable();
    if starts.peek().is_none() {
        return Ok(());
    }
    breadth_first(arcs.tuples()?, starts).try_for_each(|(number, from)| {
        session::check_interrupts();
        found(number.into(), (from != number).then_some(from.into()))
    })
}

impl Edges {
    /// Returns `id, blocked_by` for each blocked change. `blocked_by` is the blocked change that it requires, or NULL
    /// if an edge of its own blocks it.
    pub fn blocked(&self) -> Result<Spool> {
        let blocked = Spool::of(columns!(id: INT8, blocked_by: INT8))?;
        if self.rows.is_empty() {
            return Ok(blocked);
        }
        reach(
            &sql!("SELECT needs, id FROM {edges} WHERE kind = 'requires'", edges = self.rows),
            sql!("SELECT DISTINCT id FROM {edges} WHERE kind = 'blocks' ORDER BY 1", edges = self.rows)
                .column_of_ints()?,
            |id, cause| blocked.push(&[Value::Int(id), cause.into()]),
        )?;
        blocked.sorted()
    }

    /// Loads the part of the graph for which there may be no order of writes: the edges that demand an earlier write,
    /// and all that they lead to. `members` has `id, unit, table_index, op`.
    pub fn tangled(&self, members: &Spool, blocked: &Spool) -> Result<Option<Graph>> {
        if self.rows.is_empty() {
            return Ok(None);
        }
        let ids = Spool::of_ids([])?;
        reach(
            &sql!("SELECT id, needs FROM {edges} WHERE kind IN ('requires', 'orders')", edges = self.rows),
            sql!("SELECT id FROM {edges} WHERE timing > 0", edges = self.rows).column_of_ints()?,
            |id, _| ids.push(&[Value::Int(id)]),
        )?;
        if ids.is_empty() {
            return Ok(None);
        }
        let open = sql!(
            "SELECT m.* FROM {members} m JOIN {ids} USING (id) WHERE NOT EXISTS (SELECT FROM {blocked} b WHERE b.id = m.id) ORDER BY id",
            members,
            ids = ids.sorted()?,
            blocked
        );
        let nodes = open.join_spools()?.collect(|row| {
            let (id, unit, table, op) = row.read()?;
            Ok(Node { id, unit, table, op })
        })?;
        self.graph(nodes).map(Some)
    }

    /// Returns `unit, needs` for each unit that requires another unit.
    pub fn requirements(&self, members: &Spool) -> Result<Spool> {
        let pairs = self.between_units(members, |kind| kind == Kind::Requires)?;
        sql!("SELECT DISTINCT * FROM {pairs}", pairs).join_if_any(&pairs, PAIRS)
    }

    /// `unit, needs` of the wanted edges that lead from one unit to another. A pair may repeat.
    fn between_units(&self, members: &Spool, is_wanted: impl Fn(Kind) -> bool) -> Result<Spool> {
        let (pairs, mut earlier) = (Spool::of(PAIRS)?, None);
        if self.rows.is_empty() {
            return Ok(pairs);
        }
        let members = Membership::of(members)?;
        self.rows.each(|row| {
            let (id, needs, kind): (i64, Option<i64>, Kind) = row.read()?;
            let needs = needs.filter(|_| is_wanted(kind)).and_then(|needs| members.unit(needs));
            match members.unit(id).zip(needs) {
                Some(pair @ (unit, needs)) if unit != needs && earlier.replace(pair) != Some(pair) => {
                    pairs.push(&[Value::Int(unit), Value::Int(needs)])
                }
                _ => Ok(()),
            }
        })?;
        Ok(pairs)
    }

    /// Adds the units that the `asked` ones lead to, by any edge or by requirements alone.
    pub fn units_reached(&self, members: &Spool, asked: &[bool], only_required: bool) -> Result<Vec<bool>> {
        let mut reached = asked.to_vec();
        if asked.contains(&false) {
            let pairs = self.between_units(members, |kind| kind == Kind::Requires || !only_required)?;
            let starts = (0..).zip(asked).filter(|(_, asked)| **asked).map(|(unit, _)| unit);
            reach(&sql!("SELECT DISTINCT * FROM {pairs}", pairs), starts, |unit, _| {
                reached[unit as usize] = true;
                Ok(())
            })?;
        }
        Ok(reached)
    }
}
