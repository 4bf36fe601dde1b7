//! This node's end of the link with each neighbour.

use crate::error::Result;
use crate::features::tree::model::{LinkState, Neighbour, Tree};
use crate::session::as_keeper;
use crate::sql::Sql;

/// How many rows have gone over a link.
#[derive(Default)]
pub struct LinkTraffic {
    pub sent: usize,
    pub acknowledged: usize,
    pub received: usize,
}

pub fn load() -> Result<Vec<Neighbour>> {
    let query = sql!(
        "SELECT link_id, node, is_parent, server, login::int8, state
         FROM syncunit.link JOIN syncunit.node USING (node) ORDER BY link_id"
    );
    as_keeper(|| query.rows())
}

/// Adds and removes links so that they match the tree's neighbours. A removed link loses its entries.
pub fn follow(tree: &Tree) -> Result<()> {
    let follow = sql!(
        "WITH gone AS (
             DELETE FROM syncunit.link WHERE node <> ALL ({nodes}) OR is_parent <> (node IS NOT DISTINCT FROM {parent}) RETURNING link_id
         ), o AS (DELETE FROM syncunit.outgoing WHERE link_id IN (TABLE gone)
         ), i AS (DELETE FROM syncunit.incoming WHERE link_id IN (TABLE gone) RETURNING conflict_id, is_held)
         UPDATE syncunit.conflict SET outcome = 'here' WHERE conflict_id IN (SELECT conflict_id FROM i WHERE is_held);
         INSERT INTO syncunit.link (link_id, node, is_parent, state)
         SELECT nextval('syncunit.link_id'), node, node IS NOT DISTINCT FROM {parent}, {state} FROM unnest({nodes}) node
         WHERE node NOT IN (SELECT node FROM syncunit.link)",
        nodes = Sql::texts(tree.neighbours()),
        parent = tree.parent().map(Sql::text),
        state = Sql::json(&LinkState::default())
    );
    as_keeper(|| follow.run())
}

/// Notes why rows may differ, on each link over which rows have gone.
pub fn cast_doubt(why: &str) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.link SET state = state || jsonb_build_object('doubt', {why}) WHERE sent + received > 0",
        why = Sql::text(why)
    );
    as_keeper(|| update.run())
}

/// Stores a link's state, and adds to its counts. `moment` is the column that gets the current time.
fn save(link: &Neighbour, traffic: &LinkTraffic, moment: &'static str) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.link
         SET state = {state}, sent = sent + {sent}, acknowledged = acknowledged + {acknowledged}, received = received + {received}{moment}
         WHERE link_id = {link}",
        state = Sql::json(&link.state),
        sent = traffic.sent,
        acknowledged = traffic.acknowledged,
        received = traffic.received,
        moment,
        link = link.link_id
    );
    as_keeper(|| update.run())
}

pub fn save_state(link: &Neighbour) -> Result<()> {
    save(link, &LinkTraffic::default(), "")
}

pub fn save_export(link: &Neighbour, traffic: &LinkTraffic) -> Result<()> {
    save(link, traffic, ", last_export_at = clock_timestamp()")
}

pub fn save_import(link: &Neighbour, traffic: &LinkTraffic) -> Result<()> {
    save(link, traffic, ", last_import_at = clock_timestamp()")
}
