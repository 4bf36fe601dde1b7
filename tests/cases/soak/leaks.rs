//! Many compares in one session, a tenth of them failing.

use syncunit_tests::{Proxy, Server, Sides, eventually, number};

#[test]
#[ignore = "make soak runs it"]
fn memory_and_connections_stay_flat() {
    let compares = number("COMPARES", 150);
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(50)); INSERT INTO t SELECT n, n FROM generate_series(1, 2000) n",
    );
    sides.register_all();
    sides.source.run("ALTER TABLE t ALTER v TYPE text; UPDATE t SET v = 'new' WHERE id % 100 = 0; CREATE SCHEMA long; CREATE VIEW long.t AS SELECT id, repeat('x', id / 30 + 1 / (1900 - id)) AS v FROM t");
    sides.source.run("CREATE SCHEMA slow; CREATE VIEW slow.t AS SELECT id, pg_sleep(600)::text AS v FROM t");
    let proxy = Proxy::new(Server::Source);
    sides.reach_source_at(proxy.server);
    let memory = sides.here.memory_gauge();
    let files = format!("/proc/{}/fd", sides.here.value("SELECT pg_backend_pid()"));
    let contexts = "SELECT count(*) FROM pg_backend_memory_contexts WHERE name IN ('syncunit', 'SPI Proc', 'ExecutorState')";
    sides.here.superuser().run("GRANT SELECT ON pg_backend_memory_contexts TO PUBLIC; GRANT EXECUTE ON FUNCTION pg_get_backend_memory_contexts TO PUBLIC");

    let mut samples = Vec::new();
    for n in 1..=compares {
        let failing = match (n % 10, n / 10 % 4) {
            (1.., _) => None,
            (_, 0) => Some("SELECT syncunit_compare(source_schema => 'long')"),
            (_, 1) => Some(
                "SET LOCAL statement_timeout = '100ms'; SELECT syncunit_compare(source_schema => 'slow')",
            ),
            (_, 2) => Some("SELECT syncunit_compare(source_schema => 'none')"),
            _ => {
                proxy.cut_after(20_000);
                Some("SELECT syncunit_compare()")
            }
        };
        match failing {
            Some(call) => drop(sides.here.try_table(call).expect_err(call)),
            None => assert_eq!(sides.here.value("SELECT count(*) FROM syncunit_compare()"), "20"),
        }
        if n % (compares / 3) == 0 {
            let links = std::fs::read_dir(&files)
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|file| file.path().read_link().ok());
            let sockets = links.filter(|link| link.to_string_lossy().starts_with("socket:")).count();
            samples.push((n, memory(), sockets, sides.here.value(contexts)));
        }
    }
    println!("compares, private MB, sockets, memory contexts: {samples:.1?}");
    let (first, last) = (&samples[0], &samples[2]);
    assert!(last.1 < first.1 + 2.0 && (last.2, &last.3) == (first.2, &first.3), "{samples:?}");
    assert_eq!(sides.here.value("SELECT count(*) FROM syncunit.run"), "20");
    let mut watcher = sides.source.superuser();
    eventually("the source's sessions end", || watcher.others("application_name = 'syncunit'") == 0);
}
