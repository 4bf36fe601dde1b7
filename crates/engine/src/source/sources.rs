//! The sources of one call: each is opened once, and only when it is needed.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::local::Local;
use super::local_ids::known::{IdStore, Ids};
use super::mapping::parts::{Dictionary, Renames};
use super::on_path::OnPath;
use super::queue::Queue;
use super::server;
use super::server::{Open, Server};
use super::under_settings::UnderSettings;
use crate::error::{Code, Error, Result};
use crate::model::{
    Catalog, Entity, Entries, FrozenIds, IdMemory, Origin, Relation, RelationName, Source, Table, TakenIds,
    ViewConfig,
};
use crate::session;
use crate::session::Spool;
use crate::session::expression::tables_read;
use crate::sql::Sql;

/// Gives an id to each new row of a table with local ids. It takes a spool of `key`, and returns a spool of `key, id`,
/// all as text.
pub type NewIds<'a> = &'a dyn Fn(&Table, &Spool, &TakenIds) -> Result<Spool>;

/// Describes the query that a table is compared with, where it has a query instead of a source's table.
pub type QueryRelation = fn(&Table, &ViewConfig, &Open) -> Result<Relation>;

/// What the sources are read for.
#[derive(Clone, Copy)]
pub enum Use<'a> {
    /// To try the queries, for no rows.
    Trial,
    /// To look without storing anything, so new rows need no real ids.
    Look,
    Run(NewIds<'a>),
}

pub struct Sources<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) purpose: Use<'a>,
    overrides: Origin,
    /// Every table that the call may read from each server.
    wanted: BTreeMap<Server, Vec<RelationName>>,
    /// The entities that each server may still be read for.
    readers: RefCell<BTreeMap<Server, HashSet<usize>>>,
    open: RefCell<BTreeMap<Server, Result<Rc<Visit>>>>,
    queue: RefCell<Queue>,
    /// The servers that have been read and closed.
    done: RefCell<Vec<String>>,
    read_dictionary: fn(&str) -> Result<Entries>,
    query_relation: QueryRelation,
    dictionaries: RefCell<HashMap<String, Rc<Dictionary>>>,
    /// The files that get another name here, by the table's index.
    pub(crate) file_renames: RefCell<HashMap<usize, Renames>>,
    pub(crate) id_store: IdStore,
    /// What is to be remembered of local ids from now on, by the table's index.
    pub(crate) memories: RefCell<BTreeMap<usize, IdMemory>>,
    /// The origin under which the base and the ids of a release or a folder are remembered.
    frozen_origin: Option<String>,
    /// What the release or the folder says of its ids, by the table's index.
    pub(crate) frozen_ids: HashMap<usize, FrozenIds>,
    /// A bundle's name, and its tables by their index. They stand in for every source.
    pub(crate) frozen: Option<(String, HashMap<usize, Rc<Relation>>)>,
}

/// An open source, with what has been worked out from its rows, by the table's index.
pub(crate) struct Visit {
    pub open: Open,
    /// The rows that were copied here, by the table's index and the query that has read them.
    pub staged: RefCell<HashMap<(usize, String), Sql>>,
    /// Each table's local ids, by the table's index. An entry is `None` while they are being worked out.
    pub ids: RefCell<HashMap<usize, Option<Rc<Ids>>>>,
}

/// The tables that the filter's subqueries read, which are in this database. A filter that no longer fits its table
/// gives none here, and fails where it is used.
fn read_by_filter(table: &Table) -> Result<Vec<RelationName>> {
    let Some(filter) = table.config.options.filter.as_ref().filter(|filter| filter.contains("SELECT")) else {
        return Ok(Vec::new());
    };
    sql!(
        "SELECT n.nspname AS schema, c.relname AS name FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
         WHERE c.oid = ANY ({tables}::oid[])",
        tables = Sql::ints(session::subtransaction(|| tables_read(table.oid(), filter))?.unwrap_or_default())
    )
    .catalog_rows()
}

impl<'a> Sources<'a> {
    /// Locks the tables of the sources in this database, so it must be called before the snapshot is pinned.
    pub fn new(
        catalog: &'a Catalog,
        overrides: Origin,
        purpose: Use<'a>,
        read_dictionary: fn(&str) -> Result<Entries>,
        query_relation: QueryRelation,
        id_store: IdStore,
    ) -> Result<Self> {
        let (mut wanted, mut readers) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, HashSet<_>>::new());
        for table in &catalog.tables {
            let origin = overrides.over(&catalog.entity_of(table).config);
            let names = match &table.config.view {
                Some(view) => view.tables.iter().map(|table| table.0.clone()).collect(),
                None => origin.names(&table.relation.name, table.config.options.source_table.as_deref())?,
            };
            for name in read_by_filter(table)? {
                wanted.entry(None).or_default().push(name);
            }
            readers.entry(origin.server.clone()).or_default().insert(table.entity);
            wanted.entry(origin.server).or_default().extend(names);
        }
        wanted.get(&None).map_or(Ok(()), |names| server::lock_local(names))?;
        let (open, queue, done, dictionaries) = Default::default();
        Ok(Self {
            catalog,
            purpose,
            overrides,
            wanted,
            readers: readers.into(),
            open,
            queue,
            done,
            read_dictionary,
            query_relation,
            dictionaries,
            file_renames: RefCell::default(),
            id_store,
            memories: RefCell::default(),
            frozen_origin: None,
            frozen_ids: HashMap::new(),
            frozen: None,
        })
    }

    /// Makes a bundle's tables the source of every entity. The catalog's entities must have no source of their own.
    pub fn with_frozen(self, name: String, tables: HashMap<usize, Rc<Relation>>) -> Self {
        Self { frozen: Some((name, tables)), ..self }
    }

    pub fn remembered_as(self, origin: String, frozen_ids: HashMap<usize, FrozenIds>) -> Self {
        Self { frozen_origin: Some(origin), frozen_ids, ..self }
    }

    /// Whether the source has only some of a table's rows, as a release does.
    pub(crate) fn is_partial(&self) -> bool {
        self.frozen.is_some() && self.overrides.folder.is_none()
    }

    /// Names the origin of the entity's rows in what is stored for it. `None` if the call has named another source.
    pub fn origin_name(&self, entity: &Entity) -> Option<String> {
        self.frozen_origin.clone().or_else(|| self.is_own(entity).then(|| entity.origin_name()))
    }

    pub(crate) fn reads_rows(&self) -> bool {
        !matches!(self.purpose, Use::Trial)
    }

    /// Opens a server for a query that reads none of its tables, and closes it again.
    pub fn briefly<T>(server: &str, look: impl FnOnce(&dyn Source) -> Result<T>) -> Result<T> {
        let source = server::open(&Some(server.to_owned()), &[])?.source;
        look(&*source).inspect(|_| source.finish())
    }

    /// Opens a server with those of the named tables that it has, for a brief look.
    pub fn with_tables<T>(
        server: &Server,
        names: &[RelationName],
        look: impl FnOnce(&dyn Source, &HashMap<RelationName, Rc<Relation>>) -> Result<T>,
    ) -> Result<T> {
        let open = server::open(server, names)?;
        look(&*open.source, &open.relations).inspect(|_| open.source.finish())
    }

    pub fn origin(&self, entity: &Entity) -> Origin {
        self.overrides.over(&entity.config)
    }

    /// Whether the entity's rows come from the source that it was set up with.
    pub fn is_own(&self, entity: &Entity) -> bool {
        let Origin { server, schema, .. } = self.origin(entity);
        self.frozen.is_none()
            && (server, schema) == (entity.config.source.clone(), entity.config.source_schema.clone())
    }

    /// Whether the entity's foreign server leads back to this database.
    pub fn is_this_database(&self, entity: &Entity) -> Result<bool> {
        Ok(self.visit(entity.place())?.open.is_this_database)
    }

    pub(crate) fn server(&self, entity: usize) -> Server {
        self.overrides.over(&self.catalog.entities[entity].config).server
    }

    pub(crate) fn visit(&self, entity: usize) -> Result<Rc<Visit>> {
        let visit = |server: &Server| {
            let open = match server {
                Some(name) => self.queue.borrow_mut().open(name, &self.wanted[server]),
                None if let Some((name, _)) = &self.frozen => Ok(Open {
                    source: Rc::new(Local::Staged(name.clone())),
                    relations: HashMap::new(),
                    is_this_database: false,
                }),
                None => server::open(server, &self.wanted[server]),
            }?;
            Ok(Rc::new(Visit { open, staged: RefCell::default(), ids: RefCell::default() }))
        };
        self.open.borrow_mut().entry(self.server(entity)).or_insert_with_key(visit).clone()
    }

    /// Says which entities will be read, in that order.
    pub fn expect(&self, entities: impl IntoIterator<Item = usize>) {
        let servers = entities.into_iter().map(|entity| self.server(entity)).unique();
        let tables = |server: Server| Some((server.clone()?, self.wanted[&server].clone()));
        self.queue.replace(Queue::of(servers.filter_map(tables)));
    }

    pub fn connect(&self, entity: &Entity) -> Result<()> {
        self.visit(entity.place()).map(drop)
    }

    /// Runs `work` so that the entity's source keeps its snapshot if it fails. After the outer `Err` the connection
    /// is lost, and the next use makes another. A source that could not be opened is not tried twice.
    pub fn attempt<T>(&self, entity: &Entity, mut work: impl FnMut() -> Result<T>) -> Result<Result<T>> {
        let mut result = None;
        let tried = self.visit(entity.place())?.open.source.attempt(&mut || {
            result = Some(work()?);
            Ok(None)
        });
        let tried =
            tried.inspect_err(|_| drop(self.open.borrow_mut().remove(&self.server(entity.place()))))?;
        Ok(tried.map(|_| result.expect("the work succeeded")))
    }

    /// Says that the entity will not be read again. Its server is let go with its last entity, lest a call
    /// over hundreds hold them all.
    pub fn release(&self, entity: &Entity) -> Result<()> {
        let server = self.server(entity.place());
        let mut readers = self.readers.borrow_mut();
        let readers = readers.entry(server.clone()).or_default();
        if readers.remove(&entity.place())
            && readers.is_empty()
            && let Some(Ok(visit)) = self.open.borrow_mut().remove(&server)
        {
            visit.open.close()?;
            self.done.borrow_mut().extend(server);
        }
        Ok(())
    }

    /// Disconnects, and returns the servers that were read.
    pub fn finish(self) -> Result<Vec<String>> {
        let open = self.open.into_inner();
        open.values().flatten().try_for_each(|visit| visit.open.close())?;
        Relation::require_names(
            self.catalog.tables.iter().map(|table| &*table.relation),
            Sql::column_of_texts,
        )?;
        Ok(open
            .into_keys()
            .flatten()
            .chain(self.done.into_inner())
            .chain(self.frozen.map(|frozen| frozen.0))
            .sorted()
            .collect())
    }

    pub(crate) fn dictionary(&self, name: &str) -> Result<Rc<Dictionary>> {
        Ok(match self.dictionaries.borrow_mut().entry(name.to_owned()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                new.insert(Rc::new(Dictionary::new(name, (self.read_dictionary)(name)?))).clone()
            }
        })
    }

    /// The server of the table's source, in this call's snapshot and without the entity's settings.
    pub fn source(&self, table: &Table) -> Result<Rc<dyn Source>> {
        Ok(self.visit(table.entity)?.open.source.clone())
    }

    /// The table's source as its own queries need it: under the entity's settings, and on a view's `search_path`.
    pub(crate) fn reader(&self, table: &Table) -> Result<Rc<dyn Source>> {
        let is_remote = self.server(table.entity).is_some();
        let source = UnderSettings::of(self.source(table)?, &self.reading_settings(table)?, is_remote)?;
        let Some(view) = &table.config.view else { return Ok(source) };
        Ok(Rc::new(OnPath::new(source, &view.path)?))
    }

    /// What the table is compared with.
    pub fn relation(&self, table: &Table) -> Result<Rc<Relation>> {
        let (entity, Visit { open, .. }) = (self.catalog.entity_of(table), &*self.visit(table.entity)?);
        if let Some((_, tables)) = &self.frozen {
            return tables
                .get(&table.index)
                .cloned()
                .ok_or_else(|| Error::internal("the bundle lacks a table"));
        }
        if let Some(view) = &table.config.view {
            return (self.query_relation)(table, view, open).map(Rc::new);
        }
        let origin = self.overrides.over(&entity.config);
        if origin.is_none() {
            return Err(Error::invalid(format!("entity \"{}\" has no source", entity.name()))
                .detail(format!("Table {} would be compared with itself.", table.shown()))
                .hint("Pass a foreign server as source, or a schema of this database as source_schema."));
        }
        let names = origin.names(&table.relation.name, table.config.options.source_table.as_deref())?;
        let Some(relation) = names.iter().find_map(|name| open.relations.get(name)) else {
            let RelationName { schema, name } = &names[names.len() - 1];
            let message = format!("table \"{schema}.{name}\" does not exist in {}", open.source.shown());
            return Err(Error::new(Code::UndefinedTable, message)
                .detail(format!("Entity \"{}\" compares it with table {}.", entity.name(), table.shown()))
                .hint("If it has another name there, pass source_schema or source_table."));
        };
        if open.is_this_database && relation.oid == table.oid() {
            return Err(Error::invalid(format!("table {} would be compared with itself", table.shown()))
                .hint("Pass a foreign server of another database as source, or another schema as source_schema."));
        }
        Ok(relation.clone())
    }
}
