//! A cast between two built-in types in plain SQL, and the condition under which it loses something.

use crate::model::Type;
use crate::session::types::{can_cast, has_equality};
use crate::sql::Sql;

pub struct Cast {
    pub value: Sql,
    /// The cast value without the type's length or precision. Rows are sorted and found by it.
    pub unbounded: Sql,
    /// The condition that `value` has lost something. `None` if the cast always either keeps everything or raises an
    /// error.
    pub loses: Option<Sql>,
}

impl Cast {
    /// `None` if there is no cast, or no way to tell what it loses.
    pub fn new(given: &Sql, from: &Type, to: &Type) -> Option<Self> {
        // A float stands for the decimal that it prints as, and PostgreSQL's cast keeps fewer digits.
        if is_float(from) && to.oid == Type::NUMERIC {
            return Self::new(&sql!("({given})::text", given), &Type::text(), to);
        }
        let value = sql!("({given})::{to}", given, to = to.name);
        // Integers keep their order, so the source's index still serves. An integer that is too large is an error.
        if from.is_integer() && to.is_integer() {
            return Some(Self { value, unbounded: given.clone(), loses: None });
        }
        let loses = loses(given, &value, from, to)?;
        Some(Self { value, unbounded: sql!("({given})::{to}", given, to = to.bare), loses })
    }

    /// Whether the conversion between these types differs from PostgreSQL's own cast.
    pub fn is_special(from: &Type, to: &Type) -> bool {
        is_float(from) && to.oid == Type::NUMERIC
    }
}

fn is_float(ty: &Type) -> bool {
    matches!(ty.bare.as_str(), "real" | "double precision")
}

/// The condition that `converted` has lost something of `raw`. `Some(None)` means that it never does, and `None` that
/// there is no way to tell.
fn loses(raw: &Sql, converted: &Sql, from: &Type, to: &Type) -> Option<Option<Sql>> {
    if from.category == 'S' {
        return Some(text_loses(raw, converted, to));
    }
    let template = match (from.bare.as_str(), to.bare.as_str()) {
        (_, "text" | "character varying" | "bpchar") if to.typmod < 0 => return Some(None),
        // A cast from `json` to `jsonb` drops only what is no part of the document: white space, and a key that comes
        // twice.
        ("real", "double precision") | ("json", "jsonb") | ("json[]", "jsonb[]") => return Some(None),
        _ if to.category == 'S' => "({converted})::text <> ({raw})::text COLLATE \"C\"",
        _ if !can_cast(to.oid, from.oid) => return None,
        _ if is_float(to) && from.is_integer() => "({converted})::text::numeric <> ({raw})::numeric",
        _ if is_float(to) => "({converted})::text::{from} <> ({raw})::{from}",
        _ if has_equality(from.oid) => "({converted})::{from} <> ({raw})::{from}",
        _ => "({converted})::{from}::text <> ({raw})::text COLLATE \"C\"",
    };
    Some(Some(sql!(template, converted, raw, from = from.bare)))
}

fn text_loses(raw: &Sql, converted: &Sql, to: &Type) -> Option<Sql> {
    let template = match to.bare.as_str() {
        "text" | "character varying" | "bpchar" if to.typmod < 0 => return None,
        // Only the digits are compared, since the separators and the sign are the locale's.
        "money" => {
            "btrim(regexp_replace(({converted})::text, '[^0-9]', '', 'g'), '0')
             <> btrim(regexp_replace(({raw})::text COLLATE \"C\", '[^0-9]', '', 'g'), '0')"
        }
        // The input functions of both time types skip a date, and that of `time without time zone` skips a zone too.
        "time without time zone" => {
            "{converted} <> ({raw})::time OR ({raw})::text COLLATE \"C\" !~* '^[0-9:. ]+([ap]m)? *$'"
        }
        "time with time zone" => {
            "{converted} <> ({raw})::timetz OR ({raw})::text COLLATE \"C\" ~ '[0-9]([-/.])[0-9]+[-/.][0-9]+[ T]'"
        }
        "name" | "\"char\"" => "({converted})::text <> ({raw})::text COLLATE \"C\"",
        "real" | "double precision" => "({converted})::text::numeric <> ({raw})::numeric",
        "date" | "timestamp without time zone" => "({converted})::timestamptz <> ({raw})::timestamptz",
        _ if to.typmod >= 0 && has_equality(to.oid) => "({converted})::{to} <> ({raw})::{to}",
        _ if matches!(to.category, 'D' | 'T') => "false",
        _ => return None,
    };
    let loses = sql!(template, converted, raw, to = to.bare);
    // No type for times holds more than six digits of a second.
    let is_too_fine = sql!("({raw})::text COLLATE \"C\" ~ '[.][0-9]{6}0*[1-9]'", raw);
    Some(if matches!(to.category, 'D' | 'T') { Sql::any([loses, is_too_fine]) } else { loses })
}
