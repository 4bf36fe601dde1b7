//! Finds the source rows that a mapping fails on. It runs the mapping here, one column at a time.

use std::collections::HashSet;

use itertools::Itertools;

use super::convert;
use super::convert::Given;
use super::mapping::parts::{MappedValue, Mapping};
use super::sources::Sources;
use crate::error::{Code, Error, Result};
use crate::model::{Entity, shown};
use crate::session;
use crate::session::Spool;
use crate::sql::Sql;

/// The SQLSTATE classes that a formula or a conversion can raise for a bad value.
const OF_A_VALUE: [&str; 6] = ["22", "23", "2F", "38", "39", "P0"];

impl Sources<'_> {
    /// Runs `work`, which reads the entity's source. If that fails on a mapping, the error says where, and
    /// the source keeps its snapshot.
    pub fn explained<T>(&self, entity: &Entity, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        if !entity.tables.iter().any(|table| table.is_mapped() && !table.is_history()) {
            return work();
        }
        let error = match self.attempt(entity, &mut work)? {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        for table in entity.tables.iter().filter(|table| table.is_mapped() && error.is_of_class(&OF_A_VALUE))
        {
            if let Ok(Some(misfit)) =
                self.attempt(entity, || Ok(self.misfits(&self.mapping(table)?, 1)?.into_iter().next()))?
            {
                return Err(misfit);
            }
        }
        Err(match entity.config.scope.is_empty() || error.message.contains(entity.name()) {
            true => error,
            false => error.during(format!("could not compare entity \"{}\"", entity.name())),
        })
    }

    /// Returns an error for each source row that the mapping fails on. It looks at the first `tries` failing rows of
    /// each column, and reports the same input values only once.
    pub(super) fn misfits(&self, mapping: &Mapping, tries: usize) -> Result<Vec<Error>> {
        let table = &mapping.table;
        let picked = sql!(
            "SELECT * FROM {rows} t WHERE {picks}",
            rows = self.staged(mapping)?,
            picks = mapping.condition()
        );
        let rows = match session::subtransaction(|| picked.to_spool())? {
            Ok(rows) => rows,
            Err(error) => {
                let message = format!(
                    "the source_filter of table {} in entity \"{}\" failed",
                    table.shown(),
                    table.config.entity
                );
                return Ok(vec![error.during(message).or_hint("Change it with syncunit_set_table.")]);
            }
        };
        let mut misfits = Vec::new();
        for (place, column) in
            table.columns().iter().enumerate().filter(|(_, column)| !table.ignores(&column.name))
        {
            let (mut start, mut seen) = (0, HashSet::new());
            for _ in 0..tries {
                let Some((row, error)) = first_misfit(mapping, place, &rows, start)? else { break };
                let show = |columns: &[usize]| {
                    let query = sql!(
                        "SELECT {shown} FROM (TABLE {rows} OFFSET {row} LIMIT 1) t",
                        shown = shown_inputs(mapping, columns),
                        rows,
                        row
                    );
                    query.first_text().map(Option::unwrap_or_default)
                };
                if seen.insert(show(&[place])?) {
                    let detail = format!(
                        "It fails on the source's {}.",
                        show(&[table.shown_key(), &[place]].concat())?
                    );
                    let error = error.during(format!("{} failed", mapping.shown(&column.name)));
                    let detail = format!("{}\n{detail}", error.detail.as_deref().unwrap_or_default());
                    misfits.push(
                        error.detail(detail).hint(
                            "Change the value or the mapping, or leave the row out with a source_filter.",
                        ),
                    );
                }
                start = row + 1;
            }
        }
        Ok(misfits)
    }
}

/// A text such as `(id, power_hp)=(7, 0)`, which shows what these columns read of the input row `t`.
pub(super) fn shown_inputs(mapping: &Mapping, columns: &[usize]) -> Sql {
    let values = columns.iter().filter_map(|&column| mapping.values[column].as_ref());
    let reads = values
        .flat_map(|value| value.reads().iter().map(move |&place| (place, value)))
        .unique_by(|read| read.0)
        .collect_vec();
    if reads.is_empty() {
        return Sql::text("row");
    }
    let names = reads.iter().map(|read| &mapping.inputs[read.0].name).join(", ");
    let values = reads.iter().map(|&(place, value)| Mapping::input(value, &mapping.inputs[place], place));
    sql!("{names} || {values}", names = Sql::text(&format!("({names})=")), values = shown(values))
}

/// The place of the first of `rows`, from `start` on, that gives the column no value which it can hold.
fn first_misfit(
    mapping: &Mapping,
    place: usize,
    rows: &Spool,
    start: usize,
) -> Result<Option<(usize, Error)>> {
    let (table, column) = (&mapping.table, &mapping.table.columns()[place]);
    let view = mapping.mapped(&sql!("(TABLE {rows} OFFSET {start})", rows, start), true, &[]);
    let Some(theirs) = &view.columns[place] else { return Ok(None) };
    let reading = convert::reading(place, column, Given::of(mapping, place, theirs, true));
    let (value, loses) = match (&mapping.values[place], reading.filter(|it| !it.0.is_converted_here)) {
        (Some(MappedValue::Id(..)), _) | (_, None) => (theirs.value(), None),
        (_, Some((reading, _))) => (
            sql!("({sent})::{ty}", sent = column.as_declared(&reading.sent), ty = column.declared_type),
            reading.loses,
        ),
    };
    // Each row gives a result, so the number of results before an error tells which row has failed.
    let query = sql!(
        "SELECT CASE WHEN {inside} AND {theirs} IS DISTINCT FROM NULL THEN num_nulls({value}) + 2 * ({loses} IS TRUE)::int END FROM {from} t",
        inside = Sql::all(table.filter()),
        theirs = theirs.value(),
        value,
        loses = Sql::any(loses),
        from = view.from
    );
    let mut row = start;
    let scanned = session::subtransaction(|| {
        query.each(|result| {
            if result.int(0) >= Some(2) {
                return Err(Error::new(
                    Code::DataException,
                    format!("the value would be cut or rounded to {}", column.ty.name.as_str()),
                ));
            }
            row += 1;
            Ok(())
        })
    })?;
    Ok(scanned.err().map(|error| (row, error)))
}
