//! Works out what to write: chooses, locks, and checks everything again against the rows as they are.
//!
//! This is why an apply cannot cascade into a production row. What the compare found may be days old, so it is used only
//! to choose. Each round of `prepare` then does this, in this order:
//!
//! 1. It locks `FOR UPDATE` every row that is to be deleted or to give up a referenced value. A transaction that makes a
//!    reference must lock its target too, so it has either committed by now or waits for ours. A reference that was only
//!    declared takes no such lock, and `apply/locks.rs` holds up the writers of its table instead.
//! 2. It takes a new snapshot. Being newer than the locks, that holds every row which references a locked one.
//! 3. In that snapshot it builds the graph again, and `needs_release` in `graph/references.rs` looks for
//!    referencing rows. For a foreign key it does so as their table's owner, who sees them all. A row that no chosen change
//!    takes away blocks the change, whatever the foreign key's action is. So no `ON DELETE CASCADE` or
//!    `SET NULL` is left with a row to act on.
//! 4. It makes sure that each row which it has checked is one that it has locked, and starts again otherwise.
//!
//! The option `on_blocked => 'cascade'` leaves nothing to a foreign key's action either. The rows in the way become deletes of their own, which are locked, checked and kept for
//! the undo like any other.

use std::collections::BTreeMap;

use super::check::{CheckResult, Round, causes, count};
use super::course::{BaseMoves, Course};
use super::local_ids::IdMeanings;
use super::opened::OpenRun;
use super::purpose::Purpose;
use crate::apply::RowLocks;
use crate::error::{Code, Error, Result};
use crate::flow::attachments::Shipment;
use crate::flow::hooks;
use crate::flow::premise::Premise;
use crate::graph::Edges;
use crate::model::{Catalog, Cause, ChangeSet, Choice, Graph, Pending, Pick, Schedule};
use crate::session::{Snapshot, Spool, Value, progress};
use crate::sql::Sql;
use crate::store::StoredGraph;
use crate::store::meanings::Moment;
use crate::words::{Kind, OnBlocked, OnStale, Op, Phase};
use crate::{plan, store};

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
    /// What the changes rest on, beside their rows and their base.
    pub premises: Vec<Box<dyn Premise>>,
    pub base: BaseMoves,
}

impl OpenRun {
    /// What applying the pick would write now.
    pub fn prepare(&self, pick: &Pick, purpose: Purpose) -> Result<Prepared> {
        let stored = match &pick.within {
            Some(units) => self.run.graph_within(units)?,
            None => self.run.graph(Some(&pick.units))?,
        };
        let shipment = hooks::attachments().for_apply(self.run.id, &stored.graph.nodes)?;
        let course = Course { choices: self.run.choices(&pick.units)?, reverts: false, undone: None };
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

    let setbacks = Spool::of(columns!(id: INT8, reason: TEXT))?;
    let ids = IdMeanings(Moment { run: run.id, apply: purpose.undoes() });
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
                let premises: [&dyn Premise; 3] = [&*shipment, &ids, course];
                let locks = writes
                    .then(|| lock(catalog, &wanted, &cascaded, &premises, pick.on_stale))
                    .transpose()?;
                // The snapshot is newer than the locks, so it holds every row that references a locked one.
                Snapshot::pin(|| {
                    let base = course.moves(opened, (&stored, &choice), &wanted, &pick, purpose)?;
                    let attached = shipment.changes()?;
                    let round = Round {
                        catalog,
                        stored: &stored,
                        wanted: &wanted,
                        attached,
                        premises: &premises,
                        locks,
                        pick: &pick,
                        purpose,
                    };
                    round.check(base)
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
                    premises: vec![shipment, Box::new(ids)],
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

fn lock(
    catalog: &Catalog,
    wanted: &ChangeSet,
    cascaded: &ChangeSet,
    premises: &[&dyn Premise],
    on_stale: OnStale,
) -> Result<RowLocks> {
    progress::start(Phase::Lock, None, Some(count(wanted, &[Op::Update, Op::Delete])));
    let locks = RowLocks::take(catalog, wanted.values().chain(cascaded.values()), on_stale)?;
    premises.iter().try_for_each(|premise| premise.lock(catalog, wanted))?;
    Ok(locks)
}

/// Copies the blocks that the check has found into the stored graph. The requirements that it has found are copied too,
/// so that the next choice leaves out at once every change that a block spreads to.
fn learn_blocks(stored: &mut StoredGraph, edges: &Edges, fresh: &Graph, setbacks: &Spool) -> Result<()> {
    let causes = causes(&stored.graph, fresh);
    let cause = |node: u32| fresh.node(causes[node as usize]).id;
    sql!("SELECT id, reason FROM {edges} WHERE kind = 'blocks'", edges = edges.rows).each(|row| {
        let (id, reason): (i64, String) = row.read()?;
        setbacks.push(&[fresh.place(id).map(cause).into(), Value::Text(&reason)])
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
