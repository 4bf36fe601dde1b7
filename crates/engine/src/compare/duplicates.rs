//! Refuses a declared key that two rows have.

use crate::error::{Code, Error, Result};
use crate::model::{Flaw, Selection, Side, TablePair, numbered, shown};
use crate::sql::Sql;

/// Looks for a duplicate on both sides, in a key that no index enforces.
pub fn check_key(pair: &TablePair) -> Result<()> {
    if pair.treatments.is_keyless() || (pair.table().key_enforced && !pair.table().is_mapped()) {
        return Ok(());
    }
    refuse_duplicates_here(pair, &Selection::All)?;
    let has_key = pair.flaw().map(|flaw| sql!("NOT {lacks}", lacks = Flaw::Key.is(&flaw)));
    let rows = Selection::Matching([Sql::default(), Sql::all(has_key)]);
    let side = Side { adrift: None, ..(*pair.source).clone() };
    refuse_duplicates(&side, &rows, "at the source", |query| pair.server.texts(query))
}

/// Fails if two of the destination's rows have the same key. The merge notices the source's duplicates by itself.
pub(super) fn refuse_duplicates_here(pair: &TablePair, selection: &Selection) -> Result<()> {
    if pair.treatments.is_keyless() || pair.table().key_enforced {
        return Ok(());
    }
    refuse_duplicates(&pair.destination, selection, "here", |query| query.column_of_texts())
}

fn refuse_duplicates(
    side: &Side,
    selection: &Selection,
    whereabouts: &str,
    run: impl Fn(&Sql) -> Result<Vec<String>>,
) -> Result<()> {
    let key = || numbered("", "v", side.table.key.len());
    let found = run(&sql!(
        "SELECT {shown} FROM (SELECT {values} FROM {from} t WHERE {condition}) t GROUP BY {key} HAVING count(*) > 1 LIMIT 1",
        shown = shown(key()),
        values = side.values(&side.table.key, "v"),
        from = side.from,
        condition = side.condition(selection),
        key = Sql::list(key())
    ))?;
    found.first().map_or(Ok(()), |key| Err(duplicate(side, key, whereabouts)))
}

pub(super) fn duplicate(side: &Side, key: &str, whereabouts: &str) -> Error {
    let table = &side.table;
    Error::new(Code::UniqueViolation, format!("table {} has a duplicate key {whereabouts}", table.shown()))
        .detail(format!("Key ({})={key} occurs more than once.", table.names(&table.key).join(", ")))
        .hint(
            match side.number == 1
                && table
                    .key
                    .iter()
                    .any(|&column| table.config.options.mappings.contains_key(&table.columns()[column].name))
            {
                true => "The key's mapping may send two source keys to one. syncunit_check shows which.",
                false => "Remove the duplicate, or choose another key with syncunit_set_table.",
            },
        )
}
