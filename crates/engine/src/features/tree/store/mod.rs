//! Keeps what a node of a tree knows: the nodes, its routes and links, and the rows on their way.
//!
//! These tables fill and empty faster than their statistics follow, so each look-up is held to its index.

pub mod conflicts;
mod entries;
pub mod incoming;
pub mod key_guards;
pub mod ledger;
pub mod links;
pub mod losses;
pub mod nodes;
pub mod outgoing;
pub mod pieces;
pub mod routes;

use crate::error::Result;
use crate::session;
use crate::session::as_keeper;
use crate::sql::Sql;

fn by_index<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    as_keeper(|| session::with_settings(session::BY_INDEX, work))
}

/// A join with the one row `alias` of a table that meets the condition, if there is one.
fn look_up(table: &'static str, alias: &'static str, condition: Sql) -> Sql {
    sql!(
        "LEFT JOIN LATERAL (SELECT ctid, * FROM syncunit.{table} {alias} WHERE {condition} LIMIT 1) {alias} ON true",
        table,
        alias,
        condition
    )
}

/// The elements of an `int[]`'s text.
fn links_of(text: &str) -> Vec<i32> {
    text.split(['{', ',', '}']).filter_map(|link| link.parse().ok()).collect()
}

/// The names in a JSON array. Malformed JSON gives none, since a neighbour may have sent anything.
fn names_of(json: Option<String>) -> Vec<String> {
    json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}
