//! Opens this node for a call: gives its routed tables their triggers and ranges of keys, and brings the ledger up to date.

use std::collections::HashMap;

use itertools::Itertools;

use super::collect::Extra;
use super::model::Tree;
use super::routes::tidy;
use super::station::{Care, Station, routed_tables, standing};
use super::store::routes::RoutedTable;
use super::store::{links, routes};
use super::{admit, basis};
use crate::error::Result;
use crate::features::capture::model::Tapping;
use crate::features::capture::record;
use crate::features::capture::record::Standing;
use crate::features::capture::watching::{HERE, require_trigger_right};
use crate::flow::open;
use crate::seam::RoleOid;
use crate::session::Snapshot;

impl Station {
    /// Opens the node. The current role must be the tree's owner.
    pub fn open(tree: Tree, caller: RoleOid, care: Care) -> Result<Self> {
        let routes = routes::load()?;
        let catalog = open::without_sources(&routes.iter().map(|route| route.entity.clone()).collect_vec())?;
        routes.iter().try_for_each(|route| {
            catalog.entity(&route.entity).map_or(Ok(()), |it| admit::route(it, route))
        })?;
        tidy()?;
        let (tables, neighbours) = (routed_tables(&catalog, &routes), links::load()?);
        let mut station = Self { tree, caller, neighbours, catalog, tables, taps: HashMap::new() };
        let known: HashMap<_, _> =
            routes::tables()?.into_iter().map(|table| (table.table_id, table)).collect();
        let standings = station.set_triggers(&known, care)?;
        let (mut extra, mut changed) = (Extra::default(), Vec::new());
        for (routed, (tapping, standing)) in station.tables.iter().zip(standings) {
            station.taps.insert(routed.id(), tapping.tap.id);
            let (table_id, entity, basis) =
                (routed.id(), routed.route.entity.clone(), station.basis(routed, standing));
            let (old, new) =
                (known.get(&table_id), RoutedTable { table_id, entity, tap: tapping.tap.id, basis });
            if old != Some(&new) || new.basis.footing.is_none() {
                basis::follow(routed, old, &new, &mut extra)?;
                changed.push(routed);
            }
        }
        if !changed.is_empty() {
            station.neighbours = links::load()?;
        }
        let tables = if care == Care::SetUp { station.tables.iter().collect() } else { changed };
        station.set_ranges(&tables, care)?;
        station.collect(&extra)?;
        Ok(station)
    }

    /// Gives each routed table its trigger. A renamed key column or a restored dump calls for a new one.
    fn set_triggers(
        &self,
        known: &HashMap<i32, RoutedTable>,
        care: Care,
    ) -> Result<Vec<(Tapping, Standing)>> {
        let look = || Snapshot::pin(|| self.tables.iter().map(standing).collect::<Result<Vec<_>>>());
        let standings = look()?;
        standings.iter().try_for_each(|(_, standing)| standing.obstacle(HERE).map_or(Ok(()), Err))?;
        let is_due = |it: &Standing| it.is_lacking() || (care == Care::SetUp && it.fault(HERE).is_some());
        let due = standings.iter().filter(|(_, standing)| is_due(standing)).collect_vec();
        if due.is_empty() {
            return Ok(standings);
        }
        let wanted = standings.iter().map(|(tapping, _)| tapping.tap.id).collect_vec();
        let dropped = known.values().map(|table| table.tap).filter(|tap| !wanted.contains(tap)).collect_vec();
        due.iter().try_for_each(|(tapping, _)| require_trigger_right(tapping))?;
        record::lock_here(due.iter().map(|(_, standing)| standing), dropped.iter().copied())?;
        due.iter().try_for_each(|(tapping, standing)| record::set_here(&tapping.tap, standing))?;
        for (routed, &tap) in self.tables.iter().zip(&wanted) {
            let old = known.get(&routed.id()).filter(|old| old.tap != tap);
            old.map_or(Ok(()), |old| routes::hand_over(old.tap, tap))?;
        }
        dropped.into_iter().try_for_each(record::remove_here)?;
        look()
    }
}
