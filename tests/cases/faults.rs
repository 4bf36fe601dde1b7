//! Sources that fail, and sessions that work at the same time.

use std::net::TcpListener;

use syncunit_tests::{Database, Server, Sides};

/// Until another session of the database meets the condition.
pub fn wait_for(session: &mut Database, condition: &str) {
    let query = format!(
        "SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND {condition}"
    );
    for _ in 0..6000 {
        if !session.rows(&query).is_empty() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("no session with {condition}");
}

fn start() -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 5000)",
    );
    sides.register_all();
    sides
}

const COMPARE: &str = "SELECT count(*) FROM syncunit_compare()";
const STORED: &str = "SELECT (SELECT count(*) FROM syncunit.run) + (SELECT count(*) FROM syncunit_delta.t)";

#[test]
fn a_source_that_is_down_or_silent() {
    let mut sides = start();
    let mut admin = sides.here.superuser();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    admin.run(&format!("ALTER SERVER design OPTIONS (SET port '{}')", silent.local_addr().unwrap().port()));
    let timed_out =
        sides.here.try_table(&format!("SET LOCAL statement_timeout = '300ms'; {COMPARE}")).unwrap_err();
    assert_eq!(timed_out.code().code(), "57014");
    admin.run("ALTER SERVER design OPTIONS (ADD connect_timeout '1')");
    sides.here.fails(COMPARE, "08001", "connect_timeout");
    drop(silent);
    sides.here.fails(COMPARE, "08001", "could not connect to source \"design\"");
    assert_eq!(
        sides.here.value("SELECT severity, left(problem, 17) FROM syncunit_check()"),
        "error|could not connect"
    );
    assert_eq!(sides.here.value(STORED), "0");
    admin.run(&format!("ALTER SERVER design OPTIONS (SET port '{}')", Server::Source.port()));
    sides.assert_in_sync();
}

#[test]
fn a_source_that_fails_half_way_is_no_list_of_deletes() {
    for (failure, state) in
        [("1 / (id - 3000)", "22012"), ("pg_terminate_backend(pg_backend_pid())::int", "08006")]
    {
        let mut sides = start();
        sides.source.run(&format!("ALTER TABLE t RENAME TO rows; CREATE VIEW t AS SELECT id, CASE id WHEN 3000 THEN {failure} END AS v FROM rows"));
        sides.here.fails(COMPARE, state, "could not read table t from source \"design\"");
        assert_eq!(sides.here.value(STORED), "0");
    }
}

#[test]
fn a_missing_or_forbidden_remote_table() {
    let mut sides = start();
    sides.source.run("REVOKE SELECT ON t FROM CURRENT_USER");
    sides.here.fails(COMPARE, "42501", "permission denied for table t");
    sides.source.run("DROP TABLE t");
    sides.here.fails(COMPARE, "42P01", "table \"public.t\" does not exist in source \"design\"");
    assert_eq!(sides.here.value(STORED), "0");
}

#[test]
fn a_server_that_is_this_database_is_no_source() {
    let mut sides = start();
    sides
        .here
        .superuser()
        .run(&format!("ALTER SERVER design OPTIONS (SET port '{}')", Server::Destination.port()));
    sides.here.fails(COMPARE, "22023", "compared with itself");
}

#[test]
fn a_table_that_is_being_reloaded_does_not_read_as_empty() {
    let mut sides = start();
    let mut watcher = sides.source.superuser();
    sides.source.run("BEGIN; TRUNCATE t; INSERT INTO t SELECT generate_series(1, 5000)");
    std::thread::scope(|scope| {
        let compare = scope.spawn(|| sides.here.value(COMPARE));
        wait_for(&mut watcher, "wait_event_type = 'Lock'");
        sides.source.run("COMMIT");
        assert_eq!(compare.join().unwrap(), "0");
    });
}

#[test]
fn a_production_row_that_arrives_during_the_apply_is_not_cascaded_away() {
    let mut sides = start();
    sides.here.run("CREATE TABLE live (t int REFERENCES t ON DELETE CASCADE)");
    sides.source.run("DELETE FROM t WHERE id = 7");
    let apply = format!("SELECT syncunit_apply({})", sides.compare());
    let [mut application, mut watcher] = [(); 2].map(|()| sides.here.superuser());
    application.run("BEGIN; INSERT INTO live VALUES (7)");
    std::thread::scope(|scope| {
        scope.spawn(|| sides.here.fails(&apply, "23000", "live references t (7)"));
        wait_for(&mut watcher, "wait_event_type = 'Lock'");
        application.run("COMMIT");
    });
    assert_eq!(application.value("TABLE live"), "7");
}

#[test]
fn apply_needs_no_source() {
    let mut sides = start();
    sides.source.run("UPDATE t SET v = 1 WHERE id = 1");
    let units = sides.compare();
    sides.here.superuser().run("DROP SERVER design CASCADE");
    assert_eq!(sides.here.value(&format!("SELECT outcome FROM syncunit_apply({units})")), "applied");
    sides.assert_equal();
}
