//! The method that trusts the log of writes: only the keys that either side has written are merged.

use itertools::Itertools;

use super::keys::{NO_KEYS, keys_of, text_arrays};
use crate::error::Result;
use crate::model::{Keys, Logged, Side, TablePair, Writes, numbered};
use crate::sql::Sql;

/// Gathers the table's logged keys. `parts` are queries for keys, as the texts `u1, u2, ...` and an `at`. A child whose
/// rows follow their parent in and out of a filter also needs the keys logged for the `parent`.
pub fn logged(pair: &TablePair, mut parts: Vec<Sql>, parent: Option<&Logged>, most: usize) -> Result<Logged> {
    let (table, width) = (pair.table(), pair.table().key.len());
    let follows = table.follows_scope
        || table
            .parent_join
            .as_ref()
            .is_some_and(|join| join.parent.is_filtered() || join.parent.is_picked());
    let parent = parent.filter(|logged| follows && !matches!(logged, Logged::Nothing));
    match parent {
        Some(Logged::Gap(why)) => return Ok(Logged::Gap(why.clone())),
        None if parts.is_empty() => return Ok(Logged::Nothing),
        _ if width == 0 => return Ok(Logged::Gap("it has no key, and may have been written".to_owned())),
        Some(Logged::Keys(keys)) => {
            let ours = below(&pair.destination, keys, most).column_of_texts()?;
            for arrays in [ours, pair.server.texts(&below(&pair.source, keys, most))?] {
                let Some(part) = unnested(&arrays) else { return Ok(Logged::Gap(NO_KEYS.to_owned())) };
                parts.push(part);
            }
        }
        _ => {}
    }
    // In a shared table, the logged keys of other scopes do not concern this source.
    let in_scope = table.scope.iter().filter_map(|(column, value)| {
        let (place, ty) = (table.key.iter().position(|key| key == column)?, &table.columns()[*column].ty);
        let given = sql!("u{n}::{ty}", n = place + 1, ty = ty.bare);
        Some(pair.destination.equal(
            &[*column],
            [given].into_iter(),
            [sql!("{value}::{ty}", value, ty = ty.bare)].into_iter(),
        ))
    });
    let rows = sql!(
        "SELECT DISTINCT {texts} FROM ({parts}) k({names}) WHERE {in_scope} LIMIT {most} + 1",
        texts = Sql::list(numbered("", "u", width).map(|name| sql!("{name} COLLATE \"C\"", name))),
        parts = Sql::join(" UNION ALL ", parts.iter().map(|part| sql!("({part})", part)).collect_vec()),
        names = Sql::list(numbered("", "u", width)),
        in_scope = Sql::all(in_scope),
        most
    )
    .to_spool()?;
    Ok(match rows.len() {
        0 => Logged::Nothing,
        count if count > most => Logged::Gap(Writes::TOO_MANY.to_owned()),
        _ => keys_of(&sql!("TABLE {rows}", rows), width, most)?
            .map_or(Logged::Gap("a written key holds a NULL".to_owned()), Logged::Keys),
    })
}

/// Turns the result of `text_arrays` into a query that `logged` takes as one of its parts.
pub fn unnested(arrays: &[String]) -> Option<Sql> {
    let list = Sql::list(arrays.iter().map(|array| Sql::text_array(array)));
    (!arrays.is_empty()).then(|| sql!("SELECT *, NULL::int8 FROM unnest({list})", list))
}

/// The keys of one side's rows whose parent has one of these keys.
fn below(side: &Side, keys: &Keys, most: usize) -> Sql {
    let (parent, join) = side.parent.as_ref().zip(side.table.parent_join.as_ref()).expect("it is a child");
    let ours = join.columns.iter().map(|&column| side.value(column).clone());
    let rows = sql!(
        "SELECT {key} FROM {from} t
         WHERE EXISTS (SELECT FROM (SELECT {linked} FROM {parents} t WHERE {is_logged}) p WHERE {equal})",
        key = side.values(&side.table.key, "u"),
        from = side.from,
        linked = parent.values(&join.parent_columns, "v"),
        parents = parent.from,
        is_logged = parent.has_any(&parent.table.key, keys),
        equal = parent.equal(&join.parent_columns, numbered("p.", "v", join.columns.len()), ours)
    );
    text_arrays(&rows, side.table.key.len(), most)
}
