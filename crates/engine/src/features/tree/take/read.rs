//! Reads the versions that have arrived in this node's types. A version that those types cannot hold waits, and stops
//! no other.

use crate::error::Result;
use crate::features::tree::model::Routed;
use crate::features::tree::route::rows;
use crate::features::tree::store::incoming;
use crate::features::tree::store::incoming::Offer;
use crate::features::tree::write::is_about_a_row;
use crate::session;
use crate::session::{Snapshot, Spool};
use crate::sql::Sql;

const UNREADABLE: &str = "its values do not fit this node's types: ";
/// The most entries that are tried one by one after having been unreadable. More are only tried all at once, since each
/// that fails alone takes a query or two.
const MAX_TRIED_APART: usize = 64;

pub fn offers(routed: &Routed, entries: &Spool) -> Result<Vec<Offer>> {
    let mut offers = Vec::new();
    if try_all(routed, entries, &mut offers)?.is_none() {
        return Ok(offers);
    }
    let those = |was_unreadable: bool| {
        sql!(
            "SELECT * FROM {entries} WHERE (starts_with(reason, {start}) IS TRUE) = {was_unreadable} ORDER BY arrived_at DESC",
            start = Sql::text(UNREADABLE),
            entries,
            was_unreadable
        )
        .to_spool()
    };
    try_apart(routed, &those(false)?, &mut offers)?;
    match those(true)? {
        again if again.len() <= MAX_TRIED_APART => try_apart(routed, &again, &mut offers)?,
        again => drop(try_all(routed, &again, &mut offers)?),
    }
    Ok(offers)
}

/// Adds all of the `entries` to `offers`, or returns why one of them is unreadable.
fn try_all(routed: &Routed, entries: &Spool, offers: &mut Vec<Offer>) -> Result<Option<String>> {
    match session::subtransaction(|| Snapshot::pin(|| rows::offered(routed, entries)))? {
        Ok(offered) => offers.extend(incoming::offers(routed.id(), routed.parent_id(), &offered)?),
        Err(error) if is_about_a_row(&error) => return Ok(Some(error.summary())),
        Err(error) => return Err(error),
    }
    Ok(None)
}

fn try_apart(routed: &Routed, entries: &Spool, offers: &mut Vec<Offer>) -> Result<()> {
    let Some(why) = try_all(routed, entries, offers)? else { return Ok(()) };
    if entries.len() <= 1 {
        let reason = Sql::text(&format!("{UNREADABLE}{why}"));
        let reasons = sql!("SELECT link_id, key, {reason} AS reason FROM {entries}", reason, entries);
        return incoming::explain(routed.id(), &reasons.to_spool()?);
    }
    ["LIMIT", "OFFSET"].into_iter().try_for_each(|cut| {
        let half = sql!("TABLE {entries} {cut} {rows}", entries, cut, rows = entries.len() / 2);
        try_apart(routed, &half.to_spool()?, offers)
    })
}
