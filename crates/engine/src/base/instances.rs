//! Makes one conflict of the rows that can only be settled together: a row that one side has deleted, or that both have
//! inserted, and the rows below it.

use std::collections::{BTreeMap, HashMap};

use super::{Accounts, Digests};
use crate::error::Result;
use crate::model::{ChangeSet, Changes, Clash, Entity, RunBase, Was};
use crate::session;
use crate::session::Spool;
use crate::words::{Changed, Op};

/// The change of a child row, and the change of its parent row.
struct TiedRows {
    child: i64,
    parent: i64,
    /// Whether the child was changed on the side that has not deleted the parent.
    clashes: bool,
    /// Whether the parent's row is on one side only.
    is_one_sided: bool,
}

/// Marks changes as conflicts where they can only be settled together with another row's. `accounts` and `bases` are
/// keyed by the table's index.
pub fn spread_conflicts(
    entity: &Entity,
    found: &ChangeSet,
    bases: &BTreeMap<usize, RunBase>,
    accounts: &mut BTreeMap<usize, Accounts>,
) -> Result<()> {
    let tables =
        || entity.tables.iter().filter(|table| accounts.get(&table.index).is_some_and(|it| !it.0.is_empty()));
    if !tables().map(|table| accounts[&table.index].has_edits()).collect::<Result<Vec<_>>>()?.contains(&true)
    {
        return Ok(());
    }
    let (mut pairs, mut causes) = (Vec::new(), HashMap::new());
    for table in tables() {
        causes.extend(
            copies(&found[&table.index], &accounts[&table.index])?.into_iter().map(|id| (id, Clash::Copies)),
        );
        let Some(join) = &table.parent_join else { continue };
        let [child, parent] =
            [table.index, join.parent.index].map(|index| (&found[&index], &accounts[&index]));
        pairs.extend(pairs_of(child, parent)?);
        let conflicts =
            sql!("SELECT id FROM {rows} WHERE changed = 'both'", rows = parent.1.0).column_of_ints()?;
        conflicts.into_iter().for_each(|id| _ = causes.entry(id).or_insert(Clash::Values));
    }
    // Parent tables come before their children. So a backward pass carries each conflict up to the parents, and a
    // forward pass then carries it down to their children.
    for pair in pairs.iter().rev().filter(|pair| pair.is_one_sided) {
        if pair.clashes || causes.get(&pair.child) == Some(&Clash::Children) {
            causes.insert(pair.parent, Clash::Children);
        }
    }
    for pair in &pairs {
        if causes.contains_key(&pair.parent) {
            let cause = causes.entry(pair.child).or_insert(Clash::Parent);
            *cause = if *cause == Clash::Values { Clash::Parent } else { *cause };
        }
    }
    causes.retain(|_, cause| *cause != Clash::Values);
    for table in entity.tables.iter().filter(|_| !causes.is_empty()) {
        let Some(all) = accounts.get_mut(&table.index) else { continue };
        let digests = Digests::new(table, &bases[&table.index].layout).expect("the layout is this call's");
        *all = with_accounts(&digests, &found[&table.index], all, &causes)?
            .edited(|id, account| causes.get(&id).map_or((), |&cause| account.join_conflict(cause)))?;
    }
    Ok(())
}

/// Returns the changes of equal rows, in a table without a key, where only some of the changes come from edits made
/// here. Equal rows are inserted and deleted in order, so none of those changes can be passed over.
fn copies(found: &Changes, accounts: &Accounts) -> Result<Vec<i64>> {
    let query = sql!(
        "SELECT id FROM (SELECT id, bool_or(changed = 'here') OVER w AND bool_or(changed <> 'here') OVER w AS clashes
                         FROM {rows} s JOIN {accounts} USING (id) WINDOW w AS (PARTITION BY {text})) s WHERE clashes",
        rows = found.rows(),
        accounts = accounts.0,
        text = found.treatments.row_text("s")
    );
    if found.treatments.is_keyless() {
        session::joining_spools(|| query.column_of_ints())
    } else {
        Ok(Vec::new())
    }
}

/// The changes of child rows whose parent row has been deleted on one side, or inserted on both.
fn pairs_of(child: (&Changes, &Accounts), parent: (&Changes, &Accounts)) -> Result<Vec<TiedRows>> {
    let join = child.0.table().parent_join.as_ref().expect("it is a child");
    let treatments = &parent.0.treatments;
    let same = treatments.equal(
        &join.parent_columns,
        &treatments.of_row("p", &join.parent_columns),
        &child.0.treatments.of_row("c", &join.columns),
    );
    let mut pairs = Vec::new();
    // A change that deletes the parent repeats a delete made at the source. A change that inserts the parent takes back
    // a delete made here.
    for (op, parents, children, deleter, other) in [
        (Op::Delete, &parent.0.old, &child.0.old, Changed::There, Changed::Here),
        (Op::Insert, &parent.0.new, &child.0.new, Changed::Here, Changed::There),
    ] {
        let parents = sql!(
            "SELECT p.* FROM {parents} p JOIN {accounts} a USING (id)
             WHERE CASE p.op WHEN {op} THEN changed IN ({deleter}, 'both') OR changed = 'unknown' AND p.op = 'delete'
                             WHEN 'update' THEN account::json ->> 'cause' = 'inserts' END",
            parents,
            accounts = parent.1.0,
            op,
            deleter
        )
        .join_spools()?;
        let query = sql!(
            "SELECT c.id, p.id, (a.changed IN ({other}, 'both'))::int, (p.op <> 'update')::int
             FROM {children} c JOIN {accounts} a USING (id) JOIN {parents} p ON {same}",
            children,
            accounts = child.1.0,
            parents,
            other,
            same
        );
        let pair = |row: &session::Row| {
            let (child, parent, clashes, is_one_sided) = row.read()?;
            Ok(TiedRows { child, parent, clashes, is_one_sided })
        };
        pairs.extend(session::joining_spools(|| query.collect::<_, Vec<_>>(pair))?);
    }
    Ok(pairs)
}

/// Returns `all`, with an account added for each of the `wanted` changes that has none yet.
fn with_accounts(
    digests: &Digests,
    found: &Changes,
    all: &Accounts,
    wanted: &HashMap<i64, Clash>,
) -> Result<Accounts> {
    let lacking = sql!(
        "SELECT * FROM {all} WHERE account IS NULL AND id IN (TABLE {wanted})",
        all = all.0,
        wanted = Spool::of_ids(wanted.keys().copied())?
    )
    .join_spools()?;
    let rest = sql!(
        "SELECT * FROM {all} a WHERE NOT EXISTS (SELECT FROM {lacking} l WHERE l.id = a.id)",
        all = all.0,
        lacking
    );
    let complete = Accounts(rest.join_spools()?);
    digests.each_change(&found.with_rows(found.among(&lacking))?, &lacking, |id, sighting, row| {
        let is_unknown = Accounts::read(row)?.0 == Changed::Unknown;
        let account =
            sighting.judge(if is_unknown { Was::Unknown } else { Was::of(sighting.here.as_deref()) });
        account.map_or(Ok(()), |account| complete.add(id, &account))
    })?;
    complete.sorted()
}
