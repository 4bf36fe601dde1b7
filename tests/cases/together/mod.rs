//! Features in pairs. Each pair works, or is refused at set-up with the reason.

mod captured;
mod filters;
mod partitions;
mod reports;
mod restores;
mod roles;
mod routes;
mod targets;
mod undone;

use std::sync::LazyLock;

use syncunit_tests::{Cluster, Database, Folder, Server, Sides};

use crate::capture::gaps;

const NONE: [&str; 0] = [];

#[derive(Clone, Copy, Debug)]
enum Write<'a> {
    There(&'a str),
    Here(&'a str),
}

/// Two queries with the same rows once a sync is done. The first runs at the source.
#[derive(Clone, Copy)]
struct Oracle<'a>(&'a str, &'a str);

impl Write<'_> {
    #[track_caller]
    fn run(self, sides: &mut Sides) {
        println!("{self:?}");
        match self {
            Self::There(sql) => sides.source.run(sql),
            Self::Here(sql) => sides.here.run(sql),
        }
    }
}

impl<'a> Oracle<'a> {
    const fn same(query: &'a str) -> Self {
        Self(query, query)
    }

    #[track_caller]
    fn assert(self, sides: &mut Sides) {
        assert_eq!(sorted(&mut sides.here, self.1), sorted(&mut sides.source, self.0));
    }

    /// Each write is followed by a sync, and none of those falls back on a full compare. A history has a way
    /// of its own.
    #[track_caller]
    fn assert_by_log(self, sides: &mut Sides, writes: &[Write]) {
        for write in writes {
            write.run(sides);
            sync(&mut sides.here);
            self.assert(sides);
            assert!(gaps(sides).iter().all(|why| why == "it gets the captured changes"), "{:?}", gaps(sides));
        }
    }
}

#[track_caller]
fn sorted(session: &mut Database, query: &str) -> Vec<String> {
    let mut rows = session.rows(query);
    rows.sort();
    rows
}

/// Of everything, past the guard against mass deletes. It must leave nothing out.
#[track_caller]
fn sync(here: &mut Database) {
    here.let_source_win();
    let left = "SELECT entity, skipped, error FROM syncunit_sync('*', 100000) WHERE skipped > 0 OR error IS NOT NULL";
    assert_eq!(here.rows(left), NONE);
}

/// Starts capture, and makes the first sync.
#[track_caller]
fn capture(sides: &mut Sides, via: &str) {
    sides.here.run(&format!("SELECT syncunit_capture(via => '{via}')"));
    sync(&mut sides.here);
}

/// On empty databases.
fn each_way(test: impl Fn(&mut Sides, &str)) {
    println!("via trigger");
    test(&mut bare(), "trigger");
    println!("via wal");
    test(&mut logical(), "wal");
}

/// Empty databases, whose source may read a slot. All share one server there, which `scripts/with-servers` stops.
fn logical() -> Sides {
    static SOURCE: LazyLock<Cluster> =
        LazyLock::new(|| Cluster::for_source("wal_level = logical\nmax_replication_slots = 20\njit = off"));
    let sides = Sides::between(SOURCE.server, Server::Destination);
    sides.source.superuser().run(&format!("ALTER ROLE {} REPLICATION", sides.source.role));
    sides
}

/// Empty databases, with nothing installed at the source.
fn bare() -> Sides {
    Sides::between(Server::Source, Server::Destination)
}

/// Empty databases with a root for files on each side, the source's first.
fn with_roots() -> (Sides, [Folder; 2]) {
    let mut sides = Sides::new("");
    let roots = Folder::pair(&mut sides);
    (sides, roots)
}

/// Links the column `picture` of the table that is named like the entity.
fn link(entity: &str, [there, here]: &[Folder; 2]) -> String {
    format!(
        "SELECT syncunit_link_files('{entity}', '{entity}', 'picture'), syncunit_map_files('{entity}', '', '', '{there}', '{here}')"
    )
}

/// The call that takes back the newest apply, without its closing parenthesis.
fn last_undo(here: &mut Database) -> String {
    format!("SELECT outcome FROM syncunit_undo({}", here.value("SELECT max(apply_id) FROM syncunit.apply"))
}

#[track_caller]
fn undo(here: &mut Database) {
    let undo = last_undo(here);
    here.run(&format!("{undo})"));
}
