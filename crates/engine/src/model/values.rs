//! SQL for values: their names, their text, and whether they are the same.

use super::Type;
use crate::sql::Sql;

/// `s.v1, s.v2, ...` for the alias `"s."` and the letter `"v"`.
pub fn numbered(alias: &'static str, letter: &'static str, count: usize) -> impl Iterator<Item = Sql> {
    (1..=count).map(move |n| sql!("{alias}{letter}{n}", alias, letter, n))
}

/// `value AS u1, ...`.
pub fn renamed(values: impl IntoIterator<Item = Sql>) -> Sql {
    Sql::list(values.into_iter().zip(1_usize..).map(|(value, n)| sql!("{value} AS u{n}", value, n)))
}

/// Whether two lists of values have the same stored form. It needs no `=`, and NULL equals NULL.
pub fn same_form(a: impl IntoIterator<Item = Sql>, b: impl IntoIterator<Item = Sql>) -> Sql {
    sql!("record_image_eq(ROW({a}), ROW({b}))", a = Sql::list(a), b = Sql::list(b))
}

/// A value as a text that its type reads back. A plain cast to text does not always give one.
pub fn to_text(value: &Sql, ty: &Type) -> Sql {
    if ty.is_xml() { sql!("({value})::text", value) } else { output(value) }
}

/// The text that the type's output function makes of a value. No user-defined cast can replace it.
pub fn output(value: &Sql) -> Sql {
    sql!("(CASE WHEN num_nulls({value}) = 0 THEN concat({value}) END COLLATE \"default\")", value)
}

/// A key as a log has it: the text of an array.
pub fn key_text(values: impl IntoIterator<Item = Sql>) -> Sql {
    sql!(
        "(ARRAY[{values}]::text[]::text)",
        values = Sql::list(values.into_iter().map(|value| output(&value)))
    )
}

/// Values for a message: `(9, 1, 4)`.
pub fn shown(values: impl IntoIterator<Item = Sql>) -> Sql {
    // PostgreSQL's own messages cut long values too.
    let show = |value| {
        sql!(
            "CASE WHEN num_nulls({value}) = 0 THEN left(concat({value}), 64) COLLATE \"default\" ELSE 'null' END",
            value
        )
    };
    sql!(
        "('(' || {values} || ')')",
        values = Sql::join(" || ', ' || ", values.into_iter().take(32).map(show))
    )
}

/// A time as a commit record has it: microseconds since 2000.
pub fn micros_of(time: &'static str) -> Sql {
    sql!("(extract(epoch FROM {time} - timestamptz '2000-01-01 00:00+00') * 1000000)::int8", time)
}

pub fn time_of(micros: &'static str) -> Sql {
    sql!("(timestamptz '2000-01-01 00:00+00' + {micros} * interval '1 microsecond')", micros)
}

/// Concatenates the parts into one `bytea`. They are joined in groups, since one chain would nest too deep for a wide
/// table.
pub fn joined_bytes(parts: impl IntoIterator<Item = Sql>) -> Sql {
    let parts: Vec<_> = parts.into_iter().collect();
    Sql::join(" || ", parts.chunks(32).map(|group| sql!("({group})", group = Sql::join(" || ", group))))
}
