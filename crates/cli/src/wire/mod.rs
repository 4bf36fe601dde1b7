//! The engine's `Session` over a connection, for a destination that has no extension.
//!
//! Every statement runs at the destination, where its types and collations are. The rows between two statements are held
//! here. `docs/architecture.md` says where this host must differ from the extension.

mod codec;
mod converter;
mod exchange;
mod expression;
mod facts;
mod locks;
mod node_tree;
mod order;
mod row;
mod scopes;
mod side_by_side;
mod source;
mod spools;
mod statements;
mod store;
mod transaction;
mod types;
mod workers;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, CString};
use std::rc::Rc;

use engine::error::{Code, Error, Result};
use engine::seam::*;
use engine::sql::Sql;
use exchange::Remainder;
pub use exchange::{DEFERRED_HINT, LOST_HINT};
use serde::Deserialize;
use transaction::Transaction;

use crate::libpq::{Address, Pipeline, c_string};
use crate::terminal;

thread_local! {
    static WIRE: Cell<Option<&'static Wire>> = const { Cell::new(None) };
}

/// The session that the engine is using.
fn wire() -> &'static Wire {
    WIRE.get().expect("the command has connected")
}

#[derive(Default, Deserialize)]
pub struct Login {
    role: RoleOid,
    /// The roles that the session can become, with their names.
    memberships: HashMap<RoleOid, String>,
    /// The owner of the schema `syncunit`.
    keeper: Option<RoleOid>,
    /// Whether that schema was made by the command.
    pub has_state: bool,
    pub extension_schema: Option<Sql>,
    encoding: String,
    /// Whether the database's own collation orders text as its bytes are ordered.
    orders_by_bytes: bool,
    can_watch_its_client: bool,
    has_temporary_tables: bool,
    /// Whether any column has a collation of its own.
    has_collations: bool,
    /// Whether any column has a type without a binary form.
    has_text_only_types: bool,
    lock_timeout: String,
    has_idle_timeout: bool,
    keep_runs: String,
    keep_applied: String,
}

pub struct Wire {
    address: Address,
    sources: BTreeMap<String, Address>,
    pipeline: RefCell<Pipeline>,
    transaction: RefCell<Transaction>,
    /// The rest of the statement that is running, if one is.
    running: RefCell<Option<Rc<RefCell<Option<Remainder>>>>>,
    traffic: side_by_side::Traffic,
    pub login: Login,
    /// The owner of syncunit's tables, once they exist.
    pub keeper: Cell<Option<RoleOid>>,
    role: Cell<RoleOid>,
    pub jobs: Cell<usize>,
    /// The name under which other connections can take the lasting snapshot.
    shared_snapshot: RefCell<Option<String>>,
    /// The session's own values for the settings that a call changes.
    callers_settings: RefCell<BTreeMap<&'static CStr, CString>>,
    progress: Cell<Progress>,
    types: types::Types,
    type_names: RefCell<HashMap<(TypeOid, i32), Sql>>,
    collation_names: RefCell<HashMap<CollationOid, Option<String>>>,
    own_relations: RefCell<Option<Rc<[facts::OwnRelation]>>>,
    defaults: RefCell<HashMap<TableOid, Rc<[expression::ColumnDefault]>>>,
    /// For each `xmin` that was asked about, whether it is this transaction's.
    own_transactions: RefCell<HashMap<i64, bool>>,
}

fn connect(address: &Address) -> Result<Pipeline> {
    Pipeline::connect(address, terminal::report).map_err(|error| {
        error
            .during("could not connect to the destination")
            .hint("Check --to. A password belongs in PGPASSWORD or ~/.pgpass.")
    })
}

fn install(wire: Wire) -> &'static Wire {
    let wire = Box::leak(Box::new(wire));
    WIRE.set(Some(wire));
    engine::session::set_host(wire);
    wire
}

impl Wire {
    fn new(address: &Address, sources: BTreeMap<String, Address>, pipeline: Pipeline, login: Login) -> Self {
        Self {
            address: address.clone(),
            sources,
            pipeline: pipeline.into(),
            transaction: RefCell::default(),
            running: RefCell::default(),
            traffic: side_by_side::Traffic::default(),
            keeper: login.keeper.into(),
            role: login.role.into(),
            jobs: 1.into(),
            shared_snapshot: RefCell::default(),
            login,
            callers_settings: RefCell::default(),
            progress: Cell::default(),
            types: types::Types::default(),
            type_names: RefCell::default(),
            collation_names: RefCell::default(),
            own_relations: RefCell::default(),
            defaults: RefCell::default(),
            own_transactions: RefCell::default(),
        }
    }

    /// Connects, and becomes the engine's host.
    pub fn open(address: &Address, sources: BTreeMap<String, Address>) -> Result<&'static Self> {
        let pipeline = connect(address)?;
        if pipeline.version() < 140_000 {
            return Err(Error::unsupported("the destination is older than PostgreSQL 14")
                .hint("It can still be a source."));
        }
        let mut wire = Self::new(address, sources, pipeline, Login::default());
        let (settings, login) = wire.ask_who_we_are()?;
        (wire.keeper, wire.role, wire.callers_settings) =
            (login.keeper.into(), login.role.into(), settings.into());
        wire.login = login;
        Ok(install(wire))
    }

    /// The command orders text by its bytes in UTF-8, and only these encodings order their own bytes alike.
    pub fn require_encoding(&self) -> Result<()> {
        match self.login.encoding.as_str() {
            "UTF8" | "LATIN1" => Ok(()),
            other => Err(Error::unsupported(format!("the destination's encoding is {other}"))
                .hint("Without the extension it must be UTF8 or LATIN1.")),
        }
    }

    fn ask_who_we_are(&self) -> Result<(BTreeMap<&'static CStr, CString>, Login)> {
        let names = FIXED_SETTINGS.iter().chain(&LOCAL_SETTINGS).map(|it| it.0).chain(DEFAULT_SETTINGS);
        let asked = names.clone().map(|name| {
            sql!("pg_catalog.current_setting({name})", name = Sql::text(&name.to_string_lossy()))
        });
        let values = self.batch(&sql!("SELECT {asked}", asked = Sql::list(asked)))?;
        let value =
            |(place, name)| Ok((name, c_string(&row::utf8(values.only(place).unwrap_or_default())?)?));
        let settings = names.enumerate().map(value).collect::<Result<_>>()?;

        // From PostgreSQL 16 on, a role can be a member in name only.
        let becomes = if self.version() < 160_000 { "'MEMBER'" } else { "'SET'" };
        let query = sql!(
            "SELECT to_json(l)::text FROM ({login}\n) l",
            login = sql!(include_str!("login.sql"), becomes)
        );
        let login = self.as_fixed(|| self.batch(&query))?;
        let login = serde_json::from_slice(login.only(0).unwrap_or_default());
        Ok((settings, login.map_err(|error| Error::internal(format!("unexpected row: {error}")))?))
    }

    /// Runs `work` under the settings of a call, and commits unless it fails.
    pub fn call<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.call_without_commit(work).and_then(|result| self.commit().map(|()| result))
    }

    /// Like `call`, but leaves the transaction open unless `work` fails.
    pub fn call_without_commit<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Login { lock_timeout, keep_runs, keep_applied, can_watch_its_client, .. } = &self.login;
        let settings = [
            ("lock_timeout", lock_timeout.as_str()),
            ("syncunit.keep_runs", keep_runs),
            ("syncunit.keep_applied", keep_applied),
            // With these the server ends the transaction when the command is gone, even if nothing tells it so.
            ("tcp_keepalives_idle", "30"),
            ("tcp_keepalives_interval", "5"),
        ];
        let watch = can_watch_its_client.then_some(("client_connection_check_interval", "250ms"));
        let settings =
            settings.into_iter().chain(watch).map(|(name, value)| (name.to_owned(), value.to_owned()));
        self.own_relations.take();
        self.defaults.take();
        let result = self.with_texts(settings.collect(), || self.as_fixed(work));
        self.publish(Progress::default());
        result.inspect_err(|_| drop(self.end_transaction(false)))
    }

    /// Like `call`, but takes back all that `work` has done. A compare commits around its snapshot unless the transaction
    /// has one already, so this one does.
    pub fn call_in_one_snapshot_and_roll_back<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction.borrow_mut().has_one_snapshot = true;
        let result = self.call_without_commit(work);
        self.transaction.borrow_mut().has_one_snapshot = false;
        result.and_then(|result| self.roll_back().map(|()| result))
    }

    pub fn roll_back(&self) -> Result<()> {
        self.end_transaction(false)
    }

    /// Commits. If the reply is lost, a new connection asks the server what became of the transaction.
    pub fn commit(&self) -> Result<()> {
        self.own_transactions.take();
        // The extension takes its own locks, so nothing here tells whether it has written.
        let has_written = self.login.extension_schema.is_some()
            || self
                .transaction
                .borrow()
                .held
                .iter()
                .any(|it| matches!(it, transaction::Held::Table(_, Lock::RowExclusive)));
        let ask = || sql!("SELECT pg_catalog.pg_current_xact_id_if_assigned()::pg_catalog.text").first_text();
        let id = has_written.then(ask).transpose()?.flatten();
        let committed = terminal::committing(|| self.end_transaction(true));
        match (committed, id) {
            (Err(error), Some(id)) if self.pipeline.borrow().is_broken() => {
                match self.status_of(&id).ok().flatten().as_deref() {
                    Some("committed") => Ok(()),
                    Some("aborted") => Err(error),
                    _ => Err(Error::new(
                        Code::ConnectionFailure,
                        "lost the connection to the destination during the commit",
                    )
                    .detail("Either all was applied, or nothing.")
                    .hint("Run syncunit log to see which.")),
                }
            }
            (committed, _) => committed.map_err(|error| error.or_hint(DEFERRED_HINT)),
        }
    }

    fn status_of(&self, transaction: &str) -> Result<Option<String>> {
        self.pipeline.replace(connect(&self.address)?);
        let status =
            sql!("SELECT pg_catalog.pg_xact_status({id}::pg_catalog.xid8)", id = Sql::text(transaction));
        for _ in 0..50 {
            match status.first_text()? {
                Some(status) if status == "in progress" => {
                    std::thread::sleep(std::time::Duration::from_millis(100))
                }
                status => return self.end_transaction(false).map(|()| status),
            }
        }
        Ok(None)
    }
}

impl Session for Wire {
    fn dial(&self, server: &str) -> Result<Box<dyn Dialing>> {
        let address = self.sources.get(server).ok_or_else(|| {
            Error::new(Code::UndefinedObject, format!("no connection is given for source \"{server}\""))
                .hint(format!("Pass --source {server} --from URL, or name it under [from] in syncunit.toml."))
        })?;
        Ok(Box::new(source::SourceLogin { name: server.to_owned(), address: address.clone() }))
    }

    fn jobs(&self) -> usize {
        self.jobs.get()
    }

    fn workers(&self) -> Result<Vec<Box<dyn Connection>>> {
        self.open_workers()
    }

    /// An interrupt ends the whole process, from another thread.
    fn check_interrupts(&self) {}

    fn notice(&self, report: Error) {
        terminal::notice(&report);
    }

    fn warning(&self, report: Error) {
        terminal::warning(&report);
    }

    fn progress(&self) -> Progress {
        self.progress.get()
    }

    fn publish(&self, progress: Progress) {
        self.progress.set(progress);
        terminal::show_progress(progress);
    }

    /// Only the extension can see the calls of other sessions.
    fn calls(&self) -> Vec<Progress> {
        Vec::new()
    }

    fn after_commit(&self, _work: Box<dyn FnOnce() -> Result<()>>) {
        unreachable!("only linked files have work after a commit, and they need the extension");
    }
}
