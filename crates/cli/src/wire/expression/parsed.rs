//! Has the destination parse an expression over one row.
//!
//! A client cannot call the parser. But a policy may hold any condition over its table's row, and the catalog then has both
//! the parsed tree and its text. So each expression becomes a policy on a temporary table, which is rolled back at once.

use engine::error::{Code, Error, Result};
use engine::seam::{ExpressionKind, Needs, NewColumn, OF_SETTINGS, Over, oids};
use engine::sql::Sql;
use itertools::Itertools;
use serde::Deserialize;

use crate::wire::Wire;
use crate::wire::exchange::Statement;
use crate::wire::node_tree::{TreeNode, nodes};

/// Objects from this OID on may have another OID on another server, or not exist there.
const FIRST_UNFIXED: u32 = 10_000;

/// The kinds of node that every server since PostgreSQL 13 has, and that read nothing but their arguments.
const PLAIN_NODES: [&str; 20] = [
    "VAR",
    "CONST",
    "FUNCEXPR",
    "NAMEDARGEXPR",
    "OPEXPR",
    "DISTINCTEXPR",
    "NULLIFEXPR",
    "SCALARARRAYOPEXPR",
    "BOOLEXPR",
    "RELABELTYPE",
    "CASE",
    "CASEEXPR",
    "WHEN",
    "CASEWHEN",
    "CASETESTEXPR",
    "ARRAY",
    "ARRAYEXPR",
    "COALESCE",
    "COALESCEEXPR",
    "NULLTEST",
];

#[derive(Deserialize)]
pub struct Function {
    pub name: String,
    pub is_built_in: bool,
    /// `pg_proc.provolatile`.
    pub volatility: char,
}

#[derive(Deserialize)]
struct Policy {
    text: String,
    tree: String,
    functions: Vec<Function>,
    /// The number that each column of the temporary table has in the real one.
    numbers: Vec<i16>,
}

pub struct Parsed {
    /// Its literals read the same under the fixed settings, and it calls the table `t`.
    pub text: String,
    pub nodes: Vec<TreeNode>,
    pub functions: Vec<Function>,
    numbers: Vec<i16>,
}

/// Under which names and settings an expression was written.
pub enum Spelling<'a> {
    /// By a user, who calls the table by its name.
    Typed,
    Normalized,
    /// Normalized, when the table's columns had these names.
    Before(&'a [String]),
}

fn statement(sql: Sql) -> Statement {
    Statement { text: sql.as_str().to_owned(), parameters: Vec::new() }
}

impl Wire {
    pub fn parse(&self, over: Over, text: &str, kind: ExpressionKind, spelling: &Spelling) -> Result<Parsed> {
        if !self.login.has_temporary_tables {
            return Err(Error::new(
                Code::InsufficientPrivilege,
                "reading an expression takes a temporary table",
            )
            .hint("GRANT TEMPORARY on the database, and connect to a server that is not read-only."));
        }
        let parsed = self.rolled_back(|| self.as_policy(over, text, kind, spelling))?;
        let is_literal =
            parsed.nodes.first().is_some_and(|it| it.number("consttype") == Some(oids::UNKNOWN.into()));
        if let (ExpressionKind::Mapping(ty), true) = (kind, is_literal) {
            return self.parse(over, &format!("({text}\n)::{}", self.type_facts(ty)?.name), kind, spelling);
        }
        kind.admit(
            parsed.has("SUBLINK"),
            parsed.functions.iter().any(|function| function.volatility == 'v'),
        )?;
        Ok(parsed)
    }

    fn as_policy(&self, over: Over, text: &str, kind: ExpressionKind, spelling: &Spelling) -> Result<Parsed> {
        let (mut name, mut columns) = ("t".to_owned(), Vec::<(i16, NewColumn)>::new());
        match over {
            Over::Columns(inputs) => columns.extend((1..).zip(inputs.iter().map(|it| NewColumn { typmod: it.typmod, ..NewColumn::built_in(it.name, it.ty) }))),
            Over::Table(table) => sql!(
                "SELECT relname::text, attnum::int, attname::text, atttypid::int8, atttypmod, attcollation::int8
                 FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE attrelid = {table}::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                table
            )
            .each(|row| {
                let (own_name, number, column, ty, typmod, collation): (_, i32, _, _, _, _) = row.read()?;
                name = if matches!(spelling, Spelling::Typed) { own_name } else { "t".to_owned() };
                columns.push((number as i16, NewColumn { name: column, ty, typmod, collation }));
                Ok(())
            })?,
        }
        let (numbers, mut columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let mut renames = Vec::new();
        if let Spelling::Before(old_names) = spelling {
            for (place, (old, column)) in
                old_names.iter().zip(&mut columns).enumerate().filter(|(_, (old, it))| **old != it.name)
            {
                renames.push((
                    old.clone(),
                    format!("syncunit renames {place}"),
                    std::mem::replace(&mut column.name, old.clone()),
                ));
            }
        }
        let table = sql!("pg_temp.{name}", name = Sql::name(&name));
        let create = sql!(
            "CREATE TEMPORARY TABLE {table} ({columns})",
            table,
            columns = Sql::list(self.definitions(&columns)?)
        );
        let text = Sql::from_server(text.to_owned());
        let condition = if kind.is_condition() {
            text.clone()
        } else {
            sql!("pg_catalog.num_nulls(({text}\n)) IS NULL", text)
        };
        // Only a single expression can stand both between brackets and in a CASE.
        let policies = [
            sql!(
                "CREATE POLICY single ON {table} USING ((CASE WHEN true THEN {text}\nEND) IS NULL)",
                table,
                text
            ),
            sql!("CREATE POLICY parsed ON {table} USING ({condition}\n)", table, condition),
        ]
        .map(statement);
        let mut after = Vec::new();
        if let Spelling::Typed = spelling {
            self.run_all(&[], &[statement(create)])?;
            // Unless it is named last, the temporary table would hide the real one from a subquery.
            let own = self.callers_settings.borrow()[c"search_path"].to_string_lossy().into_owned();
            let path = [own.as_str(), "pg_temp"].iter().filter(|part| !part.trim().is_empty()).join(", ");
            self.as_caller(&|_| true, || {
                self.with_texts(vec![("search_path".to_owned(), path)], || self.run_all(&[], &policies))
            })?;
            after.extend((name != "t").then(|| statement(sql!("ALTER TABLE {table} RENAME TO t", table))));
        } else {
            after.extend([statement(create)].into_iter().chain(policies));
        }
        // Columns may have traded names, so each gets a temporary name first.
        let steps = renames
            .iter()
            .map(|(old, aside, _)| (old, aside))
            .chain(renames.iter().map(|(_, aside, new)| (aside, new)));
        after.extend(steps.map(|(from, to)| {
            statement(sql!(
                "ALTER TABLE pg_temp.t RENAME {from} TO {to}",
                from = Sql::name(from),
                to = Sql::name(to)
            ))
        }));
        after.push(statement(sql!(include_str!("policy.sql"), numbers = Sql::ints(numbers))));
        let reply = self.as_fixed(|| self.run_all(&[], &after))?;
        let json = reply.as_ref().and_then(|reply| reply.values(0).next().flatten()).unwrap_or_default();
        let policy = serde_json::from_slice(json)
            .map_err(|error| Error::internal(format!("unexpected row: {error}")))?;
        Ok(Parsed::of(policy, kind))
    }
}

impl Parsed {
    fn of(Policy { mut text, tree, mut functions, numbers }: Policy, kind: ExpressionKind) -> Self {
        let mut nodes = nodes(&tree);
        if !kind.is_condition() {
            // These are the test for NULL and the call that have made it a condition.
            nodes.drain(..2);
            functions.remove(0);
            text = text["(num_nulls(".len()..text.len() - ") IS NULL)".len()].to_owned();
        }
        Self { text, nodes, functions, numbers }
    }

    pub fn has(&self, tag: &str) -> bool {
        self.nodes.iter().any(|node| node.tag == tag)
    }

    /// The numbers of the columns that it reads. 0 is the whole row.
    pub fn reads(&self) -> Vec<i16> {
        let own = self
            .nodes
            .iter()
            .filter(|node| node.tag == "VAR" && node.number("varlevelsup") == Some(node.depth as i64));
        let number = |own: i64| if own > 0 { self.numbers[own as usize - 1] } else { own as i16 };
        own.filter_map(|node| node.number("varattno")).map(number).sorted().dedup().collect()
    }

    pub fn operators(&self) -> Vec<u32> {
        self.nodes.iter().flat_map(|node| node.oids(|field| field == "opno")).sorted().dedup().collect()
    }

    /// Whether every server has all its kinds of node, and its types, collations, functions and operators.
    pub fn is_built_in(&self) -> bool {
        let names_an_object = |field: &str| {
            ["type", "typeid", "collid", "funcid", "opno"].iter().any(|end| field.ends_with(end))
        };
        self.nodes.iter().all(|node| {
            (PLAIN_NODES.contains(&node.tag.as_str())
                || ["COERCEVIAIO", "BOOLEANTEST"].contains(&node.tag.as_str()))
                && node.oids(names_an_object).all(|oid| oid < FIRST_UNFIXED)
        })
    }

    /// Whether it has the same value for the same row at any later time, under the same settings.
    pub fn is_steady(&self) -> bool {
        let is_steady = |it: &Function| {
            it.volatility == 'i' || OF_SETTINGS.iter().any(|start| it.name.starts_with(start))
        };
        self.is_built_in() && !self.text.contains("'::text)::") && self.functions.iter().all(is_steady)
    }

    /// Whether any server picks the same rows by it: it has only operators of built-in types, and tests text for equality alone.
    pub fn is_portable(&self) -> bool {
        let is_plain = |it: &Function| {
            it.volatility == 'i' && !it.name.starts_with("jsonb") && !it.name.starts_with("array")
        };
        let compares_bytes = |node: &TreeNode| {
            node.number("inputcollid").is_none_or(|collation| collation == 0)
                || node
                    .number("opfuncid")
                    .is_some_and(|function| [TEXT_EQUAL, TEXT_UNEQUAL].contains(&function))
        };
        const TEXT_EQUAL: i64 = 67;
        const TEXT_UNEQUAL: i64 = 157;
        self.is_built_in()
            && !self.has("FUNCEXPR")
            && !self.has("COERCEVIAIO")
            && !self.text.contains("::reg")
            && self.reads().iter().all(|&number| number > 0)
            && self.functions.iter().all(is_plain)
            && self.nodes.iter().all(compares_bytes)
    }

    /// The settings that its value may depend on. Naming one too many costs only time.
    pub fn needs(&self) -> Needs {
        let of_locale =
            ["to_", "ts_", "current_setting", "get_current_ts", "plainto_", "phraseto_", "websearch_to_"];
        let reads_a_locale = |it: &Function| {
            !it.is_built_in
                || (it.volatility != 'i' && of_locale.iter().any(|start| it.name.starts_with(start)))
        };
        let has_money = self
            .nodes
            .iter()
            .any(|node| node.oids(|field| field.ends_with("type")).any(|ty| ty == oids::MONEY.0));
        let is_mutable = self.functions.iter().any(|it| it.volatility != 'i' || it.name == "timezone")
            || !self.nodes.iter().all(|node| PLAIN_NODES.contains(&node.tag.as_str()));
        match () {
            () if self.functions.iter().any(reads_a_locale)
                || (is_mutable && (has_money || !self.is_built_in())) =>
            {
                Needs::ALL
            }
            () if is_mutable => Needs::BUT_LOCALE,
            () => Needs::NONE,
        }
    }
}
