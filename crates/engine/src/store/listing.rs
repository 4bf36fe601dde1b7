//! Stores the units, changes and edges of a run. Each is written with its final status. Only `syncunit_settle` can
//! change a status, and it stores them all anew.

use std::collections::{BTreeMap, HashSet};

use super::edges::PackedEdges;
use super::found::{Listing, RunIds};
use super::load::StoredRun;
use super::{stretches, unchanged};
use crate::error::Result;
use crate::model::{Changes, Outcomes, Treatments};
use crate::session;
use crate::session::{Spool, as_keeper, own_relation, progress};
use crate::sql::Sql;
use crate::words::{Op, Phase};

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

    /// `id, status, reason, is_written` of the changes that have more to say than that they are ready.
    fn notes(&self, ids: RunIds) -> Result<Spool> {
        let Outcomes { unwritten, reasons, .. } = self.outcomes;
        sql!(
            "SELECT id, coalesce(k.status, r.status) AS status, coalesce(k.reason, r.reason) AS reason,
                    (k.status IS NULL)::int::int8 AS is_written
             FROM ({remarked}) r
             FULL JOIN (SELECT id, CASE is_settled WHEN 1 THEN 'ready' ELSE 'kept' END AS status, reason
                        FROM {unwritten} JOIN {reasons} USING (id)) k USING (id)
             ORDER BY id",
            remarked = sql!(include_str!("reasons.sql"), remarks = self.remarks, first = ids.unit),
            unwritten,
            reasons
        )
        .join_if_any(
            if unwritten.is_empty() { self.remarks } else { unwritten },
            columns!(id: INT8, status: TEXT, reason: TEXT, is_written: INT8),
        )
    }

    /// Stores the listing, and returns the rows of `syncunit.stored_unit`. `pool` gives the number under which the run
    /// has a table.
    pub(super) fn save(&self, ids: RunIds, pool: impl Fn(usize) -> i32) -> Result<Spool> {
        let Self { members, remarks, requirements, unit_heads: heads, .. } = *self;
        let stretches = stretches::of_changes(self.changes, members, self.outcomes, &self.notes(ids)?)?;
        let edges = PackedEdges::of(self)?;
        let units = sql!(
            include_str!("units.sql"),
            remarks,
            requirements,
            stretches,
            heads,
            run = ids.run,
            first = ids.unit
        )
        .join_spools()?;
        let updates: usize = self.changes.values().map(|changes| changes.count(Op::Update)).sum();
        progress::start(
            Phase::Store,
            None,
            Some((members.len() + stretches.len() + units.len() + edges.len() + updates) as i64),
        );
        if members.is_empty() {
            return Ok(units);
        }
        sql!("TABLE {units}", units).insert_into(own_relation("stored_unit")?)?;
        let stretches = by_table(&stretches)?;
        session::side_by_side(&by_table(members)?, |(table, members)| {
            save_rows(&self.changes[table], members, &stretches[table], ids, pool(*table))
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
        edges.save(self, ids).map(|()| units)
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

/// Splits rows whose third column is the index of a table.
fn by_table(rows: &Spool) -> Result<BTreeMap<usize, Spool>> {
    let mut all = BTreeMap::new();
    rows.each(|row| {
        let ((), (), table): ((), (), usize) = row.read()?;
        all.entry(table).or_insert_with(|| rows.empty_copy()).push_from(&[], row, 0)
    })?;
    Ok(all)
}

fn save_rows(changes: &Changes, members: &Spool, stretches: &Spool, ids: RunIds, pool: i32) -> Result<()> {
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
    let unique = |rows: &Spool| {
        sql!(if is_costly { "(SELECT DISTINCT ON (id) * FROM {rows})" } else { "{rows}" }, rows)
    };
    for (delta, rows) in [
        (config.storage.delta_table, &new),
        (config.storage.delta_table, &deleted),
        (config.storage.before_table, &before),
    ] {
        let Some(rows) = rows else { continue };
        let query = sql!(
            "SELECT {run}::int8 AS _run_id, {first_unit} + m.unit AS _unit_id, {first} + s.id AS _change_id, s.op AS _op{columns}
             FROM {rows} s JOIN {members} m USING (id)",
            run,
            first_unit,
            first,
            columns,
            rows,
            members = unique(members)
        );
        session::joining_spools(|| query.insert_into(delta))?;
    }
    let followers = stretches::followers(stretches)?;
    [new, deleted].iter().flatten().try_for_each(|rows| {
        let more_keys = match followers.is_empty() {
            true => sql!("SELECT NULL::int8 AS id, NULL::json[] AS more_keys"),
            false => sql!(
                "SELECT f.first AS id, array_agg({key} ORDER BY s.id) AS more_keys FROM {rows} s JOIN {followers} f USING (id) GROUP BY 1",
                key = treatments.plain_json_key_of("s"),
                rows,
                followers = unique(&followers)
            ),
        };
        let query = sql!(
            "SELECT {first} + s.id AS change_id, {run}::int8 AS run_id, {first_unit} + m.unit AS unit_id, {table}::oid::regclass AS table_name,
                    s.op, {key} AS key, m.status, m.reason, s.nth, {pool} AS pool, m.changed, m.is_written = 1 AS is_written,
                    m.more::int AS more, k.more_keys
             FROM {rows} s JOIN {stretches} m USING (id) LEFT JOIN ({more_keys}) k ON k.id = m.id",
            first,
            run,
            first_unit,
            table = treatments.table.oid(),
            key = treatments.json_key_of("s"),
            pool,
            rows,
            stretches = unique(stretches),
            more_keys
        );
        session::joining_spools(|| query.insert_into(own_relation("stored_change")?))
    })
}
