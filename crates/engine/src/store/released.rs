//! What a stored run tells of the instances that are to be released.

use serde::Deserialize;

use crate::error::Result;
use crate::model::{Table, renamed};
use crate::session::{Spool, as_delta_owner, as_keeper};
use crate::sql::Sql;

/// One entity's units.
#[derive(Deserialize)]
pub struct Released {
    pub entity: String,
    /// The keys of the chosen units, as JSON. `keys` has those of all units.
    pub chosen: String,
    pub keys: String,
    /// Whether the units have been applied, wholly or in part.
    pub is_applied: bool,
    pub partial: Vec<i64>,
    pub blocked: Option<i64>,
    /// An apply that has written the entity since the run, and whose own run is purged.
    pub purged: Option<i64>,
    /// A unit, and the apply of another run that has written its instance since.
    pub overtaken: Option<[i64; 2]>,
}

pub fn released(chosen: &[i64], all: &[i64]) -> Result<Vec<Released>> {
    let query = sql!(
        "WITH unit AS (SELECT * FROM syncunit.unit WHERE unit_id = ANY ({all})),
         later AS (
             SELECT u.entity, min(ARRAY[u.unit_id, a.apply_id]) AS overtaken
             FROM unit u JOIN syncunit.run r USING (run_id)
             JOIN syncunit.stored_unit o ON (o.entity, o.key) = (u.entity, u.key) AND o.run_id <> u.run_id
             JOIN syncunit.applied_change c ON (c.run_id, c.unit_id) = (o.run_id, o.unit_id) AND c.written
             JOIN syncunit.apply a ON a.apply_id = c.apply_id AND a.applied_at > r.started_at
             GROUP BY 1)
         SELECT entity, coalesce(jsonb_agg(key) FILTER (WHERE unit_id = ANY ({chosen})), '[]')::text AS chosen,
                jsonb_agg(key)::text AS keys, bool_and(status IN ('applied', 'partial')) AS is_applied, overtaken,
                coalesce(array_agg(unit_id) FILTER (WHERE status = 'partial'), '{}') AS partial,
                min(unit_id) FILTER (WHERE status = 'blocked' AND unit_id = ANY ({chosen})) AS blocked,
                (SELECT min(apply_id) FROM syncunit.apply a
                 WHERE entity = ANY (a.entities) AND a.applied_at > started_at AND a.run_id NOT IN (SELECT run_id FROM syncunit.run)) AS purged
         FROM unit JOIN syncunit.run USING (run_id) LEFT JOIN later USING (entity) GROUP BY entity, started_at, overtaken",
        chosen = Sql::ints(chosen.iter().copied()),
        all = Sql::ints(all.iter().copied())
    );
    as_keeper(|| query.rows())
}

/// The places of the columns that the source gives, according to `run` or else to the newest run that read the table.
/// `None` if no run has.
pub fn given_columns(run: i64, table: &Table) -> Result<Option<Vec<usize>>> {
    let query = sql!(
        "SELECT key::int8 FROM jsonb_each_text((
             SELECT columns -> 'roles' FROM syncunit.run_table WHERE (table_id, entity) = ({id}, {entity})
             ORDER BY run_id = {run} DESC, run_id DESC LIMIT 1)) WHERE value IN ('synced', 'insert_only')",
        id = table.config.table_id,
        entity = Sql::text(&table.config.entity),
        run
    );
    let (given, known) = (as_keeper(|| query.column_of_ints())?, &table.config.storage.columns);
    Ok((!given.is_empty())
        .then(|| (0..known.len()).filter(|&column| given.contains(&known[column].id.into())).collect()))
}

/// The unit as `id`, and the earlier join columns as `u1, u2, ...`, of a child table's updates: those of `units`, and those that
/// have been applied since the run.
pub fn earlier_parents(run: i64, units: &[i64], table: &Table) -> Result<Spool> {
    let join_columns =
        table.upward().iter().map(|&column| Sql::name(&table.config.storage.columns[column].delta_name));
    let applied = sql!(
        "SELECT c.change_id FROM syncunit.run r JOIN syncunit.apply a ON a.applied_at > r.started_at AND a.owner = r.owner,
         LATERAL (SELECT change_id FROM syncunit.last_applied l
                  WHERE (l.run_id, l.apply_id) = (a.run_id, a.apply_id) AND NOT l.reverts OFFSET 0) c
         WHERE r.run_id = {run}",
        run
    );
    let query = sql!(
        "SELECT _unit_id AS id, {join_columns} FROM {before} WHERE _unit_id = ANY ({units})
         UNION ALL SELECT _unit_id, {join_columns} FROM {before} WHERE _unit_id <> ALL ({units}) AND _change_id IN (TABLE {applied})",
        join_columns = renamed(join_columns),
        before = super::delta::name(table.config.storage.before_table)?,
        units = Sql::ints(units.iter().copied()),
        applied = as_keeper(|| applied.to_spool())?
    );
    as_delta_owner(super::owner_of_run(run)?, || query.to_spool())
}
