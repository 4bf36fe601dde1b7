//! Every kind of write reaches the next run, and only what differs is a change.

use syncunit_tests::{Cluster, Server};

use super::{SHOP, by_log, each_way, found, gaps, logical, start, traces};

const NONE: [&str; 0] = [];

#[test]
fn the_first_run_is_full_and_the_next_reads_net_changes() {
    each_way(SHOP, |_, sides, via| {
        sides.here.fails(
            "SELECT syncunit_compare(method => 'log')",
            "55000",
            "none of the entities is captured",
        );
        sides.let_source_win();
        sides.here.set_local_edits("warn");
        sides.source.run("UPDATE item SET price = 0 WHERE id = 1");
        sides.here.run(&format!("SELECT syncunit_capture('item', '{via}')"));
        assert_eq!(found(sides), ["item update 1"]);
        assert_eq!(gaps(sides), ["this is the first run under capture"]);
        assert!(sides.here.heard().contains("compared in full: item, part"));
        assert_eq!(traces(sides).iter().any(|trace| trace.starts_with("trigger")), via == "trigger");

        (0..10).for_each(|_| sides.source.run("UPDATE item SET price = price + 1 WHERE id = 2"));
        sides.source.run("INSERT INTO item VALUES (30)");
        sides.source.run("DELETE FROM item WHERE id = 30; UPDATE item SET id = 40 WHERE id = 3");
        sides.source.run("BEGIN; DELETE FROM part; ROLLBACK");
        sides.source.psql(&[], "COPY item (id) FROM stdin;\n50\n\\.\n");
        sides
            .source
            .superuser()
            .run("SET session_replication_role = replica; DELETE FROM item WHERE id = 20");
        sides.here.run("DELETE FROM part WHERE (item, place) = (5, 1)");
        let expected = [
            "item update 1",
            "item update 2",
            "item delete 3",
            "item delete 20",
            "item insert 40",
            "item insert 50",
            "part delete 3,1",
            "part delete 3,2",
            "part insert 5,1 warning",
            "part insert 40,1",
            "part insert 40,2",
        ];
        assert_eq!(by_log(sides), expected);
        assert_eq!(by_log(sides), expected, "what is not applied shows up again");
        assert_eq!(
            sides.here.value("SELECT sum(inserts + updates + deletes) FROM syncunit_verify(method => 'log')"),
            "11"
        );
        let apply = sides
            .here
            .value("SELECT max(apply_id) FROM syncunit_apply(ARRAY(SELECT unit_id FROM syncunit_compare()))");
        assert_eq!(by_log(sides), NONE);
        sides.assert_equal();
        by_log(sides);
        assert_eq!(
            sides.here.value(
                "SELECT sum(bytes_received) FROM syncunit.run_table WHERE run_id = syncunit_last_run()"
            ),
            "0"
        );
        sides.here.run(&format!("SELECT syncunit_undo({apply})"));
        assert_eq!(by_log(sides).len(), expected.len());
    });
}

#[test]
fn a_transaction_that_commits_late_is_not_passed_over() {
    each_way(SHOP, |_, sides, via| {
        sides.here.set_local_edits("warn");
        start(sides, via);
        let (mut there, mut here) = (sides.source.session(), sides.here.session());
        there.run("BEGIN; SAVEPOINT a; UPDATE item SET price = 0 WHERE id = 1; RELEASE a");
        here.run("BEGIN; UPDATE item SET price = 0 WHERE id = 2");
        for round in 0..3 {
            sides
                .source
                .run(&format!("SET synchronous_commit = off; UPDATE item SET price = {round} WHERE id = 9"));
            sides.sync();
            assert_eq!(sides.here.value("SELECT price FROM item WHERE id = 9"), round.to_string());
        }
        assert_eq!(by_log(sides), NONE);
        there.run("COMMIT");
        here.run("COMMIT");
        assert_eq!(by_log(sides), ["item update 1", "item update 2 warning"]);
    });
}

#[test]
fn a_rollback_or_crash_here_loses_nothing() {
    for via in ["trigger", "wal"] {
        let destination = Cluster::new("");
        let (source, mut sides) = logical(SHOP, destination.server);
        sides.here.set_local_edits("warn");
        start(&mut sides, via);
        sides.source.run("UPDATE item SET price = 0 WHERE id = 1");
        let work = "BEGIN; SELECT syncunit_sync('*'); SELECT syncunit_compare(); SELECT syncunit_compare()";
        sides.here.run(&format!("{work}; ROLLBACK"));
        sides.here.run(work);
        destination.kill();
        destination.start();
        sides.here = sides.here.session();
        assert_eq!(by_log(&mut sides), ["item update 1"]);

        // A write after the compare, in its own transaction.
        sides.here.run("BEGIN; SELECT syncunit_sync('*'); SELECT syncunit_compare(); DELETE FROM item WHERE id = 19; COMMIT");
        sides.source.run("UPDATE item SET price = 0 WHERE id = 2");
        source.kill();
        source.start();
        sides.source = sides.source.session();
        assert_eq!(by_log(&mut sides), ["item update 2", "item insert 19 warning"]);
    }
}

#[test]
fn partitions_heirs_odd_keys_and_tables_without_one() {
    let schema = r#"
        CREATE TYPE mood AS ENUM ('a"b', 'c\d');
        CREATE TABLE split (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF split FOR VALUES FROM (0) TO (10);
        CREATE TABLE high (v int, id int NOT NULL); ALTER TABLE split ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
        CREATE TABLE "o'd$$d" ("old" text, "ke""y" timestamptz, m mood, f float8, b bytea, d date, v text, PRIMARY KEY ("old", "ke""y", m, f, b, d));
        CREATE TABLE long (k text PRIMARY KEY, v int); ALTER TABLE long ALTER k SET STORAGE EXTERNAL;
        CREATE TABLE bag (v int); ALTER TABLE bag REPLICA IDENTITY FULL;
        INSERT INTO split VALUES (1, 1), (2, 2); INSERT INTO long VALUES (repeat('x', 2500), 1)"#;
    each_way(schema, |_, sides, via| {
        start(sides, via);
        sides.source.run(
            r#"SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Asia/Kolkata'; SET extra_float_digits = -5; SET bytea_output = escape;
               INSERT INTO high VALUES (5, 15); UPDATE split SET id = 11 WHERE id = 1; UPDATE low SET v = 0; UPDATE long SET v = 2;
               INSERT INTO "o'd$$d" SELECT k, now(), m, 1 / 3::float8, '\x005c22', '2026-02-01'
               FROM unnest(ARRAY['NULL', '', '{ä, "b"}\ ']) k, unnest(enum_range(NULL::mood)) m"#,
        );
        assert_eq!(by_log(sides).len(), 11);
        sides.sync();
        sides.assert_equal();
        sides.source.run("INSERT INTO bag VALUES (1), (1)");
        assert_eq!(found(sides), ["bag insert 1"; 2]);
        assert_eq!(gaps(sides), ["it has no key, and may have been written"]);
        sides.sync();
        sides.compare();

        sides.both("CREATE TABLE top PARTITION OF split FOR VALUES FROM (20) TO (30)");
        sides.compare();
        sides.source.run("INSERT INTO top VALUES (25)");
        assert_eq!(by_log(sides), ["split insert 25"]);
    });
}

#[test]
fn children_follow_their_parent_into_and_out_of_a_filter() {
    each_way(SHOP, |_, sides, via| {
        sides.source.run("UPDATE part SET note = 'differs' WHERE item = 8 AND place = 1");
        sides
            .here
            .run("SELECT syncunit_set_table('item', 'item', filter => 'price < 5', ignore => '{hits}')");
        start(sides, via);
        sides.source.run("UPDATE item SET hits = 1; UPDATE item SET name = 'outside' WHERE id > 10");
        sides.here.run("UPDATE item SET hits = 2");
        if via == "trigger" {
            assert_eq!(sides.source.value("SELECT count(*) FROM syncunit_capture.log"), "0");
        }
        assert_eq!(sides.here.superuser().value("SELECT count(*) FROM syncunit.log"), "0");
        sides.source.run("UPDATE item SET price = 9 WHERE id = 1");
        sides.both("UPDATE item SET price = 0 WHERE id = 8");
        assert_eq!(by_log(sides), ["item delete 1", "part delete 1,1", "part delete 1,2", "part update 8,1"]);

        sides.here.run(
            "SELECT syncunit_set_table('item', 'item', filter => $$price < extract(second FROM now())$$)",
        );
        sides.compare();
        sides.compare();
        assert_eq!(
            gaps(sides),
            ["a filter or mapping reads the time or another table, or calls a function of yours"]
        );
    });
}

#[test]
fn mapped_keys_and_scopes() {
    each_way("CREATE TABLE plain (id int PRIMARY KEY)", |_, sides, via| {
        for dealer in [1, 2] {
            sides.source.run(&format!(
                "CREATE TABLE stock{dealer} (no text PRIMARY KEY, paint text, sold boolean, memo text);
                 INSERT INTO stock{dealer} VALUES ('S-1', 'navy', false), ('S-2', 'navy', false)"
            ));
            sides.here.run(&format!(
                "CREATE TABLE IF NOT EXISTS car (dealer int, no int, colour text, PRIMARY KEY (dealer, no));
                 SELECT syncunit_add_entity('d{dealer}', 'design', 'car', source_table => 'stock{dealer}', scope => '{{\"dealer\": {dealer}}}', ignore => '{{memo}}');
                 SELECT syncunit_map_value('colours', 'navy', 'blue');
                 SELECT syncunit_map_column('d{dealer}', 'car', 'no', 'substr(no, 3)::int'), syncunit_map_column('d{dealer}', 'car', 'colour', 'paint', 'colours'),
                        syncunit_set_table('d{dealer}', 'car', source_filter => 'NOT sold')"));
        }
        sides.here.set_local_edits("warn");
        start(sides, via);
        sides.sync();
        sides.source.run("UPDATE stock1 SET sold = true WHERE no = 'S-1'; UPDATE stock2 SET no = 'S-7', paint = 'sky' WHERE no = 'S-2'");
        sides
            .here
            .run("UPDATE car SET colour = 'red' WHERE (dealer, no) = (2, 1); SELECT syncunit_compare('d1')");
        assert_eq!(
            by_log(sides),
            ["car delete 1,1", "car update 1,2 warning", "car delete 2,2", "car insert 7,2 blocked"]
        );
        sides.here.run("SELECT syncunit_map_value('colours', 'navy', 'dark')");
        assert_eq!(found(sides).len(), 5);
        assert_eq!(gaps(sides), ["the set-up has changed"]);
    });
}

#[test]
fn an_entity_that_is_not_compared_keeps_its_changes_and_holds_nothing_back() {
    each_way(&format!("{SHOP}; CREATE TABLE other (id int PRIMARY KEY)"), |_, sides, via| {
        start(sides, via);
        sides.source.run("INSERT INTO other VALUES (1); UPDATE item SET price = 0 WHERE id = 1");
        let written = sides.source.value("SELECT pg_current_wal_lsn()");
        sides.here.run("SELECT syncunit_compare('item', keys => '{\"id\": 2}')");
        (0..2).for_each(|_| sides.here.run("SELECT syncunit_compare('item', method => 'merge')"));
        let held = match via {
            "wal" => {
                format!("SELECT count(*) FROM pg_replication_slots WHERE confirmed_flush_lsn < '{written}'")
            }
            _ => "SELECT count(*) FROM syncunit_capture.log".to_owned(),
        };
        assert_eq!(sides.source.value(&held), "0");

        // Another session's open run makes this one neither wait nor miss.
        let mut other = sides.here.session();
        other.run("BEGIN; SELECT syncunit_compare()");
        sides.source.run("INSERT INTO other VALUES (2)");
        let expected = ["item update 1", "other insert 1", "other insert 2"];
        assert_eq!(by_log(sides), expected);
        other.run("COMMIT");
        assert_eq!(by_log(sides), expected);
    });
}

#[test]
fn destinations_share_a_log_that_is_pruned_behind_the_slowest() {
    let (_source, mut fast) = logical(SHOP, Server::Destination);
    start(&mut fast, "trigger");
    let mut slow = fast.another();
    slow.here.run(SHOP);
    slow.register_all();
    start(&mut slow, "trigger");
    fast.source.run("UPDATE item SET price = 0 WHERE id <= 2");
    let entries = "SELECT count(*) FROM syncunit_capture.log";
    (0..3).for_each(|_| assert_eq!(by_log(&mut fast).len(), 2));
    assert_eq!(fast.source.value(entries), "2");
    let lag = "SELECT split_part(problem, ',', 1) FROM syncunit_check() WHERE problem ~ 'behind'";
    assert_eq!(slow.here.value(lag), "the capture is 2 writes behind");
    (0..2).for_each(|_| assert_eq!(by_log(&mut slow).len(), 2));
    assert_eq!(fast.source.value(entries), "0");

    fast.here.run("SELECT syncunit_stop_capture()");
    fast.source.run("UPDATE item SET price = 0 WHERE id = 3");
    assert_eq!(by_log(&mut slow).len(), 3);
    slow.here.run("SELECT syncunit_stop_capture()");
    assert_eq!(traces(&fast), NONE);
}

#[test]
fn a_schema_of_this_database_is_captured_by_triggers() {
    let mut sides = syncunit_tests::Sides::new(SHOP);
    sides.here.run(&format!("CREATE SCHEMA draft; SET search_path = draft; {SHOP}; RESET search_path"));
    sides.here.run("SELECT syncunit_add_entity('item', source_schema => 'draft')");
    sides.here.fails("SELECT syncunit_capture('item', 'wal')", "0A000", "via => 'trigger'");
    sides.here.run("BEGIN; SELECT syncunit_capture(); SELECT syncunit_compare(); UPDATE draft.item SET price = 0 WHERE id = 1");
    assert_eq!(by_log(&mut sides), ["item update 1"]);
    sides.here.run("DELETE FROM draft.item WHERE id = 20; COMMIT");
    assert_eq!(by_log(&mut sides), ["item update 1", "item delete 20"]);
}

#[test]
fn a_writer_s_lastval_stays_its_own() {
    let mut sides = syncunit_tests::Sides::new(
        "CREATE TABLE item (id serial PRIMARY KEY); SELECT setval('item_id_seq', 70)",
    );
    sides.register_all();
    start(&mut sides, "trigger");
    for side in [&mut sides.source, &mut sides.here] {
        assert_eq!(side.value("INSERT INTO item DEFAULT VALUES; SELECT lastval()"), "71");
    }
}
