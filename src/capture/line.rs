//! A second connection to a source, for the few things that capture writes there.

use crate::error::{Code, Result};
use crate::model::Json;
use crate::pg::{self, Connection};
use crate::sql::Sql;

/// Writers queue behind a lock that is waited for. Just over the usual `deadlock_timeout`, which is when
/// autovacuum gives way.
pub const BRIEFLY: &str = "1200ms";
const TRIES: usize = 8;

pub struct Line(Connection);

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

/// Tries again while `work` times out on a lock, and lets the writers that it held up go on in between.
pub fn patiently(mut work: impl FnMut() -> Result<()>) -> Result<()> {
    for _ in 1..TRIES {
        match pg::subtransaction(&mut work)? {
            Err(error) if error.is(Code::ERRCODE_LOCK_NOT_AVAILABLE) || error.is_race() => {
                sql!("SELECT pg_sleep(0.3)").run()?;
            }
            done => return done,
        }
    }
    work()
}

impl Line {
    pub fn open(server: &str) -> Result<Self> {
        pg::dial(server)?.finish().map(Self)
    }

    /// Runs a `transaction`, and returns what its last statement does. It is of use after an error too.
    pub fn run(&mut self, transaction: &[Sql]) -> Result<Json> {
        self.0.forgive();
        transaction.iter().try_for_each(|statement| self.0.send(statement))?;
        Ok(Json(pg::texts(&self.0.before_commit()?)?.concat()))
    }

    /// A query for one text, in a transaction that is on the source's own disk when this returns.
    pub fn ask(&mut self, query: Sql) -> Result<Json> {
        self.run(&transaction("5s", [sql!("SET LOCAL synchronous_commit = local"), query]))
    }
}
