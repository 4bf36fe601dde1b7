//! The table of nodes, and which of them this database is.

use crate::error::Result;
use crate::features::tree::model::Tree;
use crate::seam::RoleOid;
use crate::session::as_keeper;
use crate::sql::Sql;

pub fn load() -> Result<Option<Tree>> {
    let query = sql!(
        "SELECT owner::int8, node, nodes_seen,
                ARRAY(SELECT to_jsonb(n) - 'server' - 'login' FROM syncunit.node n ORDER BY number) AS nodes,
                (node IS NOT NULL AND identity <> syncunit.identity()) IS TRUE AS is_copy
         FROM syncunit.tree"
    );
    Ok(as_keeper(|| query.rows())?.pop())
}

/// Waits for the calls that are at work on the tree, and then loads it. A transaction that cannot see their work fails.
/// A node stored by version 0.1.0 has no identity yet, and gets one here.
pub fn take_turn() -> Result<Option<Tree>> {
    let update = sql!("UPDATE syncunit.tree SET identity = coalesce(identity, syncunit.identity())");
    as_keeper(|| update.run()).and_then(|()| load())
}

/// From now on this database is the node, and all others are copies.
pub fn take_identity() -> Result<()> {
    as_keeper(|| sql!("UPDATE syncunit.tree SET identity = syncunit.identity()").run())
}

/// The foreign server that reaches the node.
pub fn server_of(node: &str) -> Result<Option<String>> {
    as_keeper(|| {
        sql!("SELECT server FROM syncunit.node WHERE node = {node}", node = Sql::text(node)).first_text()
    })
}

pub fn start(owner: RoleOid) -> Result<()> {
    as_keeper(|| {
        sql!("INSERT INTO syncunit.tree (owner) VALUES ({owner}::oid) ON CONFLICT DO NOTHING", owner).run()
    })
}

pub fn save(tree: &Tree) -> Result<()> {
    let save = sql!(
        "UPDATE syncunit.tree SET node = {node}, nodes_seen = {seen};
         INSERT INTO syncunit.node AS n SELECT * FROM jsonb_populate_recordset(NULL::syncunit.node, {nodes})
         ON CONFLICT (node) DO UPDATE
         SET (parent, number, listed, removed) = (excluded.parent, excluded.number, excluded.listed, excluded.removed)
         WHERE (n.parent, n.number, n.listed, n.removed) IS DISTINCT FROM (excluded.parent, excluded.number, excluded.listed, excluded.removed)",
        node = tree.node.as_deref().map(Sql::text),
        seen = tree.nodes_seen,
        nodes = Sql::json(&tree.nodes)
    );
    as_keeper(|| save.run())
}

/// Sets the foreign server that reaches a node, and the role that stands for it. `None` leaves a value as it is, and an
/// empty name or a role of 0 clears it.
pub fn set_access(node: &str, server: Option<&str>, login: Option<RoleOid>) -> Result<()> {
    let update = sql!(
        "UPDATE syncunit.node SET server = nullif(coalesce({server}, server), ''), login = nullif(coalesce({login}::oid, login), 0)
         WHERE node = {node}",
        server = server.map(Sql::text),
        login,
        node = Sql::text(node)
    );
    as_keeper(|| update.run())
}

pub fn forget_nodes() -> Result<()> {
    as_keeper(|| sql!("DELETE FROM syncunit.node").run())
}

/// Forgets the tree. The caller must have removed its routes and links.
pub fn forget() -> Result<()> {
    forget_nodes().and_then(|()| as_keeper(|| sql!("DELETE FROM syncunit.tree").run()))
}
