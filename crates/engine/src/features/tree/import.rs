//! Takes in a neighbour's parcel.

use itertools::Itertools;

use super::model::{Load, Neighbour, Parcel, Reception, Repair, Routed, Tree};
use super::route::{rows, wire};
use super::station::{Care, Station};
use super::store::incoming::IncomingPart;
use super::store::links::LinkTraffic;
use super::store::{incoming, links, nodes, outgoing};
use super::take::Tally;
use super::{check, large, no_tree, require_courier, require_original};
use crate::error::{Code, Error, Result};
use crate::flow::result::rows_of;
use crate::flow::{as_owner, bundles};
use crate::model::{Bundle, Frames, RelationName};
use crate::seam::RoleOid;
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::Intent;
use crate::{catalog, session};

const NOTHING: &str = "Nothing was applied.";

/// A parcel that may be taken in, by a call whose turn it is.
pub struct Delivery<'a> {
    pub parcel: Parcel,
    pieces: Frames<'a>,
    pub tree: Tree,
    caller: RoleOid,
}

pub struct Imported {
    pub station: Station,
    pub link: i32,
    /// `None` if the parcel was outdated.
    pub tally: Option<Tally>,
}

pub fn import(bundle: &[u8]) -> Result<Vec<Spool>> {
    let bundle = bundles::decoded(bundle)?;
    let delivery = Delivery::of(&bundle)?;
    let Imported { link, tally, station } = as_owner(delivery.tree.owner, || delivery.import())?;
    check::doubt(station.neighbour(link)).into_iter().for_each(session::warning);
    let outcome = Sql::text(if tally.is_some() { "imported" } else { "outdated" });
    let (Tally { written, conflicts }, [waiting, _]) =
        (tally.unwrap_or_default(), incoming::counts_of_link(link)?);
    let mut row = vec![Sql::text(&delivery.parcel.from), outcome];
    row.extend(written.into_iter().chain([conflicts, waiting]).map(|n| sql!("{n}", n)));
    row.push(sql!("{more}", more = delivery.parcel.has_more()));
    rows_of("text, text, int8, int8, int8, int8, int8, bool", [row])
}

fn misdirected(message: String) -> Error {
    Error::invalid(message)
        .hint(format!("{NOTHING} Import it where it was meant to go, and export one for this node."))
}

impl<'a> Delivery<'a> {
    pub fn of(bundle: &'a [u8]) -> Result<Self> {
        let (Bundle::Parcel(parcel), pieces) =
            Bundle::<Box<Parcel>>::unpack(bundle).map_err(bundles::refusal)?
        else {
            return Err(Error::invalid("the bundle is a release").hint("Pass it to syncunit_import_units."));
        };
        let tree = nodes::take_turn()?.ok_or_else(no_tree)?;
        let this = tree.node.as_ref().ok_or_else(no_tree)?;
        require_original(&tree)?;
        if let Some(root) = tree.root().filter(|root| *root != parcel.tree) {
            return Err(misdirected(format!(
                "the bundle is of tree \"{}\", and this node of tree \"{root}\"",
                parcel.tree
            )));
        }
        if *this != parcel.to {
            return Err(misdirected(format!(
                "the bundle is for node \"{}\", and this is \"{this}\"",
                parcel.to
            )));
        }
        match links::load()?.iter().find(|neighbour| neighbour.node == parcel.from) {
            Some(neighbour) => require_courier(&tree, neighbour)?,
            None => catalog::require_member(tree.owner, "the tree")?,
        }
        Ok(Self { parcel: *parcel, pieces, tree, caller: session::current_role() })
    }

    fn sender(&self) -> Result<Neighbour> {
        let Parcel { from, to, .. } = &self.parcel;
        links::load()?.into_iter().find(|neighbour| neighbour.node == *from).ok_or_else(|| {
            Error::unready(format!("the bundle is from node \"{from}\", which is not a neighbour of \"{to}\"")).hint(format!(
                "{NOTHING} If it is a new node, add it at the root, and exchange with the parent of \"{to}\" first."
            ))
        })
    }

    fn adopt_nodes(&self, tree: &mut Tree) -> Result<()> {
        let Some(theirs) = &self.parcel.nodes else { return Ok(()) };
        if !tree.adopt(theirs)
            || tree.root() != Some(&self.parcel.tree)
            || tree.parent() != Some(&self.parcel.from)
        {
            return Err(Error::unready(format!(
                "node \"{}\" does not have this node as its child",
                self.parcel.from
            ))
            .hint(format!("{NOTHING} Compare syncunit.node on the two.")));
        }
        nodes::save(tree).and_then(|()| links::follow(tree))
    }

    /// Takes the parcel in. The current role must be the tree's owner.
    pub fn import(&self) -> Result<Imported> {
        let (parcel, mut tree) = (&self.parcel, self.tree.clone());
        if tree.this().is_none() {
            self.adopt_nodes(&mut tree)?;
        }
        let (mut from, mut traffic) = (self.sender()?, LinkTraffic::default());
        let (link, reception) = (from.link_id, from.state.reception(parcel));
        match reception {
            Reception::Lost(lost) => return Err(restored(parcel, lost)),
            Reception::Outdated => {
                return Ok(Imported {
                    station: Station::open(tree, self.caller, Care::Exchange)?,
                    link,
                    tally: None,
                });
            }
            _ if from.is_parent => self.adopt_nodes(&mut tree)?,
            _ => {}
        }
        let received = match &parcel.repair {
            Some(Repair::Answer { received, .. }) if reception == Reception::Answer => *received,
            _ => parcel.marks.received,
        };
        traffic.acknowledged = outgoing::acknowledge(link, received)?;
        (from.state.heard, from.state.nodes_seen) = (parcel.marks.serial, parcel.nodes_seen);
        if reception == Reception::Next {
            from.state.marks.acknowledge(received);
            from.state.repair = None;
            let is_quiet = parcel.load.as_ref().is_some_and(|load| !load.more && load.tables.is_empty());
            from.state.is_behind &= !is_quiet || outgoing::is_due(link)?;
        }
        links::save_state(&from)?;

        let mut station = Station::open(tree, self.caller, Care::Exchange)?;
        from = station.neighbour(link).clone();
        if let Some(repair) = parcel.repair.as_ref().filter(|_| reception != Reception::Next) {
            station.join_repair(&mut from, &parcel.marks, repair)?;
        }
        if let Some(load) = &parcel.load {
            traffic.received = station.receive(&from, load)?;
            large::receive(link, &load.large, self.pieces)?;
            from.state.marks.received = from.state.marks.received.max(parcel.marks.highest());
            from.state.has_all = !load.more;
        }
        links::save_import(&from, &traffic)?;
        *station.neighbour_mut(link) = from;
        let tally = station.take(IncomingPart::Open)?;
        Ok(Imported { station, link, tally: Some(tally) })
    }
}

fn restored(parcel: &Parcel, [is_this, _]: [bool; 2]) -> Error {
    let (node, other) = if is_this { (&parcel.to, &parcel.from) } else { (&parcel.from, &parcel.to) };
    Error::unready(format!("node \"{node}\" has forgotten bundles that it exchanged with \"{other}\""))
        .detail("It was restored from a backup or set up anew, a copy has taken its place, or an export was rolled back and sent all the same.")
        .hint(format!("{NOTHING} Call syncunit_repair on one of the two, with the other's name."))
}

impl Station {
    pub fn routed(&self, from: &Neighbour, name: &RelationName) -> Result<&Routed> {
        self.tables.iter().find(|routed| routed.table().relation.name == *name).ok_or_else(|| {
            not_routed(&format!("{}.{}", name.schema, name.name), from)
                .hint(format!("{NOTHING} If it should be, register and route it here as it is there."))
        })
    }

    /// Stores the new entries with those that wait, and returns how many are new.
    fn receive(&self, from: &Neighbour, load: &Load) -> Result<usize> {
        if !load.tables.iter().map(|table| &table.table).all_unique() {
            return Err(bundles::malformed("It has a table twice."));
        }
        let mut received = 0;
        for table in &load.tables {
            let routed = self.routed(from, &table.table)?;
            let shown = routed.table().shown();
            if let Some(why) = wire::misfit(routed, table) {
                return Err(Error::unready(format!("table {shown} is another at node \"{}\"", from.node))
                    .detail(format!("The two differ: {why}."))
                    .hint(format!("{NOTHING} Alter it alike on both, or list the column in ignore.")));
            }
            let entries = wire::unpack(routed, table, from.state.marks.received).map_err(|error| {
                error.during(format!("could not read table {shown} from the bundle")).or_hint(format!(
                    "{NOTHING} Its types or this database's encoding may not hold the values."
                ))
            })?;
            refuse_intruders(routed, from, &entries)?;
            let can_mend = !from.is_parent || routed.route.direction.leads(true);
            outgoing::answer_probes(from.link_id, routed.id(), &entries, can_mend)?;
            received += incoming::add(from.link_id, routed.id(), &rows::with_shown_keys(routed, &entries)?)?;
        }
        Ok(received)
    }
}

fn not_routed(table: &str, from: &Neighbour) -> Error {
    Error::new(
        Code::InsufficientPrivilege,
        format!("table {table} is not routed from node \"{}\"", from.node),
    )
}

/// Fails if the sender may not send these entries. Against a route's direction, only a parent sends rows: its side of a
/// conflict, and what a restored child has lost.
fn refuse_intruders(routed: &Routed, from: &Neighbour, entries: &Spool) -> Result<()> {
    let allowed: &[_] = match (routed.route.direction.leads(!from.is_parent), from.is_parent) {
        (true, true) => &[Intent::Change, Intent::Mend, Intent::Correction],
        (true, false) => &[Intent::Change, Intent::Mend, Intent::Crossed],
        (false, true) => &[Intent::Mend, Intent::Correction],
        (false, false) => &[],
    };
    let allowed = Sql::list([Intent::Probe, Intent::Doubt].iter().chain(allowed));
    if sql!("SELECT FROM {entries} WHERE intent NOT IN ({allowed})", entries, allowed).exists()? {
        return Err(not_routed(routed.table().shown(), from)
            .hint(format!("{NOTHING} Pass the same direction to syncunit_route on both nodes.")));
    }
    Ok(())
}
