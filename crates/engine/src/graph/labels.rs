//! Names a referenced row by the label of its instance.

use super::moves::{Move, Moves};
use crate::error::Result;
use crate::model::{Catalog, ChangeSet, Changes, Reference, Table, numbered, shown};
use crate::session;
use crate::session::Spool;
use crate::sql::Sql;

/// The table that a reference leads to, if its rows have labels.
pub fn labelled<'a>(catalog: &'a Catalog, reference: &Reference) -> Option<&'a Table> {
    let mut mains = catalog.tables_at(&reference.to).filter(|table| table.parent_join.is_none());
    mains.find(|table| catalog.entity_of(table).config.label.is_some()).map(|table| &**table)
}

/// Adds to each of `rows` the `label` of the row that it references. `rows` has the reference's values as `v1, v2,
/// ...`. The referenced row is looked for here first, and then among the `new` rows. Returns `None` if a value makes
/// the label fail.
pub fn with_labels(
    catalog: &Catalog,
    reference: &Reference,
    rows: &Spool,
    new: Option<&Changes>,
) -> Result<Option<Spool>> {
    let Some(label) =
        labelled(catalog, reference).map(|table| catalog.entity_of(table).label()).transpose()?.flatten()
    else {
        return Ok(None);
    };
    let (to, label) = (&reference.to, sql!(", left({label}, 100) COLLATE \"default\" AS label", label));
    let of_new = |changes: &Changes| {
        let named = to.select(&label, &changes.treatments.as_table("s"));
        sql!(
            "SELECT p.*, q.label, 2 AS rank FROM {rows} p JOIN (SELECT q.* FROM {new} s, LATERAL ({named}) q) q ON {finds}",
            rows,
            new = changes.new,
            named,
            finds = reference.finds_target("p", "q")
        )
        .join_spools()
    };
    let find = || {
        let found = sql!(
            "SELECT p.*, q.label, 1 AS rank FROM {rows} p JOIN ({here}) q ON {finds}",
            rows,
            here = to.select(&label, &to.from),
            finds = reference.finds_target("p", "q")
        )
        .to_spool()?;
        new.map(of_new).transpose()?.map_or(Ok(()), |more| found.append(&more))?;
        let values = Sql::list(numbered("", "v", to.values.len()));
        sql!(
            "SELECT * FROM (SELECT *, min(rank) OVER (PARTITION BY {values}) AS best FROM {found}) f WHERE rank = best AND label IS NOT NULL",
            values,
            found
        )
        .to_spool()
    };
    match session::subtransaction(find)? {
        Err(error) if error.is_of_class(&["22", "42"]) => Ok(None),
        found => found.map(Some),
    }
}

/// Returns `id, constraint_name, plain, named, target` for the changes whose reasons mention a referenced row. Readers
/// who can select the table `target` see the text `named` where a reason has the text `plain`. `remarked` has `id,
/// constraint_name`.
pub(super) fn in_reasons(catalog: &Catalog, changes: &ChangeSet, remarked: &Spool) -> Result<Spool> {
    let found = Spool::of(columns!(id: INT8, constraint_name: TEXT, plain: TEXT, named: TEXT, target: INT8))?;
    if remarked.is_empty() {
        return Ok(found);
    }
    let (moves, names) = (
        Moves::new(changes),
        sql!("SELECT DISTINCT constraint_name FROM {remarked}", remarked).column_of_texts()?,
    );
    for reference @ Reference { name, from, to, .. } in
        catalog.references.iter().filter(|it| names.contains(&it.name))
    {
        let Some(table) = labelled(catalog, reference) else { continue };
        let by_values = shown(numbered("p.", "v", to.values.len()));
        for (kind, end, key) in [
            (Move::Brings, from, by_values),
            (Move::GivesUp, to, moves.shown_key(to)),
            (Move::Keeps, to, moves.shown_key(to)),
        ] {
            let Some(moved) = moves.of(kind, end)? else { continue };
            let name = Sql::text(name);
            let rows = sql!(
                "SELECT * FROM {moved} WHERE id IN (SELECT id FROM {remarked} WHERE constraint_name = {name})",
                moved,
                remarked,
                name
            );
            let Some(rows) =
                with_labels(catalog, reference, &rows.join_spools()?, changes.get(&table.index))?
            else {
                continue;
            };
            found.extend(&sql!(
                "SELECT id, {name}::text, {start} || {key}, {start} || '\"' || label || '\" ' || {key}, {target}::int8 FROM {rows} p",
                name,
                start = Sql::text(&format!(" references {} ", to.shown)),
                key,
                target = to.root,
                rows
            ))?;
        }
    }
    Ok(found)
}
