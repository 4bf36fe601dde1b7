//! Prepares a table's filter for one call, and says whether another server is sure to pick the same rows by it.

use std::ffi::CStr;
use std::ptr::null_mut;

use engine::error::Result;
use engine::seam::{ExpressionKind, Filter, Needs, OF_SETTINGS, Over, Portable, StoredSettings, TableOid};
use engine::sql::Sql;
use pgrx::pg_sys;
use pgrx::pg_sys::{Node, NodeTag, Oid};

use super::tree::{Function, evaluated, functions, nodes, rewritten, through_text, value_type};
use super::{Parsed, parse, tree};
use crate::pg::guard::{catch, subtransaction};
use crate::pg::list::elements;

/// The prefixes of built-in functions that take text, and that no deterministic collation affects.
const OF_BYTES: [&str; 29] = [
    "array_eq",
    "array_ne",
    "arraycont",
    "arrayoverlap",
    "bpchareq",
    "bpcharlike",
    "bpcharne",
    "bpcharnlike",
    "btrim",
    "cardinality",
    "char_length",
    "date_part",
    "date_trunc",
    "extract",
    "json_",
    "jsonb_",
    "left",
    "length",
    "nameeq",
    "namene",
    "right",
    "split_part",
    "starts_with",
    "textcat",
    "texteq",
    "textlike",
    "textne",
    "textnlike",
    "timezone",
];

/// The prefixes of functions that order or match the text inside a value by the database's own collation.
const OF_THE_DATABASE: [&str; 7] =
    ["jsonb_lt", "jsonb_le", "jsonb_gt", "jsonb_ge", "jsonb_cmp", "jsonb_path", "xpath"];

/// Prepares a normalized filter for this call.
pub fn filter(table: TableOid, text: &str, settings: &StoredSettings) -> Result<Filter> {
    // SAFETY: an error leaves the relation to the rollback.
    catch(|| unsafe {
        let read = |text: &str| {
            parse(
                Over::Table(table),
                text,
                pg_sys::makeAlias(c"t".as_ptr(), null_mut()),
                ExpressionKind::Filter,
            )
        };
        let whole = read(text)?;
        let needs = tree::needs(whole.node);
        let fold = || {
            let node = settings.only(needs).during(|| Ok(folded(whole.node)))?;
            read(&Parsed { node, ..whole }.text()?)
        };
        // If folding fails, the filter stays as it is. The part that fails may be one that no row reaches.
        let is_mutable = pg_sys::contain_mutable_functions(whole.node);
        let parsed = if is_mutable { subtransaction(fold)?.unwrap_or(whole) } else { whole };
        let needs = tree::needs(parsed.node);
        let variables = elements(pg_sys::pull_vars_of_level(parsed.node, 0)).into_iter();
        Ok(Filter {
            sql: settings.around(&Sql::from_server(parsed.text()?), needs),
            reads: variables.map(|variable| (*variable.cast::<pg_sys::Var>()).varattno).collect(),
            portable: portable(&parsed, settings, needs)?,
        })
    })
}

/// A copy of the expression with a constant for each part that reads no row and could have another value later or
/// elsewhere.
unsafe fn folded(root: *mut Node) -> *mut Node {
    use NodeTag::*;
    // SAFETY: a node is only read as the type that its tag names.
    let mut replace = |node: *mut Node| unsafe {
        let reads_more = |node: &*mut Node| {
            matches!((**node).type_, T_Var | T_SubLink | T_Param | T_CaseTestExpr | T_CoerceToDomainValue)
        };
        match (*node).type_ {
            T_Query => Some(node),
            T_FuncExpr | T_OpExpr | T_SQLValueFunction | T_CoerceViaIO
                if !nodes(node).iter().any(reads_more)
                    && pg_sys::contain_mutable_functions(node)
                    && pg_sys::get_typtype(pg_sys::exprType(node)) as u8 != pg_sys::TYPTYPE_PSEUDO =>
            {
                Some(evaluated(node))
            }
            _ => None,
        }
    };
    // SAFETY: guaranteed by the caller.
    unsafe { with_instants(rewritten(root, &mut replace)) }
}

/// Where a `timestamptz` is compared with a constant date or `timestamp`, turns the constant into a `timestamptz` too.
/// The comparison then needs no time zone, and can use an index.
unsafe fn with_instants(root: *mut Node) -> *mut Node {
    // SAFETY: a node is only read as the type that its tag names. The nodes are those of a copy.
    unsafe {
        for node in nodes(root).into_iter().filter(|node| (**node).type_ == NodeTag::T_OpExpr) {
            let call = &mut *node.cast::<pg_sys::OpExpr>();
            let [left, right] = elements(call.args)[..] else { continue };
            let is_local = |node: *mut Node| {
                (*node).type_ == NodeTag::T_Const
                    && matches!(pg_sys::exprType(node), pg_sys::DATEOID | pg_sys::TIMESTAMPOID)
            };
            let is_comparison =
                call.opresulttype == pg_sys::BOOLOID && call.opno.to_u32() < pg_sys::FirstGenbkiObjectId;
            for (place, (one, other)) in [(left, right), (right, left)].into_iter().enumerate() {
                if is_comparison && is_local(one) && pg_sys::exprType(other) == pg_sys::TIMESTAMPTZOID {
                    let instant = pg_sys::coerce_to_specific_type(
                        null_mut(),
                        one,
                        pg_sys::TIMESTAMPTZOID,
                        c"filter".as_ptr(),
                    );
                    pgrx::PgList::from_pg(call.args).replace_ptr(place, evaluated(instant));
                }
            }
        }
    }
    root
}

unsafe fn is_enum(ty: Oid) -> bool {
    // SAFETY: catalog look-ups that take any OID.
    unsafe { pg_sys::type_is_enum(ty) || pg_sys::type_is_enum(pg_sys::get_element_type(ty)) }
}

/// Whether every server has the node, and its type with the same values.
unsafe fn is_known_anywhere(node: *mut Node) -> bool {
    use NodeTag::*;
    let tags = [
        T_List,
        T_Var,
        T_Const,
        T_FuncExpr,
        T_OpExpr,
        T_DistinctExpr,
        T_ScalarArrayOpExpr,
        T_BoolExpr,
        T_NullTest,
        T_BooleanTest,
        T_RelabelType,
        T_CoerceViaIO,
        T_ArrayExpr,
        T_ArrayCoerceExpr,
        T_CaseExpr,
        T_CaseWhen,
        T_CaseTestExpr,
        T_CoalesceExpr,
    ];
    // SAFETY: a node is only read as the type that its tag names.
    unsafe {
        let is_built_in = |ty: Oid| {
            ty.to_u32() < pg_sys::FirstGenbkiObjectId
                && !CStr::from_ptr(pg_sys::format_type_be(ty)).to_bytes().starts_with(b"reg")
        };
        match ((*node).type_, value_type(node)) {
            (T_Var, _) if (*node.cast::<pg_sys::Var>()).varattno <= 0 => false,
            (T_Var, Some(ty)) => is_built_in(pg_sys::getBaseType(ty)) || pg_sys::type_is_enum(ty),
            (T_Const, Some(ty)) => is_built_in(ty) || is_enum(ty),
            (tag, ty) => tags.contains(&tag) && ty.is_none_or(is_built_in),
        }
    }
}

unsafe fn portable(parsed: &Parsed, settings: &StoredSettings, needs: Needs) -> Result<Option<Portable>> {
    // SAFETY: a node is only read as the type that its tag names.
    unsafe {
        let all = nodes(parsed.node);
        // A setting that is not stored has each server's own value.
        let is_local = needs.meets(Needs::NUMBER_FORMAT | Needs::TIME_FORMAT | Needs::TEXT_SEARCH);
        if is_local || !settings.hold_anywhere(needs) || !all.iter().all(|&node| is_known_anywhere(node)) {
            return Ok(None);
        }
        let has_enums = all.iter().any(|&node| value_type(node).is_some_and(|ty| is_enum(ty)));
        let (mut has_calls, mut reads_characters, mut zones) = (false, false, Vec::new());
        for &node in &all {
            let (collation, is_call) =
                (pg_sys::exprInputCollation(node), (*node).type_ == NodeTag::T_FuncExpr);
            for Function { name, is_built_in, is_immutable, .. } in functions(node) {
                let among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
                let is_steady = match among(&["enum_", "array"]) && has_enums {
                    true => among(&["enum_eq", "enum_ne", "enum_out"]),
                    false => is_immutable || among(&OF_SETTINGS),
                };
                let is_collated = collation != pg_sys::InvalidOid
                    && !((among(&OF_BYTES) || ["text", "substr"].contains(&name.as_str()))
                        && pg_sys::get_collation_isdeterministic(collation));
                if !is_built_in || !is_steady || is_collated || among(&OF_THE_DATABASE) {
                    return Ok(None);
                }
                has_calls |= is_call;
                reads_characters |=
                    collation != pg_sys::InvalidOid && !name.ends_with("eq") && !name.ends_with("ne");
                let zone = match (name.as_str(), &tree::arguments(node)[..]) {
                    ("timezone", &[zone, _]) | ("date_trunc", &[_, _, zone]) => tree::constant_text(zone),
                    _ => continue,
                };
                // A time zone that comes from the row may be any zone.
                let Some(zone) = zone else { return Ok(None) };
                zones.push(zone);
            }
        }
        zones.extend(settings.only(needs).get("TimeZone").map(str::to_owned));
        let text = Parsed { node: enums_as_text(parsed.node), ..*parsed }.quoted_text()?;
        Ok(Some(Portable {
            sql: settings.around(&Sql::from_server(text), needs),
            has_calls,
            reads_characters,
            zones,
        }))
    }
}

/// A copy of the expression that reads enums as text, since the source may have the enum in another schema, with other
/// labels, or not at all. The result is only good for being written out, since its operators are still those of the
/// enum.
unsafe fn enums_as_text(root: *mut Node) -> *mut Node {
    // SAFETY: a node is only read as the type that its tag names. The nodes that are changed are those of the copy.
    unsafe {
        let copy = rewritten(root, &mut |node| {
            let ty = value_type(node).filter(|&ty| is_enum(ty))?;
            let text = through_text(
                node,
                if pg_sys::type_is_enum(ty) { pg_sys::TEXTOID } else { pg_sys::TEXTARRAYOID },
            );
            Some(if (*node).type_ == NodeTag::T_Const { evaluated(text) } else { text })
        });
        for node in nodes(copy).into_iter().filter(|node| (**node).type_ == NodeTag::T_ArrayExpr) {
            let array = &mut *node.cast::<pg_sys::ArrayExpr>();
            if is_enum(array.array_typeid) {
                (array.array_typeid, array.element_typeid) = (pg_sys::TEXTARRAYOID, pg_sys::TEXTOID);
            }
        }
        copy
    }
}
