//! The blocks that check a table's rows before and after the writes.
//!
//! Their lists are joined by `FULL JOIN`, which is never a nested loop, whatever the planner expects.

use itertools::Itertools;

use super::block::{ScriptField, for_rows};
use super::compared::CheckedColumns;
use super::subject::ScriptTable;
use super::text::ScriptText;
use super::writes::{assigned, has_value, hole, with_holes_filled};
use crate::error::Result;
use crate::model::{Catalog, Changes, Projection, same_form};
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::{Op, Word};

/// Whether the script's own transaction has written the row `t`, as a `CASE` goes on. An `xmin` is the low half of a
/// transaction's id, and a subtransaction's id is higher than that of its transaction.
const IS_OURS: &str = "WHEN xmin IS NULL THEN true
            WHEN (xmin::text::int8 - txid_current()) & 4294967295 < 2147483648
            THEN txid_status(txid_current() + ((xmin::text::int8 - txid_current()) & 4294967295)) = 'in progress'
            ELSE false END";

/// A source's table may be a view, which has no system columns. These variables then stand in for them.
fn stand_ins(table: &ScriptTable) -> &'static str {
    if table.is_reverse { "\n    tableoid oid; ctid tid; xmin xid;" } else { "" }
}

fn plain(name: &'static str, ty: &'static str) -> ScriptField {
    let is_number = ty == "int8";
    let literal = sql!(if is_number { "s.{name}::text" } else { "quote_nullable(s.{name})" }, name);
    ScriptField { literal, typed: (Sql::default(), sql!("::{ty}", ty)) }
}

fn shown_name(table: &ScriptTable) -> Sql {
    Sql::text(if table.is_reverse { table.name.as_str() } else { table.table().shown() })
}

/// The operations that the table has changes of, each with its rows: the new ones, or the old ones of deletes.
fn by_operation(changes: &Changes) -> impl Iterator<Item = (Op, Sql)> {
    Op::ALL.iter().filter(|&&op| changes.count(op) > 0).map(|&op| {
        let rows = if op == Op::Delete { &changes.old } else { &changes.new };
        (op, sql!("(SELECT * FROM {rows} WHERE op = {op})", rows, op))
    })
}

/// One of each set of equal rows without a key, with how many copies the table has before and after the writes.
fn counted(changes: &Changes, op: Op, rows: &Sql) -> Result<Spool> {
    let (fewer, more) = (sql!("min(nth) OVER w - 1"), sql!("max(nth) OVER w"));
    let (before, after) = if op == Op::Insert { (fewer, more) } else { (more, fewer) };
    sql!(
        "SELECT *, NULL::text AS sets FROM (
             SELECT s.*, {before} AS before, {after} AS copies, min(id) OVER w AS first
             FROM {rows} s WINDOW w AS (PARTITION BY {text})) s
         WHERE id = first ORDER BY id",
        before,
        after,
        rows,
        text = changes.treatments.row_text("s")
    )
    .join_spools()
}

/// `id, sets`: the names of the columns that each update changes, as the text of an array. A row that leaves a
/// referenced partition gives up the referenced columns too.
fn changed_columns(catalog: &Catalog, changes: &Changes) -> Result<Spool> {
    let treatments = &changes.treatments;
    let changed = changes.updated_columns().iter().map(|&column| {
        let same = same_form(treatments.of_row("o", &[column]), treatments.of_row("n", &[column]));
        (same, &treatments.column(column).name)
    });
    let ends = catalog.references.iter().map(|reference| &reference.to);
    let left = ends.filter(|end| end.root == treatments.table.oid()).flat_map(|end| {
        let holds = |condition: &Sql, alias| {
            sql!("(SELECT {condition} FROM {row} t)", condition, row = treatments.as_table(alias))
        };
        let same = end.condition.as_ref().map(|it| same_form([holds(it, "o")], [holds(it, "n")]));
        end.columns.iter().filter_map(move |name| Some((same.clone()?, name)))
    });
    let names = changed
        .chain(left)
        .map(|(same, name)| sql!("CASE WHEN NOT {same} THEN {name} END", same, name = Sql::text(name)));
    sql!(
        "SELECT id, array_remove(ARRAY[{names}]::text[], NULL)::text AS sets FROM {old} o JOIN {new} n USING (id)",
        names = Sql::list(names),
        old = changes.old,
        new = changes.new
    )
    .join_spools()
}

/// A row that may give up a referenced value is locked so that no new reference to it can be made. The others let the
/// application go on referencing them.
fn lock(catalog: &Catalog, table: &ScriptTable, op: Op) -> &'static str {
    let names = table.table().names(table.changes.updated_columns());
    let is_touched = |end: &Projection| {
        end.root == table.table().oid()
            && (end.condition.is_some() || end.columns.iter().any(|name| names.contains(&name.as_str())))
    };
    let mut referenced =
        catalog.uniques.iter().map(|unique| &unique.on).chain(catalog.references.iter().map(|it| &it.to));
    match op {
        Op::Insert => "",
        Op::Update if !table.is_reverse && !referenced.any(is_touched) => " FOR NO KEY UPDATE OF t",
        Op::Update | Op::Delete => " FOR UPDATE OF t",
    }
}

/// A row must be as it was when the script was made, or as it is wanted. The places of those that are still to be
/// updated or deleted go into the setting `syncunit_script.rows`, for the check of the foreign keys.
pub fn check_before(catalog: &Catalog, table: &ScriptTable, output: &mut ScriptText) -> Result<()> {
    let (changes, compared) = (table.changes, CheckedColumns::new(table)?);
    let treatments = &changes.treatments;
    for (op, rows) in by_operation(changes) {
        let in_state = |state: &'static str, rows: &Sql| {
            sql!("SELECT s.*, NULL::text AS sets, '{state}' AS state FROM {rows} s", state, rows)
        };
        let listed = match op {
            _ if treatments.is_keyless() => counted(changes, op, &rows)?,
            Op::Insert => in_state("after", &rows).to_spool()?,
            Op::Delete => in_state("before", &rows).to_spool()?,
            Op::Update => sql!(
                "SELECT s.*, c.sets, 'before' AS state FROM {old} s JOIN {changed} c USING (id)
                 UNION ALL {after} ORDER BY id, state DESC",
                old = changes.old,
                changed = changed_columns(catalog, changes)?,
                after = in_state("after", &rows)
            )
            .join_spools()?,
        };
        let (is_fine, what) = match op {
            _ if treatments.is_keyless() => (
                "count(is_same) = min(copies)",
                "has got more or fewer copies, which a table without a key cannot tell apart",
            ),
            // Such an insert does not look for its row first, since that would read the whole table each time.
            Op::Insert if !treatments.table.key_enforced => {
                ("count(is_same) = 0", "was inserted, and no unique index lets the script pass over it")
            }
            Op::Insert => ("bool_and(is_same) IS NOT FALSE", "was inserted with other values"),
            Op::Update => ("bool_or(is_same) IS TRUE AND count(is_same) <= 2", "was changed or deleted"),
            Op::Delete => ("bool_and(is_same) IS NOT FALSE AND count(is_same) <= 1", "was changed"),
        };
        let same = compared.same(&compared.columns);
        let is_same = match compared.inside() {
            _ if treatments.is_keyless() => sql!("true"),
            Some(inside) => sql!("{same} AND (s.state = 'after' OR {inside})", same, inside),
            None => same,
        };
        let (state, field, is_pending) = match (treatments.is_keyless(), op) {
            (true, Op::Insert) => ("copies", plain("before", "int8"), "false"),
            (true, _) => ("copies", plain("before", "int8"), "is_same"),
            (false, _) => ("state", plain("state", "text"), "is_same AND state = 'before'"),
        };
        let fields = [plain("id", "int8"), field, plain("sets", "text")].into_iter().chain(compared.fields());
        for_rows(&listed, &fields.collect_vec(), output, |values| {
            sql!(
                include_str!("check_before.sql"),
                stand_ins = stand_ins(table),
                names = compared.names(),
                rows = table.own_rows(),
                same_row = compared.same_row(),
                lock = lock(catalog, table, op),
                key = treatments.shown_key("s"),
                table = shown_name(table),
                values,
                state,
                is_same,
                is_fine,
                is_pending,
                what
            )
        })?;
    }
    Ok(())
}

/// A trigger may have made a row that the script then did not insert, or changed one after its write, as a counter on
/// a parent is. Such a row is updated in the columns that differ. Another transaction's row is left for the check.
pub fn mend(table: &ScriptTable, output: &mut ScriptText) -> Result<()> {
    let treatments = &table.changes.treatments;
    if !table.has_triggers || treatments.is_keyless() {
        return Ok(());
    }
    let long = CheckedColumns::new(table)?.long;
    for (op, rows) in by_operation(table.changes).filter(|(op, _)| *op != Op::Delete) {
        let mut settable = treatments.settable(op);
        settable.retain(|column| op == Op::Insert || !long.contains(column));
        if settable.is_empty() {
            continue;
        }
        let compared = CheckedColumns {
            table,
            columns: [treatments.key(), settable.clone()].concat(),
            long: Vec::new(),
        };
        let with_value = |start: Sql, column: usize| {
            let value = assigned(treatments, column, sql!("format('%L', s.c{n})", n = column + 1));
            sql!("{start} || {value}", start = Sql::text(start.as_str()), value)
        };
        let settings = settable.iter().map(|&column| {
            sql!(
                "CASE WHEN NOT {same} THEN {setting} END",
                same = compared.same(&[column]),
                setting =
                    with_value(sql!("{name} = ", name = Sql::name(&treatments.column(column).name)), column)
            )
        });
        let condition = treatments.key().into_iter().map(|column| has_value(treatments, "s", column));
        let assignments =
            sql!("array_to_string(ARRAY[{settings}], ', ')", settings = Sql::join(",\n        ", settings));
        let update = with_holes_filled(
            &table.dml().update(&settable, hole(), None, hole()),
            [assignments, Sql::join(" || ' AND ' || ", condition)],
        );
        let listed = sql!("SELECT * FROM {rows} s", rows).to_spool()?;
        for_rows(&listed, &compared.fields().collect_vec(), output, |values| {
            sql!(
                include_str!("mend.sql"),
                stand_ins = stand_ins(table),
                names = compared.names(),
                rows = table.own_rows(),
                same_row = compared.same_row(),
                is_due =
                    sql!("CASE WHEN {same} THEN false {IS_OURS}", same = compared.same(&settable), IS_OURS),
                values,
                update
            )
        })?;
    }
    Ok(())
}

/// As in an apply, a trigger may rewrite a column that is neither in the key nor in a reference, with a warning. A
/// deleted row may stay if it has left the filter.
pub fn check_after(catalog: &Catalog, table: &ScriptTable, output: &mut ScriptText) -> Result<()> {
    let (changes, whole) = (table.changes, CheckedColumns::new(table)?);
    let treatments = &changes.treatments;
    let vital = whole.same(
        &whole.columns.iter().copied().filter(|&column| treatments.is_vital(catalog, column)).collect_vec(),
    );
    for (op, rows) in by_operation(changes) {
        let is_counted = treatments.is_keyless() || op == Op::Delete;
        let compared = if is_counted {
            CheckedColumns { columns: treatments.key(), ..whole.clone() }
        } else {
            whole.clone()
        };
        let listed = match treatments.is_keyless() {
            true => counted(changes, op, &rows)?,
            false => {
                sql!("SELECT *, {copies} AS copies FROM {rows} s", copies = i32::from(op != Op::Delete), rows)
                    .to_spool()?
            }
        };
        let inside = compared.inside().filter(|_| op == Op::Delete && !treatments.is_keyless());
        let may_stand = match table.has_triggers && !is_counted {
            true => sql!(
                "CASE WHEN {same} OR NOT {vital} THEN false {IS_OURS}",
                same = whole.same(&whole.columns),
                vital,
                IS_OURS
            ),
            false => sql!("false"),
        };
        let fields = [plain("id", "int8"), plain("copies", "int8")].into_iter().chain(compared.fields());
        for_rows(&listed, &fields.collect_vec(), output, |values| {
            sql!(
                include_str!("check_after.sql"),
                stand_ins = stand_ins(table),
                names = compared.names(),
                is_same = if is_counted { sql!("true") } else { compared.same(&compared.columns) },
                rows = table.own_rows(),
                same_row = Sql::join(" AND ", [compared.same_row()].iter().chain(&inside)),
                key = treatments.shown_key("s"),
                table = shown_name(table),
                values,
                may_stand
            )
        })?;
    }
    Ok(())
}
