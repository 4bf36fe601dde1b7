//! Databases on the two servers of `scripts/with-servers`, for the tests and the benchmark.

mod bridge;
mod cli;
mod cluster;
mod database;
mod folders;
mod mariadb;
mod nodes;
mod pooler;
mod proxy;
mod screen;
mod sides;

use std::io::Write;
use std::time::{Duration, Instant};

pub use bridge::{is_command, program};
pub use cli::{Cli, Ended, url};
pub use cluster::{Cluster, as_server, certificate, free_port, scratch, succeed};
pub use database::{Database, Server};
pub use folders::Folder;
pub use mariadb::MariaDb;
pub use nodes::Nodes;
pub use pooler::Pooler;
pub use proxy::Proxy;
pub use screen::{Reply, Screen};
pub use sides::Sides;

/// Waits for up to a minute.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happens that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A number from the environment, so that a long run is a short one with other numbers.
pub fn number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[expect(clippy::explicit_write, reason = "past the runner's capture, so that no skip is silent")]
pub fn skip(what: &str) {
    let test = std::thread::current();
    writeln!(std::io::stderr(), "{} skips what needs {what}", test.name().unwrap_or("a test")).unwrap();
}
