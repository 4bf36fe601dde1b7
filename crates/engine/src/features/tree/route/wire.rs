//! A table's entries as a parcel has them: column by column, since like values that lie together pack better.

use itertools::Itertools;

use super::rows::{stored_key, with_keys};
use crate::error::{Code, Error, Result};
use crate::features::tree::model::{MAX_PARCEL_ROWS, ParcelTable, Routed};
use crate::model::{Column, FrozenColumn};
use crate::session::Spool;
use crate::sql::Sql;
use crate::words::Intent;

const SENT: [Intent; 6] =
    [Intent::Probe, Intent::Doubt, Intent::Change, Intent::Mend, Intent::Correction, Intent::Crossed];

/// The family of a column's type. Two nodes' columns fit each other if their families are the same.
fn family(column: &Column) -> String {
    match column.ty.short_name.as_str() {
        _ if column.ty.is_integer() => "integer",
        _ if column.holds_large_objects() => "oid",
        "text" | "varchar" => "text",
        "bpchar" => column.ty.name.as_str(),
        name => name,
    }
    .to_owned()
}

/// Adds the rows' values, `v1, v2, ...`, and their `actual` digest to the `entries` that say `has_values`.
pub fn with_values(routed: &Routed, entries: &Spool) -> Result<Spool> {
    let wanted = sql!("SELECT key FROM {entries} WHERE has_values", entries).to_spool()?;
    // OFFSET keeps each text from being made twice.
    let rows = sql!(
        "SELECT *, {digest} AS actual FROM (SELECT {key} AS key{values} FROM {from} OFFSET 0) r",
        key = routed.key(),
        digest = Routed::digest_of(routed.compared().map(|column| routed.text_name(&column.name))),
        values = routed.named_texts(),
        from = with_keys(routed, &wanted)?
    )
    .to_spool()?;
    sql!("SELECT * FROM {entries} LEFT JOIN {rows} USING (key)", entries, rows).join_spools()
}

/// Packs one table's entries, which must come from `with_values`.
pub fn pack(routed: &Routed, entries: &Spool) -> Result<ParcelTable> {
    let order = Sql::list(routed.key_values("key"));
    let entries =
        sql!("SELECT * FROM {entries} ORDER BY number, intent, has_values, {order}", entries, order)
            .to_spool()?;
    let array = |value: Sql| {
        sql!("SELECT ARRAY(SELECT {value} FROM {entries})::text", value, entries)
            .first_text()
            .map(Option::unwrap_or_default)
    };
    let column = |&place: &usize| {
        let in_key = routed.table().key.iter().position(|&column| column == place);
        let column = routed.treatments.column(place);
        let values =
            array(in_key.map_or(routed.text_name(&column.name), |n| sql!("(key::text[])[{n}]", n = n + 1)))?;
        Ok(FrozenColumn { name: column.name.clone(), ty: family(column) + &column.ty.fields(), values })
    };
    Ok(ParcelTable {
        table: routed.table().relation.name.clone(),
        key: routed.key_names(),
        numbers: array(sql!("number"))?,
        intents: array(sql!("intent"))?,
        keepers: array(sql!("keepers"))?,
        digests: array(sql!("digests::text"))?,
        columns: routed.sent.iter().map(column).collect::<Result<_>>()?,
    })
}

/// How the neighbour's table differs from ours, if its rows cannot be taken in.
pub fn misfit(routed: &Routed, theirs: &ParcelTable) -> Option<String> {
    let find = |name: &str| theirs.columns.iter().find(|column| column.name == name);
    let extra = theirs.columns.iter().find(|it| routed.columns().all(|ours| ours.name != it.name));
    let differing = routed.columns().find_map(|ours| match find(&ours.name) {
        None => Some(format!("column \"{}\" does not travel from there", ours.name)),
        // The bundles of version 0.1.0 do not name a composite's fields.
        Some(theirs) => (![family(ours) + &ours.ty.fields(), family(ours)].contains(&theirs.ty)).then(|| {
            let here = ours.ty.name.as_str().to_owned() + &ours.ty.fields();
            format!("column \"{}\" is {} there and {here} here", ours.name, theirs.ty)
        }),
    });
    let key =
        (theirs.key != routed.key_names()).then(|| format!("its key there is ({})", theirs.key.join(", ")));
    extra.map(|it| format!("column \"{}\" is missing or ignored here", it.name)).or(differing).or(key)
}

/// Returns `key, intent, version, keepers, digests` of the entries that are numbered above `received`. The caller must
/// have checked the table with `misfit`.
pub fn unpack(routed: &Routed, table: &ParcelTable, received: i64) -> Result<Spool> {
    let malformed = |why: &str| Error::new(Code::InvalidBinaryRepresentation, why);
    let columns = table.columns.iter().sorted_by_key(|column| &column.name).map(|column| &column.values);
    let arrays = [&table.numbers, &table.intents, &table.keepers, &table.digests].into_iter().chain(columns);
    let arrays = arrays.map(|text| Sql::text_array(text)).collect_vec();
    let is_even = sql!(
        "SELECT FROM unnest(ARRAY[{sizes}]) size HAVING count(DISTINCT size) = 1 AND max(size) <= {most}",
        sizes = Sql::list(arrays.iter().map(|array| sql!("cardinality({array})", array))),
        most = MAX_PARCEL_ROWS
    );
    if table.columns.len() != routed.sent.len() || !is_even.exists()? {
        return Err(malformed("Its columns do not make rows, or make too many."));
    }
    let names = routed.columns().map(|column| routed.text_name(&column.name)).collect_vec();
    let text = |place: usize| routed.text_name(&routed.treatments.column(place).name);
    let entries = sql!(
        "SELECT {key} AS key, intent, CASE WHEN keepers IS NOT NULL THEN jsonb_object({columns}, ARRAY[{names}]) END AS version,
                keepers, digests::int8[],
                num_nulls(number, {key_texts}) = 0 AND intent = ANY ({intents}) AS is_sound
         FROM unnest({arrays}) u(number, intent, keepers, digests, {names}) WHERE (number::int8 > {received}) IS NOT FALSE",
        key = stored_key(routed, text),
        columns = Sql::texts(routed.columns().map(|column| &column.name)),
        key_texts = Sql::list(routed.table().key.iter().map(|&place| text(place))),
        intents = sql!("ARRAY[{intents}]", intents = Sql::list(SENT)),
        names = Sql::list(&names),
        arrays = Sql::list(&arrays),
        received
    )
    .to_spool()?;
    let is_sound = sql!(
        "SELECT FROM {entries} HAVING count(DISTINCT key) = count(*) AND bool_and(is_sound IS TRUE)",
        entries
    );
    if entries.is_empty() || is_sound.exists()? {
        return Ok(entries);
    }
    Err(malformed("An entry lacks its key, comes twice, or is of an unknown kind."))
}
