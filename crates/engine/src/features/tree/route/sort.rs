//! Says which neighbours have a share in a row, and which of them must be told. It knows nothing of PostgreSQL.

use std::collections::HashMap;

use crate::features::tree::model::{Agreed, Due, Neighbour, Route, Tree};
use crate::words::{Direction, Intent};

pub struct Sorter<'a> {
    this: Option<&'a str>,
    neighbours: &'a [Neighbour],
    /// The link that leads to each node below this one.
    branches: HashMap<&'a str, i32>,
}

/// A row as it is now.
pub struct RoutedSighting {
    pub digest: i64,
    pub cells: Vec<u8>,
    pub size: i64,
    pub address: Option<String>,
    pub is_main: bool,
    /// The holders of the row's parent row.
    pub above: Option<Vec<i32>>,
}

/// A neighbour's version of the row, which this node now has too.
pub struct Arrival {
    pub link: i32,
    /// Whether the version was written, so that the row is locked. Otherwise any difference is an edit made here.
    pub is_written: bool,
    pub retainers: Vec<String>,
    pub intent: Intent,
}

impl<'a> Sorter<'a> {
    pub fn new(tree: &'a Tree, neighbours: &'a [Neighbour]) -> Self {
        let links: HashMap<_, _> = neighbours.iter().map(|it| (it.node.as_str(), it.link_id)).collect();
        let branches = tree.branches().into_iter().map(|(node, child)| (node, links[child])).collect();
        Self { this: tree.node.as_deref(), neighbours, branches }
    }

    pub fn leads_to(&self, link: i32, address: Option<&str>) -> bool {
        address.and_then(|address| self.branches.get(address)) == Some(&link)
    }

    fn has_share(
        &self,
        route: &Route,
        to: &Neighbour,
        row: &RoutedSighting,
        had: bool,
        retainers: &[String],
    ) -> bool {
        match (route.direction.leads(to.is_parent), &route.node_column) {
            // A leaf's own rows in a table that comes from above go nowhere, and so are drift.
            (false, None) if route.direction == Direction::Down && self.branches.is_empty() => true,
            (false, _) => had,
            (true, Some(_)) if !to.is_parent && row.is_main => {
                self.leads_to(to.link_id, row.address.as_deref())
                    || retainers.iter().any(|retainer| self.leads_to(to.link_id, Some(retainer)))
            }
            (true, Some(_)) if !to.is_parent => row.above.as_ref().map_or(had, |it| it.contains(&to.link_id)),
            (true, _) => true,
        }
    }

    /// Works out what is agreed on the row from now on, and which neighbours must be told.
    pub fn sort(
        &self,
        route: &Route,
        before: Option<&Agreed>,
        now: Option<RoutedSighting>,
        arrival: Option<&Arrival>,
    ) -> (Option<Agreed>, Vec<Due>) {
        let is_changed = before.map(|row| row.digest) != now.as_ref().map(|row| row.digest);
        let writer = arrival.filter(|arrival| arrival.is_written);
        let mut retainers = before.map(|row| row.retainers.clone()).unwrap_or_default();
        retainers.extend(arrival.into_iter().flat_map(|arrival| arrival.retainers.iter().cloned()));
        if let Some(row) = now.as_ref().filter(|row| row.is_main && route.node_column.is_some()) {
            let address = row.address.as_deref();
            let is_away = address != self.this && address.is_none_or(|it| !self.branches.contains_key(it));
            let is_addressed_here = writer.is_none() && before.is_none_or(|it| it.address != row.address);
            retainers.extend(self.this.filter(|_| is_away && is_addressed_here).map(str::to_owned));
        }
        retainers.sort_unstable();
        retainers.dedup();

        let (mut holders, mut due) = (Vec::new(), Vec::new());
        for to in self.neighbours {
            let link = to.link_id;
            let had = before.is_some_and(|row| row.holders.contains(&link))
                || arrival.is_some_and(|arrival| arrival.link == link && now.is_some());
            let has = now.as_ref().is_some_and(|row| self.has_share(route, to, row, had, &retainers));
            holders.extend(has.then_some(link));
            let is_writer = writer.is_some_and(|writer| writer.link == link);
            if if is_writer { now.is_some() && !has } else { had != has || (has && is_changed) } {
                let intent = match (route.direction.leads(to.is_parent), writer.map(|writer| writer.intent)) {
                    // A mend goes on upwards as a mend: the row's writer is believed by the nodes above a restored node
                    // too.
                    (true, Some(Intent::Mend)) if route.direction == Direction::Up => Intent::Mend,
                    (true, _) => Intent::Change,
                    (false, Some(Intent::Correction)) => Intent::Correction,
                    (false, _) => Intent::Mute,
                };
                let had = before.filter(|_| had).map(|row| (row.digest, row.cells.clone()));
                let (old, cells) = had.unwrap_or((Agreed::ABSENT, Vec::new()));
                due.push(Due { link, intent, old, cells, is_ruling: false });
            }
        }
        let agreed = |RoutedSighting { digest, cells, size, address, .. }| Agreed {
            digest,
            cells,
            size,
            address,
            holders,
            retainers,
        };
        (now.map(agreed), due)
    }
}
