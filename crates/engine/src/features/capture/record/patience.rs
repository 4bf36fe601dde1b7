//! Takes locks without holding an application's writers up for long.

use crate::error::{Code, Result};
use crate::session;

/// How long to wait for a lock. The wait is short because writers queue behind it. It is just over the usual
/// `deadlock_timeout`, which is when autovacuum gives way.
pub const BRIEFLY: &str = "1200ms";
const TRIES: usize = 8;

/// Tries again while `work` times out on a lock, and lets the writers that it held up go on in between.
pub fn patiently(mut work: impl FnMut() -> Result<()>) -> Result<()> {
    for _ in 1..TRIES {
        match session::subtransaction(&mut work)? {
            Err(error) if error.is(Code::LockNotAvailable) || error.is_race() => {
                sql!("SELECT pg_sleep(0.3)").run()?;
            }
            done => return done,
        }
    }
    work()
}
