//! Puts this node's own edits into the versions that have crossed them, so that writing such a version loses neither.

use std::collections::HashMap;

use itertools::Itertools;

use super::arrived::Arrived;
use super::read;
use crate::error::Result;
use crate::features::tree::model::{Routed, STAND_IN};
use crate::features::tree::route;
use crate::features::tree::route::{MergedUpdate, rows};
use crate::features::tree::station::Station;
use crate::features::tree::store::incoming::{MergedEntry, Offer};
use crate::features::tree::store::outgoing;
use crate::session::{Snapshot, Spool, Value};
use crate::sql::Sql;
use crate::words::{Changed, Intent, OnConflict};

impl Station {
    /// Merges an offer with this node's edit, if that is allowed. Only two updates of a row that both nodes had can be
    /// merged.
    ///
    /// A restored node's offer is not merged, since what it knows of the base may be outdated. Nor is an offer whose
    /// merged row a constraint has refused: it is a conflict of the whole row at the next try.
    fn merge_of(&self, routed: &Routed, offer: &Offer) -> Option<MergedUpdate> {
        let from = self.neighbour(offer.link);
        let changed = route::who_changed(offer.intent, offer.unacknowledged, offer.ours != offer.digest);
        let is_crossed =
            changed == Some(Changed::Both) && matches!(offer.intent, Intent::Change | Intent::Correction);
        let is_plain = offer.is_shared
            && offer.foreign_parent.is_none()
            && !(offer.is_held || offer.was_refused || offer.is_from_restored || from.state.is_behind);
        let base = offer.base(from.state.marks.acknowledged);
        let merge = (is_crossed && is_plain)
            .then(|| route::merge(base, &offer.our_cells, &offer.cells, from.is_parent))??;
        let is_held = routed.route.on_conflict == OnConflict::Hold && routed.route.direction.leads(true);
        (!(merge.has_conflict && is_held)).then_some(merge)
    }

    /// For offers that have crossed an edit of this node's and have to wait: keeps what the next try needs to see that,
    /// and to merge them again.
    pub(super) fn hold_back<'a>(
        &self,
        routed: &Routed,
        waiting: impl IntoIterator<Item = &'a Offer>,
    ) -> Result<()> {
        let bases = Spool::of(columns!(link_id: INT8, key: TEXT, cells: BYTEA))?;
        for offer in waiting {
            let base = offer.base(self.neighbour(offer.link).state.marks.acknowledged);
            bases.push(&[Value::Int(offer.link.into()), Value::Text(&offer.key), Value::Bytes(base)])?;
        }
        outgoing::hold_back(routed.id(), &bases)
    }

    /// Merges this node's edits into the offers. The stored entries keep the versions that came, so an entry that has
    /// to wait is merged anew at each try.
    pub(super) fn merged<'a>(
        &self,
        routed: &'a Routed,
        entries: &Spool,
        mut offers: Vec<Offer>,
    ) -> Result<Arrived<'a>> {
        let names = routed.compared().map(|column| &column.name).collect_vec();
        let (plans, mut found) =
            (Spool::of(columns!(link_id: INT8, key: TEXT, stays: TEXT))?, HashMap::new());
        for (place, offer) in offers.iter().enumerate() {
            let Some(MergedUpdate { stays, has_conflict }) = self.merge_of(routed, offer) else { continue };
            let stays =
                serde_json::json!(stays.into_iter().map(|column| names[column]).collect_vec()).to_string();
            plans.push(&[Value::Int(offer.link.into()), Value::Text(&offer.key), Value::Text(&stays)])?;
            found.insert((offer.link, offer.key.clone()), (place, has_conflict));
        }
        if plans.is_empty() {
            return Ok(Arrived { routed, entries: entries.clone(), offers });
        }
        // The content of a large value is only at hand if it has come with the version.
        let staying = sql!(
            "SELECT link_id, key, staying FROM {plans} JOIN {ours} h USING (key), LATERAL (
                 SELECT coalesce(jsonb_object_agg(name, h.version -> name), '{}') AS staying, bool_or(starts_with(h.version ->> name, {stand_in})) AS is_large
                 FROM jsonb_array_elements_text(stays::jsonb) name) k
             WHERE is_large IS NOT TRUE",
            plans,
            ours = Snapshot::pin(|| rows::versions(routed, &plans))?,
            stand_in = Sql::text(STAND_IN)
        )
        .to_spool()?;
        let with_staying = |join: &'static str| {
            sql!(
                "SELECT link_id, key, version || coalesce(staying, '{}') AS version, shown_key, intent, keepers, is_held, digests,
                        arrived_at, reason, is_ruling
                 FROM {entries} {join} {staying} USING (link_id, key)",
                entries,
                join,
                staying
            )
            .join_spools()
        };
        for offer in read::offers(routed, &with_staying("JOIN")?)? {
            let (place, has_conflict) = found[&(offer.link, offer.key.clone())];
            let merged = MergedEntry { has_conflict, their_cells: std::mem::take(&mut offers[place].cells) };
            offers[place] = Offer { merged: Some(merged), ..offer };
        }
        Ok(Arrived { routed, entries: with_staying("LEFT JOIN")?, offers })
    }
}
