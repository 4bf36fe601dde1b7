//! Partitions with capture.

use syncunit_tests::Sides;

use super::Write::{Here, There};
use super::{NONE, Oracle, bare, capture, each_way, logical, sync};

const SPLIT: &str = "
    CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
    CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20) PARTITION BY HASH (id);
    CREATE TABLE high0 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE high1 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE TABLE rest PARTITION OF t DEFAULT;
    INSERT INTO t SELECT n, n FROM generate_series(0, 39, 3) n";

const EQUAL: Oracle = Oracle::same("SELECT id, v FROM t");

fn split(sides: &mut Sides, via: &str) {
    sides.both(SPLIT);
    sides.here.run("SELECT syncunit_add_entity('t', 'design')");
    capture(sides, via);
}

#[test]
fn rows_that_come_and_go_with_a_partition_are_found() {
    each_way(|sides, via| {
        split(sides, via);
        let back = "ALTER TABLE t DETACH PARTITION low; UPDATE low SET v = v + 1; ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10)";
        for write in [
            There("TRUNCATE high0"),
            Here("TRUNCATE high1"),
            There(back),
            Here(back),
            There(
                "CREATE TABLE top (gone int, v int, id int NOT NULL); ALTER TABLE top DROP gone; INSERT INTO top VALUES (1, 50);
                 ALTER TABLE t ATTACH PARTITION top FOR VALUES FROM (50) TO (60)",
            ),
            There("ALTER TABLE t DETACH PARTITION high"),
            There("DROP TABLE rest"),
        ] {
            write.run(sides);
            sync(&mut sides.here);
            EQUAL.assert(sides);
        }
        EQUAL.assert_by_log(
            sides,
            &[
                There("UPDATE top SET v = 2; UPDATE t SET id = 53 WHERE id = 3; INSERT INTO high VALUES (11, 0)"),
                Here("UPDATE t SET id = 14 WHERE id = 6; INSERT INTO rest VALUES (99, 0)"),
            ],
        );
    });
}

#[test]
fn a_trigger_that_is_disabled_on_one_partition_is_noticed_and_a_stop_leaves_none() {
    let mut sides = bare();
    split(&mut sides, "trigger");
    let unseen =
        "ALTER TABLE low DISABLE TRIGGER USER; UPDATE low SET v = v + 1; ALTER TABLE low ENABLE TRIGGER USER";
    for write in [There(unseen), Here(unseen)] {
        write.run(&mut sides);
        sides.here.heard();
        sync(&mut sides.here);
        EQUAL.assert(&mut sides);
        assert!(sides.here.heard().contains("its capture was disabled"));
        capture(&mut sides, "trigger");
        EQUAL.assert_by_log(&mut sides, &[There("UPDATE low SET v = -v")]);
    }
    sides.both("ALTER TABLE t DETACH PARTITION high");
    sides.here.run("SELECT syncunit_stop_capture()");
    for side in [&mut sides.source, &mut sides.here] {
        assert_eq!(side.rows("SELECT tgrelid::regclass FROM pg_trigger WHERE tgname ~ '^syncunit'"), NONE);
    }
}

/// A table that was truncated in this transaction is emptied in place by the next `TRUNCATE`, and keeps its file.
#[test]
fn what_is_truncated_twice_in_a_transaction_is_not_in_sync() {
    let mut sides = bare();
    split(&mut sides, "trigger");
    for (table, role) in [("low", "origin"), ("high", "origin"), ("t", "origin"), ("t", "replica")] {
        sides.here.superuser().run(&format!(
            "BEGIN; TRUNCATE {table}; SELECT syncunit_sync('*'); SELECT syncunit_compare();
             SET LOCAL session_replication_role = {role}; TRUNCATE {table}; COMMIT"
        ));
        sync(&mut sides.here);
        EQUAL.assert(&mut sides);
    }
    EQUAL.assert_by_log(&mut sides, &[Here("DELETE FROM low")]);
}

#[test]
fn a_view_and_a_history_follow_a_partitioned_source() {
    let mut sides = logical();
    sides.source.run(SPLIT);
    for leaf in ["low", "high0", "high1", "rest"] {
        sides.source.run(&format!("ALTER TABLE {leaf} REPLICA IDENTITY FULL"));
    }
    let sums = "SELECT v % 2 AS odd, count(*), sum(id) FROM t GROUP BY 1";
    sides.here.run(&format!(
        "CREATE TABLE t (id int, v int); SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_set_table('t', 't', target => 'history');
         SELECT syncunit_add_view('sums', '{sums}', 'design')"
    ));
    capture(&mut sides, "wal");
    let oracle = Oracle(sums, "TABLE sums");
    oracle.assert_by_log(
        &mut sides,
        &[There("UPDATE t SET id = 11, v = 4 WHERE id = 3"), There("DELETE FROM rest WHERE id = 21")],
    );
    assert_eq!(
        sides.here.rows("SELECT sync_op, id, v FROM t WHERE sync_op <> 'snapshot' ORDER BY sync_seq"),
        ["delete|3|3", "insert|11|4", "delete|21|21"]
    );
    sides.source.run("ALTER TABLE t DETACH PARTITION low");
    sync(&mut sides.here);
    oracle.assert(&mut sides);
    Oracle("TABLE t", "SELECT id, v FROM t WHERE sync_seq > (SELECT sync_seq FROM t WHERE sync_op = 'gap')")
        .assert(&mut sides);
}

#[test]
fn a_new_partition_without_a_replica_identity_refuses_no_write() {
    let mut sides = logical();
    sides.both(
        "CREATE TABLE t (id int, v int) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10); ALTER TABLE low REPLICA IDENTITY FULL",
    );
    sides
        .here
        .run("SELECT syncunit_add_entity('t', 'design'); SELECT syncunit_set_table('t', 't', key => '{id}')");
    // The event trigger takes a superuser.
    sides
        .source
        .superuser()
        .psql(&[], &sides.here.rows("SELECT syncunit_capture_script('t', 'wal')").join("\n"));
    capture(&mut sides, "wal");
    sides.both("CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20)");
    sides.source.run("INSERT INTO t VALUES (1, 1), (11, 1); UPDATE t SET v = 2");
    sync(&mut sides.here);
    sides.source.run("DELETE FROM t WHERE id = 11");
    sync(&mut sides.here);
    assert_eq!(sides.here.rows("TABLE t"), ["1|2"]);
}
