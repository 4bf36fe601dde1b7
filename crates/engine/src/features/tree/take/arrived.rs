//! The rows of one table that neighbours have sent.

use crate::features::tree::model::Routed;
use crate::features::tree::store::incoming::Offer;
use crate::session::Spool;

/// One table's entries, with their versions and as offers.
pub struct Arrived<'a> {
    pub routed: &'a Routed,
    pub entries: Spool,
    pub offers: Vec<Offer>,
}
