//! This node, opened for one call: its routed tables have their triggers, their ranges of keys and a current ledger.

use std::collections::HashMap;

use itertools::Itertools;
use petgraph::graph::DiGraph;

use crate::features::tree::admit;
use crate::capture::Recorder;
use crate::capture::Standing;
use crate::capture;
use crate::error::Result;
use crate::flow::capture::watching::HERE;
use crate::flow::capture::watching::require_trigger_right;
use crate::flow::combinations;
use crate::flow::open;
use crate::features::tree::basis;
use crate::features::tree::collect::Extra;
use crate::features::tree::routes::tidy;
use crate::model::Catalog;
use crate::features::tree::model::Neighbour;
use crate::features::tree::model::Route;
use crate::features::tree::model::Routed;
use crate::model::Tapping;
use crate::features::tree::model::Tree;
use crate::session::Snapshot;
use crate::source::Local;
use crate::features::tree::store::links;
use crate::features::tree::store::routes::RoutedTable;
use crate::features::tree::store::routes;

#[derive(Clone, Copy, PartialEq)]
pub enum Care {
    /// What cannot be put right is an error, and a trigger that is off is turned on.
    SetUp,
    Exchange,
}

/// Why all of a table's rows must be looked at.
#[derive(Clone, Copy, PartialEq)]
pub enum Scan {
    Doubt,
    /// Every digest is another now, which is no change of the rows.
    Reshaped,
    /// The same for the rows with large values alone.
    LargeReshaped,
}

pub struct Station {
    pub tree: Tree,
    pub caller: u32,
    pub neighbours: Vec<Neighbour>,
    pub catalog: Catalog,
    /// Each after those that it references.
    pub tables: Vec<Routed>,
    /// By the table's id.
    pub taps: HashMap<i32, i64>,
}

/// The catalog's routed tables, each after those that it references.
pub fn routed_tables(catalog: &Catalog, routes: &[Route]) -> Vec<Routed> {
    let references =
        catalog.references.iter().flat_map(|it| it.from.tables.iter().cartesian_product(&it.to.tables));
    let parents =
        catalog.tables.iter().filter_map(|table| Some((&table.index, &table.link.as_ref()?.parent.index)));
    let all = catalog.tables.iter().map(|table| (&table.index, &table.index));
    let edges = references.chain(parents).chain(all).map(|(&from, &to)| (from as u32, to as u32));
    let cycles = petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
    let routed = |index: usize| {
        let table = &catalog.tables[index];
        routes.iter().find(|route| route.entity == table.config.entity).map(|route| Routed::new(table, route))
    };
    cycles
        .into_iter()
        .flat_map(|cycle| cycle.into_iter().sorted())
        .filter_map(|node| routed(node.index()))
        .collect()
}

pub fn standing(routed: &Routed) -> Result<(Tapping, Standing)> {
    let tapping = Tapping::of_route(routed.table());
    capture::standing(&Local::Schema, &tapping, &tapping.tap, Recorder::Here)
        .map(|standing| (tapping, standing))
}

impl Station {
    /// The current role is the tree's owner.
    pub fn open(tree: Tree, caller: u32, care: Care) -> Result<Self> {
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

    pub fn neighbour(&self, link: i32) -> &Neighbour {
        self.neighbours
            .iter()
            .find(|neighbour| neighbour.link_id == link)
            .expect("entries go with their link")
    }

    pub fn neighbour_mut(&mut self, link: i32) -> &mut Neighbour {
        self.neighbours.iter_mut().find(|neighbour| neighbour.link_id == link).expect("it is one of them")
    }

    /// A renamed key column or a restored dump calls for another trigger.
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
        capture::lock_here(due.iter().map(|(_, standing)| standing), dropped.iter().copied())?;
        due.iter().try_for_each(|(tapping, standing)| capture::set_here(&tapping.tap, standing))?;
        for (routed, &tap) in self.tables.iter().zip(&wanted) {
            let old = known.get(&routed.id()).filter(|old| old.tap != tap);
            old.map_or(Ok(()), |old| routes::hand_over(old.tap, tap))?;
        }
        dropped.into_iter().try_for_each(capture::remove_here)?;
        look()
    }
}
