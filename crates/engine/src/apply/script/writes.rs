//! A statement for each row, or for each group of rows that need each other. A row that is as wanted already is
//! passed over, or written again where nothing can notice that.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::compared::CheckedColumns;
use super::subject::{Script, ScriptTable};
use super::text::{ScriptText, escaped};
use crate::apply::one_statement;
use crate::error::Result;
use crate::model::{Treatment, Treatments, same_form, to_text};
use crate::session::{Spool, Value};
use crate::sql::Sql;
use crate::words::Op;

pub fn add(
    Script { graph, schedule, .. }: &Script,
    tables: &BTreeMap<usize, ScriptTable>,
    output: &mut ScriptText,
) -> Result<()> {
    let template = Spool::of(columns!(id: INT8, turn: INT8, statement: INT8))?;
    let mut writes = schedule.writes.clone();
    writes.sort_by_key(|write| (write.step, write.group));
    let mut turns = HashMap::new();
    for (turn, write) in (0..).zip(&writes) {
        let node = graph.node(write.node);
        let lot =
            turns.entry((node.table as usize, node.op, write.park)).or_insert_with(|| template.empty_copy());
        lot.push(&[Value::Int(node.id), Value::Int(turn), Value::Int(write.group.into())])?;
    }
    let clauses = Spool::of(columns!(turn: INT8, statement: INT8, clause: TEXT))?;
    for ((index, op, park), turns) in turns {
        let (table, park) = (&tables[&index], park.map(|park| &schedule.parks[park as usize]));
        let clause = match (op, park) {
            (_, Some(park)) => set_aside(table, park.column)?,
            (Op::Insert, None) => insert(table),
            (Op::Update, None) => {
                let parked = schedule.parks.iter().filter(|park| park.table == index).map(|park| park.column);
                update(table, &parked.collect_vec())?
            }
            (Op::Delete, None) => delete(table)?,
        };
        // One join at a time: the old and the new row together may be too wide for a tuple.
        let old = sql!("SELECT * FROM {turns} LEFT JOIN {old} USING (id)", turns, old = table.changes.old)
            .join_spools()?;
        let query = sql!(
            "SELECT turn, statement, {clause} FROM {old} o LEFT JOIN {new} n USING (id)",
            clause,
            old,
            new = park.map_or(&table.changes.new, |park| &park.rows)
        );
        clauses.append(&query.join_spools()?)?;
    }

    let (mut open, mut number) = (Vec::new(), None);
    let mut add = |open: &mut Vec<Sql>| output.add(&escaped(&one_statement(&std::mem::take(open))));
    sql!("SELECT statement, clause FROM {clauses} ORDER BY turn", clauses).each(|row| {
        let (statement, clause): (i64, Option<String>) = row.read()?;
        if number.replace(statement).is_some_and(|last| last != statement) {
            add(&mut open)?;
        }
        open.extend(clause.map(Sql::from_server));
        Ok(())
    })?;
    if open.is_empty() { Ok(()) } else { add(&mut open) }
}

// The functions below return expressions for a statement's text, given the old row `o` and the new row `n`. Literals
// have no type, so that they fit the source's columns too.

fn fixed(sql: &Sql) -> Sql {
    Sql::text(sql.as_str())
}

/// Stands in a statement for a part that differs from row to row. No name or literal can hold a NUL.
pub fn hole() -> Sql {
    sql!("\0")
}

/// An expression for the statement's text, with one of the `parts` in each of its holes.
pub fn with_holes_filled<const N: usize>(statement: &Sql, parts: [Sql; N]) -> Sql {
    let texts = statement.as_str().split('\0').map(|text| (!text.is_empty()).then(|| Sql::text(text)));
    Sql::join(" || ", texts.interleave(parts.map(Some)).flatten())
}

fn name(treatments: &Treatments, column: usize) -> Sql {
    Sql::name(&treatments.column(column).name)
}

fn literal(treatments: &Treatments, alias: &'static str, column: usize) -> Sql {
    sql!(
        "quote_nullable({text})",
        text = to_text(&treatments.of_row(alias, &[column])[0], &treatments.column(column).ty)
    )
}

/// What a statement assigns to a column, given an expression for the value's literal.
pub fn assigned(treatments: &Treatments, column: usize, literal: Sql) -> Sql {
    let (start, end) = treatments.column(column).around_literal();
    if start.as_str().is_empty() {
        return literal;
    }
    sql!("{start} || {literal} || {end}", start = fixed(&start), literal, end = fixed(&end))
}

fn new_value(treatments: &Treatments, column: usize) -> Sql {
    assigned(treatments, column, literal(treatments, "n", column))
}

/// The texts of `parts` with a separator between them. NULLs are left out.
fn joined(separator: &'static str, parts: impl IntoIterator<Item = Sql>) -> Sql {
    sql!("array_to_string(ARRAY[{parts}]::text[], '{separator}')", parts = Sql::list(parts), separator)
}

/// The condition that the row `t` has the value which the row `alias` has in this column of the key.
pub fn has_value(treatments: &Treatments, alias: &'static str, column: usize) -> Sql {
    let described = treatments.column(column);
    let equals = if described.ty.equals.as_str() == "OPERATOR(pg_catalog.=)" {
        sql!("=")
    } else {
        described.ty.equals.clone()
    };
    let value = match described.declared_type == described.ty.name {
        true => name(treatments, column),
        false => described.value_anywhere(),
    };
    let (start, end) = match treatments.is_keyless() {
        true => (
            sql!("pg_catalog.record_image_eq(ROW({value}), ROW(", value),
            sql!("::{ty}))", ty = described.ty.name),
        ),
        // An untyped literal does not become a composite by itself.
        false if described.ty.category == 'C' => {
            (sql!("{value} = ", value), sql!("::{ty}", ty = described.ty.name))
        }
        false => (sql!("{value} {equals} ", value, equals), Sql::default()),
    };
    sql!(
        "CASE num_nulls({alias}.c{n}) WHEN 1 THEN {is_null} ELSE {start} || {literal} || {end} END",
        alias,
        n = column + 1,
        is_null = fixed(&sql!("{name} IS NOT DISTINCT FROM NULL", name = name(treatments, column))),
        start = fixed(&start),
        literal = literal(treatments, alias, column),
        end = fixed(&end)
    )
}

fn has_key(treatments: &Treatments, alias: &'static str) -> Sql {
    joined(" AND ", treatments.key().into_iter().map(|column| has_value(treatments, alias, column)))
}

/// The condition that the row `t` has, in the columns whose own condition holds, the values of the row `alias`.
fn has_values(compared: &CheckedColumns, alias: &'static str, columns: &[(usize, Sql)]) -> Sql {
    let here = columns.iter().map(|(column, counts)| {
        sql!("CASE WHEN {counts} THEN {value} END", counts, value = fixed(&compared.here(*column)))
    });
    let listed = columns.iter().map(|(column, counts)| {
        let field = compared.field(alias, *column);
        let (start, end) = (fixed(&field.typed.0), fixed(&field.typed.1));
        sql!(
            "CASE WHEN {counts} THEN {start} || {literal} || {end} END",
            counts,
            start,
            literal = field.literal,
            end
        )
    });
    sql!(
        "'ROW(' || {here} || ')::text = ROW(' || {listed} || ')::text'",
        here = joined(", ", here),
        listed = joined(", ", listed)
    )
}

fn insert(table: &ScriptTable) -> Sql {
    let (treatments, dml) = (&table.changes.treatments, table.dml());
    // A run whose table has a `fill` cannot be made a script.
    let columns = dml.inserted_columns(false);
    let values = joined(", ", columns.iter().map(|&column| new_value(treatments, column)));
    if !treatments.table.key_enforced || treatments.is_keyless() {
        return with_holes_filled(&dml.insert(&columns, sql!("VALUES ({hole})", hole = hole())), [values]);
    }
    let unless_there = sql!(
        "SELECT {hole} WHERE NOT EXISTS (SELECT FROM {rows} t WHERE {hole})",
        hole = hole(),
        rows = dml.own_rows()
    );
    with_holes_filled(&dml.insert(&columns, unless_there), [values, has_key(treatments, "n")])
}

/// Sets each of the `columns` where its condition holds.
fn set(table: &ScriptTable, columns: &[(usize, Sql)]) -> Sql {
    let treatments = &table.changes.treatments;
    let assignments = columns.iter().map(|(column, is_set)| {
        sql!(
            "CASE WHEN {is_set} THEN {start} || {literal} END",
            is_set,
            start = fixed(&sql!("{name} = ", name = name(treatments, *column))),
            literal = new_value(treatments, *column)
        )
    });
    let update =
        table.dml().update(&columns.iter().map(|(column, _)| *column).collect_vec(), hole(), None, hole());
    with_holes_filled(&update, [joined(", ", assignments), has_key(treatments, "o")])
}

/// The `parked` columns are set even if they end as they began.
fn update(table: &ScriptTable, parked: &[usize]) -> Result<Sql> {
    let treatments = &table.changes.treatments;
    let is_set = |column: usize| match parked.contains(&column) {
        true => sql!("true"),
        false => {
            sql!(
                "NOT {same}",
                same = same_form(treatments.of_row("o", &[column]), treatments.of_row("n", &[column]))
            )
        }
    };
    let columns = treatments
        .with(&[Treatment::Synced])
        .into_iter()
        .map(|column| (column, is_set(column)))
        .collect_vec();
    let update = set(table, &columns);
    if !table.has_triggers {
        return Ok(update);
    }
    let is_done = has_values(&CheckedColumns::new(table)?, "n", &columns);
    Ok(sql!("{update} || ' AND NOT ' || {is_done}", update, is_done))
}

/// Parks a unique value. A row that has its new value already may be referenced by it, and so is left alone.
fn set_aside(table: &ScriptTable, column: usize) -> Result<Sql> {
    let columns = [(column, sql!("true"))];
    let is_due = has_values(&CheckedColumns::new(table)?, "o", &columns);
    Ok(sql!("{update} || ' AND ' || {is_due}", update = set(table, &columns), is_due))
}

fn delete(table: &ScriptTable) -> Result<Sql> {
    let (treatments, dml) = (&table.changes.treatments, table.dml());
    let condition = match treatments.is_keyless() {
        true => sql!(
            "(tableoid, ctid) = (SELECT tableoid, ctid FROM {rows} t WHERE {hole}{inside} LIMIT 1)",
            rows = dml.own_rows(),
            hole = hole(),
            inside = CheckedColumns::new(table)?
                .inside()
                .map(|inside| sql!(" AND {inside}", inside))
                .unwrap_or_default()
        ),
        false => hole(),
    };
    Ok(with_holes_filled(&dml.delete(None, condition), [has_key(treatments, "o")]))
}
