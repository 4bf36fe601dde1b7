//! What the graph lacks: rows of partly compared entities that could bear on the changes so far.

use std::rc::Rc;

use super::moves::{Move, Moves};
use crate::error::Result;
use crate::model::{Catalog, ChangeSet, Changes, Projection, Side, Table, numbered, renamed};
use crate::session;
use crate::session::Spool;
use crate::sql::Sql;

pub enum Inquiry {
    /// A query for the keys `u1, u2, ...` of instances at the destination.
    Destination { table: Rc<Table>, instances: Sql },
    /// Asks for the source's rows whose `columns` equal the `u1, u2, ...` of a row of `values`.
    Source { table: Rc<Table>, columns: Vec<usize>, values: Sql },
}

/// Returns the inquiries that the changes so far call for. `is_partial` says whether a table may still hold changes
/// that were not looked for.
pub fn inquiries(
    catalog: &Catalog,
    changes: &ChangeSet,
    is_partial: impl Fn(&Table) -> bool,
) -> Result<Vec<Inquiry>> {
    let moves = Moves::new(changes);
    let partial = |end| catalog.tables_at(end).filter(|table| is_partial(table));
    let mut inquiries = Vec::new();
    for reference in &catalog.references {
        let (from, to) = (&reference.from, &reference.to);
        for table in partial(to) {
            if let Some(set) = moves.of(Move::Brings, from)? {
                inquiries.push(at_destination(table, to, &set, &reference.finds_target("p", "r")));
                inquiries.push(at_source(table, to, &set)?);
            }
            if let Some(given_up) = moves.of(Move::GivesUp, to)? {
                inquiries.push(at_source(table, to, &given_up)?);
            }
        }
        for table in partial(from) {
            if let Some(given_up) = moves.of(Move::GivesUp, to)? {
                inquiries.push(at_destination(table, from, &given_up, &reference.finds_user("r", "p")));
            }
        }
    }
    for unique in catalog.uniques.iter().filter(|unique| !unique.follows_from_key(catalog)) {
        for table in partial(&unique.on) {
            // The index may call the user's functions. So the look-up runs now, under `with_users_functions`, and is
            // not left to the code that follows the inquiry.
            let found = session::with_users_functions(|| {
                let brought = moves.of(Move::Brings, &unique.on)?;
                brought
                    .map(|brought| {
                        meeting(table, &unique.on, &brought, &unique.conflict("p", "r")).to_spool()
                    })
                    .transpose()
            })??;
            inquiries.extend(found.map(|found| Inquiry::Destination {
                table: table.clone(),
                instances: sql!("TABLE {found}", found),
            }));
        }
    }
    for changes in changes.values().filter(|changes| is_partial(changes.table()) && !changes.is_empty()) {
        inquiries.extend(moved_rows(changes));
    }
    Ok(inquiries)
}

fn instances(table: &Rc<Table>, rows: impl Fn(Sql) -> Sql) -> Sql {
    let side = Side::destination(table);
    let upward = Sql::more((!table.upward().is_empty()).then(|| side.values(table.upward(), "u")));
    side.to_instances(rows(sql!(", 0 AS id{upward}", upward)))
}

/// The instances that have a row which meets one of the `values`.
fn meeting(table: &Rc<Table>, end: &Projection, values: &Spool, meets: &Sql) -> Sql {
    instances(table, |more| {
        let rows = end.select(&more, &end.from);
        sql!(
            "SELECT * FROM ({rows}) r WHERE EXISTS (SELECT FROM {values} p WHERE {meets})",
            rows,
            values,
            meets
        )
    })
}

fn at_destination(table: &Rc<Table>, end: &Projection, values: &Spool, meets: &Sql) -> Inquiry {
    Inquiry::Destination { table: table.clone(), instances: meeting(table, end, values, meets) }
}

fn at_source(table: &Rc<Table>, end: &Projection, values: &Spool) -> Result<Inquiry> {
    let columns = table.relation.positions(&end.columns)?;
    let values =
        sql!("SELECT {list} FROM {values}", list = renamed(numbered("", "v", columns.len())), values);
    Ok(Inquiry::Source { table: table.clone(), columns, values })
}

/// Returns inquiries for the other instance of a row that may have moved. What looks like an insert or a delete may be
/// a row that moved from or to an instance that was not compared.
fn moved_rows(changes: &Changes) -> Vec<Inquiry> {
    let Changes { treatments, old, new, .. } = changes;
    let table = &treatments.table;
    let is_fixed = table
        .instance_columns()
        .is_some_and(|columns| columns.iter().all(|column| table.key.contains(column)));
    // A row without a key moves only with its parent.
    if is_fixed || treatments.is_keyless() {
        return Vec::new();
    }
    let same_row = treatments.has_key_of("s");
    let inserted = instances(table, |more| {
        let from = table.relation.own_rows();
        sql!(
            "SELECT NULL{more} FROM {from} t JOIN {new} s ON {same_row} AND s.op = 'insert'",
            more,
            from,
            new,
            same_row
        )
    });
    let values = sql!(
        "SELECT {list} FROM {old} s WHERE op = 'delete'",
        list = renamed(treatments.of_row("s", &table.key)),
        old
    );
    vec![
        Inquiry::Destination { table: table.clone(), instances: inserted },
        Inquiry::Source { table: table.clone(), columns: table.key.clone(), values },
    ]
}
