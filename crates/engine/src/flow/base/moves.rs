//! An apply's dealings with the bases. They move in the apply's transaction, and move back in the transaction of its
//! undo.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;

use super::fitted;
use super::opened::new_head;
use crate::base::{Accounts, Force};
use crate::catalog::Depth;
use crate::error::{Code, Error, Result};
use crate::flow::{as_owner, open};
use crate::model::{ChangeSet, Changes, Graph, Layout, Missing, Pending, Table};
use crate::session::{Snapshot, Spool, lock, side_by_side};
use crate::sql::Sql;
use crate::store::StoredRun;
use crate::store::base::{
    Amendment, {self as stored},
};
use crate::{base, catalog, session};

/// The most moves in one statement of a script.
const MOVES_IN_A_CALL: usize = 10_000;

/// The moves of one table's base.
struct TableMoves {
    table: Rc<Table>,
    origin: String,
    layout: Layout,
    /// `id, key, move`, in the order of the keys.
    moves: Spool,
}

/// The moves that some changes of a run come to.
#[derive(Default)]
pub struct PlannedMoves {
    tables: Vec<TableMoves>,
    amendments: Vec<Amendment>,
}

impl TableMoves {
    /// Makes the moves in memory. Returns what is to be stored, and `id, is_made` of the moves that were not made.
    /// Returns `None` if the base has another key by now.
    fn amendment(&self, force: Option<Force>) -> Result<Option<(Amendment, Spool)>> {
        let stored = stored::find(&self.table, &self.origin)?;
        let mut head = stored
            .as_ref()
            .map_or_else(|| new_head(&self.table, &self.layout, Missing::Unknown), |it| it.head.clone());
        if !head.layout.has_key_of(&self.layout) {
            return Ok(None);
        }
        let pages =
            stored.as_ref().map_or_else(stored::no_pages, |stored| stored.pages(Some(&[&self.moves])))?;
        let (rewritten, astray) = base::shift(&head, &pages, &self.layout, &self.moves, force)?;
        head.census = head.census.plus(rewritten.growth);
        let (entity, table_id, origin) =
            (self.table.config.entity.clone(), self.table.config.table_id, self.origin.clone());
        let amendment = Amendment {
            entity,
            table_id,
            origin,
            stored,
            head,
            gone: Some(rewritten.gone),
            pages: rewritten.pages,
            patches: rewritten.patches,
        };
        Ok(Some((amendment, astray)))
    }
}

pub(super) fn save(amendment: &Amendment) -> Result<()> {
    if amendment.save()? {
        return Ok(());
    }
    let message = "could not serialize access, since another transaction has moved the base";
    Err(Error::new(Code::SerializationFailure, message)
        .hint("Nothing was changed. Try again, in a new transaction."))
}

fn save_if_moved(amendment: &Amendment) -> Result<()> {
    if amendment.gone.as_ref().is_some_and(Spool::is_empty) { Ok(()) } else { save(amendment) }
}

impl PlannedMoves {
    /// Plans the moves of a run's changes. Each set of changes is as the run has stored it, and comes with a graph that
    /// has them.
    pub fn of(run: &StoredRun, all: &[(&Graph, &ChangeSet)], reverts: bool) -> Result<Self> {
        let all = all.iter().flat_map(|(graph, all)| all.values().map(move |changes| (graph, changes)));
        let planned = side_by_side(all, |(graph, changes)| {
            let Some((base, digests)) = fitted(run, changes) else { return Ok(None) };
            let Some(origin) = base.origin.clone() else { return Ok(None) };
            let (table, layout) = (changes.table().clone(), base.layout.clone());
            let moves = base::moves_of(
                &digests,
                changes,
                &Accounts(run.accounts(table.index, graph)?.accounts),
                reverts,
            )?;
            Ok(Some(TableMoves { table, origin, layout, moves }))
        })?;
        let mut tables = BTreeMap::<usize, TableMoves>::new();
        for mut more in planned.into_iter().flatten() {
            if let Some(earlier) = tables.get(&more.table.index) {
                more.moves = sql!(
                    "TABLE {earlier} UNION ALL TABLE {more} ORDER BY key",
                    earlier = earlier.moves,
                    more = more.moves
                )
                .to_spool()?;
            }
            tables.insert(more.table.index, more);
        }
        Ok(Self { tables: tables.into_values().collect(), amendments: Vec::new() })
    }

    /// Has the base say that the source never had these rows, so that they count as inserted here.
    pub fn forget(rows: &Changes, origin: &str) -> Result<()> {
        Self::make(rows.table(), origin, Force::Yes, |digests| {
            let accounts = Accounts::new()?;
            accounts.0.extend(&sql!("SELECT id, 'there', NULL::text FROM {old}", old = rows.old))?;
            base::moves_of(digests, &rows.with_rows(rows.inverse())?, &accounts, true)
        })
    }

    /// Has the base say that nobody knows who is behind these rows, or behind their values in these columns.
    pub fn doubt(rows: &Changes, origin: &str, columns: Option<&[usize]>) -> Result<()> {
        Self::make(rows.table(), origin, if columns.is_some() { Force::No } else { Force::Yes }, |digests| {
            let places =
                |columns: &[usize]| digests.places.iter().positions(|it| columns.contains(it)).collect_vec();
            base::moves_to_unknown(digests, rows, columns.map(places).as_deref())
        })
    }

    fn make(
        table: &Rc<Table>,
        origin: &str,
        force: Force,
        moves: impl FnOnce(&base::Digests) -> Result<Spool>,
    ) -> Result<()> {
        let Some(layout) = Snapshot::pin(|| stored::find(table, origin))?.map(|it| it.head.layout) else {
            return Ok(());
        };
        let Some(moves) = base::Digests::new(table, &layout).as_ref().map(moves).transpose()? else {
            return Ok(());
        };
        let moves = TableMoves { table: table.clone(), origin: origin.to_owned(), layout, moves };
        Snapshot::pin(|| moves.amendment(Some(force)))?
            .map_or(Ok(()), |(amendment, _)| save_if_moved(&amendment))
    }

    /// Works out the new pages. Returns `id, is_made` of the changes whose base has moved since their compare.
    /// `is_made` says whether the base is now just where the change would take it.
    pub fn prepare(&mut self, force: Force) -> Result<Spool> {
        let astray = Spool::of(columns!(id: INT8, is_made: INT8))?;
        for (amendment, found) in
            side_by_side(&self.tables, |table| table.amendment(Some(force)))?.into_iter().flatten()
        {
            astray.append(&found)?;
            self.amendments.push(amendment);
        }
        Ok(astray)
    }

    /// Stores the moved bases. `came_out` has each table's rows as they were read back, and `rewritten` has the `id` of
    /// the changes whose rows a trigger changed.
    pub fn save(
        &self,
        pending: &BTreeMap<usize, Pending>,
        came_out: &BTreeMap<usize, Vec<Spool>>,
        rewritten: &Spool,
    ) -> Result<()> {
        side_by_side(&self.amendments, save_if_moved)?;
        for of_table in self.tables.iter().filter(|_| !rewritten.is_empty()) {
            let TableMoves { table, origin, layout, .. } = of_table;
            let Some((Pending { changes, .. }, came_out)) =
                pending.get(&table.index).zip(came_out.get(&table.index))
            else {
                continue;
            };
            let among = |rows: &Spool| {
                let row = changes.treatments.whole_row("s");
                sql!(
                    "SELECT id, op, nth{row} FROM {rows} s WHERE id IN (TABLE {rewritten})",
                    row,
                    rows,
                    rewritten
                )
            };
            let now = came_out
                .iter()
                .map(among)
                .chain([sql!("TABLE {none}", none = changes.treatments.no_rows()?)]);
            let rows = changes.with_rows([
                among(&changes.new),
                Sql::join(" UNION ALL ", now.map(|it| sql!("({it})", it))),
            ])?;
            let digests = base::Digests::new(table, layout).expect("the moves were made with it");
            let moves = base::rewrites_of(&digests, &rows, &among(&changes.old).join_spools()?)?;
            let rewrites =
                TableMoves { table: table.clone(), origin: origin.clone(), layout: layout.clone(), moves };
            Snapshot::pin(|| rewrites.amendment(None))?
                .map_or(Ok(()), |(amendment, _)| save_if_moved(&amendment))?;
        }
        Ok(())
    }

    /// The arguments of `syncunit.move_base` by which a script makes the moves.
    pub fn calls(&self) -> Result<Vec<Sql>> {
        let mut calls = Vec::new();
        for TableMoves { table, origin, layout, moves } in &self.tables {
            let hex = sql!("SELECT encode(move, 'hex') FROM {moves}", moves).column_of_texts()?;
            calls.extend(hex.chunks(MOVES_IN_A_CALL).map(|moves| {
                let texts = [
                    &table.config.entity,
                    table.relation.name.sql().as_str(),
                    origin,
                    &serde_json::json!(layout).to_string(),
                ]
                .map(Sql::text);
                sql!("{texts},\n{moves}", texts = Sql::list(texts), moves = Sql::text(&moves.join(" ")))
            }));
        }
        Ok(calls)
    }
}

/// Makes the moves that a script passes to `syncunit.move_base`. A script may run on another database than it was made
/// for, or as a role that has no say over the entity. The base then stays, and the next compare moves it where it finds
/// the rows equal.
///
/// A base that has moved since the script was made stops the script, unless that `has_committed`. Then only the moves
/// that still fit are made.
pub fn move_base([entity, table, origin, layout, moves]: [String; 5], has_committed: bool) -> Result<()> {
    let Some(named) = catalog::exact_entity(&entity)?.filter(|named| session::is_member(named.owner)) else {
        return Ok(());
    };
    let mut layout: Layout = serde_json::from_str(&layout)
        .ok()
        .filter(|layout: &Layout| layout.key.iter().all(|&column| column < layout.columns.len()))
        .ok_or_else(|| Error::invalid("invalid layout of a base").hint("Make a new script."))?;
    as_owner(named.owner, || {
        let (names, catalog) = ([entity.clone()], open::look(&[entity], Depth::Tables)?);
        let has_base =
            |it: &&Rc<Table>| catalog.entity_of(it).local_edits() != crate::words::LocalEdits::Ignore;
        let Some(table) =
            catalog.tables_of(&names).filter(has_base).find(|it| it.relation.name.sql().as_str() == table)
        else {
            return Ok(());
        };
        for column in &mut layout.columns {
            let Some(known) = table.config.storage.columns.iter().find(|known| known.name == column.name)
            else {
                return Ok(());
            };
            column.id = known.id;
        }
        lock::take_turns(&[table.oid()])?;
        let moves = base::read_moves(&layout, &moves)?;
        let found = Snapshot::pin(|| {
            TableMoves { table: table.clone(), origin, layout, moves }.amendment(Some(Force::No))
        })?;
        let Some((amendment, astray)) = found else { return Ok(()) };
        if !has_committed && sql!("SELECT FROM {astray} WHERE is_made = 0", astray).exists()? {
            return Err(Error::unready("the script is stale")
                .detail(format!("Since it was made, the base of a row of table {} has moved.", table.shown()))
                .hint("Nothing was applied. Compare again, and make a new script."));
        }
        save_if_moved(&amendment)
    })
}

/// Queries for `id, reason, is_firm` of the changes in `astray`, which are stale because their base has moved. A change
/// whose base is already where the change would take it is only included with `counts_made`.
pub fn stale(astray: &Spool, all: &ChangeSet, counts_made: bool) -> Vec<Sql> {
    let reason = |changes: &Changes| {
        sql!(
            "SELECT id, {table} || {key} || ' has got another base, by an apply, a compare or syncunit_set_base', 0::int8
             FROM {rows} s JOIN {astray} USING (id) WHERE is_made = 0 OR {counts_made}",
            table = Sql::text(&format!("{} ", changes.table().shown())),
            key = changes.treatments.shown_key("s"),
            rows = changes.rows(),
            astray,
            counts_made
        )
    };
    all.values().filter(|_| !astray.is_empty()).map(reason).collect_vec()
}
