//! Changed rows, and the SQL that reads them.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Table, Treatments};
use crate::error::Result;
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::{Op, Word};

/// The changes of each table, by the table's index. Each table that was read has an entry.
pub type ChangeSet = BTreeMap<usize, Changes>;

/// One table's changes. Each spool has `id, op, nth, c1, c2, ...`, with every column of the table, in
/// the order of `id`.
#[derive(Clone)]
pub struct Changes {
    pub treatments: Treatments,
    /// The destination's rows, of updates and deletes.
    pub old: Spool,
    /// The rows as they will stand, of inserts and updates.
    pub new: Spool,
    /// A cache of what the updates change, filled when it is first asked for.
    updates: Rc<OnceCell<Updates>>,
}

struct Updates {
    count: usize,
    columns: Vec<usize>,
}

/// The changes of one table that are about to be written.
pub struct Pending {
    /// The changes, with the rows as they are now for their old rows.
    pub changes: Changes,
    /// `id, rel, tid` of the old rows.
    pub ctids: Spool,
    /// `id, rel, tid` of the old rows that were read after the locks were taken, and so may not be locked.
    pub unsure: Spool,
    /// The `id` of the changes whose row is not quite the one that the run stored.
    pub unforeseen: Spool,
    /// `rel, tid` of the rows outside the filter that have the same key as a change, but are not the change's row.
    pub twins: Option<Spool>,
    /// The new rows of the chosen changes that need no write. Triggers that the other changes fire must leave these
    /// rows as they are.
    pub already_done: Spool,
}

impl Changes {
    /// Where `c1` is among a spool's columns.
    pub const FIRST_VALUE: usize = 3;

    pub fn new(treatments: Treatments, old: Spool, new: Spool) -> Result<Self> {
        Ok(Self { treatments, old: old.sorted()?, new: new.sorted()?, updates: Rc::default() })
    }

    fn updates(&self) -> &Updates {
        self.updates.get_or_init(|| {
            let (mut count, mut same, mut columns) = (0, self.treatments.all(), Vec::new());
            let (mut old, mut new) = (self.old.reader(), self.new.reader());
            while let (Some(a), Some(b)) = (old.id(), new.id()) {
                if a == b {
                    count += 1;
                    columns
                        .extend(same.extract_if(.., |column| !old.same(&new, Self::FIRST_VALUE + *column)));
                }
                if a <= b { old.advance() } else { new.advance() }
            }
            columns.sort_unstable();
            Updates { count, columns }
        })
    }

    /// Adds changes with higher ids, of the same table.
    pub fn append(&mut self, other: &Self) -> Result<()> {
        self.updates = Rc::default();
        self.old.append(&other.old).and_then(|()| self.new.append(&other.new))
    }

    /// The columns in which at least one update differs.
    pub fn updated_columns(&self) -> &[usize] {
        &self.updates().columns
    }

    pub fn count(&self, op: Op) -> usize {
        let updates = self.updates().count;
        match op {
            Op::Insert => self.new.len() - updates,
            Op::Update => updates,
            Op::Delete => self.old.len() - updates,
        }
    }

    /// One row for each change with one of these operations, for a join with the table. `None` for no rows.
    pub fn to_look_up(&self, ops: &[Op]) -> Option<Sql> {
        let parts = ops.iter().filter(|&&op| self.count(op) > 0).map(|&op| {
            // The filter uses `<>`, since the planner then expects nearly all rows to pass, and keeps the row count
            // that it is given.
            let (rows, other) = match op {
                Op::Insert => (&self.new, Op::Update),
                Op::Update => (&self.new, Op::Insert),
                Op::Delete => (&self.old, Op::Update),
            };
            sql!(
                "SELECT * FROM {rows} s WHERE op OPERATOR(pg_catalog.<>) '{other}'",
                rows = rows.to_look_up(self.count(op)),
                other = other.word()
            )
        });
        let parts: Vec<_> = parts.collect();
        (!parts.is_empty()).then(|| sql!("({parts})", parts = Sql::join(" UNION ALL ", parts)))
    }

    /// Changes of the same table, from queries over spools for the old and the new rows.
    pub fn with_rows(&self, [old, new]: [Sql; 2]) -> Result<Self> {
        Self::new(self.treatments.clone(), old.join_spools()?, new.join_spools()?)
    }

    /// All changes except those whose `id` is in the spool.
    pub fn without(&self, ids: &Spool) -> Result<Self> {
        let others = |rows| {
            sql!("SELECT * FROM {rows} s WHERE NOT EXISTS (SELECT FROM {ids} i WHERE i.id = s.id)", rows, ids)
        };
        if ids.is_empty() || self.is_empty() {
            Ok(self.clone())
        } else {
            self.with_rows([&self.old, &self.new].map(others))
        }
    }

    /// These changes, and those of `others` whose `id` is not among them.
    pub fn over(&self, others: &Self) -> Result<Self> {
        if self.is_empty() {
            return Self::new(self.treatments.clone(), others.old.clone(), others.new.clone());
        }
        let ids = sql!("SELECT id FROM {old} UNION SELECT id FROM {new}", old = self.old, new = self.new)
            .join_spools()?;
        self.with_rows([(&self.old, &others.old), (&self.new, &others.new)].map(|(ours, theirs)| {
            sql!(
                "TABLE {ours} UNION ALL SELECT * FROM {theirs} s WHERE NOT EXISTS (SELECT FROM {ids} i WHERE i.id = s.id)",
                ours,
                theirs,
                ids
            )
        }))
    }

    pub fn table(&self) -> &Rc<Table> {
        &self.treatments.table
    }

    pub fn is_empty(&self) -> bool {
        self.old.is_empty() && self.new.is_empty()
    }

    /// Queries for the old and the new rows of the changes that take these back.
    pub fn inverse(&self) -> [Sql; 2] {
        [&self.new, &self.old].map(|rows| sql!(
        "SELECT s.id, CASE s.op WHEN 'insert' THEN 'delete' WHEN 'delete' THEN 'insert' ELSE s.op END AS op, s.nth{row}
                 FROM {rows} s",
        row = self.treatments.whole_row("s"), rows))
    }

    /// Queries for the old and the new rows of the changes with these `id`s.
    pub fn among(&self, ids: &Spool) -> [Sql; 2] {
        [&self.old, &self.new].map(|rows| sql!("SELECT s.* FROM {rows} s JOIN {ids} USING (id)", rows, ids))
    }

    /// A query for the `id` of the updates that give a row another natural key.
    pub fn renamed(&self) -> Sql {
        let key = |alias| self.treatments.of_row(alias, &self.table().natural_key);
        sql!(
            "SELECT id FROM {old} o JOIN {new} n USING (id) WHERE {is_same} IS NOT TRUE",
            old = self.old,
            new = self.new,
            is_same = self.treatments.equal(&self.table().natural_key, &key("o"), &key("n"))
        )
    }

    /// One row for each change: the new one, or the old one of a delete.
    pub fn rows(&self) -> Sql {
        let template = match self.count(Op::Delete) {
            0 => "{new}",
            _ if self.new.is_empty() => "{old}",
            _ => "(SELECT * FROM {new} UNION ALL SELECT * FROM {old} WHERE op <> 'update')",
        };
        sql!(template, new = self.new, old = self.old)
    }
}

impl Pending {
    pub fn changes_of(all: &BTreeMap<usize, Self>) -> ChangeSet {
        all.iter().map(|(&table, pending)| (table, pending.changes.clone())).collect()
    }

    /// The condition that a row, given by its table's OID and its `ctid`, is not among the `twins`. It reads the same
    /// under any `search_path`.
    pub fn is_no_twin(&self, rel: &'static str, tid: &'static str) -> Option<Sql> {
        self.twins.as_ref().map(|twins| {
            sql!(
                "NOT EXISTS (SELECT FROM {twins} x WHERE x.rel OPERATOR(pg_catalog.=) {rel} AND x.tid OPERATOR(pg_catalog.=) {tid})",
                twins, rel, tid
            )
        })
    }

    pub fn sort(&mut self) -> Result<()> {
        let Changes { treatments, old, new, .. } = self.changes.clone();
        self.changes = Changes::new(treatments, old, new)?;
        Ok(())
    }

    /// Adds deletes of the same table, and sorts the result. The old rows are copied first, since their spool may be
    /// shared with the stored changes.
    pub fn add(&mut self, deletes: &Self) -> Result<()> {
        self.changes.old = sql!("TABLE {old}", old = self.changes.old).to_spool()?;
        self.append(deletes).and_then(|()| self.sort())
    }

    /// Adds deletes of the same table. That leaves the rows out of order, until `sort`.
    pub fn append(&self, deletes: &Self) -> Result<()> {
        let ours = [&self.changes.old, &self.ctids, &self.unsure, &self.unforeseen];
        let theirs = [&deletes.changes.old, &deletes.ctids, &deletes.unsure, &deletes.unforeseen];
        ours.into_iter().zip(theirs).try_for_each(|(ours, theirs)| ours.append(theirs))
    }
}
