//! Reads a routed table. The current role is its entity's owner. `keys` is a spool with the texts `key`.

use crate::error::Result;
use crate::model::{Column, Routed, key_text, numbered, renamed};
use crate::pg::Spool;
use crate::pg::expression::default_of;
use crate::sql::Sql;

/// What follows FROM, for the rows `t` with these keys. One whose key is only spelled otherwise is among them.
pub(super) fn with_keys(routed: &Routed, keys: &Spool) -> Result<Sql> {
    let key = &routed.table().key;
    let values = renamed(routed.key_values("key"));
    let typed = sql!("SELECT DISTINCT {values} FROM {keys}", values, keys).to_spool()?;
    Ok(sql!(
        "{typed} k JOIN {rows} t ON {equal}",
        typed = typed.to_look_up(typed.len()),
        rows = routed.table().relation.own_rows(),
        equal = routed.roles.equal(key, &routed.values(key), &Vec::from_iter(numbered("k.", "u", key.len())))
    ))
}

/// The key of the parent row that `t` has here, and a join that this may take.
fn parent_key(routed: &Routed) -> (Sql, Sql) {
    let Some(link) = &routed.table().link else { return (sql!("NULL::text"), Sql::default()) };
    let parent = Routed::new(&link.parent, &routed.route);
    let linked = Vec::from_iter(numbered("p.", "u", link.columns.len()));
    let join = sql!(
        " LEFT JOIN (SELECT {key} AS key, {values} FROM {rows} t) p ON {equal}",
        key = parent.key(),
        values = renamed(parent.values(&link.parent_columns)),
        rows = link.parent.relation.own_rows(),
        equal = parent.roles.equal(&link.parent_columns, &linked, &routed.values(&link.columns))
    );
    (sql!("p.key"), join)
}

/// `key, digest, size, address, parent` of the rows with these keys, or of all, with their `turn` in key order.
pub fn look(routed: &Routed, keys: Option<&Spool>) -> Result<Spool> {
    let from = keys.map(|keys| with_keys(routed, keys)).transpose()?;
    let is_addressed = routed.route.node_column.is_some();
    let (parent, join) = if is_addressed { parent_key(routed) } else { (sql!("NULL::text"), Sql::default()) };
    sql!(
        "SELECT row_number() OVER (ORDER BY {order}) AS turn, {key} AS key, {digest} AS digest, {size} AS size,
                {address} AS address, {parent} AS parent
         FROM {from}{join}",
        order = Sql::list(routed.values(&routed.table().key)),
        key = routed.key(),
        digest = routed.digest(),
        size = routed.size(),
        address = routed.address(),
        from = from.unwrap_or_else(|| sql!("{rows} t", rows = routed.table().relation.own_rows())),
        parent,
        join
    )
    .to_spool()
}

/// `key, digest` of all rows, as if these were the compared columns.
pub fn digests(routed: &Routed, columns: Vec<&Column>) -> Result<Spool> {
    sql!(
        "SELECT {key} AS key, {digest} AS digest FROM {rows} t",
        key = routed.key(),
        digest = Routed::digest_of(columns.into_iter()),
        rows = routed.table().relation.own_rows()
    )
    .to_spool()
}

/// `key, version` of the rows with these keys.
pub fn versions(routed: &Routed, keys: &Spool) -> Result<Spool> {
    let (key, version, from) = (routed.key(), routed.json_row(), with_keys(routed, keys)?);
    sql!("SELECT {key} AS key, {version} AS version FROM {from}", key, version, from).to_spool()
}

/// The one `version` that has each column's default.
pub fn defaults(routed: &Routed) -> Result<Spool> {
    let default = |column: &Column| {
        let default = if column.generated { None } else { default_of(routed.table().oid(), column.number)? };
        let value = column.cast(&sql!("{default}", default));
        Ok(sql!("{value} AS {name}", value, name = Sql::name(&column.name)))
    };
    let columns = Sql::list(routed.columns().map(default).collect::<Result<Vec<_>>>()?);
    sql!("SELECT {version} AS version FROM (SELECT {columns}) t", version = routed.json_row(), columns)
        .to_spool()
}

/// `key, parent` of the child rows of the parent's rows with these keys.
pub fn children(child: &Routed, parents: &Spool) -> Result<Spool> {
    let link = child.table().link.as_ref().expect("a child has a link");
    let parent = Routed::new(&link.parent, &child.route);
    let parents = sql!(
        "SELECT {key} AS key, {values} FROM {from}",
        key = parent.key(),
        values = renamed(parent.values(&link.parent_columns)),
        from = with_keys(&parent, parents)?
    )
    .to_spool()?;
    let linked = Vec::from_iter(numbered("p.", "u", link.columns.len()));
    sql!(
        "SELECT {key} AS key, p.key AS parent FROM {parents} p JOIN {rows} t ON {equal}",
        key = child.key(),
        parents = parents.to_look_up(parents.len()),
        rows = child.table().relation.own_rows(),
        equal = parent.roles.equal(&link.parent_columns, &linked, &child.values(&link.columns))
    )
    .to_spool()
}

/// The rows `t` that the versions `o.version` stand for, to follow `o`. With `as_stored`, they are rounded as the
/// table would. Otherwise they are as they came, for a compare to convert.
fn typed(routed: &Routed, as_stored: bool) -> Sql {
    let columns = routed.columns().map(|column| {
        let ty = if as_stored && !column.ty.cuts() { &column.ty.name } else { &column.ty.bare };
        let (text, name) = (Sql::text(&column.name), Sql::name(&column.name));
        sql!("(o.version ->> {text})::{ty}{collate} AS {name}", text, ty, collate = column.collate, name)
    });
    sql!("CROSS JOIN LATERAL (SELECT {columns}) t", columns = Sql::list(columns))
}

/// `entries`, which have a `version` unless they are deletes, with its `digest`, `address` and `parent`.
pub fn offered(routed: &Routed, entries: &Spool) -> Result<Spool> {
    let (parent, join) = parent_key(routed);
    sql!(
        "SELECT o.*, CASE WHEN o.version IS NOT NULL THEN {digest} END AS digest, {address} AS address, {parent} AS parent
         FROM {entries} o {typed}{join}",
        digest = routed.digest(),
        address = routed.address(),
        typed = typed(routed, true),
        parent,
        entries = entries.to_look_up(entries.len()),
        join
    )
    .to_spool()
}

/// The versions among `entries`, under the table's column names.
pub fn as_source(routed: &Routed, entries: &Spool) -> Result<Spool> {
    let typed = typed(routed, false);
    sql!("SELECT t.* FROM {entries} o {typed} WHERE o.version IS NOT NULL", entries, typed).to_spool()
}

/// `entries` with their `key`'s values as an object, `shown_key`.
pub fn with_shown_keys(routed: &Routed, entries: &Spool) -> Result<Spool> {
    let shown = routed.roles.json_key(routed.key_values("key"));
    sql!("SELECT *, {shown} AS shown_key FROM {entries}", shown, entries).to_spool()
}

/// The text of the key that these values of the table's columns make, as the table would store it.
pub(super) fn stored_key(routed: &Routed, text: impl Fn(usize) -> Sql) -> Sql {
    let value = |&place: &usize| {
        let ty = &routed.roles.column(place).ty;
        sql!("{text}::{ty}", text = text(place), ty = if ty.cuts() { &ty.bare } else { &ty.name })
    };
    sql!("{key} COLLATE \"C\"", key = key_text(routed.table().key.iter().map(value)))
}
