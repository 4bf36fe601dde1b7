//! Stores a run: its head and its tables, and then its listing.

use std::collections::BTreeMap;
use std::time::Duration;

use super::columns::StoredColumns;
use super::{Listing, RunIds};
use crate::error::Result;
use crate::model::{RunBase, SourceSequence, Treatments};
use crate::seam::RoleOid;
use crate::session;
use crate::session::{Spool, as_keeper, lock, own_relation};
use crate::sql::Sql;
use crate::words::Method;

/// How one table was compared.
pub struct TableRun {
    pub treatments: Treatments,
    /// The index of the table whose pool holds this table's changes. Usually that is the table itself.
    pub pool: usize,
    /// The counts of the table's changes, by `Op`. Only set if all of its changes are part of the run.
    pub counts: Option<[i64; 3]>,
    /// The base by which the table was judged. `None` for a mirror.
    pub base: Option<RunBase>,
    pub method: Method,
    pub why: String,
    pub spared: i64,
    pub whole: bool,
    /// Whether a value was converted in a way that its plain text would not take back.
    pub is_converted: bool,
    pub source_table: String,
    pub notes: Vec<String>,
    /// The source's sequences, by the id of our column.
    pub source_sequences: BTreeMap<i32, SourceSequence>,
    pub bytes: i64,
    pub elapsed: Duration,
}

/// Stores a run's attachments. It gets the run's id, the offsets of the stored ids of units and changes, and the
/// members that are stored.
pub type SaveAttachments<'a> = &'a dyn Fn(i64, [i64; 2], &Spool) -> Result<()>;

/// A run whose changes and units are still numbered from 0.
pub struct Found<'a> {
    pub entities: &'a [String],
    pub run_by: RoleOid,
    pub sources: Vec<String>,
    pub tables: &'a BTreeMap<usize, TableRun>,
    pub listing: Listing<'a>,
    /// How many units of each entity were edited only here, listed or not.
    pub units_kept: &'a BTreeMap<String, usize>,
    pub save_attachments: SaveAttachments<'a>,
    /// What the local ids in the changes stood for, from `meanings::find`.
    pub meanings: &'a Spool,
    /// A number above every change's id.
    pub next_id: i64,
    /// For each unit, whether the run stores it. An instance that was only looked at, and that nothing turned out to
    /// need, is no part of the run.
    pub is_stored: &'a [bool],
    /// The units that were asked for, and those that they require.
    pub listed: &'a [bool],
}

pub struct Saved {
    pub run: i64,
    /// The units that are listed.
    pub units: Spool,
}

pub fn save_run(found: &Found) -> Result<Saved> {
    let ids = reserve(found.is_stored.len() as i64, found.next_id)?;
    let all = &found.listing;
    let members = only(all.members, "unit", 0, found.is_stored)?.sorted()?;
    let heads = only(all.unit_heads, "unit", 0, found.is_stored)?;
    let listing = Listing { members: &members, unit_heads: &heads, ..*all };
    save_tables(found, ids, &listing.counts()?, &all.unwritten_counts()?)?;
    let units = listing.save(ids, |index| index as i32)?;
    if !members.is_empty() {
        super::meanings::save(super::meanings::Moment { run: ids.run, apply: None }, found.meanings)?;
        (found.save_attachments)(ids.run, [ids.unit, ids.change], &members)?;
    }
    Ok(Saved { run: ids.run, units: only(&units, "unit_id", ids.unit, found.listed)?.sorted()? })
}

/// The rows whose unit is `wanted`.
fn only(rows: &Spool, unit: &'static str, first: i64, wanted: &[bool]) -> Result<Spool> {
    if !wanted.contains(&false) {
        return Ok(rows.clone());
    }
    let wanted = Spool::of_ids((first..).zip(wanted).filter(|(_, wanted)| **wanted).map(|(unit, _)| unit))?;
    sql!("SELECT r.* FROM {rows} r JOIN {wanted} w ON w.id = r.{unit}", rows, wanted, unit).join_spools()
}

/// Reserves an id for the run, and consecutive ids for this many units and changes. Returns the first of each.
fn reserve(units: i64, changes: i64) -> Result<RunIds> {
    let first = |(sequence, count)| match count {
        0 => Ok(sql!("0::int8")),
        _ => own_relation(sequence).map(|oid| {
            sql!("setval({oid}::oid, nextval({oid}::oid) + {count} - 1) - {count} + 1", oid, count)
        }),
    };
    let firsts = [("run_id", 1), ("unit_id", units), ("change_id", changes)].into_iter().map(first);
    let take =
        sql!("SELECT unnest(ARRAY[{firsts}])", firsts = Sql::list(firsts.collect::<Result<Vec<_>>>()?));
    // Without the lock, another session could draw an id between the `nextval` and the `setval`.
    let ids = as_keeper(|| lock::briefly(own_relation("run_id")?, || take.column_of_ints()))?;
    Ok(RunIds { run: ids[0], unit: ids[1], change: ids[2] })
}

fn save_tables(
    found: &Found,
    ids: RunIds,
    counts: &BTreeMap<usize, [i64; 3]>,
    unwritten: &BTreeMap<usize, i64>,
) -> Result<()> {
    let rows = found.tables.iter().map(|(index, run)| {
        let treatments = &run.treatments;
        let table = &treatments.table;
let present = |names: &[String]| Sql::texts(names.iter().filter(|name| table.relation.position(name).is_some()));
 sql!( "({run}, {oid}::oid, {method}, {counts}, {bytes}, {elapsed} * interval '1 microsecond',
              {entity}, {whole}, {source}, {notes}, {id},
              {columns} || jsonb_build_object('sequences', {sequences}), {why}, {spared}, {filter}, {ignore}, {insert_only},
              {is_mapped}, {pool}, {rows_kept}, {units_kept}, {base})",
            rows_kept = unwritten.get(index).unwrap_or(&0),
            units_kept = found.units_kept.get(&table.config.entity).filter(|_| table.parent_join.is_none()).unwrap_or(&0),
            base = run.base.as_ref().map(Sql::json),
            is_mapped = table.is_mapped() || table.config.options.target.keeps_change_times() || run.is_converted,
            pool = run.pool,
            run = ids.run,
            oid = table.oid(),
            method = run.method,
            counts = Sql::list(run.counts.as_ref().or(counts.get(index)).unwrap_or(&[0; 3])),
            bytes = run.bytes,
            elapsed = run.elapsed.as_micros() as i64,
            entity = Sql::text(&table.config.entity),
            whole = run.whole,
            source = Sql::text(&run.source_table),
            notes = Sql::texts(&run.notes),
            id = table.config.table_id,
            columns = Sql::json(&StoredColumns::of(treatments)),
            sequences = Sql::json(&run.source_sequences),
            why = Sql::text(&run.why),
            spared = run.spared,
            filter = table.config.options.filter.as_deref().map(Sql::text),
            ignore = present(&table.config.options.ignore), insert_only = present(&table.config.options.insert_only)
        )
    });
    let run = sql!(
        "INSERT INTO syncunit.run VALUES ({run}, {entities}, {owner}::oid, pg_get_userbyid({run_by}::oid), statement_timestamp(), {sources}, {session})",
        run = ids.run,
        entities = Sql::texts(found.entities),
        owner = session::current_role(),
        run_by = found.run_by,
        sources = Sql::texts(&found.sources),
        session = Sql::text(&session::session_id())
    );
    let tables = sql!("INSERT INTO syncunit.run_table VALUES {rows}", rows = Sql::list(rows));
    as_keeper(|| run.run().and_then(|()| if found.tables.is_empty() { Ok(()) } else { tables.run() }))
}
