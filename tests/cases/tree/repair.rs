//! Restores from a backup, and other drift.

use syncunit_tests::Nodes;

use super::{NONE, SET_UP, assert_everywhere, pair};

const ALL: &str = "SELECT 'p', name FROM product WHERE id < 9 UNION ALL SELECT 'c', name FROM customer UNION ALL SELECT 's', note FROM sale
    UNION ALL SELECT 't', note FROM transfer WHERE shop = 'shop' ORDER BY 1, 2";

/// With a backup of the node, after which both have written more.
fn with_backup(node: &str) -> Nodes {
    let mut nodes = pair();
    nodes["hq"].run(
        "INSERT INTO product (id, name) SELECT n, 'p' || n FROM generate_series(10, 999) n UNION VALUES (1, 'tea');
         INSERT INTO customer VALUES (1, 'ann'), (2, 'bob'), (3, 'cy'); INSERT INTO transfer VALUES (1, 'hq', 'secret')",
    );
    nodes["shop"].run("INSERT INTO sale (note) VALUES ('first')");
    nodes.settle();
    nodes.back_up(node);
    nodes["hq"].run("UPDATE product SET name = 'chai' WHERE id = 1; DELETE FROM customer WHERE id = 2; INSERT INTO transfer VALUES (2, 'shop', 'sent')");
    nodes["shop"]
        .run("INSERT INTO sale (note) VALUES ('second'); UPDATE customer SET name = 'anne' WHERE id = 1");
    nodes.settle();
    nodes.restore(node);
    nodes
}

#[test]
fn a_restored_child_gets_back_what_it_had_and_keeps_its_new_edits() {
    let mut nodes = with_backup("shop");
    nodes["shop"].run(
        "UPDATE customer SET name = 'cyrus' WHERE id = 3; UPDATE customer SET name = 'stale' WHERE id = 1",
    );
    nodes["shop"].fails("CALL syncunit_exchange('hq')", "55000", "node \"shop\" has forgotten bundles");
    nodes["shop"].run("CALL syncunit_repair('hq')");
    assert_everywhere(&mut nodes, ALL, "c|anne c|cyrus p|chai s|first s|second t|sent");
    assert_eq!(nodes["shop"].value("SELECT count(*) FROM transfer"), "1");
    assert_eq!(
        nodes["hq"].value("SELECT there ->> 'name', reason FROM syncunit.conflict"),
        "stale|that node changed values from before its restore"
    );
    // Its sequence is past the keys that came back.
    nodes["shop"].run("INSERT INTO sale (note) VALUES ('third')");
    nodes.settle();
    assert_eq!(nodes["hq"].value("SELECT count(*) FROM sale"), "3");
    assert_eq!(
        nodes.having("syncunit.link WHERE state -> 'is_behind' = 'true' OR state -> 'repair' <> 'null'"),
        NONE
    );
}

#[test]
fn a_restored_parent_gets_back_what_may_go_up_and_a_repair_travels_by_file() {
    let mut nodes = with_backup("hq");
    let bundle = nodes.export("shop", "hq");
    nodes["hq"].fails(
        &format!("SELECT syncunit_import({bundle})"),
        "55000",
        "node \"hq\" has forgotten bundles",
    );
    nodes["hq"].run("CALL syncunit_repair('shop')");
    for _ in 0..4 {
        for (from, to) in [("hq", "shop"), ("shop", "hq")] {
            let (_lost, twice) = (nodes.export(from, to), nodes.export(from, to));
            nodes.import(to, &twice);
            nodes.import(to, &twice);
        }
    }
    assert_everywhere(&mut nodes, ALL, "c|anne c|cy p|tea s|first s|second t|sent");
    assert_eq!(
        nodes["shop"].value("SELECT here ->> 'name', reason FROM syncunit.conflict"),
        "chai|a repair found it to differ"
    );
}

#[test]
fn drift_against_the_routes_is_mended() {
    let mut nodes = with_backup("shop");
    nodes["shop"].run("CALL syncunit_repair('hq')");
    nodes["shop"].run("DELETE FROM product WHERE id = 500; UPDATE product SET name = 'x' WHERE id = 1; INSERT INTO product VALUES (2, 'stray')");
    nodes["hq"].run("DELETE FROM sale WHERE note = 'first'; UPDATE sale SET note = 'x'");
    nodes.settle();
    let before = nodes["shop"].value("SELECT received FROM syncunit.neighbour");
    nodes["shop"].run("CALL syncunit_repair('hq')");
    assert_everywhere(&mut nodes, ALL, "c|anne c|cy p|chai s|first s|second t|sent");
    assert_everywhere(&mut nodes, "SELECT count(*) FROM product", "991");
    assert_eq!(nodes["shop"].value(&format!("SELECT received - {before} FROM syncunit.neighbour")), "3");
}

#[test]
fn a_node_that_has_lost_all_gets_its_own_rows_back() {
    let mut nodes = with_backup("shop");
    nodes["shop"].run(&format!(
        "SELECT syncunit_remove_node('shop'), syncunit_remove_entity(entity) FROM syncunit.entity LIMIT 1;
         SELECT syncunit_remove_entity(entity) FROM syncunit.entity; DROP TABLE product, customer, sale, transfer, line;
         SELECT syncunit_add_node('hq', server => 'up'), syncunit_add_node('shop', 'hq'), syncunit_set_node('shop'); {SET_UP}"
    ));
    nodes["shop"].run("CALL syncunit_repair('hq')");
    assert_everywhere(&mut nodes, ALL, "c|anne c|cy p|chai s|first s|second t|sent");
    assert_everywhere(
        &mut nodes,
        "SELECT count(*), (SELECT count(*) FROM syncunit.conflict) FROM product",
        "991|0",
    );
}

#[test]
fn a_shop_s_newest_row_passes_a_restored_region_in_either_order() {
    for order in [["shop", "region"], ["region", "shop"]] {
        let mut nodes = Nodes::new("hq region:hq shop:region", SET_UP);
        nodes["shop"].run("INSERT INTO sale (note) VALUES ('first')");
        nodes.settle();
        nodes.back_up("region");
        nodes["shop"].run("UPDATE sale SET note = 'second'");
        nodes.settle();
        nodes["shop"].run("UPDATE sale SET note = 'third'");
        nodes.exchange("shop");
        nodes.restore("region");
        for node in order {
            let parent = nodes.parent(node);
            nodes[node].run(&format!("CALL syncunit_repair('{parent}')"));
        }
        nodes.settle();
        assert_everywhere(&mut nodes, "SELECT note FROM sale", "third");
    }
}

#[test]
fn what_may_have_set_nodes_apart_is_said_until_a_repair() {
    let mut nodes = pair();
    nodes["hq"].run("INSERT INTO customer VALUES (1, 'a'), (2, 'b')");
    nodes.settle();
    for change in [
        "ALTER TABLE customer ADD luck float8 DEFAULT random()",
        "SELECT syncunit_remove_route('customer'); DELETE FROM customer WHERE id = 1 AND current_database() ~ 'shop$'; SELECT syncunit_route('customer', 'both')",
    ] {
        nodes.everywhere(change);
        nodes.exchange("shop");
        assert!(nodes["shop"].heard().contains("rows may differ from those of node \"hq\""));
        nodes["shop"].run("CALL syncunit_repair('hq')");
        let rows = nodes["hq"].rows("TABLE customer ORDER BY 1").join(" ");
        assert_everywhere(&mut nodes, "TABLE customer ORDER BY 1", &rows);
        assert_eq!(nodes.all("SELECT problem FROM syncunit_check() WHERE problem ~ 'may differ'"), NONE);
    }
}

#[test]
fn what_a_restored_root_sends_again_replaces_no_newer_edit() {
    for is_delivered in [true, false] {
        let mut nodes = pair();
        nodes["hq"].run("INSERT INTO customer VALUES (1, 'a'), (2, 'b'), (3, 'c')");
        nodes.settle();
        nodes["hq"].run("UPDATE customer SET name = name || '2'");
        nodes.back_up("hq");
        nodes.settle();
        nodes["shop"]
            .run("UPDATE customer SET name = 'newest' WHERE id = 1; DELETE FROM customer WHERE id = 2");
        if is_delivered {
            nodes.settle();
        }
        nodes.restore("hq");
        nodes["shop"].run("CALL syncunit_repair('hq')");
        nodes.settle();
        assert_everywhere(&mut nodes, "TABLE customer ORDER BY 1", "1|newest 3|c2");
    }
}
