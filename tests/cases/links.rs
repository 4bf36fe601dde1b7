//! Sources behind a standby or a pooler.

use syncunit_tests::{Cluster, Pooler, Server, Sides, eventually};

#[test]
fn a_hot_standby_as_the_source() {
    let primary = Cluster::new("");
    let mut sides = Sides::between(primary.server, Server::Destination).with_forms(3);
    let standby = primary.standby();
    sides.reach_source_at(standby.server);
    let mut replica = standby.server.connect(&sides.source.name, "postgres");
    let mut replay = |sides: &mut Sides, sql: &str| {
        sides.source.run(sql);
        let position = sides.source.superuser().value("SELECT pg_switch_wal()");
        eventually("it is replayed", || {
            replica.value(&format!("SELECT pg_last_wal_replay_lsn() >= '{position}'")) == "t"
        });
    };
    // A standby refuses every transaction that takes this default.
    sides.source.run("ALTER ROLE CURRENT_USER SET default_transaction_isolation = serializable");
    replay(
        &mut sides,
        "UPDATE question SET prompt = 'new' WHERE form_id = 1; INSERT INTO product VALUES (0, '', 1, now())",
    );
    sides.converge();

    replay(
        &mut sides,
        "BEGIN; CREATE TABLE copy AS TABLE question; TRUNCATE question; INSERT INTO question TABLE copy",
    );
    let mut watcher = standby.server.connect(&sides.source.name, "postgres");
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(sides.here.value("SELECT count(*) FROM syncunit_compare()"), "0"));
        watcher.wait_for("wait_event_type = 'Lock'");
        sides.source.run("COMMIT");
    });
}

#[test]
fn a_standby_of_the_destination_verifies() {
    let primary = Cluster::new("");
    let mut sides = Sides::between(Server::Source, primary.server).with_forms(3);
    sides.install_at_source();
    let standby = primary.standby();
    sides.here = standby.server.connect(&sides.here.name, &sides.here.role);
    sides.source.run("UPDATE question SET prompt = 'new' WHERE form_id = 1");
    sides.assert_methods_agree();
    assert_eq!(
        sides.here.value("SELECT table_name, updates FROM syncunit_verify() WHERE status <> 'equal'"),
        "question|100"
    );
}

#[test]
fn through_pgbouncer_on_both_sides() {
    let mut sides = Sides::forms(40);
    sides.let_source_win();
    let role = sides.here.role.clone();
    let [there, here] = [Server::Source, Server::Destination].map(|server| Pooler::new(server, &role));
    sides.reach_source_at(there.server);
    let [mut neighbour, mut client] = [&there, &here].map(|pooler| pooler.server.connect(&role, &role));
    let session = "SELECT pg_backend_pid(), md5(string_agg(setting, '' ORDER BY name)), (SELECT count(*) FROM pg_cursors) FROM pg_settings WHERE name <> 'application_name'";
    let before = neighbour.value(session);

    sides.source.run("UPDATE question SET prompt = 'new' WHERE group_id = 1");
    let mut other = here.server.connect(&role, &role);
    std::thread::scope(|scope| {
        scope.spawn(|| other.run("CALL syncunit_sync_job('*')"));
        scope.spawn(|| {
            (0..5)
                .for_each(|_| assert_eq!(sides.here.value("SELECT count(error) FROM syncunit_verify()"), "0"))
        });
        client.run("CALL syncunit_sync_job('*')");
    });
    sides.assert_in_sync();
    // The one session that all have shared is as it was.
    assert_eq!(neighbour.value(session), before);

    sides.source.run("BEGIN; LOCK question");
    let timed_out =
        client.try_table("SET LOCAL statement_timeout = '1s'; SELECT syncunit_compare()").unwrap_err();
    assert_eq!(timed_out.code().code(), "57014");
    let mut watcher = sides.source.superuser();
    eventually("the source's query stops", || watcher.others("wait_event_type = 'Lock'") == 0);
    sides.source.run("COMMIT");
    sides.assert_in_sync();
}
