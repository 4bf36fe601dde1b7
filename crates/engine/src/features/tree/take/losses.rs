//! The guard against mass losses, for what a neighbour sends: a node that was emptied must not empty the others.
//!
//! It has the rules of a sync's guard, but is asked before there is a run. A loss may come in many bundles, so nothing
//! is taken away until its sender has sent all. And it is held against the rows that this node shares with that sender,
//! since all sales of one shop may be a small part of the head office's table.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::arrived::Arrived;
use crate::error::Result;
use crate::features::tree::model::{Neighbour, Routed};
use crate::features::tree::route::rows;
use crate::features::tree::store::incoming::Offer;
use crate::features::tree::store::{ledger, losses};
use crate::flow::guard::{is_ordinary_delete, too_many_rows, too_many_values};
use crate::model::Column;
use crate::session::Snapshot;
use crate::words::Intent;

/// To delete the last one or two rows of a table is an ordinary edit.
const FEWEST_TO_EMPTY: i64 = 3;

/// What one neighbour's new entries take from one table.
struct ArrivedLoss<'a> {
    routed: &'a Routed,
    keys: Vec<String>,
    rows: i64,
    /// Each column, with how many of its values become NULL.
    values: Vec<(&'a Column, i64)>,
}

#[derive(Default)]
pub struct LossJudgement<'a> {
    /// The keys whose entries must not be written now, by the table's id and the link.
    stopped: HashMap<(i32, i32), HashSet<String>>,
    /// The link, an entity's tables, the one that loses too much, and why.
    too_great: Vec<(i32, Vec<i32>, &'a Routed, String)>,
}

impl<'a> LossJudgement<'a> {
    pub fn of(neighbours: &[Neighbour], arrived: &[Arrived<'a>]) -> Result<Self> {
        let mut judgement = Self::default();
        for from in neighbours {
            let all: Vec<_> = arrived.iter().map(|it| ArrivedLoss::of(from, it)).try_collect()?;
            let entities = all.into_iter().flatten().into_group_map_by(|loss| loss.routed.table().entity);
            for (_, entity) in entities.into_iter().sorted_by_key(|(place, _)| *place) {
                if from.state.has_all {
                    let Some((routed, why)) = excess(from, &entity)? else { continue };
                    let tables = entity.iter().map(|loss| loss.routed.id()).collect();
                    judgement.too_great.push((from.link_id, tables, routed, why));
                }
                let keys =
                    |loss: ArrivedLoss| ((loss.routed.id(), from.link_id), loss.keys.into_iter().collect());
                judgement.stopped.extend(entity.into_iter().map(keys));
            }
        }
        Ok(judgement)
    }

    pub fn stops(&self, routed: &Routed, offer: &Offer) -> bool {
        self.stopped.get(&(routed.id(), offer.link)).is_some_and(|keys| keys.contains(&offer.key))
    }

    /// Holds the losses that are too great as conflicts, and returns how many it has made. It must be called once the
    /// stopped entries are set aside.
    pub fn hold(&self) -> Result<i64> {
        self.too_great
            .iter()
            .map(|(link, tables, routed, why)| losses::hold(*link, tables, routed, why))
            .sum()
    }
}

impl<'a> ArrivedLoss<'a> {
    /// What a neighbour's entries take from one table, or `None` if nothing is lost. An entry that has waited was
    /// judged before, and does not count again.
    fn of(from: &Neighbour, Arrived { routed, entries, offers }: &Arrived<'a>) -> Result<Option<Self>> {
        let replaces_ours = |offer: &&Offer| {
            offer.link == from.link_id
                && offer.ours.is_some_and(|ours| offer.digest != Some(ours))
                && !(offer.has_waited || offer.is_held)
                && (Intent::Change..=Intent::Crossed).contains(&offer.intent)
        };
        let (deletes, updates): (Vec<_>, Vec<_>) =
            offers.iter().filter(replaces_ours).partition(|offer| offer.digest.is_none());
        let keys = deletes.iter().map(|offer| offer.key.clone()).collect();
        let values = routed.compared().filter(|column| !column.not_null).map(|column| (column, 0)).collect();
        let mut loss = Self { routed, keys, rows: deletes.len() as i64, values };

        let may_be_many = !from.state.has_all || too_many_rows(updates.len() as i64, |_| Ok(true))?.is_some();
        if may_be_many && !updates.is_empty() && !loss.values.is_empty() {
            let updated: HashSet<_> = updates.iter().map(|offer| &offer.key).collect();
            let columns = loss.values.iter().map(|(column, _)| *column).collect_vec();
            let nulled = Snapshot::pin(|| rows::nulled(routed, entries, &columns))?;
            sql!("SELECT * FROM {nulled} WHERE link_id = {link}", nulled, link = from.link_id).each(
                |row| {
                    let ((), key, position): ((), String, usize) = row.read()?;
                    if updated.contains(&key) {
                        loss.values[position - 1].1 += 1;
                        loss.keys.push(key);
                    }
                    Ok(())
                },
            )?;
        }
        Ok((!loss.keys.is_empty()).then_some(loss))
    }
}

/// The table of one entity that would lose too much, and why.
fn excess<'a>(from: &Neighbour, entity: &[ArrivedLoss<'a>]) -> Result<Option<(&'a Routed, String)>> {
    let max_deletes = entity[0].routed.route.max_deletes;
    let total: i64 = entity.iter().map(|loss| loss.rows).sum();
    let is_one_instance = entity.iter().any(|loss| loss.routed.parent_id().is_none() && loss.rows == 1);
    for &ArrivedLoss { routed, rows, ref values, .. } in entity {
        let shares_at_most = |rows| ledger::shares_at_most(routed.id(), from.link_id, rows);
        let of_table =
            |part| format!("{part} the rows of table {} that the two nodes share", routed.table().shown());
        let why = match max_deletes {
            Some(max) => (rows > 0 && total > max).then(|| format!("more than max_deletes, {max}")),
            None if is_ordinary_delete(is_one_instance, rows) => None,
            None if routed.parent_id().is_none() && rows >= FEWEST_TO_EMPTY && shares_at_most(rows)? => {
                Some(of_table("all"))
            }
            None => too_many_rows(rows, shares_at_most)?.map(of_table),
        };
        if let Some(why) = why {
            return Ok(Some((
                routed,
                format!("that node deleted {total} of the entity's rows, which is {why}"),
            )));
        }
        for &(column, lost) in values.iter().filter(|(_, lost)| max_deletes.is_none_or(|max| *lost > max)) {
            let has_at_most =
                |values| Ok(shares_at_most(values)? || rows::has_values_at_most(routed, column, values)?);
            if too_many_values(lost, shares_at_most, has_at_most)? {
                let why =
                    format!("that node overwrote {lost} values of column \"{}\" with NULL", column.name);
                return Ok(Some((routed, why)));
            }
        }
    }
    Ok(None)
}
