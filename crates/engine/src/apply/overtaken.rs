//! Gives the reviewed values to rows that the apply's own triggers have reached first, or have changed since.
//!
//! The source's triggers have done their work already, and the reviewed rows hold the result. So a profile that a
//! trigger adds for a new account is the very row that the apply was about to insert, and a counter that a trigger
//! raises for each new child row must end at the reviewed number.

use itertools::Itertools;

use super::current::{found_rows, outside, without};
use super::lots::{Lot, updates};
use crate::error::Result;
use crate::model::{Catalog, Changes, Pending, Treatments, Unique, same_form};
use crate::session;
use crate::session::{Earlier, Snapshot, Spool};
use crate::sql::Sql;
use crate::words::Op;

/// Inserts, as far as the apply's triggers have made their rows.
pub(super) struct Overtaken {
    /// The rows that are still to be inserted.
    pub rest: Spool,
    /// What brings the others to the reviewed values.
    pub updates: Vec<Sql>,
}

/// `None` if all of the lot's `rows` are still to be inserted. `start` sees the tables before the apply's first write.
pub(super) fn inserts(
    catalog: &Catalog,
    pending: &Pending,
    lot: &Lot,
    rows: &Sql,
    start: &Earlier,
) -> Result<Option<Overtaken>> {
    let treatments = &pending.changes.treatments;
    let uniques = catalog.uniques.iter().filter(|unique| unique.on.tables.contains(&lot.table));
    for unique in uniques.filter(|unique| !treatments.is_keyless() && !unique.follows_from_key(catalog)) {
        let rivals = Snapshot::pin(|| rivals(treatments, unique, rows))?;
        make_way(pending, lot, &rivals, start)?;
    }
    let mut made = Snapshot::pin(|| made_here(treatments, found_rows(pending, rows)?))?;
    if made.is_empty() {
        return Ok(None);
    }
    let wanted = sql!("SELECT * FROM {rows} s", rows).to_spool()?;
    let (fixed, free): (Vec<_>, Vec<_>) =
        lot.columns.iter().partition(|&&it| treatments.column(it).identity_always);
    if !treatments.is_keyless() && !fixed.is_empty() {
        // No update can set such a column, so the row is made anew.
        let same = same_form(treatments.of_row("m", &fixed), treatments.of_row("s", &fixed));
        let part = |is_same: bool| {
            sql!(
                "SELECT m.* FROM {made} m JOIN {wanted} s USING (id) WHERE {same} = {is_same} ORDER BY 1",
                made,
                wanted,
                same,
                is_same
            )
            .join_spools()
        };
        make_way(pending, lot, &part(false)?, start)?;
        made = part(true)?;
    }
    let ids = sql!("SELECT id FROM {made}", made).column_of_ints()?;
    let rest = wanted.only(|id| ids.binary_search(&id).is_err())?;
    let updates = match treatments.is_keyless() {
        true => Vec::new(),
        false => corrections(catalog, pending, [&made, &wanted.sorted()?], &free)?,
    };
    Ok(Some(Overtaken { rest, updates }))
}

/// What puts a lot's written rows back to the reviewed values.
pub(super) fn afterwards(catalog: &Catalog, pending: &Pending, lot: &Lot) -> Result<Vec<Sql>> {
    let columns = correctable(catalog, &pending.changes.treatments, lot.op);
    if lot.op == Op::Delete || lot.is_park || columns.is_empty() {
        return Ok(Vec::new());
    }
    let found = Snapshot::pin(|| found_rows(pending, &lot.to_look_up()))?;
    corrections(catalog, pending, [&found, &changed(&found, &lot.rows, &columns)?], &columns)
}

/// What puts the rows that needed no write back to the reviewed values, such as a parent that came with an earlier part
/// of the run.
pub(super) fn already_done(catalog: &Catalog, pending: &Pending) -> Result<Vec<Sql>> {
    let (treatments, rows) = (&pending.changes.treatments, &pending.already_done);
    let columns = correctable(catalog, treatments, Op::Update);
    if rows.is_empty() || columns.is_empty() {
        return Ok(Vec::new());
    }
    let found = Snapshot::pin(|| made_here(treatments, found_rows(pending, &rows.to_look_up(rows.len()))?))?;
    corrections(catalog, pending, [&found, &changed(&found, rows, &columns)?], &columns)
}

/// A column that a trigger sets in each row that is written, such as a time stamp, would only be set again.
fn correctable(catalog: &Catalog, treatments: &Treatments, op: Op) -> Vec<usize> {
    let triggers = catalog.triggers.get(&treatments.table.oid());
    let stamps =
        triggers.iter().flat_map(|it| it.set_on_insert.iter().chain(&it.set_on_update)).collect_vec();
    let mut columns = treatments.settable(op);
    columns.retain(|&it| !stamps.contains(&&treatments.column(it).name));
    columns
}

/// Those of the `wanted` rows that were `found` with another value in one of the columns.
fn changed(found: &Spool, wanted: &Spool, columns: &[usize]) -> Result<Spool> {
    let (mut now, mut reviewed) = (found.reader(), wanted.reader());
    wanted.only(|id| {
        now.seek(id)
            && reviewed.seek(id)
            && !columns.iter().all(|it| now.same(&reviewed, Changes::FIRST_VALUE + it))
    })
}

/// How many rows this transaction has inserted into the table of a lot whose rows may get `doubles`.
pub(super) fn inserted_so_far(catalog: &Catalog, lot: &Lot) -> Result<Option<i64>> {
    let table = &catalog.tables[lot.table];
    let makes_keys =
        table.key.iter().map(|&it| &table.columns()[it]).any(|it| it.has_default || it.is_identity);
    if lot.op != Op::Insert || !makes_keys || !table.config.options.deletes || table.is_scoped() {
        return Ok(None);
    }
    sql!(
        "SELECT sum(pg_stat_get_xact_tuples_inserted(relid))::int8
         FROM (SELECT {table}::oid AS relid UNION SELECT relid FROM pg_partition_tree({table}::oid)) t",
        table = table.oid()
    )
    .first_int()
}

/// Deletes the rows that triggers have made under keys of their own, for a parent that the lot gives its rows to.
/// The source's trigger has made the same rows under other keys, and those are the reviewed ones. A row that something
/// references stays, and shows among the side writes.
pub(super) fn doubles(catalog: &Catalog, pending: &Pending, lot: &Lot, start: &Earlier) -> Result<()> {
    let (treatments, key) = (&pending.changes.treatments, &pending.changes.table().key);
    for reference in catalog.references.iter().filter(|it| it.from.tables.contains(&lot.table)) {
        let more = sql!(", t.tableoid AS rel, t.ctid AS tid{row}", row = treatments.table_row());
        let siblings = sql!(
            "SELECT row_number() OVER () AS id, 'delete'::text AS op, NULL::int8 AS nth{row}, r.rel, r.tid FROM ({table}) r
             WHERE EXISTS (SELECT FROM {rows} s CROSS JOIN LATERAL ({values}) p WHERE {same_parent})
               AND NOT EXISTS (SELECT FROM {reviewed} s WHERE {same_key})",
            row = treatments.whole_row("r"),
            table = reference.from.select(&more, &reference.from.from),
            rows = lot.to_look_up(),
            values = reference.from.select(&Sql::default(), &treatments.as_table("s")),
            same_parent = Sql::all((1..=reference.from.values.len()).map(|n| sql!("r.v{n} = p.v{n}", n))),
            reviewed = pending.changes.new,
            same_key = treatments.equal(key, &treatments.of_row("r", key), &treatments.of_row("s", key))
        );
        let remove = || {
            let made = Snapshot::pin(|| {
                let made = made_here(treatments, siblings.to_spool()?)?;
                without(&made, &outside(treatments, &made)?)
            })?;
            make_way(pending, lot, &made, start)
        };
        drop(session::subtransaction(remove)?);
    }
    Ok(())
}

fn corrections(
    catalog: &Catalog,
    pending: &Pending,
    rows: [&Spool; 2],
    columns: &[usize],
) -> Result<Vec<Sql>> {
    let lots = updates(catalog, &pending.changes.treatments, rows, columns, &[])?;
    let lots = lots.iter().filter(|lot| !lot.columns.is_empty());
    Ok(lots.map(|lot| lot.clause(pending, &lot.rows.to_look_up(lot.count))).collect())
}

/// The table's rows that have a unique value of one of `rows`, under another key: a `Changes` row, then `rel, tid`.
fn rivals(treatments: &Treatments, unique: &Unique, rows: &Sql) -> Result<Spool> {
    let key = &treatments.table.key;
    let more = sql!(", t.tableoid AS rel, t.ctid AS tid{row}", row = treatments.table_row());
    let query = sql!(
        "SELECT DISTINCT ON (r.rel, r.tid) s.id, s.op, s.nth{row}, r.rel, r.tid
         FROM {rows} s CROSS JOIN LATERAL ({values}) p JOIN ({table}) r ON {conflict} WHERE ({same_key}) IS NOT TRUE",
        row = treatments.whole_row("r"),
        rows,
        values = unique.on.select(&Sql::default(), &treatments.as_table("s")),
        table = unique.on.select(&more, &unique.on.from),
        conflict = unique.conflict("p", "r"),
        same_key = treatments.equal(key, &treatments.of_row("r", key), &treatments.of_row("s", key))
    );
    made_here(treatments, session::with_users_functions(|| query.to_spool())??.sorted()?)
}

/// Those of the `found` rows that this transaction has written. Another session's row is not ours to change.
fn made_here(treatments: &Treatments, found: Spool) -> Result<Spool> {
    // Of equal rows, any one will do.
    if found.is_empty() || treatments.is_keyless() {
        return Ok(found);
    }
    let writers = sql!(
        "SELECT t.xmin::text::int8, s.* FROM {found} s JOIN {table} t ON {same_key} AND (t.tableoid, t.ctid) = (s.rel, s.tid) ORDER BY s.id",
        found = found.to_look_up(found.len()),
        table = treatments.table.relation.own_rows(),
        same_key = treatments.has_key_of("s")
    );
    let made = found.empty_copy();
    writers.each(|row| {
        if session::is_this_transaction(row.id())? { made.push_from(&[], row, 1) } else { Ok(()) }
    })?;
    Ok(made)
}

/// Deletes those of the rows that were not there at the `start`. A trigger may also have updated an older row.
fn make_way(pending: &Pending, lot: &Lot, rows: &Spool, start: &Earlier) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let treatments = &pending.changes.treatments;
    let new = sql!(
        "SELECT * FROM {rows} s WHERE NOT EXISTS (SELECT FROM {table} t WHERE {same_key})",
        rows = rows.to_look_up(rows.len()),
        table = treatments.table.relation.own_rows(),
        same_key = treatments.has_key_of("s")
    );
    let new = start.look(|| new.to_spool())?;
    let delete = Lot { op: Op::Delete, ..lot.clone() }.clause(pending, &new.to_look_up(new.len()));
    session::for_triggers(|| delete.run())
}
