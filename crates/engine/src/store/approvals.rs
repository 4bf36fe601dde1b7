//! Stores approvals, and finds those that count.
//!
//! An approver is the role that has signed in. `SET ROLE` does not change that, so it cannot make one person two.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::error::Result;
use crate::model::{GivenApproval, TIME_FORMAT};
use crate::seam::{RoleOid, TableOid};
use crate::session::{Spool, Value, as_keeper, with_caller_settings};
use crate::sql::Sql;

const LOGIN: &str = "(SELECT oid FROM pg_roles WHERE rolname = session_user)";
const HAS_A_ROLE: &str = "EXISTS (SELECT FROM pg_roles r WHERE r.oid = approved_by::oid OFFSET 0)";
/// The condition that nothing in the unit has been settled otherwise since the approval `a`.
const HOLDS: &str = "a.choices = (SELECT c.choices FROM syncunit.unit_choices c WHERE c.unit_id = a.unit_id)";

/// `covered` has the approved changes of each unit, or `None` for all of them.
pub fn add_approval(
    run: i64,
    covered: &BTreeMap<i64, Option<Vec<i64>>>,
    comment: Option<&str>,
) -> Result<()> {
    let rows = Spool::of(columns!(id: INT8, changes: TEXT))?;
    for (&unit, changes) in covered {
        let changes = changes.as_ref().map(|ids| format!("{{{}}}", ids.iter().format(",")));
        rows.push(&[Value::Int(unit), changes.as_deref().map_or(Value::Null, Value::Text)])?;
    }
    let insert = sql!(
        "INSERT INTO syncunit.stored_approval
         SELECT {run}, id, {LOGIN}, (SELECT clock_timestamp()), {comment}, changes::int8[],
                (SELECT choices FROM syncunit.unit_choices WHERE unit_id = id)
         FROM {rows}",
        run,
        LOGIN,
        comment = comment.map(Sql::text),
        rows
    );
    as_keeper(|| insert.run())
}

/// The run's approvals `a` that still hold, and are of a role that still exists and is neither the caller nor its login, as what follows FROM.
fn counting(run: i64, caller: RoleOid) -> Sql {
    sql!(
        "syncunit.stored_approval a
         WHERE run_id = {run} AND approved_by::oid NOT IN ({caller}::oid, {LOGIN}) AND {HAS_A_ROLE} AND {HOLDS}",
        run,
        caller,
        HOLDS,
        HAS_A_ROLE,
        LOGIN
    )
}

/// A unit's id, and a change's if only some of the unit is approved.
type ApprovedPart = (i64, Option<i64>);

/// The roles whose approvals count for this caller.
pub fn approvers(run: i64, caller: RoleOid) -> Result<HashMap<ApprovedPart, Vec<RoleOid>>> {
    let query = sql!(
        "SELECT unit_id, unnest(coalesce(changes, ARRAY[NULL::int8])), approved_by::int8 FROM {counting}",
        counting = counting(run, caller)
    );
    let all: Vec<(i64, Option<i64>, RoleOid)> = as_keeper(|| query.tuples())?;
    Ok(all.into_iter().map(|(unit, change, role)| ((unit, change), role)).into_group_map())
}

/// The JSON for the audit trail of an apply that writes the units with the `id`s in this spool.
pub(super) fn for_the_audit(run: i64, caller: RoleOid, units: &Spool) -> Sql {
    sql!(
        "(SELECT coalesce(jsonb_agg(jsonb_build_object('by', pg_get_userbyid(approved_by), 'at', approved_at, 'comment', comment, 'units', units)
                                    ORDER BY approved_at), '[]')
          FROM (SELECT approved_by::oid, approved_at, comment, array_agg(unit_id ORDER BY unit_id) AS units
                FROM {units} u, LATERAL (SELECT * FROM {counting} AND unit_id = u.id OFFSET 0) a
                WHERE EXISTS (SELECT FROM syncunit.stored_approval WHERE run_id = {run}) GROUP BY 1, 2, 3) a)",
        run,
        counting = counting(run, caller),
        units
    )
}

/// The latest approvals that were given to any of these units, the oldest first.
pub fn approvals_of(run: i64, units: &[i64]) -> Result<Vec<GivenApproval>> {
    let query = sql!(
        "SELECT pg_get_userbyid(approved_by) AS by, to_char(approved_at, {TIME_FORMAT}) AS at, comment,
                count(*) FILTER (WHERE holds) AS holding, count(*) FILTER (WHERE NOT holds) AS ended
         FROM (SELECT *, {HOLDS} AS holds
               FROM syncunit.stored_approval a WHERE run_id = {run} AND unit_id = ANY ({units}) AND {HAS_A_ROLE} OFFSET 0) a
         GROUP BY approved_by, approved_at, comment ORDER BY approved_at DESC LIMIT 100",
        TIME_FORMAT,
        HOLDS,
        HAS_A_ROLE,
        run,
        units = Sql::ints(units.iter().copied())
    );
    let mut latest = as_keeper(|| with_caller_settings(|name| name == c"TimeZone", || query.rows()))?;
    latest.reverse();
    Ok(latest)
}

/// A text that changes whenever the same units could write something else: when something in the run is settled otherwise, or an
/// apply of it is undone.
pub fn version_of_run(run: i64) -> Result<String> {
    let query = sql!(
        "SELECT encode(sha256(coalesce(string_agg(sha256(convert_to(change_id || ' ' || account, 'UTF8')), '' ORDER BY change_id), '')), 'hex')
                || (SELECT count(*) FROM syncunit.apply WHERE run_id = {run} AND undoes IS NOT NULL)
         FROM syncunit.account WHERE run_id = {run}",
        run
    );
    Ok(as_keeper(|| query.first_text())?.unwrap_or_default())
}

/// An entity that needs approvals and has one of these tables, whoever owns it.
pub fn guarding_entity(tables: impl Iterator<Item = TableOid>) -> Result<Option<String>> {
    let query = sql!(
        "SELECT entity FROM syncunit.entity JOIN syncunit.entity_table USING (entity) WHERE approvals > 0 AND table_name::oid = ANY ({tables}::oid[])",
        tables = Sql::ints(tables)
    );
    as_keeper(|| query.first_text())
}
