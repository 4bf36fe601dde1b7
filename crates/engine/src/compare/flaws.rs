//! Says which changes rest on a value that could not be looked up or converted, or on a row that was not compared.

use crate::error::Result;
use crate::model::{Changes, Column, Conversion, Flaw, Reading, TablePair, same_form};
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::Op;

/// Returns `id, reason` of the changes in `flaws`, of the deletes whose row may be one of the flawed source rows, and
/// of the changes that would point to a wrong large object.
pub fn unfounded(pair: &TablePair, changes: &Changes, flaws: &Spool) -> Result<Spool> {
    let treatments = &changes.treatments;
    let mut parts = stray_numbers(pair, changes);
    if !flaws.is_empty() {
        let embedded = treatments.table.embedded.iter();
        let mentions: Vec<_> = embedded.flat_map(|it| it.reads.iter().copied().chain([it.column])).collect();
        let flawed = sql!(
            "SELECT f.flaw, s.* FROM {flaws} f JOIN {new} s USING (id) LEFT JOIN {old} o USING (id)
             WHERE NOT (s.op = 'update' AND {is_mention} AND {is_same})",
            flaws,
            new = changes.new,
            old = changes.old,
            is_mention = Flaw::Mention.is(&sql!("f.flaw")),
            is_same = Sql::all(
                mentions
                    .iter()
                    .map(|&it| same_form(treatments.of_row("s", &[it]), treatments.of_row("o", &[it])))
            )
        )
        .join_spools()?;
        parts.push(sql!(
            "SELECT id, {row} || ' cannot be mapped: ' || substr(flaw, 2) AS reason FROM {flawed} s",
            row = shown_row(changes),
            flawed
        ));
        let mut sure = treatments.table.key.clone();
        sure.retain(|column| pair.lookups.iter().all(|lookup| lookup.0 != *column));
        // A key that was refused stands as NULL, and may mean any row here. The exception is an integer that is too
        // large for its column, which can mean no row.
        let is_doubtful = |reading: &&Reading| match &reading.conversion {
            Conversion::Scalar(scalar) => !(scalar.from.is_integer() && scalar.to.is_integer()),
            _ => reading.may_fail() || !pair.server.has_our_encoding(),
        };
        let may_be_refused =
            |column: &mut usize| pair.readings.iter().filter(is_doubtful).any(|it| it.column == *column);
        let mut surest = sure.clone();
        let doubtful: Vec<_> = surest.extract_if(.., may_be_refused).collect();
        let is_refused = Sql::any(
            treatments.of_row("s", &doubtful).iter().map(|value| sql!("num_nulls({value}) = 1", value)),
        );
        let in_key =
            |more: &Sql| sql!("{is_in_key} AND {more}", is_in_key = Flaw::Key.is(&sql!("flaw")), more);
        parts.push(deletes_like(changes, &flawed, &sure, &in_key(&sql!("NOT {is_refused}", is_refused))));
        parts.extend(
            (!doubtful.is_empty()).then(|| deletes_like(changes, &flawed, &surest, &in_key(&is_refused))),
        );
        if treatments.table.has_two_keys() {
            let is_looked_up = |column: &usize| pair.lookups.iter().any(|lookup| lookup.0 == *column);
            let (open, sure): (Vec<_>, Vec<_>) =
                treatments.table.natural_key.iter().copied().partition(is_looked_up);
            let is_open = Sql::any(
                treatments.of_row("s", &open).iter().map(|value| sql!("num_nulls({value}) = 1", value)),
            );
            parts.push(deletes_like(
                changes,
                &flawed,
                &sure,
                &sql!("s.op = 'insert' AND {is_open}", is_open),
            ));
        }
    }
    parts.extend(
        (treatments.table.has_two_keys() && changes.count(Op::Insert) > 0).then(|| unmatched(changes, flaws)),
    );
    match parts.is_empty() {
        true => Ok(flaws.clone()),
        false => Sql::join(" UNION ALL ", parts).join_spools(),
    }
}

fn shown_row(changes: &Changes) -> Sql {
    let table = Sql::text(&format!("{} ", changes.table().shown()));
    sql!("{table} || {key}", table, key = changes.treatments.shown_key("s"))
}

/// A query for the rows that could be matched neither by their natural key, which is NULL or repeated, nor by a
/// remembered id. An insert and a delete with the same natural key may then be one row.
fn unmatched(changes: &Changes, flaws: &Spool) -> Sql {
    let (treatments, key) = (&changes.treatments, &changes.table().natural_key);
    let values = Sql::list(treatments.of_row("s", key));
    sql!(
        "SELECT id, {row} || ' cannot be matched with a row of the other side: its key is '
                 || CASE num_nonnulls({values}) WHEN 0 THEN 'NULL' ELSE 'repeated' END AS reason
         FROM (SELECT *, count(*) FILTER (WHERE op = 'insert') OVER same AS inserts, count(*) OVER same AS all_rows
               FROM {rows} s WHERE op <> 'update' AND id NOT IN (SELECT id FROM {flaws}) WINDOW same AS (PARTITION BY {values})) s
         WHERE inserts > 0 AND (all_rows > 1 OR num_nonnulls({values}) = 0)",
        row = shown_row(changes),
        values,
        rows = changes.rows(),
        flaws
    )
}

/// A query for `id, reason` of the deletes that agree in the `sure` columns with a flawed row `s` that meets `picked`.
fn deletes_like(changes: &Changes, flawed: &Spool, sure: &[usize], picked: &Sql) -> Sql {
    let treatments = &changes.treatments;
    let groups = treatments.of_row("s", sure);
    sql!(
        "SELECT s.id, {row} || ' may be a source row that cannot be mapped: ' || substr(u.flaw, 2)
         FROM {old} s
         JOIN (SELECT min(flaw COLLATE \"C\") COLLATE \"default\" AS flaw{more} FROM {flawed} s
               WHERE {picked} GROUP BY (){more}) u ON u.flaw IS NOT NULL AND {same}
         WHERE s.op = 'delete'",
        row = shown_row(changes),
        flawed,
        old = changes.old,
        more = Sql::more(&groups),
        picked,
        same = treatments.equal(sure, &groups, &treatments.of_row("u", sure))
    )
}

/// A query for each column that may hold large objects. A value that came without content is written as a number,
/// which must neither stand where an object is expected, nor be that of an object here.
fn stray_numbers(pair: &TablePair, changes: &Changes) -> Vec<Sql> {
    let columns =
        pair.readings.iter().map(|reading| (reading.column, pair.treatments.column(reading.column)));
    let query = |(place, column): (usize, &Column)| {
        let value = sql!("s.c{n}", n = place + 1);
        sql!(
            "SELECT id, {row} || ' cannot be mapped: ' || quote_literal(left({value}, 64)) || {start} || why AS reason
             FROM (SELECT s.*, CASE
                       WHEN {value} IS NULL OR {value} = '0' OR {is_content} THEN NULL
                       WHEN {value} !~ '^[0-9]{1,10}$' THEN 'is no oid'
                       WHEN {value}::int8 > 4294967295 THEN 'is no oid'
                       WHEN {is_declared} THEN 'is no large object that the source can send'
                       WHEN EXISTS (SELECT FROM pg_largeobject_metadata m WHERE m.oid = {value}::oid)
                       THEN 'is a large object here, and none at the source' END AS why
                   FROM {new} s) s
             WHERE why IS NOT NULL AND NOT EXISTS (SELECT FROM {old} o WHERE o.id = s.id AND o.c{n} = {value})",
            row = shown_row(changes),
            start = Sql::text(&format!(" in column \"{}\" ", column.name)),
            is_content = Column::is_content(&value),
            is_declared = column.declares_large_objects(),
            value,
            n = place + 1,
            new = changes.new,
            old = changes.old
        )
    };
    columns.filter(|column| column.1.holds_large_objects() && !changes.new.is_empty()).map(query).collect()
}

/// Returns `id, reason` of the inserts whose key is taken here by a row of another instance, which was not compared.
pub fn taken_keys(changes: &Changes) -> Result<Spool> {
    let (treatments, table) = (&changes.treatments, changes.table());
    sql!(
        "SELECT s.id, {table} || {key} || ' is here already, in an instance outside the release' FROM {new} s
         WHERE s.op = 'insert' AND {has_key} AND EXISTS (SELECT FROM {from} t WHERE {same_key})",
        table = Sql::text(&format!("{} ", table.shown())),
        key = treatments.shown_key("s"),
        new = changes.new,
        has_key = !treatments.is_keyless(),
        from = table.relation.own_rows(),
        same_key = treatments.has_key_of("s")
    )
    .to_spool()
}
