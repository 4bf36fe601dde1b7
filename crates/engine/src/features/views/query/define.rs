//! Reads a view's query once, and asks its source what the names in it mean.

use std::rc::Rc;

use itertools::Itertools;
use serde::Deserialize;

use super::Parts;
use crate::error::{Code, Error, Result};
use crate::model::{RelationName, Source, ViewColumn, ViewConfig};
use crate::session;
use crate::session::expression::{Needs, OF_SETTINGS, StoredSettings};
use crate::session::{Json, Outline, Snapshot};
use crate::source::on_path::OnPath;
use crate::source::server;
use crate::source::server::Server;
use crate::source::under_settings::UnderSettings;
use crate::sql::Sql;

pub struct Definition {
    pub view: ViewConfig,
    /// The columns that tell the query's groups apart, if it has groups.
    pub groups: Vec<String>,
    pub not_null: Vec<String>,
    /// The settings that the query runs under.
    pub settings: StoredSettings,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    is_aggregate: bool,
    is_volatile: bool,
    /// Whether the function is immutable, and is built in or belongs to an extension. A user's own function may be
    /// replaced at any time.
    is_immutable: bool,
    is_built_in: bool,
}

pub fn define(
    server: &Server,
    query: &str,
    append: bool,
    search_path: &[String],
    settings: &StoredSettings,
) -> Result<Definition> {
    let outline = session::outline(query)?;
    let (path, names) = Snapshot::pin(|| {
        let source = server::open(server, &[])?.source;
        let path = if search_path.is_empty() { path(server, &*source)? } else { search_path.to_vec() };
        let names = table_names(&OnPath::new(source.clone(), &path)?, &outline)?;
        source.finish();
        Ok((path, names))
    })?;
    let query = outline.text(0..outline.tokens.len(), |place| Some(names[place].sql().as_str().to_owned()));
    let (outline, names) = (session::outline(&query)?, names.into_iter().unique().collect_vec());
    Snapshot::pin(|| {
        let open = server::open(server, &names)?;
        let settings = known_settings(&*open.source, settings, &outline)?;
        let source =
            OnPath::new(UnderSettings::of(open.source.clone(), &settings, server.is_some())?, &path)?;
        let functions = functions(&source, &outline)?;
        if let Some(Function { name, .. }) = functions.iter().find(|function| function.is_volatile) {
            let message =
                format!("It calls the volatile function {name}, so it could have another result each time.");
            return Err(Error::new(Code::InvalidObjectDefinition, message)
                .hint("Leave that out, or declare it STABLE if it is."));
        }
        let is_steady = |f: &Function| {
            f.is_immutable || (f.is_built_in && OF_SETTINGS.iter().any(|start| f.name.starts_with(start)))
        };
        let named = |wanted: &dyn Fn(&Function) -> bool| {
            functions.iter().filter(|f| wanted(f)).map(|f| f.name.clone()).collect()
        };
        let mut view = ViewConfig {
            columns: columns(&source, &Sql::from_server(query.clone()))?,
            query: query.clone(),
            path: path.clone(),
            append,
            tables: Vec::new(),
            aggregates: named(&|function| function.is_aggregate),
            unsteady: named(&|function| !is_steady(function)),
        };
        let tables: Vec<Rc<_>> = names.iter().filter_map(|name| open.relations.get(name).cloned()).collect();
        let parts = Parts::new(&view, tables.clone())?;
        let read = |place: usize| {
            let (read, mut types) = (parts.read(place), tables[place].types());
            types.retain(|name, _| read.contains(name));
            (tables[place].name.clone(), types)
        };
        let (read, groups, not_null) =
            ((0..tables.len()).map(read).collect(), parts.groups(), parts.not_null());
        view.tables = read;
        open.source.finish();
        Ok(Definition { view, groups, not_null, settings })
    })
}

/// A source need not have this server's locales, unless the query shows that it depends on one.
fn known_settings(
    source: &dyn Source,
    settings: &StoredSettings,
    outline: &Outline,
) -> Result<StoredSettings> {
    let mentions = |words: &[&str]| {
        outline.tokens.iter().any(|token| words.iter().any(|word| token.to_lowercase().contains(word)))
    };
    let mut known = Needs::NONE;
    for setting in settings.each() {
        let pairs = setting.pairs()?;
        let pairs = pairs.iter().map(|(name, value)| (*name, value.as_c_str())).collect_vec();
        let is_needed = match setting.needs() {
            Needs::MONEY => mentions(&["money", "to_number"]),
            Needs::NUMBER_FORMAT => {
                mentions(&["to_number"]) || mentions(&["9d", "9g", "0d", "0g"]) && mentions(&["to_char"])
            }
            Needs::TIME_FORMAT => mentions(&["tmmon", "tmday", "tmdy"]),
            Needs::TEXT_SEARCH => mentions(&["to_ts", "ts_headline", "@@"]),
            _ => true,
        };
        match source.attempt(&mut || source.rows(&pairs, &sql!("SELECT ''")).map(|_| None))? {
            Ok(_) => known = known | setting.needs(),
            Err(error) if is_needed => {
                return Err(error.hint("The query runs at the source under this session's settings. SET a value that the source has too."));
            }
            Err(_) => {}
        }
    }
    Ok(settings.only(known))
}

/// The `search_path` for the query: the caller's, or at another server that of the role which reads the source.
fn path(server: &Server, source: &dyn Source) -> Result<Vec<String>> {
    let schemas = "SELECT s::pg_catalog.text FROM pg_catalog.unnest(pg_catalog.current_schemas(false)) s";
    let mut path = match server {
        None => session::with_caller_settings(|_| true, || sql!(schemas).column_of_texts())?,
        Some(_) => {
            // Passing any setting makes the query run in a savepoint, after which the path is ours again.
            let reset = sql!(
                "SELECT s::text FROM pg_settings, set_config(name, reset_val, true) path,
                        unnest(CASE WHEN path IS NOT NULL THEN current_schemas(false) END) s WHERE name = 'search_path'"
            );
            session::texts(&source.rows(&[(c"jit", c"off")], &reset)?)?
        }
    };
    path.retain(|schema| !schema.starts_with("pg_"));
    Ok(path)
}

fn table_names(source: &dyn Source, outline: &Outline) -> Result<Vec<RelationName>> {
    let typed = outline.tables.iter().map(|table| match &table.schema {
        Some(schema) => Sql::qualified(schema, &table.name),
        None => Sql::name(&table.name),
    });
    let query = sql!(
        "SELECT json_build_object('schema', n.nspname, 'name', c.relname)::text
         FROM unnest({typed}) WITH ORDINALITY t(name, place) JOIN pg_class c ON c.oid = t.name::regclass
         JOIN pg_namespace n ON n.oid = c.relnamespace ORDER BY place",
        typed = Sql::texts(typed.map(|name| name.as_str().to_owned()))
    );
    source.texts(&query)?.into_iter().map(|name| Json(name).parse()).collect()
}

/// Describes the functions that the query calls. Of several with one name, the least reliable counts. The functions
/// behind operators count too, unless an operator of that name is built in.
fn functions(source: &dyn Source, outline: &Outline) -> Result<Vec<Function>> {
    let query = sql!(
        "SELECT coalesce(json_agg(f), '[]')::text FROM (
             SELECT proname AS name, bool_or(prokind = 'a') AS is_aggregate, bool_or(provolatile = 'v') AS is_volatile,
                    bool_and(oid < 16384) AS is_built_in, bool_and(provolatile = 'i' AND (oid < 16384 OR EXISTS (
                        SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')))) AS is_immutable
             FROM pg_proc p
             WHERE proname = ANY ({names}::name[]) OR oid IN (
                 SELECT oprcode FROM pg_operator
                 WHERE oprname = ANY ({operators}::name[]) AND oprname NOT IN (SELECT oprname FROM pg_operator WHERE oid < 16384))
             GROUP BY proname) f",
        operators = Sql::texts(&outline.whole.operators),
        names = Sql::texts(&outline.whole.functions)
    );
    source.json(&query)?.parse()
}

fn columns(source: &dyn Source, query: &Sql) -> Result<Vec<ViewColumn>> {
    let nulls = sql!(
        "(SELECT v.* FROM (SELECT) one LEFT JOIN (SELECT * FROM ({query}) v LIMIT 0) v ON true) v",
        query
    );
    let names = source.texts(&sql!("SELECT json_object_keys(row_to_json(v.*)) FROM {nulls}", nulls))?;
    let refuse = |message: String| {
        Err(Error::new(Code::InvalidObjectDefinition, message)
            .hint("Give each column a name of its own, with AS."))
    };
    if let Some(name) = names.iter().duplicates().next() {
        return refuse(format!("It has two columns called \"{name}\"."));
    }
    if names.is_empty() {
        return refuse("It has no columns.".to_owned());
    }
    // The `coalesce` with NULL turns a domain into its base type.
    let types = names.iter().map(|name| sql!("pg_typeof(coalesce(v.{name}, NULL))", name = Sql::name(name)));
    let types = source.texts(&sql!(
        "SELECT CASE WHEN t.typtype = 'p' OR t.typname ~ '^_?reg|^_record' THEN '' ELSE format('%s.%I', t.typnamespace::regnamespace, t.typname) END
         FROM {nulls}, unnest(ARRAY[{types}]) WITH ORDINALITY u(type, place) JOIN pg_type t ON t.oid = u.type ORDER BY place",
        nulls,
        types = Sql::list(types)
    ))?;
    let column = |(name, theirs): (String, String)| {
        let ours = sql!(
            "SELECT format_type(t.oid, -1) FROM pg_type t
             WHERE format('%s.%I', typnamespace::regnamespace, typname) = {theirs} AND typname = (parse_ident({theirs}))[2] AND typrelid = 0",
            theirs = Sql::text(&theirs)
        );
        let ours = if theirs.is_empty() { None } else { ours.first_text()? };
        Ok(ViewColumn { name, is_foreign: ours.is_none(), ty: ours.unwrap_or_else(|| "text".to_owned()) })
    };
    names.into_iter().zip(types).map(column).collect()
}
