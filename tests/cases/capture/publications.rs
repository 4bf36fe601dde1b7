//! A publication of all tables, on either side.

use syncunit_tests::{Cluster, Server, Sides};

use super::{SHOP, by_log, logical, start, traces};

const EVERYTHING: &str = "CREATE PUBLICATION everything FOR ALL TABLES";
const WARNINGS: &str = "SELECT problem FROM syncunit_check() WHERE severity = 'warning'";

#[test]
fn no_log_is_made_that_it_would_publish() {
    let (_source, mut sides) = logical(SHOP, Server::Destination);
    let mut admin = sides.source.superuser();
    let script = sides.here.rows("SELECT syncunit_capture_script()");
    admin.run(EVERYTHING);
    for call in ["capture()", "capture_script()"] {
        sides.here.fails(&format!("SELECT syncunit_{call}"), "55000", "\"everything\" is for all tables");
    }
    script.iter().for_each(|statement| drop(admin.try_table(statement)));
    assert_eq!(traces(&sides), ["publication"]);

    start(&mut sides, "wal");
    sides.source.run("DELETE FROM item WHERE id = 20");
    assert_eq!(by_log(&mut sides), ["item delete 20"]);
    assert_eq!(admin.rows("SELECT DISTINCT schemaname FROM pg_publication_tables"), ["public"]);

    admin.run("DROP PUBLICATION everything");
    start(&mut sides, "trigger");
    admin.run(EVERYTHING);
    assert!(sides.here.value(WARNINGS).contains("the capture's log would stop"));
}

#[test]
fn here_it_fails_no_delete_and_gets_no_table_that_a_subscriber_lacks() {
    let destination = Cluster::new("wal_level = logical");
    let mut sides = Sides::between(Server::Source, destination.server);
    sides.both(SHOP);
    let mut admin = sides.here.superuser();
    admin.run(EVERYTHING);
    sides.register_all();
    start(&mut sides, "trigger");
    assert!(sides.here.value(WARNINGS).contains("syncunit's own would stop"));
    let published =
        "SELECT format('DELETE FROM %I.%I WHERE false;', schemaname, tablename) FROM pg_publication_tables";
    let deletes = admin.rows(published).concat();
    admin.run(&deletes);

    admin.run("SELECT pg_create_logical_replication_slot('replica', 'pgoutput')");
    sides.both("CREATE TABLE more (id int PRIMARY KEY)");
    sides.here.fails("SELECT syncunit_add_entity('more', 'design')", "55000", "is for all tables");
    sides.source.run("DELETE FROM item WHERE id = 20");
    sides.sync();
    sides.assert_equal();
}
