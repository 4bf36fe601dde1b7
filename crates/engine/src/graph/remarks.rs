//! Gathers all that is to be said about the changes that are not ready. The store makes the statuses and the reasons
//! of changes and units from it.

use super::edges::Edges;
use super::rank::{Rank, topic};
use super::{Units, labels, pulled, users};
use crate::error::Result;
use crate::model::{Catalog, Cause, ChangeSet};
use crate::session;
use crate::session::{Spool, SpoolColumns};
use crate::sql::Sql;
use crate::words::{Gist, Word};

const COLUMNS: SpoolColumns = columns!(
    id: INT8, unit: INT8, rank: INT8, status: TEXT, unit_status: TEXT,
    topic: TEXT, reason: TEXT, units: INT8_ARRAY, names: TEXT_ARRAY, tables: INT8_ARRAY,
    users: INT8, users_of: TEXT, has_more_users: BOOL, named_reason: TEXT, gist: TEXT
);

/// A row for each change and topic, with these columns:
///
/// - `id, unit` are the change's, and `rank` is a `Rank`.
/// - `status` is what it makes of the change, and `unit_status` of the unit, or NULL if it says nothing of the unit.
/// - `topic` is the same for the remarks that a unit's reason counts together.
/// - `reason` shows no value but those of the change's own row. The ids of `units` are to follow it.
/// - `names` has a text to follow each of those ids. `users` rows of the table `users_of` are in the way, or more if
///   `has_more_users`. `named_reason` has the label of a referenced row too. These are only for those who can select all of `tables`.
/// - `gist` is the JSON of a `Remark`, without its counts and units.
pub fn remarks(
    catalog: &Catalog,
    changes: &ChangeSet,
    units: &Units,
    edges: &Edges,
    requirements: &Spool,
    blocked: &Spool,
) -> Result<Spool> {
    if edges.rows.is_empty() {
        return Spool::of(COLUMNS);
    }
    let own = sql!(
        "SELECT e.id, c.unit, CASE WHEN e.kind = 'blocks' THEN {blocks} WHEN e.cause IN ({edit}, {unknown}) THEN {reverts} ELSE {warns} END AS rank,
                e.constraint_name, e.reason, NULL::int8[] AS units, ({gists})[e.cause + 1] AS gist, c.op, c.table_index
         FROM {edges} e JOIN {members} c USING (id) WHERE e.kind IN ('blocks', 'warns')",
        gists = Sql::texts((0..Cause::FIRST_UNIQUE).map(|code| Cause::from_code(code).gist().word())),
        blocks = Rank::Blocks,
        edit = Cause::LocalEdit.code(),
        unknown = Cause::Unknown.code(),
        reverts = Rank::RevertsEdit,
        warns = Rank::Warns,
        edges = edges.rows,
        members = units.members
    );
    // When two changes require each other, the one that is blocked only because of the other is not given as the reason
    // why the other is blocked.
    let spread = sql!(
        " UNION ALL
         SELECT e.id, c.unit, CASE q.unit WHEN c.unit THEN {follows} ELSE {requires} END, e.constraint_name,
                e.reason || CASE q.unit WHEN c.unit THEN ', and the change that this requires is blocked'
                                        ELSE ', and this requires a blocked change of ' END,
                CASE WHEN q.unit <> c.unit THEN ARRAY[q.unit] END, {needs_blocked}, c.op, c.table_index
         FROM {edges} e JOIN {blocked} b USING (id) JOIN {members} c USING (id)
         JOIN {blocked} n ON n.id = e.needs JOIN {members} q ON q.id = e.needs
         WHERE e.kind = 'requires' AND (e.needs = b.blocked_by OR q.unit <> c.unit AND n.blocked_by IS DISTINCT FROM e.id)",
        follows = Rank::FollowsOwnUnit,
        needs_blocked = Gist::NeedsBlocked,
        requires = Rank::RequiresBlockedChange,
        edges = edges.rows,
        blocked,
        members = units.members
    );
    let remarked = sql!(
        "SELECT DISTINCT ON (id, rank, topic) *, {topic} AS topic FROM ({own}{spread}) r ORDER BY id, rank, topic, reason COLLATE \"C\"",
        topic = topic(&sql!("constraint_name"), &sql!("reason")),
        own,
        spread = if blocked.is_empty() { Sql::default() } else { spread }
    )
    .join_spools()?;
    let remarks = sql!(
        "SELECT DISTINCT ON (r.id, r.rank, r.topic) r.id, r.unit, r.rank, CASE WHEN r.rank <= {follows} THEN 'blocked' ELSE 'warning' END AS status,
                CASE WHEN r.rank < {follows} THEN 'blocked' WHEN r.rank > {follows} THEN 'warning' END AS unit_status,
                r.topic, r.reason, r.units, NULL::text[] AS names, CASE WHEN l.id IS NULL THEN u.tables ELSE u.tables || l.target END AS tables,
                u.users, u.users_of, u.has_more_users, replace(r.reason COLLATE \"C\", l.plain, l.named) COLLATE \"default\" AS named_reason,
                json_strip_nulls(json_build_object(
                    'gist', coalesce(r.gist, {other}), 'op', r.op, 'table', ({tables})[r.table_index + 1], 'is_of_a_constraint', r.constraint_name IS NOT NULL,
                    'referencing', f.referencing, 'referenced', f.referenced, 'columns', q.columns))::text AS gist
         FROM {remarked} r
         LEFT JOIN unnest({names}, {referencing}, {referenced}) f(name, referencing, referenced)
           ON f.name = r.constraint_name AND starts_with(r.reason COLLATE \"C\", f.referencing || ' ')
         LEFT JOIN unnest({uniques}, {columns}) q(name, columns) ON q.name = r.constraint_name
         LEFT JOIN {users} u ON (u.id, u.topic, {blocks}) = (r.id, r.topic, r.rank)
         LEFT JOIN {labels} l ON (l.id, l.constraint_name) = (r.id, r.constraint_name) AND strpos(r.reason COLLATE \"C\", l.plain) > 0",
        follows = Rank::FollowsOwnUnit,
        other = Gist::Other,
        uniques = Sql::texts(catalog.uniques.iter().map(|it| &it.name)),
        columns = Sql::texts(catalog.uniques.iter().map(|it| &it.shown_values)),
        tables = Sql::texts(catalog.tables.iter().map(|table| table.shown())),
        names = Sql::texts(catalog.references.iter().map(|it| &it.name)),
        referencing = Sql::texts(catalog.references.iter().map(|it| &it.from.shown)),
        referenced = Sql::texts(catalog.references.iter().map(|it| &it.to.shown)),
        remarked,
        users = users::in_the_way(catalog, changes, edges, blocked)?,
        labels = labels::in_reasons(catalog, changes, &remarked)?,
        blocks = Rank::Blocks
    )
    .join_spools()?;
    if let Some(found) = pulled::remarks(catalog, changes, units, edges, requirements, blocked)? {
        let more = sql!(
            "SELECT id, unit, rank, 'warning', CASE rank WHEN {takes} THEN 'blocked' ELSE 'warning' END, '', reason,
                    units, names, tables, NULL::int8, NULL::text, NULL::bool, NULL::text, gist FROM {found}",
            takes = Rank::TakesBlockedUnit,
            found
        );
        session::joining_spools(|| remarks.extend(&more))?;
    }
    Ok(remarks)
}
