//! Change capture, by triggers and by the WAL.

mod edits;
mod gaps;
mod losses;
mod publications;
mod random;
mod rights;
mod set_up;
mod writes;

use syncunit_tests::{Cluster, Server, Sides};

const SHOP: &str = "
    CREATE TABLE item (id int PRIMARY KEY, name text, price int, hits int DEFAULT 0);
    CREATE TABLE part (item int REFERENCES item ON UPDATE CASCADE, place int, note text, PRIMARY KEY (item, place));
    INSERT INTO item SELECT n, 'item ' || n, n FROM generate_series(1, 20) n;
    INSERT INTO part SELECT id, n FROM item, generate_series(1, 2) n WHERE id <= 10";

/// A source of its own, whose role may read a slot.
pub fn logical(schema: &str, destination: Server) -> (Cluster, Sides) {
    let cluster = Cluster::for_source("wal_level = logical");
    let mut sides = Sides::between(cluster.server, destination);
    sides.source.superuser().run(&format!("ALTER ROLE {} REPLICATION", sides.source.role));
    sides.both(schema);
    if !schema.is_empty() {
        sides.register_all();
    }
    (cluster, sides)
}

/// Captures everything, and makes the first run.
pub fn start(sides: &mut Sides, via: &str) {
    sides.here.run(&format!("SELECT syncunit_capture(via => '{via}')"));
    sides.compare();
    sides.here.heard();
}

pub fn each_way(schema: &str, test: impl Fn(&Cluster, &mut Sides, &str)) {
    for via in ["trigger", "wal"] {
        println!("via {via}");
        let (cluster, mut sides) = logical(schema, Server::Destination);
        test(&cluster, &mut sides, via);
    }
}

/// Why the last run's tables were not compared by their log.
pub fn gaps(sides: &mut Sides) -> Vec<String> {
    sides.here.rows(
        "SELECT DISTINCT split_part(why, ';', 1) FROM syncunit.run_table
         WHERE run_id = (SELECT syncunit_last_run()) AND method <> 'log' ORDER BY 1",
    )
}

/// Compares, and returns the changes. A merge must find the same.
#[track_caller]
pub fn found(sides: &mut Sides) -> Vec<String> {
    sides.compare();
    let logged = sides.here.rows(
        "SELECT table_name::text, inserts, updates, deletes FROM syncunit.run_table
         WHERE run_id = (SELECT syncunit_last_run()) ORDER BY 1, entity",
    );
    let merged = "SELECT table_name::text, inserts, updates, deletes FROM syncunit_verify(method => 'merge') ORDER BY 1, entity";
    assert_eq!(logged, sides.here.rows(merged));
    sides.changes()
}

#[track_caller]
pub fn by_log(sides: &mut Sides) -> Vec<String> {
    let changes = found(sides);
    assert_eq!(gaps(sides), [""; 0]);
    changes
}

/// Runs the script at the source, as its superuser.
fn run_script(sides: &mut Sides, arguments: &str) {
    let script = sides.here.rows(&format!("SELECT syncunit_capture_script({arguments})")).join("\n");
    sides.source.superuser().psql(&[], &script);
}

/// What capture has made at the source.
fn traces(sides: &Sides) -> Vec<String> {
    sides.source.superuser().rows(
        "SELECT 'schema' FROM pg_namespace WHERE nspname LIKE 'syncunit%' UNION ALL SELECT 'slot' FROM pg_replication_slots
         UNION ALL SELECT 'publication' FROM pg_publication UNION ALL SELECT 'event trigger' FROM pg_event_trigger
         UNION ALL SELECT DISTINCT 'trigger on ' || tgrelid::regclass FROM pg_trigger WHERE tgname LIKE 'syncunit%' ORDER BY 1",
    )
}
