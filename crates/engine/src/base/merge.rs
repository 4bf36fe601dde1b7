//! Works out the rows to write from the rows that a compare has found, and recovers the found rows from the rows to
//! write.

use itertools::Itertools;

use super::Digests;
use crate::error::{Error, Result};
use crate::model::{Account, Changes, to_text};
use crate::session::{Row, Spool, Value};
use crate::sql::Sql;
use crate::words::{Changed, LocalEdits};

/// `id, changed, account` of each change of a table, in the order of `id`. The account is JSON. It is NULL for a
/// change that the source alone has made, and for an insert whose base is unknown.
#[derive(Clone)]
pub struct Accounts(pub Spool);

impl Accounts {
    pub fn new() -> Result<Self> {
        Spool::of(columns!(id: INT8, changed: TEXT, account: TEXT)).map(Self)
    }

    pub fn sorted(&self) -> Result<Self> {
        self.0.sorted().map(Self)
    }

    /// Who made a change, and its account. Every change of a table with a base has such a row.
    pub(super) fn read(row: Option<&Row>) -> Result<(Changed, Option<Account>)> {
        let row = row.ok_or_else(|| Error::internal("a change lacks its account"))?;
        let ((), changed, json): ((), Changed, Option<String>) = row.read()?;
        Ok((changed, json.as_deref().map(Account::from_json).transpose()?))
    }

    /// Calls `each` for the changes that have an account.
    pub fn each(&self, mut each: impl FnMut(i64, Account) -> Result<()>) -> Result<()> {
        self.0.each(|row| {
            let (id, (), json): (i64, (), Option<String>) = row.read()?;
            json.map_or(Ok(()), |json| each(id, Account::from_json(&json)?))
        })
    }

    /// Whether any of the rows was changed here.
    pub fn has_edits(&self) -> Result<bool> {
        let mut found = false;
        self.0.each(|row| {
            found |= matches!(row.raw_text(1), Some(b"here" | b"both"));
            Ok(())
        })?;
        Ok(found)
    }

    /// A copy in which `edit` has been called for each account.
    pub fn edited(&self, mut edit: impl FnMut(i64, &mut Account)) -> Result<Self> {
        let copy = Self::new()?;
        self.0.each(|row| {
            let ((), (), Some(json)): ((), (), Option<String>) = row.read()? else {
                return copy.0.push_from(&[], row, 0);
            };
            let mut account = Account::from_json(&json)?;
            edit(row.id(), &mut account);
            copy.add(row.id(), &account)
        })?;
        Ok(copy)
    }
}

/// One table's changes, adjusted so that the edits made here stay.
pub struct Merged {
    /// All changes, written or not. An update that is written has this side's values in the columns that stay.
    pub listed: Changes,
    /// `id, is_settled` of the changes that are not written.
    pub unwritten: Spool,
    /// `id, theirs` of the updates in which some columns keep this side's value. The array `theirs` has the source's
    /// value for each of those columns, as text, at the column's place in the layout.
    pub theirs: Spool,
}

/// The condition that the column at this place of the layout is in the array `stays`.
fn stays(column: usize) -> Sql {
    sql!("{column} = ANY (m.stays)", column)
}

/// Works out which of this side's values stay. Returns three things: `id, stays` of the written updates in which some
/// columns stay, the places of all those columns, and `id, is_settled` of the changes that are not written.
fn staying(accounts: &Accounts, local_edits: LocalEdits) -> Result<(Spool, Vec<usize>, Spool)> {
    let (masks, unwritten) =
        (Spool::of(columns!(id: INT8, stays: TEXT))?, Spool::of(columns!(id: INT8, is_settled: INT8))?);
    let mut all = std::collections::BTreeSet::new();
    accounts.each(|id, account| {
        if !account.is_written(local_edits) {
            return unwritten.push(&[Value::Int(id), Value::Int(account.is_settled().into())]);
        }
        let columns = account.parts.iter().filter(|part| !part.is_written(local_edits));
        let columns = columns.filter_map(|part| part.column).collect_vec();
        all.extend(&columns);
        let array = format!("{{{}}}", columns.iter().join(","));
        if columns.is_empty() { Ok(()) } else { masks.push(&[Value::Int(id), Value::Text(&array)]) }
    })?;
    let masks = sql!("SELECT id, stays::int[] FROM {masks}", masks)
        .join_if_any(&masks, columns!(id: INT8, stays: INT4_ARRAY))?;
    Ok((masks, all.into_iter().collect(), unwritten))
}

/// The new rows `n`, with `other` in each of the `columns` that stays. `masks` has `id, stays`, and is joined as `m`.
fn replaced(
    digests: &Digests,
    changes: &Changes,
    masks: &Spool,
    columns: &[usize],
    other: impl Fn(usize) -> Sql,
) -> Result<Changes> {
    let row = changes.treatments.row_of(|place| {
        let ours = sql!("n.c{n}", n = place + 1);
        match columns.iter().find(|&&column| digests.places[column] == place) {
            Some(&column) => changes.treatments.column(place).cast(&sql!(
                "CASE WHEN {stays} THEN {other} ELSE {ours} END",
                stays = stays(column),
                other = other(column),
                ours
            )),
            None => ours,
        }
    });
    let new = sql!(
        "SELECT id, n.op, n.nth{row} FROM {new} n LEFT JOIN {masks} m USING (id)",
        row,
        new = changes.new,
        masks
    );
    Changes::new(changes.treatments.clone(), changes.old.clone(), new.join_spools()?)
}

/// Works out the rows to write, keeping the edits made here as the accounts say. `found` has the source's rows
/// unchanged.
pub fn merge(
    digests: &Digests,
    found: &Changes,
    accounts: &Accounts,
    local_edits: LocalEdits,
) -> Result<Merged> {
    let (masks, columns, unwritten) = staying(accounts, local_edits)?;
    let (mut listed, mut theirs) = (found.clone(), Spool::of(columns!(id: INT8, theirs: TEXT_ARRAY))?);
    if !masks.is_empty() {
        let value =
            |alias, column: usize| found.treatments.of_row(alias, &[digests.places[column]]).remove(0);
        let texts = (0..digests.places.len()).map(|column| {
            let text = to_text(&value("n", column), &found.treatments.column(digests.places[column]).ty);
            columns
                .contains(&column)
                .then(|| sql!("CASE WHEN {stays} THEN {text} END", stays = stays(column), text))
        });
        theirs = sql!(
            "SELECT id, ARRAY[{texts}]::text[] AS theirs FROM {new} n JOIN {masks} m USING (id)",
            texts = Sql::list(texts),
            new = found.new,
            masks
        )
        .join_spools()?;
        let ours = sql!(
            "SELECT m.*, {values} FROM {masks} m JOIN {old} o USING (id) ORDER BY id",
            values = Sql::list(columns.iter().map(|&column| value("o", column))),
            masks,
            old = found.old
        );
        listed = replaced(digests, found, &ours.join_spools()?, &columns, |column| value("m", column))?;
    }
    Ok(Merged { listed, unwritten, theirs })
}

/// Undoes `merge`: it returns the changes with the source's rows as they were found. The arguments are as `merge` made
/// them.
pub fn as_found(
    digests: &Digests,
    listed: &Changes,
    accounts: &Accounts,
    local_edits: LocalEdits,
    theirs: &Spool,
) -> Result<Changes> {
    let (masks, columns, _) = staying(accounts, local_edits)?;
    if masks.is_empty() {
        return Ok(listed.clone());
    }
    let masks =
        sql!("SELECT * FROM {masks} JOIN {theirs} USING (id) ORDER BY id", masks, theirs).join_spools()?;
    replaced(digests, listed, &masks, &columns, |column| {
        listed.treatments.column(digests.places[column]).cast(&sql!("m.theirs[{n}]", n = column + 1))
    })
}
