//! Words the reason for each change that is kept or needs someone's decision: what has happened to its row.

use itertools::Itertools;

use super::{Accounts, Digests};
use crate::error::Result;
use crate::model::{Account, Catalog, Cause, Changes, Clash, Unsettled, Was, shown};
use crate::session;
use crate::session::{Spool, Value};
use crate::sql::Sql;
use crate::words::{Changed, Kind, LocalEdits, Op, Word};

/// The values that a reason shows between the two parts of its text.
enum Shown {
    Nothing,
    /// The two values of the column at this place of the layout.
    Values(usize),
    /// The two labels, where they differ.
    Labels,
}

/// `id, kind, cause, reason`. `kind` is NULL for a change that is not written. `found` has the source's rows.
pub fn reasons(
    catalog: &Catalog,
    digests: &Digests,
    found: &Changes,
    accounts: &Accounts,
    local_edits: LocalEdits,
) -> Result<Spool> {
    let texts = Spool::of(columns!(id: INT8, kind: TEXT, cause: INT8, start: TEXT, shown: INT8, rest: TEXT))?;
    let mut columns = std::collections::BTreeSet::new();
    let mut old = found.old.reader();
    accounts.each(|id, account| {
        let op = match (old.seek(id), &account.there) {
            (false, _) => Op::Insert,
            (true, Some(_)) => Op::Update,
            (true, None) => Op::Delete,
        };
        let (by, open) =
            (account.editor.clone().unwrap_or_default(), account.open(local_edits, op == Op::Insert));
        let or =
            if op == Op::Insert && found.table().is_filtered() { " or taken out of the filter" } else { "" };
        let edit = format!("was {}{or} here{by}", done_here(&account, op));
        let (start, shown, rest) = match open {
            Some(Unsettled::Conflict) => conflict(catalog, digests, &account, op, &edit),
            Some(Unsettled::Revert) => {
                (format!("{edit}, and this would revert that"), Shown::Nothing, String::new())
            }
            Some(Unsettled::Unknown) => {
                let state = if op == Op::Delete { "has been only here" } else { "has differed" };
                let rest = ", so this may revert work done here".to_owned();
                (format!("{state} since before any base"), Shown::Labels, rest)
            }
            None if account.is_written(local_edits) => return Ok(()),
            None if account.is_settled() => {
                ("stays as it is here, as was settled".to_owned(), Shown::Nothing, String::new())
            }
            None => (edit, Shown::Nothing, String::new()),
        };
        let kind = open.map(|open| match (open, local_edits) {
            (Unsettled::Unknown, _) | (_, LocalEdits::Warn) => Kind::Warns,
            _ => Kind::Blocks,
        });
        let cause = if open == Some(Unsettled::Unknown) { Cause::Unknown } else { Cause::LocalEdit };
        let shown = match shown {
            Shown::Nothing => None,
            Shown::Labels => Some(-1),
            Shown::Values(column) => {
                columns.insert(column);
                Some(column as i64)
            }
        };
        let kind = kind.map_or(Value::Null, |kind| Value::Text(kind.word()));
        texts.push(&[
            Value::Int(id),
            kind,
            Value::Int(cause.code()),
            Value::Text(&start),
            shown.into(),
            Value::Text(&rest),
        ])
    })?;
    if texts.is_empty() {
        return Spool::of(columns!(id: INT8, kind: TEXT, cause: INT8, reason: TEXT));
    }
    let label = found
        .table()
        .parent_join
        .is_none()
        .then(|| catalog.entity_of(found.table()).label().ok().flatten())
        .flatten();
    // If the label fails on a row, the reasons go without labels. The code that names the units warns of that.
    let labelled = session::subtransaction(|| worded(digests, found, &texts, &columns, label.as_ref()))?;
    labelled.or_else(|_| worded(digests, found, &texts, &columns, None))
}

fn done_here(account: &Account, op: Op) -> &'static str {
    match (op, &account.was) {
        (Op::Insert, _) => "deleted",
        (_, Was::Absent | Was::Unknown) => "inserted",
        _ => "changed",
    }
}

fn conflict(
    catalog: &Catalog,
    digests: &Digests,
    account: &Account,
    op: Op,
    edit: &str,
) -> (String, Shown, String) {
    let plain = |text: String| (text, Shown::Nothing, String::new());
    match (account.cause, op) {
        (Clash::Parent, _) => return plain("shares the conflict of a row above it".to_owned()),
        (Clash::Copies, _) => return plain("has got more or fewer copies on both sides".to_owned()),
        (Clash::Children, Op::Delete) => {
            return plain("is not at the source, and rows below it were changed here".to_owned());
        }
        (Clash::Children, _) => {
            return plain(format!("{edit}, and rows below it were changed at the source"));
        }
        (Clash::Inserts, _) => {
            return (
                format!("{edit}, and another under its key at the source"),
                Shown::Labels,
                String::new(),
            );
        }
        (Clash::Values, Op::Insert) => return plain(format!("{edit}, and changed at the source")),
        (Clash::Values, Op::Delete) => return plain(format!("{edit}, and deleted at the source")),
        (Clash::Values, Op::Update) => {}
    }
    let open = account.edits().filter(|part| part.changed == Changed::Both && part.keep.is_none());
    let column = |place: usize| &digests.table.columns()[digests.places[place]];
    let triggers = catalog.triggers.get(&digests.table.oid());
    let is_like_a_stamp = |place: &usize| {
        let column = column(*place);
        column.ty.bare.as_str().starts_with("timestamp")
            || (column.ty.is_integer()
                && ["version", "revision"].iter().any(|word| column.name.to_lowercase().contains(word)))
            || triggers.is_some_and(|triggers| triggers.set_on_update.contains(&column.name))
    };
    let columns = open.filter_map(|part| part.column).sorted_by_key(is_like_a_stamp).collect_vec();
    let mut rest = String::new();
    if columns.len() > 1 {
        rest = format!(
            ", and also {}",
            columns[1..].iter().map(|&it| format!("\"{}\"", column(it).name)).join(", ")
        );
    }
    if columns.iter().all(is_like_a_stamp) {
        rest += "; a column that every write moves belongs in the table's stamps";
    }
    (
        format!("{edit}, and at the source: \"{}\" is", column(columns[0]).name),
        Shown::Values(columns[0]),
        rest,
    )
}

fn worded(
    digests: &Digests,
    found: &Changes,
    texts: &Spool,
    columns: &std::collections::BTreeSet<usize>,
    label: Option<&Sql>,
) -> Result<Spool> {
    let treatments = &found.treatments;
    let label = label.map(|label| {
        sql!(
            "WHEN -1 THEN (SELECT '\"' || left({label}, 64) || '\"' FROM {row} t)",
            label,
            row = treatments.as_table("s")
        )
    });
    let values = columns.iter().map(|&column| {
        sql!(
            "WHEN {column} THEN {value}",
            column,
            value = shown(treatments.of_row("s", &[digests.places[column]]))
        )
    });
    let cases = Sql::join(" ", label.into_iter().chain(values));
    let side = |rows: &Spool| {
        sql!(
            "SELECT id, {key} AS key, CASE shown WHEN -2 THEN '' {cases} END COLLATE \"C\" AS value FROM {texts} JOIN {rows} s USING (id)",
            key = treatments.shown_key("s"),
            cases,
            texts,
            rows
        )
        .join_spools()
    };
    sql!(
        "SELECT id, kind, cause, concat({table}, coalesce(o.key, n.key), ' ', start,
                    CASE WHEN shown >= 0 THEN concat(' ', o.value, ' here and ', n.value, ' there')
                         WHEN o.value <> n.value THEN concat(', as ', o.value, ' here and ', n.value, ' there') END, rest) COLLATE \"default\" AS reason
         FROM {texts} LEFT JOIN {old} o USING (id) LEFT JOIN {new} n USING (id)",
        table = Sql::text(&format!("{} ", treatments.table.shown())),
        texts,
        old = side(&found.old)?,
        new = side(&found.new)?
    )
    .join_spools()
}
