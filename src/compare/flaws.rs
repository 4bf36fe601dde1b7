//! Says which changes rest on a value that could not be looked up, or on a row that was not.

use crate::error::Result;
use crate::model::{Changes, Flaw, TablePair};
use crate::pg::Spool;
use crate::sql::Sql;

/// `id, reason` of the changes in `flaws`, and of the deletes whose row may be one of those.
pub fn unfounded(pair: &TablePair, changes: &Changes, flaws: &Spool) -> Result<Spool> {
    if flaws.is_empty() {
        return Ok(flaws.clone());
    }
    let roles = &changes.roles;
    let mut sure = roles.table.key.clone();
    sure.retain(|column| pair.lookups.iter().all(|lookup| lookup.0 != *column));
    let flawed =
        sql!("SELECT * FROM {flaws} JOIN {new} USING (id)", flaws, new = changes.new).join_spools()?;
    let groups = roles.of_row("s", &sure);
    sql!(
        "SELECT id, {table} || {key} || ' cannot be mapped: ' || substr(flaw, 2) FROM {flawed} s
         UNION ALL
         SELECT s.id, {table} || {key} || ' may be a source row that cannot be mapped: ' || substr(u.flaw, 2)
         FROM {old} s
         JOIN (SELECT min(flaw COLLATE \"C\") COLLATE \"default\" AS flaw{more} FROM {flawed} s WHERE {is_in_key} GROUP BY (){more}) u
           ON u.flaw IS NOT NULL AND {same}
         WHERE s.op = 'delete'",
        table = Sql::text(&format!("{} ", roles.table.shown())), key = roles.shown_key("s"), flawed, old = changes.old,
        more = Sql::more(&groups), is_in_key = Flaw::Key.is(&sql!("flaw")),
        same = roles.equal(&sure, &groups, &roles.of_row("u", &sure))
    ).join_spools()
}

/// `id, reason` of the inserts whose key a row has that was not compared, since it is of another instance.
pub fn taken_keys(changes: &Changes) -> Result<Spool> {
    let (roles, table) = (&changes.roles, changes.table());
    sql!(
        "SELECT s.id, {table} || {key} || ' is here already, in an instance outside the release' FROM {new} s
         WHERE s.op = 'insert' AND {has_key} AND EXISTS (SELECT FROM {from} t WHERE {same_key})",
        table = Sql::text(&format!("{} ", table.shown())),
        key = roles.shown_key("s"),
        new = changes.new,
        has_key = !roles.is_keyless(),
        from = table.relation.own_rows(),
        same_key = roles.has_key_of("s")
    )
    .to_spool()
}
