//! Works out beforehand what any choice among some units brings along, for a report page, which cannot ask the
//! database.
//!
//! A choice writes all that each of its units would write alone. So it is enough to know, for each change, the set of
//! units that pull it, and changes with the same set can be counted together.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::choose::{followed, skipped};
use crate::model::{Along, Graph, Pick, Pulled, Pulls, Walker};
use crate::session;
use crate::words::Op;

/// Limits on the sets while working, and on the counts in the result. Past either, the page would be too large.
const MAX_SETS: usize = 2_000_000;
const MAX_COUNTS: usize = 10_000;
/// Units that the page does not list are named up to this number. The others are counted together.
const MAX_NAMED: usize = 500;

/// Works out what any choice among the units of `pick` writes of other units, not counting the changes that are
/// `applied`.
pub fn along(graph: &Graph, blocked: &[bool], applied: &[bool], pick: &Pick) -> Along {
    let pulls = Pulls::new(graph, blocked, pick);
    let skipped = skipped(&pulls, blocked, pick);
    let units = pick.units.iter().enumerate().filter_map(|(place, &id)| Some((place, pulls.unit(id)?)));
    let (left_out, pulling): (Vec<_>, Vec<_>) =
        units.partition(|&(_, unit)| skipped[unit as usize].is_some());
    let left_out = left_out.into_iter().map(|(place, _)| pick.units[place]).collect();

    let mut walker = Walker::new(pulls.size(), followed(&pulls, blocked, pick));
    // Each set but the first, which is empty, is an earlier set and one more unit.
    let (mut sets, mut set_of) = (vec![(0, 0)], vec![0; graph.nodes.len()]);
    for (place, unit) in pulling {
        session::check_interrupts();
        let mut grown = HashMap::new();
        for node in walker.walk(unit).filter(|&node| pulls.is_change(node) && pulls.unit_of(node) != unit) {
            let set = &mut set_of[node as usize];
            *set = *grown.entry(*set).or_insert_with(|| {
                sets.push((*set, place));
                sets.len() - 1
            });
        }
        if sets.len() > MAX_SETS {
            return Along { left_out, pulled: None };
        }
    }

    let written =
        (0..set_of.len()).filter(|&change| set_of[change] > 0 && !blocked[change] && !applied[change]);
    let listed = pick.units.iter().copied().sorted().collect_vec();
    let is_listed = |unit: &i64| listed.binary_search(unit).is_ok();
    let deletes_first =
        written.clone().map(|change| graph.nodes[change]).map(|it| (it.op != Op::Delete, it.unit));
    let others = deletes_first.filter(|it| !is_listed(&it.1)).sorted_unstable().map(|it| it.1);
    let named = others.unique().take(MAX_NAMED).sorted().collect_vec();
    let mut counts = BTreeMap::<_, [i64; 3]>::new();
    for change in written {
        let node = graph.nodes[change];
        let unit = Some(node.unit).filter(|unit| is_listed(unit) || named.binary_search(unit).is_ok());
        counts.entry((unit, set_of[change])).or_default()[node.op as usize] += 1;
    }
    let places = |set: usize| {
        let chain = std::iter::successors(Some(set), |&set| Some(sets[set].0));
        chain.take_while(|&set| set > 0).map(|set| sets[set].1).collect()
    };
    let pulled = (counts.len() <= MAX_COUNTS).then(|| {
        counts.into_iter().map(|((unit, set), counts)| Pulled { unit, by: places(set), counts }).collect()
    });
    Along { left_out, pulled }
}
