//! Picks the source's rows that are inside a table's filter. The verdict on a row is this database's: one that the two
//! sides judged differently would be taken for a delete or an insert. So a source runs the filter only where it is
//! sure to agree. Otherwise its rows are staged, and judged here.

use itertools::Itertools;

use super::filter_row::{named, row};
use super::mapping::parts::{MappedValue, Mapping};
use super::sources::Sources;
use crate::error::Result;
use crate::model::{Column, Converting, Reading, Scalar, Side, Source, Table, TablePair, numbered};
use crate::session;
use crate::session::expression::{Portable, default_of};
use crate::session::{Spool, subtransaction};
use crate::sql::Sql;

impl Sources<'_> {
    /// The table's filter for a query at its source. `None` unless the source would pick the same rows as this
    /// database.
    pub(super) fn filter_there(&self, mapping: &Mapping) -> Result<Option<Sql>> {
        let Mapping { table, source, values, .. } = mapping;
        // A filter that no longer fits its table is not prepared. It fails later, on the destination's rows.
        let Some(filter) = &table.prepared_filter else { return Ok(Some(sql!("true"))) };
        let is_remote = self.server(table.entity).is_some();
        let read = || read(table).map(|place| (&table.columns()[place], &values[place]));
        let is_the_same = |(ours, value): (&Column, &Option<MappedValue>)| {
            matches!(value, Some(MappedValue::Same(place))
                if (ours.ty.oid, ours.collation) == (source.columns[*place].ty.oid, source.columns[*place].collation))
        };
        if !is_remote && !filter.reads.contains(&0) && read().all(is_the_same) {
            return Ok(Some(filter.sql.clone()));
        }
        let Some(portable) = &filter.portable else { return Ok(None) };
        let is_alike = |(ours, value): (&Column, &Option<MappedValue>)| {
            value.as_ref().is_some_and(|value| {
                value.reads().iter().all(|&place| source.columns[place].deterministic)
                    && !matches!(value, MappedValue::Same(place) if !reads_alike(ours, &source.columns[*place], portable))
            })
        };
        let agrees = read().all(is_alike) && (!is_remote || agrees(&*self.source(table)?, portable)?);
        Ok(agrees.then(|| portable.sql.clone()))
    }
}

fn read(table: &Table) -> impl Iterator<Item = usize> {
    (0..table.columns().len()).filter(|&column| table.is_in_filter(column))
}

/// Whether the source's column can stand for ours without being converted.
fn reads_alike(ours: &Column, theirs: &Column, filter: &Portable) -> bool {
    let is_text = |column: &Column| matches!(column.ty.bare.as_str(), "text" | "character varying");
    match ours.ty.category {
        'E' => theirs.ty.category == 'E' || is_text(theirs),
        _ if is_text(ours) => is_text(theirs),
        // A function may not take the wider type, and arithmetic may overflow in the narrower one.
        _ if ours.ty.is_integer() && ours.ty.oid != theirs.ty.oid => {
            theirs.ty.is_integer()
                && !filter.has_calls
                && !filter.sql.as_str().contains(['+', '-', '*', '#', '~'])
        }
        _ => theirs.ty.portable && theirs.ty.oid == ours.ty.oid,
    }
}

/// Whether another server has the encoding, the version and the time zones that the filter depends on.
fn agrees(source: &dyn Source, filter: &Portable) -> Result<bool> {
    if !source.has_our_encoding() && (filter.reads_characters || !filter.sql.as_str().is_ascii()) {
        return Ok(false);
    }
    if !filter.has_calls && filter.zones.is_empty() {
        return Ok(true);
    }
    // Each server has its own copy of the time zones' rules. A difference in them shows as another offset in some week.
    let traits = sql!(
        "SELECT concat(current_setting('server_version_num')::int / 10000, ' ', (
             SELECT sum(week * date_part('epoch', timezone(zone, instant) - timezone('UTC', instant))::int8)
             FROM unnest({zones}) zone, generate_series(1, 4000) week, to_timestamp(week * 604800::float8) instant))",
        zones = Sql::texts(filter.zones.iter().unique())
    );
    let mut theirs = None;
    let asked =
        source.attempt(&mut || source.texts(&traits).map(|texts| theirs = Some(texts)).map(|()| None))?;
    Ok(asked.is_ok() && theirs == subtransaction(|| traits.column_of_texts())?.ok())
}

/// A condition that holds for a row which lacks a value that the filter reads. Such a row counts as inside the filter,
/// so that it is blocked, and its row here is not taken for a delete.
fn undecided(pair: &TablePair, unconverted: Vec<Sql>) -> Option<Sql> {
    let flaws = pair.lookups.iter().filter(|lookup| pair.table().is_in_filter(lookup.0));
    let flaws = flaws.map(|(_, flaw)| sql!("{flaw} IS NOT NULL", flaw)).chain(unconverted).collect_vec();
    (!flaws.is_empty()).then(|| Sql::any(flaws))
}

/// The pair's source, with the filter that `filter_there` has made for it.
pub(super) fn there(pair: &TablePair, filter: Option<Sql>) -> Side {
    let only = filter.map(|filter| Sql::any([filter].into_iter().chain(undecided(pair, Vec::new()))));
    Side { only, ..(*pair.source).clone() }
}

/// Converts a column's source values one at a time, and returns `text, value` for those that convert. It is for cases
/// where one cast of all values would fail or mean something else.
fn converted_singly(pair: &TablePair, reading: &Reading) -> Result<Option<Spool>> {
    let (from, ty) = (&pair.source.from, &pair.treatments.column(reading.column).ty);
    let cast = sql!(
        "SELECT count(({value})::{ty}) FROM {from} t",
        value = pair.source.value(reading.column),
        ty = ty.bare,
        from
    );
    if !reading.may_fail() || (!reading.is_converted_here && subtransaction(|| cast.run())?.is_ok()) {
        return Ok(None);
    }
    let input = Scalar::input(ty, false);
    let (conversion, input) = (Converting::new(&reading.conversion)?, Converting::scalar(&input)?);
    let texts = sql!(
        "SELECT DISTINCT ({text}) COLLATE \"C\" FROM {from} t WHERE {text} IS NOT NULL",
        text = reading.text,
        from
    )
    .to_spool()?;
    let (converted, mut rows) = (Spool::of(columns!(text: TEXT, value: TEXT))?, texts.reader());
    while rows.row().is_some() {
        let mut some = Vec::new();
        while let Some(row) = rows.row().filter(|_| some.len() < 1000) {
            some.push(row.field::<String>(0)?);
            rows.advance();
        }
        input.foresee_after(&conversion, &|| {
            some.iter().map(|text| Ok(session::to_server(text)?.into_bytes())).collect()
        })?;
        for text in some {
            let convert = || {
                let value = conversion.run(session::to_server(&text)?.as_bytes(), &mut None)?;
                session::from_server(&input.run(&value, &mut None)?)
            };
            match subtransaction(convert)? {
                Ok(value) => converted.push(&[&text, &value].map(|it| session::Value::Text(it)))?,
                Err(error) if error.may_be_of_a_value() => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(Some(converted))
}

/// The pair's source side, narrowed to the rows that pass the filter as they would stand in the table. The source's
/// rows must be in this database.
pub(super) fn here(pair: &TablePair) -> Result<Side> {
    let (table, source, destination) = (pair.table(), &*pair.source, &pair.destination);
    let Some(filter) = &table.prepared_filter else { return Ok(source.clone()) };
    let is_derived = |column: &usize| table.columns()[*column].generated && !source.has(&[*column]);
    let (derived, mut stored): (Vec<_>, Vec<_>) = read(table).partition(is_derived);
    if !derived.is_empty() {
        stored = (0..table.columns().len()).filter(|column| !is_derived(column)).collect();
    }
    let default = |column: usize| default_of(table.oid(), table.columns()[column].number);
    // A column that the source lacks keeps its value in a row that is here, and takes its default in a new one.
    let own = stored.iter().copied().filter(|&column| !source.has(&[column])).collect_vec();
    let (mut values, is_joined) = (Vec::new(), !own.is_empty() && !table.key.is_empty());
    let (mut lookups, mut unconverted) = (Vec::new(), Vec::new());
    for &column in &stored {
        let reading = pair.readings.iter().find(|reading| reading.column == column);
        let value = match own.iter().position(|&own| own == column) {
            None if let Some(reading) = reading
                && let Some(converted) = converted_singly(pair, reading)? =>
            {
                let text = &reading.text;
                lookups.push(sql!(
                    " LEFT JOIN {converted} v{column} ON v{column}.text = ({text}) COLLATE \"C\"",
                    converted,
                    column,
                    text
                ));
                unconverted.push(sql!("{text} IS NOT NULL AND v{column}.value IS NULL", text, column));
                sql!("v{column}.value", column)
            }
            None => source.value(column).clone(),
            Some(place) if is_joined => {
                sql!(
                    "CASE WHEN d.is_here THEN d.v{n} ELSE {default} END",
                    n = place + 1,
                    default = default(column)?
                )
            }
            Some(_) => sql!("{default}", default = default(column)?),
        };
        values.push((column, value));
    }
    let key = table.key.iter().map(|&column| {
        sql!("({key})::{ty}", key = source.value(column), ty = table.columns()[column].ty.bare)
    });
    let join = is_joined.then(|| {
        sql!(
            " LEFT JOIN (SELECT true AS is_here, {key}, {own} FROM {from} t) d ON {same}",
            key = destination.values(&table.key, "u"),
            own = destination.values(&own, "v"),
            from = destination.from,
            same = pair.treatments.equal(
                &table.key,
                &numbered("d.", "u", table.key.len()).collect_vec(),
                &key.collect_vec()
            )
        )
    });
    let mut row = row(table, values.into_iter());
    if !derived.is_empty() {
        let derived =
            derived.iter().map(|&column| Ok(named(table, column, &sql!("{it}", it = default(column)?))));
        row = sql!(
            "(SELECT *{derived} FROM {row} t)",
            derived = Sql::more(derived.collect::<Result<Vec<_>>>()?),
            row
        );
    }
    let passes = match undecided(pair, unconverted) {
        None => sql!("{row} t WHERE {filter}", row, filter = filter.sql),
        Some(undecided) => sql!(
            "{row} t, (SELECT {undecided} AS \"syncunit undecided\") u WHERE \"syncunit undecided\" OR {filter}",
            row,
            undecided,
            filter = filter.sql
        ),
    };
    let from = sql!(
        "(SELECT t.* FROM {from} t{lookups}{join}, LATERAL (SELECT FROM {passes}) f)",
        from = source.from,
        lookups = Sql::join("", lookups),
        join = join.unwrap_or_default(),
        passes
    );
    Ok(Side { from, ..source.clone() })
}
