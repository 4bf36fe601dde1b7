//! Reads a routed table. The current role is its entity's owner. `keys` is a spool with the texts `key`.

use crate::error::Result;
use crate::features::tree::model::{MAX_ROW_BYTES, MAX_TEXT_BYTES, Routed};
use crate::model::{Column, key_text, numbered, renamed};
use crate::session::Spool;
use crate::session::expression::default_of;
use crate::sql::Sql;

/// The text after FROM for the rows `t` with these keys. It also finds a row whose key is only spelled differently.
pub(super) fn with_keys(routed: &Routed, keys: &Spool) -> Result<Sql> {
    let key = &routed.table().key;
    let values = renamed(routed.key_values("key"));
    let typed = sql!("SELECT DISTINCT {values} FROM {keys}", values, keys).to_spool()?;
    Ok(sql!(
        "{typed} k JOIN {rows} t ON {equal}",
        typed = typed.to_look_up(typed.len()),
        rows = routed.table().relation.own_rows(),
        equal = routed.treatments.equal(
            key,
            &routed.values(key),
            &Vec::from_iter(numbered("k.", "u", key.len()))
        )
    ))
}

/// The key of the parent row that `t` has here, and the join that this expression may need.
fn parent_key(routed: &Routed) -> (Sql, Sql) {
    let Some(parent_join) = &routed.table().parent_join else { return (sql!("NULL::text"), Sql::default()) };
    let parent = Routed::new(&parent_join.parent, &routed.route);
    let join_values = Vec::from_iter(numbered("p.", "u", parent_join.columns.len()));
    let join = sql!(
        " LEFT JOIN (SELECT {key} AS key, {values} FROM {rows} t) p ON {equal}",
        key = parent.key(),
        values = renamed(parent.values(&parent_join.parent_columns)),
        rows = parent_join.parent.relation.own_rows(),
        equal = parent.treatments.equal(
            &parent_join.parent_columns,
            &join_values,
            &routed.values(&parent_join.columns)
        )
    );
    (sql!("p.key"), join)
}

/// `key, digest, size, address, parent, cells` of the rows with these keys, or of all, with their `turn` in key order.
/// A row with more than `MAX_TEXT_BYTES` of text is given a size past `MAX_ROW_BYTES`, so that one test finds both.
pub fn look(routed: &Routed, keys: Option<&Spool>) -> Result<Spool> {
    let from = keys.map(|keys| with_keys(routed, keys)).transpose()?;
    let is_addressed = routed.route.node_column.is_some();
    let (parent, join) = if is_addressed { parent_key(routed) } else { (sql!("NULL::text"), Sql::default()) };
    let name = |column: &Column| routed.text_name(&column.name);
    // The subqueries keep each text, and their size, from being made more than once.
    sql!(
        "SELECT turn, key, digest, greatest(text_size + large_size, (text_size > {most_text})::int * ({most} + 1)) AS size, address, parent, cells
         FROM (SELECT turn, key, {digest} AS digest, octet_length(ARRAY[{names}]::text[]::text)::int8 + 32 AS text_size, large_size,
                      address, parent, {cells} AS cells
               FROM (SELECT row_number() OVER (ORDER BY {order}) AS turn, {key} AS key, {large_size} AS large_size,
                            {address} AS address, {parent} AS parent{texts}
                     FROM {from}{join}) r OFFSET 0) r",
        cells = routed.cells(name),
        names = Sql::list(routed.columns().map(name)),
        texts = routed.named_texts(),
        most_text = MAX_TEXT_BYTES,
        most = MAX_ROW_BYTES,
        order = Sql::list(routed.values(&routed.table().key)),
        key = routed.key(),
        digest = Routed::digest_of(routed.compared().map(name)),
        large_size = routed.large_size(),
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
        digest = Routed::digest_of(columns.into_iter().map(|column| routed.text(column))),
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
        let value = column.as_declared(&column.cast(&sql!("{default}", default)));
        Ok(sql!("{value} AS {name}", value, name = Sql::name(&column.name)))
    };
    let columns = Sql::list(routed.columns().map(default).collect::<Result<Vec<_>>>()?);
    sql!("SELECT {version} AS version FROM (SELECT {columns}) t", version = routed.json_row(), columns)
        .to_spool()
}

/// `key, parent` of the child rows of the parent's rows with these keys.
pub fn children(child: &Routed, parents: &Spool) -> Result<Spool> {
    let parent_join = child.table().parent_join.as_ref().expect("a child has a parent");
    let parent = Routed::new(&parent_join.parent, &child.route);
    let parents = sql!(
        "SELECT {key} AS key, {values} FROM {from}",
        key = parent.key(),
        values = renamed(parent.values(&parent_join.parent_columns)),
        from = with_keys(&parent, parents)?
    )
    .to_spool()?;
    let join_values = Vec::from_iter(numbered("p.", "u", parent_join.columns.len()));
    sql!(
        "SELECT {key} AS key, p.key AS parent FROM {parents} p JOIN {rows} t ON {equal}",
        key = child.key(),
        parents = parents.to_look_up(parents.len()),
        rows = child.table().relation.own_rows(),
        equal = parent.treatments.equal(
            &parent_join.parent_columns,
            &join_values,
            &child.values(&parent_join.columns)
        )
    )
    .to_spool()
}

/// The text that the version `o.version` has for a column.
pub(super) fn sent_text(column: &Column) -> Sql {
    sql!("(o.version ->> {name})", name = Sql::text(&column.name))
}

/// The rows `t` that the versions `o.version` stand for, as a FROM item to put after `o`. With `as_stored`, they are
/// rounded as the table would round them. Otherwise they are as they came, for a compare to convert. `large` gives the
/// value of a stand-in.
pub(super) fn typed(routed: &Routed, as_stored: bool, large: impl Fn(&Column) -> Option<Sql>) -> Sql {
    let columns = routed.columns().map(|column| {
        let ty = if as_stored && !column.ty.cuts() { &column.ty.name } else { &column.ty.bare };
        let mut value = sql!("{text}::{ty}", text = sent_text(column), ty);
        if routed.can_be_large(column) {
            let (is_large, large) = (Routed::is_stand_in(&sent_text(column)), large(column));
            value =
                sql!("CASE WHEN {is_large} THEN {large}::{ty} ELSE {value} END", is_large, large, ty, value);
        }
        sql!("{value}{collate} AS {name}", value, collate = column.collate, name = Sql::name(&column.name))
    });
    sql!("CROSS JOIN LATERAL (SELECT {columns}) t", columns = Sql::list(columns))
}

/// Adds to `entries` the `digest`, `address`, `parent` and `cells` of each entry's `version`. Deletes have no version.
pub fn offered(routed: &Routed, entries: &Spool) -> Result<Spool> {
    let (parent, join) = parent_key(routed);
    let text = |column: &Column| {
        // A version has the content of a large object already.
        let text = routed.text(&column.with_type(column.ty.clone()));
        match routed.can_be_large(column) {
            true => sql!("coalesce({text}, {stand_in})", text, stand_in = sent_text(column)),
            false => text,
        }
    };
    sql!(
        "SELECT o.*, CASE WHEN o.version IS NOT NULL THEN {digest} END AS digest, {address} AS address, {parent} AS parent,
                CASE WHEN o.version IS NOT NULL THEN {cells} END AS cells
         FROM {entries} o {typed}{join}",
        cells = routed.cells(text),
        digest = Routed::digest_of(routed.compared().map(text)),
        address = routed.address(),
        typed = typed(routed, true, |_| None),
        parent,
        entries = entries.to_look_up(entries.len()),
        join
    )
    .to_spool()
}

/// Whether the version `o.version` has a stand-in.
pub(super) fn has_stand_in(routed: &Routed) -> Sql {
    let columns = routed.columns().filter(|column| routed.can_be_large(column));
    sql!("({any} IS TRUE)", any = Sql::any(columns.map(|column| Routed::is_stand_in(&sent_text(column)))))
}

/// The versions among `entries` that have no stand-in, under the table's column names.
pub fn as_source(routed: &Routed, entries: &Spool) -> Result<Spool> {
    sql!(
        "SELECT t.* FROM {entries} o {typed} WHERE o.version IS NOT NULL AND NOT {has_stand_in}",
        typed = typed(routed, false, |_| None),
        has_stand_in = has_stand_in(routed),
        entries
    )
    .to_spool()
}

/// `link_id, key, n` for each value that one of `entries` would overwrite with NULL. `n` counts `columns` from 1.
pub fn nulled(routed: &Routed, entries: &Spool, columns: &[&Column]) -> Result<Spool> {
    let nulls = columns.iter().map(|column| sql!("{text} IS NULL", text = sent_text(column)));
    let theirs = sql!(
        "SELECT * FROM (SELECT link_id, key, ARRAY[{nulls}] AS nulls FROM {entries} o WHERE version IS NOT NULL) e
         WHERE true = ANY (nulls)",
        nulls = Sql::list(nulls),
        entries
    )
    .to_spool()?;
    let ours = sql!(
        "SELECT {key} AS key, ARRAY[{values}] AS has_values FROM {from}",
        values =
            Sql::list(columns.iter().map(|column| sql!("num_nulls({value}) = 0", value = column.value()))),
        key = routed.key(),
        from = with_keys(routed, &theirs)?
    )
    .to_spool()?;
    sql!(
        "SELECT * FROM (SELECT link_id, key, unnest(ARRAY(SELECT n FROM generate_subscripts(nulls, 1) n WHERE nulls[n] AND has_values[n]))
                        FROM {theirs} JOIN {ours} USING (key)) e",
        theirs,
        ours
    )
    .join_spools()
}

/// Whether at most `values` rows have a value in the column.
pub fn has_values_at_most(routed: &Routed, column: &Column, values: i64) -> Result<bool> {
    let (rows, value) = (routed.table().relation.own_rows(), column.value());
    Ok(!sql!("SELECT FROM {rows} t WHERE num_nulls({value}) = 0 OFFSET {values}", rows, value, values)
        .exists()?)
}

/// `entries` with their `key`'s values as an object, `shown_key`.
pub fn with_shown_keys(routed: &Routed, entries: &Spool) -> Result<Spool> {
    let shown = routed.treatments.json_key(routed.key_values("key"));
    sql!("SELECT *, {shown} AS shown_key FROM {entries}", shown, entries).to_spool()
}

/// The text of the key that these values of the table's columns make, as the table would store it.
pub(super) fn stored_key(routed: &Routed, text: impl Fn(usize) -> Sql) -> Sql {
    let value = |&place: &usize| {
        let ty = &routed.treatments.column(place).ty;
        sql!("{text}::{ty}", text = text(place), ty = if ty.cuts() { &ty.bare } else { &ty.name })
    };
    sql!("{key} COLLATE \"C\"", key = key_text(routed.table().key.iter().map(value)))
}
