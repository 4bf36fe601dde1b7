//! Walks and rewrites a parsed expression, and says which settings it depends on.
//!
//! Every function here takes a node of an analyzed expression, which lives as long as the call.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_int, c_void};

use engine::seam::{Needs, OF_SETTINGS, TableOid, TypeOid};
use pgrx::pg_sys::{Node, NodeTag, Oid};
use pgrx::{PgList, pg_guard, pg_sys};

use crate::pg::list::elements;

type Mutator = unsafe extern "C-unwind" fn(*mut Node, *mut c_void) -> *mut Node;

// These are declared here because pgrx declares them without the arguments of their callback before version 16, which
// renamed them.
unsafe extern "C-unwind" {
    #[cfg_attr(not(any(feature = "pg14", feature = "pg15")), link_name = "expression_tree_mutator_impl")]
    fn expression_tree_mutator(node: *mut Node, mutator: Mutator, context: *mut c_void) -> *mut Node;
    #[cfg_attr(not(any(feature = "pg14", feature = "pg15")), link_name = "query_tree_mutator_impl")]
    fn query_tree_mutator(
        query: *mut Node,
        mutator: Mutator,
        context: *mut c_void,
        flags: c_int,
    ) -> *mut Node;
}

type Replace<'a> = &'a mut dyn FnMut(*mut Node) -> Option<*mut Node>;

/// A copy of the tree in which each node that `replace` returns another for is replaced, with all below it. Subqueries
/// are rewritten too.
pub unsafe fn rewritten(root: *mut Node, mut replace: Replace) -> *mut Node {
    #[pg_guard]
    unsafe extern "C-unwind" fn visit(node: *mut Node, context: *mut c_void) -> *mut Node {
        if node.is_null() {
            return node;
        }
        // SAFETY: the context is the closure below, and the boundary turns an error into a panic.
        unsafe {
            (*context.cast::<Replace>())(node).unwrap_or_else(|| {
                pg_sys::ffi::pg_guard_ffi_boundary(|| match (*node).type_ {
                    NodeTag::T_Query => query_tree_mutator(node, visit, context, 0),
                    _ => expression_tree_mutator(node, visit, context),
                })
            })
        }
    }
    let context = (&raw mut replace).cast();
    // SAFETY: the context is the closure `replace`, and the boundary turns an error into a panic.
    unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| visit(root, context)) }
}

/// The node and all below it.
pub unsafe fn nodes(root: *mut Node) -> Vec<*mut Node> {
    let mut all = Vec::new();
    // SAFETY: guaranteed by the caller.
    unsafe {
        rewritten(root, &mut |node| {
            all.push(node);
            None
        })
    };
    all
}

/// A function that a node calls.
pub struct Function {
    pub oid: Oid,
    pub name: String,
    pub is_built_in: bool,
    pub is_immutable: bool,
    pub is_of_an_extension: bool,
}

/// The functions that a node calls, including those behind an operator, and the output and input function of a cast
/// through text.
pub unsafe fn functions(node: *mut Node) -> Vec<Function> {
    unsafe extern "C-unwind" fn note(function: Oid, all: *mut c_void) -> bool {
        // SAFETY: the context is the list below.
        unsafe { (*all.cast::<Vec<Oid>>()).push(function) };
        false
    }
    let mut all = Vec::<Oid>::new();
    // SAFETY: the functions exist, and so have names.
    unsafe {
        pg_sys::check_functions_in_node(node, Some(note), (&raw mut all).cast());
        let describe = |function: Oid| {
            let is_built_in = function.to_u32() < pg_sys::FirstNormalObjectId;
            Function {
                oid: function,
                name: CStr::from_ptr(pg_sys::get_func_name(function)).to_string_lossy().into_owned(),
                is_built_in,
                is_immutable: pg_sys::func_volatile(function) as u8 == pg_sys::PROVOLATILE_IMMUTABLE,
                is_of_an_extension: !is_built_in
                    && pg_sys::getExtensionOfObject(pg_sys::ProcedureRelationId, function)
                        != pg_sys::InvalidOid,
            }
        };
        all.into_iter().map(describe).collect()
    }
}

/// The operators that the expression uses.
pub unsafe fn operators(root: *mut Node) -> BTreeSet<u32> {
    use NodeTag::*;
    // SAFETY: a node is only read as the type that its tag names. The first three are the same struct.
    let of_node = |node: *mut Node| unsafe {
        match (*node).type_ {
            T_OpExpr | T_DistinctExpr | T_NullIfExpr => vec![(*node.cast::<pg_sys::OpExpr>()).opno],
            T_ScalarArrayOpExpr => vec![(*node.cast::<pg_sys::ScalarArrayOpExpr>()).opno],
            T_RowCompareExpr => {
                PgList::<Oid>::from_pg((*node.cast::<pg_sys::RowCompareExpr>()).opnos).iter_oid().collect()
            }
            _ => Vec::new(),
        }
    };
    // SAFETY: guaranteed by the caller.
    unsafe { nodes(root) }.into_iter().flat_map(of_node).map(u32::from).collect()
}

/// The tables that the expression's subqueries read.
pub unsafe fn tables(root: *mut Node) -> BTreeSet<TableOid> {
    // SAFETY: a node is only read as the type that its tag names. A query's range table is a list of entries.
    unsafe {
        let queries = nodes(root).into_iter().filter(|&node| (*node).type_ == NodeTag::T_Query);
        let entries = queries.flat_map(|query| elements((*query.cast::<pg_sys::Query>()).rtable));
        let tables = entries.map(|entry| (*entry.cast::<pg_sys::RangeTblEntry>()).relid.to_u32());
        tables.filter(|&table| table != 0).map(TableOid).collect()
    }
}

/// Whether every server has all the types, collations, functions and operators that the expression uses. A kind of
/// node that is not listed here counts as one that an older server may lack.
pub unsafe fn is_built_in(root: *mut Node) -> bool {
    use NodeTag::*;
    let is_everywhere = |oid: u32| oid < pg_sys::FirstGenbkiObjectId;
    // SAFETY: the nodes with the listed tags are expressions.
    let has_built_ins = |node: *mut Node| unsafe {
        match (*node).type_ {
            T_List | T_CaseWhen => true,
            T_Var | T_Const | T_FuncExpr | T_NamedArgExpr | T_OpExpr | T_DistinctExpr | T_NullIfExpr
            | T_ScalarArrayOpExpr | T_BoolExpr | T_FieldSelect | T_SubscriptingRef | T_RelabelType
            | T_CoerceViaIO | T_ArrayCoerceExpr | T_CollateExpr | T_CaseExpr | T_CaseTestExpr
            | T_ArrayExpr | T_RowExpr | T_RowCompareExpr | T_CoalesceExpr | T_MinMaxExpr
            | T_SQLValueFunction | T_XmlExpr | T_NullTest | T_BooleanTest => {
                let own = [pg_sys::exprType(node), pg_sys::exprCollation(node)];
                let called = functions(node).into_iter().map(|function| function.oid);
                own.into_iter().chain(called).map(u32::from).all(is_everywhere)
            }
            _ => false,
        }
    };
    // SAFETY: guaranteed by the caller.
    unsafe { nodes(root).into_iter().all(has_built_ins) && operators(root).into_iter().all(is_everywhere) }
}

/// Whether the expression has the same value for the same row at any later time, under the same settings.
pub unsafe fn is_steady(root: *mut Node) -> bool {
    let is_steady_function = |function: &Function| match function.is_built_in {
        true => function.is_immutable || OF_SETTINGS.iter().any(|start| function.name.starts_with(start)),
        // A user's own function may be replaced at any time.
        false => function.is_immutable && function.is_of_an_extension,
    };
    // SAFETY: a node is only read as the type that its tag names.
    let is_steady_node = |node: *mut Node| unsafe {
        match (*node).type_ {
            NodeTag::T_SQLValueFunction => false,
            // A constant is cast through text so that it is read anew each time, as in `'now'::text::date`.
            NodeTag::T_CoerceViaIO => (*(*node.cast::<pg_sys::CoerceViaIO>()).arg).type_ != NodeTag::T_Const,
            _ => functions(node).iter().all(is_steady_function),
        }
    };
    // SAFETY: guaranteed by the caller.
    unsafe { nodes(root) }.into_iter().all(is_steady_node)
}

/// The type of a node that brings a value in or makes one.
pub unsafe fn value_type(node: *mut Node) -> Option<Oid> {
    use NodeTag::*;
    // SAFETY: nodes with these tags are expressions.
    unsafe {
        let tags = [
            T_Var,
            T_Const,
            T_FuncExpr,
            T_OpExpr,
            T_CoerceViaIO,
            T_RelabelType,
            T_ArrayCoerceExpr,
            T_SQLValueFunction,
            T_FieldSelect,
            T_Aggref,
        ];
        tags.contains(&(*node).type_).then(|| pg_sys::exprType(node))
    }
}

/// The arguments of a function's call, or none for another node.
pub unsafe fn arguments(node: *mut Node) -> Vec<*mut Node> {
    // SAFETY: a node is only read as the type that its tag names.
    unsafe {
        match (*node).type_ {
            NodeTag::T_FuncExpr => elements((*node.cast::<pg_sys::FuncExpr>()).args),
            _ => Vec::new(),
        }
    }
}

/// The value of a constant of type `text`.
pub unsafe fn constant_text(node: *mut Node) -> Option<String> {
    // SAFETY: the node is only cast if its tag is that of a constant, and only read if its type is `text`.
    unsafe {
        let constant = ((*node).type_ == NodeTag::T_Const).then(|| &*node.cast::<pg_sys::Const>())?;
        (constant.consttype == pg_sys::TEXTOID && !constant.constisnull)
            .then(|| String::from_utf8_lossy(crate::pg::row::payload(constant.constvalue)).into_owned())
    }
}

/// The node, cast to a type by way of its text.
pub unsafe fn through_text(node: *mut Node, ty: Oid) -> *mut Node {
    // SAFETY: the memory is that of such a node.
    unsafe {
        let cast = pg_sys::palloc0(size_of::<pg_sys::CoerceViaIO>()).cast::<pg_sys::CoerceViaIO>();
        (*cast).xpr.type_ = NodeTag::T_CoerceViaIO;
        ((*cast).arg, (*cast).resulttype, (*cast).resultcollid) =
            (node.cast(), ty, pg_sys::get_typcollation(ty));
        ((*cast).coerceformat, (*cast).location) = (pg_sys::CoercionForm::COERCE_EXPLICIT_CAST, -1);
        cast.cast()
    }
}

/// The value of an expression that reads no row, as a constant.
pub unsafe fn evaluated(node: *mut Node) -> *mut Node {
    // SAFETY: the planner's step fills in the defaults of arguments, without which it could not be run.
    unsafe {
        let (ty, typmod, collation) =
            (pg_sys::exprType(node), pg_sys::exprTypmod(node), pg_sys::exprCollation(node));
        pg_sys::evaluate_expr(pg_sys::expression_planner(node.cast()), ty, typmod, collation).cast()
    }
}

/// Makes literals such as `'today'` be read when the expression runs. PostgreSQL would read them when it parses them,
/// which is wrong for a stored expression. `source` is the text that was parsed.
pub unsafe fn with_live_times(root: *mut Node, source: &CStr) -> *mut Node {
    // SAFETY: a node is only read as the type that its tag names.
    let mut replace = |node: *mut Node| unsafe {
        let constant = ((*node).type_ == NodeTag::T_Const).then(|| &*node.cast::<pg_sys::Const>())?;
        let typed = literal(source.to_bytes().get(usize::try_from(constant.location).ok()?..)?)?;
        let is_time = Needs::of_types([TypeOid(constant.consttype.into())]).meets(Needs::DATES);
        (is_time && names_the_present(&String::from_utf8_lossy(&typed))).then(|| {
            let text = pg_sys::cstring_to_text_with_len(typed.as_ptr().cast(), typed.len() as c_int);
            let collation = pg_sys::DEFAULT_COLLATION_OID;
            let text = pg_sys::makeConst(pg_sys::TEXTOID, -1, collation, -1, text.into(), false, false);
            through_text(text.cast(), constant.consttype)
        })
    };
    // SAFETY: guaranteed by the caller.
    unsafe { rewritten(root, &mut replace) }
}

/// Whether a literal, read as a date or a time, would depend on when that happens.
pub fn names_the_present(literal: &str) -> bool {
    let literal = literal.to_lowercase();
    let mut words = literal.split(|c: char| !c.is_alphabetic() && c != '_');
    words.any(|word| ["now", "today", "tomorrow", "yesterday"].contains(&word))
}

/// The content of the string literal that the text starts with.
fn literal(text: &[u8]) -> Option<Vec<u8>> {
    if let [b'$', rest @ ..] = text {
        let (tag, rest) = text.split_at(rest.iter().position(|&byte| byte == b'$')? + 2);
        return Some(rest[..rest.windows(tag.len()).position(|window| window == tag)?].to_vec());
    }
    let ([b'\'', rest @ ..] | [b'e' | b'E', b'\'', rest @ ..] | [b'u' | b'U', b'&', b'\'', rest @ ..]) = text
    else {
        return None;
    };
    let (mut content, mut bytes) = (Vec::new(), rest.iter().peekable());
    loop {
        match *bytes.next()? {
            b'\'' if bytes.next_if_eq(&&b'\'').is_none() => return Some(content),
            byte => content.push(byte),
        }
    }
}

/// The settings that the expression's value may depend on. Naming one too many costs only time.
pub unsafe fn needs(root: *mut Node) -> Needs {
    let (mut by_name, mut by_type, mut is_mutable) = (Needs::NONE, Needs::NONE, false);
    // SAFETY: guaranteed by the caller.
    unsafe {
        for node in nodes(root) {
            by_type = by_type | Needs::of_types(value_type(node).map(|ty| TypeOid(ty.into())));
            // The output of a float or a bytea counts as immutable, and is not.
            is_mutable |= matches!((*node).type_, NodeTag::T_CoerceViaIO | NodeTag::T_SQLValueFunction);
            for function in functions(node) {
                is_mutable |= !function.is_immutable;
                by_name = by_name | needs_of_call(&function, node);
            }
        }
    }
    if is_mutable { by_name | by_type } else { by_name }
}

/// The settings that a function's call depends on, beyond those of its types.
unsafe fn needs_of_call(function: &Function, call: *mut Node) -> Needs {
    let only_if = |holds: bool, needs| if holds { needs } else { Needs::NONE };
    match function.name.as_str() {
        // Many a user's function is declared IMMUTABLE to get it into an index, and reads the time zone all the same.
        _ if !function.is_built_in => only_if(!function.is_of_an_extension, Needs::ALL),
        "timezone" => Needs::ABBREVIATIONS,
        _ if function.is_immutable => Needs::NONE,
        "current_setting" => Needs::ALL,
        // SAFETY: guaranteed by the caller.
        "to_char" | "to_number" | "to_date" | "to_timestamp" => unsafe {
            let [value, pattern] = arguments(call)[..] else { return Needs::ALL };
            let pattern = constant_text(pattern).map(|pattern| pattern.to_uppercase());
            let may_have =
                |marks: &[&str]| pattern.as_ref().is_none_or(|it| marks.iter().any(|mark| it.contains(mark)));
            let types = [value, call].map(|node| TypeOid(pg_sys::exprType(node).into()));
            match Needs::of_types(types).meets(Needs::DATES | Needs::INTERVAL_STYLE) {
                true => only_if(may_have(&["TM"]), Needs::TIME_FORMAT),
                false => only_if(may_have(&["D", "G", "L", "S"]), Needs::NUMBER_FORMAT | Needs::MONEY),
            }
        },
        name if name.ends_with("_tz") => Needs::DATES,
        name => only_if(
            name.starts_with("ts_") || name.contains("to_ts") || name == "get_current_ts_config",
            Needs::TEXT_SEARCH,
        ),
    }
}

/// The settings on which a conversion from or to the type may depend.
pub fn needs_of_type(ty: pg_sys::Oid) -> Needs {
    use pg_sys::*;
    if ty == InvalidOid {
        return Needs::NONE;
    }
    // SAFETY: catalog look-ups, which raise an error for a missing type.
    unsafe {
        match getBaseType(ty) {
            ty if let Some(needs) = Needs::of_scalar(TypeOid(ty.into())) => needs,
            ty if type_is_rowtype(ty) => Needs::OF_A_ROW,
            ty => [get_element_type(ty), get_range_subtype(ty), get_multirange_range(ty)]
                .into_iter()
                .fold(Needs::NONE, |all, part| all | needs_of_type(part)),
        }
    }
}
