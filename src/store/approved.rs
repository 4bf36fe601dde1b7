//! What a stored run tells of the instances that are to be released.

use serde::Deserialize;

use crate::error::Result;
use crate::model::Table;
use crate::pg::as_keeper;
use crate::sql::Sql;

/// One entity's units.
#[derive(Deserialize)]
pub struct Approved {
    pub entity: String,
    /// Of the chosen ones, and of all, as JSON.
    pub chosen: String,
    pub keys: String,
    pub is_applied: bool,
    /// A unit, and the apply of another run that has written its instance since.
    pub overtaken: Option<[i64; 2]>,
}

pub fn approved(chosen: &[i64], all: &[i64]) -> Result<Vec<Approved>> {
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
                jsonb_agg(key)::text AS keys, bool_and(status = 'applied') AS is_applied, overtaken
         FROM unit LEFT JOIN later USING (entity) GROUP BY entity, overtaken",
        chosen = Sql::ints(chosen.iter().copied()),
        all = Sql::ints(all.iter().copied())
    );
    as_keeper(|| query.rows())
}

/// The places of the columns that the source does not give, by that run or else by the newest that read the table.
pub fn kept_columns(run: i64, table: &Table) -> Result<Vec<usize>> {
    let query = sql!(
        "SELECT key::int8 FROM jsonb_each_text((
             SELECT columns -> 'roles' FROM syncunit.run_table WHERE (table_id, entity) = ({id}, {entity})
             ORDER BY run_id = {run} DESC, run_id DESC LIMIT 1)) WHERE value = 'kept'",
        id = table.config.table_id,
        entity = Sql::text(&table.config.entity),
        run
    );
    let (kept, known) = (as_keeper(|| query.column_of_ints())?, &table.config.columns);
    Ok((0..known.len()).filter(|&column| kept.contains(&known[column].id.into())).collect())
}
