//! Moves sequences past the keys that were written, so that the application's next insert succeeds.

mod course;
pub(super) mod sequence;

use std::collections::BTreeMap;

use course::{Headroom, Stop};
use sequence::{Sequence, SequenceState, sequences_of};

use crate::error::{Error, Result};
use crate::model::{ChangeSet, Changes, Column, Source, SourceSequence, SourceSequences, Treatment};
use crate::seam::TableOid;
use crate::session;
use crate::sql::Sql;

/// Up to here a sequence is moved by `nextval`, which unlike `setval` cannot take it back past
/// numbers that other sessions draw meanwhile.
const SMALL_GAP: i128 = 100_000;

/// As many values as a crash makes a sequence skip. Keys that leave out no more need no question to the source.
const FEW_HOLES: i128 = 32;

/// A sequence, with the written columns that it fills.
struct Filled<'a> {
    sequence: Sequence,
    columns: Vec<(&'a Changes, usize)>,
}

fn filled<'a>(all: impl IntoIterator<Item = &'a Changes>) -> Result<Vec<Filled<'a>>> {
    let mut found = BTreeMap::new();
    for changes in all {
        let (treatments, table) = (&changes.treatments, changes.table());
        let may_be_filled = |&column: &usize| {
            let it = treatments.column(column);
            matches!(treatments.of[column], Treatment::Synced | Treatment::InsertOnly)
                && it.ty.category == 'N'
                && table.fill(column).is_none()
                && (it.has_default || it.is_identity || it.declared_type != it.ty.name)
        };
        if !table.config.options.sequences
            || changes.new.is_empty()
            || !treatments.all().iter().any(may_be_filled)
        {
            continue;
        }
        for sequence in sequences_of(table.oid())? {
            if let Some(column) = table.relation.position(&sequence.column).filter(may_be_filled) {
                let filled = found.entry(sequence.oid).or_insert(Filled { sequence, columns: Vec::new() });
                filled.columns.push((changes, column));
            }
        }
    }
    Ok(found.into_values().collect())
}

fn widest(column: &Column) -> i64 {
    match column.ty.bare.as_str() {
        "smallint" => i16::MAX.into(),
        "integer" => i32::MAX.into(),
        _ => i64::MAX,
    }
}

/// A query for `key`: the values of a column that lie between two others.
fn keys_between(value: &Sql, rows: &Sql, (low, high): (i64, i64)) -> Sql {
    sql!(
        "SELECT ({value})::int8 AS key FROM {rows} t WHERE {value} BETWEEN {low} AND {high}",
        value,
        rows,
        low,
        high
    )
}

impl Filled<'_> {
    fn course(&self, sources: &SourceSequences) -> Result<Headroom> {
        let columns = || self.columns.iter().map(|&(changes, column)| (changes.table(), column));
        let widest =
            columns().map(|(table, column)| widest(&table.columns()[column])).min().unwrap_or(i64::MAX);
        let source = columns().find_map(|(table, column)| {
            sources.get(&table.config.table_id)?.get(&table.config.storage.columns[column].id)
        });
        Ok(Headroom::new(&self.sequence, &self.sequence.state()?, widest, source))
    }

    /// A query for the written keys in this range. `rows` is a condition on the changes.
    fn written(&self, rows: &'static str, range: (i64, i64)) -> Sql {
        let keys = self.columns.iter().map(|(changes, column)| {
            let rows = sql!("(SELECT * FROM {new} WHERE {rows})", new = changes.new, rows);
            keys_between(&sql!("c{n}", n = column + 1), &rows, range)
        });
        Sql::join(" UNION ALL ", keys)
    }

    /// The furthest of the written keys that the sequence has yet to come to, and their number.
    fn furthest(&self, course: &Headroom, rows: &'static str) -> Result<Option<(i64, i64)>> {
        let Some(ahead) = course.ahead() else { return Ok(None) };
        let found: Vec<_> = sql!(
            "SELECT {furthest}(key), count(*) FROM ({keys}) k HAVING count(*) > 0",
            furthest = if self.sequence.increment > 0 { "max" } else { "min" },
            keys = self.written(rows, ahead)
        )
        .tuples()?;
        Ok(found.first().copied())
    }

    /// Takes the course as far as it may go, and returns the key that stopped it. The keys that a table has already
    /// count too where an index finds them, or the sequence could end just before one that an earlier apply left.
    fn follow(&self, course: &mut Headroom) -> Result<Option<(i64, Stop)>> {
        let Some(ahead) = course.ahead() else { return Ok(None) };
        let there = self.columns.iter().filter_map(|&(changes, column)| {
            let (relation, column) = (&changes.table().relation, changes.treatments.column(column));
            let is_indexed = relation.keys.iter().any(|key| key[0] == column.name);
            is_indexed.then(|| keys_between(&column.value(), &relation.own_rows(), ahead))
        });
        let keys = Sql::join(" UNION ALL ", there.chain([self.written("true", ahead)]));
        let mut stop = None;
        let order = if self.sequence.increment > 0 { "ASC" } else { "DESC" };
        sql!("{keys} ORDER BY key {order}", keys, order).scan(|row| {
            stop = course.pass(row.id()).err().map(|why| (row.id(), why));
            Ok(stop.is_none())
        })?;
        Ok(stop)
    }

    /// The key to move past, if there is one. Says so if the sequence stays before a row that is inserted.
    fn target(&self, start: &Headroom) -> Result<Option<i64>> {
        if self.furthest(start, "true")?.is_none() {
            return Ok(None);
        }
        let mut course = start.clone();
        if let Some((key, why)) = self.follow(&mut course)?
            && let Some((furthest, _)) = self.furthest(start, "op = 'insert'")?
            && start.values_before(furthest) >= start.values_before(key)
        {
            self.report(key, why, furthest);
        }
        Ok(course.passed())
    }

    fn report(&self, key: i64, why: Stop, furthest: i64) {
        let name = &self.sequence.name;
        let message = format!("sequence {name} is not moved past the key {key}");
        let hint = format!(
            "An insert may fail once it comes to that key. To move it now: SELECT setval({}, {furthest});",
            Sql::text(name).as_str()
        );
        match why {
            Stop::SourceRange => session::notice(
                Error::notice(message)
                    .detail("The source's sequence starts in a range of its own, which that key is in."),
            ),
            Stop::End => session::warning(
                Error::warning(message).detail("That would leave it too few values.").hint(hint),
            ),
            Stop::Gap => session::warning(
                Error::warning(message)
                    .detail("The key is far ahead, where the source may hand out ids of its own.")
                    .hint(hint),
            ),
        }
    }
}

/// The columns whose new values leave out more than a few of those that their sequence would hand out next.
pub fn columns_with_holes(changes: &Changes) -> Result<Vec<usize>> {
    let mut columns = Vec::new();
    for filled in filled([changes])? {
        let course = filled.course(&SourceSequences::new())?;
        let has_holes = |(key, count): (i64, i64)| course.values_before(key) - i128::from(count) >= FEW_HOLES;
        if filled.furthest(&course, "true")?.is_some_and(has_holes) {
            columns.extend(filled.columns.iter().map(|&(_, column)| column));
        }
    }
    Ok(columns)
}

/// The sequences behind the columns of a source's table, by the columns' names.
pub fn sequences_at(source: &dyn Source, table: TableOid) -> Result<BTreeMap<String, SourceSequence>> {
    // A standby has no values of an unlogged sequence.
    let query = sql!(
        "SELECT coalesce(json_object_agg(s.column, json_build_object('start', start, 'increment', increment, 'last_value',
                    CASE WHEN has_sequence_privilege(c.oid, 'SELECT, USAGE') AND c.relpersistence = 'p'
                         THEN pg_sequence_last_value(c.oid) END)), '{}')::text
         FROM ({sequences}) s JOIN pg_class c ON c.oid = s.oid::oid",
        sequences = sql!(include_str!("sequences.sql"), table)
    );
    source.json_under(&session::CATALOG_SETTINGS, &query)?.parse()
}

/// A sequence does not roll back, so this comes last.
pub fn advance_sequences(all: &ChangeSet, sources: &SourceSequences) -> Result<()> {
    for filled in filled(all.values())? {
        let Some(key) = filled.target(&filled.course(sources)?)? else { continue };
        // Other sessions may have drawn values since the course began.
        let (sequence, SequenceState { last_value, is_called }) =
            (&filled.sequence, filled.sequence.state()?);
        let increment = i128::from(sequence.increment);
        let next = i128::from(last_value) + increment * i128::from(is_called);
        let behind = (i128::from(key) - next) * increment.signum();
        if behind < 0 {
            continue;
        }
        let (steps, oid) = (behind / increment.abs(), sequence.oid);
        let advance = match steps < SMALL_GAP && sequence.cache == 1 {
            true => sql!(
                "SELECT count(nextval({oid}::oid)) FROM generate_series(0, {steps})",
                oid,
                steps = steps as i64
            ),
            false => sql!("SELECT setval({oid}::oid, {last})", oid, last = (next + steps * increment) as i64),
        };
        advance.run().map_err(|error| {
            error.during(format!("could not move sequence {} past the written keys", sequence.name)).or_hint(
                "Grant the entity's owner UPDATE on it, or pass sequences => false to syncunit_set_table.",
            )
        })?;
    }
    Ok(())
}

/// The statements by which a script moves the sequences past the written keys. An unused sequence may be in use by the
/// time that the script runs, so what only an unused one may do has a statement of its own.
pub fn sequence_moves(all: &ChangeSet, sources: &SourceSequences) -> Result<Vec<Sql>> {
    let mut statements = Vec::new();
    for filled in filled(all.values())? {
        let (sequence, mut course) = (&filled.sequence, filled.course(sources)?);
        let statement = |key: i64, condition: &'static str| {
            sql!(
                "SELECT pg_catalog.setval({text}, last_value + ({key} - last_value) / {increment} * {increment}) FROM {name} WHERE last_value {behind} {key}{condition}",
                text = Sql::text(&sequence.name),
                key,
                increment = sequence.increment,
                name = Sql::from_server(sequence.name.clone()),
                behind = if sequence.increment > 0 { "<=" } else { ">=" },
                condition
            )
        };
        let Some(key) = filled.target(&course)? else { continue };
        let mut in_any_case = Some(key);
        if std::mem::take(&mut course.is_unused) {
            filled.follow(&mut course)?;
            in_any_case = course.passed();
        }
        statements.extend((in_any_case != Some(key)).then(|| statement(key, " AND NOT is_called")));
        statements.extend(in_any_case.map(|key| statement(key, "")));
    }
    Ok(statements)
}
