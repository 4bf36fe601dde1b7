//! Checks that the rows came out as they were written, which a trigger or a rule can prevent.

use super::current::current_rows;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Changes, Graph, Role};
use crate::pg::{self, Spool, Value, progress};
use crate::sql::Sql;
use crate::words::Op;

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
pub fn read_back(
    catalog: &Catalog,
    changes: &Changes,
    graph: &Graph,
    rewritten: &Spool,
) -> Result<Vec<Spool>> {
    let (roles, table) = (&changes.roles, changes.table());
    let (compared, none) = (roles.with(&[Role::Synced]), Sql::default());
    let look_up =
        |ops: &[Op]| changes.to_look_up(ops).map(|rows| current_rows(roles, &rows, &none)).transpose();
    // `place` is NULL for a row that is missing, or still there.
    let wrong = Spool::of("id int8, place int8")?;
    if let Some(left) = look_up(&[Op::Delete])? {
        wrong.extend(&sql!("SELECT id, NULL::int8 FROM {left}", left))?;
    }
    // Each by itself, so that the rows come in order.
    let came_out: Vec<_> = [look_up(&[Op::Insert])?, look_up(&[Op::Update])?].into_iter().flatten().collect();
    let (mut new, mut currents) =
        (changes.new.reader(), came_out.iter().map(Spool::reader).collect::<Vec<_>>());
    while let Some(id) = new.id() {
        match currents.iter_mut().position(|current| current.seek(id)) {
            None => wrong.push(&[Value::Int(id), Value::Null])?,
            Some(found) => {
                let mut differing = compared
                    .iter()
                    .filter(|&column| !new.same(&currents[found], Changes::FIRST_VALUE + column));
                differing.try_for_each(|&column| wrong.push(&[Value::Int(id), Value::Int(column as i64)]))?;
            }
        }
        new.advance();
    }
    progress::advance((changes.new.len() + changes.count(Op::Delete)) as i64);
    if wrong.is_empty() {
        return Ok(came_out);
    }
    let wrong = sql!(
        "SELECT id, {key} AS key, s.op, place FROM {wrong} JOIN {rows} s USING (id)",
        key = roles.shown_key("s"),
        wrong,
        rows = changes.rows()
    )
    .join_spools()?;
    let surprises = sql!(
        "SELECT DISTINCT ON (place) id, key, op, place, count(*) OVER (PARTITION BY place)
         FROM {wrong} ORDER BY place NULLS FIRST, id",
        wrong
    );
    let is_vital = |column: usize| {
        let mut ends = catalog.references.iter().flat_map(|reference| [&reference.from, &reference.to]);
        roles.key().contains(&column)
            || ends.any(|end| end.root == table.oid() && end.columns.contains(&roles.column(column).name))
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
                    Error::warning(message)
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
    rewritten.extend(&sql!("SELECT DISTINCT id FROM {wrong}", wrong))?;
    Ok(came_out)
}
