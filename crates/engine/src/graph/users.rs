//! Counts the rows that block a change by referencing a value which the change gives up. A cascade would delete those
//! rows.

use super::edges::Edges;
use super::moves::{Move, Moves};
use super::rank::topic;
use super::references::start_of_use;
use crate::error::Result;
use crate::model::{Catalog, ChangeSet, Reference};
use crate::session;
use crate::session::Spool;
use crate::sql::Sql;

/// The count stops here for each reference, so that a delete which stays blocked does not slow every sync.
const MAX_COUNTED: usize = 1_000_000;

/// Returns `id, topic, tables, users, users_of, has_more_users`, as `remarks::remarks` describes them.
pub(super) fn in_the_way(
    catalog: &Catalog,
    changes: &ChangeSet,
    edges: &Edges,
    blocked: &Spool,
) -> Result<Spool> {
    let found = Spool::of(
        columns!(id: INT8, topic: TEXT, tables: INT8_ARRAY, users: INT8, users_of: TEXT, has_more_users: BOOL),
    )?;
    if blocked.is_empty() {
        return Ok(found);
    }
    let blocks = sql!(
        "SELECT DISTINCT id, constraint_name, {topic} AS topic FROM {edges} WHERE kind = 'blocks' AND constraint_name IS NOT NULL",
        topic = topic(&sql!("constraint_name"), &sql!("reason")),
        edges = edges.rows
    )
    .to_spool()?;
    let names = sql!("SELECT DISTINCT constraint_name FROM {blocks}", blocks).column_of_texts()?;
    let moves = Moves::new(changes);
    for reference in catalog.references.iter().filter(|reference| names.contains(&reference.name)) {
        count(reference, &moves, &blocks, &found)?;
    }
    Ok(found)
}

fn count(reference: &Reference, moves: &Moves, blocks: &Spool, found: &Spool) -> Result<()> {
    let Reference { name, from, to, .. } = reference;
    let Some(given_up) = moves.of(Move::GivesUp, to)? else { return Ok(()) };
    let topic = topic(&Sql::text(name), &Sql::text(&format!("{}(", start_of_use(reference))));
    let held = sql!(
        "SELECT * FROM {given_up} WHERE id IN (SELECT id FROM {blocks} WHERE topic = {topic})",
        given_up,
        blocks,
        topic
    )
    .join_spools()?;
    // A foreign key tells anyone whether a row is in use. The number of rows that use it is only shown to a role that
    // could count them itself.
    let may_count = sql!(
        "SELECT FROM pg_class c WHERE c.oid = {table}::oid AND has_table_privilege(c.oid, 'SELECT')
           AND has_schema_privilege(c.relnamespace, 'USAGE') AND NOT row_security_active(c.oid)",
        table = from.root
    );
    if held.is_empty() || !may_count.exists()? {
        return Ok(());
    }
    let counts = sql!(
        "SELECT id, count(*) AS n FROM (SELECT p.id FROM {held} p JOIN ({rows}) r ON {finds} LIMIT {most}) p GROUP BY id",
        held,
        rows = from.rows(),
        finds = reference.finds_user("r", "p"),
        most = MAX_COUNTED
    );
    let counts = session::as_foreign_key_check(from.reader, || counts.to_spool())?;
    let leaving = moves.of(Move::GivesUp, from)?.map(|dropped| {
        let finds = reference.finds_user("q", "p");
        sql!(" UNION ALL SELECT p.id, -1 FROM {held} p JOIN {dropped} q ON {finds}", held, dropped, finds)
    });
    let staying = sql!(
        "SELECT id, {topic}, {tables}, sum(n)::int8, {shown}::text, (SELECT sum(n) FROM {counts}) = {most}
         FROM (TABLE {counts}{leaving}) c GROUP BY id HAVING sum(n) > 0",
        topic,
        tables = Sql::ints([from.root]),
        shown = Sql::text(&from.shown),
        counts,
        most = MAX_COUNTED,
        leaving = leaving.unwrap_or_default()
    );
    session::joining_spools(|| found.extend(&staying))
}
