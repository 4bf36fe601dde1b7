//! A full join of two sets of rows, in the client.

use super::rows::{Row, Rows, project};
use super::schema::{ForeignKey, Schema, Use};

/// A table, an operation and a key.
pub type Change = (usize, String, Row);

pub fn columns(schema: &Schema, t: usize, wanted: impl Fn(Use) -> bool) -> Vec<usize> {
    (0..schema.0[t].columns.len()).filter(|&column| wanted(schema.0[t].columns[column].usage)).collect()
}

/// The key, or else all that is compared.
pub fn key(schema: &Schema, t: usize) -> Vec<usize> {
    Some(schema.0[t].key.clone())
        .filter(|key| !key.is_empty())
        .unwrap_or_else(|| columns(schema, t, |usage| usage == Use::Compared))
}

fn is_filtered(schema: &Schema, t: usize) -> bool {
    schema.0[t].filter.is_some() || schema.parent(t).is_some_and(|parent| is_filtered(schema, parent))
}

pub fn is_inside(schema: &Schema, rows: &Rows, t: usize, row: &Row) -> bool {
    let table = &schema.0[t];
    let link =
        table.link.map(|link| &table.foreign_keys[link]).filter(|link| is_filtered(schema, link.target));
    table.filter.is_none_or(|column| row[column].as_deref() != Some("0"))
        && link.is_none_or(|link| {
            let mut parents = rows.0[link.target]
                .iter()
                .filter(|parent| project(parent, &link.target_columns) == project(row, &link.columns));
            parents.any(|parent| is_inside(schema, rows, link.target, parent))
        })
}

fn join(t: usize, key: &[usize], compared: &[usize], mut old: Vec<&Row>, new: Vec<&Row>) -> Vec<Change> {
    let mut changes = Vec::new();
    for row in new {
        let partner = old
            .iter()
            .position(|old| project(old, key) == project(row, key))
            .map(|place| old.swap_remove(place));
        match partner {
            None => changes.push((t, "insert".to_owned(), project(row, key))),
            Some(old) if project(old, compared) != project(row, compared) => {
                changes.push((t, "update".to_owned(), project(row, key)))
            }
            Some(_) => {}
        }
    }
    changes.extend(old.into_iter().map(|row| (t, "delete".to_owned(), project(row, key))));
    changes
}

/// Whether a row that only the destination has stays: by its table's option, or because its parent does.
fn is_kept(schema: &Schema, destination: &Rows, source: &Rows, t: usize, row: &Row) -> bool {
    let table = &schema.0[t];
    let has_kept_parent = |link: &ForeignKey| {
        let (t, key) = (link.target, &schema.0[link.target].key);
        let is_at_source = |parent: &Row| {
            let mut theirs = source.0[t].iter().filter(|theirs| is_inside(schema, source, t, theirs));
            theirs.any(|theirs| project(theirs, key) == project(parent, key))
        };
        destination.0[t].iter().any(|parent| {
            project(parent, &link.target_columns) == project(row, &link.columns)
                && !is_at_source(parent)
                && is_kept(schema, destination, source, t, parent)
        })
    };
    table.keeps_rows || table.link.is_some_and(|link| has_kept_parent(&table.foreign_keys[link]))
}

/// What a compare must find.
pub fn expected(schema: &Schema, destination: &Rows, source: &Rows) -> Vec<Change> {
    let mut changes = Vec::new();
    for t in (0..schema.0.len()).filter(|&t| !schema.0[t].production) {
        let [old, new] = [destination, source]
            .map(|rows| rows.0[t].iter().filter(|row| is_inside(schema, rows, t, row)).collect());
        let found = join(t, &key(schema, t), &columns(schema, t, |usage| usage == Use::Compared), old, new);
        let stays = |values: &Row| {
            let row = destination.0[t].iter().find(|row| project(row, &key(schema, t)) == *values);
            is_kept(schema, destination, source, t, row.unwrap())
        };
        changes.extend(found.into_iter().filter(|change| change.1 != "delete" || !stays(&change.2)));
    }
    changes.sort();
    changes
}

/// What was written: every row of every table counts.
pub fn written(schema: &Schema, before: &Rows, after: &Rows) -> Vec<Change> {
    let mut changes = Vec::new();
    for t in 0..schema.0.len() {
        let compared = if schema.0[t].key.is_empty() { key(schema, t) } else { columns(schema, t, |_| true) };
        changes.extend(join(
            t,
            &key(schema, t),
            &compared,
            before.0[t].iter().collect(),
            after.0[t].iter().collect(),
        ));
    }
    changes.sort();
    changes
}

/// A written row has the source's values, but for those that it must keep or leave to their default.
pub fn assert_values(schema: &Schema, changes: &[Change], before: &Rows, source: &Rows, after: &Rows) {
    for (t, op, values) in changes.iter().filter(|(t, op, _)| op != "delete" && !schema.0[*t].key.is_empty())
    {
        let find =
            |rows: &Rows| rows.0[*t].iter().find(|row| project(row, &schema.0[*t].key) == *values).cloned();
        let wanted = schema.0[*t].columns.iter().enumerate().map(|(column, described)| {
            match (described.usage, op.as_str()) {
                (Use::Compared, _) | (Use::InsertOnly, "insert") => find(source).unwrap()[column].clone(),
                (Use::Ignored, "insert") => None,
                _ => find(before).unwrap()[column].clone(),
            }
        });
        assert_eq!(find(after), Some(wanted.collect()), "t{t}");
    }
}
