//! Further connections to the destination that read in the call's snapshot.

use engine::error::{Error, Result};
use engine::seam::Connection;
use engine::sql::Sql;

use super::Wire;
use super::locks::LockedTables;
use super::source::connection;

impl Wire {
    /// Begins the transaction that has one snapshot. With several jobs it shares that snapshot, which PostgreSQL allows only
    /// outside all savepoints.
    pub(super) fn take_snapshot(&self, locked: &LockedTables) -> Result<()> {
        if self.jobs.get() == 1 {
            return self.lock_again(locked);
        }
        let savepoints = std::mem::take(&mut self.transaction.borrow_mut().savepoints);
        let shared = self
            .lock_again(locked)
            .and_then(|()| sql!("SELECT pg_catalog.pg_export_snapshot()").first_text());
        self.transaction.borrow_mut().savepoints = savepoints;
        shared.map(|name| drop(self.shared_snapshot.replace(name)))
    }

    pub(super) fn open_workers(&self) -> Result<Vec<Box<dyn Connection>>> {
        let snapshot = self.shared_snapshot.borrow().as_deref().map(Sql::text);
        let snapshot = snapshot.ok_or_else(|| Error::internal("no snapshot is shared"))?;
        // The call's own connection gets the current settings only with a statement, and is about to wait.
        sql!("SELECT").run()?;
        let set = |(name, value): &(String, String)| {
            sql!(
                "pg_catalog.set_config({name}, {value}, true)",
                name = Sql::text(name),
                value = Sql::text(value)
            )
        };
        let start = [
            sql!("START TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"),
            sql!("SET TRANSACTION SNAPSHOT {snapshot}", snapshot),
            sql!("SELECT {settings}", settings = Sql::list(self.transaction.borrow().wanted.iter().map(set))),
        ];
        let worker = |_| {
            let mut worker = connection(super::connect(&self.address)?, "the destination".to_owned());
            start.iter().try_for_each(|statement| worker.send(statement)).map(|()| worker)
        };
        (0..self.jobs.get()).map(worker).collect()
    }
}
