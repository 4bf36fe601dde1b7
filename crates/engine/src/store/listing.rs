//! Stores the units, changes and edges of a run. Each is written with its final status. Only `syncunit_settle` can
//! change a status, and it stores them all anew.

use std::collections::{BTreeMap, HashSet};

use super::load::StoredRun;
use super::unchanged;
use crate::error::Result;
use crate::model::{Cause, ChangeSet, Changes, Outcomes, Treatments};
use crate::seam::TableOid;
use crate::session;
use crate::session::{Spool, as_keeper, own_relation, progress};
use crate::sql::Sql;
use crate::words::{Op, Phase};

/// What a run lists. Its changes and units are still numbered from 0.
#[derive(Clone, Copy)]
pub struct Listing<'a> {
    pub changes: &'a ChangeSet,
    /// `id, unit, table_index, op`.
    pub members: &'a Spool,
    pub unit_heads: &'a Spool,
    pub outcomes: &'a Outcomes,
    pub edges: &'a Spool,
    /// Why changes are not ready, from `graph::remarks`.
    pub remarks: &'a Spool,
    /// `unit, needs` of the units that require another.
    pub requirements: &'a Spool,
    /// The `id` of the changes that give up their unique value ahead of time, so that none waits for them.
    pub parked: &'a Spool,
}

/// The run's id, and what to add to its own numbers of units and changes to get their stored ids.
#[derive(Clone, Copy)]
pub struct RunIds {
    pub run: i64,
    pub unit: i64,
    pub change: i64,
}

impl Listing<'_> {
    /// For each table's index, the changes that are written, by `Op`.
    pub(super) fn counts(&self) -> Result<BTreeMap<usize, [i64; 3]>> {
        let mut counts = BTreeMap::<_, [i64; 3]>::new();
        let unwritten: HashSet<_> = self.outcomes.unwritten.collect(|row| Ok(row.id()))?;
        self.members.each(|row| {
            let (id, (), table, op): (i64, (), usize, Op) = row.read()?;
            if !unwritten.contains(&id) {
                counts.entry(table).or_default()[op as usize] += 1;
            }
            Ok(())
        })?;
        Ok(counts)
    }

    /// For each table's index, how many changes are not written.
    pub(super) fn unwritten_counts(&self) -> Result<BTreeMap<usize, i64>> {
        if self.outcomes.unwritten.is_empty() {
            return Ok(BTreeMap::new());
        }
        let query = sql!(
            "SELECT table_index, count(*) FROM {unwritten} JOIN {members} USING (id) GROUP BY 1",
            members = self.members,
            unwritten = self.outcomes.unwritten
        );
        session::joining_spools(|| query.tuples())
    }

    /// `id, status, reason, changed, is_written` of the changes that have more to say than that they are ready.
    fn notes(&self, ids: RunIds) -> Result<Spool> {
        let Outcomes { accounts, unwritten, reasons, .. } = self.outcomes;
        sql!(
            "SELECT id, coalesce(k.status, r.status) AS status, coalesce(k.reason, r.reason) AS reason, a.changed, k.status IS NULL AS is_written
             FROM {accounts} a FULL JOIN {remarked} r USING (id)
             LEFT JOIN (SELECT id, CASE is_settled WHEN 1 THEN 'ready' ELSE 'kept' END AS status, reason
                        FROM {unwritten} JOIN {reasons} USING (id)) k USING (id)
             ORDER BY id",
            accounts,
            remarked = sql!(include_str!("reasons.sql"), remarks = self.remarks, first = ids.unit)
                .join_if_any(self.remarks, columns!(id: INT8, status: TEXT, reason: TEXT))?,
            unwritten,
            reasons
        )
        .join_spools()
    }

    /// Stores the listing, and returns the rows of `syncunit.stored_unit`. `pool` gives the number under which the run
    /// has a table.
    pub(super) fn save(&self, ids: RunIds, pool: impl Fn(usize) -> i32) -> Result<Spool> {
        let Self { members, remarks, requirements, unit_heads: heads, .. } = *self;
        let notes = self.notes(ids)?;
        let units = sql!(
            include_str!("units.sql"),
            remarks,
            requirements,
            members,
            notes,
            heads,
            run = ids.run,
            first = ids.unit
        )
        .join_spools()?;
        let updates: usize = self.changes.values().map(|changes| changes.count(Op::Update)).sum();
        progress::start(
            Phase::Store,
            None,
            Some((2 * members.len() + units.len() + self.edges.len() + updates) as i64),
        );
        if members.is_empty() {
            return Ok(units);
        }
        sql!("TABLE {units}", units).insert_into(own_relation("stored_unit")?)?;
        let mut of_table = BTreeMap::new();
        members.each(|row| {
            let ((), (), table): ((), (), usize) = row.read()?;
            of_table.entry(table).or_insert_with(|| members.empty_copy()).push_from(&[], row, 0)
        })?;
        session::side_by_side(&of_table, |(table, members)| {
            save_rows(&self.changes[table], members, &notes, ids, pool(*table))
        })?;
        let with_text = self.outcomes.accounts.only_rows(|row| row.raw_text(2).is_some())?;
        let accounts = sql!(
            "SELECT {run}::int8 AS run_id, {first_unit} + m.unit AS unit_id, {first} + id AS change_id, account, theirs
             FROM {accounts} JOIN {members} m USING (id) LEFT JOIN {theirs} USING (id)",
            run = ids.run,
            first_unit = ids.unit,
            first = ids.change,
            accounts = with_text,
            members,
            theirs = self.outcomes.theirs
        );
        if !with_text.is_empty() {
            session::joining_spools(|| accounts.insert_into(own_relation("account")?))?;
        }
        save_edges(self, ids).map(|()| units)
    }
}

/// Replaces the listing of a stored run. `tables` has the treatments of the run's pools. The current role must be the
/// run's owner.
pub fn replace_listing(
    run: &StoredRun,
    tables: &BTreeMap<usize, Treatments>,
    listing: &Listing,
    ids: RunIds,
) -> Result<()> {
    let pool = |index: usize| run.pool_of(index).expect("it is a table of the run");
    let counts = listing.counts()?;
    as_keeper(|| {
        super::purge::delete_listings(&Sql::ints([run.id]))?;
        for &index in tables.keys().filter(|&&index| run.base_of(index).is_some()) {
            let counts = counts.get(&index).unwrap_or(&[0; 3]);
            sql!(
                "UPDATE syncunit.run_table SET (inserts, updates, deletes) = ({counts}), rows_kept = rows_kept + inserts + updates + deletes - {written}
                 WHERE (run_id, pool) = ({run}, {pool})",
                counts = Sql::list(counts),
                written = counts.iter().sum::<i64>(),
                run = run.id,
                pool = pool(index)
            )
            .run()?;
        }
        Ok(())
    })?;
    listing.save(ids, pool).map(drop)
}

fn save_rows(changes: &Changes, members: &Spool, reasons: &Spool, ids: RunIds, pool: i32) -> Result<()> {
    let (treatments, config) = (&changes.treatments, &changes.table().config);
    let (run, first, first_unit) = (ids.run, ids.change, ids.unit);
    progress::turn_to(treatments.table.oid());
    let columns = treatments.of_row("s", &treatments.all()).into_iter().zip(&config.storage.columns);
    let columns = Sql::more(
        columns.map(|(value, column)| sql!("{value} AS {name}", value, name = Sql::name(&column.delta_name))),
    );
    // Each part is in the order of its ids and so streams, which their union would not.
    let old = |rows: &Spool, other: Op| sql!("(SELECT * FROM {rows} WHERE op <> {other})", rows, other);
    let new = (!changes.new.is_empty()).then(|| sql!("{new}", new = changes.new));
    let (deleted, before) = (
        (changes.count(Op::Delete) > 0).then(|| old(&changes.old, Op::Update)),
        match changes.count(Op::Update) {
            0 => None,
            _ => Some(old(&unchanged::leave_out(changes, members, run, [first_unit, first])?, Op::Delete)),
        },
    );
    // A merge join copies its inner rows unless they are known to be unique. DISTINCT ON shows that the members are,
    // which makes them the inner side and spares copies of large rows.
    let is_costly = changes.old.is_costly_to_copy() || changes.new.is_costly_to_copy();
    let members =
        sql!(if is_costly { "(SELECT DISTINCT ON (id) * FROM {members})" } else { "{members}" }, members);
    let write = |table: TableOid, rows: &Sql, select: Sql, more: Sql| {
        let query = sql!(
            "SELECT {select} FROM {rows} s JOIN {members} m USING (id){more}",
            select,
            rows,
            members,
            more
        );
        session::joining_spools(|| query.insert_into(table))
    };
    for (delta, rows) in [
        (config.storage.delta_table, &new),
        (config.storage.delta_table, &deleted),
        (config.storage.before_table, &before),
    ] {
        let select = sql!(
            "{run}::int8 AS _run_id, {first_unit} + m.unit AS _unit_id, {first} + s.id AS _change_id, s.op AS _op{columns}",
            run,
            first_unit,
            first,
            columns
        );
        rows.as_ref().map_or(Ok(()), |rows| write(delta, rows, select, Sql::default()))?;
    }
    [new, deleted].iter().flatten().try_for_each(|rows| {
        let select = sql!(
            "{first} + s.id AS change_id, {run}::int8 AS run_id, {first_unit} + m.unit AS unit_id, {table}::oid::regclass AS table_name,
             s.op, {key} AS key, coalesce(r.status, 'ready') AS status, r.reason, s.nth, {pool} AS pool,
             r.changed, coalesce(r.is_written, true) AS is_written", pool,
            first, run, first_unit, table = treatments.table.oid(), key = treatments.json_key_of("s")
        );
        write(own_relation("stored_change")?, rows, select, sql!(" LEFT JOIN {reasons} r USING (id)", reasons))
    })
}

fn save_edges(found: &Listing, ids: RunIds) -> Result<()> {
    let members = found.members;
    if found.edges.is_empty() {
        return Ok(());
    }
    let last = found.changes.keys().max().copied().unwrap_or_default();
    let tables = (0..=last)
        .map(|index| found.changes.get(&index).map_or(TableOid::NONE, |changes| changes.table().oid()));
    let edges = |columns: Sql, condition: Sql| {
        sql!(
            "SELECT {run}::int8 AS run_id, {first} + e.id AS change_id, {first} + e.needs AS needs_change_id, {first_unit} + m.unit AS unit_id, {columns}
             FROM {edges} e JOIN {members} m USING (id) WHERE {condition}",
            run = ids.run, first = ids.change, first_unit = ids.unit, columns, edges = found.edges, members, condition
        )
    };
    let shown = sql!(
        "e.kind, e.constraint_name, e.reason, ({tables})[m.table_index + 1]::oid::regclass AS table_name, e.cause = {production} AS production,
         e.cause = {local_edit} AS local_edit,
         CASE e.cause WHEN {unknown} THEN 'unknown' WHEN {unfounded} THEN 'unfounded' WHEN {left_behind} THEN 'left behind' END AS cause",
        left_behind = Cause::LeftBehind.code(),
        unknown = Cause::Unknown.code(),
        unfounded = Cause::Unfounded.code(),
        local_edit = Cause::LocalEdit.code(),
        tables = Sql::ints(tables),
        production = Cause::Production.code()
    );
    session::joining_spools(|| {
        edges(shown, sql!("e.kind <> 'orders'")).insert_into(own_relation("dependency")?)?;
        let waits = sql!(
            "e.timing > 0 AND NOT EXISTS (SELECT FROM {parked} p WHERE p.id = e.needs AND e.kind = 'requires')",
            parked = found.parked
        );
        edges(sql!("e.timing"), waits).insert_into(own_relation("ordering")?)
    })
}
