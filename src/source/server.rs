//! Opens a source: locks its tables, takes its snapshot, and describes them.

use std::collections::HashMap;
use std::rc::Rc;

use super::local::Local;
use super::remote::Remote;
use crate::error::{Error, Result};
use crate::model::{Phase, Relation, RelationName, Sketching, Source, Traits};
use crate::pg::progress;
use crate::sql::Sql;

/// `None` is this database.
pub type Server = Option<String>;

pub struct Open {
    pub source: Rc<dyn Source>,
    pub relations: HashMap<RelationName, Rc<Relation>>,
    pub is_this_database: bool,
}

pub fn lock_local(names: &[RelationName]) -> Result<()> {
    lock(&Local, &lockable(&Local, names)?)
}

pub fn open(server: &Server, names: &[RelationName]) -> Result<Open> {
    let Some(name) = server else {
        return Ok(Open {
            relations: describe(&Local, names)?,
            source: Rc::new(Local),
            is_this_database: true,
        });
    };
    progress::start(Phase::Connect, None, None);
    let mut remote = Remote::connect(name)?;
    let identity = sql!(include_str!("traits.sql"), version = Sql::text(env!("CARGO_PKG_VERSION")));
    let start = || {
        // Locks come before the snapshot, or a table that is truncated and reloaded in between
        // would read as empty. Asking what to lock takes a snapshot, hence two transactions.
        remote.begin()?;
        let tables = lockable(&remote, names)?;
        remote.run(&sql!("COMMIT"))?;
        remote.begin()?;
        lock(&remote, &tables)?;
        Ok((describe(&remote, names)?, remote.texts(&identity)?))
    };
    let (relations, theirs) =
        start().map_err(|error: Error| error.during(format!("could not read {}", remote.shown())))?;
    let ours = Local.texts(&identity)?;
    let sketching = match theirs[2].as_str() {
        "ready" => Sketching::Ready,
        "missing" => Sketching::Missing,
        "denied" => Sketching::Denied,
        _ => Sketching::OtherVersion,
    };
    remote.traits = Traits { sketching, same_encoding: theirs[1] == ours[1] };
    Ok(Open { relations, is_this_database: theirs[0] == ours[0], source: Rc::new(remote) })
}

fn named(names: &[RelationName]) -> Sql {
    sql!(
        "c.oid = ANY (ARRAY(
             SELECT (SELECT oid FROM pg_class WHERE relname = w.name
                     AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = w.schema))
             FROM unnest({schemas}::name[], {names}::name[]) w(schema, name)))
         AND c.relkind IN ('r', 'p', 'v', 'm', 'f')",
        schemas = Sql::texts(names.iter().map(|name| &name.schema)),
        names = Sql::texts(names.iter().map(|name| &name.name))
    )
}

/// A missing or forbidden table is no error until the call needs it.
fn lockable(source: &dyn Source, names: &[RelationName]) -> Result<Vec<String>> {
    source.catalog_texts(&sql!(
        "SELECT format('%I.%I', n.nspname, c.relname) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
         WHERE {named} AND c.relkind IN ('r', 'p', 'v')
           AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
         ORDER BY c.oid",
        named = named(names)
    ))
}

fn lock(source: &dyn Source, tables: &[String]) -> Result<()> {
    if tables.is_empty() {
        return Ok(());
    }
    let tables = Sql::list(tables.iter().cloned().map(Sql::from_server));
    source.run(&sql!("LOCK {tables} IN ACCESS SHARE MODE", tables))
}

fn describe(source: &dyn Source, names: &[RelationName]) -> Result<HashMap<RelationName, Rc<Relation>>> {
    let query = sql!("SELECT to_json(r.*)::text FROM ({query}) r", query = Relation::query(&named(names)));
    let parse = |json: String| {
        let relation: Relation =
            serde_json::from_str(&json).map_err(|error| Error::internal(error.to_string()))?;
        Ok((relation.name.clone(), Rc::new(relation)))
    };
    source.catalog_texts(&query)?.into_iter().map(parse).collect()
}
