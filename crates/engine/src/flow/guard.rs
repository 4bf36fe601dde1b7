//! The guard against mass losses, for applies that nobody reviews: a source that was emptied by mistake must not
//! empty its destinations.
//!
//! A table loses a row by a delete, or by the update that marks a condensed row as deleted. A column loses a value
//! when it is overwritten with NULL.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::flow::apply::opened::OpenRun;
use crate::model::{
    Catalog, Changes, Choice, Entity, Graph, Node, Pick, Selection, Side, Table, Treatment, Treatments,
    sync_column,
};
use crate::seam::TableOid;
use crate::sql::Sql;
use crate::store::{EntityTotals, StoredGraph, StoredRun};
use crate::words::{Op, Target};
use crate::{plan, session, store};

/// A loss of over `MANY` is too great if it is over a tenth of what there is.
const MANY: i64 = 100;
/// A loss of at least `SEVERAL` is too great if it is most of the table. A smaller loss is an ordinary edit.
const SEVERAL: i64 = 5;
/// About how many changes of a bulk sync are looked at in one go.
const PORTION: i64 = 100_000;

#[derive(Default)]
pub struct Guard {
    /// How many rows an entity may lose. `None` judges each table by its size.
    pub max_deletes: Option<i64>,
    /// The rows that each entity has lost in the call's earlier batches.
    pub earlier: HashMap<String, i64>,
}

/// What a choice takes from one entity's rows of one table.
#[derive(Default)]
struct Loss {
    /// The rows that the source lacks, also those whose delete is blocked or left out.
    missing: i64,
    rows: i64,
    /// The lowest and the highest of the units that lose rows.
    units: Option<(i64, i64)>,
    /// For each column, how many values it loses and how many NULLs it gains.
    columns: BTreeMap<usize, [i64; 2]>,
}

/// The losses, by the entity's name and the table's OID. The entities that share a table may share its `Changes` too.
type Losses<'a> = HashMap<(&'a str, TableOid), Loss>;

impl Guard {
    /// The entities that would lose too much if the pick were applied, each with the error that says so. The current
    /// role must be the run's owner.
    pub fn refusals(&self, pick: &Pick) -> Result<BTreeMap<String, Error>> {
        let opened = OpenRun::new(StoredRun::of_units(&pick.units, &[])?)?;
        let mut stored = opened.run.graph(None)?;
        stored.hold_unknown(&pick.units);
        self.refusals_of(&opened, &stored, &plan::choose(&stored.graph, &stored.blocked, pick))
    }

    /// Like `refusals`, for a run of any size. It reads a few units at a time, so it cannot tell which of them are left
    /// out for what they require, and counts those as losses too.
    pub fn refusals_by_portions(&self, run: i64, totals: &[EntityTotals]) -> Result<BTreeMap<String, Error>> {
        let opened = OpenRun::new(StoredRun::load(run)?)?;
        let (entities, mut losses) = (entities_of_shared(&opened)?, Losses::new());
        for EntityTotals { entity, first_unit, last_unit, units, rows, .. } in
            totals.iter().filter(|it| it.may_lose)
        {
            let at_once = (PORTION * units / rows).max(1);
            for first in (*first_unit..=*last_unit).step_by(at_once as usize) {
                let mut units = store::open_units_in(run, first..=(first + at_once - 1).min(*last_unit))?;
                units.retain(|unit| unit.entity == *entity);
                let stored = opened.run.graph_within(&units.iter().map(|unit| unit.id).collect_vec())?;
                units.retain(|unit| !unit.is_blocked && !unit.is_unsettled);
                let is_written = |node: &Node| units.binary_search_by_key(&node.unit, |unit| unit.id).is_ok();
                let written = stored.graph.nodes.iter().map(is_written).collect_vec();
                add_losses(&mut losses, &opened, (&stored, &written), &entities, 0)?;
                take_back_credit(&mut losses, &opened.catalog, stored.graph.picked(&written), &entities);
            }
        }
        self.refused(&opened, &losses)
    }

    /// What the guard refuses of a choice that is made already.
    pub fn refusals_of(
        &self,
        opened: &OpenRun,
        stored: &StoredGraph,
        choice: &Choice,
    ) -> Result<BTreeMap<String, Error>> {
        let (entities, mut losses) = (entities_of_shared(opened)?, Losses::new());
        add_losses(&mut losses, opened, (stored, &choice.written), &entities, SEVERAL)?;
        self.refused(opened, &losses)
    }

    fn refused(&self, opened: &OpenRun, losses: &Losses) -> Result<BTreeMap<String, Error>> {
        let mut refused = BTreeMap::new();
        for entity in &opened.catalog.entities {
            if let Some((what, why, limit)) = self.judge(entity, losses)? {
                let message = format!("entity \"{}\" would lose {what}", entity.name());
                let hint = format!(
                    "Review run {}, and if that is intended pass max_deletes => {limit}.",
                    opened.run.id
                );
                let error = Error::new(Code::IntegrityConstraintViolation, message);
                refused.insert(entity.name().to_owned(), error.detail(why).hint(hint));
            }
        }
        Ok(refused)
    }

    /// What the entity would lose, why that is too much, and the `max_deletes` that lets all of it pass.
    fn judge(&self, entity: &Entity, losses: &Losses) -> Result<Option<(String, String, i64)>> {
        let loss_of = |table: &Table| losses.get(&(entity.name(), table.oid()));
        let tables = entity.tables.iter().filter_map(|table| Some((table, loss_of(table)?))).collect_vec();
        let rows: i64 = tables.iter().map(|(_, loss)| loss.rows.max(0)).sum();
        let total = rows + self.earlier.get(entity.name()).unwrap_or(&0);
        let limit =
            tables.iter().flat_map(|(_, loss)| loss.values().map(|(_, values)| values)).fold(total, i64::max);
        let lost_rows = format!("{total} {}", if total == 1 { "row" } else { "rows" });

        if let Some(max) = self.max_deletes.filter(|&max| rows > 0 && total > max) {
            return Ok(Some((lost_rows, format!("that is more than max_deletes, {max}"), limit)));
        }
        let deleted_instance =
            loss_of(entity.main()).filter(|main| main.rows == 1).and_then(|main| main.units);
        for (table, loss) in tables {
            if self.max_deletes.is_none()
                && let Some(why) = judge_rows(table, loss, deleted_instance == loss.units)?
            {
                return Ok(Some((lost_rows, why, limit)));
            }
            for (column, values) in loss.values() {
                if self.max_deletes.is_none_or(|max| values > max) && judge_values(table, column, values)? {
                    let (name, table) = (&table.columns()[column].name, table.shown());
                    let why = format!("column \"{name}\" of table {table} would be overwritten with NULL");
                    return Ok(Some((format!("{values} values"), why, limit)));
                }
            }
        }
        Ok(None)
    }
}

/// Whether the choice leaves out the insert of a row without a key. An edit of such a row is a delete and an insert, so
/// that may turn an edit into a loss.
pub fn splits_an_edit(catalog: &Catalog, graph: &Graph, choice: &Choice) -> bool {
    let is_half = |node: &Node| node.op == Op::Insert && catalog.tables[node.table as usize].key.is_empty();
    graph.nodes.iter().zip(&choice.written).any(|(node, written)| !written && is_half(node))
}

/// If a loss of rows is too great: what part of the table it is, in words. `has_at_most` says whether the table has no
/// more than a given number of rows.
pub fn too_many_rows(lost: i64, has_at_most: impl Fn(i64) -> Result<bool>) -> Result<Option<&'static str>> {
    Ok(match lost {
        _ if lost > MANY => has_at_most(lost * 10 - 1)?.then_some("over a tenth of"),
        _ if lost >= SEVERAL => has_at_most(lost * 2 - 1)?.then_some("most of"),
        _ => None,
    })
}

/// Whether a column loses too many values. A small loss is measured against the table's rows and not against the
/// column's values, since clearing a column that is seldom set is an ordinary edit.
pub fn too_many_values(
    lost: i64,
    has_at_most_rows: impl Fn(i64) -> Result<bool>,
    has_at_most_values: impl Fn(i64) -> Result<bool>,
) -> Result<bool> {
    let part = if lost > MANY {
        too_many_rows(lost, has_at_most_values)
    } else {
        too_many_rows(lost, has_at_most_rows)
    };
    Ok(part?.is_some())
}

/// The children of one deleted instance may be most of a small table, and that is still an ordinary edit.
pub fn is_ordinary_delete(is_one_instance: bool, rows: i64) -> bool {
    is_one_instance && rows <= MANY
}

/// Why a table's loss of rows is too great, if it is.
fn judge_rows(table: &Rc<Table>, loss: &Loss, is_one_instance: bool) -> Result<Option<String>> {
    let has_at_most = |rows: i64| has_at_most(table, None, rows);
    // Blocked deletes count as missing rows too. That some deletes are blocked makes it no safer to delete the rest of
    // an emptied table.
    if table.parent_join.is_none() && loss.rows > 0 && has_at_most(loss.missing)? {
        return Ok(Some(format!("the source has none of the rows of table {}", table.shown())));
    }
    if is_ordinary_delete(is_one_instance, loss.rows) {
        return Ok(None);
    }
    Ok(too_many_rows(loss.rows, has_at_most)?.map(|part| format!("that is {part} table {}", table.shown())))
}

fn judge_values(table: &Rc<Table>, column: usize, lost: i64) -> Result<bool> {
    too_many_values(
        lost,
        |rows| has_at_most(table, None, rows),
        |rows| has_at_most(table, Some(column), rows),
    )
}

/// Whether the entity has at most `rows` live rows in the table. With `column`, only rows that have a value in it
/// count.
fn has_at_most(table: &Rc<Table>, column: Option<usize>, rows: i64) -> Result<bool> {
    let side = Side::destination(table);
    let is_live = (table.config.options.target == Target::Condensed).then(Target::is_live);
    let has_value = column.map(|column| sql!("num_nulls({value}) = 0", value = side.value(column)));
    let counted = Sql::all([side.condition(&Selection::All)].into_iter().chain(is_live).chain(has_value));
    Ok(!sql!("SELECT FROM {from} t WHERE {counted} OFFSET {rows}", from = side.from, counted, rows)
        .exists()?)
}

impl Loss {
    /// For each column, the values that become NULL. Without a key an edit is a delete and an insert, and nothing tells
    /// which belong together. So a column has as many overwrites as it both loses values and gains NULLs.
    fn values(&self) -> impl Iterator<Item = (usize, i64)> {
        self.columns.iter().map(|(&column, [lost, gained])| (column, *lost.min(gained)))
    }

    fn add_rows(&mut self, count: i64, unit: i64, is_written: bool) {
        self.missing += count;
        if is_written {
            self.rows += count;
            self.units = Some(self.units.map_or((unit, unit), |(low, high)| (low.min(unit), high.max(unit))));
        }
    }
}

/// The entity of each unit that may lose rows, if the tables do not tell.
fn entities_of_shared(opened: &OpenRun) -> Result<HashMap<i64, String>> {
    let is_shared = opened.tables.values().any(|treatments| treatments.table.is_scoped());
    if is_shared { store::entities_that_lose(opened.run.id) } else { Ok(HashMap::new()) }
}

/// Counts what the `written` changes take from each entity's tables. A table with fewer edits than `least` is taken to
/// lose no values.
fn add_losses<'a>(
    losses: &mut Losses<'a>,
    OpenRun { run, catalog, tables }: &'a OpenRun,
    (stored, written): (&StoredGraph, &[bool]),
    entities: &'a HashMap<i64, String>,
    least: i64,
) -> Result<()> {
    let graph = &stored.graph;
    let table_of = |node: &Node| &catalog.tables[node.table as usize];
    let key_of = |node: &Node| loser(catalog, entities, node);
    for (node, &is_written) in graph.nodes.iter().zip(written) {
        let count = match node.op {
            Op::Delete => 1,
            // Without a key, an insert may be the other half of an edited row.
            Op::Insert if table_of(node).key.is_empty() && is_written => -1,
            _ => continue,
        };
        losses.entry(key_of(node)).or_default().add_rows(count, node.unit, is_written);
    }

    let wanted = to_look_into(tables, graph, written, least);
    if !wanted.contains(&true) {
        return Ok(());
    }
    let place = |id: i64| graph.place(id).expect("the rows are those of the graph's changes") as usize;
    for changes in run.changes(tables, stored, &wanted)?.values() {
        for id in marks(changes)? {
            let (node, is_written) = (&graph.nodes[place(id)], written[place(id)]);
            losses.entry(key_of(node)).or_default().add_rows(1, node.unit, is_written);
        }
        let mut add = |id: i64, column: usize, [lost, gained]: [i64; 2]| {
            if written[place(id)] {
                let loss = losses.entry(key_of(&graph.nodes[place(id)])).or_default();
                let counts = loss.columns.entry(column).or_default();
                *counts = [counts[0] + lost, counts[1] + gained];
            }
        };
        match changes.treatments.is_keyless() {
            true => nulls_without_key(changes, &mut add)?,
            false => nulls(changes, &mut add)?,
        }
    }
    Ok(())
}

/// Where a change's losses are counted.
fn loser<'a>(catalog: &'a Catalog, entities: &'a HashMap<i64, String>, node: &Node) -> (&'a str, TableOid) {
    let table = &catalog.tables[node.table as usize];
    (entities.get(&node.unit).unwrap_or(&table.config.entity), table.oid())
}

/// Lets the inserts into a table without a key make up only for the deletes of their own unit. Another unit's deletes may
/// be committed by the time that these inserts are refused.
fn take_back_credit<'a, 'n>(
    losses: &mut Losses<'a>,
    catalog: &'a Catalog,
    written: impl Iterator<Item = &'n Node>,
    entities: &'a HashMap<i64, String>,
) {
    let keyless = written.filter(|node| catalog.tables[node.table as usize].key.is_empty());
    for nodes in keyless.into_group_map_by(|node| (node.unit, node.table)).into_values() {
        let inserts = nodes.iter().filter(|node| node.op == Op::Insert).count() as i64;
        let surplus = inserts - (nodes.len() as i64 - inserts);
        losses.entry(loser(catalog, entities, nodes[0])).or_default().add_rows(
            surplus.max(0),
            nodes[0].unit,
            true,
        );
    }
}

/// The changes whose rows must be read to tell whether they are losses.
fn to_look_into(
    tables: &BTreeMap<usize, Treatments>,
    graph: &Graph,
    written: &[bool],
    least: i64,
) -> Vec<bool> {
    let treatments_of = |node: &Node| &tables[&(node.table as usize)];
    let is_edit = |node: &Node| node.op == Op::Update || treatments_of(node).is_keyless();
    let edits = graph
        .picked(written)
        .filter(|node| is_edit(node) && node.op != Op::Insert)
        .counts_by(|node| node.table as usize);
    let may_lose = |table: &usize| {
        edits.get(table).map_or(0, |&count| count as i64) >= least && !nullable(&tables[table]).is_empty()
    };
    let losing: HashSet<_> = tables.keys().copied().filter(may_lose).collect();
    let is_wanted = |(node, &is_written): (&Node, &bool)| {
        is_edit(node)
            && (treatments_of(node).table.config.options.target == Target::Condensed
                || (is_written && losing.contains(&(node.table as usize))))
    };
    graph.nodes.iter().zip(written).map(is_wanted).collect()
}

/// The compared columns that can hold NULL.
fn nullable(treatments: &Treatments) -> Vec<usize> {
    treatments
        .with(&[Treatment::Synced])
        .into_iter()
        .filter(|&column| !treatments.column(column).not_null)
        .collect()
}

/// The ids of the updates that mark a condensed row as deleted.
fn marks(changes: &Changes) -> Result<Vec<i64>> {
    let table = changes.table();
    let Some(op) =
        table.sync_column(sync_column::OP).filter(|_| table.config.options.target == Target::Condensed)
    else {
        return Ok(Vec::new());
    };
    sql!("SELECT id FROM {new} WHERE c{n}::text = 'delete'", new = changes.new, n = op + 1).column_of_ints()
}

/// Calls `add` with the change, the column and both counts of `Loss::columns` for each value that an update overwrites with NULL.
fn nulls(changes: &Changes, add: &mut impl FnMut(i64, usize, [i64; 2])) -> Result<()> {
    let columns = nullable(&changes.treatments);
    let columns =
        columns.into_iter().filter(|column| changes.updated_columns().contains(column)).collect_vec();
    if columns.is_empty() {
        return Ok(());
    }
    let is_lost =
        columns.iter().map(|column| sql!("(num_nulls(n.c{n}) > num_nulls(o.c{n}))", n = column + 1));
    let query = sql!(
        "SELECT id{flags} FROM {old} o JOIN {new} n USING (id) WHERE {any}",
        flags = Sql::more(is_lost.clone().map(|is_lost| sql!("{is_lost}::int", is_lost))),
        old = changes.old,
        new = changes.new,
        any = Sql::any(is_lost)
    );
    session::joining_spools(|| {
        query.each(|row| {
            let lost = columns.iter().zip(1..).filter(|&(_, field)| row.int(field) == Some(1));
            lost.for_each(|(&column, _)| add(row.id(), column, [1, 1]));
            Ok(())
        })
    })
}

/// Like `nulls`, with all of a column's counts put down to the table's first change.
fn nulls_without_key(changes: &Changes, add: &mut impl FnMut(i64, usize, [i64; 2])) -> Result<()> {
    let (columns, Some(first)) =
        (nullable(&changes.treatments), changes.old.reader().id().or(changes.new.reader().id()))
    else {
        return Ok(());
    };
    let counts = Sql::list(columns.iter().map(|column| sql!("count(c{n})", n = column + 1)));
    let [before, after] = [&changes.old, &changes.new].map(|rows| {
        sql!("SELECT unnest(ARRAY[{counts}]::int8[]) FROM {rows}", counts, rows).column_of_ints()
    });
    let added_rows = changes.new.len() as i64 - changes.old.len() as i64;
    for ((column, before), after) in columns.into_iter().zip(before?).zip(after?) {
        add(first, column, [before - after, added_rows + before - after]);
    }
    Ok(())
}
