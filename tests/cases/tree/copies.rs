//! A copy or a restore of a node is not that node, until someone says so.

use syncunit_tests::{Cluster, Database, Nodes};

use super::{NONE, PAIR, PROBLEMS, assert_everywhere, pair};

const COPY: &str = "this database is a copy of node \"shop\"";

#[test]
fn a_test_copy_neither_sends_nor_takes_nor_draws_and_can_leave_the_tree() {
    let mut nodes = pair();
    nodes["shop"].run("INSERT INTO customer (name) VALUES ('real')");
    nodes.settle();
    nodes.back_up("shop");
    let (mut copy, bundle) = (nodes.backup_of("shop"), nodes.export("hq", "shop"));
    copy.run("UPDATE customer SET name = 'anonymous'");
    for call in [
        "CALL syncunit_exchange('hq')",
        "CALL syncunit_repair('hq')",
        "SELECT syncunit_export('hq')",
        &format!("SELECT syncunit_import({bundle})"),
        &format!("SELECT syncunit.answer({bundle}, 100)"),
        "INSERT INTO customer (name) VALUES ('test')",
    ] {
        assert!(copy.fails(call, "55000", COPY).hint().unwrap().contains("syncunit_set_node('shop')"));
    }
    assert!(copy.rows(PROBLEMS).concat().contains(COPY));
    copy.run("SELECT syncunit_remove_node('shop'); INSERT INTO customer (name) VALUES ('test')");
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT name FROM customer", "real");
}

#[test]
fn a_restored_node_draws_no_key_that_its_original_drew() {
    let mut nodes = Nodes::new(
        PAIR,
        "CREATE TABLE receipt (id bigserial PRIMARY KEY, n serial, note text) PARTITION BY RANGE (id);
         CREATE TABLE rest PARTITION OF receipt DEFAULT; CREATE TABLE visit (id serial PRIMARY KEY);
         SELECT syncunit_add_entity('receipt'), syncunit_add_entity('visit'); SELECT syncunit_route('receipt, visit', 'up')",
    );
    let sell =
        |note: &str| format!("INSERT INTO rest (note) VALUES ('{note}'); INSERT INTO visit DEFAULT VALUES");
    nodes["shop"].run(&sell("monday"));
    nodes.settle();
    nodes.back_up("shop");
    nodes["shop"].run(&sell("before"));
    nodes.settle();
    nodes.restore_unsaid("shop");
    nodes["shop"].fails(&sell("unnoticed"), "55000", COPY);
    nodes["shop"].run(&format!("SELECT syncunit_set_node('shop'); {}", sell("after")));
    nodes["shop"].run("CALL syncunit_repair('hq')");
    let rows = "SELECT string_agg(note, ' ' ORDER BY id), (SELECT count(*) FROM visit) FROM receipt";
    assert_everywhere(&mut nodes, rows, "monday before after|3");
    assert_eq!(nodes.all(PROBLEMS), NONE);
}

fn root_on(cluster: &Cluster) -> Database {
    let mut root = cluster.server.connect("postgres", "postgres");
    root.run(
        "CREATE EXTENSION syncunit CASCADE; CREATE TABLE t (id serial PRIMARY KEY); CREATE ROLE till; GRANT ALL ON t, t_id_seq TO till;
         SELECT syncunit_add_node('shop'), syncunit_add_node('kiosk', 'shop'), syncunit_set_node('shop');
         SELECT syncunit_add_entity('t'); SELECT syncunit_route('t', 'both')",
    );
    root
}

#[test]
fn a_promoted_standby_must_be_named_and_a_restarted_server_need_not() {
    let (primary, sell) = (Cluster::new(""), "SET ROLE till; INSERT INTO t DEFAULT VALUES; RESET ROLE");
    root_on(&primary).run(sell);
    let standby = primary.standby();
    let mut promoted = standby.server.connect("postgres", "postgres");
    assert_eq!(promoted.rows(PROBLEMS), NONE);
    promoted.run("SELECT pg_promote()");
    promoted.fails(sell, "55000", COPY);
    promoted.run(&format!("SELECT syncunit_set_node('shop'); {sell}; SELECT syncunit_export('kiosk')"));

    primary.kill();
    primary.start();
    primary.server.connect("postgres", "postgres").run(&format!("{sell}; SELECT syncunit_export('kiosk')"));
}

#[test]
fn a_node_without_an_identity_takes_one_at_its_first_use() {
    let mut nodes = pair();
    // As version 0.1.0 has stored it.
    nodes["shop"].superuser().run(
        "UPDATE syncunit.tree SET identity = NULL; DROP TRIGGER syncunit_keys ON customer;
         UPDATE syncunit.routed_table SET basis = basis - 'has_stand_ins'",
    );
    nodes.back_up("shop");
    nodes.restore_unsaid("shop");
    nodes["shop"].run("INSERT INTO customer (name) VALUES ('a')");
    nodes.exchange("shop");
    nodes.back_up("shop");
    nodes.backup_of("shop").fails("INSERT INTO customer (name) VALUES ('b')", "55000", COPY);
}
