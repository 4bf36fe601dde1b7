//! Takes back what a base says of rows that may be other things than the source's rows under the same ids.

use std::rc::Rc;

use super::moves::PlannedMoves;
use crate::error::Result;
use crate::model::{Catalog, Changes, Side, Table, Treatments};
use crate::session::Snapshot;
use crate::sql::Sql;
use crate::store::base::{
    NO_ORIGIN, {self as stored},
};

/// Makes deletes of these rows of the table, each row once. The query `rows` has the columns that `Treatments::whole`
/// gives.
pub fn as_deletes(table: &Rc<Table>, rows: &Sql) -> Result<Changes> {
    let treatments = Treatments::whole(table);
    let (distinct, nth) = match table.key.is_empty() {
        true => {
            (Sql::default(), sql!("row_number() OVER (PARTITION BY {text})", text = treatments.row_text("s")))
        }
        false => (
            sql!("DISTINCT ON ({key})", key = Sql::list(treatments.of_row("s", &table.key))),
            sql!("NULL::int8"),
        ),
    };
    let rows = sql!(
        "SELECT row_number() OVER () AS id, 'delete' AS op, {nth} AS nth{row} FROM (SELECT {distinct} * FROM ({rows}) s) s",
        nth,
        row = treatments.whole_row("s"),
        distinct,
        rows
    );
    let rows = Snapshot::pin(|| rows.to_spool())?.sorted()?;
    Changes::new(treatments, rows.clone(), rows.empty_copy())
}

/// Makes the base unknown for the references to the rows `apart`, and returns the entities that have such references.
///
/// `apart` are rows here that have turned out not to be the source's. A reference to one of them only looked like the
/// source's reference to its own row.
pub fn doubt_references(catalog: &Catalog, apart: &Changes, origin: &str) -> Result<Vec<String>> {
    let mut entities = Vec::new();
    for reference in catalog.references.iter().filter(|it| it.to.tables.contains(&apart.table().index)) {
        for table in catalog.tables_at(&reference.from) {
            let rows = sql!(
                "SELECT NULL{row} FROM ({users}) p
                 WHERE EXISTS (SELECT FROM {apart} s, LATERAL ({values}) q WHERE {finds})",
                row = Treatments::whole(table).whole_row("p"),
                users = reference
                    .from
                    .select(&Treatments::whole(table).table_row(), &Side::destination(table).from),
                apart = apart.old,
                values = reference.to.select(&Sql::default(), &apart.treatments.as_table("s")),
                finds = reference.finds_user("p", "q")
            );
            let users = as_deletes(table, &rows)?;
            if users.is_empty() || Snapshot::pin(|| stored::find(table, origin))?.is_none() {
                continue;
            }
            let columns = table.relation.positions(&reference.from.columns)?;
            match table.key.is_empty() || columns.iter().any(|column| table.key.contains(column)) {
                true => PlannedMoves::forget(&users, origin)?,
                false => PlannedMoves::doubt(&users, origin, Some(&columns))?,
            }
            entities.push(table.config.entity.clone());
        }
    }
    Ok(entities)
}

/// Makes the base unknown for the rows with ids above `shared`. `syncunit_set_base(entity, 'here')` takes all rows here
/// for the source's. But those ids were handed out where the release comes from, so this side may have used them for
/// other things.
pub fn doubt_ids_above(table: &Rc<Table>, origin: &str, shared: Option<i64>) -> Result<()> {
    for origin in [origin, NO_ORIGIN] {
        let Some(highest) = Snapshot::pin(|| stored::highest_key(table, origin, false))?.flatten() else {
            continue;
        };
        let rows = sql!(
            "SELECT NULL{row} FROM {from} t WHERE {id} > '{shared}'::int8 AND {id} <= '{highest}'::int8",
            row = Treatments::whole(table).table_row(),
            from = Side::destination(table).from,
            id = table.columns()[table.local_id.expect("its ids are remembered")].value(),
            shared = shared.unwrap_or(i64::MIN),
            highest
        );
        return PlannedMoves::doubt(&as_deletes(table, &rows)?, origin, None);
    }
    Ok(())
}
