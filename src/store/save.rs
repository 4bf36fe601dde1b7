//! Stores a run. Every row is written once, with its final status.

use std::collections::BTreeMap;
use std::time::Duration;

use super::columns::StoredColumns;
use super::unchanged;
use crate::error::Result;
use crate::model::{Cause, ChangeSet, Changes, Roles, SourceSequence};
use crate::pg::{self, Spool, as_keeper, lock, progress};
use crate::sql::Sql;
use crate::words::{Method, Op, Phase};

/// How one table was compared.
pub struct TableRun {
    pub roles: Roles,
    /// The index of the table whose changes its own are kept with: mostly itself.
    pub pool: usize,
    /// By `Op`, if all of its changes are part of the run.
    pub counts: Option<[i64; 3]>,
    pub method: Method,
    pub why: String,
    pub kept: i64,
    pub whole: bool,
    /// Whether a value was converted in a way that its plain text would not take back.
    pub is_converted: bool,
    pub source_table: String,
    pub notes: Vec<String>,
    /// By the id of our column.
    pub source_sequences: BTreeMap<i32, SourceSequence>,
    pub bytes: i64,
    pub elapsed: Duration,
}

/// A run whose changes and units are still numbered from 0.
pub struct Found<'a> {
    pub entities: &'a [String],
    pub run_by: u32,
    pub sources: Vec<String>,
    pub tables: &'a BTreeMap<usize, TableRun>,
    pub changes: &'a ChangeSet,
    /// `id, file`.
    pub files: &'a Spool,
    /// From `meanings::find`.
    pub meanings: &'a Spool,
    /// Above every change's id.
    pub next_id: i64,
    /// `id, unit, table_index, op`.
    pub members: &'a Spool,
    pub edges: &'a Spool,
    /// Why changes are not ready, from `graph::remarks`.
    pub remarks: &'a Spool,
    /// `unit, needs` of the units that require another.
    pub links: &'a Spool,
    /// The `id` of the changes that give up their unique value ahead of time, so that none waits for them.
    pub parked: &'a Spool,
    pub unit_heads: &'a Spool,
    /// For each unit. An instance that was only looked at, and that nothing turned out to need, is no part
    /// of the run.
    pub kept: &'a [bool],
    /// The units that were asked for, and those that they require.
    pub listed: &'a [bool],
}

/// What to add to the run's own numbers.
#[derive(Clone, Copy)]
struct Ids {
    run: i64,
    unit: i64,
    change: i64,
}

pub struct Saved {
    pub run: i64,
    /// The listed ones.
    pub units: Spool,
}

/// One of syncunit's own tables or sequences.
pub(super) fn own(name: &'static str) -> Result<u32> {
    Ok(as_keeper(|| sql!("SELECT 'syncunit.{name}'::regclass::int8", name).first_int())?.unwrap_or_default()
        as u32)
}

pub fn save_run(found: &Found) -> Result<Saved> {
    let ids = Ids {
        run: reserve("run_id", 1)?,
        unit: reserve("unit_id", found.kept.len() as i64)?,
        change: reserve("change_id", found.next_id)?,
    };
    let members = only(found.members, "unit", 0, found.kept)?.sorted()?;
    let (mut counts, mut of_table) = (BTreeMap::<_, [i64; 3]>::new(), BTreeMap::new());
    sql!("TABLE {members}", members).each(|row| {
        counts.entry(row.id(2) as usize).or_default()[row.word::<Op>(3)? as usize] += 1;
        of_table.entry(row.id(2) as usize).or_insert_with(|| members.empty_copy()).push_from(&[], row, 0)
    })?;
    save_tables(found, ids, &counts)?;

    let edges = found.edges;
    let reasons =
        sql!(include_str!("reasons.sql"), members, edges, remarks = found.remarks, first = ids.unit)
            .join_spools()?;
    let heads = only(found.unit_heads, "unit", 0, found.kept)?;
    let units = sql!(
        include_str!("units.sql"),
        remarks = found.remarks,
        links = found.links,
        members,
        edges,
        reasons,
        heads,
        run = ids.run,
        first = ids.unit
    )
    .join_spools()?;
    let updates: i64 = counts.values().map(|counts| counts[Op::Update as usize]).sum();
    progress::start(
        Phase::Store,
        None,
        Some((2 * members.len() + units.len() + edges.len()) as i64 + updates),
    );
    if !members.is_empty() {
        sql!("TABLE {units}", units).insert_into(own("stored_unit")?)?;
        let stored_change = own("stored_change")?;
        for (table, members) in &of_table {
            save_rows(&found.changes[table], members, &reasons, ids, stored_change)?;
        }
        save_edges(found, &members, ids)?;
        super::meanings::save(super::meanings::Moment { run: ids.run, apply: None }, found.meanings)?;
        super::files::save_run(ids.run, [ids.unit, ids.change], found.files, &members)?;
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

/// The first of `count` consecutive ids.
fn reserve(sequence: &'static str, count: i64) -> Result<i64> {
    if count == 0 {
        return Ok(0);
    }
    let oid = own(sequence)?;
    let take = sql!("SELECT setval({oid}::oid, nextval({oid}::oid) + {count} - 1) - {count} + 1", oid, count);
    Ok(as_keeper(|| lock::briefly(oid, || take.first_int()))?.unwrap_or_default())
}

fn save_tables(found: &Found, ids: Ids, counts: &BTreeMap<usize, [i64; 3]>) -> Result<()> {
    let rows = found.tables.iter().map(|(index, run)| {
        let roles = &run.roles;
        let table = &roles.table;
let present = |names: &[String]| Sql::texts(names.iter().filter(|name| table.relation.position(name).is_some()));
 sql!( "({run}, {oid}::oid, {method}, {counts}, {bytes}, {elapsed} * interval '1 microsecond',
              {entity}, {whole}, {source}, {notes}, {id},
              {columns} || jsonb_build_object('sequences', {sequences}), {why}, {kept}, {filter}, {ignore}, {insert_only},
              {is_mapped}, {pool})",
            is_mapped = table.is_mapped() || table.config.target.is_stamped() || run.is_converted,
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
            columns = Sql::json(&StoredColumns::of(roles)),
            sequences = Sql::json(&run.source_sequences),
            why = Sql::text(&run.why),
            kept = run.kept,
            filter = table.config.filter.as_deref().map(Sql::text),
            ignore = present(&table.config.ignore), insert_only = present(&table.config.insert_only)
        )
    });
    let run = sql!(
        "INSERT INTO syncunit.run VALUES ({run}, {entities}, {owner}::oid, pg_get_userbyid({run_by}::oid), statement_timestamp(), {sources}, {session})",
        run = ids.run,
        entities = Sql::texts(found.entities),
        owner = pg::current_role(),
        run_by = found.run_by,
        sources = Sql::texts(&found.sources),
        session = Sql::text(&pg::session_id())
    );
    let tables = sql!("INSERT INTO syncunit.run_table VALUES {rows}", rows = Sql::list(rows));
    as_keeper(|| run.run().and_then(|()| if found.tables.is_empty() { Ok(()) } else { tables.run() }))
}

fn save_rows(
    changes: &Changes,
    members: &Spool,
    reasons: &Spool,
    ids: Ids,
    stored_change: u32,
) -> Result<()> {
    let (roles, config) = (&changes.roles, &changes.table().config);
    let (run, first, first_unit) = (ids.run, ids.change, ids.unit);
    progress::turn_to(roles.table.oid());
    let columns = roles.of_row("s", &roles.all()).into_iter().zip(&config.columns);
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
    // A merge join copies its inner rows unless they are known to be unique, so this makes the members the inner ones.
    let is_costly = changes.old.is_costly_to_copy() || changes.new.is_costly_to_copy();
    let members =
        sql!(if is_costly { "(SELECT DISTINCT ON (id) * FROM {members})" } else { "{members}" }, members);
    let write = |table: u32, rows: &Sql, select: Sql, more: Sql| {
        let query = sql!(
            "SELECT {select} FROM {rows} s JOIN {members} m USING (id){more}",
            select,
            rows,
            members,
            more
        );
        pg::joining_spools(|| query.insert_into(table))
    };
    for (delta, rows) in
        [(config.delta_table, &new), (config.delta_table, &deleted), (config.before_table, &before)]
    {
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
             s.op, {key} AS key, coalesce(r.status, 'ready') AS status, r.reason, s.nth, {pool} AS pool", pool = roles.table.index,
            first, run, first_unit, table = roles.table.oid(), key = roles.json_key(roles.of_row("s", &roles.key()))
        );
        write(stored_change, rows, select, sql!(" LEFT JOIN {reasons} r USING (id)", reasons))
    })
}

fn save_edges(found: &Found, members: &Spool, ids: Ids) -> Result<()> {
    if found.edges.is_empty() {
        return Ok(());
    }
    let last = found.changes.keys().max().copied().unwrap_or_default();
    let tables = (0..=last).map(|index| found.changes.get(&index).map_or(0, |changes| changes.table().oid()));
    let edges = |columns: Sql, condition: Sql| {
        sql!(
            "SELECT {run}::int8 AS run_id, {first} + e.id AS change_id, {first} + e.needs AS needs_change_id, {first_unit} + m.unit AS unit_id, {columns}
             FROM {edges} e JOIN {members} m USING (id) WHERE {condition}",
            run = ids.run, first = ids.change, first_unit = ids.unit, columns, edges = found.edges, members, condition
        )
    };
    let shown = sql!(
        "e.kind, e.constraint_name, e.reason, ({tables})[m.table_index + 1]::oid::regclass AS table_name, e.cause = {production} AS production,
         e.cause = {local_edit} AS local_edit",
        local_edit = Cause::LocalEdit.code(),
        tables = Sql::ints(tables),
        production = Cause::Production.code()
    );
    pg::joining_spools(|| {
        edges(shown, sql!("e.kind <> 'orders'")).insert_into(own("dependency")?)?;
        let waits = sql!(
            "e.timing > 0 AND NOT EXISTS (SELECT FROM {parked} p WHERE p.id = e.needs AND e.kind = 'requires')",
            parked = found.parked
        );
        edges(sql!("e.timing"), waits).insert_into(own("ordering")?)
    })
}
