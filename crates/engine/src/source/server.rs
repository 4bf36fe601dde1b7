//! Opens a source: locks its tables, takes its snapshot, and describes them.

use std::collections::HashMap;
use std::rc::Rc;

use serde::Deserialize;

use super::local::Local;
use super::remote::Remote;
use crate::error::{Code, Error, Result};
use crate::model::{Description, Relation, RelationName, Source};
use crate::session;
use crate::session::{Batch, CATALOG_SETTINGS, Dialing, Json, progress};
use crate::sql::Sql;
use crate::words::Phase;

/// The name of a foreign server, or `None` for this database.
pub type Server = Option<String>;

type SourceRelations = HashMap<RelationName, Rc<Relation>>;

pub struct Open {
    pub source: Rc<dyn Source>,
    pub relations: SourceRelations,
    pub is_this_database: bool,
}

impl Open {
    /// Closes the source. Fails unless all queries have read the very tables that were described.
    pub fn close(&self) -> Result<()> {
        if self.relations.is_empty() {
            self.source.finish();
        }
        Relation::require_names(self.relations.values().map(|it| &**it), |query| {
            self.source.finish_after(query)
        })
    }
}

/// A server on its way to being open. It works on each step while we do something else.
pub enum Opening {
    Dialing(Box<dyn Dialing>),
    /// The server has been asked which tables to lock.
    Listing(Remote),
    Describing(Remote),
}

#[derive(Deserialize)]
struct Answer {
    identity: [String; 2],
    /// A table that was made, or got another file, between the snapshot and its lock.
    rewritten: Option<String>,
    relations: Vec<Description>,
}

/// Which database this is, and its encoding.
const IDENTITY: &str =
    "ARRAY[concat(pg_postmaster_start_time(), current_database()), current_setting('server_encoding')]";

pub fn lock_local(names: &[RelationName]) -> Result<()> {
    Locks::of(&here(&lockable(names))?)?.statements().try_for_each(|statement| statement.run())
}

pub fn open(server: &Server, names: &[RelationName]) -> Result<Open> {
    match server {
        Some(name) => Opening::Dialing(session::dial(name)?).finish(name, names),
        None => Ok(Open {
            relations: described(&here(&describe(names, session::version(), false))?, None)?.1,
            source: Rc::new(Local::Schema),
            is_this_database: true,
        }),
    }
}

fn here(query: &Sql) -> Result<Batch> {
    session::with_settings(&CATALOG_SETTINGS, || query.to_batch())
}

impl Opening {
    /// Waits for the step under way, and starts the next.
    pub fn step(self, name: &str, names: &[RelationName]) -> Result<Self> {
        // Locks come before the snapshot, or a table that is truncated and reloaded in between
        // would read as empty. Asking what to lock takes a snapshot, hence two transactions.
        let list = |remote: Remote| {
            remote.ask_apart(&CATALOG_SETTINGS, &lockable(names)).map(|()| Self::Listing(remote))
        };
        let start = |remote: Remote| {
            let locks = Locks::of(&remote.answer(&[])?)?;
            remote.run(&sql!("COMMIT"))?;
            remote.begin(locks.statements())?;
            remote
                .ask(&CATALOG_SETTINGS, &describe(names, remote.version(), !locks.late.is_empty()))
                .map(|()| Self::Describing(remote))
        };
        match self {
            Self::Dialing(dialing) => list(Remote::new(name, dialing.finish()?)),
            Self::Listing(remote) => start(remote),
            Self::Describing(_) => Ok(self),
        }
        .map_err(|error| unreadable(name, error))
    }

    pub fn finish(mut self, name: &str, names: &[RelationName]) -> Result<Open> {
        progress::start(Phase::Connect, None, None);
        let mut remote = loop {
            match self {
                Self::Describing(remote) => break remote,
                _ => self = self.step(name, names)?,
            }
        };
        let (theirs, relations) = remote
            .answer(&CATALOG_SETTINGS)
            .and_then(|answer| described(&answer, Some(&remote)))
            .map_err(|error| unreadable(name, error))?;
        let ours = sql!("SELECT unnest({identity})", identity = IDENTITY).column_of_texts()?;
        remote.has_our_encoding = theirs[1] == ours[1];
        Ok(Open { relations, is_this_database: theirs[0] == ours[0], source: Rc::new(remote) })
    }
}

fn unreadable(name: &str, error: Error) -> Error {
    error.during(format!("could not read source \"{name}\""))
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

/// A query for those of the tables that can be locked. A missing or forbidden table is no error until the call needs
/// it.
fn lockable(names: &[RelationName]) -> Sql {
    sql!(
        "SELECT json_build_array(format('%I.%I', n.nspname, c.relname), has_table_privilege(c.oid, 'SELECT'))::text
         FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
         WHERE {named} AND c.relkind IN ('r', 'p', 'v')
           AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
         ORDER BY c.oid",
        named = named(names)
    )
}

#[derive(Default)]
struct Locks {
    early: Vec<Sql>,
    /// The queries that lock tables with grants on columns alone. Only a query can lock such a table, and a query takes
    /// the snapshot first.
    late: Vec<Sql>,
}

impl Locks {
    fn of(lockable: &Batch) -> Result<Self> {
        let mut locks = Self::default();
        for row in session::texts(lockable)? {
            let (table, may_lock): (Sql, bool) = Json(row).parse()?;
            if may_lock { &mut locks.early } else { &mut locks.late }.push(table);
        }
        Ok(locks)
    }

    fn statements(&self) -> impl Iterator<Item = Sql> {
        let early = sql!("LOCK {tables} IN ACCESS SHARE MODE", tables = Sql::list(&self.early));
        let late = self.late.iter().map(|table| sql!("SELECT FROM {table} LIMIT 0", table));
        (!self.early.is_empty()).then_some(early).into_iter().chain(late)
    }
}

fn describe(names: &[RelationName], version: i32, is_locked_late: bool) -> Sql {
    let rewritten = sql!(
        "(SELECT min(l.relation::regclass::text) FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation
          WHERE l.pid = pg_backend_pid()
            AND (c.oid IS NULL OR c.relkind = 'r' AND c.relfilenode NOT IN (0, pg_relation_filenode(c.oid))))"
    );
    sql!(
        "SELECT json_build_object('identity', {identity}, 'rewritten', {rewritten},
                                  'relations', ARRAY(SELECT r FROM ({relations}) r))::text",
        identity = IDENTITY,
        rewritten = is_locked_late.then_some(rewritten),
        relations = Description::query(&named(names), version)
    )
}

fn described(answer: &Batch, source: Option<&dyn Source>) -> Result<([String; 2], SourceRelations)> {
    let Answer { identity, rewritten, relations } = Json(session::texts(answer)?.concat()).parse()?;
    if let Some(table) = rewritten {
        return Err(Error::new(
            Code::SerializationFailure,
            format!("Table {table} was truncated or replaced just now."),
        )
        .hint("Try again. With SELECT on the whole table there, the call would wait instead."));
    }
    let relations = Description::complete(relations, source)?;
    Ok((identity, relations.into_iter().map(|relation| (relation.name.clone(), Rc::new(relation))).collect()))
}
