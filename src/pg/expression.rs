//! Expressions over one row, read and written back by PostgreSQL's own parser.

mod filter;
mod tree;

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::ptr::null_mut;

use engine::error::{Code, Error, Result};
use engine::seam::{ExpressionKind, Formula, Input, Needs, Over, TableOid, TypeOid};
use engine::sql::Sql;
pub use filter::filter;
use pgrx::pg_sys;
use pgrx::pg_sys::{Node, NodeTag};
pub(super) use tree::{names_the_present, needs_of_type};

use super::guard::catch;
use super::list::elements;
use super::scopes::{with_caller_settings, with_settings};
use super::text::{from_server, to_server};

const LOCK: pg_sys::LOCKMODE = pg_sys::AccessShareLock as pg_sys::LOCKMODE;

/// Names that a later version of PostgreSQL has reserved. Without quotes, it would not read them as columns.
const LATER_KEYWORDS: [&str; 1] = ["system_user"];

#[derive(Clone, Copy)]
struct Parsed {
    node: *mut Node,
    /// The context that `deparse_expression` needs for the expression.
    context: *mut pg_sys::List,
}

/// Reads what a user typed, with the user's settings. The literals of the result are to be read under the
/// fixed settings, and it calls the table `t`.
pub fn normalize(over: Over, text: &str, purpose: ExpressionKind) -> Result<String> {
    // SAFETY: an error leaves the relation to the rollback.
    catch(|| unsafe {
        let parsed = with_caller_settings(|_| true, || parse(over, text, null_mut(), purpose))?;
        let normal =
            Parsed { node: tree::with_live_times(parsed.node, &to_server(text)?), ..parsed }.text()?;
        let again = parse(over, &normal, pg_sys::makeAlias(c"t".as_ptr(), null_mut()), purpose)?;
        ExpressionKind::require_same_operators(tree::operators(parsed.node), tree::operators(again.node))
            .map(|()| normal)
    })
}

/// Reads a normalized expression against the columns as they are now.
pub fn formula(columns: &[Input], text: &str, purpose: ExpressionKind) -> Result<Formula> {
    // SAFETY: the expression has the one range table entry.
    catch(|| unsafe {
        let parsed = parse(Over::Columns(columns), text, null_mut(), purpose)?;
        let mut numbers = null_mut();
        pg_sys::pull_varattnos(parsed.node, 1, &raw mut numbers);
        let reads = |number: usize| {
            pg_sys::bms_is_member(number as i32 - pg_sys::FirstLowInvalidHeapAttributeNumber, numbers)
        };
        if reads(0) {
            return Err(Error::unsupported("It reads the whole row.").hint("Name the columns."));
        }
        Ok(Formula {
            sql: Sql::from_server(parsed.text()?),
            ty: TypeOid(pg_sys::exprType(parsed.node).into()),
            reads: (0..columns.len()).filter(|place| reads(place + 1)).collect(),
            is_column: (*parsed.node).type_ == NodeTag::T_Var,
            is_built_in: tree::is_built_in(parsed.node),
            is_steady: tree::is_steady(parsed.node),
            needs: tree::needs(parsed.node),
        })
    })
}

/// The tables that the subqueries of a normalized filter read.
pub fn tables_read(table: TableOid, text: &str) -> Result<BTreeSet<TableOid>> {
    // SAFETY: an error leaves the relation to the rollback.
    catch(|| unsafe {
        let alias = pg_sys::makeAlias(c"t".as_ptr(), null_mut());
        Ok(tree::tables(parse(Over::Table(table), text, alias, ExpressionKind::Filter)?.node))
    })
}

/// Rewrites a normalized expression that was stored when the table's columns had `old_names`.
pub fn follow_renames(
    table: TableOid,
    text: &str,
    old_names: &[String],
    purpose: ExpressionKind,
) -> Result<String> {
    // SAFETY: the alias is a list of String nodes.
    catch(|| unsafe {
        let mut names = null_mut();
        for name in old_names {
            names =
                pg_sys::lappend(names, pg_sys::makeString(pg_sys::pstrdup(to_server(name)?.as_ptr())).cast());
        }
        parse(Over::Table(table), text, pg_sys::makeAlias(c"t".as_ptr(), names), purpose)?.text()
    })
}

unsafe fn parse(
    over: Over,
    text: &str,
    alias: *mut pg_sys::Alias,
    purpose: ExpressionKind,
) -> Result<Parsed> {
    let text = to_server(text)?;
    // SAFETY: this mode yields one SELECT statement without its keyword, or a syntax error.
    unsafe {
        let first = |list: *mut pg_sys::List| elements(list)[0];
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
        let target = (elements(select.targetList).len() == 1)
            .then(|| &*first(select.targetList).cast::<pg_sys::ResTarget>())
            .filter(|target| target.name.is_null() && !is_star(target.val))
            .filter(|_| lists.iter().all(|list| list.is_null()) && nodes.iter().all(|node| node.is_null()))
            .ok_or_else(|| Error::new(Code::SyntaxError, "It is not a single expression."))?;

        let state = pg_sys::make_parsestate(null_mut());
        let context = enter(state, over, alias)?;
        let mut node = pg_sys::transformExpr(state, target.val, pg_sys::ParseExprKind::EXPR_KIND_WHERE);
        match purpose {
            _ if purpose.is_condition() => node = pg_sys::coerce_to_boolean(state, node, c"filter".as_ptr()),
            ExpressionKind::Mapping(ty) if pg_sys::exprType(node) == pg_sys::UNKNOWNOID => {
                node = pg_sys::coerce_to_specific_type(state, node, ty.0.into(), c"mapping".as_ptr());
            }
            _ => {}
        }
        purpose.admit((*state).p_hasSubLinks, pg_sys::contain_volatile_functions(node))?;
        pg_sys::assign_expr_collations(state, node);
        Ok(Parsed { node, context })
    }
}

/// Makes the columns known to the parser, and returns the context in which to write them back.
unsafe fn enter(
    state: *mut pg_sys::ParseState,
    over: Over,
    alias: *mut pg_sys::Alias,
) -> Result<*mut pg_sys::List> {
    // SAFETY: the lists of a VALUES entry have an element for each column.
    unsafe {
        let (item, context) = match over {
            Over::Table(table) => {
                let relation = pg_sys::relation_open(table.0.into(), LOCK);
                let item = pg_sys::addRangeTableEntryForRelation(state, relation, LOCK, alias, false, true);
                pg_sys::relation_close(relation, pg_sys::NoLock as pg_sys::LOCKMODE);
                (item, pg_sys::deparse_context_for(c"t".as_ptr(), table.0.into()))
            }
            Over::Columns(columns) => {
                let [mut names, mut row, mut types, mut typmods, mut collations] = [null_mut(); 5];
                for &Input { name, ty, typmod } in columns {
                    let (oid, collation) = (ty.0.into(), pg_sys::get_typcollation(ty.0.into()));
                    names = pg_sys::lappend(
                        names,
                        pg_sys::makeString(pg_sys::pstrdup(to_server(name)?.as_ptr())).cast(),
                    );
                    row = pg_sys::lappend(row, pg_sys::makeNullConst(oid, typmod, collation).cast());
                    types = pg_sys::lappend_oid(types, oid);
                    typmods = pg_sys::lappend_int(typmods, typmod);
                    collations = pg_sys::lappend_oid(collations, collation);
                }
                let (rows, alias) =
                    (pg_sys::lappend(null_mut(), row.cast()), pg_sys::makeAlias(c"t".as_ptr(), names));
                let item = pg_sys::addRangeTableEntryForValues(
                    state, rows, types, typmods, collations, alias, false, true,
                );
                let plan = &mut pg_sys::PlannedStmt { rtable: (*state).p_rtable, ..Default::default() };
                (
                    item,
                    pg_sys::deparse_context_for_plan_tree(
                        plan,
                        pg_sys::lappend(null_mut(), (*alias).aliasname.cast()),
                    ),
                )
            }
        };
        pg_sys::addNSItemToQuery(state, item, false, true, true);
        Ok(context)
    }
}

/// Whether the node is a bare `*`. PostgreSQL only ever expands that, and `transformExpr` crashes on it.
unsafe fn is_star(node: *mut Node) -> bool {
    // SAFETY: a column reference has at least one field.
    unsafe {
        let first = || elements((*node.cast::<pg_sys::ColumnRef>()).fields)[0];
        (*node).type_ == NodeTag::T_ColumnRef && (*first()).type_ == NodeTag::T_A_Star
    }
}

impl Parsed {
    fn text(&self) -> Result<String> {
        let text = self.deparsed()?;
        if LATER_KEYWORDS.iter().any(|word| text.contains(word)) { self.quoted_text() } else { Ok(text) }
    }

    /// The expression's text with every name in quotes, so that no server can take a name for a keyword.
    fn quoted_text(&self) -> Result<String> {
        with_settings(&[(c"quote_all_identifiers", c"on")], || self.deparsed())
    }

    fn deparsed(&self) -> Result<String> {
        // SAFETY: the context is that of the node.
        from_server(
            unsafe { CStr::from_ptr(pg_sys::deparse_expression(self.node, self.context, false, false)) }
                .to_bytes(),
        )
    }
}

pub fn column_default(table: TableOid, number: i16, volatile: bool) -> Result<Option<Sql>> {
    // SAFETY: the caller holds a lock on the table, and the number is one of its columns'.
    unsafe {
        let relation = pg_sys::relation_open(table.0.into(), LOCK);
        let node = pg_sys::build_column_default(relation, number.into());
        pg_sys::relation_close(relation, LOCK);
        if node.is_null() || volatile != pg_sys::contain_volatile_functions(node) {
            return Ok(None);
        }
        let context = pg_sys::deparse_context_for(c"t".as_ptr(), table.0.into());
        Parsed { node, context }.text().map(|text| Some(Sql::from_server(text)))
    }
}

pub fn needs_of_label(table: TableOid, label: &Sql) -> Result<Needs> {
    // SAFETY: an error leaves the relation to the rollback.
    catch(|| unsafe {
        let alias = pg_sys::makeAlias(c"t".as_ptr(), null_mut());
        Ok(tree::needs(parse(Over::Table(table), label.as_str(), alias, ExpressionKind::Label)?.node))
    })
}
