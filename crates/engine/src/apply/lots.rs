//! Sorts the changes into lots: the rows that one clause can write together.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use itertools::Itertools;

use super::dml::Dml;
use crate::error::Result;
use crate::model::{Catalog, Changes, Graph, Park, Pending, Treatment, Treatments, Write};
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::Op;

/// Each set of updated columns costs a clause, so only this many are told apart for their own sake.
const MAX_SETS: usize = 32;

/// Rows of one table and one operation that have the same columns written.
#[derive(Clone)]
pub(super) struct Lot {
    pub table: usize,
    pub op: Op,
    pub columns: Rc<[usize]>,
    pub is_park: bool,
    /// Whether the table's `fill` gives its values. An undo puts back those that a row had.
    pub fills: bool,
    /// In the order of their `id`. To spare a copy, the rows of another operation may be among them.
    pub rows: Spool,
    pub count: usize,
}

pub(super) struct Lots {
    /// By their number. The parks come first, each under its own.
    pub all: BTreeMap<u32, Lot>,
    /// The number of each change's lot, by its place in the graph.
    of_node: Rc<[u32]>,
}

impl Lot {
    /// Its rows, for a join with the table.
    pub fn to_look_up(&self) -> Sql {
        sql!(
            "(SELECT * FROM {rows} s WHERE op OPERATOR(pg_catalog.<>) {other})",
            rows = self.rows.to_look_up(self.count),
            other = if self.op == Op::Update { Op::Insert } else { Op::Update }
        )
    }

    /// The statement that writes `rows` of it. That runs under the caller's `search_path`, so every name in it is
    /// qualified.
    pub fn clause(&self, pending: &Pending, rows: &Sql) -> Sql {
        let treatments = &pending.changes.treatments;
        let value = |&column: &usize| match treatments.table.fill(column).filter(|_| self.fills) {
            Some(fill) => sql!(
                "(SELECT ({fill})::{ty} FROM {row} t WHERE s.id IS NOT NULL)",
                fill,
                ty = treatments.column(column).ty.qualified,
                row = treatments.as_table("s")
            ),
            None => treatments.column(column).written(&sql!("s.c{n}", n = column + 1)),
        };
        let same_row = match treatments.is_keyless() {
            true => sql!("t.tableoid OPERATOR(pg_catalog.=) s.rel AND t.ctid OPERATOR(pg_catalog.=) s.tid"),
            false => Sql::all(
                [treatments.has_key_of("s")].into_iter().chain(pending.is_no_twin("t.tableoid", "t.ctid")),
            ),
        };
        let (dml, columns) = (Dml::of(treatments), &*self.columns);
        match self.op {
            Op::Insert => dml.insert(
                columns,
                sql!("SELECT {values} FROM {rows} s", values = Sql::list(columns.iter().map(value)), rows),
            ),
            Op::Update => {
                let assignment = |column: &usize| {
                    sql!("{name} = {value}", name = dml.column_name(*column), value = value(column))
                };
                dml.update(columns, Sql::list(columns.iter().map(assignment)), Some(rows), same_row)
            }
            Op::Delete => dml.delete(Some(rows), same_row),
        }
    }
}

impl Lots {
    pub fn new(
        catalog: &Catalog,
        tables: &BTreeMap<usize, Pending>,
        graph: &Graph,
        parks: &[Park],
        fills: bool,
    ) -> Result<Self> {
        let mut all = Vec::new();
        for Park { table, column, rows } in parks {
            let (columns, rows) = (Rc::from([*column]), rows.sorted()?);
            all.push(Lot {
                table: *table,
                op: Op::Update,
                columns,
                is_park: true,
                fills: false,
                count: rows.len(),
                rows,
            });
        }
        let mut lots_of = HashMap::new();
        for (&table, pending) in tables {
            let (changes, treatments) = (&pending.changes, &pending.changes.treatments);
            for op in [Op::Insert, Op::Update, Op::Delete].into_iter().filter(|&op| changes.count(op) > 0) {
                let whole = |columns: Vec<usize>, rows: Spool| {
                    vec![Lot {
                        table,
                        op,
                        columns: columns.into(),
                        is_park: false,
                        fills: fills && op == Op::Insert,
                        rows,
                        count: changes.count(op),
                    }]
                };
                let lots = match op {
                    Op::Insert => whole(Dml::of(treatments).inserted_columns(fills), changes.new.clone()),
                    Op::Update => planned_updates(catalog, changes, &all[..parks.len()])?,
                    Op::Delete if treatments.is_keyless() => whole(Vec::new(), with_ctids(pending)?),
                    Op::Delete => whole(Vec::new(), changes.old.clone()),
                };
                lots_of.insert((table as u32, op), all.len()..all.len() + lots.len());
                all.extend(lots);
            }
        }
        let mut of_node =
            graph.nodes.iter().map(|node| lots_of[&(node.table, node.op)].start as u32).collect_vec();
        for number in lots_of.into_values().flat_map(|numbers| numbers.skip(1)) {
            let mut rows = all[number].rows.reader();
            while let Some(place) = rows.id().and_then(|id| graph.place(id)) {
                of_node[place as usize] = number as u32;
                rows.advance();
            }
        }
        Ok(Self { all: (0..).zip(all).collect(), of_node: of_node.into() })
    }

    pub fn number(&self, write: &Write) -> u32 {
        write.park.unwrap_or(self.of_node[write.node as usize])
    }

    pub fn of(&self, write: &Write) -> &Lot {
        &self.all[&self.number(write)]
    }

    /// The writes of one clause are those with the same result.
    pub fn clause_of(&self, write: &Write) -> (u32, u32, u32) {
        (write.step, write.clause, self.number(write))
    }

    /// With the rows of these writes alone, so that writing them costs no more than they are.
    pub fn only(&self, graph: &Graph, writes: &[Write]) -> Result<Self> {
        let ids = writes.iter().map(|write| (self.number(write), graph.node(write.node).id)).into_group_map();
        let narrow = |(number, mut ids): (u32, Vec<i64>)| {
            ids.sort_unstable();
            let lot = &self.all[&number];
            let rows = lot.rows.only(|id| ids.binary_search(&id).is_ok())?;
            Ok((number, Lot { rows, count: ids.len(), ..lot.clone() }))
        };
        Ok(Self { all: ids.into_iter().map(narrow).collect::<Result<_>>()?, of_node: self.of_node.clone() })
    }
}

/// A row without a key is deleted by where it lies.
fn with_ctids(pending: &Pending) -> Result<Spool> {
    sql!(
        "SELECT s.*, p.rel, p.tid FROM {old} s JOIN {ctids} p USING (id) ORDER BY s.id",
        old = pending.changes.old,
        ctids = pending.ctids
    )
    .join_spools()
}

fn planned_updates(catalog: &Catalog, changes: &Changes, parks: &[Lot]) -> Result<Vec<Lot>> {
    let (treatments, table) = (&changes.treatments, changes.table());
    let mut columns = changes.updated_columns().to_vec();
    columns.retain(|&column| treatments.of[column] == Treatment::Synced);
    let parks = parks.iter().filter(|park| park.table == table.index).collect_vec();
    let mut lots = updates(catalog, treatments, [&changes.old, &changes.new], &columns, &parks)?;
    for lot in lots.iter_mut().filter(|lot| lot.columns.is_empty()) {
        // Only the row's files differ, and its triggers should still hear of that.
        let linked = table.linked_columns().map(|(column, _)| column);
        lot.columns = linked.chain(treatments.outside_key()).chain(treatments.key()).take(1).collect();
    }
    Ok(lots)
}

/// The updates that take the `old` rows to the `new` ones with the same `id`, by those of `columns` in which they
/// differ. An update must name no other column, or a trigger on that one would fire. A row that is in one of the
/// `parks` also has that column to put right.
pub(super) fn updates(
    catalog: &Catalog,
    treatments: &Treatments,
    [old, new]: [&Spool; 2],
    columns: &[usize],
    parks: &[&Lot],
) -> Result<Vec<Lot>> {
    let mut parks = parks.iter().map(|park| (park.columns[0], park.rows.reader())).collect_vec();
    let (mut sets, mut set_of_row, mut set) = (HashMap::<Vec<usize>, usize>::new(), Vec::new(), Vec::new());
    let (mut before, mut after) = (old.reader(), new.reader());
    while let Some(id) = after.id() {
        let number = before.seek(id).then(|| {
            set.clear();
            set.extend(columns.iter().filter(|&column| !before.same(&after, Changes::FIRST_VALUE + column)));
            set.extend(parks.iter_mut().filter_map(|(column, rows)| rows.seek(id).then_some(*column)));
            set.sort_unstable();
            set.dedup();
            let next = sets.len();
            sets.get(&set).copied().unwrap_or_else(|| *sets.entry(set.clone()).or_insert(next)) as u32
        });
        set_of_row.push(number);
        after.advance();
    }

    // Where a clause for each set would be slow or refused, sets that no trigger or domain can tell apart share one.
    let table = &treatments.table;
    let is_exact = sets.len() <= MAX_SETS && table.has_key_index() && !table.relation.has_rules;
    let watched = catalog.triggers.get(&table.oid()).map_or(&[][..], |triggers| &triggers.watched);
    let is_generated_watched = treatments
        .with(&[Treatment::Generated])
        .iter()
        .any(|&column| watched.contains(&treatments.column(column).name));
    let counts = |column: &usize| {
        let column = treatments.column(*column);
        is_exact
            || is_generated_watched
            || watched.contains(&column.name)
            || column.declared_type != column.ty.name
    };
    let shared = sets
        .iter()
        .sorted()
        .into_group_map_by(|(set, _)| (set.is_empty(), set.iter().copied().filter(counts).collect_vec()));
    let (mut lots, mut lot_of_set) = (Vec::new(), vec![0; sets.len()]);
    for (_, sets) in shared.into_iter().sorted() {
        sets.iter().for_each(|(_, number)| lot_of_set[**number] = lots.len());
        let columns = sets.iter().flat_map(|(set, _)| set.iter().copied()).sorted().dedup().collect();
        let rows = new.empty_copy();
        lots.push(Lot {
            table: table.index,
            op: Op::Update,
            columns,
            is_park: false,
            fills: false,
            rows,
            count: 0,
        });
    }
    if let [only] = &mut lots[..]
        && set_of_row.iter().all(Option::is_some)
    {
        (only.rows, only.count) = (new.clone(), new.len());
        return Ok(lots);
    }
    let mut rows = new.reader();
    for set in set_of_row {
        if let Some((set, row)) = set.zip(rows.row()) {
            let lot = &mut lots[lot_of_set[set as usize]];
            lot.count += 1;
            lot.rows.push_from(&[], row, 0)?;
        }
        rows.advance();
    }
    Ok(lots)
}
