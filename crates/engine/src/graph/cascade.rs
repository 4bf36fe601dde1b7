//! Finds the production rows that stand in the way of changes, at any depth, and makes deletes of them.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::moves::{Move, Moves};
use crate::error::{Error, Result};
use crate::model::{Catalog, ChangeSet, Changes, Pending, Projection, Reference, Table, Treatments};
use crate::session;
use crate::session::Spool;
use crate::sql::Sql;

/// Returns deletes for the production rows that stand in the way of the `pending` changes. The deletes are numbered
/// downwards from `below`, which is the id of no change. The catalog must hold the production tables.
pub fn rows_in_the_way(
    catalog: &Catalog,
    pending: &BTreeMap<usize, Pending>,
    mut below: i64,
) -> Result<BTreeMap<usize, Pending>> {
    let mut seen = HashSet::new();
    for table in pending.values().filter(|pending| pending.changes.table().config.is_production) {
        unseen(&table.ctids, &mut seen)?;
    }
    let mut found = BTreeMap::<_, Pending>::new();
    let mut frontier: ChangeSet = Pending::changes_of(pending);
    while !frontier.is_empty() {
        let (moves, mut next) = (Moves::new(&frontier), ChangeSet::new());
        for table in catalog.tables.iter().filter(|table| table.config.is_production) {
            let references: Vec<_> =
                catalog.references.iter().filter(|r| r.from.root == table.oid() && r.is_exact()).collect();
            let mut find = || {
                let Some(ctids) = users(&references, &moves)? else { return Ok(None) };
                let ctids = unseen(&with_descendants(&references, &ctids)?, &mut seen)?;
                (!ctids.is_empty()).then(|| deletes(table, &ctids, below)).transpose()
            };
            let Some(rows) = find().map_err(|error: Error| {
                error.during(format!("could not cascade into table {}", table.shown())).or_hint(
                    "The entity's owner needs SELECT, UPDATE and DELETE on the table, and must see all of its rows.",
                )
            })?
            else {
                continue;
            };
            below -= rows.ctids.len() as i64;
            next.insert(table.index, rows.changes.with_rows(rows.changes.among(&rows.unforeseen))?);
            match found.get(&table.index) {
                Some(earlier) => earlier.append(&rows)?,
                None => drop(found.insert(table.index, rows)),
            }
        }
        frontier = next;
    }
    found.values_mut().try_for_each(Pending::sort)?;
    Ok(found)
}

fn select_with_ctids(end: &Projection) -> Sql {
    end.select(&sql!(", t.tableoid AS rel, t.ctid AS tid"), &end.from)
}

/// Returns `rel, tid` of the rows that reference a value which a change gives up. They are found with the rights of a
/// foreign key check, so a table without any asks no rights of the caller.
fn users(references: &[&Reference], moves: &Moves) -> Result<Option<Spool>> {
    let mut all: Option<Spool> = None;
    // The graph blocks what a table that cannot be read may reference.
    for reference in references.iter().filter(|reference| reference.from.missing_right.is_none()) {
        let Some(given_up) = moves.of(Move::GivesUp, &reference.to)? else { continue };
        let query = sql!(
            "SELECT r.rel, r.tid FROM ({rows}) r WHERE EXISTS (SELECT FROM {given_up} p WHERE {finds})",
            rows = select_with_ctids(&reference.from),
            given_up,
            finds = reference.finds_user("r", "p")
        );
        let found = session::as_foreign_key_check(reference.from.reader, || query.to_spool())?;
        match &all {
            Some(all) => all.append(&found)?,
            None => all = Some(found),
        }
    }
    Ok(all.filter(|all| !all.is_empty()))
}

/// Adds to `ctids` the rows that reference them through the table's references to itself, in one query however deep
/// those go. With an index the query goes row by row, so that a long chain does not cost a scan at each level.
fn with_descendants(references: &[&Reference], ctids: &Spool) -> Result<Spool> {
    let own = || references.iter().filter(|reference| reference.to.root == reference.from.root);
    let steps = own().map(|reference| {
        sql!(
            "SELECT r.rel, r.tid FROM ({targets}) p JOIN ({users}) r ON {finds} WHERE (p.rel, p.tid) = (f.rel, f.tid)",
            targets = select_with_ctids(&reference.to),
            users = select_with_ctids(&reference.from),
            finds = reference.finds_user("r", "p")
        )
    });
    let steps: Vec<_> = steps.collect();
    if steps.is_empty() {
        return Ok(ctids.clone());
    }
    sql!(
        "WITH RECURSIVE found AS (TABLE {ctids} UNION SELECT n.* FROM found f, LATERAL ({steps}{by_row}) n) TABLE found",
by_row = if own().all(|reference| reference.indexed) { " OFFSET 0" } else { "" },
        ctids,
        steps = Sql::join(" UNION ALL ", steps)
    )
    .to_spool()
}

fn unseen(ctids: &Spool, seen: &mut HashSet<(i64, i64)>) -> Result<Spool> {
    let fresh = Spool::of(columns!(rel: OID, tid: TID))?;
    sql!("SELECT rel, tid, rel::int8, ((tid::text::point)[0] * 65536 + (tid::text::point)[1])::int8 FROM {ctids}", ctids)
        .each(|row| {
let ((), (), table, position): ((), (), i64, i64) = row.read()?;
if seen.insert((table, position)) { fresh.push_from(&[], row, 0) } else { Ok(()) }
})?;
    Ok(fresh)
}

fn deletes(table: &Rc<Table>, ctids: &Spool, below: i64) -> Result<Pending> {
    let treatments = Treatments::whole(table);
    let nth = match treatments.is_keyless() {
        true => sql!("row_number() OVER (PARTITION BY {text})", text = treatments.row_text("s")),
        false => sql!("NULL::int8"),
    };
    let ctids = sql!("SELECT ({below}) - row_number() OVER () AS id, rel, tid FROM {ctids}", below, ctids)
        .to_spool()?;
    let old = sql!(
        "SELECT s.id, 'delete' AS op, {nth} AS nth{row}
         FROM (SELECT p.id{columns} FROM {ctids} p JOIN {from} t ON (t.tableoid, t.ctid) = (p.rel, p.tid)) s",
        nth,
        row = treatments.whole_row("s"),
        columns = treatments.table_row(),
        ctids,
        from = table.relation.own_rows()
    )
    .to_spool()?;
    let unforeseen = sql!("SELECT id FROM {ctids}", ctids).to_spool()?;
    let unsure = sql!("TABLE {ctids}", ctids).to_spool()?;
    Ok(Pending {
        changes: Changes::new(treatments, old.clone(), old.empty_copy())?,
        ctids,
        unsure,
        unforeseen,
        twins: None,
        already_done: old.empty_copy(),
    })
}
