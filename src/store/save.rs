//! Stores a run. Every row is written once, with its final status.

use std::collections::BTreeMap;
use std::time::Duration;

use super::columns::StoredColumns;
use super::delta;
use crate::error::Result;
use crate::model::{Cause, ChangeSet, Changes, Graph, Method, Op, Schedule, Status, Verdict, Word};
use crate::pg::{self, Spool, Value, as_keeper, lock};
use crate::sql::Sql;

/// How one table was compared.
pub struct TableRun {
    pub method: Method,
    pub why: String,
    pub kept: i64,
    pub whole: bool,
    pub source_table: String,
    pub notes: Vec<String>,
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
    pub graph: &'a Graph,
    pub edges: &'a Spool,
    pub verdicts: &'a [Verdict],
    pub schedule: &'a Schedule,
    pub unit_heads: &'a Spool,
    pub asked: &'a [bool],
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
    /// The units that were asked for, and those that they require.
    pub units: Spool,
}

pub fn save_run(found: &Found) -> Result<Saved> {
    let graph = found.graph;
    let unit = |node: u32| graph.node(node).unit as u32;
    let asked = || (0..).zip(found.asked).filter(|(_, asked)| **asked).map(|(unit, _)| unit);
    let edges = graph.edges.iter().filter_map(|edge| Some((unit(edge.from), unit(edge.to?))));
    // An instance that was only looked at, and that nothing turned out to need, is no part of the run.
    let kept = Graph::reach(found.asked.len(), edges, asked());
    let listed = Graph::reach(
        found.asked.len(),
        graph.requirements().map(|(from, to)| (unit(from), unit(to))),
        asked(),
    );

    let ids = as_keeper(|| {
        Ok(Ids {
            run: reserve("run_id", 1)?,
            unit: reserve("unit_id", found.asked.len() as i64)?,
            change: reserve("change_id", graph.nodes.last().map_or(0, |node| node.id + 1))?,
        })
    })?;
    let mut steps = vec![None; graph.nodes.len()];
    found.schedule.writes.iter().for_each(|write| steps[write.node as usize] = Some(i64::from(write.step)));

    let all = Spool::of(
        "id int8, unit int8, status text, step int8, blocked_by int8, blocking_unit int8, op text, table_name int8",
    )?;
    let mut tables = BTreeMap::<_, (Spool, [i64; 3])>::new();
    for ((node, verdict), step) in graph.nodes.iter().zip(found.verdicts).zip(steps) {
        if kept[node.unit as usize].is_none() {
            continue;
        }
        let cause = verdict.blocked_by.map(|cause| graph.node(cause));
        let row = [
            Value::Int(node.id),
            Value::Int(ids.unit + node.unit),
            Value::Text(verdict.status.word()),
            step.filter(|_| verdict.status != Status::Blocked).into(),
            cause.map(|cause| cause.id).into(),
            cause.map(|cause| ids.unit + cause.unit).into(),
            Value::Text(node.op.word()),
            Value::Int(found.changes[&(node.table as usize)].table().oid().into()),
        ];
        let (spool, counts) = tables.entry(node.table as usize).or_insert_with(|| (all.empty_copy(), [0; 3]));
        counts[node.op as usize] += 1;
        spool.push(&row)?;
        all.push(&row)?;
    }

    save_tables(found, ids, |table| tables.get(&table).map_or([0; 3], |table| table.1))?;
    let reasons = sql!(include_str!("reasons.sql"), all, edges = found.edges).join_spools()?;
    let keys = Spool::of("id int8, nth int8, key jsonb")?;
    for (table, (members, _)) in &tables {
        let changes = &found.changes[table];
        let key = changes.roles.json_key(changes.roles.of_row("s", &changes.roles.key()));
        keys.extend(&sql!("SELECT id, nth, {key} FROM {rows} s", key, rows = changes.rows()))?;
        save_rows(changes, members, ids)?;
    }
    let units = sql!(
        include_str!("units.sql"),
        all,
        edges = found.edges,
        reasons,
        heads = found.unit_heads,
        run = ids.run,
        first = ids.unit
    );
    let units = units.join_spools()?;
    let store = sql!(
        include_str!("save.sql"),
        run = ids.run,
        first = ids.change,
        all,
        keys,
        reasons,
        edges = found.edges,
        units,
        production = Cause::Production.code()
    );
    as_keeper(|| pg::with_settings(&[(c"enable_nestloop", c"off")], || store.run()))?;

    let listed = Spool::of_ids(
        (0..).zip(listed).filter(|(_, listed)| listed.is_some()).map(|(unit, _)| ids.unit + unit),
    )?;
    sql!("SELECT u.* FROM {units} u JOIN {listed} l ON l.id = u.unit_id ORDER BY u.unit_id", units, listed)
        .join_spools()
        .map(|units| Saved { run: ids.run, units })
}

/// The first of `count` consecutive ids.
fn reserve(sequence: &'static str, count: i64) -> Result<i64> {
    if count == 0 {
        return Ok(0);
    }
    let oid = sql!("SELECT 'syncunit.{sequence}'::regclass::int8", sequence).first_int()?.unwrap_or_default();
    let take = sql!("SELECT setval({oid}::oid, nextval({oid}::oid) + {count} - 1) - {count} + 1", oid, count);
    Ok(lock::briefly(oid as u32, || take.first_int())?.unwrap_or_default())
}

fn save_tables(found: &Found, ids: Ids, counts: impl Fn(usize) -> [i64; 3]) -> Result<()> {
    let rows = found.tables.iter().map(|(&index, run)| {
        let roles = &found.changes[&index].roles;
        let table = &roles.table;
        let counts = counts(index);
        sql!(
            "({run}, {oid}::oid, {method}, {counts}, {bytes}, {elapsed} * interval '1 microsecond', {entity}, {whole}, {source}, {notes}, {id}, {columns}::jsonb, {why}, {kept})", method = run.method, why = Sql::text(&run.why), kept = run.kept,
            run = ids.run,
            oid = table.oid(),
            counts = Sql::list([Op::Insert, Op::Update, Op::Delete].map(|op| counts[op as usize])),
            bytes = run.bytes,
            elapsed = run.elapsed.as_micros() as i64,
            entity = Sql::text(&table.config.entity),
            whole = run.whole,
            source = Sql::text(&run.source_table),
            notes = Sql::texts(&run.notes),
            id = table.config.table_id,
            columns = Sql::text(&serde_json::json!(StoredColumns::of(roles)).to_string())
        )
    });
    let run = sql!(
        "INSERT INTO syncunit.run
         VALUES ({run}, {entities}, {owner}::oid, pg_get_userbyid({run_by}::oid), statement_timestamp(), {sources}, {session})",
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

fn save_rows(changes: &Changes, members: &Spool, ids: Ids) -> Result<()> {
    let config = &changes.table().config;
    let before = sql!("(SELECT * FROM {old} WHERE op = 'update')", old = changes.old);
    for (delta, rows) in [(config.delta_table, changes.rows()), (config.before_table, before)] {
        let insert = sql!(
            "INSERT INTO {delta} (_run_id, _unit_id, _change_id, _op{columns})
             SELECT {run}, m.unit, {first} + s.id, s.op{row} FROM {rows} s JOIN {members} m USING (id)",
            delta = delta::name(delta)?,
            columns = Sql::more(config.columns.iter().map(|column| Sql::name(&column.delta_name))),
            run = ids.run,
            first = ids.change,
            row = changes.roles.whole_row("s"),
            rows,
            members
        );
        as_keeper(|| pg::with_settings(&[(c"enable_nestloop", c"off")], || insert.run()))?;
    }
    Ok(())
}
