//! Checks that the rows came out as they were written, which a trigger or a rule can prevent.

use super::current::current_rows;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Changes, Graph, Role, same_form};
use crate::pg::{self, Spool};
use crate::sql::Sql;

#[derive(serde::Deserialize)]
struct Surprise {
    id: i64,
    key: String,
    op: String,
    /// `None` if the row is missing, or still there.
    place: Option<usize>,
    count: i64,
}

/// Returns the rows as they came out, in the shape of `Changes`. Adds the changes whose rows are
/// different, but harmlessly so, to `rewritten`.
pub fn read_back(catalog: &Catalog, changes: &Changes, graph: &Graph, rewritten: &Spool) -> Result<Spool> {
    let current = current_rows(changes)?;
    let (roles, table) = (&changes.roles, changes.table());
    let compared = roles.with(&[Role::Synced]);
    let same = |columns: &[usize]| same_form(roles.of_row("s", columns), roles.of_row("c", columns));
    let differing = compared
        .iter()
        .map(|&column| sql!("CASE WHEN NOT {same} THEN {column} END", same = same(&[column]), column));
    let wrong = sql!(
        "SELECT id, {key} AS key, s.op,
                CASE WHEN c.op IS NULL OR s.op = 'delete' THEN '{NULL}' ELSE array_remove(ARRAY[{differing}]::int[], NULL) END AS places
         FROM {rows} s LEFT JOIN {current} c USING (id)
         WHERE CASE WHEN s.op = 'delete' THEN c.op IS NOT NULL ELSE c.op IS NULL OR NOT {same} END",
        key = roles.shown_key("s"),
        differing = Sql::list(differing),
        rows = changes.rows(),
        current,
        same = same(&compared)
    )
    .join_spools()?;
    let surprises = sql!(
        "SELECT DISTINCT ON (place) id, key, op, place, count(*) OVER (PARTITION BY place)
         FROM {wrong}, unnest(places) place ORDER BY place NULLS FIRST, id",
        wrong
    );
    let is_vital = |column: usize| {
        let mut ends = catalog.references.iter().flat_map(|reference| [&reference.from, &reference.to]);
        roles.key().contains(&column)
            || ends
                .any(|end| end.table == Some(table.index) && end.columns.contains(&roles.column(column).name))
    };
    for Surprise { id, key, op, place, count } in surprises.rows()? {
        let unit = graph.place(id).map_or(0, |place| graph.node(place).unit);
        let row = format!("{} {key}", table.shown());
        let detail = match place {
            None if op == "delete" => format!("{row} is still there after its delete."),
            None => format!("{row} is missing after its {op}."),
            Some(column) if is_vital(column) => {
                format!("{row} came out with another \"{}\".", roles.column(column).name)
            }
            Some(column) => {
                let name = &roles.column(column).name;
                let message = format!(
                    "column \"{name}\" of table {} came out different than it was written",
                    table.shown()
                );
                pg::warning(
                    Error::new(Code::ERRCODE_WARNING, message)
                        .detail(format!("Rows affected: {count}, the first being {key} of unit {unit}."))
                        .hint(
                            match table.config.is_production {
true => "A trigger may have set it. Check the restored rows.",
false => "If a trigger sets it, list it in ignore, or every compare will show it again.", }
                        ),
                );
                continue;
            }
        };
        return Err(Error::new(
            Code::ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION,
            format!("unit {unit} did not come out as it was written"),
        )
        .detail(detail)
        .hint("Nothing was applied. A trigger or a rule may have changed or redirected the write."));
    }
    rewritten.extend(&sql!("SELECT id FROM {wrong}", wrong))?;
    Ok(current)
}
