//! Sources that fail.

use std::net::TcpListener;

use syncunit_tests::{Cluster, Proxy, Server, Sides, eventually};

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
    sides.reach_source_at(Server::At(silent.local_addr().unwrap().port()));
    let timed_out =
        sides.here.try_table(&format!("SET LOCAL statement_timeout = '300ms'; {COMPARE}")).unwrap_err();
    assert_eq!(timed_out.code().code(), "57014");
    admin.run("ALTER SERVER design OPTIONS (ADD connect_timeout '1')");
    sides.refuses("08001", "connect_timeout");
    drop(silent);
    sides.refuses("08001", "could not connect to source \"design\"");
    assert_eq!(
        sides.here.value("SELECT severity, left(problem, 17) FROM syncunit_check()"),
        "error|could not connect"
    );
    assert_eq!(sides.here.value(STORED), "0");
    sides.reach_source_at(Server::Source);
    sides.assert_in_sync();
}

#[test]
fn a_source_that_fails_half_way_is_no_list_of_deletes() {
    for (failure, state) in
        [("1 / (id - 3000)", "22012"), ("pg_terminate_backend(pg_backend_pid())::int", "08006")]
    {
        let mut sides = start();
        sides.source.run(&format!("ALTER TABLE t RENAME TO rows; CREATE VIEW t AS SELECT id, CASE id WHEN 3000 THEN {failure} END AS v FROM rows"));
        sides.refuses(state, "could not read table t from source \"design\"");
        assert_eq!(sides.here.value(STORED), "0");
    }
}

#[test]
fn a_missing_or_forbidden_remote_table() {
    let mut sides = start();
    sides.source.run("REVOKE SELECT ON t FROM CURRENT_USER");
    sides.refuses("42501", "permission denied for table t");
    sides.source.run("DROP TABLE t");
    sides.refuses("42P01", "table \"public.t\" does not exist in source \"design\"");
    assert_eq!(sides.here.value(STORED), "0");
}

#[test]
fn a_server_that_is_this_database_is_no_source() {
    let mut sides = start();
    sides.reach_source_at(Server::Destination);
    sides.refuses("22023", "compared with itself");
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

#[test]
fn a_link_that_is_cut_at_any_byte_is_no_list_of_deletes() {
    let mut sides = start();
    let proxy = Proxy::new(Server::Source);
    sides.reach_source_at(proxy.server);
    let mut cuts = 0;
    for bytes in std::iter::successors(Some(1), |bytes| Some(bytes + bytes / 5 + 7)) {
        proxy.cut_after(bytes);
        match sides.here.try_table(COMPARE) {
            Ok(units) => {
                assert_eq!(units, [[Some("0".to_owned())]], "cut after {bytes} bytes");
                break;
            }
            Err(error) => assert!(error.code().code().starts_with("08"), "{error}"),
        }
        cuts += 1;
    }
    assert!(cuts > 30);
    assert_eq!(sides.here.value(STORED), "1");
    let mut watcher = sides.source.superuser();
    eventually("the source's sessions end", || watcher.others("application_name = 'syncunit'") == 0);
}

#[test]
fn a_link_that_breaks_at_any_step_of_a_sync_names_the_source_once() {
    let mut sides = Sides::new("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0)");
    sides.register_all();
    sides.sync();
    sides.source.run("UPDATE t SET v = 1");
    let proxy = Proxy::new(Server::Source);
    sides.reach_source_at(proxy.server);
    let mut cuts = 0;
    for bytes in (1..).step_by(61) {
        proxy.cut_after(bytes);
        let Some(error) = sides.here.rows("SELECT error FROM syncunit_sync('t') WHERE error <> ''").pop()
        else {
            break;
        };
        assert_eq!(error.matches("source \"design\"").count(), 1, "after {bytes} bytes: {error}");
        cuts += 1;
    }
    assert!(cuts > 30);
    proxy.cut_after(i64::MAX);
    sides.assert_equal();
}

#[test]
fn a_source_that_is_killed_mid_stream() {
    let source = Cluster::new("");
    let mut sides = Sides::between(source.server, Server::Destination);
    sides.both("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 5000)");
    sides.register_all();
    sides.source.run("ALTER TABLE t RENAME TO rows; CREATE VIEW t AS SELECT id, CASE id WHEN 4000 THEN length(pg_sleep(60)::text) END AS v FROM rows");
    let mut watcher = sides.source.superuser();
    std::thread::scope(|scope| {
        scope.spawn(|| sides.here.fails(COMPARE, "08006", "could not read table t"));
        watcher.wait_for("wait_event = 'PgSleep'");
        source.kill();
    });
    assert_eq!(sides.here.value(STORED), "0");
}

#[test]
fn a_destination_that_is_killed_has_all_of_an_apply_or_none() {
    let destination = Cluster::new("");
    let mut sides = Sides::between(Server::Source, destination.server).with_forms(3);
    sides.source.run("UPDATE product SET premium = 1; UPDATE question SET prompt = 'new'");
    let apply = format!("SELECT syncunit_apply({})", sides.compare());
    let state = "SELECT (SELECT count(*) FROM product WHERE premium = 1), (SELECT count(*) FROM question WHERE prompt = 'new'),
                        (SELECT count(*) FROM syncunit.apply), (SELECT count(*) FROM syncunit.unit WHERE status = 'applied')";
    sides.here.run(
        "CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NULL; END';
         CREATE TRIGGER nap AFTER UPDATE ON product EXECUTE FUNCTION nap()",
    );
    let mut watcher = sides.here.superuser();
    std::thread::scope(|scope| {
        scope.spawn(|| sides.here.attempt(&apply).unwrap_err());
        watcher.wait_for("wait_event = 'PgSleep'");
        // The half-done apply reaches the disk.
        watcher.run("CHECKPOINT");
        destination.kill();
    });
    destination.start();
    sides.here = sides.here.session();
    assert_eq!(sides.here.value(state), "0|0|0|0");

    sides.here.run(&format!("DROP TRIGGER nap ON product; {apply}"));
    destination.kill();
    destination.start();
    sides.here = sides.here.session();
    assert_eq!(sides.here.value(state), "100|300|1|103");
    sides.here.run("SELECT syncunit_undo(apply_id) FROM syncunit.apply");
    assert_eq!(sides.here.value(state), "0|0|2|0");
}

#[test]
fn a_host_that_does_not_answer_gives_way_to_the_next() {
    let mut sides = start();
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [silent, also_silent] = listeners.each_ref().map(|listener| listener.local_addr().unwrap().port());
    let (mut admin, source) = (sides.here.superuser(), Server::Source.port());
    admin.run(&format!(
        "ALTER SERVER design OPTIONS (ADD connect_timeout '2', SET host 'localhost,127.0.0.1,127.0.0.1',
                                      SET port '{silent},{also_silent},{source}')"
    ));
    assert_eq!(sides.here.value("SELECT status, error FROM syncunit_verify()"), "equal|");
    admin.run(&format!(
        "ALTER SERVER design OPTIONS (SET connect_timeout '1', SET host '127.0.0.1,127.0.0.1', SET port '{silent},{also_silent}')"
    ));
    let error = sides.here.fails(COMPARE, "08001", &format!("port {silent}, did not answer"));
    assert!(error.to_string().contains(&format!("port {also_silent}, did not answer")), "{error}");
}

#[test]
fn a_source_may_idle_while_this_side_works_and_says_why_it_hangs_up() {
    let mut sides = start();
    let (mut admin, mut gate) = (sides.source.superuser(), sides.here.superuser());
    sides.source.run("CREATE FUNCTION gate(int) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT true'");
    sides.here.run(
        "CREATE FUNCTION gate(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql
         AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
         SELECT syncunit_set_table('t', 't', filter => 'gate(id)')",
    );
    sides.both("CREATE TABLE u (id int PRIMARY KEY)");
    sides.here.run("SELECT syncunit_add_entity('u', 'design')");
    admin.run(&format!("ALTER DATABASE {} SET idle_in_transaction_session_timeout = '300ms'", admin.name));
    for hangs_up in [false, true] {
        gate.run("SELECT pg_advisory_lock(1)");
        std::thread::scope(|scope| {
            scope.spawn(|| match hangs_up {
                false => assert_eq!(sides.here.value(COMPARE), "0"),
                true => drop(sides.here.fails(COMPARE, "08006", "due to administrator command")),
            });
            gate.wait_for("wait_event = 'advisory'");
            admin.wait_for("state = 'idle in transaction' AND state_change < now() - interval '600ms'");
            if hangs_up {
                admin.run(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                     WHERE datname = current_database() AND application_name = 'syncunit'",
                );
                eventually("the session ends", || admin.others("application_name = 'syncunit'") == 0);
            }
            gate.run("SELECT pg_advisory_unlock(1)");
        });
    }
}

#[test]
fn two_syncs_do_not_deadlock_when_one_loses_its_link() {
    // A sync takes its turns in the order of the tables' OIDs, and halves a batch in that of the entities' names.
    let mut sides = Sides::new("CREATE TABLE z (id int PRIMARY KEY); CREATE TABLE a (id int PRIMARY KEY)");
    sides.register_all();
    let proxy = Proxy::new(Server::Source);
    sides.reach_source_at(proxy.server);
    sides.source.run("INSERT INTO a VALUES (1); INSERT INTO z VALUES (1)");
    let (mut there, mut here) = (sides.source.superuser(), sides.here.superuser());
    let sync = "SELECT entity, error FROM syncunit_sync('*')";
    sides.source.run("BEGIN; LOCK a, z");
    std::thread::scope(|scope| {
        let [mut first, mut second] = [(); 2].map(|()| sides.here.session());
        let first = scope.spawn(move || first.rows(sync));
        there.wait_for("wait_event = 'relation'");
        let second = scope.spawn(move || second.rows(sync));
        here.wait_for("wait_event = 'object'");
        let cut_at = there.value("SELECT clock_timestamp()");
        proxy.cut();
        there.wait_for(&format!("wait_event = 'relation' AND backend_start > '{cut_at}'"));
        // The turns outlast the compare that has failed, so the second sync holds none that the first still needs.
        let holders = "SELECT count(DISTINCT pid), count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
                       WHERE locktype = 'object' AND mode = 'ExclusiveLock' AND granted AND datname = current_database()";
        let (holders, is_second_waiting) = (
            here.value(holders),
            here.others(&format!(
                "wait_event = 'object' AND pid IN (SELECT pid FROM pg_locks WHERE waitstart < '{cut_at}')"
            )),
        );
        sides.source.run("COMMIT");
        assert_eq!((holders.as_str(), is_second_waiting), ("1|2", 1));
        assert_eq!([first, second].map(|sync| sync.join().unwrap()), [["a|", "z|"]; 2]);
    });
    sides.assert_in_sync();
}
