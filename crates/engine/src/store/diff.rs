//! Shows stored changes column by column.

use itertools::Itertools;

use super::load::StoredRun;
use super::review::concerning;
use crate::error::Result;
use crate::model::{ChangeSet, Changes, Graph, Treatment, same_form, to_text};
use crate::session;
use crate::session::{LargeValue, Spool, as_keeper};
use crate::sql::Sql;

/// The largest value that a diff shows. The text of a `bytea` is twice its size, and the old and the new text must fit
/// into a row of 1 GB.
pub const MAX_SHOWN_MB: usize = 200;

/// Returns the rows of a diff. An insert or a delete shows every compared column, and an update the columns that
/// differ. A value of more than `most_mb` is replaced by a note of its size.
///
/// `parts` has `id, place, changed, keep`, where -1 is a whole row, and `labels` has `id, place, is_new, label`.
/// `attachments` has `id, name, old_value, new_value`.
pub fn diff(
    run: &StoredRun,
    graph: &Graph,
    wanted: &[bool],
    all: &ChangeSet,
    [parts, labels, attachments]: [&Spool; 3],
    most_mb: usize,
) -> Result<Spool> {
    let values =
        Spool::of(columns!(id: INT8, place: INT8, column_name: TEXT, old_value: TEXT, new_value: TEXT))?;
    for changes in all.values() {
        let query = values_of(changes, most_mb);
        session::as_role(run.owner, || {
            session::with_caller_settings(
                |name| [c"TimeZone", c"lc_monetary"].contains(&name),
                || values.extend(&query),
            )
        })?;
    }
    let concerned = concerning(run, graph.picked(wanted));
    let ids = Spool::of_ids(graph.picked(wanted).map(|node| node.id))?;
    let query = sql!(include_str!("diff.sql"), values, ids, parts, labels, attachments, concerned);
    as_keeper(|| query.join_spools())
}

/// A query for the changes' values. Only the values that differ are printed, so a value that stays as it is may be of
/// any size.
fn values_of(changes: &Changes, most_mb: usize) -> Sql {
    let treatments = &changes.treatments;
    let columns = [treatments.with(&[Treatment::Synced, Treatment::InsertOnly]), treatments.table.fills()]
        .concat()
        .into_iter()
        .unique()
        .collect_vec();
    let differences = columns.iter().map(|&column| {
        sql!(
            "({column}::int8, {name}, CASE WHEN o.op IS NULL OR n.op IS NULL THEN true ELSE NOT {same} END)",
            column,
            name = Sql::text(&treatments.column(column).name),
            same = same_form(treatments.of_row("o", &[column]), treatments.of_row("n", &[column]))
        )
    });
    let text = |alias: &'static str, rows: &Spool| {
        let too_large = rows.large_values((most_mb << 20) + 1);
        let notes = too_large.iter().map(|LargeValue { id, column, bytes }| {
            let note =
                format!("(a value of {} MB; the limit to show one is {most_mb} MB)", bytes.div_ceil(1 << 20));
            let column = column - Changes::FIRST_VALUE;
            sql!("WHEN (id, v.place) = ({id}, {column}) THEN {note}", id, column, note = Sql::text(&note))
        });
        let texts = columns.iter().map(|&column| {
            let mut text = to_text(&treatments.of_row(alias, &[column])[0], &treatments.column(column).ty);
            if let Some(fill) = treatments.table.fill(column) {
                let note = Sql::text(&format!("(filled in by the apply: {})", fill.as_str()));
                text = sql!("CASE {alias}.op WHEN 'insert' THEN {note} ELSE {text} END", alias, note, text);
            }
            sql!("WHEN v.place = {column} THEN {text}", column, text)
        });
        sql!("CASE {all} END", all = Sql::join(" ", notes.chain(texts)))
    };
    sql!(
        "SELECT id, v.place, v.name, {old_text}, {new_text}
         FROM {old} o FULL JOIN {new} n USING (id), LATERAL (VALUES {differences}) v(place, name, differs)
         WHERE v.differs",
        old_text = text("o", &changes.old),
        new_text = text("n", &changes.new),
        old = changes.old,
        new = changes.new,
        differences = Sql::list(differences)
    )
}
