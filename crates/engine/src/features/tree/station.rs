//! This node, opened for one call: its routed tables have their triggers, their ranges of keys and a current ledger.

use std::collections::HashMap;

use itertools::Itertools;
use petgraph::graph::DiGraph;

use super::model::{Neighbour, Route, Routed, Tree};
use crate::error::Result;
use crate::features::capture::model::Tapping;
use crate::features::capture::record;
use crate::features::capture::record::{Recorder, Standing};
use crate::model::Catalog;
use crate::seam::RoleOid;
use crate::source::Local;

#[derive(Clone, Copy, PartialEq)]
pub enum Care {
    /// For a set-up: what cannot be put right is an error, and a trigger that is off is turned on.
    SetUp,
    Exchange,
}

/// Why all of a table's rows must be looked at.
#[derive(Clone, Copy, PartialEq)]
pub enum Scan {
    Doubt,
    /// The table's columns have changed, so every digest is different although no row has changed.
    Reshaped,
    /// The rows with large values have different digests now, although they have not changed.
    LargeReshaped,
}

pub struct Station {
    pub tree: Tree,
    pub caller: RoleOid,
    pub neighbours: Vec<Neighbour>,
    pub catalog: Catalog,
    /// The routed tables, each after those that it references.
    pub tables: Vec<Routed>,
    /// The tap of each routed table, by the table's id.
    pub taps: HashMap<i32, i64>,
}

/// The catalog's routed tables, each after those that it references.
pub fn routed_tables(catalog: &Catalog, routes: &[Route]) -> Vec<Routed> {
    let references =
        catalog.references.iter().flat_map(|it| it.from.tables.iter().cartesian_product(&it.to.tables));
    let parents = catalog
        .tables
        .iter()
        .filter_map(|table| Some((&table.index, &table.parent_join.as_ref()?.parent.index)));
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
    record::standing(&Local::Schema, &tapping, &tapping.tap, Recorder::Here)
        .map(|standing| (tapping, standing))
}

impl Station {
    pub fn neighbour(&self, link: i32) -> &Neighbour {
        self.neighbours
            .iter()
            .find(|neighbour| neighbour.link_id == link)
            .expect("entries go with their link")
    }

    pub fn neighbour_mut(&mut self, link: i32) -> &mut Neighbour {
        self.neighbours.iter_mut().find(|neighbour| neighbour.link_id == link).expect("it is one of them")
    }
}
