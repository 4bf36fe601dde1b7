//! The guard against mass losses, and the undo of an import.

use syncunit_tests::Nodes;

use super::{NONE, SET_UP, assert_everywhere, pair};

const HELD: &str = "SELECT reason FROM syncunit.conflict WHERE outcome = 'held'";
const COUNT: &str = "SELECT count(name) FROM customer";

fn with_customers(mut nodes: Nodes, rows: usize) -> Nodes {
    nodes["hq"]
        .run(&format!("INSERT INTO customer (name) SELECT 'c' || n FROM generate_series(1, {rows}) n"));
    nodes.settle();
    nodes
}

fn resolve(nodes: &mut Nodes, node: &str, keep: &str) {
    nodes[node].run(&format!(
        "SELECT syncunit_resolve(conflict_id, '{keep}') FROM syncunit.conflict WHERE outcome = 'held'"
    ));
    nodes.settle();
}

#[test]
fn a_loss_is_held_until_it_is_refused_or_let_through() {
    let mut nodes = with_customers(pair(), 200);
    for (writer, other) in [("shop", "hq"), ("hq", "shop")] {
        for (loss, why) in [
            ("TRUNCATE customer", "deleted 200"),
            ("UPDATE customer SET name = NULL", "overwrote 200 values"),
        ] {
            nodes[writer].run(&format!("{loss}; INSERT INTO transfer (shop) VALUES ('shop')"));
            nodes.settle();
            assert_eq!(nodes[other].value(COUNT), "200");
            assert!(nodes[other].value(HELD).contains(why));
            resolve(&mut nodes, other, "here");
            assert_everywhere(&mut nodes, COUNT, "200");
        }
    }
    assert_everywhere(&mut nodes, "SELECT count(*) FROM transfer", "4");

    nodes["shop"].run("DELETE FROM customer");
    nodes.settle();
    nodes["hq"].run("UPDATE customer SET name = 'edited since' WHERE id = 1");
    resolve(&mut nodes, "hq", "there");
    assert_everywhere(&mut nodes, "SELECT name FROM customer", "edited since");
}

#[test]
fn a_loss_is_judged_whole_and_against_the_sender_s_share() {
    let mut nodes = Nodes::new("hq a:hq b:hq", SET_UP);
    nodes["a"].run("INSERT INTO sale (note) SELECT 'a' FROM generate_series(1, 12)");
    nodes["b"].run("INSERT INTO sale (note) SELECT 'b' FROM generate_series(1, 300)");
    nodes.settle();
    nodes["a"].run("CREATE TABLE kept AS TABLE sale; TRUNCATE sale");
    // Two deletes to a bundle.
    for _ in 0..6 {
        let bundle = nodes["a"].value("SELECT quote_literal(syncunit_export('hq', 100))");
        nodes.import("hq", &bundle);
        nodes.carry("hq", "a");
    }
    assert_eq!(nodes["hq"].value("SELECT count(*) FROM sale"), "312");
    assert!(nodes["hq"].value(HELD).contains("deleted 12"));
    // A table that is loaded again has lost nothing.
    nodes["a"].run("INSERT INTO sale OVERRIDING SYSTEM VALUE TABLE kept");
    nodes.settle();
    assert_eq!(nodes.all(HELD), NONE);
    assert_eq!(nodes.having("syncunit.incoming"), NONE);
}

#[test]
fn one_deleted_instance_does_not_excuse_an_emptied_child_table() {
    let mut nodes = pair();
    nodes["hq"].run(
        "INSERT INTO transfer SELECT n, 'shop' FROM generate_series(1, 4) n;
         INSERT INTO line SELECT id, n FROM transfer, generate_series(1, 60) n",
    );
    nodes.settle();
    nodes["hq"].run("DELETE FROM line; DELETE FROM transfer WHERE id = 1");
    nodes.settle();
    assert_eq!(nodes["shop"].value("SELECT count(*) FROM line"), "240");
    assert!(nodes["shop"].value(HELD).contains("deleted 241"));
}

#[test]
fn an_instance_is_held_with_its_child_rows_and_max_deletes_sets_the_limit() {
    let mut nodes = pair();
    nodes["hq"].run("INSERT INTO transfer SELECT n, 'shop' FROM generate_series(1, 4) n; INSERT INTO line SELECT id, 1 FROM transfer");
    nodes.settle();
    let (empty, rows) =
        ("TRUNCATE transfer, line", "SELECT count(*) FROM transfer JOIN line ON transfer = id");
    for max_deletes in [7, -1] {
        nodes["hq"].run(&format!("SELECT syncunit_route('transfer', 'both', max_deletes => {max_deletes})"));
        nodes["shop"].run(empty);
        nodes.settle();
        resolve(&mut nodes, "hq", "here");
        assert_everywhere(&mut nodes, rows, "4");
    }
    nodes["hq"].run("SELECT syncunit_route('transfer', 'both', max_deletes => 8)");
    nodes["shop"].run(empty);
    nodes.settle();
    assert_everywhere(&mut nodes, rows, "0");
}

#[test]
fn an_import_is_undone_and_the_undo_travels() {
    let mut nodes = with_customers(pair(), 3);
    nodes["shop"].run("DELETE FROM customer WHERE id = 1; UPDATE customer SET name = 'x' WHERE id = 2; INSERT INTO customer (name) VALUES ('y')");
    nodes.settle();
    nodes["hq"].run("SELECT syncunit_undo(max(apply_id)) FROM syncunit.apply");
    nodes.settle();
    assert_everywhere(&mut nodes, "SELECT name FROM customer ORDER BY id", "c1 c2 c3");
}

#[test]
fn new_rows_under_the_keys_of_a_held_loss_are_held_too() {
    let mut nodes = pair();
    let sell = |day: &str| format!("INSERT INTO sale (note) SELECT '{day}' FROM generate_series(1, 6)");
    for step in [sell("monday"), "TRUNCATE sale RESTART IDENTITY".to_owned(), sell("tuesday")] {
        nodes["shop"].run(&step);
        nodes.exchange("shop");
    }
    assert_eq!(nodes["hq"].value("SELECT note, count(*) FROM sale GROUP BY 1"), "monday|6");
    assert_eq!(nodes["hq"].value("SELECT count(*) FROM syncunit.conflict WHERE outcome = 'held'"), "6");
}
