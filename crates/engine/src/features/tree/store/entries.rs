//! Joins with the entry that a row has on a link, in either direction.

use super::look_up;
use crate::sql::{Fragment, Sql};

pub fn incoming_entry(link: impl Fragment, table_id: impl Fragment, key: &'static str) -> Sql {
    look_up(
        "incoming",
        "i",
        sql!("(i.table_id, i.key, i.link_id) = ({table_id}, {key}, {link})", link, table_id, key),
    )
}

pub fn outgoing_entry(link: impl Fragment, table_id: impl Fragment, key: &'static str) -> Sql {
    look_up(
        "outgoing",
        "o",
        sql!("(o.link_id, o.table_id, o.key) = ({link}, {table_id}, {key})", link, table_id, key),
    )
}
