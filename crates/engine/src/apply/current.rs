//! The stale check: reads the rows that changes concern, to see whether they are still as the run saw them.

use super::stale::{Columns, Current, StaleRule, Staleness, Version};
use crate::error::Result;
use crate::model::{Changes, Pending, Selection, Side, Table, Treatment, Treatments, same_form};
use crate::session::{Spool, SpoolReader, Value, progress};
use crate::sql::Sql;
use crate::words::{OnStale, Op, Word};

/// The destination's row for each of `rows` that has one: a `Changes` row, then `rel, tid`.
/// `lock` is empty, or a locking clause for the row `t`.
pub(super) fn current_rows(treatments: &Treatments, rows: &Sql, lock: &Sql) -> Result<Spool> {
    let side = Side::destination(&treatments.table);

    let query = if treatments.is_keyless() {
        // The last copies go, and should be those that were seen in the columns that are not compared too.
        let others = treatments.with(&[Treatment::InsertOnly, Treatment::Untouched]);
        let whole = |alias| {
            sql!(
                "ROW({row})::text COLLATE \"C\"",
                row = Sql::list(treatments.of_row(alias, &treatments.all()))
            )
        };
        // The join has one condition, or a merge join could match on the text alone and try each pair of equal rows.
        let is_seen =
            sql!("{theirs} IN (SELECT {ours} FROM {rows} s), ", theirs = whole("t"), ours = whole("s"), rows);
        sql!(
            "SELECT s.id, s.op, s.nth{row}, t.rel, t.tid FROM {rows} s JOIN (
                 SELECT t.*, {theirs} AS text, row_number() OVER (PARTITION BY {theirs} ORDER BY {is_seen}t.rel, t.tid) AS nth
                 FROM (SELECT t.tableoid AS rel, t.ctid AS tid{columns} FROM {from} t WHERE {inside}) t
                 WHERE {theirs} IN (SELECT {ours} FROM {rows} s)) t ON t.text || t.nth = {ours} || s.nth",
            row = treatments.whole_row("t"),
            rows,
            is_seen = if others.is_empty() { Sql::default() } else { is_seen },
            theirs = treatments.row_text("t"),
            ours = treatments.row_text("s"),
            columns = treatments.table_row(),
            from = side.from, inside = side.unestimated(&Selection::All))
    } else {
        let key = &treatments.table.key;
        sql!(
            "SELECT s.id, s.op, s.nth{row}, t.rel, t.tid FROM {rows} s
             JOIN (SELECT t.tableoid AS rel, t.ctid AS tid{columns} FROM {from} t) t ON {same_key} {lock}",
            row = treatments.whole_row("t"),
            rows,
            columns = treatments.table_row(),
            from = side.from,
            same_key = treatments.equal(key, &treatments.of_row("t", key), &treatments.of_row("s", key)),
            lock
        )
    };
    join(&query, treatments.table.has_key_index())
}

/// `current_rows` for changes that have been inspected.
pub(super) fn found_rows(pending: &Pending, rows: &Sql) -> Result<Spool> {
    let found = current_rows(&pending.changes.treatments, rows, &Sql::default())?;
    pending.twins.as_ref().map_or(Ok(found.clone()), |twins| without(&found, twins))
}

/// `others` has `rel, tid`.
pub(super) fn without(found: &Spool, others: &Spool) -> Result<Spool> {
    let query = sql!(
        "SELECT * FROM {found} f WHERE NOT EXISTS (SELECT FROM {others} x WHERE (x.rel, x.tid) = (f.rel, f.tid))",
        found,
        others
    );
    join(&query, false)
}

/// Without an index, a nested loop is only ever a misestimate.
fn join(query: &Sql, is_indexed: bool) -> Result<Spool> {
    if is_indexed { query.to_spool() } else { query.join_spools() }?.sorted()
}

/// Those of the `found` rows, as `current_rows` returns them, that are outside the filters.
pub(super) fn outside(treatments: &Treatments, found: &Spool) -> Result<Spool> {
    let (table, side) = (&treatments.table, Side::destination(&treatments.table));
    if !table.is_filtered() || treatments.is_keyless() || found.is_empty() {
        return Ok(found.empty_copy());
    }
    let inside = sql!(
        "SELECT s.id, t.rel, t.tid FROM {rows} s
         JOIN (SELECT t.tableoid AS rel, t.ctid AS tid{columns} FROM {from} t WHERE {inside}) t ON {same_key}",
        rows = found.to_look_up(found.len()),
        columns = treatments.table_row(),
        from = side.from,
        inside = side.unestimated(&Selection::All),
        same_key = treatments.equal(&table.key, &treatments.of_row("t", &table.key), &treatments.of_row("s", &table.key))
    );
    without(found, &join(&inside, table.lineage().all(Table::has_key_index))?)
}

/// A key that no index enforces may repeat outside the filter, as it does among rows that were marked as deleted.
/// Returns `rel, tid` of such rows. One of them is taken for a change's own row, which has left the filter, only if
/// nothing fits the change better.
fn twins(changes: &Changes, found: &Spool, outside: &Spool) -> Result<Option<Spool>> {
    let treatments = &changes.treatments;
    if treatments.table.key_enforced || outside.is_empty() {
        return Ok(None);
    }
    let compared = treatments.with(&[Treatment::Synced]);
    let twins = sql!(
        "SELECT rel, tid FROM (
             SELECT *, max(fit) OVER (PARTITION BY id) AS best FROM (
                 SELECT f.id, f.op, f.rel, f.tid, CASE WHEN o.id IS NULL THEN 2 WHEN {same} THEN 1 ELSE 0 END AS fit
                 FROM {found} f LEFT JOIN {outside} o USING (id, rel, tid)
                 JOIN (TABLE {old} UNION ALL SELECT * FROM {new} WHERE op = 'insert') s USING (id)) f) f
         WHERE fit < best OR fit = 0 AND op <> 'update'",
        same = same_form(treatments.of_row("f", &compared), treatments.of_row("s", &compared)),
        found,
        outside,
        old = changes.old,
        new = changes.new
    );
    twins.join_spools().map(|twins| (!twins.is_empty()).then_some(twins))
}

/// `text, copies` of those rows of a table without a key that equal one of the changes'.
fn copies(changes: &Changes) -> Result<Spool> {
    let (treatments, side) = (&changes.treatments, Side::destination(changes.table()));
    sql!(
        "SELECT {theirs} AS text, count(*) AS copies FROM (SELECT NULL{columns} FROM {from} t WHERE {inside}) t
         WHERE {theirs} IN (SELECT {ours} FROM {rows} s) GROUP BY 1",
        theirs = treatments.row_text("t"),
        ours = treatments.row_text("s"),
        columns = treatments.table_row(),
        rows = changes.rows(),
        from = side.from,
        inside = side.unestimated(&Selection::All)
    )
    .join_spools()
}

/// Numbers the inserts into a table without a key after the equal rows that it has now, so that none of those stands
/// in for one. Not those whose `id` is in `done`.
pub fn after_equal_rows(changes: &Changes, done: &Spool) -> Result<Changes> {
    let new = sql!(
        "SELECT s.id, s.op, CASE WHEN d.id IS NULL THEN coalesce(copies, 0) + row_number() OVER (PARTITION BY {text}, d.id IS NULL ORDER BY s.nth)
                            ELSE s.nth END AS nth{row}
         FROM {new} s LEFT JOIN {done} d USING (id) LEFT JOIN {copies} c ON c.text = {text}",
        text = changes.treatments.row_text("s"),
        row = changes.treatments.whole_row("s"),
        new = changes.new,
        copies = copies(changes)?,
        done
    );
    changes.with_rows([sql!("TABLE {old}", old = changes.old), new])
}

/// `id, state, is_firm` of the changes without a key that would not add the next copy of their row, or remove the last.
fn miscounted(changes: &Changes) -> Result<Spool> {
    sql!(
        "SELECT id, 'has been inserted or deleted here once more' AS state, 1::int8
         FROM (SELECT id, op, text, min(nth) OVER w AS first, max(nth) OVER w AS last
               FROM (SELECT id, op, nth, {text} AS text FROM {rows} s) s WINDOW w AS (PARTITION BY text, op)) s
         LEFT JOIN {copies} USING (text)
         WHERE coalesce(copies, 0) <> CASE op WHEN 'insert' THEN first - 1 WHEN 'delete' THEN last END",
        text = changes.treatments.row_text("s"),
        rows = changes.rows(),
        copies = copies(changes)?
    )
    .join_spools()
}

/// `id, state, is_firm` of the inserts whose natural key a row has by now that keeps it. Other changes may reference the
/// id that the run knew.
fn inserted_otherwise(changes: &Changes) -> Result<Spool> {
    let (treatments, table, side) =
        (&changes.treatments, changes.table(), Side::destination(changes.table()));
    let key = &table.natural_key;
    sql!(
        "SELECT DISTINCT s.id, 'has got another id' AS state, 1::int8 FROM {inserts} s
         JOIN (SELECT NULL{columns} FROM {from} t WHERE {inside}) t ON {same_key}
         WHERE {id} NOT IN (SELECT {old_id} FROM {old} o)",
        inserts = changes.to_look_up(&[Op::Insert]),
        columns = treatments.table_row(),
        from = side.from,
        inside = side.unestimated(&Selection::All),
        same_key =
            side.equal(key, treatments.of_row("t", key).into_iter(), treatments.of_row("s", key).into_iter()),
        id = treatments.of_row("t", &table.key)[0],
        old_id = treatments.of_row("o", &table.key)[0],
        old = changes.old
    )
    .to_spool()
}

/// Holds each change against its current row, by the rule of `stale.rs`. It returns the changes that are still to be
/// written, and adds `id, reason, is_firm` of the stale ones to `stale`.
///
/// `locked` has the current rows that were read when they were locked. The others are read now. `rewritten` and
/// `with_attachments` have the `id` of the changes for which `Current::was_rewritten` and `lacks_attachment` hold.
pub fn inspect(
    changes: &Changes,
    locked: &[Spool],
    on_stale: OnStale,
    is_undo: bool,
    [rewritten, with_attachments]: [&Spool; 2],
    stale: &Spool,
) -> Result<Pending> {
    let treatments = &changes.treatments;
    let late = match locked.iter().map(Spool::len).sum::<usize>() {
        rows if rows == changes.old.len() && rows > 0 && on_stale != OnStale::Overwrite => {
            changes.to_look_up(&[Op::Insert])
        }
        0 => changes.to_look_up(Op::ALL),
        _ => {
            let missed = locked
                .iter()
                .map(|locked| sql!("NOT EXISTS (SELECT FROM {locked} l WHERE l.id = s.id)", locked));
            let rest = sql!(
                "SELECT * FROM {rows} s WHERE {missed}",
                rows = changes.rows(),
                missed = Sql::all(missed)
            )
            .join_spools()?;
            (!rest.is_empty()).then(|| rest.to_look_up(rest.len()))
        }
    };
    // The rows of a filtered table are never read with their locks, so `late` has all that may have left the filter.
    let mut late = late.map(|rows| current_rows(treatments, &rows, &Sql::default())).transpose()?;
    let (mut left, mut twins) = (None, None);
    if let Some(found) = late.as_mut().filter(|_| treatments.table.is_filtered()) {
        let mut outside = outside(treatments, found)?;
        twins = self::twins(changes, found, &outside)?;
        if let Some(twins) = &twins {
            (*found, outside) = (without(found, twins)?, without(&outside, twins)?);
        }
        left = Some(outside.reader());
    }
    let in_filter = treatments
        .outside_key()
        .into_iter()
        .filter(|&it| treatments.table.is_in_filter(it))
        .collect::<Vec<_>>();
    let mut currents: Vec<_> = locked.iter().chain(&late).map(Spool::reader).collect();
    let (mut old, mut new, mut rewritten) =
        (changes.old.reader(), changes.new.reader(), rewritten.sorted()?.reader());

    let mut with_attachments = with_attachments.reader();

    // Nearly all rows are as the run stored them, so only the others are copied.
    let (other_old, other_new, withdrawn) =
        (changes.old.empty_copy(), changes.new.empty_copy(), Spool::of_ids([])?);
    let (ctids, setbacks) = (
        Spool::of(columns!(id: INT8, rel: OID, tid: TID))?,
        Spool::of(columns!(id: INT8, state: TEXT, is_firm: INT8))?,
    );
    let (unsure, unforeseen, already_done) =
        (ctids.empty_copy(), Spool::of_ids([])?, changes.new.empty_copy());
    let (compared, others, width) = (
        treatments.with(&[Treatment::Synced]),
        treatments.with(&[Treatment::InsertOnly, Treatment::Untouched, Treatment::Generated]),
        Changes::FIRST_VALUE + treatments.of.len(),
    );
    let set_back = |id, how, is_firm: bool| {
        setbacks.push(&[Value::Int(id), Value::Text(how), Value::Int(is_firm.into())])
    };
    let rule = StaleRule {
        overwrites: on_stale == OnStale::Overwrite,
        is_undo,
        entity_inserts: treatments.table.config.options.inserts,
        is_keyed_by_id: treatments.table.is_keyed_by_id(),
        has_natural_key: treatments.table.has_two_keys(),
    };
    let identity = if treatments.table.has_two_keys() { &treatments.table.natural_key } else { &compared };
    while let Some(id) = old.id().into_iter().chain(new.id()).min() {
        let (o, n) = (old.seek(id).then_some(&old), new.seek(id).then_some(&new));
        let found = currents.iter_mut().position(|current| current.seek(id));
        let current = found.map(|found| &currents[found]);
        let same = |row: Option<&SpoolReader>, columns: &[usize]| {
            row.zip(current).is_some_and(|(row, current)| {
                columns.iter().all(|column| row.same(current, Changes::FIRST_VALUE + column))
            })
        };
        let op = match (o, n) {
            (None, _) => Op::Insert,
            (_, None) => Op::Delete,
            _ => Op::Update,
        };
        let facts = Current {
            exists: current.is_some(),
            has_left_filter: left.as_mut().is_some_and(|left| left.seek(id)),
            was_rewritten: rewritten.seek(id),
            lacks_attachment: with_attachments.seek(id),
        };
        let state = rule.judge(op, facts, |version, columns| {
            let columns = match columns {
                Columns::Compared => &compared,
                Columns::Uncompared => &others,
                Columns::LocalId => treatments.table.local_id.as_slice(),
                Columns::Identity => identity,
                Columns::Filtered => &in_filter,
            };
            same(if version == Version::Old { o } else { n }, columns)
        });
        if !matches!(state, Staleness::Write { is_as_seen: true, .. }) {
            withdrawn.push(&[Value::Int(id)])?;
        }
        match state {
            Staleness::AlreadyDone => {
                let row = n.filter(|_| same(n, &compared)).and_then(SpoolReader::row);
                row.map_or(Ok(()), |row| already_done.push_from(&[], row, 0))?;
            }
            Staleness::Stale(how) => set_back(id, how, false)?,
            Staleness::FirmlyStale(how) => set_back(id, how, true)?,
            Staleness::Write { op, is_as_seen } => {
                let head = [Value::Int(id), Value::Text(op.word())];
                if let Some(row) = current.and_then(SpoolReader::row) {
                    ctids.push_from(&head[..1], row, width)?;
                    if found == Some(locked.len()) {
                        unsure.push_from(&head[..1], row, width)?;
                    }
                }
                if !is_as_seen {
                    unforeseen.push(&head[..1])?;
                    for (row, rows) in [(current, &other_old), (n, &other_new)] {
                        row.and_then(SpoolReader::row)
                            .map_or(Ok(()), |row| rows.push_from(&head, row, head.len()))?;
                    }
                }
            }
        }
        if let Some(found) = found {
            currents[found].advance();
            if currents[found].id() == Some(id) {
                set_back(id, "has got a twin with the same key", true)?;
            }
        }
        old.seek(id + 1);
        new.seek(id + 1);
        progress::advance(1);
    }

    let replace = |rows: &Spool, others: Spool| {
        sql!(
            "SELECT * FROM {rows} s WHERE NOT EXISTS (SELECT FROM {withdrawn} w WHERE w.id = s.id)
              UNION ALL TABLE {others}",
            rows,
            withdrawn,
            others
        )
    };
    let replaced = [replace(&changes.old, other_old), replace(&changes.new, other_new)];
    let left = if withdrawn.is_empty() { changes.clone() } else { changes.with_rows(replaced)? };
    if treatments.is_keyless() && !left.is_empty() {
        setbacks.append(&miscounted(&left)?)?;
    }
    if treatments.table.has_two_keys() && left.count(Op::Insert) > 0 {
        setbacks.append(&inserted_otherwise(&left)?)?;
    }
    if !setbacks.is_empty() {
        let found = sql!(
            "SELECT id, {table} || ' ' || {key} || ' ' || state, is_firm FROM {setbacks} JOIN {rows} s USING (id)",
            table = Sql::text(treatments.table.shown()),
            key = treatments.shown_key("s"),
            setbacks,
            rows = changes.rows()
        );
        stale.append(&found.join_spools()?)?;
    }
    Ok(Pending { changes: left, ctids, unsure, unforeseen, twins, already_done })
}
