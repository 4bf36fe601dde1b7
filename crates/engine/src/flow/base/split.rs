//! `syncunit_settle(units, 'both')`: says that the two rows under one id are two things. The pair of ids is forgotten, and
//! the next compare gives the source's row an id of its own.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::doubt::{as_deletes, doubt_references};
use super::fitted;
use super::moves::PlannedMoves;
use crate::base::Accounts;
use crate::error::{Error, Result};
use crate::flow::apply::opened::OpenRun;
use crate::flow::{as_owner, compare};
use crate::model::{
    Account, Changes, Clash, IdMemory, Origin, Pick, Side, Table, Treatments, numbered, renamed,
};
use crate::session::{Snapshot, Spool};
use crate::sql::Sql;
use crate::store::StoredRun;
use crate::words::{Changed, Method};
use crate::{session, store};

fn may_be_two(account: &Account) -> bool {
    account.cause == Clash::Inserts || account.edits().any(|part| part.changed == Changed::Unknown)
}

/// Splits the picked units' rows, and returns the units of a new compare. A release has to be imported again, so its
/// units are returned as blocked.
pub fn keep_both(run: StoredRun, pick: &Pick) -> Result<Spool> {
    let caller = session::current_role();
    let compared = as_owner(run.owner, || {
        let opened = OpenRun::locked(run, pick, &[])?;
        let names = split(&opened, &pick.units)?;
        let is_own = |table: &Rc<Table>| {
            let origin = opened.run.base_of(table.index).and_then(|base| base.origin.clone());
            origin.is_none_or(|origin| origin == opened.catalog.entity_of(table).origin_name())
        };
        let again = || compare::run(&names, None, &Origin::default(), Method::Auto, caller, None);
        opened.catalog.tables_of(&names).all(is_own).then(again).transpose()
    })?;
    compared.map_or_else(|| store::listed_units(&pick.units), |saved| Ok(saved.units))
}

/// Forgets the units' pairs of ids, and returns the entities that are to be compared again. The current role must be
/// the run's owner, and hold the turns of its tables.
fn split(OpenRun { run, catalog, tables }: &OpenRun, units: &[i64]) -> Result<Vec<String>> {
    let stored = run.graph_of(units)?;
    let applied = store::are_applied(run.id, &stored.graph)?;
    let open = stored
        .graph
        .nodes
        .iter()
        .zip(applied)
        .map(|(node, is_applied)| units.contains(&node.unit) && !is_applied);
    let all = run.changes(tables, &stored, &open.collect_vec())?;
    // The rows here that the source's rows are no longer taken for, by their table's index.
    let mut apart = BTreeMap::<usize, (String, Changes)>::new();
    for table in &catalog.tables {
        let changes = all.get(&table.index).filter(|_| table.is_keyed_by_id());
        let mut parts = Vec::new();
        let mut origin = None;
        if let Some((changes, (base, _))) = changes.and_then(|changes| Some((changes, fitted(run, changes)?)))
        {
            let mut ids: HashSet<_> = changes.renamed().column_of_ints()?.into_iter().collect();
            Accounts(run.accounts(table.index, &stored.graph)?.accounts).each(|id, account| {
                ids.extend((table.natural_key.is_empty() && may_be_two(&account)).then_some(id));
                Ok(())
            })?;
            let row = changes.treatments.whole_row("s");
            let ids = Spool::of_ids(ids)?;
            parts.push(sql!(
                "SELECT NULL{row} FROM {old} s WHERE op = 'update' AND id IN (TABLE {ids})",
                row,
                old = changes.old,
                ids
            ));
            origin = base.origin.clone();
        }
        let (treatments, side) = (Treatments::whole(table), Side::destination(table));
        let parent = table.parent_join.as_ref().and_then(|join| Some((join, apart.get(&join.parent.index)?)));
        if let Some((join, (of_parent, parents))) =
            parent.filter(|(join, _)| join.parent.natural_key.is_empty())
        {
            parts.push(sql!(
                "SELECT NULL{row} FROM {from} t WHERE EXISTS (SELECT FROM (SELECT {values} FROM {parents} s) p WHERE {is_child})",
                row = treatments.table_row(),
                from = side.from,
                values = renamed(parents.treatments.of_row("s", &join.parent_columns)),
                parents = parents.old,
                is_child = side.equal(&join.columns, join.columns.iter().map(|&it| side.value(it).clone()), numbered("p.", "u", join.columns.len()))
            ));
            origin = Some(of_parent.clone());
        }
        let Some(origin) = origin else { continue };
        let rows = as_deletes(table, &Sql::join(" UNION ALL ", parts))?;
        if !rows.is_empty() {
            apart.insert(table.index, (origin, rows));
        }
    }
    if apart.is_empty() {
        return Err(Error::unready("those units have no two rows under one id that could both stay")
            .detail("That takes a table with a local_id and a base, and rows that were inserted on both sides, are unknown, or have another natural key.")
            .hint("If both sides hand out ids, pass local_id to syncunit_set_table, and compare again."));
    }
    for (origin, rows) in apart.values() {
        let table = rows.table();
        if let Some(memory) =
            Snapshot::pin(|| store::ids::memory(table, origin))?.filter(|_| table.is_keyed_by_id())
        {
            let ours = sql!(
                "SELECT {id}::int8 FROM {old} s",
                id = rows.treatments.of_row("s", table.local_id.as_slice())[0],
                old = rows.old
            );
            let inverse = memory.map.inverse();
            let theirs = ours.column_of_ints()?.into_iter().filter_map(|id| inverse.get(id)).collect_vec();
            crate::flow::ids::remember(
                table,
                &IdMemory { epoch: memory.epoch + 1, map: memory.map.without(&theirs), ..memory },
            )?;
        }
        // A row with a natural key came from the source, which has since deleted it, so its base stays. Any other row
        // is this side's own, and the base must say that the source never had it.
        if table.natural_key.is_empty()
            || table.parent_join.as_ref().is_some_and(|join| apart.contains_key(&join.parent.index))
        {
            PlannedMoves::forget(rows, origin)?;
        }
    }
    let mut entities = apart.values().map(|(_, rows)| rows.table().config.entity.clone()).collect_vec();
    for (origin, rows) in apart.values().filter(|(_, rows)| rows.table().natural_key.is_empty()) {
        entities.extend(doubt_references(catalog, rows, origin)?);
    }
    store::block_units(
        run.id,
        units,
        "it was settled as two things, which the next compare or import shows",
    )?;
    Ok(entities.into_iter().unique().collect())
}
