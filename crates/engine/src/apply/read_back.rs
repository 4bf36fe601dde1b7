//! Checks that the rows came out as they were written, which a trigger or a rule can prevent.

use super::current::{found_rows, outside, without};
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Changes, Graph, Pending, Refusal, Treatment};
use crate::session::{Spool, Value, progress, side_by_side};
use crate::sql::Sql;
use crate::words::Op;
use std::collections::BTreeMap;

/// How the rows of an apply came out other than they were written.
pub struct Surprises {
    /// The `id` of the changes whose rows are different, but harmlessly so.
    pub rewritten: Spool,
    /// One for each column in which that happened.
    pub warnings: Vec<Error>,
    /// The rows that are missing or still there, or that have another key or reference.
    pub refusals: Vec<Refusal>,
}

impl Surprises {
    fn none() -> Result<Self> {
        Ok(Self { rewritten: Spool::of_ids([])?, warnings: Vec::new(), refusals: Vec::new() })
    }
}

/// Returns each table's rows as they came out, in the shape of `Changes`.
pub fn read_back(
    catalog: &Catalog,
    pending: &BTreeMap<usize, Pending>,
    graph: &Graph,
) -> Result<(BTreeMap<usize, Vec<Spool>>, Surprises)> {
    let tables = side_by_side(pending, |(&index, table)| {
        let mut surprises = Surprises::none()?;
        Ok((index, of_table(catalog, table, graph, &mut surprises)?, surprises))
    })?;
    let (mut came_out, mut all) = (BTreeMap::new(), Surprises::none()?);
    for (index, rows, surprises) in tables {
        came_out.insert(index, rows);
        all.rewritten.append(&surprises.rewritten)?;
        all.warnings.extend(surprises.warnings);
        all.refusals.extend(surprises.refusals);
    }
    Ok((came_out, all))
}

fn of_table(
    catalog: &Catalog,
    pending: &Pending,
    graph: &Graph,
    surprises: &mut Surprises,
) -> Result<Vec<Spool>> {
    let changes = &pending.changes;
    let treatments = &changes.treatments;
    let compared = treatments.with(&[Treatment::Synced]);
    let look_up = |ops: &[Op]| changes.to_look_up(ops).map(|rows| found_rows(pending, &rows)).transpose();
    // `place` is NULL for a row that is missing, or still there.
    let wrong = Spool::of(columns!(id: INT8, place: INT8))?;
    let mut marked = None;
    if let Some(left) = look_up(&[Op::Delete])?.filter(|left| !left.is_empty()) {
        // A trigger or rule may turn a delete into a mark. That will do if it takes the row out of the filter.
        let outside = marked.insert(outside(treatments, &left)?);
        wrong.extend(&sql!("SELECT id, NULL::int8 FROM {left}", left = without(&left, outside)?))?;
        surprises.rewritten.extend(&sql!("SELECT DISTINCT id FROM {outside}", outside = *outside))?;
    }
    // Each by itself, so that the rows come in order.
    let mut came_out: Vec<_> =
        [look_up(&[Op::Insert])?, look_up(&[Op::Update])?].into_iter().flatten().collect();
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
    came_out.extend(marked);
    if !wrong.is_empty() {
        judge(catalog, changes, graph, &wrong, surprises)?;
    }
    Ok(came_out)
}

#[derive(serde::Deserialize)]
struct Difference {
    id: i64,
    key: String,
    op: String,
    /// `None` if the row is missing, or still there.
    place: Option<usize>,
    count: i64,
}

/// `wrong` has `id, place`.
fn judge(
    catalog: &Catalog,
    changes: &Changes,
    graph: &Graph,
    wrong: &Spool,
    surprises: &mut Surprises,
) -> Result<()> {
    let (treatments, table) = (&changes.treatments, changes.table());
    let vital: Vec<_> =
        treatments.all().into_iter().filter(|&column| treatments.is_vital(catalog, column)).collect();
    let named = sql!(
        "SELECT id, {key} AS key, s.op, place FROM {wrong} JOIN {rows} s USING (id)",
        key = treatments.shown_key("s"),
        wrong,
        rows = changes.rows()
    );
    let differences = sql!(
        "SELECT * FROM (SELECT *, count(*) OVER w, min(id) OVER w AS first FROM {named} WINDOW w AS (PARTITION BY place)) d
         WHERE id = first OR (place = ANY ({vital})) IS NOT FALSE ORDER BY place NULLS FIRST, id",
        named = named.join_spools()?,
        vital = Sql::ints(vital.iter().map(|&column| column as i64))
    );
    for Difference { id, key, op, place, count } in differences.rows()? {
        let unit = graph.place(id).map_or(0, |place| graph.node(place).unit);
        let row = format!("{} {key}", table.shown());
        let detail = match place.map(|column| (vital.contains(&column), &treatments.column(column).name)) {
            None if op == "delete" => format!("{row} is still there after its delete."),
            None => format!("{row} is missing after its {op}."),
            Some((true, name)) => format!("{row} came out with another \"{name}\"."),
            Some((false, name)) => {
                let message = format!(
                    "column \"{name}\" of table {} came out different than it was written",
                    table.shown()
                );
                let hint = match table.config.is_production {
                    true => "A trigger may have set it. Check the restored rows.",
                    false => {
                        "If a trigger sets it, list it in ignore, or every verify will count it. Where it has kept its old value, the next compare lists the change again."
                    }
                };
                let detail = format!("Rows affected: {count}, the first being {key} of unit {unit}.");
                surprises.warnings.push(Error::warning(message).detail(detail).hint(hint));
                continue;
            }
        };
        let error = Error::new(
            Code::TriggeredDataChangeViolation,
            format!("unit {unit} did not come out as it was written"),
        )
        .detail(detail)
        .hint("Nothing was applied. A trigger or a rule may have changed or redirected the write.");
        surprises.refusals.push(Refusal { change: id, unit, error });
    }
    surprises.rewritten.extend(&sql!("SELECT DISTINCT id FROM {wrong}", wrong))
}
