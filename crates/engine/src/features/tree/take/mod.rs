//! Works through the rows that have arrived: settles their conflicts, and has the others written.

mod arrived;
mod case;
mod losses;
mod merging;
mod read;

use std::collections::{HashMap, HashSet};

use arrived::Arrived;
use losses::LossJudgement;

use super::collect::Extra;
use super::contested::Contested;
use super::model::{Agreed, Due, Routed};
use super::route;
use super::route::{Arrival, Case, Sorter, Verdict, rows};
use super::station::Station;
use super::store::incoming::{IncomingPart, MergedEntry, Offer};
use super::store::outgoing::Outbox;
use super::store::{
    conflicts, incoming, outgoing, pieces, {self as stored},
};
use super::write::{Fate, Taken};
use crate::error::Result;
use crate::session::{Snapshot, Spool, Value};
use crate::sql::Sql;
use crate::words::Intent;

/// The most passes over the entries in one import. One pass for each level of an entity is enough. What is left waits
/// for the next import.
const MAX_PASSES: usize = 16;

#[derive(Default)]
pub struct Tally {
    /// How many rows were written, indexed by `Op`.
    pub written: [i64; 3],
    pub conflicts: i64,
}

/// One round over all that waits.
struct Pass<'a> {
    station: &'a Station,
    sorter: Sorter<'a>,
    judgement: LossJudgement<'a>,
    arrivals: HashMap<i32, HashMap<String, Arrival>>,
    conflicts: i64,
    /// The child rows of rows whose delete has not gone through, by the table's id and the key. Each has the link of
    /// that delete, and whether the delete is held.
    spared: HashMap<i32, HashMap<String, (i32, bool)>>,
    has_implied: bool,
    /// Whether an entry was skipped because two neighbours have sent the same row.
    has_skipped: bool,
}

/// What a pass decides on one table's entries. The spools have `link_id, key`.
struct Decisions {
    taken: Vec<Offer>,
    ended: Spool,
    withdrawn: Spool,
    aside: Spool,
    /// The conflicts, with the further columns `outcome, reason`.
    conflicts: Spool,
    queue: Outbox,
}

/// The keys of the child rows that each row would leave behind, with their table.
type Orphans<'a> = HashMap<String, Vec<(&'a Routed, String)>>;

impl Decisions {
    fn new() -> Result<Self> {
        let keys = || Spool::of(columns!(link_id: INT8, key: TEXT));
        let conflicts = Spool::of(columns!(link_id: INT8, key: TEXT, outcome: TEXT, reason: TEXT))?;
        Ok(Self {
            taken: Vec::new(),
            ended: keys()?,
            withdrawn: keys()?,
            aside: keys()?,
            conflicts,
            queue: Outbox::new()?,
        })
    }
}

fn entry(offer: &Offer) -> [Value<'_>; 2] {
    [Value::Int(offer.link.into()), Value::Text(&offer.key)]
}

/// The intent by which this node says which version stands. A child can only say it by an ordinary edit.
fn ruling(routed: &Routed, to_parent: bool) -> Intent {
    match to_parent {
        false => Intent::Correction,
        true if routed.route.direction.leads(true) => Intent::Change,
        true => Intent::Mute,
    }
}

fn due(offer: &Offer, intent: Intent, cells: &[u8], is_ruling: bool) -> Due {
    Due {
        link: offer.link,
        intent,
        old: offer.digest.unwrap_or(Agreed::ABSENT),
        cells: cells.to_vec(),
        is_ruling,
    }
}

impl Station {
    pub fn take(&self, scope: IncomingPart) -> Result<Tally> {
        let mut tally = Tally::default();
        stored::losses::bring_back(
            self.neighbours.iter().filter(|it| it.state.has_all).map(|it| it.link_id),
        )?;
        for _ in 0..MAX_PASSES {
            let ids = incoming::tables()?.into_iter().map(|id| id as i32);
            let mut keys: HashMap<_, _> =
                ids.map(|id| Ok((id, incoming::load(id, scope)?))).collect::<Result<_>>()?;
            keys.retain(|_, entries| !entries.is_empty());
            if keys.is_empty() {
                break;
            }
            // The arrived keys are looked at first, so that an edit which bypassed the triggers shows against the
            // ledger.
            let mut extra = Extra { keys, ..Extra::default() };
            self.collect(&extra)?;
            let mut arrived = Vec::new();
            for routed in &self.tables {
                let Some(entries) = extra.keys.get(&routed.id()) else { continue };
                arrived.push(self.merged(routed, entries, read::offers(routed, entries)?)?);
            }
            let (sorter, arrivals) = (Sorter::new(&self.tree, &self.neighbours), HashMap::new());
            let mut pass = Pass {
                station: self,
                sorter,
                judgement: LossJudgement::of(&self.neighbours, &arrived)?,
                arrivals,
                conflicts: 0,
                spared: HashMap::new(),
                has_implied: false,
                has_skipped: false,
            };
            let mut taken = Vec::new();
            for Arrived { routed, entries, offers } in &mut arrived {
                let offers = pass.screen(routed, entries, std::mem::take(offers))?;
                taken.push(Taken { routed, entries, offers });
            }
            pass.conflicts += pass.judgement.hold()?;
            let contested = Contested::load(self)?;
            for taken in &mut taken {
                let (routed, withheld) = (taken.routed, withhold(taken, &contested)?);
                self.hold_back(routed, withheld.iter().filter(|offer| offer.merged.is_some()))?;
            }
            let fates = self.write_what_can_be(&taken, &mut tally.written)?;
            taken.iter().zip(fates).try_for_each(|(taken, fates)| pass.close(taken, fates))?;
            let Pass { arrivals, conflicts, has_implied, has_skipped, .. } = pass;
            // A conflict calls for another pass, since it may have taken away the entry of a child row.
            let is_over = !has_implied && conflicts == 0 && (!has_skipped || arrivals.is_empty());
            (extra.arrivals, tally.conflicts) = (arrivals, tally.conflicts + conflicts);
            self.collect(&extra)?;
            if is_over {
                break;
            }
        }
        stored::losses::end_empty()?;
        pieces::remove_unused().map(|()| tally)
    }
}

/// Leaves the entries waiting that reference a contested key, and returns them.
fn withhold(Taken { routed, entries, offers }: &mut Taken, contested: &Contested) -> Result<Vec<Offer>> {
    let text = |name: &str| sql!("e.version ->> {name}", name = Sql::text(name));
    let Some(behind) = contested.behind(routed, entries, sql!("e.link_id"), text)? else {
        return Ok(Vec::new());
    };
    let behind: HashMap<_, _> = behind
        .collect(|row| row.read().map(|(key, conflict, link): (String, i64, i32)| ((link, key), conflict)))?;
    let (reasons, mut withheld) = (Spool::of(columns!(link_id: INT8, key: TEXT, reason: TEXT))?, Vec::new());
    for offer in std::mem::take(offers) {
        let Some(conflict) = behind.get(&(offer.link, offer.key.clone())) else {
            offers.push(offer);
            continue;
        };
        let ([link, key], why) =
            (entry(&offer), format!("it references the row that is held in conflict {conflict}"));
        reasons.push(&[link, key, Value::Text(&why)])?;
        withheld.push(offer);
    }
    incoming::explain(routed.id(), &reasons).map(|()| withheld)
}

impl<'a> Pass<'a> {
    /// Decides on each offer, and returns the entries to write: at most one for each row.
    fn screen(&mut self, routed: &'a Routed, entries: &Spool, offers: Vec<Offer>) -> Result<Vec<Offer>> {
        let mut orphans = self.orphans(routed, entries)?;
        let mut decisions = Decisions::new()?;
        let (mut occupied, mut implied) = (HashSet::new(), HashMap::<_, Vec<_>>::new());
        let (mut stays, reasons) =
            (HashMap::new(), Spool::of(columns!(link_id: INT8, key: TEXT, reason: TEXT))?);
        let mut crossed = Vec::new();
        for offer in offers {
            let case = self.case(routed, &offer, orphans.contains_key(&offer.key));
            let (verdict, awaits_parent) =
                (route::screen(&routed.route, &case), self.is_spared(routed, &offer) == Some(true));
            if offer.digest.is_none() && !matches!(verdict, Verdict::Same | Verdict::Take(_)) {
                stays.insert(
                    offer.key.clone(),
                    (offer.link, awaits_parent || matches!(verdict, Verdict::Hold(_))),
                );
            }
            if awaits_parent && matches!(verdict, Verdict::Keep(_)) {
                let [link, key] = entry(&offer);
                reasons.push(&[link, key, Value::Text("its parent row is held in a conflict")])?;
                crossed.extend(offer.unacknowledged.is_some_and(Intent::is_change).then_some(offer));
                continue;
            }
            if matches!(verdict, Verdict::Take(_)) && self.judgement.stops(routed, &offer) {
                decisions.aside.push(&entry(&offer))?;
                continue;
            }
            if matches!(verdict, Verdict::Same | Verdict::Take(_)) && !occupied.insert(offer.key.clone()) {
                self.has_skipped = true;
                continue;
            }
            if matches!(verdict, Verdict::Take(_)) && case.leaves_children && offer.intent != Intent::Mend {
                for (child, key) in orphans.remove(&offer.key).unwrap_or_default() {
                    implied.entry((offer.link, child.id())).or_default().push(key);
                }
            }
            self.decide(routed, offer, &case, verdict, &mut decisions)?;
        }
        implied.into_iter().try_for_each(|((link, child), keys)| self.imply_deletes(link, child, &keys))?;
        if !stays.is_empty() {
            self.spare_children(routed, &stays)?;
        }
        self.station.hold_back(routed, &crossed)?;
        incoming::explain(routed.id(), &reasons)?;
        self.record(routed, decisions)
    }

    /// Stores what the pass has decided on one table, and returns the entries that were taken.
    fn record(
        &mut self,
        routed: &Routed,
        Decisions { taken, ended, withdrawn, aside, conflicts, queue }: Decisions,
    ) -> Result<Vec<Offer>> {
        if !conflicts.is_empty() {
            let here = Snapshot::pin(|| rows::versions(routed, &conflicts))?;
            let found = sql!(
                "SELECT c.*, h.version AS here FROM {conflicts} c LEFT JOIN {here} h USING (key)",
                conflicts,
                here
            );
            self.conflicts += conflicts::record(routed, &found.join_spools()?)?;
        }
        stored::losses::set_aside(routed.id(), &aside)?;
        outgoing::withdraw(routed.id(), &withdrawn)?;
        incoming::remove(routed.id(), &ended)?;
        queue.save().map(|()| taken)
    }

    fn children(&self, routed: &Routed) -> impl Iterator<Item = &'a Routed> + use<'a> {
        let id = routed.id();
        self.station.tables.iter().filter(move |child| child.parent_id() == Some(id))
    }

    /// For each row that is to be deleted: the child rows that no entry deletes or moves.
    fn orphans(&self, routed: &Routed, entries: &Spool) -> Result<Orphans<'a>> {
        let mut orphans = Orphans::new();

        let deleted = sql!("SELECT key FROM {entries} WHERE version IS NULL", entries).to_spool()?;
        for child in self.children(routed).filter(|_| !deleted.is_empty()) {
            let left =
                incoming::without_entry(child.id(), &Snapshot::pin(|| rows::children(child, &deleted))?)?;
            sql!("SELECT parent, key FROM {left}", left).each(|row| {
                let (parent, key): (String, String) = row.read()?;
                orphans.entry(parent).or_default().push((child, key));
                Ok(())
            })?;
        }
        Ok(orphans)
    }

    /// Spares the child rows of parents whose delete has not gone through, so that an instance that stays is kept
    /// whole.
    fn spare_children(&mut self, routed: &Routed, parents: &HashMap<String, (i32, bool)>) -> Result<()> {
        let keys = Spool::of_keys(parents.keys())?;
        for child in self.children(routed) {
            let spared = self.spared.entry(child.id()).or_default();
            sql!("SELECT parent, key FROM {rows}", rows = Snapshot::pin(|| rows::children(child, &keys))?)
                .each(|row| {
                    let (parent, key): (String, String) = row.read()?;
                    spared.extend(parents.get(&parent).map(|fate| (key, *fate)));
                    Ok(())
                })?;
        }
        Ok(())
    }

    fn decide(
        &mut self,
        routed: &Routed,
        offer: Offer,
        case: &Case,
        verdict: Verdict,
        to: &mut Decisions,
    ) -> Result<()> {
        let [link, key] = entry(&offer);
        let conflict = |outcome, why| to.conflicts.push(&[link, key, Value::Text(outcome), Value::Text(why)]);
        let ruling = ruling(routed, case.from_parent);
        let send = |intent, is_ruling| {
            let cells = if offer.unacknowledged.is_some() { &offer.our_cells } else { &offer.cells };
            to.queue.add(routed.id(), &offer.key, due(&offer, intent, cells, is_ruling))
        };
        let winner = if case.from_parent { "there" } else { "here" };
        let is_told = match verdict {
            _ if matches!(offer.intent, Intent::Resolved | Intent::Overruled) => false,
            Verdict::Same => !case.from_parent && !offer.is_ours_ruling,
            Verdict::Take(None) => true,
            _ => false,
        };
        if offer.is_ruling && is_told {
            let is_restored = self.station.neighbour(offer.link).state.is_behind;
            conflict(if is_restored { "there" } else { winner }, "that node found that both had changed it")?;
        }
        // The parent hears of a conflict that its child has found, by the entry that has lost.
        let tells_parent = verdict == Verdict::Take(Some(route::BOTH_CHANGED))
            && case.from_parent
            && ruling != Intent::Mute
            && offer.unacknowledged.is_some_and(Intent::is_change);
        // A parent's own change stays under way: the child may have been given an earlier one.
        let gives_way = |ours: Intent| ours == Intent::Mute || (case.from_parent && ours.is_change());
        let keeps_edits =
            offer.merged.as_ref().is_some_and(|it| it.has_conflict || it.their_cells != offer.cells);
        if matches!(verdict, Verdict::Same | Verdict::Take(_))
            && offer.unacknowledged.is_some_and(gives_way)
            && !(keeps_edits || tells_parent)
        {
            to.withdrawn.push(&[link, key])?;
        }
        match verdict {
            Verdict::Hold(why) => return conflict("held", why),
            Verdict::Take(why) => {
                why.map_or(Ok(()), |why| {
                    conflict(if offer.merged.is_some() { winner } else { "there" }, why)
                })?;
                if tells_parent && offer.merged.is_none() {
                    send(ruling, true)?;
                }
                // If the two inserts have crossed, the neighbour holds them too. It does so until it is sent back its
                // own row.
                let may_have_crossed = offer.is_new && (case.from_parent || offer.unacknowledged.is_none());
                if offer.intent == Intent::Resolved && may_have_crossed && ruling != Intent::Mute {
                    send(ruling, false)?;
                }
                let is_withdrawn = offer.unacknowledged.is_some_and(gives_way) && !keeps_edits;
                to.taken.push(if is_withdrawn { Offer { merged: None, ..offer } } else { offer });
                return Ok(());
            }
            Verdict::Keep(why) => {
                why.map_or(Ok(()), |why| conflict("here", why))?;
                let is_ruling = why.is_some() || offer.intent == Intent::Overruled;
                match offer.unacknowledged.filter(|ours| ours.is_change()) {
                    Some(ours) if !matches!(offer.intent, Intent::Crossed | Intent::Overruled) => {
                        send(ours, is_ruling)?
                    }
                    _ => send(ruling, is_ruling)?,
                }
            }
            Verdict::Defer => send(Intent::Crossed, false)?,
            Verdict::Same if case.is_foreign && !self.may_adopt(routed, &offer) => {}
            Verdict::Same => self.arrive(routed, &offer, false, !case.is_foreign),
        }
        to.ended.push(&[link, key])
    }

    fn arrive(&mut self, routed: &Routed, offer: &Offer, is_written: bool, is_trusted: bool) {
        let is_retainer = |node: &&String| is_trusted && self.station.tree.find(node).is_some();
        let retainers = offer.retainers.iter().filter(is_retainer).cloned().collect();
        let arrival = Arrival { link: offer.link, is_written, retainers, intent: offer.intent };
        self.arrivals.entry(routed.id()).or_default().insert(offer.key.clone(), arrival);
    }

    fn imply_deletes(&mut self, link: i32, child: i32, keys: &[String]) -> Result<()> {
        let child = self.station.tables.iter().find(|routed| routed.id() == child).expect("it is routed");
        let spool = Spool::of_keys(keys)?;
        let entries = sql!(
            "SELECT key, {intent} AS intent, NULL::jsonb AS version, NULL::text AS keepers, NULL::int8[] AS digests FROM {spool}",
            intent = Intent::Implied,
            spool
        );
        self.has_implied = true;
        incoming::add(link, child.id(), &rows::with_shown_keys(child, &entries.to_spool()?)?).map(drop)
    }

    fn close(&mut self, Taken { routed, offers, .. }: &Taken, fates: Vec<Fate>) -> Result<()> {
        let (ended, reasons) = (
            Spool::of(columns!(link_id: INT8, key: TEXT))?,
            Spool::of(columns!(link_id: INT8, key: TEXT, reason: TEXT))?,
        );
        let (merged, queue) = (
            Spool::of(columns!(link_id: INT8, key: TEXT, cells: BYTEA, acknowledged: INT8))?,
            Outbox::new()?,
        );
        let waiting = offers
            .iter()
            .zip(&fates)
            .filter(|(offer, fate)| offer.merged.is_some() && matches!(fate, Fate::Waits(_)));
        self.station.hold_back(routed, waiting.map(|(offer, _)| offer))?;
        for (offer, fate) in offers.iter().zip(fates) {
            let [link, key] = entry(offer);
            match fate {
                Fate::Waits(why) => reasons.push(&[link, key, Value::Text(&why)])?,
                Fate::Written | Fate::AlreadyDone => {
                    // An implied delete does not count as an arrival. The neighbour may have its own implied delete
                    // waiting, so this one goes to it like an edit made here.
                    if offer.intent != Intent::Implied {
                        self.arrive(routed, offer, fate == Fate::Written, true);
                    }
                    // After a merge, this node's entry stays under way, and now carries the merged row.
                    if let Some((MergedEntry { has_conflict, their_cells }, ours)) =
                        offer.merged.as_ref().zip(offer.unacknowledged)
                    {
                        let from = self.station.neighbour(offer.link);
                        merged.push(&[
                            link,
                            key,
                            Value::Bytes(their_cells),
                            Value::Int(from.state.marks.acknowledged),
                        ])?;
                        let intent = if *has_conflict && ours == Intent::Mute {
                            ruling(routed, from.is_parent)
                        } else {
                            ours
                        };
                        queue.add(
                            routed.id(),
                            &offer.key,
                            due(offer, intent, &offer.cells, *has_conflict),
                        )?;
                    }
                    ended.push(&[link, key])?;
                }
            }
        }
        outgoing::rebase(routed.id(), &merged).and_then(|()| queue.save())?;
        incoming::remove(routed.id(), &ended).and_then(|()| incoming::explain(routed.id(), &reasons))
    }
}
