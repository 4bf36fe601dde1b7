//! Locks the rows that changes concern, so that what was checked stays true until the commit.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::current::current_rows;
use crate::error::{Code, Error, Result};
use crate::model::{Catalog, Changes, Pending, Reference, Table, Treatment};
use crate::seam::TableOid;
use crate::session::{Spool, lock, progress, side_by_side};
use crate::sql::Sql;
use crate::words::{OnStale, Op};

/// What was locked, for each table.
#[derive(Default)]
pub struct RowLocks {
    /// The rows themselves, where a locked row says all that there is to check. They need no second look.
    rows: BTreeMap<usize, Vec<Spool>>,
    /// The `rel, tid` of the locked rows of the other tables, which are read again after the locks are taken.
    ctids: BTreeMap<usize, Spool>,
}

impl RowLocks {
    /// A row that gives up a referenced value is locked so that no new reference to it can be made; the
    /// others let the application go on referencing them. An overwrite may give up any value.
    pub fn take<'a>(
        catalog: &Catalog,
        all: impl Iterator<Item = &'a Changes>,
        on_stale: OnStale,
    ) -> Result<Self> {
        let mut locks = Self::default();
        // An application locks a parent before its children, and the other order could end it with a deadlock.
        let levels = all.into_group_map_by(|changes| changes.table().lineage().count());
        for level in BTreeMap::from_iter(levels).into_values() {
            for Self { rows, ctids } in
                side_by_side(level, |changes| Self::of_table(catalog, changes, on_stale))?
            {
                rows.into_iter().for_each(|(table, rows)| locks.rows.entry(table).or_default().extend(rows));
                ctids.into_iter().try_for_each(|(table, ctids)| locks.add_ctids(table, &ctids))?;
            }
        }
        Ok(locks)
    }

    fn add_ctids(&mut self, table: usize, locked: &Spool) -> Result<()> {
        self.ctids.entry(table).or_insert_with(|| locked.empty_copy()).append(locked)
    }

    fn of_table(catalog: &Catalog, changes: &Changes, on_stale: OnStale) -> Result<Self> {
        let mut locks = Self::default();
        locks.lock(catalog, changes, on_stale == OnStale::Overwrite).map(|()| locks).map_err(|error: Error| {
            let hint = match error.is(Code::InsufficientPrivilege) {
                true => "The entity's owner needs SELECT, UPDATE and DELETE on the table, and must see all of its rows.",
                false if error.is_of_a_name() => "Nothing was applied. The table must allow row locks, which compressed storage may not.",
                false => "Nothing was applied. Try again.",
            };
            error.during(format!("could not lock rows of table {}", changes.table().shown())).or_hint(hint)
        })
    }

    fn lock(&mut self, catalog: &Catalog, changes: &Changes, overwrite: bool) -> Result<()> {
        let (treatments, table) = (&changes.treatments, changes.table());
        let updates: &[Op] = if overwrite { &[Op::Insert, Op::Update] } else { &[Op::Update] };
        let (deleted, updated) = (changes.to_look_up(&[Op::Delete]), changes.to_look_up(updates));
        let columns = if overwrite {
            treatments.all()
        } else {
            [changes.updated_columns(), &treatments.with(&[Treatment::Generated])].concat()
        };
        let names = table.names(&columns);
        progress::turn_to(table.oid());
        let pointing = || catalog.references.iter().filter(|reference| reference.to.root == table.oid());
        // Any update may take a row out of a referenced partition.
        let update_gives_up = |reference: &Reference| {
            let to = &reference.to;
            updated.is_some()
                && (to.condition.is_some()
                    || to.columns.iter().any(|column| names.contains(&column.as_str())))
        };
        pointing()
            .filter(|reference| reference.declared && (deleted.is_some() || update_gives_up(reference)))
            .try_for_each(|reference| lock_users(reference.from.root))?;

        let same_row = match treatments.is_keyless() {
            true => sql!(
                "ROW({values})::text COLLATE \"C\" = {text}",
                values =
                    Sql::list(treatments.key().into_iter().map(|column| treatments.column(column).value())),
                text = treatments.row_text("s")
            ),
            false => treatments.has_key_of("s"),
        };
        // A twin or a parent could come later, and a production row is numbered anew each time.
        let is_settled = table.key_enforced && !table.is_filtered() && !table.config.is_production;
        let update = if pointing().any(update_gives_up) { "UPDATE" } else { "NO KEY UPDATE" };
        for (rows, strength) in [(deleted, "UPDATE"), (updated, update)] {
            let Some(rows) = rows else { continue };
            let lock = sql!("FOR {strength} OF t", strength);
            if is_settled {
                let locked = current_rows(treatments, &rows, &lock)?;
                progress::advance(locked.len() as i64);
                self.rows.entry(table.index).or_default().push(locked);
                continue;
            }
            let query = sql!(
                "SELECT t.tableoid AS rel, t.ctid AS tid FROM {from} t WHERE EXISTS (SELECT FROM {rows} s WHERE {same_row}) {lock}",
                from = table.relation.own_rows(),
                rows,
                same_row,
                lock
            );
            let locked = if table.has_key_index() { query.to_spool() } else { query.join_spools() }?;
            progress::advance(locked.len() as i64);
            self.add_ctids(table.index, &locked)?;
        }
        Ok(())
    }

    /// Keeps the rows that the changes reference by a local id from going, or getting another natural key, between the
    /// check of what those ids mean and the write. `ids` has the text of each as `id`.
    pub fn share(id_table: &Table, ids: &Spool) -> Result<()> {
        let id = &id_table.columns()[id_table.local_id.expect("an id table has a local id")];
        let key = id_table.names(&id_table.natural_key);
        // PostgreSQL takes an update for one of a key only if a unique index has the column.
        let is_indexed = key.iter().all(|name| id_table.relation.keys.iter().flatten().any(|it| it == name));
        let lock = sql!(
            "SELECT FROM {from} t WHERE {value} {equals} ANY (ARRAY(SELECT id::{ty} FROM {ids})) ORDER BY {value} FOR {strength} OF t",
            from = id_table.relation.own_rows(),
            value = id.value(),
            equals = id.ty.equals,
            ty = id.ty.bare,
            ids,
            strength = if is_indexed { "KEY SHARE" } else { "SHARE" }
        );
        let may_lock =
            sql!("SELECT WHERE has_any_column_privilege({table}::oid, 'UPDATE')", table = id_table.oid());
        if may_lock.exists()? { lock.each(|_| Ok(())) } else { Ok(()) }
    }

    pub fn rows(&self, table: usize) -> &[Spool] {
        self.rows.get(&table).map_or(&[], Vec::as_slice)
    }

    /// False if a row was written between the lock and the look at it, or was not there to be locked.
    pub fn cover(&self, pending: &Pending) -> Result<bool> {
        let ctids = &pending.unsure;
        let Some(locked) = self.ctids.get(&pending.changes.table().index).filter(|_| !ctids.is_empty())
        else {
            return Ok(ctids.is_empty());
        };
        let unlocked = sql!(
            "SELECT id FROM {ctids} p WHERE NOT EXISTS (SELECT FROM {locked} l WHERE (l.rel, l.tid) = (p.rel, p.tid))",
            ctids,
            locked
        );
        Ok(unlocked.join_spools()?.is_empty())
    }
}

/// Stands in for the row locks that a foreign key's users would take. Declaring a reference takes only
/// SELECT, which must not give a role the means to stop a table's writers.
fn lock_users(table: TableOid) -> Result<()> {
    if sql!("SELECT WHERE has_table_privilege({table}::oid, 'UPDATE, DELETE, TRUNCATE')", table).exists()? {
        return lock::against_writers(table);
    }
    let tree =
        sql!("SELECT {table}::int8 UNION SELECT relid::int8 FROM pg_partition_tree({table}::oid)", table);
    tree.column()?.into_iter().try_for_each(lock::after_writers)
}
