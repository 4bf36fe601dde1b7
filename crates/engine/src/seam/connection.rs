//! A connection to another server: a source, or a neighbour in a tree.

use super::batch::Batch;
use crate::error::Result;
use crate::sql::Sql;

/// A connection that is being made.
pub trait Dialing {
    /// Goes on as far as it can without waiting, and says whether `finish` would return at once.
    fn is_over(&mut self) -> bool;

    fn finish(self: Box<Self>) -> Result<Box<dyn Connection>>;
}

/// A connection that can have several statements in flight. Dropping it ends the server's transaction.
pub trait Connection {
    /// Sets how an error names the server if the connection breaks, such as `source "design"`.
    fn set_name(&mut self, name: String);

    /// Says that many rows are on their way, so that it pays to let them gather before each read.
    fn set_streaming(&mut self, is_streaming: bool);

    /// The server's version, as `server_version_num` has it.
    fn version(&self) -> i32;

    /// Whether the server has hung up. It does not wait.
    fn has_ended(&self) -> bool;

    /// How many statements were sent whose results have not been read.
    fn in_flight(&self) -> usize;

    /// Queues one statement, whose rows will come in binary form.
    fn send(&mut self, statement: &Sql) -> Result<()>;

    /// Queues a statement with a `bytea` as `$1`, which as text would be twice as long.
    fn send_with(&mut self, statement: &Sql, bytes: &[u8]) -> Result<()>;

    /// Queues a statement that the server may refuse.
    fn try_send(&mut self, statement: &Sql) -> Result<()>;

    /// Lets every statement that is in flight fail without an error here.
    fn forgive(&mut self);

    /// Returns when all that was queued is on its way, so that the server can work while we do.
    fn flush(&mut self) -> Result<()>;

    /// The rows of the oldest statement in flight.
    fn receive(&mut self, batch: &mut Batch) -> Result<()>;

    /// Reads and forgets results until only the newest `keep` statements are in flight.
    fn skip(&mut self, keep: usize) -> Result<()> {
        while self.in_flight() > keep {
            self.receive(&mut Batch::default())?;
        }
        Ok(())
    }

    /// The rows of the newest statement in flight.
    fn last(&mut self) -> Result<Batch> {
        let mut batch = Batch::default();
        self.skip(1)?;
        self.receive(&mut batch).map(|()| batch)
    }

    /// Waits for the newest statement, a COMMIT, to succeed, and returns the rows of the statement before it.
    fn before_commit(&mut self) -> Result<Batch> {
        let mut answer = Batch::default();
        self.skip(2)?;
        self.receive(&mut answer)?;
        self.skip(0).map(|()| answer)
    }
}
