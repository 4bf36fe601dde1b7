//! The writes as SQL for psql: a statement for each row, or for each group that needs each other.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::{one_statement, sequences};
use crate::error::Result;
use crate::model::{ChangeSet, Changes, Graph, Role, Roles, Schedule, same_form, to_text};
use crate::pg::{Spool, Value};
use crate::sql::Sql;
use crate::words::Op;

/// `targets` names the source's tables, for a script that runs there.
pub fn script(
    all: &ChangeSet,
    graph: &Graph,
    schedule: &Schedule,
    targets: Option<&BTreeMap<usize, Sql>>,
) -> Result<Spool> {
    let template = Spool::of("id int8, turn int8, statement int8")?;
    let mut writes = schedule.writes.clone();
    writes.sort_by_key(|write| (write.step, write.group));
    let mut turns = HashMap::new();
    for (turn, write) in (0..).zip(&writes) {
        let node = graph.node(write.node);
        let lot =
            turns.entry((node.table as usize, node.op, write.park)).or_insert_with(|| template.empty_copy());
        lot.push(&[Value::Int(node.id), Value::Int(turn), Value::Int(write.group.into())])?;
    }
    let clauses = Spool::of("turn int8, statement int8, clause text")?;
    for ((table, op, park), turns) in turns {
        let changes = &all[&table];
        let name = targets.map_or(changes.table().relation.name.sql(), |targets| targets[&table].clone());
        let parked =
            schedule.parks.iter().filter(|park| park.table == table).map(|park| park.column).collect_vec();
        let (new, forced) = match park.map(|park| &schedule.parks[park as usize]) {
            Some(park) => (&park.rows, vec![]),
            None => (&changes.new, parked),
        };
        // One join at a time: the old and the new row together may be too wide for a tuple.
        let old = sql!("SELECT * FROM {turns} LEFT JOIN {old} USING (id)", turns, old = changes.old)
            .join_spools()?;
        let clause = clause(changes, op, &name, &forced);
        let query = sql!(
            "SELECT turn, statement, {clause} FROM {old} o LEFT JOIN {new} n USING (id)",
            clause,
            old,
            new
        );
        clauses.extend(&sql!("TABLE {rows}", rows = query.join_spools()?))?;
    }

    let script = Spool::of("statement text")?;
    let add = |statement: &Sql| script.push(&[Value::Text(&format!("{};", statement.as_str()))]);
    // The literals read the same under every other setting.
    let start = [
        "BEGIN",
        "SET LOCAL lc_monetary = 'C'",
        "SET LOCAL xmloption = content",
        "SET LOCAL array_nulls = on",
    ];
    start.into_iter().try_for_each(|statement| add(&sql!(statement)))?;
    let (mut open, mut number) = (Vec::new(), None);
    sql!("SELECT statement, clause FROM {clauses} ORDER BY turn", clauses).each(|row| {
        if number.replace(row.id(0)).is_some_and(|last| last != row.id(0)) {
            add(&one_statement(&std::mem::take(&mut open)))?;
        }
        open.extend(row.text(1)?.map(Sql::from_server));
        Ok(())
    })?;
    if !open.is_empty() {
        add(&one_statement(&open))?;
    }
    for changes in all.values().filter(|_| targets.is_none()) {
        sequences::statements(changes)?.iter().try_for_each(add)?;
    }
    add(&sql!("COMMIT"))?;
    Ok(script)
}

fn literal(roles: &Roles, alias: &'static str, column: usize) -> Sql {
    sql!(
        "quote_nullable({text})",
        text = to_text(&roles.of_row(alias, &[column])[0], &roles.column(column).ty)
    )
}

/// The texts of `parts` with a separator between them, as an expression. NULLs are left out.
fn joined(separator: &'static str, parts: impl Iterator<Item = Sql>) -> Sql {
    sql!("array_to_string(ARRAY[{parts}]::text[], '{separator}')", parts = Sql::list(parts), separator)
}

/// An expression for the statement that takes the old row `o` to the new row `n`. Literals have no
/// type, so that they fit the source's columns too. `forced` columns are set even if they are the same.
fn clause(changes: &Changes, op: Op, table: &Sql, forced: &[usize]) -> Sql {
    let roles = &changes.roles;
    let fixed = |sql: Sql| Sql::text(sql.as_str());
    let name = |column: usize| Sql::name(&roles.column(column).name);
    let target =
        sql!("{only}{table}", only = if roles.table.relation.heirs_apart { "ONLY " } else { "" }, table);
    let same_row = joined(
        " AND ",
        roles.key().into_iter().map(|column| {
            let described = roles.column(column);
            let equals = if described.ty.equals.as_str() == "OPERATOR(pg_catalog.=)" {
                sql!("=")
            } else {
                described.ty.equals.clone()
            };
            let value =
                if described.declared_type == described.ty.name { name(column) } else { described.value() };
            let (start, end) = match roles.is_keyless() {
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
                "CASE num_nulls(o.c{n}) WHEN 1 THEN {is_null} ELSE {start} || {literal} || {end} END",
                n = column + 1,
                is_null = fixed(sql!("{name} IS NOT DISTINCT FROM NULL", name = name(column))),
                start = fixed(start),
                literal = literal(roles, "o", column),
                end = fixed(end)
            )
        }),
    );
    let same_row = match roles.is_keyless() {
        true => {
            let start =
                fixed(sql!("(tableoid, ctid) = (SELECT tableoid, ctid FROM {target} t WHERE ", target));
            sql!("{start} || {same_row} || ' LIMIT 1)'", start, same_row)
        }
        false => same_row,
    };
    match op {
        Op::Insert => {
            let columns = roles.with(&[Role::Synced, Role::InsertOnly]);
            let overriding = if columns.iter().any(|&column| roles.column(column).identity_always) {
                " OVERRIDING SYSTEM VALUE"
            } else {
                ""
            };
            let start = sql!(
                "INSERT INTO {table} ({names}){overriding} VALUES (",
                table,
                names = Sql::list(columns.iter().map(|&c| name(c))),
                overriding
            );
            sql!(
                "{start} || {values} || ')'",
                start = fixed(start),
                values = joined(", ", columns.iter().map(|&c| literal(roles, "n", c)))
            )
        }
        Op::Update => {
            let set = roles.with(&[Role::Synced]).into_iter().map(|column| {
                sql!(
                    "CASE WHEN {forced} OR NOT {same} THEN {start} || {literal} END",
                    forced = forced.contains(&column),
                    same = same_form(roles.of_row("o", &[column]), roles.of_row("n", &[column])),
                    start = fixed(sql!("{name} = ", name = name(column))),
                    literal = literal(roles, "n", column)
                )
            });
            let start = fixed(sql!("UPDATE {target} t SET ", target));
            sql!("{start} || {set} || ' WHERE ' || {same_row}", start, set = joined(", ", set), same_row)
        }
        Op::Delete => sql!(
            "{start} || {same_row}",
            start = fixed(sql!("DELETE FROM {target} t WHERE ", target)),
            same_row
        ),
    }
}
