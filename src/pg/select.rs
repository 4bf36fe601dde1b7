//! Outlines a SELECT with PostgreSQL's own scanner and parser. Its tables may be on another server.

use std::ffi::{CStr, c_char, c_void};

use engine::error::{Error, Result};
use engine::seam::{ColumnUse, Item, Outline, TableUse, Uses};
use pgrx::pg_sys::{JoinType, Node, NodeTag};
use pgrx::{pg_guard, pg_sys};

use super::expression::names_the_present;
use super::guard::catch;
use super::list::elements;
use super::text::{from_server, to_server};
use super::versions::string_of;

/// The longest query that is outlined. It is far past any query that a person writes.
const MAX_BYTES: usize = 1 << 20;

pub fn outline(query: &str) -> Result<Outline> {
    let refuse = |why: &str| Err(Error::unsupported(why).hint("Pass one SELECT that only reads."));
    if query.len() > MAX_BYTES {
        return refuse("It is longer than 1 MB.");
    }
    let text = to_server(query)?;
    // SAFETY: each node is cast by its tag, and lives as long as the call.
    catch(|| unsafe {
        let statements = elements(pg_sys::raw_parser(text.as_ptr(), pg_sys::RawParseMode::RAW_PARSE_DEFAULT));
        let statements: Vec<_> = statements.iter().map(|raw| (*raw.cast::<pg_sys::RawStmt>()).stmt).collect();
        let [root] = statements[..] else { return refuse("It is not one statement.") };
        if (*root).type_ != NodeTag::T_SelectStmt {
            return refuse("It is not a SELECT.");
        }
        let (all, select) = (nodes(root), &*root.cast::<pg_sys::SelectStmt>());
        let mut obstacle = None;
        for &node in &all {
            obstacle = obstacle.or(match (*node).type_ {
                NodeTag::T_InsertStmt
                | NodeTag::T_UpdateStmt
                | NodeTag::T_DeleteStmt
                | NodeTag::T_IntoClause => {
                    return refuse("It writes.");
                }
                NodeTag::T_LockingClause => return refuse("It locks rows."),
                NodeTag::T_RangeTableSample => {
                    return refuse("It takes a sample, so it could have another result each time.");
                }
                NodeTag::T_SelectStmt if node != root => Some("it has a subquery or a set operation"),
                NodeTag::T_WindowDef => Some("it has a window function"),
                NodeTag::T_GroupingSet => Some("it has grouping sets"),
                NodeTag::T_SQLValueFunction => Some("it reads the time or the session"),
                NodeTag::T_ColumnRef if elements((*node.cast::<pg_sys::ColumnRef>()).fields).len() > 2 => {
                    Some("it names a column with its schema")
                }
                _ => None,
            });
        }
        let distinct = elements(select.distinctClause);
        let picks = !select.limitCount.is_null()
            || !select.limitOffset.is_null()
            || distinct.iter().any(|on| !on.is_null());
        let mut reader = Reader::new(
            &text,
            Outline {
                whole: uses(root)?,
                restricting: uses(select.whereClause)?,
                is_grouped: !select.groupClause.is_null() || !distinct.is_empty(),
                obstacle: obstacle.or(picks.then_some("it has LIMIT, OFFSET or DISTINCT ON")),
                ..Outline::default()
            },
        )?;
        let is_time = |token: &String| token.split(['\'', '$']).skip(1).any(names_the_present);
        if reader.outline.tokens.iter().any(is_time) {
            reader.outline.obstacle.get_or_insert("it may read the time");
        }
        reader.tables(&all)?;
        elements(select.fromClause).into_iter().try_for_each(|item| reader.join(item, false))?;
        reader.clauses(select)?;
        Ok(reader.outline)
    })
}

struct Reader {
    outline: Outline,
    /// Where each token starts.
    starts: Vec<usize>,
    /// For each token: its lower-case text, if it is outside all parentheses and can be a keyword there.
    words: Vec<Option<String>>,
}

impl Reader {
    unsafe fn new(text: &CStr, mut outline: Outline) -> Result<Self> {
        let (mut starts, mut end) = (Vec::new(), text.count_bytes());
        // SAFETY: the text has just been parsed, so the scanner raises no error.
        unsafe {
            let (mut extra, mut value, mut start) = (Default::default(), Default::default(), 0);
            let tokens = (&raw const pg_sys::ScanKeywordTokens).cast();
            let scanner =
                pg_sys::scanner_init(text.as_ptr(), &raw mut extra, &raw const pg_sys::ScanKeywords, tokens);
            loop {
                match pg_sys::core_yylex(&raw mut value, &raw mut start, scanner) {
                    0 => break,
                    token if token == i32::from(b';') && starts.is_empty() => {}
                    token if token == i32::from(b';') => end = end.min(start as usize),
                    _ => starts.push(start as usize),
                }
            }
            pg_sys::scanner_finish(scanner);
        }
        let (mut words, mut depth) = (Vec::new(), 0);
        for (&start, &end) in starts.iter().zip(starts.iter().skip(1).chain([&end])) {
            let token = from_server(&text.to_bytes()[start..end])?;
            let word: String =
                token.chars().take_while(|c| c.is_alphanumeric() || matches!(c, '_' | '$')).collect();
            depth += i32::from(token.starts_with(['(', '['])) - i32::from(token.starts_with([')', ']']));
            let is_field = outline.tokens.last().is_some_and(|last| last.trim_end() == ".");
            words.push((depth == 0 && !is_field).then(|| word.to_lowercase()));
            outline.tokens.push(token);
        }
        Ok(Self { outline, starts, words })
    }

    fn token(&self, location: i32) -> usize {
        self.starts.partition_point(|&start| start < location as usize)
    }

    /// Notes the tables that the query names, except the names of its WITH clauses.
    unsafe fn tables(&mut self, all: &[*mut Node]) -> Result<()> {
        // SAFETY: a node is only read as the type that its tag names.
        unsafe {
            let of = |tag| all.iter().filter(move |node| (***node).type_ == tag);
            let own = of(NodeTag::T_CommonTableExpr)
                .map(|node| text((*node.cast::<pg_sys::CommonTableExpr>()).ctename));
            let own: Vec<_> = own.collect::<Result<_>>()?;
            for table in of(NodeTag::T_RangeVar).map(|node| &*node.cast::<pg_sys::RangeVar>()) {
                let (schema, name, start) =
                    (text(table.schemaname)?, text(table.relname)?, self.token(table.location));
                if schema.is_some() || !own.contains(&name) {
                    let dots =
                        [table.catalogname, table.schemaname].iter().filter(|part| !part.is_null()).count();
                    let alias = table.alias.as_ref().map_or(Ok(None), |alias| text(alias.aliasname))?;
                    let tokens = start..start + 1 + 2 * dots;
                    self.outline.tables.push(TableUse {
                        schema,
                        name: name.unwrap_or_default(),
                        alias,
                        tokens,
                        is_optional: false,
                    });
                }
            }
        }
        Ok(())
    }

    /// Notes an item of FROM, and recurses into its joins. `is_optional` says whether a left join may leave the item
    /// out.
    unsafe fn join(&mut self, item: *mut Node, is_optional: bool) -> Result<()> {
        // SAFETY: a node is only read as the type that its tag names.
        unsafe {
            pg_sys::check_stack_depth();
            let (table, join) = (item.cast::<pg_sys::RangeVar>(), item.cast::<pg_sys::JoinExpr>());
            match (*item).type_ {
                NodeTag::T_RangeVar
                    if (*table).inh
                        && (*table).alias.as_ref().is_none_or(|alias| alias.colnames.is_null()) =>
                {
                    let start = self.token((*table).location);
                    let known = self.outline.tables.iter_mut().find(|known| known.tokens.start == start);
                    known.into_iter().for_each(|known| known.is_optional = is_optional);
                }
                NodeTag::T_JoinExpr
                    if (*join).alias.is_null()
                        && matches!((*join).jointype, JoinType::JOIN_INNER | JoinType::JOIN_LEFT) =>
                {
                    let is_left = (*join).jointype == JoinType::JOIN_LEFT;
                    let mut found = uses((*join).quals)?;
                    let using = elements((*join).usingClause).into_iter().map(|name| text(string_of(name)));
                    for name in using.chain((*join).isNatural.then_some(Ok(None))) {
                        let column = ColumnUse { table: None, name: name? };
                        self.outline.whole.columns.push(column.clone());
                        found.columns.push(column);
                    }
                    let uses =
                        if is_left { &mut self.outline.extending } else { &mut self.outline.restricting };
                    uses.columns.extend(found.columns);
                    self.join((*join).larg, is_optional)?;
                    self.join((*join).rarg, is_optional || is_left)?;
                }
                _ => {
                    _ = self
                        .outline
                        .obstacle
                        .get_or_insert("its FROM has more than tables, inner joins and left joins")
                }
            }
        }
        Ok(())
    }

    unsafe fn clauses(&mut self, select: &pg_sys::SelectStmt) -> Result<()> {
        let is = |place: usize, words: &[&str]| {
            self.words[place].as_deref().is_some_and(|word| words.contains(&word))
        };
        let first = self.outline.tables.iter().map(|table| table.tokens.start).min().unwrap_or(0);
        let Some(from) =
            (0..first).rfind(|&place| is(place, &["from"])).filter(|_| self.outline.obstacle.is_none())
        else {
            self.outline.obstacle.get_or_insert("it is not of the form SELECT ... FROM");
            return Ok(());
        };
        let count = self.words.len();
        let end = (from..count).find(|&place| is(place, &["group", "having", "order"])).unwrap_or(count);
        let condition = (from..end).find(|&place| is(place, &["where"]));
        (self.outline.from, self.outline.condition) =
            (from + 1..condition.unwrap_or(end), condition.map(|start| start + 1..end));
        // SAFETY: a select list is one of ResTargets.
        unsafe {
            let targets: Vec<_> = elements(select.targetList)
                .into_iter()
                .map(|target| &*target.cast::<pg_sys::ResTarget>())
                .collect();
            for (place, target) in targets.iter().enumerate() {
                let end = targets.get(place + 1).map_or(from, |next| self.token(next.location) - 1);
                let (is_column, uses) = ((*target.val).type_ == NodeTag::T_ColumnRef, uses(target.val)?);
                let name =
                    text(target.name)?.or_else(|| uses.columns.first().filter(|_| is_column)?.name.clone());
                self.outline.items.push(Item {
                    name,
                    tokens: self.token(target.location)..end,
                    is_column,
                    uses,
                });
            }
        }
        Ok(())
    }
}

/// # Safety
/// It is a C string, or null.
unsafe fn text(text: *const c_char) -> Result<Option<String>> {
    // SAFETY: guaranteed by the caller.
    (!text.is_null()).then(|| from_server(unsafe { CStr::from_ptr(text) }.to_bytes())).transpose()
}

/// The node and all below it.
unsafe fn nodes(root: *mut Node) -> Vec<*mut Node> {
    #[pg_guard]
    unsafe extern "C-unwind" fn visit(node: *mut Node, all: *mut c_void) -> bool {
        // SAFETY: the context is the list below.
        !node.is_null()
            && unsafe {
                (*all.cast::<Vec<*mut Node>>()).push(node);
                pg_sys::raw_expression_tree_walker(node, Some(visit), all)
            }
    }
    let mut all = Vec::from_iter((!root.is_null()).then_some(root));
    // SAFETY: the root is a raw parse tree, or null.
    unsafe { pg_sys::raw_expression_tree_walker(root, Some(visit), (&raw mut all).cast()) };
    all
}

unsafe fn uses(root: *mut Node) -> Result<Uses> {
    let mut uses = Uses::default();
    // SAFETY: the parts of a name are strings, but for a star.
    unsafe {
        let parts = |list| -> Result<Vec<_>> {
            let part = |part: *mut Node| {
                if (*part).type_ == NodeTag::T_String { text(string_of(part)) } else { Ok(None) }
            };
            elements(list).into_iter().map(part).collect()
        };
        for node in nodes(root) {
            match (*node).type_ {
                NodeTag::T_ColumnRef => {
                    let mut parts = parts((*node.cast::<pg_sys::ColumnRef>()).fields)?;
                    let name = parts.pop().flatten();
                    uses.columns.push(ColumnUse { name, table: parts.pop().flatten() });
                }
                NodeTag::T_A_Expr => {
                    uses.operators.extend(parts((*node.cast::<pg_sys::A_Expr>()).name)?.pop().flatten())
                }
                NodeTag::T_FuncCall => {
                    uses.functions.extend(parts((*node.cast::<pg_sys::FuncCall>()).funcname)?.pop().flatten())
                }
                _ => {}
            }
        }
    }
    Ok(uses)
}
