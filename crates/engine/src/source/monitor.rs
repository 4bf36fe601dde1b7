//! Looks through a mapped table's source for the rows that could not be written.

use serde::Deserialize;

use super::mapping::flaw_name;
use super::mapping::parts::{Dictionary, MappedValue, Mapping};
use super::misfits::shown_inputs;
use super::sources::Sources;
use crate::error::{Code, Error, Result};
use crate::model::{Column, Selection, Table, TablePair, Treatment, shown};
use crate::sql::Sql;
use crate::words::likeliest;

/// The most failing rows that are reported for one column.
const MAX_MISFITS: usize = 20;
/// The most values that are reported as missing from one column's dictionary. The commonest come first.
const MAX_MISSING: usize = 100;

#[derive(Default)]
pub struct MappingProblems {
    /// What stops a compare or an apply.
    pub errors: Vec<Error>,
    /// What blocks some rows.
    pub warnings: Vec<Error>,
}

/// A number of rows, with one of them as an example.
#[derive(Deserialize)]
struct Group {
    rows: i64,
    example: String,
}

impl Group {
    fn rows(&self) -> String {
        format!("{} {}", self.rows, if self.rows == 1 { "row" } else { "rows" })
    }
}

impl Sources<'_> {
    pub fn monitor(&self, table: &Table) -> Result<MappingProblems> {
        let mapping = self.mapping(table)?;
        let mut found =
            MappingProblems { errors: self.misfits(&mapping, MAX_MISFITS)?, warnings: Vec::new() };
        for (place, value) in mapping.values.iter().enumerate() {
            if let Some(MappedValue::Formula(formula, Some(dictionary))) = value {
                let values = sql!(
                    "SELECT ({value})::text FROM {rows} t WHERE {picks}",
                    value = formula.sql,
                    rows = self.staged(&mapping)?,
                    picks = mapping.condition()
                );
                // An error is dropped here, since a formula that fails has been reported already.
                let missing =
                    crate::session::subtransaction(|| missing(&table.columns()[place], dictionary, &values))?;
                found.warnings.extend(missing.unwrap_or_default());
            }
        }
        if found.errors.is_empty() {
            let pair = self.pair_at(table, true)?;
            found.errors.extend(self.collisions(&mapping)?);
            found.errors.extend(violations(&pair)?);
            for (column, flaw) in pair
                .lookups
                .iter()
                .filter(|lookup| !matches!(mapping.values[lookup.0], Some(MappedValue::Formula(_, Some(_)))))
            {
                let rows =
                    group(flaw, &sql!("{from} t WHERE {flaw} IS NOT NULL", from = pair.source.from, flaw))?;
                found.warnings.extend(rows.map(|rows| {
                    Error::warning(format!("\"{}\" cannot be translated in {}", table.columns()[*column].name, rows.rows()))
                        .detail(rows.example)
                        .hint("Such rows are blocked. The row that they mean must be at the source, with a key of its own.")
                }));
            }
        }
        Ok(found)
    }

    /// An error if source rows that differ in the inputs of the key are mapped to the same key.
    fn collisions(&self, mapping: &Mapping) -> Result<Option<Error>> {
        let table = &mapping.table;
        if table.key.is_empty() {
            return Ok(None);
        }
        let (columns, inputs) = (table.shown_key(), sql!("\"syncunit inputs\""));
        let view = self.mapped_here(mapping, &[(shown_inputs(mapping, columns), inputs)])?;
        let key = || {
            columns.iter().map(|&column| sql!("t.{name}", name = Sql::name(&table.columns()[column].name)))
        };
        let flaws = view.lookups.iter().filter(|column| columns.contains(column));
        let twins = sql!(
            "(SELECT min(\"syncunit inputs\") || ' and ' || max(\"syncunit inputs\") || ' both become ' || {shown} AS example
              FROM {from} t WHERE {known} GROUP BY {key} HAVING min(\"syncunit inputs\") <> max(\"syncunit inputs\")) t",
            shown = shown(key()), from = view.from, key = Sql::list(key()),
            known = Sql::all(flaws.map(|&column| sql!("{flaw} IS NULL", flaw = flaw_name(column))).chain(table.filter())));
        Ok(group(&sql!("example"), &twins)?.map(|twins| {
            Error::new(
                Code::UniqueViolation,
                format!("the mapping sends several source keys to one, for {} here", twins.rows()),
            )
            .detail(twins.example)
            .hint("Map the key so that it stays unique, or leave rows out with a source_filter.")
        }))
    }
}

/// Counts the rows and picks an example, or returns `None` if there are none. `rows` is the text after FROM.
fn group(example: &Sql, rows: &Sql) -> Result<Option<Group>> {
    let query = sql!(
        "SELECT count(*) AS rows, min({example} COLLATE \"C\") AS example FROM {rows} HAVING count(*) > 0",
        example,
        rows
    );
    Ok(crate::session::joining_spools(|| query.rows())?.pop())
}

fn missing(column: &Column, dictionary: &Dictionary, values: &Sql) -> Result<Vec<Error>> {
    let groups: Vec<Group> = sql!(
        "SELECT count(*) AS rows, value AS example FROM ({values}) v(value) WHERE NOT {json} ? value
         GROUP BY value ORDER BY 1 DESC, value COLLATE \"C\" LIMIT {most} + 1",
        values,
        json = dictionary.json,
        most = MAX_MISSING
    )
    .rows()?;
    let labels = sql!("SELECT enumlabel::text FROM pg_enum WHERE enumtypid = {ty}::oid", ty = column.ty.oid)
        .column_of_texts()?;
    let Dictionary { name, entries, .. } = dictionary;
    let targets = || entries.values().flatten().chain(&labels).map(String::as_str);
    let problem = |(n, group): (usize, &Group)| {
        if n == MAX_MISSING {
            return Error::warning(format!(
                "dictionary \"{name}\" lacks more values of column \"{}\"",
                column.name
            ))
            .hint("Add those above, and check again.");
        }
        let like = likeliest(&group.example, entries.keys().map(String::as_str).chain(targets()));
        let value = like.and_then(|like| entries.get(like).map_or(Some(like), Option::as_deref));
        let theirs = Sql::text(&group.example);
        let call = sql!(
            "SELECT syncunit_map_value({name}, {theirs}, {value});",
            name = Sql::text(name),
            theirs,
            value = Sql::text(value.unwrap_or("..."))
        );
        let message = format!(
            "dictionary \"{name}\" has no entry for {} in column \"{}\", which blocks {}",
            theirs.as_str(),
            column.name,
            group.rows()
        );
        Error::warning(message).hint(call.as_str())
    };
    Ok(groups.iter().enumerate().map(problem).collect())
}

/// The NOT NULL and CHECK constraints that the source's values alone would break.
fn violations(pair: &TablePair) -> Result<Vec<Error>> {
    #[derive(Deserialize)]
    struct Check {
        name: String,
        holds: Sql,
    }
    let (table, mut written) =
        (pair.table(), pair.treatments.with(&[Treatment::Synced, Treatment::InsertOnly]));
    written.retain(|&column| table.fill(column).is_none());
    let mut checks: Vec<Check> = sql!(
        "SELECT format('CHECK constraint \"%s\"', conname) AS name, pg_get_expr(conbin, conrelid) AS holds FROM pg_constraint
         WHERE conrelid = {table}::oid AND contype = 'c' AND conkey::int8[] <@ {numbers} ORDER BY conname",
        table = table.oid(), numbers = Sql::ints(written.iter().map(|&column| table.columns()[column].number))).rows()?;
    checks.extend(
        written.iter().map(|&column| &table.columns()[column]).filter(|column| column.not_null).map(
            |column| Check {
                name: format!("the NOT NULL of column \"{}\"", column.name),
                holds: sql!("num_nulls({name}) = 0", name = Sql::name(&column.name)),
            },
        ),
    );
    let values = pair.readings.iter().map(|reading| {
        let column = pair.treatments.column(reading.column);
        sql!("{value} AS {name}", value = column.cast(&reading.sent), name = Sql::name(&column.name))
    });
    let rows = sql!(
        "SELECT {values} FROM {from} t WHERE {inside} AND {flaw}::text IS NULL",
        values = Sql::list(values),
        from = pair.source.from,
        inside = pair.source.condition(&Selection::All),
        flaw = pair.flaw()
    )
    .join_spools()?;
    let key = shown(table.names(&pair.treatments.shown()).into_iter().map(Sql::name));
    let broken = |Check { name, holds }: Check| {
        Ok(group(&key, &sql!("{rows} t WHERE NOT ({holds})", rows, holds))?.map(|rows| {
            Error::new(Code::CheckViolation, format!("{} would break {name}", rows.rows()))
                .detail(format!("one is {}", rows.example))
                .hint("Change the values or the mapping, or leave the rows out with a source_filter.")
        }))
    };
    checks.into_iter().map(broken).filter_map(Result::transpose).collect()
}
