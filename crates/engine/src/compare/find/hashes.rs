//! What goes into a row's hash, and the hash in plain SQL.

use crate::compare::reader;
use crate::model::{Side, TablePair, Treatment, Type, to_text};
use crate::sql::Sql;

/// A value as the merge would compare it: in the destination's type, or as text where the stored form
/// of that type is a server's own.
pub struct HashedValue<'a> {
    /// The value's expression at the destination and at the source.
    pub sides: [Sql; 2],
    /// The type that the value is hashed as. `None` means text.
    pub ty: Option<&'a Type>,
    not_null: bool,
    /// Whether no row can hold a NULL. NOT NULL alone does not ensure that: an inheriting table can drop it, and a
    /// foreign partition does not enforce it.
    is_never_null: bool,
}

/// The values that go into a row's hash, with the key's first. A conversion that loses something, or a value that
/// cannot be looked up, also changes the source's hash. The row then reaches the merge, which reports it.
pub fn values(pair: &TablePair) -> Vec<HashedValue<'_>> {
    let key = &pair.table().key;
    let is_alone = pair.table().relation.kind == 'r' && pair.table().relation.heirs.is_empty();
    let others =
        pair.treatments.with(&[Treatment::Synced]).into_iter().filter(|column| !key.contains(column));
    let readings = key
        .iter()
        .copied()
        .chain(others)
        .filter_map(|column| pair.readings.iter().find(|reading| reading.column == column));
    let values = readings.map(|reading| {
        let column = pair.treatments.column(reading.column);
        // Without a key, rows that print alike are copies of each other.
        let by_text = !reading.binary || (key.is_empty() && !has_one_form(&column.ty));
        let text = |value: Sql, wanted: bool| if wanted { to_text(&value, &column.ty) } else { value };
        let sides = [text(column.value(), by_text), text(reading.sent.clone(), by_text && reading.binary)];
        let not_null = column.is_never_null;
        HashedValue {
            sides,
            ty: (!by_text).then_some(&column.ty),
            not_null,
            is_never_null: not_null && is_alone,
        }
    });
    let loss = reader::loss(pair).into_iter().chain(pair.flaw()).map(|loss| HashedValue {
        sides: [sql!("NULL::text"), sql!("({loss})::text", loss)],
        ty: None,
        not_null: false,
        is_never_null: false,
    });
    values.chain(loss).collect()
}

/// Whether values of the type that print alike are also stored alike. That is not so for a NaN or an array.
fn has_one_form(ty: &Type) -> bool {
    ty.is_integer() || matches!(ty.category, 'B' | 'D' | 'S') || matches!(ty.bare.as_str(), "uuid" | "bytea")
}

impl HashedValue<'_> {
    fn type_name(&self) -> &str {
        self.ty.map_or("text", |ty| ty.bare.as_str())
    }

    /// Whether the value is hashed without being copied or printed first.
    pub fn is_plain(&self) -> bool {
        matches!(
            self.type_name(),
            "smallint" | "integer" | "bigint" | "boolean" | "text" | "character varying" | "bytea"
        )
    }

    /// The hash of the value. Most types are hashed in the binary form in which they would be sent. Their own hash
    /// functions follow equality, which misses a scale, a sign or trailing blanks, and they fold 64 bits into 32.
    fn hash(&self, side: &Side, seed: &Sql) -> Sql {
        let template = match self.type_name() {
            "smallint" | "integer" | "boolean" => "hashint4extended(({value})::int4, {seed})",
            "bigint" => "hashint4extended(0, ({seed}) # ({value}))",
            "text" | "character varying" | "numeric" | "json" => {
                "hashtextextended(({value})::text COLLATE \"C\", {seed})"
            }
            "bytea" => "CASE WHEN ({value}) IS NOT NULL THEN hash_array_extended(ARRAY[{value}], {seed}) END",
            // The hash of an array that holds a NULL forgets its seed, and with it the values that came before.
            _ if self.is_never_null => "hash_array_extended(ARRAY[{send}({value})], {seed})",
            _ => {
                "CASE num_nulls({value}) WHEN 0 THEN hash_array_extended(ARRAY[{send}({value})], {seed}) END"
            }
        };
        sql!(template, value = self.sides[side.number], seed, send = self.ty.map(|ty| &ty.send))
    }
}

/// A 64-bit hash of the values that is never NULL. Each value's hash seeds the next, except that a nullable value has a
/// seed of its own. A NULL where the destination allows none gives each side a different hash.
pub fn plain_hash(values: &[HashedValue], side: &Side, seed: i64) -> Sql {
    let number = |n: usize| {
        sql!("'{n}'::int8", n = xxhash_rust::xxh3::xxh3_64_with_seed(&n.to_le_bytes(), seed as u64) as i64)
    };
    let nullable = values.iter().zip(1..).filter(|(value, _)| !value.not_null);
    let terms = nullable.map(|(value, n)| {
        sql!("coalesce({hash}, {null})", hash = value.hash(side, &number(2 * n)), null = number(2 * n + 1))
    });
    let start = Sql::join(" # ", [number(0)].into_iter().chain(terms));
    let hash = match values.iter().any(|value| value.not_null) {
        true => {
            values.iter().filter(|value| value.not_null).fold(start, |seed, value| value.hash(side, &seed))
        }
        false => sql!("hashint4extended(0, {start})", start),
    };
    sql!("coalesce({hash}, {number})", hash, number = side.number)
}

/// Whether an expression has one of these values. In this form the test is a hashed subplan on every version, whatever
/// the planner expects of the rows or of the list.
pub fn is_among(expression: &Sql, values: &[i64]) -> Sql {
    sql!(
        "(({expression}) IN (SELECT unnest((SELECT {values})))) IS TRUE",
        expression,
        values = Sql::ints(values.iter().copied())
    )
}
