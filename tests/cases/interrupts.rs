//! Cancels, timeouts and terminations. Each phase here would otherwise last far longer than the test waits.

use syncunit_tests::{Database, Proxy, Server, Sides, eventually};

const COMPARE: &str = "SELECT count(*) FROM syncunit_compare()";

/// Interrupts `sql` in each way, once `started` has returned. Nothing of it may be left on either server.
fn interrupt(sides: &mut Sides, sql: &str, mut started: impl FnMut(&mut Database, &mut Database)) {
    let [mut here, mut there] = [&sides.here, &sides.source].map(Database::superuser);
    let stored = "SELECT (SELECT count(*) FROM syncunit.run), (SELECT count(*) FROM syncunit.apply), count(last_error) FROM syncunit.entity_status";
    let before = here.value(stored);
    for (how, state) in [("pg_cancel_backend", "57014"), ("pg_terminate_backend", "57P01"), ("", "57014")] {
        let mut session = sides.here.session();
        let pid = session.value("SELECT pg_backend_pid()");
        session.run(if how.is_empty() { "SET statement_timeout = '1s'" } else { "" });
        let error = std::thread::scope(|scope| {
            let call = scope.spawn(|| session.attempt(sql).unwrap_err());
            if !how.is_empty() {
                started(&mut here, &mut there);
                here.run(&format!("SELECT {how}({pid})"));
            }
            call.join().unwrap()
        });
        // The client may see the connection close before the server's last word.
        assert!(error.code().map_or(state == "57P01", |code| code.code() == state), "{how}: {error:?}");
        eventually("the source's query stops", || there.others("application_name = 'syncunit'") == 0);
        assert_eq!(here.value(stored), before);
        if state == "57014" {
            assert_eq!(
                session.value("SELECT count(*), current_user = session_user, current_schema FROM pg_cursors"),
                "0|t|public"
            );
        }
    }
}

fn start() -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 100)",
    );
    sides.register_all();
    sides
}

#[test]
fn while_the_source_works_or_waits() {
    let mut sides = start();
    sides.source.run("BEGIN; LOCK t");
    interrupt(&mut sides, "CALL syncunit_sync_job('t')", |_, there| {
        there.wait_for("wait_event_type = 'Lock'")
    });
    sides.source.run("ALTER TABLE t RENAME TO rows; CREATE VIEW t AS SELECT id, length(pg_sleep(600)::text) AS v FROM rows; COMMIT");
    for call in [COMPARE, "SELECT syncunit_verify()"] {
        interrupt(&mut sides, call, |_, there| there.wait_for("wait_event = 'PgSleep'"));
    }
}

#[test]
fn while_connecting_and_on_a_silent_link() {
    let mut sides = start();
    let proxy = Proxy::new(Server::Source);
    sides.reach_source_at(proxy.server);
    sides.here.superuser().run("ALTER SERVER design OPTIONS (ADD connect_timeout '0')");
    proxy.silence(true);
    interrupt(&mut sides, "SELECT syncunit_sync('t')", |here, _| here.wait_for("wait_event = 'Extension'"));

    proxy.silence(false);
    sides.source.run("BEGIN; LOCK t");
    let mut holder = sides.source.session();
    std::mem::swap(&mut holder, &mut sides.source);
    let mut session = sides.here.session();
    let pid = session.value("SELECT pg_backend_pid()");
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(session.try_table(COMPARE).unwrap_err().code().code(), "57014"));
        sides.source.superuser().wait_for("wait_event_type = 'Lock'");
        proxy.silence(true);
        holder.run("COMMIT");
        sides.here.run(&format!("SELECT pg_cancel_backend({pid})"));
    });
}

#[test]
fn while_rows_stream_from_either_kind_of_source() {
    let endless = "SELECT generate_series(1, 2000000000) AS id, 1 AS v";
    let mut sides = start();
    // Without a key the source need not sort.
    sides
        .here
        .run(&format!("ALTER TABLE t DROP CONSTRAINT t_pkey; CREATE SCHEMA s; CREATE VIEW s.t AS {endless}"));
    sides.source.run(&format!("DROP TABLE t; CREATE VIEW t AS {endless}"));
    interrupt(&mut sides, COMPARE, |_, there| there.wait_for("query LIKE '%FETCH 3000%'"));
    let local = "SELECT syncunit_compare(source => '', source_schema => 's')";
    interrupt(&mut sides, local, |here, _| {
        here.wait_for("state = 'active' AND query_start < now() - interval '0.3 s'")
    });
}

#[test]
fn while_an_apply_waits_or_writes() {
    let mut sides = start();
    sides.source.run("UPDATE t SET v = 1");
    let apply = format!("SELECT syncunit_apply({})", sides.compare());
    for hold in ["SELECT FROM t WHERE id = 50 FOR SHARE", &apply] {
        sides.here.run(&format!("BEGIN; {hold}"));
        interrupt(&mut sides, &apply, |here, _| here.wait_for("wait_event_type = 'Lock'"));
        sides.here.run("ROLLBACK");
    }
    sides.here.run(
        "CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NULL; END';
         CREATE TRIGGER nap AFTER UPDATE ON t EXECUTE FUNCTION nap()",
    );
    interrupt(&mut sides, "SELECT syncunit_sync('t')", |here, _| here.wait_for("wait_event = 'PgSleep'"));
    assert_eq!(sides.here.value("SELECT count(v) FROM t"), "0");
}
