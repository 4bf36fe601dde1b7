//! How a source column's value becomes the destination column's.
//!
//! Built-in types travel in binary form, and the source converts them and tells when that loses
//! something. Other types travel as text, since their binary form may hold a server's own OIDs.

use crate::model::{Column, Reading, SideColumn, Type, to_text};
use crate::pg::types::{can_cast, has_equality};
use crate::sql::Sql;

/// `None` if the types cannot be converted.
pub fn reading(place: usize, column: &Column, source: &Column) -> Option<(Reading, SideColumn)> {
    let (to, from) = (&column.ty, &source.ty);
    let value = source.value();
    let text = to_text(&value, from);
    let matched = |value: &Sql, ty: &Sql, equals: &Sql| SideColumn {
        value: value.clone(),
        ty: ty.clone(),
        equals: equals.clone(),
        collate: Sql::default(),
        exact: column.deterministic && source.deterministic,
    };
    let mut reading = Reading {
        column: place,
        sent: value.clone(),
        order: value.clone(),
        binary: to.portable,
        verbatim: false,
        converted_from: None,
        loses: None,
    };
    if from.portable && !can_cast(from.oid, to.oid) {
        return None;
    }
    if !to.portable {
        reading.verbatim = from.short_name == to.short_name;
        // An enum may lack a label that we look for, and a cast would then fail.
        let native = reading.verbatim && from.category != 'E';
        let matched = if native {
            matched(&value, &from.bare, &from.equals)
        } else {
            SideColumn { exact: to.category == 'E', ..matched(&text, &sql!("text"), &sql!("=")) }
        };
        reading.sent = text;
        return Some((reading, matched));
    }
    if !(from.portable && from.oid == to.oid && (to.typmod < 0 || to.typmod == from.typmod)) {
        let raw = if from.portable { &value } else { &text };
        reading.sent = sql!("({raw})::{to}", raw, to = to.name);
        reading.converted_from = Some(from.name.clone());
        // Integers keep their order, and with it the source's index; too large a one is an error.
        if !(from.is_integer() && to.is_integer()) {
            reading.order = sql!("({raw})::{to}", raw, to = to.bare);
            reading.loses = loses(raw, &reading.sent, from, to)?;
        }
    }
    let matched = matched(&reading.order, &to.bare, &to.equals);
    Some((reading, matched))
}

/// Whether `converted` no longer says all that `raw` said. The outer `None`: it never does.
fn loses(raw: &Sql, converted: &Sql, from: &Type, to: &Type) -> Option<Option<Sql>> {
    let is_float = matches!(to.bare.as_str(), "real" | "double precision");
    let is_text = !from.portable || from.category == 'S';
    let check = |template| Some(Some(sql!(template, converted, raw)));
    // The type in which both can be compared without loss.
    let wide = match to.bare.as_str() {
        "text" | "character varying" | "bpchar" if to.typmod < 0 => return Some(None),
        "money" if is_text => {
            return check(
                "abs(({converted})::numeric) <> regexp_replace({raw}, '[^0-9.]', '', 'g')::numeric",
            );
        }
        // Its input skips a date and a zone.
        "time without time zone" if is_text => {
            return check("{converted} <> ({raw})::time OR {raw} !~* '^[0-9:. ]+([ap]m)? *$'");
        }
        name if (to.category == 'S' && !is_text) || (is_text && matches!(name, "name" | "\"char\"")) => {
            return check("({converted})::text <> ({raw})::text COLLATE \"C\"");
        }
        _ if is_text && is_float => sql!("numeric"),
        "date" | "timestamp without time zone" if is_text => sql!("timestamptz"),
        _ if is_text && (to.typmod < 0 || !has_equality(to.oid)) => return Some(None),
        _ if is_text => to.bare.clone(),
        _ if !can_cast(to.oid, from.oid) => return None,
        _ if !has_equality(from.oid) => return Some(None),
        _ => from.bare.clone(),
    };
    // A float stands for the decimal that it prints as.
    let via = if is_float { "::text" } else { "" };
    let wide = if is_float && from.is_integer() { sql!("numeric") } else { wide };
    let widened = to.bare.as_str() == "double precision" && from.bare.as_str() == "real";
    Some((!widened).then(|| sql!("({converted}){via}::{wide} <> ({raw})::{wide}", converted, via, wide, raw)))
}
