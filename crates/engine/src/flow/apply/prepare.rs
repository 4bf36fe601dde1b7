//! Works out what to write: chooses, locks, and checks everything again against the rows as they are.
//!
//! This is why an apply cannot cascade into a production row. What the compare found may be days old, so it is used only
//! to choose. Each round of `prepare` then does this, in this order:
//!
//! 1. It locks `FOR UPDATE` every row that is to be deleted or to give up a referenced value. A transaction that makes a
//!    reference must lock its target too, so it has either committed by now or waits for ours. A reference that was only
//!    declared takes no such lock, and `apply/locks.rs` holds up the writers of its table instead.
//! 2. It takes a new snapshot. Being newer than the locks, that holds every row which references a locked one.
//! 3. In that snapshot it builds the graph again, which looks for referencing rows as their table's owner. A row that no
//!    chosen change takes away blocks the change, whatever the foreign key's action is. So no `ON DELETE CASCADE` or
//!    `SET NULL` is left with a row to act on.
//! 4. It makes sure that each row which it has checked is one that it has locked, and starts again otherwise.
//!
//! With `on_blocked => 'cascade'` the rows in the way become deletes of their own, which are locked, checked and kept for
//! the undo like any other.

use std::collections::BTreeMap;

use super::course::{BaseMoves, Course};
use super::opened::OpenRun;
use super::purpose::Purpose;
use crate::apply::RowLocks;
use crate::error::{Code, Error, Result};
use crate::flow::attachments::Shipment;
use crate::flow::hooks;
use crate::graph::{Checks, Edges};
use crate::model::{Catalog, Cause, ChangeSet, Choice, Graph, Node, Pending, Pick, Schedule};
use crate::session::{Snapshot, Spool, Value, progress};
use crate::sql::Sql;
use crate::store::meanings::Moment;
use crate::store::{StoredGraph, meanings};
use crate::words::{Kind, OnBlocked, OnStale, Op, Phase, Word};
use crate::{apply, graph, plan, store};

/// How often to lock again what other sessions wrote between the lock and the check. Under REPEATABLE
/// READ a row that is newer than the transaction can never be locked.
const MAX_RELOCKS: usize = 20;

pub struct Prepared {
    pub stored: StoredGraph,
    pub choice: Choice,
    /// `id, reason` of the changes that turned out to be blocked or stale.
    pub setbacks: Spool,
    pub pending: BTreeMap<usize, Pending>,
    /// Of the pending changes.
    pub graph: Graph,
    pub schedule: Schedule,
    pub shipment: Box<dyn Shipment>,
    pub base: BaseMoves,
}

/// What one look at the rows comes to.
enum CheckResult {
    /// Some checked rows are not locked, so the look proves nothing. It has the rows that a cascade has added.
    Unlocked(ChangeSet),
    /// The `id, reason` of the stale changes, and whether an overwrite would write them all.
    Stale(Spool, bool),
    Blocked(Edges, Graph),
    Ready(BTreeMap<usize, Pending>, Graph, Schedule, Box<BaseMoves>),
}

impl OpenRun {
    /// What applying the pick would write now.
    pub fn prepare(&self, pick: &Pick, purpose: Purpose) -> Result<Prepared> {
        let stored = self.run.graph(Some(&pick.units))?;
        let shipment = hooks::attachments().for_apply(self.run.id, &stored.graph.nodes)?;
        let course = Course { choices: self.run.choices(&pick.units)?, reverts: false };
        prepare(self, stored, pick, purpose, shipment, &course, |stored, chosen| {
            self.run.changes(&self.tables, stored, chosen)
        })
    }
}

impl Prepared {
    /// `id, reason` of the blocked changes. Only those that the check found have a reason.
    pub fn blocked(&self) -> Result<Spool> {
        let ids = Spool::of_ids(self.stored.graph.picked(&self.choice.blocked).map(|node| node.id))?;
        sql!(
            "SELECT id, min(reason) AS reason FROM {ids} LEFT JOIN {setbacks} USING (id) GROUP BY id",
            ids,
            setbacks = self.setbacks
        )
        .join_spools()
    }

    pub fn changes(&self) -> ChangeSet {
        Pending::changes_of(&self.pending)
    }
}

/// Chooses again for as long as the check finds changes that have become blocked or stale. `rows`
/// returns those of the chosen changes.
pub fn prepare(
    opened @ OpenRun { run, catalog, .. }: &OpenRun,
    mut stored: StoredGraph,
    pick: &Pick,
    purpose: Purpose,
    mut shipment: Box<dyn Shipment>,
    course: &Course,
    rows: impl Fn(&StoredGraph, &[bool]) -> Result<ChangeSet>,
) -> Result<Prepared> {
    let mut pick = pick.clone();
    let lifted = [
        (pick.on_blocked == OnBlocked::Cascade, Cause::Production),
        (pick.on_stale == OnStale::Overwrite, Cause::LocalEdit),
    ];
    for (_, cause) in lifted.into_iter().filter(|lifted| lifted.0) {
        stored.graph.edges.retain(|edge| edge.cause != cause);
        stored.spread_blocks();
    }
    if pick.on_stale != OnStale::Overwrite {
        stored.hold_unknown(&pick.units);
    }
    let refuses =
        matches!(pick.on_blocked, OnBlocked::Error | OnBlocked::Cascade) && purpose != Purpose::Plan;

    let setbacks = Spool::of("id int8, reason text")?;
    let (mut cascaded, mut relocks) = (ChangeSet::new(), 0);
    loop {
        let choice = plan::choose(&stored.graph, &stored.blocked, &pick);
        if refuses && choice.blocked.contains(&true) {
            return Err(store::blocked_error(run, &stored, &choice, &setbacks, purpose.undoes().is_some())?);
        }
        // Attachments are staged before the rows are locked, or a long transfer would hold the locks.
        let stale = match purpose {
            Purpose::Apply | Purpose::Undo(_) => Some(shipment.stage(&stored.graph, &choice.written)?),
            Purpose::Script => shipment.refuse_in_script(&stored.graph, &choice.written).map(|()| None)?,
            Purpose::Plan => None,
        };
        let finding = match stale.filter(|stale| !stale.is_empty()) {
            Some(stale) => CheckResult::Stale(stale, false),
            None => {
                let wanted = rows(&stored, &choice.written)?;
                let writes = matches!(purpose, Purpose::Apply | Purpose::Undo(_));
                let locks = writes.then(|| lock(catalog, &wanted, &cascaded, pick.on_stale)).transpose()?;
                // The snapshot is newer than the locks, so it holds every row that references a locked one.
                Snapshot::pin(|| {
                    let base = course.moves(opened, (&stored, &choice), &wanted, &pick, purpose)?;
                    look(opened, &stored, (&wanted, base), &pick, purpose, locks.as_ref(), &*shipment)
                })?
            }
        };
        match finding {
            CheckResult::Ready(pending, graph, schedule, base) => {
                return Ok(Prepared {
                    stored,
                    choice,
                    setbacks,
                    pending,
                    graph,
                    schedule,
                    shipment,
                    base: *base,
                });
            }
            CheckResult::Unlocked(_) if relocks == MAX_RELOCKS => {
                return Err(Error::new(
                    Code::SerializationFailure,
                    "could not lock rows that other transactions have written",
                )
                .hint("Nothing was applied. Try again, in a new transaction."));
            }
            CheckResult::Unlocked(found) => (cascaded, relocks) = (found, relocks + 1),
            CheckResult::Stale(stale, _) if pick.on_stale == OnStale::Skip => {
                let ids = sql!("SELECT id FROM {stale}", stale).column_of_ints()?;
                pick.withheld.extend(ids.into_iter().map(|id| course.unit_of(&stored.graph, id)));
                let start = Sql::text(&format!("it is stale: since {}, ", purpose.last_look()));
                setbacks.extend(&sql!("SELECT id, {start} || reason FROM {stale}", start, stale))?;
            }
            CheckResult::Stale(stale, can_overwrite) => {
                return Err(stale_error(
                    |id| course.unit_of(&stored.graph, id),
                    &stale,
                    purpose,
                    can_overwrite,
                )?);
            }
            CheckResult::Blocked(edges, fresh) => learn_blocks(&mut stored, &edges, &fresh, &setbacks)?,
        }
    }
}

fn lock(catalog: &Catalog, wanted: &ChangeSet, cascaded: &ChangeSet, on_stale: OnStale) -> Result<RowLocks> {
    let mut locks = RowLocks::default();
    progress::start(Phase::Lock, None, Some(count(wanted, &[Op::Update, Op::Delete])));
    wanted
        .values()
        .chain(cascaded.values())
        .try_for_each(|changes| locks.take(catalog, changes, on_stale))?;
    meanings::each_referenced(catalog, wanted, RowLocks::share)?;
    Ok(locks)
}

fn look(
    OpenRun { run, catalog, .. }: &OpenRun,
    stored: &StoredGraph,
    (wanted, base): (&ChangeSet, BaseMoves),
    pick: &Pick,
    purpose: Purpose,
    locks: Option<&RowLocks>,
    shipment: &dyn Shipment,
) -> Result<CheckResult> {
    let (stale, with_attachments) = (Spool::of("id int8, reason text, is_firm int8")?, shipment.changes()?);
    let (moment, overwrites) =
        (Moment { run: run.id, apply: purpose.undoes() }, pick.on_stale == OnStale::Overwrite);
    if !overwrites && meanings::has_lost_a_table(moment)? {
        let why = Sql::text(
            "a table that its rows may reference has lost its local_id, so the ids may mean other rows",
        );
        for changes in wanted.values() {
            stale.extend(&sql!("SELECT id, {why}, 0::int8 FROM {rows} s", why, rows = changes.rows()))?;
        }
    }
    let mut pending = BTreeMap::new();
    progress::start(Phase::Check, None, Some(count(wanted, Op::ALL)));
    for (&index, changes) in wanted {
        progress::turn_to(changes.table().oid());
        let mut table = apply::inspect(
            changes,
            locks.map_or(&[], |locks| locks.rows(index)),
            pick.on_stale,
            purpose.undoes().is_some(),
            [&stored.rewritten, &with_attachments],
            &stale,
        )?;
        table.changes = graph::as_they_will_stand(table.changes)?;
        // An overwrite also writes the values that were not to change.
        let written = [changes].into_iter().chain(overwrites.then_some(&table.changes));
        for changes in written.filter(|changes| !changes.table().translated.is_empty()) {
            let lost = meanings::lost(moment, catalog, changes)?;
            stale.extend(&sql!(
                "SELECT * FROM {lost} WHERE is_firm = 1 OR NOT {overwrites}",
                lost,
                overwrites
            ))?;
        }
        // An undo needs no such check, since no purge takes an attachment that an undo may need.
        if overwrites && purpose.undoes().is_none() {
            shipment.check_overwrites(catalog, &table, &stale)?;
        }
        pending.insert(index, table);
    }
    base.add_stale(&pending, &stale)?;
    if !stale.is_empty() {
        let firm = sql!("SELECT FROM {stale} WHERE is_firm = 1", stale).exists()?;
        return Ok(CheckResult::Stale(stale, !firm));
    }
    let mut cascaded = BTreeMap::new();
    if pick.on_blocked == OnBlocked::Cascade {
        cascaded = graph::rows_in_the_way(
            catalog,
            &pending,
            stored.graph.nodes.first().map_or(0, |node| node.id.min(0)),
        )?;
    }
    for table in pending.values().chain(cascaded.values()) {
        if !locks.map_or(Ok(true), |locks| locks.cover(table))? {
            return Ok(CheckResult::Unlocked(Pending::changes_of(&cascaded)));
        }
    }
    for (index, deletes) in cascaded {
        match pending.get_mut(&index) {
            Some(table) => table.add(&deletes)?,
            None => drop(pending.insert(index, deletes)),
        }
    }

    let changes = Pending::changes_of(&pending);
    progress::start(Phase::Graph, None, None);
    let (edges, mut graph) = Edges::with_graph(
        catalog,
        &changes,
        nodes_of(&changes, |id| unit_of(&stored.graph, id))?,
        Checks::Blocks,
    )?;
    let lost = edges.lost_targets()?;
    if !lost.is_empty() {
        return Ok(CheckResult::Stale(lost, false));
    }
    let schedule = plan::schedule(catalog, &changes, &graph, &vec![true; graph.nodes.len()])?;
    edges.block(&mut graph, &schedule.stuck)?;
    if graph.blocks().next().is_some() {
        return Ok(CheckResult::Blocked(edges, graph));
    }
    for (node, cause) in causes(&stored.graph, &graph).into_iter().enumerate() {
        graph.nodes[node].unit = graph.node(cause).unit;
    }
    Ok(CheckResult::Ready(pending, graph, schedule, Box::new(base)))
}

pub fn count(all: &ChangeSet, ops: &[Op]) -> i64 {
    all.values().flat_map(|changes| ops.iter().map(|&op| changes.count(op) as i64)).sum()
}

fn unit_of(graph: &Graph, change: i64) -> i64 {
    graph.place(change).map_or(0, |place| graph.node(place).unit)
}

pub fn nodes_of(changes: &ChangeSet, unit_of: impl Fn(i64) -> i64) -> Result<Vec<Node>> {
    let mut nodes = Vec::new();
    for (&table, changes) in changes {
        sql!("SELECT id, op FROM {rows} s", rows = changes.rows()).each(|row| {
            nodes.push(Node {
                id: row.id(0),
                unit: unit_of(row.id(0)),
                table: table as u32,
                op: row.word(1)?,
            });
            Ok(())
        })?;
    }
    nodes.sort_unstable_by_key(|node| node.id);
    Ok(nodes)
}

/// For each change of `fresh`: itself, or for a row that the cascade added, the change that it is in the way of.
fn causes(stored: &Graph, fresh: &Graph) -> Vec<u32> {
    let all = || 0..fresh.nodes.len() as u32;
    if fresh.nodes.first().is_none_or(|node| !node.is_cascaded()) {
        return all().collect();
    }
    let known = all().filter(|&node| stored.place(fresh.node(node).id).is_some());
    let origins = Graph::origins(Graph::reach(fresh.nodes.len(), fresh.requirements(), known));
    origins
        .into_iter()
        .map(|origin| origin.expect("a row is cascaded only for a change that requires it"))
        .collect()
}

/// Copies the blocks that the check has found into the stored graph. The requirements that it has found are copied too,
/// so that the next choice leaves out at once every change that a block spreads to.
fn learn_blocks(stored: &mut StoredGraph, edges: &Edges, fresh: &Graph, setbacks: &Spool) -> Result<()> {
    let causes = causes(&stored.graph, fresh);
    let cause = |node: u32| fresh.node(causes[node as usize]).id;
    sql!("SELECT id, reason FROM {edges} WHERE kind = 'blocks'", edges = edges.rows).each(|row| {
        let (id, reason) = (fresh.place(row.id(0)).map(cause), row.string(1)?);
        setbacks.push(&[id.into(), Value::Text(&reason)])
    })?;
    fresh.blocks().for_each(|node| stored.graph.add_edge(cause(node), None, Kind::Blocks, 0, 0));
    for (from, to) in fresh.requirements() {
        stored.graph.add_edge(cause(from), Some(cause(to)), Kind::Requires, 0, 0);
    }
    stored.spread_blocks();
    Ok(())
}

fn stale_error(
    unit_of: impl Fn(i64) -> i64,
    stale: &Spool,
    purpose: Purpose,
    can_overwrite: bool,
) -> Result<Error> {
    let first = |column: &'static str| {
        sql!("SELECT {column} FROM {stale} ORDER BY id, reason LIMIT 1", column, stale)
    };
    let unit = unit_of(first("id").first_int()?.unwrap_or_default());
    let (since, or) = (purpose.last_look(), if can_overwrite { " or 'overwrite'" } else { "" });
    let hint = match purpose {
        Purpose::Undo(_) => format!("Undo the later applies first, or pass on_stale => 'skip'{or}."),
        Purpose::Plan | Purpose::Script => "Compare again, and review the new units.".to_owned(),
        _ => format!("Compare again and review the new units, or pass on_stale => 'skip'{or}."),
    };
    Ok(Error::unready(format!("unit {unit} is stale"))
        .detail(format!("Since {since}, {}.", first("reason").first_text()?.unwrap_or_default()))
        .hint(hint))
}
