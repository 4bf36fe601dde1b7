//! Where an entry stands: whose row it is about, and whether its sender may say so.

use super::Pass;
use crate::features::tree::model::{Neighbour, Routed};
use crate::features::tree::route::Case;
use crate::features::tree::store::incoming::Offer;
use crate::words::Intent;

/// Whether both nodes have inserted a row under this key.
///
/// A sender calls a row new until it has an acknowledgement, so the row may have arrived here long ago. It is a second
/// insert only if our row is new to the sender too. Version 0.1.0 does not say what is new, so it is also enough that
/// our insert has neither changed nor been acknowledged.
fn is_second_insert(offer: &Offer) -> bool {
    let is_ours_unknown = offer.is_ours_new || (offer.ours.is_some() && !offer.is_shared);
    matches!(offer.intent, Intent::Change | Intent::Crossed)
        && ((offer.is_new && (is_ours_unknown || offer.is_outdated || offer.is_held))
            || (offer.is_ours_untouched && offer.ours.is_some() && offer.digest.is_some()))
}

impl Pass<'_> {
    pub(super) fn case(&self, routed: &Routed, offer: &Offer, has_children: bool) -> Case {
        let from = self.station.neighbour(offer.link);
        let is_strange = (offer.ours.is_some() && !offer.is_shared) || self.has_foreign_parent(routed, offer);
        // A restored node has forgotten which rows are its own, so it is trusted with any row that may be.
        let may_be_its =
            !self.is_anothers(offer) || (offer.ours == offer.digest && routed.route.direction.leads(false));
        let is_trusted = from.is_parent
            || (from.state.is_behind && may_be_its)
            || offer.unacknowledged.is_some_and(Intent::is_change);
        // Until a neighbour has sent all, the child rows' own deletes may be still to come.
        let is_all = from.state.has_all || matches!(offer.intent, Intent::Resolved | Intent::Implied);
        Case {
            from_parent: from.is_parent,
            intent: offer.intent,
            ours: offer.ours,
            theirs: offer.digest,
            is_shared: offer.is_shared,
            unacknowledged: offer.unacknowledged,
            merged: offer.merged.as_ref().map(|merged| merged.has_conflict),
            is_outdated: offer.is_outdated,
            is_parent_restored: match from.is_parent {
                true => offer.is_from_restored && !from.state.is_behind,
                false => from.state.is_behind && !offer.is_from_restored,
            },
            is_foreign: is_strange && !is_trusted,
            is_held: offer.is_held,
            is_second_insert: is_second_insert(offer),
            follows_parent: self.is_spared(routed, offer).is_some(),
            leaves_children: offer.digest.is_none() && has_children && is_all,
        }
    }

    /// `Some` if the offer deletes a row whose parent row's delete has not gone through. The flag says whether the
    /// parent's delete is held.
    pub(super) fn is_spared(&self, routed: &Routed, offer: &Offer) -> Option<bool> {
        let &(link, is_held) = self.spared.get(&routed.id())?.get(&offer.key)?;
        (link == offer.link && offer.digest.is_none() && offer.intent == Intent::Change).then_some(is_held)
    }

    /// Whether a child becomes a holder of a row that it has sent with the same values as ours. Where rows go down it
    /// always does, and is told later if it has no share in the row.
    pub(super) fn may_adopt(&self, routed: &Routed, offer: &Offer) -> bool {
        match (&routed.route.node_column, routed.parent_id()) {
            _ if routed.route.direction.leads(false) => true,
            (_, Some(_)) => !self.has_foreign_parent(routed, offer),
            (Some(_), None) => self.sorter.leads_to(offer.link, offer.address.as_deref()),
            (None, None) => !self.is_anothers(offer),
        }
    }

    /// Whether another child has the row, or its parent row.
    fn is_anothers(&self, offer: &Offer) -> bool {
        let is_other_child =
            |it: &Neighbour| !it.is_parent && it.link_id != offer.link && offer.holders.contains(&it.link_id);
        self.station.neighbours.iter().any(is_other_child)
    }

    fn has_foreign_parent(&self, routed: &Routed, offer: &Offer) -> bool {
        offer.foreign_parent.as_ref().is_some_and(|key| {
            let arrival = routed.parent_id().and_then(|id| self.arrivals.get(&id)?.get(key));
            routed.route.direction.leads(false) || arrival.is_none_or(|adopted| adopted.link != offer.link)
        })
    }
}
