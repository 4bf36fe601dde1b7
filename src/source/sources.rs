//! The sources of one call: each is opened once, and only when it is needed.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::local::Local;
use super::pair;
use super::remote::Remote;
use crate::error::{Code, Error, Result};
use crate::model::{
    Catalog, Entity, EntityConfig, Phase, Relation, RelationName, Sketching, Source, Table, TablePair, Traits,
};
use crate::pg::{self, progress};
use crate::sql::Sql;

/// Where an entity's tables are read. As an override, an empty string means "none".
#[derive(Clone, Default)]
pub struct Origin {
    pub server: Option<String>,
    pub schema: Option<String>,
}

struct Open {
    source: Rc<dyn Source>,
    relations: HashMap<RelationName, Rc<Relation>>,
    is_this_database: bool,
}

type Server = Option<String>;

pub struct Sources {
    overrides: Origin,
    /// Every table that the call may read from each server.
    wanted: BTreeMap<Server, Vec<RelationName>>,
    open: RefCell<BTreeMap<Server, Result<Rc<Open>>>>,
}

impl Origin {
    /// The entity's origin, with what is set here in its place.
    pub fn over(&self, entity: &EntityConfig) -> Self {
        let pick = |ours: &Option<String>, its: &Option<String>| {
            ours.clone().or(its.clone()).filter(|s| !s.is_empty())
        };
        Self { server: pick(&self.server, &entity.source), schema: pick(&self.schema, &entity.source_schema) }
    }

    /// The names that a table may have at the source, the likeliest first.
    pub fn names(&self, table: &RelationName, source_table: Option<&str>) -> Result<Vec<RelationName>> {
        let schema = self.schema.as_ref().unwrap_or(&table.schema);
        let name =
            |schema: &str, name: &str| RelationName { schema: schema.to_owned(), name: name.to_owned() };
        let Some(typed) = source_table else { return Ok(vec![name(schema, &table.name)]) };
        let mut names = vec![name(schema, typed)];
        match pg::split_name(typed)?.as_deref() {
            Some([table]) => names.push(name(schema, table)),
            Some([schema, table]) => names.push(name(schema, table)),
            _ => {}
        }
        Ok(names)
    }
}

impl Sources {
    /// Locks the local sources' tables, so it must come before the snapshot is pinned.
    pub fn new(catalog: &Catalog, overrides: Origin) -> Result<Self> {
        let mut wanted = BTreeMap::<_, Vec<_>>::new();
        for table in &catalog.tables {
            let origin = overrides.over(&catalog.entity_of(table).config);
            let names = origin.names(&table.relation.name, table.config.source_table.as_deref())?;
            wanted.entry(origin.server).or_default().extend(names);
        }
        if let Some(names) = wanted.get(&None) {
            lock(&Local, &lockable(&Local, names)?)?;
        }
        Ok(Self { overrides, wanted, open: RefCell::default() })
    }

    /// Which of these names a source has.
    pub fn existing(server: &Server, names: &[RelationName]) -> Result<Vec<RelationName>> {
        let open = open(server, names)?;
        open.source.finish();
        Ok(open.relations.into_keys().collect())
    }

    fn open(&self, entity: &Entity) -> Result<Rc<Open>> {
        let server = self.overrides.over(&entity.config).server;
        let mut all = self.open.borrow_mut();
        all.entry(server).or_insert_with_key(|server| open(server, &self.wanted[server]).map(Rc::new)).clone()
    }

    pub fn source(&self, entity: &Entity) -> Result<Rc<dyn Source>> {
        Ok(self.open(entity)?.source.clone())
    }

    /// After an error its transaction is dead, so the next use connects again. A source that
    /// could not be opened is not tried twice.
    pub fn discard(&self, entity: &Entity) {
        let server = self.overrides.over(&entity.config).server;
        self.open.borrow_mut().retain(|name, open| *name != server || open.is_err());
    }

    /// Disconnects, and returns the servers that were read.
    pub fn finish(self) -> Vec<String> {
        let open = self.open.into_inner();
        open.values().flatten().for_each(|open| open.source.finish());
        open.into_keys().flatten().collect()
    }

    pub fn pairs(&self, entity: &Entity) -> Result<Vec<TablePair>> {
        entity.tables.iter().map(|table| self.pair(entity, table)).collect()
    }

    /// What the table is compared with.
    pub fn relation(&self, entity: &Entity, table: &Table) -> Result<Rc<Relation>> {
        let open = self.open(entity)?;
        let origin = self.overrides.over(&entity.config);
        let names = origin.names(&table.relation.name, table.config.source_table.as_deref())?;
        let Some(relation) = names.iter().find_map(|name| open.relations.get(name)) else {
            let RelationName { schema, name } = &names[names.len() - 1];
            let message = format!("table \"{schema}.{name}\" does not exist in {}", open.source.shown());
            return Err(Error::new(Code::ERRCODE_UNDEFINED_TABLE, message)
                .detail(format!("Entity \"{}\" compares it with table {}.", entity.name(), table.shown()))
                .hint("If it has another name there, pass source_schema or source_table."));
        };
        if open.is_this_database && relation.oid == table.oid() {
            return Err(Error::invalid(format!("table {} would be compared with itself", table.shown()))
                .hint("Pass a foreign server of another database as source, or another schema as source_schema."));
        }
        Ok(relation.clone())
    }

    pub fn pair(&self, entity: &Entity, table: &Rc<Table>) -> Result<TablePair> {
        let relation = &self.relation(entity, table)?;
        let parent = table.link.as_ref().map(|link| self.pair(entity, &link.parent)).transpose()?;
        pair::resolve(table, relation, parent.map(|pair| pair.source))
    }
}

fn open(server: &Server, names: &[RelationName]) -> Result<Open> {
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
