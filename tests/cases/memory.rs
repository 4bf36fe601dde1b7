//! A backend that runs out of memory gets an error, and lives on.

use syncunit_tests::{Cluster, Database, Server, Sides, as_server, number, succeed};

/// A field of the backend's `/proc` status, in kB.
pub fn status_of(pid: &str, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

fn cap(pid: &str, bytes: &str) {
    succeed(as_server("prlimit").args(["--pid", pid, &format!("--as={bytes}:")]));
}

/// Gives the call more and more room until it goes through. `MEMORY_STEPS` is how many caps lie between one size
/// and its double. Each try is rolled back, and must end in `expected` or in an error about memory.
fn under_caps(here: &Database, call: &str, expected: &str) {
    let (mut session, factor) = (here.session(), 2_f64.powf(1.0 / number("MEMORY_STEPS", 2) as f64));
    let pid = session.value("SELECT pg_backend_pid() FROM syncunit_last_run()");
    let (mut room, mut failures) = (128.0, 0);
    loop {
        session.run("BEGIN");
        cap(&pid, &((status_of(&pid, "VmSize:") + room as u64) * 1024).to_string());
        let result = session.try_table(call);
        cap(&pid, "unlimited");
        session.run("ROLLBACK");
        match result {
            Ok(rows) => break assert_eq!(rows, [[Some(expected.to_owned())]], "{call} in {room} kB"),
            // A library that cannot be loaded has an error of its own.
            Err(error) if error.to_string().contains("failed to map segment") => {}
            Err(error) => assert_eq!(error.code().code(), "53200", "{call} in {room} kB: {error}"),
        }
        (room, failures) = (room * factor, failures + 1);
    }
    assert!(failures > 3, "{call} went through after {failures} failures");
}

#[test]
fn a_failed_allocation_is_an_error_under_any_cap() {
    // An abort would take every other test's session along.
    let own = Cluster::new("");
    let mut sides = Sides::between(Server::Source, own.server);
    sides.both("CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t, v text)");
    sides.register_all();
    sides.source.run(
        "INSERT INTO t SELECT g, nullif(g / 2, 0), md5(g::text) FROM generate_series(1, 2000) g;
         UPDATE t SET v = repeat(v, 100000) WHERE id = 7",
    );
    under_caps(&sides.here, "SELECT count(*) FROM syncunit_compare()", "2000");
    sides.compare();
    let units = "ARRAY(SELECT unit_id FROM syncunit.unit)";
    under_caps(&sides.here, &format!("SELECT sum(inserts) FROM syncunit_apply({units})"), "2000");
    under_caps(&sides.here, &format!("SELECT syncunit_export_units({units}) IS NOT NULL"), "t");
    sides.here.run(&format!("CREATE TABLE bundle AS SELECT syncunit_export_units({units}) AS b"));
    under_caps(&sides.here, "SELECT count(*) FROM bundle, syncunit_import_units(b)", "2000");
    sides.sync();
    sides.assert_in_sync();
    let log = own.log();
    assert!(log.contains("in syncunit") && !log.contains("terminated by signal"));
}
