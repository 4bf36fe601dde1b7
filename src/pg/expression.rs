//! Expressions over one table's row, read and written back by PostgreSQL's own parser.

use std::collections::BTreeSet;
use std::ffi::CStr;

use pgrx::pg_sys::{self, Node, NodeTag, Oid};

use super::guard::catch;
use super::session::with_caller_settings;
use super::text::{from_server, to_server};
use crate::error::{Code, Error, Result};
use crate::sql::Sql;

const LOCK: pg_sys::LOCKMODE = pg_sys::AccessShareLock as pg_sys::LOCKMODE;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Filter,
    Label,
}

/// Reads what a user typed, with the user's settings. The result means the same under any
/// settings, and calls the table `t`.
pub fn normalize(table: u32, text: &str, purpose: Purpose) -> Result<String> {
    // SAFETY: an error leaves the relation to the rollback.
    catch(|| unsafe {
        let node = with_caller_settings(|_| true, || parse(table, text, std::ptr::null_mut(), purpose))?;
        if purpose == Purpose::Filter && pg_sys::contain_volatile_functions(node) {
            let message = "It calls a volatile function, so it could pick other rows on each side.";
            return Err(Error::new(Code::ERRCODE_INVALID_OBJECT_DEFINITION, message));
        }
        let normal = deparse(table, node)?;
        let again = parse(table, &normal, pg_sys::makeAlias(c"t".as_ptr(), std::ptr::null_mut()), purpose)?;
        if operators(node) != operators(again) {
            let message = "IS DISTINCT FROM, NULLIF or CASE would use another = than in this session.";
            return Err(Error::new(Code::ERRCODE_INVALID_OBJECT_DEFINITION, message)
                .hint("Write it with =, <> and IS NULL."));
        }
        let zone = with_caller_settings(
            |_| true,
            || Ok(CStr::from_ptr(pg_sys::pg_get_timezone_name(pg_sys::session_timezone))),
        )?;
        if purpose == Purpose::Filter
            && !zone.to_bytes().ends_with(b"UTC")
            && pg_sys::contain_mutable_functions(node)
        {
            let warning = Error::new(
                Code::ERRCODE_WARNING,
                "the filter is evaluated in UTC, and not in this session's time zone",
            );
            super::guard::warning(
                warning.hint("If it turns a timestamptz into a date or a local time, use AT TIME ZONE."),
            );
        }
        Ok(normal)
    })
}

/// Rewrites a normalized expression from the days when the table's columns had `old_names`.
pub fn follow_renames(table: u32, text: &str, old_names: &[String], purpose: Purpose) -> Result<String> {
    // SAFETY: the alias is a list of String nodes.
    catch(|| unsafe {
        let mut names = std::ptr::null_mut();
        for name in old_names {
            names =
                pg_sys::lappend(names, pg_sys::makeString(pg_sys::pstrdup(to_server(name)?.as_ptr())).cast());
        }
        deparse(table, parse(table, text, pg_sys::makeAlias(c"t".as_ptr(), names), purpose)?)
    })
}

unsafe fn parse(table: u32, text: &str, alias: *mut pg_sys::Alias, purpose: Purpose) -> Result<*mut Node> {
    let text = to_server(text)?;
    // SAFETY: this mode yields one SELECT statement without its keyword, or a syntax error.
    unsafe {
        let first = |list: *mut pg_sys::List| (*(*list).elements).ptr_value;
        let statements = pg_sys::raw_parser(text.as_ptr(), pg_sys::RawParseMode::RAW_PARSE_PLPGSQL_EXPR);
        let select = &*(*first(statements).cast::<pg_sys::RawStmt>()).stmt.cast::<pg_sys::SelectStmt>();
        let lists = [
            select.distinctClause,
            select.fromClause,
            select.groupClause,
            select.windowClause,
            select.sortClause,
            select.lockingClause,
        ];
        let nodes = [select.whereClause, select.havingClause, select.limitCount, select.limitOffset];
        let target = (!select.targetList.is_null() && (*select.targetList).length == 1)
            .then(|| &*first(select.targetList).cast::<pg_sys::ResTarget>())
            .filter(|target| target.name.is_null() && !is_star(target.val))
            .filter(|_| lists.iter().all(|list| list.is_null()) && nodes.iter().all(|node| node.is_null()))
            .ok_or_else(|| Error::new(Code::ERRCODE_SYNTAX_ERROR, "It is not a single expression."))?;

        let state = pg_sys::make_parsestate(std::ptr::null_mut());
        let relation = pg_sys::relation_open(table.into(), LOCK);
        let item = pg_sys::addRangeTableEntryForRelation(state, relation, LOCK, alias, false, true);
        pg_sys::addNSItemToQuery(state, item, false, true, true);
        let mut node = pg_sys::transformExpr(state, target.val, pg_sys::ParseExprKind::EXPR_KIND_WHERE);
        if purpose == Purpose::Filter {
            node = pg_sys::coerce_to_boolean(state, node, c"filter".as_ptr());
        }
        if purpose == Purpose::Label && (*state).p_hasSubLinks {
            let message = "It has a subquery, whose values would be shown to all who can read this table.";
            return Err(Error::new(Code::ERRCODE_FEATURE_NOT_SUPPORTED, message));
        }
        pg_sys::assign_expr_collations(state, node);
        pg_sys::relation_close(relation, pg_sys::NoLock as pg_sys::LOCKMODE);
        Ok(node)
    }
}

/// A bare `*` is only ever expanded, and `transformExpr` crashes on it.
unsafe fn is_star(node: *mut Node) -> bool {
    // SAFETY: a column reference has at least one field.
    unsafe {
        let first = || (*(*(*node.cast::<pg_sys::ColumnRef>()).fields).elements).ptr_value.cast::<Node>();
        (*node).type_ == NodeTag::T_ColumnRef && (*first()).type_ == NodeTag::T_A_Star
    }
}

/// The OIDs of the operators in an expression.
unsafe fn operators(node: *mut Node) -> BTreeSet<String> {
    // SAFETY: returns a C string.
    let tree = unsafe { CStr::from_ptr(pg_sys::nodeToString(node.cast())) }.to_string_lossy();
    tree.split(" :opno").skip(1).filter_map(|rest| rest.split(" :").next()).map(str::to_owned).collect()
}

unsafe fn deparse(table: u32, node: *mut Node) -> Result<String> {
    // SAFETY: the node refers to this table alone.
    unsafe {
        let context = pg_sys::deparse_context_for(c"t".as_ptr(), table.into());
        from_server(CStr::from_ptr(pg_sys::deparse_expression(node, context, false, false)).to_bytes())
    }
}

/// A column's default or generation expression, if its value can be known before the write.
pub fn default_of(table: u32, number: i16) -> Result<Option<Sql>> {
    // SAFETY: the caller holds a lock on the table, and the number is one of its columns'.
    unsafe {
        let relation = pg_sys::relation_open(table.into(), LOCK);
        let node = pg_sys::build_column_default(relation, number.into());
        pg_sys::relation_close(relation, LOCK);
        if node.is_null()
            || (*node).type_ == NodeTag::T_NextValueExpr
            || pg_sys::contain_volatile_functions(node)
        {
            return Ok(None);
        }
        deparse(table, node).map(|text| Some(Sql::from_server(text)))
    }
}

/// Whether PostgreSQL has an explicit cast from one type to the other.
pub fn can_cast(from: u32, to: u32) -> bool {
    let (from, to) = (Oid::from(from), Oid::from(to));
    // SAFETY: each array has the one element.
    unsafe {
        pg_sys::can_coerce_type(1, &raw const from, &raw const to, pg_sys::CoercionContext::COERCION_EXPLICIT)
    }
}

pub fn has_equality(ty: u32) -> bool {
    // SAFETY: the type cache returns an entry or raises an error.
    unsafe {
        (*pg_sys::lookup_type_cache(ty.into(), pg_sys::TYPECACHE_EQ_OPR as i32)).eq_opr != pg_sys::InvalidOid
    }
}
