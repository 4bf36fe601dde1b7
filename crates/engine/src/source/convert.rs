//! How a source column's value becomes the destination column's.
//!
//! Built-in types travel in binary form, and the source converts them and tells when that loses
//! something. Other types travel as text, since their binary form may hold a server's own OIDs. An array, a
//! composite or a range whose parts differ is taken apart and converted here.

mod cast;

use cast::Cast;

use super::likeness::is_alike;
use super::mapping::parts::{MappedValue, Mapping};
use crate::model::{Column, CompositeFields, Conversion, Reading, Scalar, SideColumn, Type, output, to_text};
use crate::session::expression::{Needs, StoredSettings};
use crate::session::types::can_cast;
use crate::sql::Sql;

/// A source's column, as the query for its rows has it.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub column: &'a Column,
    /// The column's type in the source's table, if a mapping has turned its values into text to send them.
    pub printed_from: Option<&'a Type>,
    /// Whether the large objects that the column may point to are in the database that runs the query.
    pub has_objects: bool,
    pub settings: &'a StoredSettings,
    /// Whether another server runs the query, which may lack this one's locales.
    pub is_remote: bool,
}

impl<'a> Given<'a> {
    /// `column` is what the mapping makes of the source's row for the table's column at this place.
    pub fn of(mapping: &'a Mapping, place: usize, column: &'a Column, is_staged: bool) -> Self {
        let copied = match &mapping.values[place] {
            Some(MappedValue::Same(theirs)) => Some(*theirs),
            Some(MappedValue::Formula(formula, None)) if formula.is_column => Some(formula.reads[0]),
            _ => None,
        };
        let original = copied.map(|theirs| &mapping.source.columns[theirs].ty);
        Self {
            column,
            printed_from: original.filter(|ty| !ty.portable && column.ty.oid == Type::text().oid),
            // The large object numbers in a foreign table belong to yet another database.
            has_objects: !is_staged && mapping.source.kind != 'f',
            settings: mapping.table.mapping_settings(place),
            is_remote: mapping.is_remote && !is_staged,
        }
    }
}

/// Works out how the source's column is read, and how rows are matched by it. Returns `None` if the types cannot be
/// converted.
pub fn reading(place: usize, column: &Column, given: Given) -> Option<(Reading, SideColumn)> {
    let (to, source) = (&column.ty, given.column);
    if column.holds_large_objects() && source.ty.is_oid() && given.has_objects {
        let content = Column::content_of(&source.value());
        let (reading, matched) = as_it_is(place, column, &content);
        return Some((reading, SideColumn { exact: true, ..matched }));
    }
    let (from, value) = (given.printed_from.unwrap_or(&source.ty), source.value());
    // Where possible the column is printed without a cast to its domain's base type, so that the role needs no right on
    // that type's schema.
    let text = match source.ty.is_xml() || source.is_held_otherwise() {
        true => to_text(&value, &source.ty),
        false => output(&sql!("t.{name}", name = Sql::name(&source.name))),
    };
    let (mut reading, mut matched) = as_it_is(place, column, &value);
    matched.exact &= source.deterministic;
    (reading.text, reading.conversion) = (text.clone(), conversion(from, to, given.settings)?);
    let by_text = |exact| SideColumn {
        value: text.clone(),
        ty: sql!("text"),
        equals: sql!("="),
        exact,
        ..matched.clone()
    };
    let needs = if is_alike(from, to) { Needs::NONE } else { needs(from, to) };
    let needs_our_locale = given.is_remote && !given.settings.hold_anywhere(needs);
    if needs_taking_apart(&reading.conversion, from, to) || needs_our_locale {
        reading.converted_from = Some(from.name.clone());
        (reading.sent, reading.binary, reading.is_converted_here) = (text.clone(), false, true);
        return Some((reading, by_text(false)));
    }
    if !to.portable {
        reading.verbatim = is_verbatim(from, to);
        reading.sent = text.clone();
        // An enum may lack a label that we look for, and a cast would then fail.
        let is_native = reading.verbatim && source.ty.short_name == to.short_name && from.category != 'E';
        let matched = match is_native {
            true => SideColumn { ty: from.bare.clone(), equals: from.equals.clone(), ..matched },
            false => by_text(to.category == 'E'),
        };
        return Some((reading, matched));
    }
    if !is_alike(&source.ty, to) {
        let cast = match source.ty.portable {
            true => Cast::new(&value, &source.ty, to)?,
            false => Cast::new(&text, &Type::text(), to)?,
        };
        reading.converted_from = Some(from.name.clone());
        let under = |value: Sql| given.settings.around(&value, needs);
        reading.has_own_settings = !given.settings.only(needs).unusual().is_empty();
        (reading.sent, reading.order, reading.loses) =
            (under(cast.value), under(cast.unbounded), cast.loses.map(under));
        matched.value = reading.order.clone();
    }
    Some((reading, matched))
}

/// The settings that give a conversion its meaning. A float keeps all of its digits under any.
fn needs(from: &Type, to: &Type) -> Needs {
    let known = [from, to].into_iter().filter(|ty| ty.portable && from.oid != to.oid);
    Needs::of_types(known.map(|ty| ty.oid)).without(Needs::FLOAT_DIGITS)
}

/// The reading of a value that already has the column's type, and so needs no conversion.
fn as_it_is(place: usize, column: &Column, value: &Sql) -> (Reading, SideColumn) {
    let reading = Reading {
        column: place,
        sent: value.clone(),
        order: value.clone(),
        binary: column.ty.portable,
        verbatim: false,
        converted_from: None,
        loses: None,
        text: value.clone(),
        conversion: Conversion::Keep,
        is_converted_here: false,
        has_own_settings: false,
    };
    let matched = SideColumn {
        value: value.clone(),
        ty: column.ty.bare.clone(),
        equals: column.ty.equals.clone(),
        collate: Sql::default(),
        exact: column.deterministic,
        untranslated: None,
    };
    (reading, matched)
}

/// Whether the value must print here exactly as the source sent it. A user-defined type is known only by what it
/// prints, so a text that changes on the way in has lost something.
///
/// PostGIS types are exempt. PostGIS never cuts a value: it only gives a value without an SRID that of its column, as
/// it does in an INSERT.
fn is_verbatim(from: &Type, to: &Type) -> bool {
    let inner = to.parts.first().filter(|_| to.category == 'A').map_or(to, |element| &element.1);
    let is_spatial = matches!(inner.short_name.as_str(), "geometry" | "geography");
    !from.portable && (is_alike(from, to) || (!is_spatial && to.parts.is_empty()))
}

fn conversion(from: &Type, to: &Type, settings: &StoredSettings) -> Option<Conversion> {
    let scalar = |scalar| Some(Conversion::Scalar(Box::new(scalar)));
    let is_same_kind = from.category == to.category && !from.parts.is_empty();
    let text = Type::text();
    if is_alike(from, to) {
        return Some(Conversion::Keep);
    }
    if from.portable && !can_cast(from.oid, to.oid) && !(is_same_kind && to.category == 'R') {
        return None;
    }
    if !to.parts.is_empty() && (is_same_kind || !from.portable || from.category == 'S') {
        let first =
            || conversion(if is_same_kind { &from.parts[0].1 } else { &text }, &to.parts[0].1, settings);
        return match to.category {
            'A' => Some(Conversion::Elements(Box::new(first()?))),
            'R' => Some(Conversion::Bounds(Box::new(first()?))),
            _ if is_same_kind => fields(&from.parts, to, settings),
            // A text has no names, so its fields are taken in this type's order.
            _ => fields(
                &to.parts.iter().map(|part| (part.0.clone(), text.clone())).collect::<Vec<_>>(),
                to,
                settings,
            ),
        };
    }
    if !to.portable {
        return scalar(Scalar::input(to, is_verbatim(from, to)));
    }
    let from = if from.portable { from.unbounded() } else { text };
    let Cast { value, loses, .. } = Cast::new(&sql!("t.v"), &from, to)?;
    let settings = settings.only(needs(&from, to)).unusual();
    scalar(Scalar { from, to: to.clone(), cast: Some(value), loses, settings, verbatim: false })
}

fn fields(theirs: &[(String, Type)], to: &Type, settings: &StoredSettings) -> Option<Conversion> {
    let fill = |(name, ty): &(String, Type)| match theirs.iter().position(|field| field.0 == *name) {
        Some(position) => {
            conversion(&theirs[position].1, ty, settings).map(|conversion| Some((position, conversion)))
        }
        None => Some(None),
    };
    let filled = to.parts.iter().map(fill).collect::<Option<_>>()?;
    Some(Conversion::Fields(CompositeFields {
        names: theirs.iter().map(|field| field.0.clone()).collect(),
        filled,
    }))
}

/// Whether an array, a composite or a range must be converted part by part. One cast of the whole value would match
/// fields by position, and could not tell which part it has cut.
fn needs_taking_apart(conversion: &Conversion, from: &Type, to: &Type) -> bool {
    let is_checked_whole = from.portable && to.portable && from.oid == to.oid;
    let has_no_cast = if from.portable { !can_cast(from.oid, to.oid) } else { !to.portable };
    !matches!(conversion, Conversion::Keep | Conversion::Scalar(_))
        && !is_checked_whole
        && (has_no_cast || !is_plain(conversion))
}

/// Whether each part comes out the same when the whole is cast, and none can lose anything.
fn is_plain(conversion: &Conversion) -> bool {
    match conversion {
        Conversion::Keep => true,
        Conversion::Scalar(scalar) => {
            scalar.loses.is_none()
                && scalar.settings.is_empty()
                && !scalar.verbatim
                && !Cast::is_special(&scalar.from, &scalar.to)
        }
        Conversion::Elements(part) | Conversion::Bounds(part) => is_plain(part),
        Conversion::Fields(fields) => fields.filled.iter().flatten().all(|field| is_plain(&field.1)),
    }
}
