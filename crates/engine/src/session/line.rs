//! A connection for what is written at another server: by capture at a source, or by a tree at a neighbour.

use super::current::host;
use super::json::Json;
use super::text::texts;
use crate::error::{Code, Error, Result};
use crate::seam::{Connection, Dialing};
use crate::sql::Sql;

/// Starts to connect to a foreign server, as the current role.
pub fn dial(server: &str) -> Result<Box<dyn Dialing>> {
    host().dial(server)
}

/// On how many further connections to each server the tables may be summed. The answer 1 means none.
pub fn jobs() -> usize {
    host().jobs()
}

/// Opens that many connections to the destination, which read in the held snapshot as this session would.
pub fn workers() -> Result<Vec<Box<dyn Connection>>> {
    host().workers()
}

pub fn no_such_server(name: &str) -> Error {
    Error::new(Code::UndefinedObject, format!("server \"{name}\" does not exist"))
        .hint("Create it with CREATE SERVER. For a schema of this database, pass source_schema alone.")
}

pub struct Line {
    server: String,
    connection: Box<dyn Connection>,
}

impl Line {
    pub fn open(server: &str) -> Result<Self> {
        Ok(Self { server: server.to_owned(), connection: dial(server)?.finish()? })
    }

    /// The connection, made anew if the server has ended it for idling. That is safe since nothing is kept between
    /// transactions.
    fn connected(&mut self) -> Result<&mut dyn Connection> {
        if self.connection.has_ended() {
            *self = Self::open(&self.server)?;
        }
        Ok(&mut *self.connection)
    }

    /// The statements as one transaction, which waits this long for a lock.
    pub fn transaction(patience: &'static str, statements: impl IntoIterator<Item = Sql>) -> Vec<Sql> {
        let start = [
            sql!("BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE"),
            sql!("SET LOCAL search_path = pg_catalog, pg_temp"),
            sql!("SET LOCAL client_min_messages = warning"),
            sql!("SET LOCAL lock_timeout = '{patience}'", patience),
        ];
        start.into_iter().chain(statements).chain([sql!("COMMIT")]).collect()
    }

    /// Runs a `transaction`, and returns the result of its last statement before the COMMIT. It also works after an
    /// earlier transaction has failed.
    pub fn run(&mut self, transaction: &[Sql]) -> Result<Json> {
        let connection = self.connected()?;
        connection.forgive();
        transaction.iter().try_for_each(|statement| connection.send(statement))?;
        Ok(Json(texts(&connection.before_commit()?)?.concat()))
    }

    /// A query for one text, in a transaction that is on the source's own disk when this returns.
    pub fn ask(&mut self, query: Sql) -> Result<Json> {
        self.run(&Self::transaction("5s", [sql!("SET LOCAL synchronous_commit = local"), query]))
    }

    /// Runs a query with `bytes` as `$1` in a transaction of its own, and returns the bytes that it answers with. They
    /// are only returned once the server has committed.
    pub fn trade(&mut self, query: &Sql, bytes: &[u8]) -> Result<Vec<u8>> {
        let connection = self.connected()?;
        connection.send(&sql!("BEGIN ISOLATION LEVEL READ COMMITTED"))?;
        connection.send_with(query, bytes)?;
        connection.send(&sql!("COMMIT"))?;
        let answer = connection.before_commit()?;
        Ok((!answer.is_empty()).then(|| answer.row(0).field(0)).flatten().unwrap_or_default().to_vec())
    }
}
